//! Public matrices on the slots, over any scheme's scalars: complex numbers in CKKS, and pairs of
//! residues in BFV. A scheme encodes the diagonals, and a [`Schedule`] does the rest.

mod diagonals;
pub mod fourier;
mod schedule;

use std::ops::{Add, Mul, Neg};

pub use diagonals::{Diagonals, Periodic};
pub use schedule::{Giant, Schedule};

/// What a slot holds.
pub trait Scalar:
    Copy + PartialEq + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
}

impl<T: Copy + PartialEq + Add<Output = T> + Mul<Output = T> + Neg<Output = T>> Scalar for T {}
