//! Eight residues at once with AVX-512's 52-bit multipliers.
//!
//! The multipliers ignore the top twelve bits of a lane, so the forward transform never clears
//! them: its values are in [0, 8q) modulo 2^52. Going back they are Harvey's, in [0, 2q). Sums
//! are 104-bit, and are finished by a Montgomery reduction.

use std::arch::x86_64::*;

use super::lanes::{Factor, Lanes};
use crate::ring::Prime;

#[derive(Clone, Copy)]
pub(super) struct Ifma {
    q: __m512i,
    twice_q: __m512i,
    minus_q: __m512i,
    thrice_q: __m512i,
    unit_quotient: __m512i,
    q_inverse: __m512i,
    radix: Factor<Self>,
}

#[inline(always)]
unsafe fn splat(value: u64) -> __m512i {
    _mm512_set1_epi64(value as i64)
}

/// Subtracts `bound` from the lanes that reach it.
#[inline(always)]
unsafe fn fold(x: __m512i, bound: __m512i) -> __m512i {
    _mm512_min_epu64(x, _mm512_sub_epi64(x, bound))
}

#[inline(always)]
unsafe fn low_bits(x: __m512i) -> __m512i {
    _mm512_and_si512(x, splat((1 << 52) - 1))
}

impl Ifma {
    /// start + (x·w mod q, in [0, 2q)), modulo 2^52.
    #[inline(always)]
    unsafe fn shoup(self, start: __m512i, x: __m512i, w: Factor<Self>) -> __m512i {
        let multiple = _mm512_madd52hi_epu64(_mm512_setzero_si512(), x, w.quotient);
        let product = _mm512_madd52lo_epu64(start, x, w.value);
        _mm512_madd52lo_epu64(product, multiple, self.minus_q)
    }

    /// x mod q in [0, 2q), modulo 2^52.
    #[inline(always)]
    unsafe fn barrett(self, x: __m512i) -> __m512i {
        let multiple = _mm512_madd52hi_epu64(_mm512_setzero_si512(), x, self.unit_quotient);
        _mm512_madd52lo_epu64(x, multiple, self.minus_q)
    }

    /// sum / 2^52 modulo q, in [0, 4q): 24 products bring under 3q, and the sum starts at q.
    #[inline(always)]
    unsafe fn montgomery(self, [low, high]: [__m512i; 2]) -> __m512i {
        let zero = _mm512_setzero_si512();
        let multiple = _mm512_madd52lo_epu64(zero, low, self.q_inverse);
        let high = _mm512_add_epi64(high, _mm512_srli_epi64::<52>(low));
        _mm512_sub_epi64(high, _mm512_madd52hi_epu64(zero, multiple, self.q))
    }
}

impl Lanes for Ifma {
    const WIDTH: usize = 8;
    const TERMS: usize = 24;
    // Each adds under q to the high half, which starts at q and must stay below 8q.
    const LAZY_TERMS: usize = 6;
    const WIDE_AES: bool = true;
    type Vector = __m512i;
    type Sum = [__m512i; 2];

    #[inline(always)]
    unsafe fn new(prime: &Prime) -> Self {
        let q = prime.value();
        Self {
            q: splat(q),
            twice_q: splat(2 * q),
            thrice_q: splat(3 * q),
            unit_quotient: splat(prime.quotient(1)),
            minus_q: splat(q.wrapping_neg()),
            q_inverse: splat(prime.word_inverse()),
            radix: Factor {
                value: splat(prime.radix()),
                quotient: splat(prime.quotient(prime.radix())),
            },
        }
    }

    #[inline(always)]
    unsafe fn load(from: *const u64) -> __m512i {
        _mm512_loadu_si512(from.cast())
    }

    #[inline(always)]
    unsafe fn store(to: *mut u64, vector: __m512i) {
        _mm512_storeu_si512(to.cast(), vector);
    }

    #[inline(always)]
    unsafe fn load_lazy(from: *const u64) -> __m512i {
        Self::load(from)
    }

    #[inline(always)]
    unsafe fn store_lazy(to: *mut u64, vector: __m512i) {
        Self::store(to, vector);
    }

    #[inline(always)]
    unsafe fn gather(source: *const u64, indices: *const u32) -> __m512i {
        let block = Self::load(source.wrapping_add(*indices as usize & !7));
        let lanes = _mm512_cvtepu32_epi64(_mm256_loadu_si256(indices.cast()));
        _mm512_permutexvar_epi64(lanes, block)
    }

    #[inline(always)]
    unsafe fn residue(self, words: *const u64) -> __m512i {
        // At most q + 2^12 before the fold.
        self.reduce(self.montgomery([Self::load(words), self.q]))
    }

    #[inline(always)]
    unsafe fn zip(a: __m512i, b: __m512i) -> [__m512i; 2] {
        [
            _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), b),
            _mm512_permutex2var_epi64(a, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), b),
        ]
    }

    #[inline(always)]
    unsafe fn unzip(a: __m512i, b: __m512i) -> [__m512i; 2] {
        [
            _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b),
            _mm512_permutex2var_epi64(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b),
        ]
    }

    #[inline(always)]
    unsafe fn factor(self, value: u64, quotient: u64) -> Factor<Self> {
        Factor {
            value: splat(value),
            quotient: splat(quotient),
        }
    }

    #[inline(always)]
    unsafe fn twiddles(self, quotients: *const u64, count: usize, reversed: bool) -> Factor<Self> {
        let mut quotient = match count {
            1 => splat(*quotients),
            2 => _mm512_broadcast_i64x2(_mm_loadu_si128(quotients.cast())),
            4 => _mm512_broadcast_i64x4(_mm256_loadu_si256(quotients.cast())),
            _ => Self::load(quotients),
        };
        if reversed {
            quotient =
                _mm512_permutexvar_epi64(_mm512_setr_epi64(7, 6, 5, 4, 3, 2, 1, 0), quotient);
        }
        let value = _mm512_madd52hi_epu64(splat(1), quotient, self.q);
        Factor { value, quotient }
    }

    #[inline(always)]
    unsafe fn mul(self, x: __m512i, w: Factor<Self>) -> __m512i {
        low_bits(self.shoup(_mm512_setzero_si512(), x, w))
    }

    /// Into [3q, 5q), as each level moves a value by at most q.
    #[inline(always)]
    unsafe fn tighten(self, x: __m512i, canonical: bool) -> __m512i {
        _mm512_add_epi64(if canonical { x } else { self.barrett(x) }, self.thrice_q)
    }

    #[inline(always)]
    unsafe fn forward(self, x: __m512i, y: __m512i, w: Factor<Self>) -> [__m512i; 2] {
        let product = self.shoup(self.minus_q, y, w);
        [_mm512_add_epi64(x, product), _mm512_sub_epi64(x, product)]
    }

    #[inline(always)]
    unsafe fn reduce_forward(self, x: __m512i) -> __m512i {
        self.reduce(low_bits(self.barrett(x)))
    }

    #[inline(always)]
    unsafe fn inverse(self, x: __m512i, y: __m512i, w: Factor<Self>) -> [__m512i; 2] {
        let difference = _mm512_sub_epi64(_mm512_add_epi64(y, self.twice_q), x);
        [
            fold(_mm512_add_epi64(x, y), self.twice_q),
            self.mul(difference, w),
        ]
    }

    #[inline(always)]
    unsafe fn reduce(self, x: __m512i) -> __m512i {
        fold(x, self.q)
    }

    #[inline(always)]
    unsafe fn add(self, x: __m512i, y: __m512i) -> __m512i {
        fold(_mm512_add_epi64(x, y), self.q)
    }

    #[inline(always)]
    unsafe fn sub(self, x: __m512i, y: __m512i) -> __m512i {
        self.add(x, _mm512_sub_epi64(self.q, y))
    }

    #[inline(always)]
    unsafe fn empty_sum(self) -> [__m512i; 2] {
        [_mm512_setzero_si512(), self.q]
    }

    #[inline(always)]
    unsafe fn accumulate(self, [low, high]: [__m512i; 2], x: __m512i, y: __m512i) -> [__m512i; 2] {
        [
            _mm512_madd52lo_epu64(low, x, y),
            _mm512_madd52hi_epu64(high, x, y),
        ]
    }

    #[inline(always)]
    unsafe fn finish(self, sum: [__m512i; 2]) -> __m512i {
        fold(self.mul(self.montgomery(sum), self.radix), self.q)
    }

    fn weight(prime: &Prime, value: u64) -> u64 {
        prime.mul(value, prime.radix())
    }

    #[inline(always)]
    unsafe fn splat_weight(weight: u64) -> __m512i {
        splat(weight)
    }

    #[inline(always)]
    unsafe fn finish_weighted(self, sum: [__m512i; 2]) -> __m512i {
        self.reduce(fold(self.montgomery(sum), self.twice_q))
    }
}
