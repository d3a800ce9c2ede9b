//! Fits one activation to the values that it meets.

use chimera_he::ckks::{self, Chebyshev, Series};

use super::Method;
use super::pins::Family;
use super::statistics::extremes;
use crate::network::Activation;

/// Of the histogram that weights a fit.
const BINS: usize = 2048;
/// The share of the weight that is spread evenly, for values that the calibration did not see.
const FLOOR: f64 = 0.01;
/// The weight that holds a series at t = 1. A fit's ridge is relative to the total weight, and pulls
/// towards the weighted mean, so the series stays near that value until its next period. A ReLU then
/// clips at 1, which the check sees. Unheld, it swings to ten or more, which costs a bootstrap four
/// bits and lets one stray value wreck every later layer.
const ANCHOR: f64 = 2000.0;

/// A method and its cost.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub family: Family,
    /// The degree of a series or a polynomial. Otherwise the error is 2 to the minus this.
    pub size: usize,
}

/// An activation in stored units: that of `bound`·t, over `unit`.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub activation: Activation,
    pub bound: f64,
    pub unit: f64,
}

impl Target {
    /// The one whose results reach a size of 1.
    pub fn new(activation: Activation, bound: f64) -> Self {
        let sizes = grid().map(|t| activation.at(bound * t).abs());
        let unit = sizes.fold(f64::MIN_POSITIVE, f64::max);
        Self {
            activation,
            bound,
            unit,
        }
    }

    pub fn at(self, t: f64) -> f64 {
        self.activation.at(self.bound * t) / self.unit
    }

    /// By least squares, weighted by how the `samples` of t are distributed.
    pub fn fit(self, choice: Choice, samples: &[f64]) -> ckks::Result<Method> {
        let Self {
            activation,
            bound,
            unit,
        } = self;
        // Without the second term, a high degree would pass through a few samples and no more.
        let floor = FLOOR + choice.size as f64 / samples.len() as f64;
        let mut points: Vec<_> = grid()
            .map(|t| (t, self.at(t), floor / BINS as f64))
            .collect();
        for t in samples {
            let bin = ((t + 1.0) / 2.0 * BINS as f64).round() as usize;
            points[bin.min(BINS)].2 += 1.0 / samples.len() as f64;
        }
        let (degree, error) = (choice.size, (-(choice.size as f64)).exp2());
        Ok(match (choice.family, activation) {
            (Family::Polynomial, Activation::Power(power)) if degree >= power as usize => {
                Method::Polynomial(Chebyshev::fit(|t| self.at(t), -1.0..=1.0, power as usize)?)
            }
            (Family::Polynomial, _) => Method::Polynomial(
                Chebyshev::weighted_least_squares(&points, -1.0..=1.0, degree)?.polynomial,
            ),
            (Family::Fourier, _) => {
                points[BINS].2 += ANCHOR;
                Method::Fourier(Series::fit_weighted(&points, -1.0..=1.0, degree)?)
            }
            (Family::Composite, _) => Method::Composite { error },
            (Family::Tfhe, _) => Method::Tfhe {
                activation,
                bound,
                unit,
                error,
            },
        })
    }

    /// The least and the most that a method fitted to this gives on [−1, 1].
    pub fn range(self, method: &Method) -> [f64; 2] {
        match method {
            Method::Fourier(series) => extremes(grid().map(|t| series.at(t))),
            Method::Polynomial(polynomial) => extremes(grid().map(|t| polynomial.at(t))),
            Method::Composite { error } | Method::Tfhe { error, .. } => {
                extremes(grid().flat_map(|t| [self.at(t) - error, self.at(t) + error]))
            }
        }
    }
}

fn grid() -> impl Iterator<Item = f64> {
    (0..=BINS).map(|bin| 2.0 * bin as f64 / BINS as f64 - 1.0)
}
