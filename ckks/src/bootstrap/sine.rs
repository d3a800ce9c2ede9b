//! The periodic function of a refresh: A·sin 2πx, which near each integer I is 2πA·(x − I).
//!
//! With t = (x − ¼)/K, that is A·cos(2πK·t). A cosine of an angle 2^r times smaller is a
//! polynomial in 2t² − 1, and r double-angle steps follow (Han and Ki). Carrying u = a·cos θ, a
//! step is u² − a²/2, so the amplitude costs no level.

use std::f64::consts::{PI, TAU};

use chimera_torus::rlwe::RaiseKey;

use super::budget::{Budget, cost};
use crate::polynomial::Batch;
use crate::{Algebra, Chebyshev, Engine, Result, Value};

const DOUBLINGS: std::ops::RangeInclusive<usize> = 1..=5;
const MAX_DEGREE: usize = 63;
/// The cosine's slope a hundredth of a turn from a peak.
const PEAK_SLOPE: f64 = TAU / 100.0;

#[derive(Debug)]
pub(super) struct Sine {
    polynomial: Chebyshev,
    /// The result is A·cos 2π(x − this): a quarter for the sine.
    delay: f64,
    /// a, from the result back to the polynomial.
    amplitudes: Vec<f64>,
}

impl Sine {
    /// The cheapest circuit that is close enough, if there is one.
    pub fn new(amplitude: f64, budget: Budget) -> Option<Self> {
        Self::delayed(amplitude, 0.25, budget)
    }

    /// The same for A·cos 2πx, where x is near a multiple of ½.
    pub fn cosine(amplitude: f64, budget: Budget) -> Option<Self> {
        Self::delayed(amplitude, 0.0, budget)
    }

    fn delayed(amplitude: f64, delay: f64, budget: Budget) -> Option<Self> {
        let candidates = DOUBLINGS.filter_map(|doublings| {
            let amplitudes = std::iter::successors(Some(amplitude), |a| Some((2.0 * a).sqrt()));
            let amplitudes: Vec<f64> = amplitudes.take(doublings + 1).collect();
            let cosine = |v: f64| (frequency(doublings) * ((1.0 + v) / 2.0).sqrt()).cos();
            let series = Chebyshev::fit(cosine, -1.0..=1.0, MAX_DEGREE).ok()?;
            let allowed = budget.approximation() / (amplitude * amplification(doublings, delay));
            let kept = super::truncated(series.coefficients(), allowed)?;
            let scaled = kept.iter().map(|c| c * amplitudes[doublings]).collect();
            let polynomial = Chebyshev::new(scaled, -1.0..=1.0).ok()?;
            Some((
                cost(kept.len(), doublings),
                Self {
                    polynomial,
                    delay,
                    amplitudes,
                },
            ))
        });
        candidates
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|best| best.1)
    }

    /// log₂ of the scale of each level above the result's, up to that of t.
    pub fn scale_bits(&self, budget: Budget) -> Vec<f64> {
        let (amplitude, doublings) = (self.amplitudes[0], self.amplitudes.len() - 1);
        let amplification = |doublings| amplification(doublings, self.delay);
        let steps = (1..=doublings).map(|j| amplitude * amplification(j) / self.amplitudes[j]);
        // Near t = 0 the Tₖ are at the ends of their range, where their errors count the most.
        let edge = frequency(doublings).powi(2) / 4.0;
        let powers = (0..self.polynomial.depth())
            .rev()
            .map(|j| amplitude * amplification(doublings) * (edge / 4f64.powi(j as i32)).max(1.5));
        // At its peaks the cosine has a slope only as far as x is off them.
        let slope = if self.delay == 0.0 { PEAK_SLOPE } else { 1.0 };
        let t = slope * amplitude * TAU * RaiseKey::BOUND * super::SPLIT_ROUNDINGS.sqrt();
        (steps
            .chain(powers)
            .chain([t])
            .map(|sensitivity| budget.scale_bits(sensitivity)))
        .collect()
    }

    /// The sine of each x/K. With `join`, neighbours become the two parts of one complex value.
    pub fn evaluate<E: Engine>(
        &self,
        batch: &Batch<E>,
        points: &Vec<Value<E>>,
        join: bool,
    ) -> Result<Vec<Value<E>>> {
        let square_less = |x: &Vec<Value<E>>, y: &Vec<Value<E>>, constant: f64| {
            batch.add_constant(&batch.mul(x, y)?, -constant)
        };
        let t = batch.add_constant(points, -self.delay / RaiseKey::BOUND)?;
        let v = square_less(&batch.mul_integer(&t, 2)?, &t, 1.0)?;
        let mut u = self.polynomial.evaluate(batch, &v)?;
        for &amplitude in self.amplitudes[1..self.amplitudes.len() - 1].iter().rev() {
            u = square_less(&u, &u, amplitude)?;
        }
        if !join {
            return square_less(&u, &u, self.amplitudes[0]);
        }
        // The two parts share their last key switch and its rounding.
        let evaluator = batch.0;
        let squares = batch.map(&u, |u| evaluator.mul_lazy(u, u))?;
        let lazy = batch.add_constant(&squares, -self.amplitudes[0])?;
        batch.map(&super::joined(evaluator, &lazy)?, |x| evaluator.rescale(x))
    }
}

/// The polynomial is cos(frequency·t).
fn frequency(doublings: usize) -> f64 {
    TAU * RaiseKey::BOUND / (doublings as f64).exp2()
}

/// The most by which so many double-angle steps multiply an error, when x is near an integer.
fn amplification(doublings: usize, delay: f64) -> f64 {
    let factor = (doublings as f64).exp2();
    if delay == 0.0 {
        return factor * factor;
    }
    factor / (PI / 2.0 / factor).sin()
}
