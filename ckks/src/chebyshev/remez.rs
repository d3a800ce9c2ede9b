//! Minimax fits of a given degree.

use std::ops::RangeInclusive;

use super::exchange::ROUNDING;
use super::interpolation::Parity;
use super::{Chebyshev, Fit, Minimax, check_degree};
use crate::{Error, Result};

impl Chebyshev {
    /// The polynomial of at most this degree with the least maximum error. The function may have
    /// kinks. If it is odd or even about the middle, but for a linear term, so is the fit.
    pub fn remez(
        function: impl Fn(f64) -> f64,
        interval: RangeInclusive<f64>,
        degree: usize,
    ) -> Result<Fit> {
        check_degree(degree)?;
        Minimax::of(&function, interval.clone(), 0.0)?
            .fit(degree, None)?
            .on(interval)
    }

    /// The same on `gap` ≤ |x| ≤ `bound`, for an odd or even function that may jump in between.
    pub fn remez_with_gap(
        function: impl Fn(f64) -> f64,
        gap: f64,
        bound: f64,
        degree: usize,
    ) -> Result<Fit> {
        check_degree(degree)?;
        if !(0.0 < gap && gap < bound) {
            return Err(Error::Invalid(format!(
                "the gap {gap} is not between 0 and {bound}"
            )));
        }
        let problem = Minimax::of(&function, -bound..=bound, gap / bound)?;
        if problem.parity == Parity::Any {
            return Err(Error::Invalid(
                "a fit with a gap needs an odd or even function".into(),
            ));
        }
        // Past the degree that reaches rounding error, nothing holds the values in the gap down.
        let mut best = problem.fit(degree.min(1), None)?;
        let mut tried = 1;
        while tried < degree && best.error > 100.0 * ROUNDING * problem.size {
            tried = degree.min(tried + 2 + tried / 4);
            let fit = problem.fit(tried, None)?;
            best = std::cmp::min_by(best, fit, |a, b| a.error.total_cmp(&b.error));
        }
        best.on(-bound..=bound)
    }
}

impl Fit {
    fn on(self, interval: RangeInclusive<f64>) -> Result<Self> {
        let polynomial = Chebyshev::new(self.polynomial.coefficients, interval)?;
        Ok(Self { polynomial, ..self })
    }
}
