//! The second algorithm of Remez: level the error on a reference, then move that to the peaks.

use std::cell::LazyCell;
use std::f64::consts::PI;
use std::ops::RangeInclusive;

use super::interpolation::{Cosines, Levelling, Parity, alternating};
use super::peaks::{self, Peak};
use super::{Chebyshev, Fit, finite, largest, nodes};
use crate::Result;

/// A fit is done when its error is this close, relatively, to the least possible.
const CONVERGED: f64 = 1e-5;
const MAX_EXCHANGES: usize = 40;
/// Differences below this share of a function's size are put down to rounding.
pub(super) const ROUNDING: f64 = 1e-14;
/// The fewest points at which an unknown function is examined.
const DENSITY: usize = 4096;

/// A function of t to fit. Under a parity only the positive half of the domain is looked at.
pub(crate) struct Minimax<'a> {
    function: Box<dyn Fn(f64) -> Result<f64> + 'a>,
    domain: [f64; 2],
    pub(super) parity: Parity,
    /// The c₀ and c₁ that `function` lacks, so that it has its parity.
    linear: [f64; 2],
    density: usize,
    /// The function's largest absolute value, about.
    pub size: f64,
}

impl<'a> Minimax<'a> {
    /// `function` with its interval mapped to [−1, 1], where |t| ≥ `gap`.
    pub fn of(
        function: &'a dyn Fn(f64) -> f64,
        interval: RangeInclusive<f64>,
        gap: f64,
    ) -> Result<Self> {
        let mapping = Chebyshev::new(Vec::new(), interval)?;
        let at = move |t| finite(function, mapping.point(t));
        let points = nodes(DENSITY)
            .take(DENSITY / 2)
            .map(|t| gap + t * (1.0 - gap));
        let pairs = [1.0]
            .into_iter()
            .chain(points)
            .map(|t| Ok([t, at(t)?, at(-t)?]));
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        let size = largest(pairs.iter().flat_map(|&[_, right, left]| [right, left]));
        let [_, right, left] = pairs[0];
        let (mean, slope) = (right.midpoint(left), right.midpoint(-left));
        let vanishes =
            |part: &dyn Fn(&[f64; 3]) -> f64| largest(pairs.iter().map(part)) <= ROUNDING * size;
        // The best fit of a symmetric function is degenerate in the full basis, and costs twice.
        let (parity, linear) = if vanishes(&|&[_, right, left]| right.midpoint(left) - mean) {
            (Parity::Odd, [mean, 0.0])
        } else if vanishes(&|&[t, right, left]| right.midpoint(-left) - slope * t) {
            (Parity::Even, [0.0, slope])
        } else {
            (Parity::Any, [0.0, 0.0])
        };
        Ok(Self {
            function: Box::new(move |t| Ok(at(t)? - linear[0] - linear[1] * t)),
            domain: [if parity == Parity::Any { -1.0 } else { gap }, 1.0],
            parity,
            linear,
            density: DENSITY,
            size,
        })
    }

    /// The sign where `low` ≤ |t| ≤ `high`, which may be a little above 1.
    pub fn sign(low: f64, high: f64) -> Self {
        Self {
            function: Box::new(|_| Ok(1.0)),
            domain: [low, high],
            parity: Parity::Odd,
            linear: [0.0, 0.0],
            density: 0,
            size: 1.0,
        }
    }

    /// The best fit on [−1, 1]. Given a `goal`, it stops once that error is met or ruled out.
    pub fn fit(&self, degree: usize, goal: Option<f64>) -> Result<Fit> {
        self.fit_between(degree, goal.unwrap_or(0.0), goal.unwrap_or(f64::INFINITY))
    }

    /// Stops once the error is down to `enough`, or sure to stay above `useless`. It may then be
    /// given as infinite.
    pub fn fit_between(&self, degree: usize, enough: f64, useless: f64) -> Result<Fit> {
        if degree == 0 && self.parity != Parity::Any {
            return self.constant();
        }
        let mut reference = self.first_reference(degree);
        let cosines = LazyCell::new(|| Cosines::for_remez(degree));
        let mut best = (vec![0.0], f64::INFINITY);
        for _ in 0..MAX_EXCHANGES {
            let targets = reference.iter().map(|&t| (self.function)(t));
            let targets = targets.collect::<Result<Vec<_>>>()?;
            let levelling = Levelling::new(&reference, targets, self.parity);
            // No polynomial does better than |h| (de la Vallée Poussin).
            if levelling.height().abs() > useless {
                break;
            }
            let (coefficients, h) = levelling.solve(&cosines);
            if !coefficients.iter().all(|c| c.is_finite()) {
                break;
            }
            // Where |h| is close to the function's size, as for a sign with a narrow gap, the
            // difference is what counts.
            let least = h.abs();
            let slack = CONVERGED * least.min((self.size - least).abs());
            let knots = [&self.domain[..1], &reference, &self.domain[1..]].concat();
            let grid = peaks::grid(&knots, self.density + 4 * degree);
            let resolution = |error: f64| (slack / 4.0).max(1e-3 * (error - least));
            let (mut peaks, error) = peaks::find(&coefficients, &self.function, &grid, resolution)?;
            if error < best.1 {
                best = (coefficients, error);
            }
            if error <= enough || error - least <= slack + 4.0 * ROUNDING * self.size {
                break;
            }
            // The old reference alternates even if h is zero, so there are always enough peaks.
            let old = |(i, &t): (usize, &f64)| Peak {
                t,
                error: alternating(i) * h,
            };
            peaks.extend(reference.iter().enumerate().map(old));
            reference = peaks::alternation(peaks, reference.len());
        }
        let (mut coefficients, error) = best;
        coefficients.resize(coefficients.len().max(2), 0.0);
        coefficients[0] += self.linear[0];
        coefficients[1] += self.linear[1];
        let polynomial = Chebyshev::new(coefficients.clone(), -1.0..=1.0)?;
        let dropped = (coefficients.iter().enumerate())
            .map(|(k, c)| (c - polynomial.coefficients.get(k).unwrap_or(&0.0)).abs());
        let error = error + dropped.sum::<f64>();
        Ok(Fit { polynomial, error })
    }

    /// Halfway between the extremes, since degree 0 has no room for the linear term.
    fn constant(&self) -> Result<Fit> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        let mirror = if self.parity == Parity::Odd {
            -1.0
        } else {
            1.0
        };
        for t in peaks::grid(&self.domain, 64 * DENSITY) {
            let (y, [mean, slope]) = ((self.function)(t)?, self.linear);
            for y in [mean + y + slope * t, mean + mirror * y - slope * t] {
                (low, high) = (low.min(y), high.max(y));
            }
        }
        let polynomial = Chebyshev::new(vec![low.midpoint(high)], -1.0..=1.0)?;
        Ok(Fit {
            polynomial,
            error: high.midpoint(-low),
        })
    }

    /// Chebyshev extrema in u, one more than there are coefficients.
    fn first_reference(&self, degree: usize) -> Vec<f64> {
        let terms = (0..=degree).filter(|&k| self.parity.has(k)).count();
        let [low, high] = self.domain.map(|t| self.parity.split(t).0);
        // An odd fit has no error at 0.
        let shift = if self.parity == Parity::Odd && low == 0.0 {
            0.5
        } else {
            0.0
        };
        let point = |j: usize| {
            let angle = PI / 2.0 * (j as f64 + shift) / (terms as f64 + shift);
            let u = low + (high - low) * angle.sin().powi(2);
            let t = if self.parity == Parity::Any {
                u
            } else {
                u.sqrt()
            };
            t.clamp(self.domain[0], self.domain[1])
        };
        (0..=terms).map(point).collect()
    }
}
