//! Public matrices on the slots, by their diagonals (Halevi and Shoup).

use std::collections::BTreeMap;

use num_complex::Complex64;

use crate::{Parameters, Result, encoder};

/// A vector that repeats, held as one period, which is a power of two. Its polynomial lies in a
/// subring, and takes that much less memory.
#[derive(Clone, Debug)]
pub(crate) struct Periodic(Vec<Complex64>);

impl Periodic {
    /// Keeps the shortest period.
    pub fn new(mut values: Vec<Complex64>) -> Self {
        while values.len() > 1 && values[..values.len() / 2] == values[values.len() / 2..] {
            values.truncate(values.len() / 2);
        }
        values.shrink_to_fit();
        Self(values)
    }

    pub fn from_fn(period: usize, value: impl Fn(usize) -> Complex64) -> Self {
        Self::new((0..period).map(value).collect())
    }

    pub fn period(&self) -> usize {
        self.0.len()
    }

    /// The value in any slot.
    pub fn at(&self, slot: usize) -> Complex64 {
        self.0[slot & (self.period() - 1)]
    }

    /// Slot j takes the value of slot j − `steps`.
    pub fn delayed(mut self, steps: usize) -> Self {
        let steps = steps % self.period();
        self.0.rotate_right(steps);
        self
    }
}

/// The matrix that maps x to Σ diagonal·rotate(x, offset).
#[derive(Clone, Debug)]
pub struct Diagonals {
    /// Offsets count modulo this: the slots, or the period of every vector that the matrix meets.
    pub(super) cycle: usize,
    pub(super) by_offset: BTreeMap<usize, Periodic>,
}

impl Diagonals {
    /// The zero matrix on a parameter set's slots.
    pub fn new(parameters: &Parameters) -> Self {
        Self::on_cycle(parameters.slots())
    }

    /// The zero matrix for vectors that repeat every `cycle` slots.
    pub(crate) fn on_cycle(cycle: usize) -> Self {
        let by_offset = BTreeMap::new();
        Self { cycle, by_offset }
    }

    /// The matrix that multiplies slot by slot.
    pub(crate) fn scaling(cycle: usize, factors: Periodic) -> Self {
        let by_offset = BTreeMap::from([(0, factors)]);
        Self { cycle, by_offset }
    }

    /// Adds `values[j]` to the entry in row j and column j + `offset`, cyclically.
    pub fn add<T: Copy + Into<Complex64>>(&mut self, offset: isize, values: &[T]) -> Result<()> {
        let values = Periodic::new(encoder::padded(values, self.cycle)?);
        self.accumulate(offset, values);
        Ok(())
    }

    pub(crate) fn accumulate(&mut self, offset: isize, mut values: Periodic) {
        let offset = offset.rem_euclid(self.cycle as isize) as usize;
        if let Some(earlier) = self.by_offset.get(&offset) {
            let period = values.period().max(earlier.period());
            values = Periodic::from_fn(period, |j| values.at(j) + earlier.at(j));
        }
        self.by_offset.insert(offset, values);
    }

    /// The matrix that applies `first`, and then this one.
    pub(crate) fn after(&self, first: &Self) -> Self {
        let mut product = Self::on_cycle(self.cycle);
        for (offset, outer) in &self.by_offset {
            for (inner_offset, inner) in &first.by_offset {
                let period = outer.period().max(inner.period());
                let values = Periodic::from_fn(period, |j| outer.at(j) * inner.at(j + offset));
                product.accumulate((offset + inner_offset) as isize, values);
            }
        }
        product
    }
}
