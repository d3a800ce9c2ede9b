//! Places the refreshes of CKKS, and runs every instruction at the lowest level that will do.

use super::Refusal;
use super::emitter::{Emitter, Facts, SMALL_TERM};
use crate::Scheme;
use crate::ckks::Bootstrap;
use crate::program::{Action, Bootstrapping, Instruction, Program, Register, is_integer};

/// The levels that an operand must have for a result that needs `level`.
fn wanted(
    program: &Program,
    instruction: &Instruction,
    operand: usize,
    level: usize,
    departure: usize,
) -> usize {
    match (program.depth(instruction, operand), &instruction.action) {
        (Some(depth), _) => level + depth,
        (None, Action::Bootstrap(_) | Action::Fused(..)) => Bootstrap::INPUT_LEVEL,
        _ => departure,
    }
}

/// The level that each register needs if nothing more is refreshed. A value leaves for another
/// scheme from `departure`.
pub(super) fn needed(program: &Program, departure: usize) -> Vec<usize> {
    let mut levels = vec![0; program.instructions.len()];
    for (register, instruction) in program.instructions.iter().enumerate().rev() {
        for (operand, &x) in instruction.operands.iter().enumerate() {
            if program.instructions[x].scheme == Scheme::Ckks {
                levels[x] = levels[x].max(wanted(
                    program,
                    instruction,
                    operand,
                    levels[register],
                    departure,
                ));
            }
        }
    }
    levels
}

/// A hub's arrivals are a level below its top.
fn arrives(instruction: &Instruction) -> bool {
    matches!(instruction.action, Action::Cross(_)) && instruction.scheme == Scheme::Ckks
}

/// The top level for which `levels` are all there.
pub(super) fn top(program: &Program, levels: &[usize]) -> usize {
    let tops = (program.instructions.iter().zip(levels))
        .map(|(instruction, level)| level + usize::from(arrives(instruction)));
    tops.max().unwrap_or(0)
}

/// The least top level with which every step fits between two refreshes.
pub(super) fn least_top(program: &Program) -> usize {
    let deepest = program
        .stages
        .iter()
        .map(|stage| stage.depth())
        .max()
        .unwrap_or(1);
    Bootstrap::INPUT_LEVEL + 1 + deepest
}

/// A value that is too large for a refresh is first divided, which takes a level.
fn divisor(facts: &Facts) -> f64 {
    (facts.size / Bootstrapping::BOUND).ceil().max(1.0)
}

/// The program with a refresh wherever a value would otherwise end too low to be refreshed later.
pub(super) fn with_refreshes(
    source: &Emitter,
    top: usize,
    departure: usize,
) -> Result<Emitter, Refusal> {
    let (program, needed) = (&source.program, needed(&source.program, departure));
    let mut levels: Vec<usize> = Vec::new();
    source.rewritten(|emitter, register, places| {
        let (instruction, facts) = (&program.instructions[register], &source.facts[register]);
        let floor =
            needed[register].min(Bootstrap::INPUT_LEVEL + usize::from(divisor(facts) > 1.0));
        let mut level = top - usize::from(arrives(instruction));
        for (operand, &x) in instruction.operands.iter().enumerate() {
            if program.instructions[x].scheme != Scheme::Ckks {
                continue;
            }
            let wanted = wanted(program, instruction, operand, floor, departure);
            if levels[places[x]] < wanted {
                places[x] = refresh(emitter, places[x]);
                levels.resize(emitter.facts.len(), top);
            }
            if top < wanted || level < floor {
                return Err(Refusal::at(
                    instruction.node,
                    "it takes more levels than fit between two bootstraps; narrow its range",
                ));
            } else if let Some(depth) = program.depth(instruction, operand) {
                level = level.min(levels[places[x]] - depth);
            }
        }
        levels.push(level);
        Ok(())
    })
}

fn refresh(emitter: &mut Emitter, x: Register) -> Register {
    let (facts, len) = (
        emitter.facts[x].clone(),
        emitter.program.instructions[x].len,
    );
    emitter.node = emitter.program.instructions[x].node;
    let divisor = divisor(&facts);
    let small = Facts::new(facts.size / divisor, facts.allowance.over(divisor));
    let times = |emitter: &mut Emitter, x, factor: f64, facts| match factor {
        1.0 => x,
        _ => emitter.emit(
            Action::Combine(vec![factor], vec![0.0]),
            vec![x],
            Scheme::Ckks,
            len,
            facts,
        ),
    };
    let place = emitter.program.join(Bootstrapping {
        series: None,
        precision: (-small.allowance.bootstrap.log2()).ceil() as i32,
        len,
        level: 0,
    });
    let x = times(emitter, x, divisor.recip(), small.clone());
    let y = emitter.emit(Action::Bootstrap(place), vec![x], Scheme::Ckks, len, small);
    times(emitter, y, divisor, Facts::new(facts.size, facts.allowance))
}

/// Gives each instruction and each bootstrap its level.
pub(super) fn assign(program: &mut Program, departure: usize) {
    for (level, instruction) in needed(program, departure)
        .into_iter()
        .zip(&mut program.instructions)
    {
        instruction.level = level;
        if let Some(place) = instruction.action.bootstrap() {
            let bootstrap = &mut program.bootstraps[place];
            // A second pass starts from the result of the first.
            let least = if bootstrap.series.is_none() {
                Bootstrap::INPUT_LEVEL
            } else {
                0
            };
            bootstrap.level = bootstrap.level.max(level).max(least);
        }
    }
}

/// For each level, the deviation that a rounding there may have, and the node that asks for it.
pub(super) fn deviations(
    emitter: &Emitter,
    top: usize,
    departure: usize,
    hub_slots: usize,
) -> Vec<(f64, usize)> {
    let (program, mut least) = (&emitter.program, vec![(f64::INFINITY, 0); top + 1]);
    for (instruction, facts) in program.instructions.iter().zip(&emitter.facts) {
        let mut ask = |level: usize, deviation: f64| {
            if deviation < least[level].0 {
                least[level] = (deviation, instruction.node);
            }
        };
        for (operand, &x) in instruction.operands.iter().enumerate() {
            // A sum lowers its terms with the one rounding that it has in any case.
            if program.instructions[x].scheme == Scheme::Ckks
                && !matches!(instruction.action, Action::Combine(..))
            {
                ask(
                    wanted(program, instruction, operand, instruction.level, departure),
                    emitter.facts[x].deviation(),
                );
            }
        }
        if instruction.scheme == Scheme::Ckks {
            ask(instruction.level, facts.deviation());
            (instruction.level..)
                .zip(&facts.deviations)
                .for_each(|(level, &deviation)| ask(level, deviation));
        }
        if let (Action::Combine(factors, _), Scheme::Ckks) =
            (&instruction.action, instruction.scheme)
        {
            // Each factor is rounded at the lesser scale of this level and the one above.
            let sizes: f64 = instruction
                .operands
                .iter()
                .map(|&x| emitter.facts[x].size)
                .sum();
            let above = usize::from(!factors.iter().all(|&factor| is_integer(factor)));
            for level in instruction.level..=instruction.level + above {
                ask(level, facts.allowance.deviation * SMALL_TERM / sizes);
            }
        }
        if let Action::Fused(..) = instruction.action {
            // With few slots, a bootstrap starts lower.
            (1..=Bootstrap::INPUT_LEVEL).for_each(|level| ask(level, facts.entry_deviation));
        }
        if arrives(instruction) {
            // The slots that are folded in hold noise too.
            let folded = (hub_slots / instruction.len.next_power_of_two()).max(1) as f64;
            [instruction.level, top - 1]
                .into_iter()
                .for_each(|level| ask(level, facts.deviation() / (2.0 * folded).sqrt()));
        }
    }
    least
}
