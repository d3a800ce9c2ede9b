//! Word-size primes that support the negacyclic transform, and scalar arithmetic modulo them.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::Modulus;
use crate::{Error, Result};

/// Every prime is below 2^49, the most at which 52-bit multipliers and doubles can run three
/// levels of a transform with no reduction.
pub const MAX_PRIME_BITS: u32 = 49;
/// Above this, a 64-bit word becomes a residue with one correction.
const MIN_PRIME: u64 = 1 << 13;

/// A prime 2^13 < q < 2^49 with q ≡ 1 modulo 2N, for rings of degree up to N. Cheap to clone.
///
/// The scalar arithmetic here is for public constants: it may branch on its operands.
#[derive(Clone)]
pub struct Prime(Arc<Constants>);

struct Constants {
    modulus: Modulus,
    bits: f64,
    log_degree: u32,
    word_inverse: u64,
    radix: u64,
    non_residue: u64,
    imaginary_unit: u64,
    twiddle_quotients: OnceLock<Vec<u64>>,
}

impl Prime {
    /// Checks that `value` is such a prime for degree 2^`log_degree`.
    pub fn new(value: u64, log_degree: u32) -> Result<Self> {
        super::check_degree(log_degree)?;
        if !(MIN_PRIME..1 << MAX_PRIME_BITS).contains(&value)
            || value % (2 << log_degree) != 1
            || !primal_check::miller_rabin(value)
        {
            return Err(Error::UnsuitablePrime { value, log_degree });
        }
        let modulus = Modulus::new(value)?;
        // Roots are powers of the least non-residue, so those of a subring are powers of its ring's.
        let non_residue = modulus.least_non_residue();
        // Newton's iteration doubles the correct low bits, starting from three.
        let refine = |x: u64, _| x.wrapping_mul(2u64.wrapping_sub(value.wrapping_mul(x)));
        Ok(Self(Arc::new(Constants {
            modulus,
            bits: (value as f64).log2(),
            log_degree,
            word_inverse: (0..5).fold(value, refine),
            radix: (1 << 52) % value,
            non_residue,
            imaginary_unit: modulus.pow(non_residue, value / 4),
            twiddle_quotients: OnceLock::new(),
        })))
    }

    /// The largest such prime below 2^`bits` that is not in `taken`.
    pub fn below(bits: f64, log_degree: u32, taken: &[Prime]) -> Result<Self> {
        super::check_degree(log_degree)?;
        // NaN passes through `clamp`, and becomes a limit of zero.
        let limit = bits.clamp(0.0, MAX_PRIME_BITS.into()).exp2() as u64;
        (1..=limit.saturating_sub(2) >> (log_degree + 1))
            .rev()
            .map(|multiple| (multiple << (log_degree + 1)) + 1)
            .filter(|&value| taken.iter().all(|prime| prime.value() != value))
            .find_map(|value| Self::new(value, log_degree).ok())
            .ok_or(Error::NoPrime { bits, log_degree })
    }

    /// q.
    pub fn value(&self) -> u64 {
        self.0.modulus.value()
    }

    /// log₂ q.
    pub fn bits(&self) -> f64 {
        self.0.bits
    }

    pub(crate) fn log_degree(&self) -> u32 {
        self.0.log_degree
    }

    /// 1/q modulo 2^64.
    pub(crate) fn word_inverse(&self) -> u64 {
        self.0.word_inverse
    }

    /// 2^52 modulo q.
    pub(crate) fn radix(&self) -> u64 {
        self.0.radix
    }

    /// 2^-52 modulo q, by one Montgomery reduction.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn radix_inverse(&self) -> u64 {
        let multiple = u128::from(self.word_inverse() % (1 << 52));
        self.value() - ((multiple * u128::from(self.value())) >> 52) as u64
    }

    /// The square root of −1 that is the transform's first twiddle.
    pub(crate) fn imaginary_unit(&self) -> u64 {
        self.0.imaginary_unit
    }

    /// The Shoup quotient ⌊residue·2^52/q⌋, as an exact division of what the remainder leaves.
    pub(crate) fn quotient(&self, residue: u64) -> u64 {
        let multiple = (residue << 52).wrapping_sub(self.mul(residue, self.radix()));
        multiple.wrapping_mul(self.word_inverse())
    }

    /// The Shoup quotients of the powers of a primitive 2N-th root, in bit-reversed order. A
    /// subring's table is a prefix.
    pub(crate) fn twiddle_quotients(&self) -> &[u64] {
        self.0.twiddle_quotients.get_or_init(|| {
            let mut powers = Vec::with_capacity(1 << self.log_degree());
            powers.push(1);
            for depth in 0..self.log_degree() {
                let root = self.pow(self.0.non_residue, self.value() >> (depth + 2));
                for i in 0..powers.len() {
                    powers.push(self.mul(powers[i], root));
                }
            }
            powers.into_iter().map(|w| self.quotient(w)).collect()
        })
    }

    pub(crate) fn reduce(&self, value: u64) -> u64 {
        value % self.value()
    }

    /// The residue of the integer nearest to a finite `value` of any size.
    pub(crate) fn reduce_real(&self, value: f64) -> u64 {
        value.round().rem_euclid(self.value() as f64) as u64
    }

    pub(crate) fn neg(&self, x: u64) -> u64 {
        if x == 0 { 0 } else { self.value() - x }
    }

    /// x·y, for x < 2^50 and y < q.
    pub(crate) fn mul(&self, x: u64, y: u64) -> u64 {
        self.0.modulus.mul(x, y)
    }

    fn pow(&self, base: u64, exponent: u64) -> u64 {
        self.0.modulus.pow(base, exponent)
    }

    pub(crate) fn invert(&self, x: u64) -> u64 {
        self.pow(x, self.value() - 2)
    }

    /// The product of other primes, modulo this one.
    pub(crate) fn product<'a>(&self, primes: impl IntoIterator<Item = &'a Prime>) -> u64 {
        (primes.into_iter()).fold(1, |product, prime| self.mul(prime.value(), product))
    }
}

impl PartialEq for Prime {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl Eq for Prime {}

impl fmt::Debug for Prime {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.value().fmt(formatter)
    }
}
