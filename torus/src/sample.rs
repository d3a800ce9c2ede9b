//! Randomness: secrets and errors from a private stream, uniform polynomials from public seeds.

use chacha20::ChaCha20Rng;
use rand::rngs::SysRng;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::backend::{Row, Stream};
use crate::ring::{Basis, Poly, Prime, Ring};
use crate::{Error, Result};

/// A ChaCha20 stream for secret values. No sampler branches on what it draws, and the state is
/// wiped on drop.
pub struct Sampler(ChaCha20Rng);

impl Sampler {
    /// A stream seeded by the operating system.
    pub fn from_os() -> Result<Self> {
        let stream = ChaCha20Rng::try_from_rng(&mut SysRng);
        stream
            .map(Self)
            .map_err(|error| Error::NoRandomness(error.to_string()))
    }

    /// A repeatable stream. What it draws is only as secret as `seed`.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(ChaCha20Rng::from_seed(seed))
    }

    /// An independent stream, for another thread.
    pub fn fork(&mut self) -> Self {
        Self(ChaCha20Rng::from_rng(&mut self.0))
    }

    /// Uniform bytes.
    pub fn bytes<const COUNT: usize>(&mut self) -> [u8; COUNT] {
        let mut bytes = [0; COUNT];
        self.0.fill_bytes(&mut bytes);
        bytes
    }

    /// Uniform points on the torus, in units of 2^-64.
    pub fn torus(&mut self, count: usize) -> Vec<u64> {
        let mut words = vec![0; count];
        fill_words(&mut self.0, &mut words);
        words
    }

    fn map_words<T>(&mut self, count: usize, map: impl Fn(u64) -> T) -> Zeroizing<Vec<T>>
    where
        T: zeroize::Zeroize,
    {
        let mut samples = Zeroizing::new(Vec::with_capacity(count));
        let mut words = Zeroizing::new([0; 256]);
        while samples.len() < count {
            fill_words(&mut self.0, &mut *words);
            let missing = count - samples.len();
            samples.extend(words.iter().take(missing).map(|&word| map(word)));
        }
        samples
    }

    /// Uniform in {−1, 0, 1}, to within 2^-64.
    pub fn ternary(&mut self, count: usize) -> Zeroizing<Vec<i8>> {
        self.map_words(count, |word| ((u128::from(word) * 3) >> 64) as i8 - 1)
    }

    /// Uniform among the vectors with exactly `weight` entries of ±1, where `weight` ≤ `count`.
    pub fn sparse(&mut self, count: usize, weight: usize) -> Zeroizing<Vec<i8>> {
        let mut entries = Zeroizing::new(vec![0i8; count]);
        let words = Zeroizing::new(self.torus(2 * weight));
        for (placed, [place, sign]) in words.as_chunks().0.iter().enumerate() {
            // Every entry is visited, so that no address depends on the place.
            let mut ahead = ((u128::from(*place) * (count - placed) as u128) >> 64) as i64;
            for entry in entries.iter_mut() {
                let free = 1 - (*entry & 1);
                *entry += (free & i8::from(ahead == 0)) * (1 - 2 * (sign & 1) as i8);
                ahead -= i64::from(free);
            }
        }
        entries
    }

    /// Errors of variance [`crate::noise::ERROR_VARIANCE`].
    pub fn errors(&mut self, count: usize) -> Zeroizing<Vec<i8>> {
        self.map_words(count, |word| (word >> 22).count_ones() as i8 - 21)
    }

    /// Standard normal reals by the Box-Muller transform, for masking and for simulation.
    pub fn normals(&mut self, count: usize) -> Zeroizing<Vec<f64>> {
        self.map_words(count, |word| {
            let unit = |half: u32| (f64::from(half) + 0.5) / 32f64.exp2();
            let radius = (-2.0 * unit(word as u32).ln()).sqrt();
            radius * (std::f64::consts::TAU * unit((word >> 32) as u32)).cos()
        })
    }

    pub(crate) fn error_poly(&mut self, ring: &Ring, basis: &Basis) -> Zeroizing<Poly> {
        Zeroizing::new(Poly::from_small(ring, basis, &self.errors(ring.degree())))
    }

    /// A fresh public seed.
    pub fn seed(&mut self) -> Seed {
        Seed(self.bytes())
    }
}

fn fill_words(stream: &mut ChaCha20Rng, words: &mut [u64]) {
    stream.fill_bytes(bytemuck::cast_slice_mut(words));
    words
        .iter_mut()
        .for_each(|word| *word = u64::from_le(*word));
}

/// The public seed that a file stores in place of a uniform polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed([u8; 32]);

impl Seed {
    /// The uniform polynomial. Stored files depend on this rule.
    ///
    /// For a prime q, an AES-128 key is the start of the BLAKE3 hash of q, keyed with the seed.
    /// Encrypting the two little-endian words (2i, attempt) gives a word each for positions 2i and
    /// 2i + 1. A position takes its first w below the largest multiple of q that a word can hold,
    /// and its residue is w/2^52 modulo q.
    pub fn expand(&self, ring: &Ring, basis: &Basis) -> Poly {
        Poly::build(ring, basis, |prime| self.row(ring, prime))
    }

    pub(crate) fn row(&self, ring: &Ring, prime: &Prime) -> Row {
        ring.row(|row| ring.path().expand(prime, row, &self.stream(prime)))
    }

    pub(crate) fn stream(&self, prime: &Prime) -> Stream {
        Stream::new(&self.0, prime)
    }
}
