//! Least-squares fits, by Forsythe's method: project on the polynomials that are orthogonal over
//! the samples. Normal equations would square the condition number.

use std::ops::RangeInclusive;

use super::{Chebyshev, Fit, check_degree, finite, largest, nodes};
use crate::{Error, Result};

/// A polynomial that is this much larger on the interval than on the samples is not determined
/// by them.
const MAX_GROWTH: f64 = 1e8;

impl Chebyshev {
    /// The polynomial with the least mean squared error over an interval, all parts of which
    /// count alike.
    pub fn least_squares(
        function: impl Fn(f64) -> f64,
        interval: RangeInclusive<f64>,
        degree: usize,
    ) -> Result<Fit> {
        check_degree(degree)?;
        let mapping = Self::new(Vec::new(), interval.clone())?;
        // The nodes crowd at the ends, and the weights undo that.
        let sample = |t: f64| {
            let x = mapping.point(t);
            Ok((x, finite(&function, x)?, (1.0 - t * t).sqrt()))
        };
        let samples = nodes(8192 + 4 * degree)
            .map(sample)
            .collect::<Result<Vec<_>>>()?;
        let polynomial = Self::weighted_least_squares(&samples, interval, degree)?.polynomial;
        match polynomial.max_error(function) {
            error if error.is_finite() => Ok(Fit { polynomial, error }),
            _ => Err(Error::Invalid(
                "the function is not finite on the whole interval".into(),
            )),
        }
    }

    /// The polynomial with the least Σ weight·(p(x) − y)² over samples (x, y, weight).
    ///
    /// The error is the largest at a sample of positive weight. Where there are none the
    /// polynomial is free to grow, and the degree is lower if the samples do not determine it.
    pub fn weighted_least_squares(
        samples: &[(f64, f64, f64)],
        interval: RangeInclusive<f64>,
        degree: usize,
    ) -> Result<Fit> {
        check_degree(degree)?;
        let Self { slope, offset, .. } = Self::new(Vec::new(), interval.clone())?;
        for (index, &(x, y, weight)) in samples.iter().enumerate() {
            if ![x, y, weight].iter().all(|value| value.is_finite()) {
                return Err(Error::NotFinite { index });
            } else if !interval.contains(&x) || weight < 0.0 {
                return Err(Error::Invalid(format!(
                    "sample {index} is outside {interval:?}, or has a negative weight"
                )));
            }
        }
        let samples: Vec<_> = samples.iter().filter(|sample| sample.2 > 0.0).collect();
        if samples.len() <= degree {
            return Err(Error::Invalid(format!(
                "degree {degree} needs more than {} samples of positive weight",
                samples.len()
            )));
        }
        let t: Vec<f64> = samples.iter().map(|(x, ..)| x * slope + offset).collect();
        let heaviest = largest(samples.iter().map(|sample| sample.2));
        let roots: Vec<f64> = samples
            .iter()
            .map(|sample| (sample.2 / heaviest).sqrt())
            .collect();
        let y = samples
            .iter()
            .zip(&roots)
            .map(|(sample, root)| sample.1 * root)
            .collect();
        let polynomial = Self::new(project(&t, roots, y, degree), interval)?;
        let error = largest(samples.iter().map(|(x, y, _)| polynomial.at(*x) - y));
        Ok(Fit { polynomial, error })
    }
}

/// A polynomial in two forms that are kept in step.
struct Tracked {
    /// At each sample, times the root of its weight.
    values: Vec<f64>,
    coefficients: Vec<f64>,
}

impl Tracked {
    fn dot(&self, other: &Self) -> f64 {
        self.values
            .iter()
            .zip(&other.values)
            .map(|(x, y)| x * y)
            .sum()
    }

    fn entries(&mut self) -> impl Iterator<Item = &mut f64> {
        self.values.iter_mut().chain(&mut self.coefficients)
    }

    /// Takes out the part along a polynomial of norm 1.
    fn remove(&mut self, unit: &Self) {
        let part = self.dot(unit);
        let entries = self
            .entries()
            .zip(unit.values.iter().chain(&unit.coefficients));
        entries.for_each(|(x, y)| *x -= part * y);
    }

    /// By 2t·Tₖ = Tₖ₊₁ + T|ₖ₋₁|. The last coefficient must be zero.
    fn times(&self, t: &[f64]) -> Self {
        let mut coefficients = vec![0.0; self.coefficients.len()];
        for (k, c) in self.coefficients.iter().enumerate().rev().skip(1) {
            coefficients[k + 1] += c / 2.0;
            coefficients[k.abs_diff(1)] += c / 2.0;
        }
        let values = self.values.iter().zip(t).map(|(y, t)| y * t).collect();
        Self {
            values,
            coefficients,
        }
    }
}

/// The fit's coefficients. `roots` are those of the weights, and `y` is multiplied by them.
fn project(t: &[f64], roots: Vec<f64>, y: Vec<f64>, degree: usize) -> Vec<f64> {
    let tracked = |values| Tracked {
        values,
        coefficients: vec![0.0; degree + 1],
    };
    let (mut residual, mut previous) = (tracked(y), tracked(vec![0.0; t.len()]));
    let mut current = tracked(roots);
    current.coefficients[0] = 1.0;
    let limit = MAX_GROWTH / current.dot(&current).sqrt();
    for _ in 0..=degree {
        let norm = current.dot(&current).sqrt();
        if largest(current.coefficients.iter().copied()) >= limit * norm {
            break;
        }
        current.entries().for_each(|entry| *entry /= norm);
        residual.remove(&current);
        let mut next = current.times(t);
        next.remove(&previous);
        next.remove(&current);
        (previous, current) = (current, next);
    }
    residual.coefficients.iter().map(|c| -c).collect()
}
