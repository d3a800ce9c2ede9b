//! The inner loop of packing: Σᵢ Aᵢ·keyᵢ over the columns Aᵢ of the samples' rounded masks.
//!
//! The masks are transposed a strip of columns at a time, so that nothing but the input is ever
//! larger than the cache, and every group meets a strip of the key while it is there.

use rayon::prelude::*;

use super::Placed;
use crate::backend::{Row, WeightedSum};
use crate::ring::{Poly, Prime, Ring};
use crate::rlwe::SeededSample;

/// Columns in a strip: two cache lines of each mask. It divides every ring degree.
const STRIP: usize = 16;
/// Samples that are fetched before any is used, so that their cache misses overlap.
const TILE: usize = 32;

/// Samples that share one sum.
#[derive(Clone, Copy)]
pub(super) enum Group<'a> {
    /// Summed at coefficient 0, where its columns are constants and need no transform.
    Single(&'a Placed<'a>),
    Many(&'a [Placed<'a>]),
}

impl<'a> Group<'a> {
    pub fn of(samples: &'a [Placed<'a>]) -> Self {
        match samples {
            [sample] => Self::Single(sample),
            _ => Self::Many(samples),
        }
    }

    /// The power of X that takes the sum to its place.
    pub fn shift(self) -> usize {
        match self {
            Self::Single(sample) => sample.coefficient,
            Self::Many(_) => 0,
        }
    }
}

/// The pair (b, a) of each group, for masks rounded to `digit_bits`.
pub(super) fn products(key: &[SeededSample], digit_bits: u32, groups: &[Group]) -> Vec<[Poly; 2]> {
    if groups.is_empty() {
        return Vec::new();
    }
    let (ring, basis) = (key[0].body.ring(), key[0].body.basis());
    let prime = &basis[0];
    let add = |sum: &mut [Row; 2], term: [Row; 2]| {
        *sum =
            [0, 1].map(|i| ring.row(|out| ring.path().add(prime, out, [&sum[i], &term[i]], false)));
    };
    let zeros = || -> Vec<[Row; 2]> {
        let zero = |_| ring.rows(|rows| rows.into_iter().for_each(|row| row.fill(0)));
        groups.iter().map(zero).collect()
    };
    let share = (key.len() / STRIP).div_ceil(rayon::current_num_threads());
    let strips = key.par_chunks(STRIP).enumerate().with_min_len(share / 2);
    let sums = strips.fold(zeros, |mut sums, (index, key)| {
        let masks: Vec<Row> = key.iter().map(|bit| bit.seed.row(ring, prime)).collect();
        let strip = Strip {
            ring,
            prime,
            digit_bits,
            start: index * STRIP,
            key: [
                std::array::from_fn(|i| key[i].body.row(prime)),
                std::array::from_fn(|i| &*masks[i]),
            ],
        };
        (sums.iter_mut().zip(groups)).for_each(|(sum, &group)| add(sum, strip.product(group)));
        sums
    });
    let total = sums.reduce_with(|mut sums, others| {
        (sums.iter_mut().zip(others)).for_each(|(sum, other)| add(sum, other));
        sums
    });
    let pair = |rows: [Row; 2]| rows.map(|row| Poly::from_rows(ring, basis, vec![row]));
    total.into_iter().flatten().map(pair).collect()
}

/// The key's bodies and masks for the columns from `start` on.
struct Strip<'a> {
    ring: &'a Ring,
    prime: &'a Prime,
    digit_bits: u32,
    start: usize,
    key: [[&'a [u64]; STRIP]; 2],
}

impl Strip<'_> {
    fn product(&self, group: Group) -> [Row; 2] {
        let (path, prime) = (self.ring.path(), self.prime);
        self.ring.rows(|outs| match group {
            Group::Single(sample) => {
                let digits = self.words(sample).map(self.to_digit());
                for (out, rows) in outs.into_iter().zip(&self.key) {
                    let weights = digits.to_vec();
                    let sum = WeightedSum {
                        out,
                        prime,
                        weights,
                    };
                    path.weighted_sums(&mut [sum], rows);
                }
            }
            Group::Many(samples) => {
                let mut columns = self.columns(samples);
                (columns.iter_mut()).for_each(|column| path.forward(prime, column));
                let term = |i: usize| [&*columns[i], self.key[0][i], self.key[1][i]];
                path.pair_products(prime, outs, &std::array::from_fn::<_, STRIP, _>(term));
            }
        })
    }

    fn words(&self, sample: &Placed) -> [u64; STRIP] {
        sample.mask.as_chunks().0[self.start / STRIP]
    }

    /// From a torus point to the residue of its nearest centred digit.
    fn to_digit(&self) -> impl Fn(u64) -> u64 + use<> {
        let (dropped, q) = (64 - self.digit_bits, self.prime.value() as i64);
        move |word| {
            let digit = word.wrapping_add(1 << (dropped - 1)) as i64 >> dropped;
            (digit + (q & (digit >> 63))) as u64
        }
    }

    fn columns(&self, samples: &[Placed]) -> [Row; STRIP] {
        let (to_digit, mut tile) = (self.to_digit(), [[0; STRIP]; TILE]);
        self.ring.rows(|mut columns| {
            if samples.len() < self.ring.degree() {
                columns.iter_mut().for_each(|column| column.fill(0));
            }
            for samples in samples.chunks(TILE) {
                (tile.iter_mut().zip(samples)).for_each(|(to, sample)| *to = self.words(sample));
                for (i, column) in columns.iter_mut().enumerate() {
                    for (sample, words) in samples.iter().zip(&tile) {
                        column[sample.coefficient] = to_digit(words[i]);
                    }
                }
            }
        })
    }
}
