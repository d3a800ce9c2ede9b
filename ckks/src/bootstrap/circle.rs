//! The periodic function of a lookup: a polynomial in z = exp(2πi·x), on the unit circle.
//!
//! With t = x/K, z is exp(2πi·K·t/2^r) squared r times.

use std::f64::consts::TAU;

use chimera_torus::rlwe::RaiseKey;
use num_complex::Complex64;

use super::Series;
use super::budget::{Budget, cost};
use super::circuit::plus_conjugates;
use crate::polynomial::{Batch, Family, Powers, depth};
use crate::{Algebra, Chebyshev, Engine, Result, Value};

const SQUARINGS: std::ops::RangeInclusive<usize> = 1..=6;
const MAX_DEGREE: usize = 63;

#[derive(Debug)]
pub(super) struct Circle {
    /// In the Chebyshev basis.
    exponential: Vec<Complex64>,
    squarings: usize,
    /// Halved, as a real part is taken by adding the conjugate.
    polynomials: Vec<Vec<Complex64>>,
    /// The most by which any of the series multiplies an error in z.
    slope: f64,
}

impl Circle {
    /// The cheapest circuit that is close enough, if there is one.
    pub fn new(functions: &[Series], budget: Budget) -> Option<Self> {
        // A nearly constant function still needs z to stay on the circle.
        let least = 16.0 * budget.error;
        let slope = functions
            .iter()
            .map(|f| f.steepness(1))
            .fold(least, f64::max);
        let candidates = SQUARINGS.filter_map(|squarings| {
            let both = |t: f64| (frequency(squarings) * t).cos() + (frequency(squarings) * t).sin();
            let series = Chebyshev::fit(both, -1.0..=1.0, MAX_DEGREE).ok()?;
            let allowed = budget.approximation() / slope / (squarings as f64).exp2();
            let kept = super::truncated(series.coefficients(), allowed)?;
            // The even terms are the cosine's, and the odd ones the sine's.
            let part = |(k, &c): (usize, &f64)| c * [Complex64::ONE, Complex64::I][k % 2];
            Some((
                kept.iter().enumerate().map(part).collect::<Vec<_>>(),
                squarings,
            ))
        });
        let cost = |(terms, squarings): &(Vec<_>, usize)| cost(terms.len() - 1, *squarings);
        let (exponential, squarings) = candidates.min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        let halved = |series: &Series| {
            let mut half: Vec<_> = series.coefficients.iter().map(|c| c / 2.0).collect();
            half[0].im = 0.0;
            half
        };
        Some(Self {
            exponential,
            squarings,
            polynomials: functions.iter().map(halved).collect(),
            slope,
        })
    }

    fn depth(&self) -> usize {
        (self.polynomials.iter().map(|terms| depth(terms.len() - 1))).fold(1, usize::max)
    }

    /// log₂ of the scale of each level above the result's, up to that of t.
    pub fn scale_bits(&self, budget: Budget) -> Vec<f64> {
        let halvings = |j: usize| (j as f64).exp2();
        // A level holds a power of z, and quotients that reach the result doubled.
        let series = (0..self.depth())
            .rev()
            .map(|j| (1.5 * self.slope / halvings(j)).max(2.0));
        let squares = (1..=self.squarings).map(|j| self.slope * halvings(j));
        // Near t = 0 the Tₖ are at the ends of their range, where their errors count the most.
        let (base, edge) = (
            self.slope * halvings(self.squarings),
            frequency(self.squarings).powi(2),
        );
        let powers = (1..depth(self.exponential.len() - 1)).rev();
        let powers = powers.map(|j| base * (edge / halvings(2 * j)).max(1.5));
        let t = self.slope * TAU * RaiseKey::BOUND * super::SPLIT_ROUNDINGS.sqrt();
        let sensitivities = series.chain(squares).chain(powers).chain([t]);
        sensitivities
            .map(|sensitivity| budget.scale_bits(sensitivity))
            .collect()
    }

    /// Each series of each x/K, series by series.
    pub fn evaluate<E: Engine>(
        &self,
        batch: &Batch<E>,
        points: Vec<Value<E>>,
    ) -> Result<Vec<Vec<Value<E>>>> {
        let mut level = batch.level(&points) - depth(self.exponential.len() - 1);
        let mut z = Powers::new(batch, Family::Chebyshev, points, self.exponential.len())
            .evaluate(&self.exponential, level)?;
        for _ in 0..self.squarings {
            level -= 1;
            z = batch.mul(&z, &z)?;
        }
        let terms = self.polynomials.iter().map(Vec::len).sum();
        let (mut powers, evaluator) = (Powers::new(batch, Family::Monomial, z, terms), batch.0);
        let real_parts = |polynomial: &Vec<Complex64>| {
            let halves = powers.evaluate(polynomial, level - self.depth())?;
            plus_conjugates(evaluator, &halves)
        };
        self.polynomials.iter().map(real_parts).collect()
    }
}

/// The polynomial is exp(i·frequency·t).
fn frequency(squarings: usize) -> f64 {
    TAU * RaiseKey::BOUND / (squarings as f64).exp2()
}
