//! Between a polynomial's values and its Chebyshev coefficients, and the linear step of Remez.

use std::f64::consts::PI;

use super::{largest, nodes};

/// Which Tₖ a fit uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parity {
    Any,
    Even,
    Odd,
}

impl Parity {
    pub(super) fn has(self, k: usize) -> bool {
        self == Self::Any || k.is_multiple_of(2) == (self == Self::Even)
    }

    /// The u and the factor for which a polynomial of this parity is q(u)·factor.
    pub(super) fn split(self, t: f64) -> (f64, f64) {
        match self {
            Self::Any => (t, 1.0),
            Self::Even => (t * t, 1.0),
            Self::Odd => (t * t, t),
        }
    }
}

/// c₀ to c_degree, from values at the [`nodes`]: a discrete cosine transform.
pub(super) fn series(values: &[f64], degree: usize) -> Vec<f64> {
    let period = 4 * values.len();
    let cosine = |j| (2.0 * PI * j as f64 / period as f64).cos();
    let cosines: Vec<f64> = (0..period).map(cosine).collect();
    let coefficient = |k: usize| {
        let (mut sum, mut angle) = (0.0, k);
        for value in values {
            sum += value * cosines[angle];
            angle += 2 * k;
            angle -= if angle >= period { period } else { 0 };
        }
        sum / values.len() as f64 * if k == 0 { 1.0 } else { 2.0 }
    };
    (0..=degree).map(coefficient).collect()
}

/// Σ cₖ·Tₖ(t) at each point. Clenshaw's recurrence is serial, so several run side by side.
pub(super) fn values(coefficients: &[f64], points: &[f64]) -> Vec<f64> {
    const LANES: usize = 16;
    let mut values = Vec::with_capacity(points.len());
    for chunk in points.chunks(LANES) {
        let [mut t, mut b0, mut b1] = [[0.0; LANES]; 3];
        t[..chunk.len()].copy_from_slice(chunk);
        let twice = t.map(|t| 2.0 * t);
        for c in coefficients.iter().rev() {
            (b0, b1) = (std::array::from_fn(|j| c - b1[j] + twice[j] * b0[j]), b0);
        }
        values.extend((0..chunk.len()).map(|j| b0[j] - t[j] * b1[j]));
    }
    values
}

/// (−1)^index.
pub(super) fn alternating(index: usize) -> f64 {
    if index.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// The polynomial p and the h for which p(tᵢ) − yᵢ = (−1)ⁱ·h on a rising reference.
///
/// The barycentric formula takes quadratic time (Pachón and Trefethen), but loses digits where it
/// extrapolates, as into the gap of a sign. Solving again for the residual wins them back.
pub(super) fn levelled(
    reference: &[f64],
    targets: &[f64],
    parity: Parity,
    degree: usize,
) -> (Vec<f64>, f64) {
    let interpolator = Barycentric::new(reference, parity);
    let signs: Vec<f64> = (0..reference.len()).map(alternating).collect();
    let (mut coefficients, mut h) = (vec![0.0; degree + 1], 0.0);
    let mut residuals = targets.to_vec();
    let rounding = 8.0 * f64::EPSILON * largest(targets.iter().copied());
    for _ in 0..4 {
        let step = -interpolator.leading(&residuals) / interpolator.leading(&signs);
        let shifted: Vec<f64> = (residuals.iter().zip(&signs))
            .map(|(residual, sign)| residual + sign * step)
            .collect();
        let samples: Vec<f64> = nodes(degree + 3)
            .map(|t| interpolator.at(&shifted, t))
            .collect();
        let correction = series(&samples, degree);
        for k in (0..=degree).filter(|&k| parity.has(k)) {
            coefficients[k] += correction[k];
        }
        h += step;
        for (i, value) in values(&coefficients, reference).into_iter().enumerate() {
            residuals[i] = targets[i] + signs[i] * h - value;
        }
        if largest(residuals.iter().copied()) <= rounding.max(1e-12 * h.abs()) {
            break;
        }
    }
    (coefficients, h)
}

/// Interpolates by q(u)·factor(t), where u is t, or t² under a parity.
struct Barycentric {
    parity: Parity,
    abscissas: Vec<f64>,
    factors: Vec<f64>,
    weights: Vec<f64>,
}

impl Barycentric {
    fn new(reference: &[f64], parity: Parity) -> Self {
        let (abscissas, factors): (Vec<_>, _) = reference.iter().map(|&t| parity.split(t)).unzip();
        // A whole product of distances would underflow.
        let log_product = |(i, u): (usize, &f64)| -> f64 {
            let chunks = abscissas[..i]
                .chunks(16)
                .chain(abscissas[i + 1..].chunks(16));
            chunks
                .map(|chunk| chunk.iter().map(|v| u - v).product::<f64>().abs().ln())
                .sum()
        };
        let logs: Vec<f64> = abscissas.iter().enumerate().map(log_product).collect();
        let least = logs.iter().copied().fold(f64::INFINITY, f64::min);
        let weight = |(i, log): (usize, &f64)| alternating(i) * (least - log).exp();
        Self {
            parity,
            weights: logs.iter().enumerate().map(weight).collect(),
            abscissas,
            factors,
        }
    }

    /// Proportional to the leading coefficient of the interpolant.
    fn leading(&self, values: &[f64]) -> f64 {
        let terms = self.weights.iter().zip(values).zip(&self.factors);
        terms.map(|((w, y), factor)| w * y / factor).sum()
    }

    fn at(&self, values: &[f64], t: f64) -> f64 {
        let (u, factor) = self.parity.split(t);
        let (mut numerator, mut denominator) = (0.0, 0.0);
        for (i, value) in values.iter().enumerate() {
            let (distance, y) = (u - self.abscissas[i], value / self.factors[i]);
            if distance == 0.0 {
                return factor * y;
            }
            let term = self.weights[i] / distance;
            numerator += term * y;
            denominator += term;
        }
        factor * numerator / denominator
    }
}
