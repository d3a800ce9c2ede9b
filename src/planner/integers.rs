//! What the instructions in BFV ask of its parameters, and its refreshes.

use super::Refusal;
use super::emitter::Emitter;
use crate::Scheme;
use crate::circuit::Interval;
use crate::program::{Action, Instruction, Layout, Program, Source};
use crate::tfhe_bridge::{Crossing, HubSpec};

/// A hub's t must be below this.
pub(super) const MAX_HUB_MODULUS: u64 = 1 << 20;
/// The ring that noise is first estimated for.
const LOG_DEGREE: f64 = 15.0;

/// The longest vector in BFV.
pub(super) fn longest(program: &Program) -> usize {
    let in_bfv = program
        .instructions
        .iter()
        .filter(|instruction| instruction.scheme == Scheme::Bfv);
    in_bfv.map(|instruction| instruction.len).max().unwrap_or(1)
}

/// The least prime t that tells apart the integers of every value that is read. Those on the way
/// may wrap around it. With it comes the node that asks the most.
pub(super) fn modulus(program: &Program, in_hub: bool) -> (u64, usize) {
    let instructions = &program.instructions;
    let outputs = program
        .outputs
        .iter()
        .filter_map(|output| match output.source {
            Source::Register(x, _) if instructions[x].scheme == Scheme::Bfv => {
                Some((output.range.width() as u64, instructions[x].node))
            }
            _ => None,
        });
    let tables = instructions
        .iter()
        .filter_map(|instruction| match instruction.action {
            Action::Table(table) if instruction.scheme == Scheme::Bfv => {
                Some((program.tables[table].entries.len() as u64, instruction.node))
            }
            _ => None,
        });
    let (spread, node) = outputs.chain(tables).max().unwrap_or((0, 0));
    // A smaller t has less noise, but fewer slots.
    let slots = if in_hub {
        HubSpec::MAX_SLOTS
    } else {
        (2 * longest(program))
            .next_power_of_two()
            .clamp(16, HubSpec::MAX_SLOTS)
    };
    let stride = 2 * slots as u64;
    let candidates = (spread.div_ceil(stride).max(1)..).map(|k| k * stride + 1);
    (
        candidates
            .into_iter()
            .find(|&t| primal_check::miller_rabin(t))
            .unwrap_or(0),
        node,
    )
}

/// About the bits of budget that one product takes.
pub(super) fn product_bits(t: u64) -> f64 {
    (t as f64).log2() + LOG_DEGREE + 3.0
}

/// The same for any instruction, from its operands'. A dry run later finds the exact figure.
fn spent(
    program: &Program,
    instruction: &Instruction,
    t: u64,
    operands: impl Iterator<Item = f64>,
) -> f64 {
    let (operands, log_t) = (Vec::from_iter(operands), (t as f64).log2());
    let most = Interval::around(operands.iter().copied()).high;
    match &instruction.action {
        _ if instruction.scheme != Scheme::Bfv => 0.0,
        Action::Combine(factors, _) => {
            let terms = (factors.iter().zip(&operands))
                .map(|(factor, bits)| factor.abs().clamp(1.0, t as f64) * (bits - most).exp2());
            most + terms.sum::<f64>().log2()
        }
        Action::Product => most + product_bits(t),
        Action::Linear(map, _) => {
            let map = &program.maps[*map];
            let sums = (map.largest_row(0))
                .max(map.columns as f64 / map.rows as f64)
                .log2()
                + 1.0;
            most + sums
                + if Layout::WIDEST.moves_whole(map) {
                    0.0
                } else {
                    log_t + LOG_DEGREE / 2.0
                }
        }
        Action::Table(table) => {
            most + (program.tables[*table].entries.len() as f64).log2().ceil() * product_bits(t)
                + log_t / 2.0
        }
        _ => 0.0,
    }
}

/// About the most bits of budget that any value has used.
pub(super) fn noise_bits(program: &Program, t: u64) -> f64 {
    let mut bits: Vec<f64> = Vec::new();
    for instruction in &program.instructions {
        bits.push(spent(
            program,
            instruction,
            t,
            instruction.operands.iter().map(|&x| bits[x]),
        ));
    }
    bits.into_iter().fold(0.0, f64::max)
}

/// The program with a refresh before any value would have used more than `most` bits.
pub(super) fn with_refreshes(source: &Emitter, t: u64, most: f64) -> Result<Emitter, Refusal> {
    let (program, mut bits) = (&source.program, Vec::new());
    let refresh = Crossing::Integers {
        from: Scheme::Bfv,
        to: Scheme::Bfv,
        least: 0,
        most: 1,
        from_step: 1.0,
        to_step: 1.0,
    };
    source.rewritten(|emitter, register, places| {
        let instruction = &program.instructions[register];
        loop {
            let used = spent(
                program,
                instruction,
                t,
                instruction.operands.iter().map(|&x| bits[places[x]]),
            );
            let noisiest = (instruction.operands.iter().copied())
                .max_by(|&x, &y| f64::total_cmp(&bits[places[x]], &bits[places[y]]));
            let Some(x) = noisiest.filter(|&x| used > most && bits[places[x]] > 0.0) else {
                bits.push(used);
                return Ok(());
            };
            let (action, facts) = (Action::Cross(refresh.clone()), source.facts[x].clone());
            emitter.node = program.instructions[x].node;
            places[x] = emitter.emit(
                action,
                vec![places[x]],
                Scheme::Bfv,
                program.instructions[x].len,
                facts,
            );
            bits.push(0.0);
        }
    })
}
