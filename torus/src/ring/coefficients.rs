//! Polynomials in coefficient form: the way in from numbers, and the way out.

use zeroize::Zeroize;

use super::{Basis, Poly, Prime, Ring};
use crate::backend::Row;
use crate::{Error, Result};

/// An element of Z_Q\[X\]/(X^N + 1), as its coefficients modulo each prime.
#[derive(Clone)]
pub struct Coefficients {
    ring: Ring,
    basis: Basis,
    rows: Vec<Row>,
}

impl Coefficients {
    /// [`Self::from_reals`] takes sizes below 2 to this power.
    pub const MAX_BITS: f64 = 93.0;

    pub(super) fn from_rows(ring: &Ring, basis: &Basis, rows: Vec<Row>) -> Self {
        let (ring, basis) = (ring.clone(), basis.clone());
        Self { ring, basis, rows }
    }

    /// Takes `coefficient(prime, i)` modulo each prime.
    pub fn from_fn(ring: &Ring, basis: &Basis, coefficient: impl Fn(&Prime, usize) -> u64) -> Self {
        let row = |prime: &Prime| {
            ring.row(|row| {
                for (i, out) in row.iter_mut().enumerate() {
                    *out = prime.reduce(coefficient(prime, i));
                }
            })
        };
        Self::from_rows(ring, basis, basis.iter().map(row).collect())
    }

    /// Rounds N reals to integers. Each must be smaller in size than Q/2 and 2^93.
    pub fn from_reals(ring: &Ring, basis: &Basis, values: &[f64]) -> Result<Self> {
        const LIMB: f64 = (1u64 << 47) as f64;
        // Adding this rounds a signed limb, and leaves limb + 2^47 in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64 + LIMB;
        const LOW_BITS: u64 = (1 << 49) - 1;
        assert_eq!(values.len(), ring.degree());
        // Going through log₂ Q would lose the last bits, and let a value just past Q/2 wrap.
        let modulus: f64 = basis.iter().map(|prime| prime.value() as f64).product();
        let limit = (modulus / 2.0).min(Self::MAX_BITS.exp2());
        if !values
            .iter()
            .fold(true, |fits, value| fits & (value.abs() < limit))
        {
            let limit_bits = limit.log2();
            return Err(Error::CoefficientTooLarge { limit_bits });
        }
        let (mut low, mut high) = (ring.pool.take(), ring.pool.take());
        for ((low, high), value) in low.iter_mut().zip(high.iter_mut()).zip(values) {
            let upper = value / LIMB + ROUNDER;
            *high = upper.to_bits() & LOW_BITS;
            *low = (value - (upper - ROUNDER) * LIMB + ROUNDER).to_bits() & LOW_BITS;
        }
        let ones = ring.row(|row| row.fill(1));
        let rows = ring.map_rows(basis.len(), |i| {
            let prime = &basis[i];
            let limb = prime.reduce(1 << 47);
            let offset = prime.neg(prime.mul(limb + 1, limb));
            ring.weighted_sum(prime, &[(&low, 1), (&high, limb), (&ones, offset)])
        });
        Ok(Self::from_rows(ring, basis, rows))
    }

    /// The multiples of 1/Q nearest to the N torus points k/M, for numerators k. The denominator M
    /// must be below 2^53 and share no prime with Q.
    pub fn from_fractions(
        ring: &Ring,
        basis: &Basis,
        numerators: &[u64],
        denominator: u64,
    ) -> Result<Self> {
        assert_eq!(numerators.len(), ring.degree());
        if denominator >> 53 != 0 || basis.iter().any(|q| q.reduce(denominator) == 0) {
            return Err(Error::InvalidParameters(
                "a denominator must be below 2^53 and prime to the modulus",
            ));
        }
        // round(Q·k/M) = (Q·k − r)/M ≡ −r/M modulo Q, where r is the centred Q·k modulo M.
        let wide = u128::from(denominator);
        let modulus = (basis.iter()).fold(1, |rest, q| rest * u128::from(q.value()) % wide) as u64;
        // Shoup's product, so that the time does not depend on the numerators.
        let quotient = (u128::from(modulus) << 64) / wide;
        let half = denominator / 2;
        let [mut low, mut high] = ring.rows(|[low, high]| {
            for ((low, high), &k) in low.iter_mut().zip(high).zip(numerators) {
                let multiple = ((quotient * u128::from(k)) >> 64) as u64;
                let r = (k.wrapping_mul(modulus)).wrapping_sub(multiple.wrapping_mul(denominator));
                let reduce = |r: u64| r.min(r.wrapping_sub(denominator));
                let shifted = reduce(reduce(r) + half);
                (*low, *high) = (shifted % (1 << 47), shifted >> 47);
            }
        });
        let ones = ring.row(|row| row.fill(1));
        let rows = ring.map_rows(basis.len(), |i| {
            let prime = &basis[i];
            let inverse = prime.invert(prime.reduce(denominator));
            let terms = [
                (&*low, prime.neg(inverse)),
                (&high, prime.neg(prime.mul(1 << 47, inverse))),
                (&ones, prime.mul(prime.reduce(half), inverse)),
            ];
            ring.weighted_sum(prime, &terms)
        });
        low.fill(0);
        high.fill(0);
        Ok(Self::from_rows(ring, basis, rows))
    }

    /// The coefficients modulo the basis's prime number `index`.
    pub fn residues(&self, index: usize) -> &[u64] {
        &self.rows[index]
    }

    /// The forward transform.
    pub fn into_poly(mut self) -> Poly {
        for (prime, row) in self.basis.iter().zip(&mut self.rows) {
            self.ring.path.forward(prime, row);
        }
        Poly::from_rows(&self.ring, &self.basis, self.rows)
    }

    /// The representatives nearest to zero, rounded to doubles.
    pub fn to_reals(&self) -> Vec<f64> {
        // Garner's mixed-radix digits: x = d₀ + q₀·(d₁ + q₁·(d₂ + …)).
        let mut digits = Self::from_rows(&self.ring, &self.basis, Vec::new());
        for (i, prime) in self.basis.iter().enumerate() {
            let inverse = prime.invert(prime.product(&self.basis[..i]));
            let mut terms = vec![(&*self.rows[i], inverse)];
            for (j, digit) in digits.rows.iter().enumerate() {
                let weight = prime.mul(prime.product(&self.basis[..j]), inverse);
                terms.push((digit, prime.neg(weight)));
            }
            let digit = self.ring.weighted_sum(prime, &terms);
            digits.rows.push(digit);
        }
        // Balanced digits keep a small negative value from cancelling against Q.
        let mut values = vec![0.0; self.ring.degree()];
        let (mut carries, mut place) = (vec![0; values.len()], 1.0f64);
        for (prime, row) in self.basis.iter().zip(&digits.rows) {
            let q = prime.value() as i64;
            for ((value, carry), &digit) in values.iter_mut().zip(&mut carries).zip(row.iter()) {
                let digit = digit as i64 + *carry;
                *carry = i64::from(digit > q / 2);
                *value += (digit - *carry * q) as f64 * place;
            }
            place = (place * q as f64).min(f64::MAX);
        }
        digits.zeroize();
        values
    }

    /// Each coefficient divided by Q, as a point on the torus in units of 2^-64.
    pub fn to_torus(&self) -> Vec<u64> {
        let mut points = vec![0u64; self.ring.degree()];
        // Partial fractions: x/Q = Σ [x·(Q/q)⁻¹ mod q]/q, modulo 1.
        for (prime, row) in self.basis.iter().zip(&self.rows) {
            let cofactor = prime.product(self.basis.without(std::slice::from_ref(prime)));
            let numerators = self
                .ring
                .weighted_sum(prime, &[(row, prime.invert(cofactor))]);
            let unit = u128::MAX / u128::from(prime.value());
            for (point, &numerator) in points.iter_mut().zip(numerators.iter()) {
                let fraction = (unit * u128::from(numerator) + (1 << 63)) >> 64;
                *point = point.wrapping_add(fraction as u64);
            }
        }
        points
    }

    /// Coefficients `offset`, `offset` + r, `offset` + 2r, … in a ring r times smaller.
    pub fn decimate(&self, smaller: &Ring, offset: usize) -> Self {
        let stride = self.ring.degree() / smaller.degree();
        let pick = |row: &Row| {
            smaller.row(|out| {
                let runs = out.iter_mut().zip(row.chunks_exact(stride));
                runs.for_each(|(out, run)| *out = run[offset]);
            })
        };
        Self::from_rows(smaller, &self.basis, self.rows.iter().map(pick).collect())
    }
}

impl Zeroize for Coefficients {
    fn zeroize(&mut self) {
        self.rows.iter_mut().for_each(|row| row.fill(0));
    }
}
