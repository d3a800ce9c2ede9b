//! Uniform residues from a public seed, a block at a time and about as fast as memory is read.
//! That lets a large key keep only the seed of its uniform half.

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};

use super::lanes::Lanes;
use crate::ring::Prime;

/// The words of one seed for one prime. [`crate::Seed::expand`] states the rule.
pub(crate) struct Stream {
    cipher: Aes128Enc,
    #[cfg(target_arch = "x86_64")]
    wide: (std::cell::OnceCell<super::vaes::RoundKeys>, [u8; 16]),
    /// The largest multiple of q that a word can hold. Words from here up would bias the residues.
    limit: u64,
}

impl Stream {
    pub fn new(seed: &[u8; 32], prime: &Prime) -> Self {
        let q = prime.value();
        let hash = blake3::keyed_hash(seed, &q.to_le_bytes());
        let key: [u8; 16] = std::array::from_fn(|i| hash.as_bytes()[i]);
        Self {
            cipher: Aes128Enc::new(&key.into()),
            #[cfg(target_arch = "x86_64")]
            wide: (std::cell::OnceCell::new(), key),
            limit: u64::MAX / q * q,
        }
    }

    /// The words from the even position `start` on.
    #[inline(always)]
    fn draw(&self, start: usize, attempt: u64, words: &mut [u64]) {
        for (i, word) in words.iter_mut().enumerate() {
            let position = (start + i) as u64;
            *word = if i % 2 == 0 { position } else { attempt }.to_le();
        }
        let (blocks, _) = Array::slice_as_chunks_mut(bytemuck::cast_slice_mut(words));
        self.cipher.encrypt_blocks(blocks);
        words
            .iter_mut()
            .for_each(|word| *word = u64::from_le(*word));
    }

    #[cold]
    fn redraw_rejected(&self, start: usize, words: &mut [u64]) {
        for (position, word) in (start..).zip(words) {
            let (mut pair, mut attempt) = ([0; 2], 0);
            while *word >= self.limit {
                attempt += 1;
                self.draw(position & !1, attempt, &mut pair);
                *word = pair[position & 1];
            }
        }
    }

    /// The residues from `start` on, in whole vectors.
    #[inline(always)]
    pub(super) unsafe fn fill<L: Lanes>(&self, lanes: L, start: usize, out: &mut [u64]) {
        #[cfg(target_arch = "x86_64")]
        if L::WIDE_AES {
            let (keys, key) = &self.wide;
            let keys = keys.get_or_init(|| super::vaes::RoundKeys::new(key));
            // The rare block with a rejected word is drawn again below.
            if keys.fill(lanes, start, out) < self.limit {
                return;
            }
        }
        self.draw(start, 0, out);
        if (out.iter()).fold(false, |any, &word| any | (word >= self.limit)) {
            self.redraw_rejected(start, out);
        }
        for vector in out.chunks_exact_mut(L::WIDTH) {
            L::store(vector.as_mut_ptr(), lanes.residue(vector.as_ptr()));
        }
    }
}

/// A whole row.
#[inline(always)]
pub(super) unsafe fn expand<L: Lanes>(prime: &Prime, row: &mut [u64], stream: &Stream) {
    let lanes = L::new(prime);
    for block in super::ntt::blocks(row.len()) {
        stream.fill(lanes, block.start, &mut row[block]);
    }
}
