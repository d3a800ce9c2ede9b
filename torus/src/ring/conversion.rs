//! Exact base conversion (Halevi, Polyakov and Shoup), the step under key and modulus switching.

use rayon::prelude::*;

use super::{Prime, Ring};
use crate::backend::{Row, WeightedSum};

/// A polynomial x modulo D = ∏ pᵢ, ready to be reduced modulo other primes.
///
/// Its representative nearest to zero is Σ yᵢ·D/pᵢ − v·D, where yᵢ = x·(D/pᵢ)⁻¹ mod pᵢ and
/// v = round(Σ yᵢ/pᵢ). Being centred, it adds neither bias nor a multiple of D to the noise.
pub(crate) struct Conversion<'a> {
    ring: &'a Ring,
    primes: &'a [Prime],
    /// The yᵢ, then v.
    rows: Vec<Row>,
}

impl<'a> Conversion<'a> {
    /// yᵢ for one of the primes, from x as a non-empty weighted sum of evaluation rows.
    pub fn prepare(ring: &Ring, primes: &[Prime], prime: &Prime, terms: &[(&[u64], u64)]) -> Row {
        let factor = prime.invert(prime.product(primes.iter().filter(|p| *p != prime)));
        let inverse = |row: &[u64], weight| {
            ring.row(|out| {
                ring.path
                    .inverse(prime, out, row, prime.mul(weight, factor))
            })
        };
        match *terms {
            [(row, weight)] => inverse(row, weight),
            _ => inverse(&ring.weighted_sum(prime, terms), 1),
        }
    }

    /// From the prepared row of each prime.
    pub fn new(ring: &'a Ring, primes: &'a [Prime], mut rows: Vec<Row>) -> Self {
        let reciprocals: Vec<f64> = primes.iter().map(|p| (p.value() as f64).recip()).collect();
        let overflow = ring.row(|out| ring.path.rounded_sum(out, &slices(&rows), &reciprocals));
        rows.push(overflow);
        Self { ring, primes, rows }
    }

    /// The same for several polynomials, in parallel where that pays.
    pub fn each(ring: &'a Ring, prepared: Vec<(&'a [Prime], Vec<Row>)>) -> Vec<Self> {
        let new = |(primes, rows)| Self::new(ring, primes, rows);
        // A row here is a small part of a transform's work.
        if ring.threads_for(prepared.iter().map(|x| x.1.len()).sum::<usize>() / 8) == 1 {
            prepared.into_iter().map(new).collect()
        } else {
            prepared.into_par_iter().map(new).collect()
        }
    }

    /// yᵢ.
    pub fn prepared(&self, index: usize) -> &[u64] {
        &self.rows[index]
    }

    /// The *coefficients* of factor·x modulo each prime, for targets (prime, factor).
    pub fn convert<'b>(&self, targets: impl Iterator<Item = (&'b Prime, u64)>) -> Vec<Row> {
        let targets: Vec<_> = targets.collect();
        let mut outs = self.ring.fresh_rows(targets.len());
        let mut sums: Vec<WeightedSum> = (outs.iter_mut().zip(targets))
            .map(|(out, (prime, factor))| {
                let weights = self.weights(prime, factor);
                WeightedSum {
                    out,
                    prime,
                    weights,
                }
            })
            .collect();
        self.ring.path.weighted_sums(&mut sums, &slices(&self.rows));
        outs
    }

    /// factor·D/pᵢ for each i, then −factor·D, from prefix and suffix products.
    fn weights(&self, target: &Prime, factor: u64) -> Vec<u64> {
        let mut weights = vec![factor];
        for (i, prime) in self.primes.iter().enumerate() {
            weights.push(target.mul(prime.value(), weights[i]));
        }
        let mut suffix = 1;
        for (i, prime) in self.primes.iter().enumerate().rev() {
            weights[i] = target.mul(weights[i], suffix);
            suffix = target.mul(prime.value(), suffix);
        }
        weights[self.primes.len()] = target.neg(weights[self.primes.len()]);
        weights
    }
}

fn slices(rows: &[Row]) -> Vec<&[u64]> {
    rows.iter().map(|row| &**row).collect()
}
