//! The functions that a bootstrap can apply: real Fourier series, among them exact tables.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use num_complex::Complex64;
use rustfft::FftPlannerScalar;
use serde::{Deserialize, Serialize};

use super::toeplitz;
use crate::{Error, Result};

/// A series repeats every so many widths of its range. The gap lets it return smoothly.
const PERIOD_OVER_WIDTH: f64 = 1.3;
/// The weight of the coefficients' size in a fit. Unchecked, they grow without limit in the gap,
/// and noise with them.
const RIDGE: f64 = 1e-9;

/// Re Σ cₖ·exp(2πi·k·x/period).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub(super) coefficients: Vec<Complex64>,
    pub(super) period: f64,
    /// The largest size of an input.
    pub(super) bound: f64,
    /// Whether inputs are integers, at each of which the series is flat.
    pub(super) is_table: bool,
}

impl Series {
    /// The most entries in a table, and one more than the highest degree of a series.
    pub const MAX_ENTRIES: usize = 256;

    /// Maps the integer m to `entries[m mod entries.len()]`, for |m| up to the length.
    ///
    /// The series is flat at each integer (Hermite interpolation by Fejér's kernel, after
    /// Alexandru, Kim and Polyakov). An input that is δ from its integer moves the result by at
    /// most 3.3·δ² times the spread of the entries, so a lookup cleans its input.
    pub fn table<T: Copy + Into<f64>>(entries: &[T]) -> Result<Self> {
        Self::flat(entries, 1)
    }

    /// The same with twice the degree, for noisy inputs: the result moves by at most 25·δ⁴ times
    /// the spread of the entries.
    pub fn flatter_table<T: Copy + Into<f64>>(entries: &[T]) -> Result<Self> {
        Self::flat(entries, 2)
    }

    /// The table whose first 2·`flatness` − 1 derivatives vanish at each integer.
    fn flat<T: Copy + Into<f64>>(entries: &[T], flatness: usize) -> Result<Self> {
        let (given, most) = (entries.len(), Self::MAX_ENTRIES / flatness);
        if !(2..=most).contains(&given) {
            return Err(Error::TableSize { given, most });
        }
        let entries: Vec<f64> = entries.iter().map(|&entry| entry.into()).collect();
        crate::encoder::check_values(&entries, most)?;
        let size = given as f64;
        let coefficient = |k: usize| {
            let turn = |m: usize| Complex64::cis(-TAU * (k * m % given) as f64 / size);
            let sum: Complex64 = entries.iter().enumerate().map(|(m, y)| y * turn(m)).sum();
            // Frequencies that the integers cannot tell apart share the sum by Lagrange's weights
            // at zero, so that their first moments cancel.
            let aliases =
                (0..2 * flatness).map(|j| (k % given + j * given) as f64 - flatness as f64 * size);
            let others = aliases.filter(|&alias| alias != k as f64);
            let weight: f64 = others.map(|alias| alias / (alias - k as f64)).product();
            sum / size * weight * if k == 0 { 1.0 } else { 2.0 }
        };
        Ok(Self {
            coefficients: (0..flatness * given).map(coefficient).collect(),
            period: size,
            bound: size,
            is_table: true,
        })
    }

    /// The least-squares fit to a function on a range, such as ReLU. Outside the range the series
    /// stays bounded, but is far from the function.
    pub fn fit(
        function: impl Fn(f64) -> f64,
        range: RangeInclusive<f64>,
        degree: usize,
    ) -> Result<Self> {
        let count = 64 * (degree.min(Self::MAX_ENTRIES) + 1);
        let samples = grid(&range, count).map(|x| (x, function(x), 1.0));
        Self::fit_weighted(&samples.collect::<Vec<_>>(), range, degree)
    }

    /// The series with the least Σ weight·(f(x) − y)² over samples (x, y, weight) in a range.
    pub fn fit_weighted(
        samples: &[(f64, f64, f64)],
        range: RangeInclusive<f64>,
        degree: usize,
    ) -> Result<Self> {
        let (low, high) = (*range.start(), *range.end());
        if !(low < high && (high - low).is_normal()) {
            return Err(Error::Invalid(format!(
                "{low} to {high} is not a finite interval"
            )));
        } else if !(1..Self::MAX_ENTRIES).contains(&degree) {
            let most = Self::MAX_ENTRIES - 1;
            return Err(Error::Invalid(format!(
                "a series has degree 1 to {most}, not {degree}"
            )));
        }
        let usable = |&(x, y, weight): &(f64, f64, f64)| {
            range.contains(&x) && y.is_finite() && (0.0..=f64::MAX).contains(&weight)
        };
        let total: f64 = samples.iter().map(|sample| sample.2).sum();
        if !samples.iter().all(usable) || !total.is_normal() {
            let message = "a fit needs finite values inside its range, and positive weights";
            return Err(Error::Invalid(message.into()));
        }
        // With frequencies from −degree to degree, the normal equations are Toeplitz.
        let period = PERIOD_OVER_WIDTH * (high - low);
        // The mean is kept out of the ridge, which would pull it towards zero.
        let mean: f64 = samples
            .iter()
            .map(|(_, y, weight)| y * (weight / total))
            .sum();
        let terms = samples.iter().map(|&(x, y, weight)| {
            let turn = Complex64::cis(-TAU * (x / period).fract());
            (turn, weight / total, y - mean)
        });
        let terms: Vec<_> = terms.collect();
        let mut moments = toeplitz::moments(terms.iter().map(|&(z, w, _)| (z, w)), 2 * degree);
        moments[0] = (1.0 + RIDGE).into();
        let upper = toeplitz::moments(terms.iter().map(|&(z, w, y)| (z, w * y)), degree);
        let lower = upper[1..].iter().rev().map(Complex64::conj);
        let solution = toeplitz::solve(&moments, lower.chain(upper.iter().copied()).collect());
        let solution =
            solution.filter(|solution| solution.iter().all(|c: &Complex64| c.is_finite()));
        let solution =
            solution.ok_or_else(|| Error::Invalid("the values are too large to fit".into()))?;
        let coefficient = |k: usize| match k {
            0 => solution[degree] + mean,
            _ => solution[degree + k] * 2.0,
        };
        Ok(Self {
            coefficients: (0..=degree).map(coefficient).collect(),
            period,
            bound: low.abs().max(high.abs()),
            is_table: false,
        })
    }

    /// The highest frequency.
    pub fn degree(&self) -> usize {
        self.coefficients.len() - 1
    }

    /// The value in the clear.
    pub fn at(&self, x: f64) -> f64 {
        let turn = Complex64::cis(TAU * (x / self.period).fract());
        let terms = self.coefficients.iter();
        terms.rfold(Complex64::ZERO, |sum, c| sum * turn + c).re
    }

    /// The largest distance from `function` on a fine grid over a range.
    pub fn max_error(&self, function: impl Fn(f64) -> f64, range: RangeInclusive<f64>) -> f64 {
        let errors = grid(&range, 64 * self.coefficients.len()).map(|x| self.at(x) - function(x));
        errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// The largest size of Σ kⁿ·cₖ·exp(ikθ) on a grid. It bounds the n-th derivative by the angle.
    pub(super) fn steepness(&self, order: i32) -> f64 {
        let terms = self.coefficients.iter().enumerate();
        let mut sums = Vec::from_iter(terms.map(|(k, c)| c * (k as f64).powi(order)));
        sums.resize(8 * sums.len(), Complex64::ZERO);
        (FftPlannerScalar::new().plan_fft_inverse(sums.len())).process(&mut sums);
        sums.iter().map(|sum| sum.norm()).fold(0.0, f64::max)
    }
}

/// `steps` + 1 even points, the ends among them.
fn grid(range: &RangeInclusive<f64>, steps: usize) -> impl Iterator<Item = f64> {
    let (low, high) = (*range.start(), *range.end());
    (0..=steps).map(move |i| (low + (high - low) * (i as f64 / steps as f64)).min(high))
}
