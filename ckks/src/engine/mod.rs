//! The primitive operations under [`crate::Evaluator`], and their three implementations.
//!
//! The evaluator has already matched levels and scales: every operand is on the ladder at the
//! level that the call names.

mod encrypted;
mod simulated;
mod traced;

use std::fmt::Debug;

use chimera_torus::ring::Basis;

pub use encrypted::Encrypted;
pub use simulated::Simulated;
pub use traced::{Trace, Traced};

use crate::{KeyPlan, LinearTransform, Parameters, Plaintext, Result, SlotMap};

/// (x, its level, factor) stands for x·factor.
pub type Multiple<'a, Data> = (&'a Data, usize, f64);
/// A product that is not yet relinearised, and multiples to add to it.
pub type Sum<'a, Data> = (&'a Data, Vec<Multiple<'a, Data>>);

/// A way to run an algorithm: [`Encrypted`], [`Simulated`] or [`Traced`]. Use it through
/// [`crate::Evaluator`].
pub trait Engine: Sized + Send + Sync + 'static {
    /// What a value holds.
    type Data: Clone + Debug + Send + Sync;

    /// The ladder that this engine works on.
    fn parameters(&self) -> &Parameters;
    /// This engine, with its keys and its state, on another ladder of the same chain.
    fn on(&self, parameters: &Parameters) -> Self;
    /// Refuses if a key is missing.
    fn require(&self, _plan: &KeyPlan) -> Result<()> {
        Ok(())
    }
    /// Refuses data that this engine's keys are not for.
    fn accept(&self, _x: &Self::Data) -> Result<()> {
        Ok(())
    }

    /// x + y.
    fn add(&self, x: &Self::Data, y: &Self::Data) -> Result<Self::Data>;
    /// x − y.
    fn sub(&self, x: &Self::Data, y: &Self::Data) -> Result<Self::Data>;
    /// x + constant, for x at `scale`.
    fn add_constant(&self, x: &Self::Data, constant: f64, scale: f64) -> Self::Data;
    /// x + plain.
    fn add_plain(&self, x: &Self::Data, plain: &Plaintext, level: usize) -> Result<Self::Data>;
    /// x·factor, with the scale multiplied by `scale`.
    fn mul_constant(&self, x: &Self::Data, factor: f64, scale: f64) -> Self::Data;
    /// x·i.
    fn mul_i(&self, x: &Self::Data) -> Self::Data;
    /// Σ x·plain, not yet rescaled.
    fn plain_products(
        &self,
        terms: &[(&Self::Data, &Plaintext)],
        level: usize,
    ) -> Result<Self::Data>;
    /// Σ x·y, not yet relinearised or rescaled.
    fn products(&self, terms: &[(&Self::Data, &Self::Data)], level: usize) -> Result<Self::Data>;
    /// From the squared scale of `level` to the level below.
    fn rescale(&self, x: &Self::Data, level: usize) -> Result<Self::Data>;
    /// The same for several products, each plus multiples of values at `level` or above.
    fn relinearize(&self, sums: &[Sum<Self::Data>], level: usize) -> Result<Vec<Self::Data>>;
    /// The sum of multiples of values from higher levels, at level `to`.
    fn combine(&self, terms: &[Multiple<Self::Data>], to: usize) -> Result<Self::Data>;
    /// Each of some rotations or conjugations of x, none of them the identity.
    fn map_slots(&self, x: &Self::Data, maps: &[SlotMap], level: usize) -> Result<Vec<Self::Data>>;
    /// One such map of each input.
    fn map_batch(
        &self,
        inputs: &[&Self::Data],
        map: SlotMap,
        level: usize,
    ) -> Result<Vec<Self::Data>>;
    /// Each input plus each of those maps of it, rounded once.
    fn add_maps(
        &self,
        inputs: &[&Self::Data],
        maps: &[SlotMap],
        level: usize,
    ) -> Result<Vec<Self::Data>>;
    /// Does ahead of time what [`Self::transform`] needs at `level`.
    fn prepare(&self, _matrix: &LinearTransform, _level: usize) -> Result<()> {
        Ok(())
    }
    /// The matrix times each input, at the level below.
    fn transform(
        &self,
        inputs: &[&Self::Data],
        matrix: &LinearTransform,
        level: usize,
    ) -> Result<Vec<Self::Data>>;
    /// From level 0 to the top. Each coefficient of the phase, as a torus point x, becomes the
    /// integer (x + I)·`base` for a whole I that keeps |x + I| within `RaiseKey::BOUND`.
    fn raise(&self, inputs: &[&Self::Data], base: &Basis) -> Result<Vec<Self::Data>>;
    /// x from another ring, at the level that the two ladders share.
    fn import(&self, x: &Self::Data, from: &Parameters, level: usize) -> Result<Self::Data>;
}
