//! Moves the matrices before a lookup into its bootstrap's first stage, which spares them a level.

use std::sync::Arc;

use super::Refusal;
use super::emitter::{Emitter, SMALL_TERM};
use crate::circuit::{LinearMap, Pattern};
use crate::ckks::Bootstrap;
use crate::program::{Action, Bootstrapping, Layout, Register};

/// A fused matrix may have this many times its own diagonals, and those of two first stages.
const GROWTH: f64 = 1.25;

/// The program with each lookup fused that can be, unless none can.
pub(super) fn fused(source: &Emitter) -> Result<Option<Emitter>, Refusal> {
    let (mut emitter, readers) = (source.clone(), source.program.readers());
    let fusions = (0..readers.len()).filter_map(|register| fuse(&mut emitter, register, &readers));
    (fusions.count() > 0)
        .then(|| emitter.rewritten(|_, _, _| Ok(())))
        .transpose()
}

/// Rewrites a lookup of a sum that has a matrix among its terms. The instructions that this takes
/// in are left with no reader.
fn fuse(emitter: &mut Emitter, register: Register, readers: &[usize]) -> Option<()> {
    let (program, facts) = (&emitter.program, &emitter.facts);
    let lookup = &program.instructions[register];
    let (&Action::Bootstrap(place), &[x]) = (&lookup.action, &lookup.operands[..]) else {
        return None;
    };
    let (bootstrap, len) = (&program.bootstraps[place], lookup.len);
    if bootstrap.series.is_none() || bootstrap.len > Bootstrapping::LEAST_SLOTS || readers[x] > 1 {
        return None;
    }
    let width = Bootstrap::fused_width(bootstrap.len)?;
    let sum = &program.instructions[x];
    let (mut operands, factors, public) = match &sum.action {
        Action::Combine(factors, public) => (sum.operands.clone(), factors.clone(), public.clone()),
        _ => (vec![x], vec![1.0], vec![0.0]),
    };

    let sizes: f64 = operands.iter().map(|&y| facts[y].size).sum();
    let mut deviation = facts[x].allowance.deviation / (sizes / SMALL_TERM).max(1.0);
    let mut matrices = Vec::new();
    for (y, factor) in operands.iter_mut().zip(&factors) {
        let term = &program.instructions[*y];
        matrices.push(match term.action {
            Action::Linear(map, own)
                if readers[*y] == 1
                    && term.len == len
                    && *factor != 0.0
                    && program.depth(term, 0) == Some(1)
                    && stays_small(&program.maps[map], width) =>
            {
                let asked = facts[*y].deviations.iter().map(|own| own * factor.abs());
                (deviation, *y) = (asked.fold(deviation, f64::min), term.operands[0]);
                Some((map, own * factor))
            }
            _ => None,
        });
    }
    // Nothing is gained unless the densest matrix is among those taken in.
    let density = |map: usize| program.maps[map].largest_row(0);
    let taken = matrices.iter().flatten().map(|term| density(term.0));
    let densest = taken.reduce(f64::max)?;
    for (matrix, &y) in matrices.iter().zip(&operands) {
        if let (None, &Action::Linear(map, _)) = (matrix, &program.instructions[y].action)
            && density(map) > densest
        {
            return None;
        }
    }

    // Every other term still has the first stage to pass.
    let terms = (matrices.into_iter().zip(&operands).zip(factors)).map(|((matrix, &y), factor)| {
        matrix.unwrap_or_else(|| {
            let columns = emitter.program.instructions[y].len;
            let identity = LinearMap::new(len, columns, Pattern::Window { start: 0 });
            (emitter.place_map(&Arc::new(identity)), factor)
        })
    });
    let action = Action::Fused(place, terms.collect(), public);
    let lookup = &mut emitter.program.instructions[register];
    (lookup.action, lookup.operands) = (action, operands);
    emitter.facts[register].entry_deviation = deviation;
    Some(())
}

/// Whether mixing the rows in blocks of `width` commutes with the map's folds, and adds few
/// diagonals to it.
fn stays_small(map: &LinearMap, width: usize) -> bool {
    let layout = Layout::cyclic(Bootstrapping::LEAST_SLOTS);
    let (from, to) = (layout.period(map.columns), layout.period(map.rows));
    let cycle = from.min(to);
    // Each entry's offset from its own row, and from the first row of its block.
    let (mut own, mut from_block) = (vec![false; cycle], vec![false; cycle]);
    map.visit(|row, column, _| {
        own[column.wrapping_sub(row) & (cycle - 1)] = true;
        from_block[column.wrapping_sub(row & !(width - 1)) & (cycle - 1)] = true;
    });
    let is_fused = |&offset: &usize| (offset..offset + width).any(|far| from_block[far % cycle]);
    let (own, fused) = (
        own.iter().filter(|&&is_own| is_own).count(),
        (0..cycle).filter(is_fused).count(),
    );
    to >= width && fused as f64 <= GROWTH * own as f64 + (4 * width) as f64
}
