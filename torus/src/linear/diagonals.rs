//! Public matrices on the slots, by their diagonals (Halevi and Shoup).

use std::collections::BTreeMap;

use super::Scalar;

/// A vector that repeats, held as one period, which is a power of two. Its polynomial lies in a
/// subring, and takes that much less memory.
#[derive(Clone, Debug)]
pub struct Periodic<T>(Vec<T>);

impl<T: Scalar> Periodic<T> {
    /// Keeps the shortest period.
    pub fn new(mut values: Vec<T>) -> Self {
        while values.len() > 1 && values[..values.len() / 2] == values[values.len() / 2..] {
            values.truncate(values.len() / 2);
        }
        values.shrink_to_fit();
        Self(values)
    }

    /// The vector whose first `period` slots are these values.
    pub fn from_fn(period: usize, value: impl Fn(usize) -> T) -> Self {
        Self::new((0..period).map(value).collect())
    }

    /// The shortest period.
    pub fn period(&self) -> usize {
        self.0.len()
    }

    /// The value in any slot.
    pub fn at(&self, slot: usize) -> T {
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
pub struct Diagonals<T> {
    /// Offsets count modulo this: the slots, or the period of every vector that the matrix meets.
    pub(super) cycle: usize,
    pub(super) by_offset: BTreeMap<usize, Periodic<T>>,
}

impl<T: Scalar> Diagonals<T> {
    /// The zero matrix for vectors that repeat every `cycle` slots.
    pub fn on_cycle(cycle: usize) -> Self {
        let by_offset = BTreeMap::new();
        Self { cycle, by_offset }
    }

    /// The matrix that multiplies slot by slot.
    pub fn scaling(cycle: usize, factors: Periodic<T>) -> Self {
        let by_offset = BTreeMap::from([(0, factors)]);
        Self { cycle, by_offset }
    }

    /// The period that offsets count modulo.
    pub fn cycle(&self) -> usize {
        self.cycle
    }

    /// Whether there is no diagonal.
    pub fn is_empty(&self) -> bool {
        self.by_offset.is_empty()
    }

    /// Adds value j to the entry in row j and column j + `offset`, cyclically.
    pub fn accumulate(&mut self, offset: isize, mut values: Periodic<T>) {
        let offset = offset.rem_euclid(self.cycle as isize) as usize;
        if let Some(earlier) = self.by_offset.get(&offset) {
            let period = values.period().max(earlier.period());
            values = Periodic::from_fn(period, |j| values.at(j) + earlier.at(j));
        }
        self.by_offset.insert(offset, values);
    }

    /// The matrix that applies `first`, and then this one.
    pub fn after(&self, first: &Self) -> Self {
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
