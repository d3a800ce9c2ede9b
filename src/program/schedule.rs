//! Which instructions run side by side.

use std::collections::VecDeque;

use super::{Action, Program, Register};

/// How far ahead an independent instruction is sought. Further on, its result would long be idle.
const LOOKAHEAD: usize = 64;

/// The instructions that one wave holds, for each thread. More than one evens out their sizes.
const TASKS_PER_THREAD: usize = 2;

/// Every instruction but the inputs, in groups whose operands are all from earlier groups.
/// The order is fixed, so that memory can be predicted.
pub(crate) fn waves(program: &Program, threads: usize) -> Vec<Vec<Register>> {
    let width = if threads > 1 {
        threads * TASKS_PER_THREAD
    } else {
        1
    };
    let instructions = &program.instructions;
    let mut done: Vec<bool> = (instructions.iter())
        .map(|instruction| matches!(instruction.action, Action::Input(..)))
        .collect();
    let mut waiting: VecDeque<Register> = (0..done.len()).filter(|&x| !done[x]).collect();
    // A bootstrap fills the threads alone, and several at once would multiply its memory.
    let is_heavy = |x: Register| instructions[x].is_bootstrap_or_bridge();
    let mut waves = Vec::new();
    while let Some(first) = waiting.pop_front() {
        let (mut wave, mut next) = (vec![first], 0);
        while !is_heavy(first) && wave.len() < width && next < waiting.len().min(LOOKAHEAD) {
            let x = waiting[next];
            if !is_heavy(x)
                && instructions[x]
                    .operands
                    .iter()
                    .all(|&operand| done[operand])
            {
                wave.extend(waiting.remove(next));
            } else {
                next += 1;
            }
        }
        wave.iter().for_each(|&x| done[x] = true);
        waves.push(wave);
    }
    waves
}
