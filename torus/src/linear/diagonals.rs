//! Public matrices on the slots, by their diagonals (Halevi and Shoup).

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Scalar;

/// A vector that repeats, held as one period, which is a power of two. Its polynomial lies in a
/// subring, and takes that much less memory.
#[derive(Clone, Debug)]
pub struct Periodic<T> {
    values: Vec<T>,
    /// For a packed vector, the place of each slot's value, and a delay of the slots.
    packing: Option<(Arc<[u32]>, usize)>,
}

impl<T: Scalar> Periodic<T> {
    /// Keeps the shortest period.
    pub fn new(mut values: Vec<T>) -> Self {
        while values.len() > 1 && values[..values.len() / 2] == values[values.len() / 2..] {
            values.truncate(values.len() / 2);
        }
        values.shrink_to_fit();
        let packing = None;
        Self { values, packing }
    }

    /// The vector whose slot j is `values[places[j]]`. A matrix's diagonals can share the places,
    /// of which there must be a power of two.
    pub fn packed(values: Vec<T>, places: Arc<[u32]>) -> Self {
        let packing = Some((places, 0));
        Self { values, packing }
    }

    /// The vector whose first `period` slots are these values.
    pub fn from_fn(period: usize, value: impl Fn(usize) -> T) -> Self {
        Self::new((0..period).map(value).collect())
    }

    /// The shortest period.
    pub fn period(&self) -> usize {
        (self.packing.as_ref()).map_or(self.values.len(), |(places, _)| places.len())
    }

    pub(super) fn is_packed(&self) -> bool {
        self.packing.is_some()
    }

    /// The memory of its values.
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.values[..])
    }

    /// The value in any slot.
    pub fn at(&self, slot: usize) -> T {
        let mask = self.period() - 1;
        match &self.packing {
            None => self.values[slot & mask],
            Some((places, delay)) => self.values[places[slot.wrapping_sub(*delay) & mask] as usize],
        }
    }

    /// Slot j takes the value of slot j − `steps`.
    pub fn delayed(mut self, steps: usize) -> Self {
        let steps = steps % self.period();
        match &mut self.packing {
            None => self.values.rotate_right(steps),
            Some((_, delay)) => *delay += steps,
        }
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

    /// The entry in a row and a column, if that is on one of the diagonals.
    pub fn entry(&self, row: usize, column: usize) -> Option<T> {
        let offset = column.wrapping_sub(row) % self.cycle;
        Some(self.by_offset.get(&offset)?.at(row))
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
