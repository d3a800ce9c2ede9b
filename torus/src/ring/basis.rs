//! A modulus as the list of its primes.

use std::ops::Deref;
use std::sync::Arc;

use super::Prime;

/// Distinct primes, whose product is a polynomial's modulus Q. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Basis(Arc<[Prime]>);

impl Basis {
    /// log₂ Q.
    pub fn bits(&self) -> f64 {
        self.iter().map(Prime::bits).sum()
    }

    /// Q divided by another modulus, to double precision however large both are.
    pub fn ratio(&self, other: &Basis) -> f64 {
        let value = |prime: &Prime| prime.value() as f64;
        let mut above = self.without(other).map(value);
        let mut below = other.without(self).map(value);
        let mut ratio = 1.0;
        loop {
            match (above.next(), below.next()) {
                (None, None) => return ratio,
                (above, below) => ratio *= above.unwrap_or(1.0) / below.unwrap_or(1.0),
            }
        }
    }

    /// The first `count` primes.
    pub fn prefix(&self, count: usize) -> Basis {
        Self(self[..count.min(self.len())].into())
    }

    /// The shortest prefix of at least `bits` bits, or else everything.
    pub fn prefix_of_bits(&self, bits: f64) -> Basis {
        self.prefix(self.len_of_bits(bits))
    }

    /// How many primes [`Self::prefix_of_bits`] has.
    pub fn len_of_bits(&self, bits: f64) -> usize {
        let mut total = 0.0;
        let short = self.iter().take_while(|prime| {
            total += prime.bits();
            total < bits
        });
        self.len().min(short.count() + 1)
    }

    pub(crate) fn without<'a>(&'a self, other: &'a [Prime]) -> impl Iterator<Item = &'a Prime> {
        self.iter().filter(|prime| !other.contains(prime))
    }

    pub(crate) fn position(&self, prime: &Prime) -> Option<usize> {
        self.iter().position(|own| own == prime)
    }
}

impl Deref for Basis {
    type Target = [Prime];

    fn deref(&self) -> &[Prime] {
        &self.0
    }
}

/// Collects primes in order, skipping repeats.
impl<'a> FromIterator<&'a Prime> for Basis {
    fn from_iter<I: IntoIterator<Item = &'a Prime>>(primes: I) -> Self {
        let mut distinct = Vec::new();
        for prime in primes {
            if !distinct.contains(prime) {
                distinct.push(prime.clone());
            }
        }
        Self(distinct.into())
    }
}
