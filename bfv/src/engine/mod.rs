//! The primitive operations under [`crate::Evaluator`], and their three implementations.
//!
//! The evaluator has already checked the operands, bounded the noise and chosen each modulus, which
//! it names by its words.

mod encrypted;
mod simulated;
mod traced;

use std::fmt::Debug;

use chimera_torus::ring::Basis;

pub use encrypted::Encrypted;
pub use simulated::Simulated;
pub use traced::{Outline, Trace, Traced};

use crate::matrix::Matrix;
use crate::{KeyNeeds, Plaintext, Result, SlotMap};

/// (x, factor) stands for x·factor.
pub type Multiple<'a, Data> = (&'a Data, i64);

/// Σ x·y + Σ factor·z.
pub struct Products<'a, Data> {
    /// At least one. The second of each goes to the auxiliary modulus.
    pub(crate) pairs: Vec<[&'a Data; 2]>,
    pub(crate) addends: Vec<Multiple<'a, Data>>,
    /// The plaintext modulus.
    pub(crate) modulus: u64,
    /// Where the pairs are multiplied, and where the result goes.
    pub(crate) words: [usize; 2],
    pub(crate) lazy: bool,
}

/// A way to run an algorithm: [`Encrypted`], [`Simulated`] or [`Traced`]. Use it through
/// [`crate::Evaluator`].
pub trait Engine: Sized + Send + Sync + 'static {
    /// What a value holds.
    type Data: Clone + Debug + Send + Sync;

    /// Refuses if a key is missing.
    fn require(&self, _needs: &KeyNeeds) -> Result<()> {
        Ok(())
    }
    /// Refuses data that this engine's keys are not for.
    fn accept(&self, _x: &Self::Data) -> Result<()> {
        Ok(())
    }

    /// The sum of at least one multiple.
    fn sum(&self, terms: &[Multiple<Self::Data>], to: usize) -> Result<Self::Data>;
    /// x + constant, for a residue of x's plaintext modulus.
    fn add_constant(&self, x: &Self::Data, constant: u64, modulus: u64) -> Result<Self::Data>;
    /// x + plain.
    fn add_plain(&self, x: &Self::Data, plain: &Plaintext) -> Result<Self::Data>;
    /// Σ x·plain, for operands of one modulus.
    fn plain_products(&self, terms: &[(&Self::Data, &Plaintext)]) -> Result<Self::Data>;
    /// A sum of products.
    fn products(&self, products: &Products<Self::Data>) -> Result<Self::Data>;
    /// From three parts to two.
    fn relinearize(&self, x: &Self::Data, words: usize) -> Result<Self::Data>;
    /// Each of some maps of x, none of them the identity.
    fn map_slots(&self, x: &Self::Data, maps: &[SlotMap], words: usize) -> Result<Vec<Self::Data>>;
    /// Encodes a matrix for inputs of so many words.
    fn prepare(&self, _matrix: &Matrix, _words: usize) -> Result<()> {
        Ok(())
    }
    /// The matrix times x, from some words to as many or fewer.
    fn transform(&self, x: &Self::Data, matrix: &Matrix, words: [usize; 2]) -> Result<Self::Data>;
    /// The same torus point at any modulus.
    fn round(&self, x: &Self::Data, _to: &Basis) -> Result<Self::Data> {
        Ok(x.clone())
    }
    /// A torus form as a plaintext t·m + e modulo t², at the whole modulus.
    fn snap(&self, x: &Self::Data) -> Result<Self::Data>;
    /// From t·m modulo t² to m modulo t, which is the same torus point.
    fn divide(&self, x: Self::Data) -> Self::Data {
        x
    }
}
