//! One residue at a time with 64-bit multiplications, for any CPU.
//!
//! Lazy values stay in [0, 8q) going forward and [0, 2q) going back.

use std::hint::select_unpredictable;

use super::lanes::{Factor, Lanes};
use crate::ring::Prime;

#[derive(Clone, Copy)]
pub(super) struct Portable {
    q: u64,
    q_inverse: u64,
    radix: Factor<Self>,
}

/// Subtracts `bound` if `x` reaches it.
#[inline(always)]
fn fold(x: u64, bound: u64) -> u64 {
    select_unpredictable(x < bound, x, x.wrapping_sub(bound))
}

#[inline(always)]
fn high_word(x: u64, y: u64) -> u64 {
    ((u128::from(x) * u128::from(y)) >> 64) as u64
}

impl Portable {
    /// sum / 2^64 modulo q, in (0, 2q).
    #[inline(always)]
    fn montgomery(self, sum: u128) -> u64 {
        let multiple = (sum as u64).wrapping_mul(self.q_inverse);
        (sum >> 64) as u64 + self.q - high_word(multiple, self.q)
    }
}

impl Lanes for Portable {
    const WIDTH: usize = 1;
    const TERMS: usize = 32;
    type Vector = u64;
    type Sum = u128;

    #[inline(always)]
    unsafe fn new(prime: &Prime) -> Self {
        let radix = Self::weight(prime, 1);
        Self {
            q: prime.value(),
            q_inverse: prime.word_inverse(),
            radix: Factor {
                value: radix,
                quotient: prime.quotient(radix) << 12,
            },
        }
    }

    #[inline(always)]
    unsafe fn load(from: *const u64) -> u64 {
        *from
    }

    #[inline(always)]
    unsafe fn store(to: *mut u64, vector: u64) {
        *to = vector;
    }

    #[inline(always)]
    unsafe fn load_lazy(from: *const u64) -> u64 {
        *from
    }

    #[inline(always)]
    unsafe fn store_lazy(to: *mut u64, vector: u64) {
        *to = vector;
    }

    #[inline(always)]
    unsafe fn gather(source: *const u64, indices: *const u32) -> u64 {
        *source.wrapping_add(*indices as usize)
    }

    #[inline(always)]
    unsafe fn residue(self, words: *const u64) -> u64 {
        self.finish_weighted(u128::from(*words) << 12)
    }

    #[inline(always)]
    unsafe fn zip(a: u64, b: u64) -> [u64; 2] {
        [a, b]
    }

    #[inline(always)]
    unsafe fn unzip(a: u64, b: u64) -> [u64; 2] {
        [a, b]
    }

    #[inline(always)]
    unsafe fn factor(self, value: u64, quotient: u64) -> Factor<Self> {
        Factor {
            value,
            quotient: quotient << 12,
        }
    }

    #[inline(always)]
    unsafe fn twiddles(self, quotients: *const u64, _: usize, _: bool) -> Factor<Self> {
        self.factor(high_word(*quotients << 12, self.q) + 1, *quotients)
    }

    #[inline(always)]
    unsafe fn mul(self, x: u64, w: Factor<Self>) -> u64 {
        x.wrapping_mul(w.value)
            .wrapping_sub(high_word(x, w.quotient).wrapping_mul(self.q))
    }

    #[inline(always)]
    unsafe fn tighten(self, x: u64, canonical: bool) -> u64 {
        if canonical {
            x
        } else {
            fold(fold(x, 4 * self.q), 2 * self.q)
        }
    }

    #[inline(always)]
    unsafe fn reduce_forward(self, x: u64) -> u64 {
        self.reduce(self.tighten(x, false))
    }

    #[inline(always)]
    unsafe fn forward(self, x: u64, y: u64, w: Factor<Self>) -> [u64; 2] {
        let product = self.mul(y, w);
        [x + product, x + 2 * self.q - product]
    }

    #[inline(always)]
    unsafe fn inverse(self, x: u64, y: u64, w: Factor<Self>) -> [u64; 2] {
        [fold(x + y, 2 * self.q), self.mul(y + 2 * self.q - x, w)]
    }

    #[inline(always)]
    unsafe fn reduce(self, x: u64) -> u64 {
        fold(x, self.q)
    }

    #[inline(always)]
    unsafe fn add(self, x: u64, y: u64) -> u64 {
        fold(x + y, self.q)
    }

    #[inline(always)]
    unsafe fn sub(self, x: u64, y: u64) -> u64 {
        fold(x + self.q - y, self.q)
    }

    #[inline(always)]
    unsafe fn empty_sum(self) -> u128 {
        0
    }

    #[inline(always)]
    unsafe fn accumulate(self, sum: u128, x: u64, y: u64) -> u128 {
        sum + u128::from(x) * u128::from(y)
    }

    #[inline(always)]
    unsafe fn finish(self, sum: u128) -> u64 {
        fold(self.mul(self.montgomery(sum), self.radix), self.q)
    }

    fn weight(prime: &Prime, value: u64) -> u64 {
        prime.mul(value, prime.reduce(prime.radix() << 12))
    }

    #[inline(always)]
    unsafe fn splat_weight(weight: u64) -> u64 {
        weight
    }

    #[inline(always)]
    unsafe fn finish_weighted(self, sum: u128) -> u64 {
        fold(self.montgomery(sum), self.q)
    }
}
