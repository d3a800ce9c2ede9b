//! Where a vector's elements lie in the slots, and what a linear map does to those.
//!
//! A vector is continued cyclically up to a power of two, and repeats through its ciphertext; or up
//! to whole ciphertexts, its *tiles*. So every slot holds an element. No slot is ever outside a
//! polynomial's range, none holds a partial sum, and a vector of one is already in every slot.

use std::collections::BTreeMap;

use crate::circuit::{LinearMap, Pattern};

/// The most values in the diagonals of one map.
const MAX_DIAGONAL_VALUES: usize = 1 << 27;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// A power of two.
    pub slots: usize,
    /// Rotations stay within so many slots. BFV has two such rows, which a shift by one swaps.
    pub row: usize,
}

/// What one tile of the operand adds to one of the result: Σ diagonal·shift(x, offset).
pub(crate) struct Block {
    pub output: usize,
    pub input: usize,
    /// Each is one period of the slots.
    pub diagonals: BTreeMap<usize, Vec<f64>>,
}

impl Layout {
    /// The most that a plan in CKKS is given, to spare a rotation its level.
    pub const WIDEST: Self = Self::cyclic(1 << 15);

    pub const fn cyclic(slots: usize) -> Self {
        Self { slots, row: slots }
    }

    pub fn two_rows(slots: usize) -> Self {
        let row = slots / 2;
        Self { slots, row }
    }

    pub fn tiles(self, len: usize) -> usize {
        len.div_ceil(self.slots)
    }

    pub fn period(self, len: usize) -> usize {
        len.next_power_of_two().min(self.slots)
    }

    /// The elements of a tile that are not repeats.
    pub fn count(self, len: usize, tile: usize) -> usize {
        (len - tile * self.slots).min(self.slots)
    }

    /// The slots of a tile.
    pub fn tile<T>(self, values: &[f64], tile: usize, convert: impl Fn(f64) -> T) -> Vec<T> {
        let period = self.period(values.len());
        let element = |slot: usize| (tile * self.slots + slot % period) % values.len();
        (0..self.slots)
            .map(|slot| convert(values[element(slot)]))
            .collect()
    }

    /// The offset that brings slot `from` to slot `to`. It also gives the slot that an offset of
    /// `to` brings `from` to.
    pub fn minus(self, from: usize, to: usize) -> usize {
        (from.wrapping_sub(to) & (self.row - 1)) + ((from ^ to) & self.row)
    }

    /// The shifts that sum a period down to a shorter one, by doubling.
    pub fn folds(from: usize, to: usize) -> impl Iterator<Item = usize> {
        (to.ilog2()..from.ilog2()).map(|log| 1 << log)
    }

    /// Whether a map needs only sums and rotations of whole tiles, and no product.
    pub fn moves_whole(self, map: &LinearMap) -> bool {
        let columns = map.columns;
        columns.is_power_of_two()
            && match map.pattern {
                Pattern::Total => true,
                Pattern::Window { start } => {
                    map.rows.is_multiple_of(columns) && (start == 0 || columns <= self.row)
                }
                _ => false,
            }
    }

    /// The diagonals (Halevi and Shoup), which are as few as the shorter period. If that is the
    /// result's, [`Self::folds`] must follow (Juvekar, Vaikuntanathan and Chandrakasan). None if
    /// they would be too large.
    pub fn blocks(self, map: &LinearMap) -> Option<Vec<Block>> {
        let (from, to) = (self.period(map.columns), self.period(map.rows));
        let (log_slots, end) = (self.slots.ilog2(), self.tiles(map.rows) * to);
        let most = MAX_DIAGONAL_VALUES / from.max(to);
        let (mut places, mut diagonals) = (BTreeMap::new(), Vec::new());
        // A stencil's entries come a diagonal at a time, so most need no search.
        let mut last = None;
        map.visit(|row, column, entry| {
            let mut position = row;
            while position < end && diagonals.len() <= most {
                let [target, source] = [position, column].map(|at| at & (self.slots - 1));
                let offset = self.minus(source, target) & (from.min(to) - 1);
                let slot = if to < from {
                    self.minus(source, offset) & (from - 1)
                } else {
                    target
                };
                let key = (position >> log_slots, column >> log_slots, offset);
                let place = match last {
                    Some((known, place)) if known == key => place,
                    _ => *places.entry(key).or_insert_with(|| {
                        diagonals.push(vec![0.0; from.max(to)]);
                        diagonals.len() - 1
                    }),
                };
                diagonals[place][slot] += entry;
                (last, position) = (Some((key, place)), position + map.rows);
            }
        });
        let mut blocks: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for ((output, input, offset), place) in places {
            let block = blocks.entry((output, input)).or_default();
            block.insert(offset, std::mem::take(&mut diagonals[place]));
        }
        // A tile of zeros is a product too, so that it has the same level as the others.
        for output in 0..self.tiles(map.rows) {
            if blocks.range((output, 0)..(output + 1, 0)).next().is_none() {
                blocks.insert((output, 0), BTreeMap::from([(0, vec![0.0])]));
            }
        }
        let blocks = blocks
            .into_iter()
            .map(|((output, input), diagonals)| Block {
                output,
                input,
                diagonals,
            });
        (diagonals.len() <= most).then(|| blocks.collect())
    }
}
