//! Polynomials in the Chebyshev basis: fitting them, and evaluating them at optimal depth.

mod evaluation;
mod exchange;
mod interpolation;
mod least_squares;
mod peaks;
mod remez;

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub(crate) use exchange::Minimax;

use crate::{Error, Result};

const MAX_DEGREE: usize = 4095;

/// Σ cₖ·Tₖ(t), where t runs over [−1, 1] as x runs over an interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chebyshev {
    coefficients: Vec<f64>,
    /// t = x·slope + offset.
    slope: f64,
    offset: f64,
    interval: (f64, f64),
}

/// A polynomial, and how far it is from what it was fitted to.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The polynomial.
    pub polynomial: Chebyshev,
    /// The largest absolute error, as measured.
    pub error: f64,
}

impl Chebyshev {
    /// From c₀, c₁, …, up to degree 4095.
    pub fn new(mut coefficients: Vec<f64>, interval: RangeInclusive<f64>) -> Result<Self> {
        let (low, high) = interval.into_inner();
        if !(low < high && (high - low).is_normal() && (high + low).is_finite()) {
            return Err(Error::Invalid(format!(
                "{low} to {high} is not a finite interval"
            )));
        }
        check_degree(coefficients.len().saturating_sub(1))?;
        if let Some(index) = coefficients.iter().position(|c| !c.is_finite()) {
            return Err(Error::NotFinite { index });
        }
        // Zeros cost nothing to evaluate, so an odd or even function's should be exact.
        let negligible = 1e-14 * largest(coefficients.iter().copied());
        coefficients
            .iter_mut()
            .filter(|c| c.abs() <= negligible)
            .for_each(|c| *c = 0.0);
        coefficients.resize(degree_of(&coefficients) + 1, 0.0);
        let (slope, offset) = (2.0 / (high - low), (low + high) / (low - high));
        Ok(Self {
            coefficients,
            slope,
            offset,
            interval: (low, high),
        })
    }

    /// A function's Chebyshev series, cut at `degree`. For a smooth function this is within a
    /// small factor of the best uniform fit.
    pub fn fit(
        function: impl Fn(f64) -> f64,
        interval: RangeInclusive<f64>,
        degree: usize,
    ) -> Result<Self> {
        check_degree(degree)?;
        let mapping = Self::new(Vec::new(), interval.clone())?;
        let cosines = interpolation::Cosines::new(4 * (degree + 1), degree);
        let samples = (cosines.nodes.iter()).map(|&t| finite(&function, mapping.point(t)));
        let samples = samples.collect::<Result<Vec<_>>>()?;
        Self::new(cosines.series(&samples), interval)
    }

    /// The x of a t, which rounding never takes out of the function's domain.
    fn point(&self, t: f64) -> f64 {
        let (low, high) = self.interval;
        ((low + high) / 2.0 + t * (high - low) / 2.0).clamp(low, high)
    }

    /// The largest distance from `function` over the interval, its ends included. NaN if the
    /// function is not finite there.
    pub fn max_error(&self, function: impl Fn(f64) -> f64) -> f64 {
        let function = |t| finite(&function, self.point(t));
        let grid = peaks::grid(&[-1.0, 1.0], 4096 + 16 * self.degree());
        let peaks = peaks::find(&self.coefficients, &function, &grid, |error| 1e-6 * error);
        peaks.map_or(f64::NAN, |(_, error)| error)
    }

    /// The value in the clear, by Clenshaw's recurrence.
    pub fn at(&self, x: f64) -> f64 {
        let t = x * self.slope + self.offset;
        let step = |(b1, b2): (f64, f64), c: &f64| (c + 2.0 * t * b1 - b2, b1);
        let (b0, b1) = self.coefficients.iter().rfold((0.0, 0.0), step);
        b0 - t * b1
    }

    /// The same at many points, which is faster.
    pub(crate) fn at_each(&self, xs: &[f64]) -> Vec<f64> {
        let points: Vec<f64> = xs.iter().map(|x| x * self.slope + self.offset).collect();
        interpolation::values(&self.coefficients, &points)
    }

    /// c₀, c₁, ….
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The index of the last coefficient that is not zero.
    pub fn degree(&self) -> usize {
        self.coefficients.len() - 1
    }

    /// The levels that [`Self::evaluate`] takes: ⌈log₂(degree + 1)⌉ and at least one, plus one
    /// to map the interval unless its width is 2.
    pub fn depth(&self) -> usize {
        crate::polynomial::depth(self.degree()) + usize::from(self.slope != 1.0)
    }
}

/// The roots of T_count, falling.
fn nodes(count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |j| (PI * (j as f64 + 0.5) / count as f64).cos())
}

fn finite(function: impl Fn(f64) -> f64, x: f64) -> Result<f64> {
    match function(x) {
        y if y.is_finite() => Ok(y),
        y => Err(Error::Invalid(format!("the function is {y} at {x}"))),
    }
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    let sizes = values.into_iter().map(f64::abs);
    sizes.max_by(f64::total_cmp).unwrap_or(0.0)
}

fn degree_of(coefficients: &[f64]) -> usize {
    coefficients.iter().rposition(|&c| c != 0.0).unwrap_or(0)
}

fn check_degree(degree: usize) -> Result<()> {
    if degree > MAX_DEGREE {
        return Err(Error::Invalid(format!(
            "degree {degree} is above the limit of {MAX_DEGREE}"
        )));
    }
    Ok(())
}
