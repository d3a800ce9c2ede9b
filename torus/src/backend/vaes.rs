//! A seed's stream with AVX-512's AES, kept in registers from counter to residue. The `aes` crate
//! goes through memory three times, which is too slow to stand in for reading a key.

use std::arch::x86_64::*;

use super::lanes::Lanes;

/// Vectors in flight, to cover the latency of a round.
const VECTORS: usize = 8;

/// The round keys of AES-128 (FIPS 197).
#[derive(Clone, Copy)]
pub(super) struct RoundKeys([__m128i; 11]);

impl RoundKeys {
    #[target_feature(enable = "aes")]
    pub unsafe fn new(key: &[u8; 16]) -> Self {
        const ROUND_CONSTANTS: [i32; 10] = [1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36];
        let mut keys = [_mm_loadu_si128(key.as_ptr().cast()); 11];
        for (round, constant) in ROUND_CONSTANTS.into_iter().enumerate() {
            let last = _mm_shuffle_epi32::<0xff>(_mm_aeskeygenassist_si128::<0>(keys[round]));
            // Each word is the sum of those up to it, and of the substituted last word.
            let pairs = _mm_xor_si128(keys[round], _mm_slli_si128::<4>(keys[round]));
            let sums = _mm_xor_si128(pairs, _mm_slli_si128::<8>(pairs));
            keys[round + 1] = _mm_xor_si128(sums, _mm_xor_si128(last, _mm_set1_epi32(constant)));
        }
        Self(keys)
    }

    /// The residues of the first attempts from `start` on, and the largest word among those.
    #[inline(always)]
    pub unsafe fn fill<L: Lanes>(&self, lanes: L, start: usize, out: &mut [u64]) -> u64 {
        assert!(L::WIDTH == 8 && out.len().is_multiple_of(8 * VECTORS));
        let mut keys = [_mm512_setzero_si512(); 11];
        for (wide, &key) in keys.iter_mut().zip(&self.0) {
            *wide = _mm512_broadcast_i32x4(key);
        }
        let offsets = _mm512_setr_epi64(0, 0, 2, 0, 4, 0, 6, 0);
        let mut counters = _mm512_add_epi64(_mm512_maskz_set1_epi64(0x55, start as i64), offsets);
        let mut largest = _mm512_setzero_si512();
        for out in out.chunks_exact_mut(8 * VECTORS) {
            let mut words = [keys[0]; VECTORS];
            for word in &mut words {
                *word = _mm512_xor_si512(*word, counters);
                counters = _mm512_add_epi64(counters, _mm512_maskz_set1_epi64(0x55, 8));
            }
            for &key in &keys[1..10] {
                for word in &mut words {
                    *word = _mm512_aesenc_epi128(*word, key);
                }
            }
            for (i, word) in words.into_iter().enumerate() {
                let word = _mm512_aesenclast_epi128(word, keys[10]);
                largest = _mm512_max_epu64(largest, word);
                L::store(
                    out.as_mut_ptr().add(8 * i),
                    lanes.residue((&raw const word).cast()),
                );
            }
        }
        _mm512_reduce_max_epu64(largest)
    }
}
