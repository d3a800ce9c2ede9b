//! Public matrices on complex slots, by their diagonals.

use chimera_torus::linear;
use num_complex::Complex64;

use crate::{Parameters, Result, encoder};

pub(crate) type Periodic = linear::Periodic<Complex64>;
/// A matrix on any cycle.
pub(crate) type Matrix = linear::Diagonals<Complex64>;

/// The matrix that maps x to Σ diagonal·rotate(x, offset).
#[derive(Clone, Debug)]
pub struct Diagonals(pub(super) Matrix);

impl Diagonals {
    /// The zero matrix on a parameter set's slots.
    pub fn new(parameters: &Parameters) -> Self {
        Self(Matrix::on_cycle(parameters.slots()))
    }

    /// Adds `values[j]` to the entry in row j and column j + `offset`, cyclically.
    pub fn add<T: Copy + Into<Complex64>>(&mut self, offset: isize, values: &[T]) -> Result<()> {
        let values = Periodic::new(encoder::padded(values, self.0.cycle())?);
        self.0.accumulate(offset, values);
        Ok(())
    }
}
