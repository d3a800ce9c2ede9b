//! Scalar arithmetic modulo any word-size integer.

use super::MAX_PRIME_BITS;
use crate::{Error, Result};

/// An integer from 2 to 2^49, prime or not. Sums and products do not branch on their operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Modulus {
    value: u64,
    reciprocal: f64,
}

impl Modulus {
    /// Refuses a value outside that range.
    pub fn new(value: u64) -> Result<Self> {
        let reciprocal = (value as f64).recip();
        ((2..1 << MAX_PRIME_BITS).contains(&value))
            .then_some(Self { value, reciprocal })
            .ok_or(Error::InvalidParameters("a modulus is from 2 to 2^49"))
    }

    /// The integer.
    #[inline]
    pub fn value(self) -> u64 {
        self.value
    }

    /// The residue of an integer that is smaller in size than the modulus.
    #[inline]
    pub fn wrap(self, x: i64) -> u64 {
        (x + (self.value as i64 & (x >> 63))) as u64
    }

    /// The integer nearest to zero with the residue x.
    #[inline]
    pub fn centred(self, x: u64) -> i64 {
        let (x, q) = (x as i64, self.value as i64);
        x - (q & ((q / 2 - x) >> 63))
    }

    /// x + y, for residues.
    #[inline]
    pub fn add(self, x: u64, y: u64) -> u64 {
        self.wrap((x + y) as i64 - self.value as i64)
    }

    /// x − y, for residues.
    #[inline]
    pub fn sub(self, x: u64, y: u64) -> u64 {
        self.wrap(x as i64 - y as i64)
    }

    /// x·y, for x < 2^50 and a residue y. The quotient is below 2^50, so doubles find it to within
    /// one.
    #[inline]
    pub fn mul(self, x: u64, y: u64) -> u64 {
        let (x, y, q) = (x as i64, y as i64, self.value as i64);
        let multiple = (x as f64 * y as f64 * self.reciprocal + 0.5) as i64;
        self.wrap(x.wrapping_mul(y).wrapping_sub(multiple.wrapping_mul(q)))
    }

    /// A residue to a public power.
    pub fn pow(self, mut base: u64, mut exponent: u64) -> u64 {
        let mut power = 1;
        while exponent > 0 {
            if exponent & 1 == 1 {
                power = self.mul(power, base);
            }
            base = self.mul(base, base);
            exponent >>= 1;
        }
        power
    }

    /// The least residue that is not a square, if the modulus is an odd prime.
    pub fn least_non_residue(self) -> u64 {
        let is_square = |&x: &u64| self.pow(x, self.value / 2) == 1;
        (2..self.value).find(|x| !is_square(x)).unwrap_or(1)
    }
}
