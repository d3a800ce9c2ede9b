//! What the kernels need from an instruction set: a vector of residues modulo one prime.

use crate::ring::Prime;

/// Modular arithmetic on `WIDTH` residues at once, for a prime 2^13 < q < 2^49.
///
/// A vector is *canonical* when every lane is in [0, q), and *lazy* when it is only congruent to
/// its residue, within a range that each implementation states and keeps.
///
/// # Safety
///
/// Every method needs the implementation's CPU features. Pointers must be valid for `WIDTH`
/// words unless a method says otherwise.
pub(super) trait Lanes: Copy {
    const WIDTH: usize;
    /// How many products a `Sum` can take.
    const TERMS: usize;
    /// How many products a `Sum` can take for `finish` if its x are unreduced results of `forward`.
    /// Unless this is 0, `finish_weighted` takes one such beside half of [`Self::TERMS`].
    const LAZY_TERMS: usize = 0;
    /// Whether the instruction set has 512-bit AES.
    #[cfg(target_arch = "x86_64")]
    const WIDE_AES: bool = false;
    type Vector: Copy;
    type Sum: Copy;

    unsafe fn new(prime: &Prime) -> Self;

    /// Asks for a cache line. The address need not be valid.
    #[inline(always)]
    unsafe fn prefetch(_address: *const u64) {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }

    /// Reads integers below 2^49.
    unsafe fn load(from: *const u64) -> Self::Vector;
    /// Writes a canonical vector.
    unsafe fn store(to: *mut u64, vector: Self::Vector);
    /// Reads what `store_lazy` wrote.
    unsafe fn load_lazy(from: *const u64) -> Self::Vector;
    unsafe fn store_lazy(to: *mut u64, vector: Self::Vector);
    /// Reads `source[indices[i]]`, where the indices lie in one aligned block of `WIDTH`.
    unsafe fn gather(source: *const u64, indices: *const u32) -> Self::Vector;

    /// Reads any 64-bit words w, and gives the canonical w/2^52 modulo q.
    unsafe fn residue(self, words: *const u64) -> Self::Vector;

    /// Interleaves the lanes of two vectors.
    unsafe fn zip(a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// Undoes `zip`.
    unsafe fn unzip(a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// A constant w in every lane, with its Shoup quotient ⌊w·2^52/q⌋.
    unsafe fn factor(self, value: u64, quotient: u64) -> Factor<Self>;
    /// Repeats `count` Shoup quotients across the lanes and recovers their non-zero constants.
    /// Storing quotients alone halves the memory that a transform reads.
    unsafe fn twiddles(self, quotients: *const u64, count: usize, reversed: bool) -> Factor<Self>;

    /// x·w, lazy.
    unsafe fn mul(self, x: Self::Vector, w: Factor<Self>) -> Self::Vector;
    /// Brings a lazy or canonical x into the range from which three levels of `forward` can
    /// follow with no reduction. Leaving that bit of room is why primes stop at 49 bits.
    unsafe fn tighten(self, x: Self::Vector, canonical: bool) -> Self::Vector;
    /// (x + w·y, x − w·y), lazy.
    unsafe fn forward(self, x: Self::Vector, y: Self::Vector, w: Factor<Self>)
    -> [Self::Vector; 2];
    /// From the results of `forward` to canonical.
    unsafe fn reduce_forward(self, x: Self::Vector) -> Self::Vector;
    /// (x + y, w·(y − x)), lazy.
    unsafe fn inverse(self, x: Self::Vector, y: Self::Vector, w: Factor<Self>)
    -> [Self::Vector; 2];
    /// From the results of `mul` and `inverse` to canonical.
    unsafe fn reduce(self, x: Self::Vector) -> Self::Vector;
    /// Canonical in and out.
    unsafe fn add(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    /// Canonical in and out.
    unsafe fn sub(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;

    unsafe fn empty_sum(self) -> Self::Sum;
    /// Adds x·y, for x < 2^49 and canonical y.
    unsafe fn accumulate(self, sum: Self::Sum, x: Self::Vector, y: Self::Vector) -> Self::Sum;
    /// The canonical value of a sum.
    unsafe fn finish(self, sum: Self::Sum) -> Self::Vector;

    /// Prepares a constant so that a sum of its multiples is cheaper to finish.
    fn weight(prime: &Prime, value: u64) -> u64;
    unsafe fn splat_weight(weight: u64) -> Self::Vector;
    /// The canonical value of a sum whose every y was a prepared weight.
    unsafe fn finish_weighted(self, sum: Self::Sum) -> Self::Vector;
}

/// Constant multipliers beside their quotients by q.
#[derive(Clone, Copy)]
pub(super) struct Factor<L: Lanes> {
    pub value: L::Vector,
    pub quotient: L::Vector,
}
