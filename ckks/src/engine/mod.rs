//! The primitive operations under [`crate::Evaluator`], and their three implementations.
//!
//! The evaluator has already matched levels and scales: every operand is on the ladder at the
//! level that the call names.

mod encrypted;
mod simulated;
mod traced;

use std::fmt::Debug;

pub use encrypted::Encrypted;
pub use simulated::Simulated;
pub use traced::{Trace, Traced};

use crate::{Parameters, Plaintext, Result, SlotMap};

/// A way to run an algorithm: [`Encrypted`], [`Simulated`] or [`Traced`]. Use it through
/// [`crate::Evaluator`].
pub trait Engine: Sized + Send + Sync + 'static {
    /// What a value holds.
    type Data: Clone + Debug + Send + Sync;

    /// The ladder that this engine works on.
    fn parameters(&self) -> &Parameters;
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
    fn rescale(&self, x: &Self::Data, level: usize, relinearize: bool) -> Result<Self::Data>;
    /// Σ x·factor at level `to`, over terms (x, its higher level, factor).
    fn combine(&self, terms: &[(&Self::Data, usize, f64)], to: usize) -> Result<Self::Data>;
    /// Each of some rotations or conjugations of x, none of them the identity.
    fn map_slots(&self, x: &Self::Data, maps: &[SlotMap], level: usize) -> Result<Vec<Self::Data>>;
    /// x from another ring, at the level that the two ladders share.
    fn import(&self, x: &Self::Data, from: &Parameters, level: usize) -> Result<Self::Data>;
}
