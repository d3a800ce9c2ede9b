//! Polynomials in the Chebyshev basis: fitting them, and evaluating them at optimal depth.

mod evaluation;

use std::f64::consts::PI;
use std::ops::RangeInclusive;

pub use evaluation::Algebra;

use crate::{Error, Result};

const MAX_DEGREE: usize = 4095;

/// Σ cₖ·Tₖ(t), where t runs over [−1, 1] as x runs over an interval.
#[derive(Clone, Debug, PartialEq)]
pub struct Chebyshev {
    coefficients: Vec<f64>,
    /// t = x·slope + offset.
    slope: f64,
    offset: f64,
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
        let negligible = 1e-14
            * coefficients
                .iter()
                .fold(0.0, |largest, c| c.abs().max(largest));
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
        let samples = mapping
            .nodes(4 * (degree + 1))
            .map(|(angle, x)| match function(x) {
                y if y.is_finite() => Ok((angle, y)),
                y => Err(Error::Invalid(format!("the function is {y} at {x}"))),
            });
        let samples = samples.collect::<Result<Vec<_>>>()?;
        let coefficient = |k: usize| {
            let sum: f64 = samples
                .iter()
                .map(|(angle, y)| y * (k as f64 * angle).cos())
                .sum();
            sum / samples.len() as f64 * if k == 0 { 1.0 } else { 2.0 }
        };
        Self::new((0..=degree).map(coefficient).collect(), interval)
    }

    /// Chebyshev nodes, each as its angle and its x.
    fn nodes(&self, count: usize) -> impl Iterator<Item = (f64, f64)> {
        let angles = (0..count).map(move |j| PI * (j as f64 + 0.5) / count as f64);
        angles.map(|angle| (angle, (angle.cos() - self.offset) / self.slope))
    }

    /// The largest distance from `function` on a fine grid over the interval.
    pub fn max_error(&self, function: impl Fn(f64) -> f64) -> f64 {
        let errors = self
            .nodes(1024 + 32 * self.degree())
            .map(|(_, x)| self.at(x) - function(x));
        errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// The value in the clear, by Clenshaw's recurrence.
    pub fn at(&self, x: f64) -> f64 {
        let t = x * self.slope + self.offset;
        let step = |(b1, b2): (f64, f64), c: &f64| (c + 2.0 * t * b1 - b2, b1);
        let (b0, b1) = self.coefficients.iter().rfold((0.0, 0.0), step);
        b0 - t * b1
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
        self.degree().max(1).ilog2() as usize + 1 + usize::from(self.slope != 1.0)
    }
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
