//! Linear maps, in either scheme that has slots.

use super::each_tile;
use crate::circuit::{LinearMap, Pattern};
use crate::program::Layout;
use crate::{Result, bfv, ckks};

pub(super) trait Slots: Sync {
    type Value: Clone + Send + Sync;

    fn plus(&self, x: &Self::Value, y: &Self::Value) -> Result<Self::Value>;
    /// Each slot takes the one that is `offset` further on, in the sense of [`Layout::minus`].
    fn shift(&self, x: &Self::Value, offset: usize) -> Result<Self::Value>;
    /// With any pending relinearisation done.
    fn finish(&self, x: &Self::Value) -> Result<Self::Value>;
}

impl<E: ckks::Engine> Slots for ckks::Evaluator<E> {
    type Value = ckks::Value<E>;

    fn plus(&self, x: &Self::Value, y: &Self::Value) -> Result<Self::Value> {
        Ok(self.add(x, y)?)
    }

    fn shift(&self, x: &Self::Value, offset: usize) -> Result<Self::Value> {
        Ok(self.rotate(x, offset as isize)?)
    }

    fn finish(&self, x: &Self::Value) -> Result<Self::Value> {
        Ok(self.rescale(x)?)
    }
}

impl<E: bfv::Engine> Slots for bfv::Evaluator<E> {
    type Value = bfv::Value<E>;

    fn plus(&self, x: &Self::Value, y: &Self::Value) -> Result<Self::Value> {
        Ok(self.add(x, y)?)
    }

    fn shift(&self, x: &Self::Value, offset: usize) -> Result<Self::Value> {
        let (row, rotated) = (
            self.parameters().slots() / 2,
            self.rotate_rows(x, offset as isize)?,
        );
        Ok(if offset < row {
            rotated
        } else {
            self.swap_rows(&rotated)?
        })
    }

    fn finish(&self, x: &Self::Value) -> Result<Self::Value> {
        Ok(self.relinearize(x)?)
    }
}

pub(super) fn fold<S: Slots>(
    slots: &S,
    x: S::Value,
    mut shifts: impl Iterator<Item = usize>,
) -> Result<S::Value> {
    shifts.try_fold(x, |x, offset| slots.plus(&x, &slots.shift(&x, offset)?))
}

/// The sum of at least one term.
pub(super) fn total<S: Slots>(
    slots: &S,
    mut terms: impl Iterator<Item = Result<S::Value>>,
) -> Result<S::Value> {
    let first = terms.next().ok_or(super::WRONG_SCHEME)??;
    terms.try_fold(first, |sum, term| slots.plus(&sum, &term?))
}

/// The map of x. `blocks` is each tile's products with its diagonals, unless the map moves whole
/// tiles.
pub(super) fn apply<S: Slots>(
    slots: &S,
    layout: Layout,
    map: &LinearMap,
    x: &[S::Value],
    blocks: Option<impl Fn(usize) -> Result<S::Value> + Sync + Send>,
) -> Result<Vec<S::Value>> {
    each_tile(layout.tiles(map.rows), |tile| {
        let sum = match (&blocks, &map.pattern) {
            (Some(blocks), _) => blocks(tile)?,
            (None, Pattern::Window { start }) => slots.shift(&x[tile % x.len()], *start)?,
            (None, _) => slots.finish(&total(slots, x.iter().cloned().map(Ok))?)?,
        };
        fold(
            slots,
            sum,
            Layout::folds(layout.period(map.columns), layout.period(map.rows)),
        )
    })
}
