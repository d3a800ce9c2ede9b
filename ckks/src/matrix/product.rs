//! The product of two encrypted matrices (Jiang, Kim, Lauter and Song).
//!
//! For tiles of side d, with indices modulo d, let σ(A)ᵢⱼ = A(i, i + j) and τ(B)ᵢⱼ = B(i + j, j).
//! Then A·B = Σₖ σ(A)(i, j + k) · τ(B)(i + k, j), slot by slot. Each shift by k is made from the
//! one before, so three rotation keys serve them all, and only the current shift is held.

use rayon::prelude::*;

use super::blocks::{Blocks, Pattern, Term};
use super::{TiledMatrix, accepted_level, check_count, lowered};
use crate::evaluator::require_levels;
use crate::{Engine, Evaluator, KeyPlan, Parameters, Plaintext, Result, SlotMap, Value};

/// σ, the masks of the column shifts, and the product.
const LEFT_DEPTH: usize = 3;
/// τ, and the product.
const RIGHT_DEPTH: usize = 2;

impl<E: Engine> TiledMatrix<E> {
    /// This matrix times `right`, which may be a single column. It takes three levels from this
    /// one, and two from `right`.
    pub fn mul(&self, evaluator: &Evaluator<E>, right: &Self) -> Result<Self> {
        let (a, b, side) = (self.tiling, right.tiling, self.tiling.side);
        check_count("rows in the right factor", b.rows, a.columns)?;
        check_count("rows in a tile (see `Tiling::common`)", b.side, side)?;
        let tiling = a.reshaped((a.rows, b.columns))?;
        let spare = |matrix: &Self, depth| {
            let level = accepted_level(evaluator, &matrix.tiles)?;
            require_levels(depth, level).map(|()| level - depth)
        };
        let level = spare(self, LEFT_DEPTH)?.min(spare(right, RIGHT_DEPTH)?);
        let (left_level, right_level) = (level + LEFT_DEPTH, level + RIGHT_DEPTH);

        let parameters = evaluator.parameters();
        // σ drops the left factor's padding columns, so that no padding reaches a real entry.
        let sigma = |columns: usize| {
            let source = |i, j| {
                Some((i + j) % side)
                    .filter(|&k| k < columns)
                    .map(|k| i * side + k)
            };
            permutation(parameters, side, source)
        };
        let inner = a.grid().1;
        let (whole, edge) = (
            (inner > 1).then(|| sigma(side)),
            sigma(a.columns - (inner - 1) * side),
        );
        let tau = permutation(parameters, side, |i, j| Some((i + j) % side * side + j));
        let (row, mut plan) = (side as isize, KeyPlan::default());
        if side > 1 {
            plan = (plan.with_rotations([1, -row], level + 2)).with_rotations([row], level + 1);
        }
        let sigmas = || whole.iter().chain([&edge]);
        let plan = sigmas().fold(tau.keys(plan, right_level), |plan, sigma| {
            sigma.keys(plan, left_level)
        });
        evaluator.require_keys(&plan.with_multiplication(level + 1))?;
        sigmas().try_for_each(|sigma| sigma.prepare(evaluator, left_level))?;
        tau.prepare(evaluator, right_level)?;

        let mut ahead = Vec::new();
        for tiles in self.tiles.chunks(inner) {
            for (sigma, tiles) in whole
                .iter()
                .zip([&tiles[..inner - 1]])
                .chain([(&edge, &tiles[inner - 1..])])
            {
                ahead.extend(permuted(evaluator, sigma, tiles, left_level)?);
            }
        }
        let mut rights = permuted(evaluator, &tau, &right.tiles, right_level)?;
        let across = b.grid().1;
        let lefts = lowered(evaluator, &ahead, level + 1)?;
        let mut sums = grid_product(evaluator, &lefts, &rights, across)?;
        // The columns that wrap around come from one row further back.
        let mut behind = Vec::new();
        if side > 1 {
            behind = rotated(evaluator, &ahead, -row)?;
        }
        for shift in 1..side {
            ahead = rotated(evaluator, &ahead, 1)?;
            behind = rotated(evaluator, &behind, 1)?;
            rights = rotated(evaluator, &rights, row)?;
            let lefts = spliced(evaluator, &ahead, &behind, side, side - shift)?;
            let terms = grid_product(evaluator, &lefts, &rights, across)?;
            for (sum, term) in sums.iter_mut().zip(&terms) {
                *sum = evaluator.add(sum, term)?;
            }
        }
        let tiles = sums.par_iter().map(|sum| evaluator.rescale(sum));
        Self::new(tiling, tiles.collect::<Result<_>>()?)
    }
}

/// The map that fills row i and column j of a tile from slot `source(i, j)`, or with zero.
fn permutation(
    parameters: &Parameters,
    side: usize,
    source: impl Fn(usize, usize) -> Option<usize>,
) -> Blocks {
    let area = side * side;
    let terms = (0..area).filter_map(|slot| {
        Some(Term {
            output: 0,
            input: 0,
            offset: (area + source(slot / side, slot % side)? - slot) % area,
            slot,
            value: 1.0,
        })
    });
    Blocks::new(parameters, 1, Pattern::single(area), terms)
}

fn permuted<E: Engine>(
    evaluator: &Evaluator<E>,
    permutation: &Blocks,
    tiles: &[Value<E>],
    level: usize,
) -> Result<Vec<Value<E>>> {
    let batch = tiles.iter().map(|tile| lowered(evaluator, [tile], level));
    let results = permutation.apply(evaluator, &batch.collect::<Result<Vec<_>>>()?)?;
    Ok(results.into_iter().flatten().collect())
}

fn rotated<E: Engine>(
    evaluator: &Evaluator<E>,
    tiles: &[Value<E>],
    steps: isize,
) -> Result<Vec<Value<E>>> {
    evaluator.map_batch(&tiles.iter().collect::<Vec<_>>(), SlotMap::Rotation(steps))
}

/// Tiles whose columns come from `first` up to `boundary`, and from `second` after it.
fn spliced<E: Engine>(
    evaluator: &Evaluator<E>,
    first: &[Value<E>],
    second: &[Value<E>],
    side: usize,
    boundary: usize,
) -> Result<Vec<Value<E>>> {
    let parameters = evaluator.parameters();
    let mask = |before: bool| {
        let ones = (0..parameters.slots()).map(|slot| (slot % side < boundary) == before);
        Plaintext::new(parameters, &ones.map(f64::from).collect::<Vec<_>>())
    };
    let (before, after) = (mask(true)?, mask(false)?);
    let splice =
        |(x, y)| evaluator.rescale(&evaluator.dot_plain_lazy(&[(x, &before), (y, &after)])?);
    first.par_iter().zip(second).map(splice).collect()
}

/// The lazy product of two grids of tiles, each pair of tiles being multiplied slot by slot.
fn grid_product<E: Engine>(
    evaluator: &Evaluator<E>,
    lefts: &[Value<E>],
    rights: &[Value<E>],
    across: usize,
) -> Result<Vec<Value<E>>> {
    let inner = rights.len() / across;
    let tile = |index: usize| {
        let row = &lefts[index / across * inner..][..inner];
        let column = rights[index % across..].iter().step_by(across);
        evaluator.dot_lazy(&row.iter().zip(column).collect::<Vec<_>>())
    };
    let tiles = (0..lefts.len() / inner * across).into_par_iter();
    tiles.map(tile).collect()
}
