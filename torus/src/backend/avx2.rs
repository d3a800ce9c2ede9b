//! Four residues at once as doubles, whose products a fused multiply-add splits exactly.
//!
//! Lazy values are signed integers: within 4q of zero going forward, and within q going back.

use std::arch::x86_64::*;

use super::lanes::{Factor, Lanes};
use crate::ring::Prime;

const TWO_52: f64 = (1u64 << 52) as f64;
/// Adding this rounds anything below 2^51 in size to an integer.
const ROUNDER: f64 = 1.5 * TWO_52;

#[derive(Clone, Copy)]
pub(super) struct Avx2 {
    q: __m256d,
    reciprocal: __m256d,
    radix_inverse: __m256d,
}

/// Integers below 2^52 as doubles.
#[inline(always)]
unsafe fn to_doubles(integers: __m256i) -> __m256d {
    let offset = _mm256_set1_pd(TWO_52);
    _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(integers), offset), offset)
}

#[inline(always)]
unsafe fn rounded_product(x: __m256d, y: __m256d) -> __m256d {
    let rounder = _mm256_set1_pd(ROUNDER);
    _mm256_sub_pd(_mm256_fmadd_pd(x, y, rounder), rounder)
}

impl Avx2 {
    /// The congruent value within q/2 of zero.
    #[inline(always)]
    unsafe fn centre(self, x: __m256d) -> __m256d {
        _mm256_fnmadd_pd(rounded_product(x, self.reciprocal), self.q, x)
    }

    /// x·y − multiple·q, exactly.
    #[inline(always)]
    unsafe fn remainder(self, x: __m256d, y: __m256d, multiple: __m256d) -> __m256d {
        let high = _mm256_mul_pd(x, y);
        let low = _mm256_fmsub_pd(x, y, high);
        _mm256_add_pd(_mm256_fnmadd_pd(multiple, self.q, high), low)
    }

    /// From [−q, q) to canonical.
    #[inline(always)]
    unsafe fn lift(self, x: __m256d) -> __m256d {
        let negative = _mm256_cmp_pd::<_CMP_LT_OQ>(x, _mm256_setzero_pd());
        _mm256_add_pd(x, _mm256_and_pd(negative, self.q))
    }
}

impl Lanes for Avx2 {
    const WIDTH: usize = 4;
    // Each term is below 3q/4 in size, and a double holds integers up to 16q.
    const TERMS: usize = 16;
    type Vector = __m256d;
    type Sum = __m256d;

    #[inline(always)]
    unsafe fn new(prime: &Prime) -> Self {
        let q = prime.value() as f64;
        Self {
            q: _mm256_set1_pd(q),
            reciprocal: _mm256_set1_pd(q.recip()),
            radix_inverse: _mm256_set1_pd(prime.radix_inverse() as f64),
        }
    }

    #[inline(always)]
    unsafe fn load(from: *const u64) -> __m256d {
        to_doubles(_mm256_loadu_si256(from.cast()))
    }

    #[inline(always)]
    unsafe fn store(to: *mut u64, vector: __m256d) {
        let offset = _mm256_set1_pd(TWO_52);
        _mm256_storeu_pd(
            to.cast(),
            _mm256_xor_pd(_mm256_add_pd(vector, offset), offset),
        );
    }

    #[inline(always)]
    unsafe fn load_lazy(from: *const u64) -> __m256d {
        _mm256_loadu_pd(from.cast())
    }

    #[inline(always)]
    unsafe fn store_lazy(to: *mut u64, vector: __m256d) {
        _mm256_storeu_pd(to.cast(), vector);
    }

    #[inline(always)]
    unsafe fn gather(source: *const u64, indices: *const u32) -> __m256d {
        let words = indices.cast::<[u32; 4]>().read();
        Self::load(
            words
                .map(|index| *source.wrapping_add(index as usize))
                .as_ptr(),
        )
    }

    #[inline(always)]
    unsafe fn residue(self, words: *const u64) -> __m256d {
        let words = _mm256_loadu_si256(words.cast());
        let low = to_doubles(_mm256_and_si256(words, _mm256_set1_epi64x((1 << 52) - 1)));
        let high = to_doubles(_mm256_srli_epi64::<52>(words));
        self.finish(self.accumulate(high, self.centre(low), self.radix_inverse))
    }

    #[inline(always)]
    unsafe fn zip(a: __m256d, b: __m256d) -> [__m256d; 2] {
        let (even, odd) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
        [
            _mm256_permute2f128_pd::<0x20>(even, odd),
            _mm256_permute2f128_pd::<0x31>(even, odd),
        ]
    }

    #[inline(always)]
    unsafe fn unzip(a: __m256d, b: __m256d) -> [__m256d; 2] {
        let low = _mm256_permute2f128_pd::<0x20>(a, b);
        let high = _mm256_permute2f128_pd::<0x31>(a, b);
        [_mm256_unpacklo_pd(low, high), _mm256_unpackhi_pd(low, high)]
    }

    #[inline(always)]
    unsafe fn factor(self, value: u64, quotient: u64) -> Factor<Self> {
        Factor {
            value: _mm256_set1_pd(value as f64),
            quotient: _mm256_set1_pd(quotient as f64 / TWO_52),
        }
    }

    #[inline(always)]
    unsafe fn twiddles(self, quotients: *const u64, count: usize, reversed: bool) -> Factor<Self> {
        let mut integers = match count {
            1 => _mm256_set1_epi64x(*quotients as i64),
            2 => _mm256_broadcastsi128_si256(_mm_loadu_si128(quotients.cast())),
            _ => _mm256_loadu_si256(quotients.cast()),
        };
        if reversed {
            integers = _mm256_permute4x64_epi64::<0x1b>(integers);
        }
        // As the mantissa of a number in [1, 2), the quotient is already divided by 2^52.
        let one = _mm256_set1_pd(1.0);
        let quotient = _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(integers), one), one);
        let value = rounded_product(quotient, self.q);
        Factor { value, quotient }
    }

    #[inline(always)]
    unsafe fn mul(self, x: __m256d, w: Factor<Self>) -> __m256d {
        self.remainder(x, w.value, rounded_product(x, w.quotient))
    }

    #[inline(always)]
    unsafe fn tighten(self, x: __m256d, canonical: bool) -> __m256d {
        if canonical { x } else { self.centre(x) }
    }

    #[inline(always)]
    unsafe fn reduce_forward(self, x: __m256d) -> __m256d {
        self.lift(self.centre(x))
    }

    #[inline(always)]
    unsafe fn forward(self, x: __m256d, y: __m256d, w: Factor<Self>) -> [__m256d; 2] {
        let product = self.mul(y, w);
        [_mm256_add_pd(x, product), _mm256_sub_pd(x, product)]
    }

    #[inline(always)]
    unsafe fn inverse(self, x: __m256d, y: __m256d, w: Factor<Self>) -> [__m256d; 2] {
        [
            self.centre(_mm256_add_pd(x, y)),
            self.mul(_mm256_sub_pd(y, x), w),
        ]
    }

    #[inline(always)]
    unsafe fn reduce(self, x: __m256d) -> __m256d {
        self.lift(x)
    }

    #[inline(always)]
    unsafe fn add(self, x: __m256d, y: __m256d) -> __m256d {
        self.lift(_mm256_sub_pd(_mm256_add_pd(x, y), self.q))
    }

    #[inline(always)]
    unsafe fn sub(self, x: __m256d, y: __m256d) -> __m256d {
        self.lift(_mm256_sub_pd(x, y))
    }

    #[inline(always)]
    unsafe fn empty_sum(self) -> __m256d {
        _mm256_setzero_pd()
    }

    #[inline(always)]
    unsafe fn accumulate(self, sum: __m256d, x: __m256d, y: __m256d) -> __m256d {
        let multiple = rounded_product(_mm256_mul_pd(x, y), self.reciprocal);
        _mm256_add_pd(sum, self.remainder(x, y, multiple))
    }

    #[inline(always)]
    unsafe fn finish(self, sum: __m256d) -> __m256d {
        self.reduce_forward(sum)
    }

    fn weight(_: &Prime, value: u64) -> u64 {
        (value as f64).to_bits()
    }

    #[inline(always)]
    unsafe fn splat_weight(weight: u64) -> __m256d {
        _mm256_set1_pd(f64::from_bits(weight))
    }

    #[inline(always)]
    unsafe fn finish_weighted(self, sum: __m256d) -> __m256d {
        self.reduce_forward(sum)
    }
}
