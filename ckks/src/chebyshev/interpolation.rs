//! Between a polynomial's values and its Chebyshev coefficients, and the linear step of Remez.

use std::f64::consts::{LN_2, PI};
use std::sync::Arc;

use chimera_torus::vectorised;
use num_complex::Complex64;
use rustfft::{Fft, FftPlannerScalar};

use super::{largest, nodes};

/// Recurrences and sums are serial, so this many run side by side.
const LANES: usize = 16;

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

/// The discrete cosine transform from values at the [`nodes`] to coefficients.
pub(super) struct Cosines {
    pub nodes: Vec<f64>,
    fft: Arc<dyn Fft<f64>>,
    /// exp(−iπk/2n), for k up to the degree.
    twiddles: Vec<Complex64>,
}

impl Cosines {
    /// From `count` values to c₀ to c_degree.
    pub fn new(count: usize, degree: usize) -> Self {
        let twiddle = |k| Complex64::cis(-PI * k as f64 / (2 * count) as f64);
        Self {
            nodes: nodes(count).collect(),
            // Scalar code gives the same bits on every CPU.
            fft: FftPlannerScalar::new().plan_fft_forward(count),
            twiddles: (0..=degree).map(twiddle).collect(),
        }
    }

    /// With enough nodes for an interpolant on a reference, and a count that has small factors.
    pub fn for_remez(degree: usize) -> Self {
        let least = degree + 3;
        let step = 1 << least.ilog2().saturating_sub(3);
        Self::new(least.next_multiple_of(step), degree)
    }

    /// By Makhoul's order: the even values, and then the odd ones backwards.
    pub fn series(&self, values: &[f64]) -> Vec<f64> {
        let odd = values.iter().skip(1).step_by(2).rev();
        let mut sums = Vec::from_iter(values.iter().step_by(2).chain(odd).map(Complex64::from));
        self.fft.process(&mut sums);
        let terms = sums.iter().zip(&self.twiddles);
        let mut series = Vec::from_iter(terms.map(|(x, w)| 2.0 * (x * w).re / sums.len() as f64));
        series[0] /= 2.0;
        series
    }
}

/// Σ cₖ·Tₖ(t) at each point, by Clenshaw's recurrence. Every other Tₖ has the same recurrence in
/// T₂(t), which halves the work under a parity.
pub(super) fn values(coefficients: &[f64], points: &[f64]) -> Vec<f64> {
    let has_all = |parity: &Parity| {
        (coefficients.iter().enumerate()).all(|(k, &c)| c == 0.0 || parity.has(k))
    };
    let parity = [Parity::Even, Parity::Odd].into_iter().find(has_all);
    let parity = parity.unwrap_or(Parity::Any);
    let terms = (0..coefficients.len()).rev().filter(|&k| parity.has(k));
    let mut terms: Vec<f64> = terms.map(|k| coefficients[k]).collect();
    if terms.len() % 2 == 1 {
        terms.insert(0, 0.0);
    }
    let mut values = Vec::with_capacity(points.len());
    for chunk in points.chunks(2 * LANES) {
        let t = padded(chunk);
        let twice = t.map(|t| match parity {
            Parity::Any => 2.0 * t,
            _ => 4.0 * t * t - 2.0,
        });
        let [b0, b1] = vectorised(
            #[inline(always)]
            || clenshaw(terms.as_chunks().0, twice),
        );
        values.extend((0..chunk.len()).map(|j| match parity {
            Parity::Odd => t[j] * (b0[j] - b1[j]),
            _ => b0[j] - twice[j] / 2.0 * b1[j],
        }));
    }
    values
}

/// The last two terms of the recurrence, for pairs of coefficients from the highest down.
#[inline(always)]
fn clenshaw(pairs: &[[f64; 2]], twice: [f64; 2 * LANES]) -> [[f64; 2 * LANES]; 2] {
    let [mut b0, mut b1] = [[0.0; 2 * LANES]; 2];
    for [first, second] in pairs {
        for j in 0..2 * LANES {
            b1[j] = first - b1[j] + twice[j] * b0[j];
            b0[j] = second - b0[j] + twice[j] * b1[j];
        }
    }
    [b0, b1]
}

/// (−1)^index.
pub(super) fn alternating(index: usize) -> f64 {
    if index.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// The polynomial p and the h for which p(tᵢ) − yᵢ = (−1)ⁱ·h on a rising reference.
pub(super) struct Levelling<'a> {
    reference: &'a [f64],
    targets: Vec<f64>,
    signs: Vec<f64>,
    interpolator: Barycentric,
}

impl<'a> Levelling<'a> {
    pub fn new(reference: &'a [f64], targets: Vec<f64>, parity: Parity) -> Self {
        Self {
            reference,
            targets,
            signs: (0..reference.len()).map(alternating).collect(),
            interpolator: Barycentric::new(reference, parity),
        }
    }

    /// h up to rounding, which takes far less than p.
    pub fn height(&self) -> f64 {
        self.height_for(&self.targets)
    }

    fn height_for(&self, values: &[f64]) -> f64 {
        -self.interpolator.leading(values) / self.interpolator.leading(&self.signs)
    }

    /// The barycentric formula takes quadratic time (Pachón and Trefethen), but loses digits where
    /// it extrapolates, as into the gap of a sign. Solving again for the residual wins them back.
    pub fn solve(&self, cosines: &Cosines) -> (Vec<f64>, f64) {
        let Self {
            reference,
            targets,
            signs,
            interpolator,
        } = self;
        let (mut coefficients, mut h) = (vec![0.0; cosines.twiddles.len()], 0.0);
        let mut residuals = targets.clone();
        let rounding = 8.0 * f64::EPSILON * largest(targets.iter().copied());
        for _ in 0..4 {
            let step = self.height_for(&residuals);
            let shifted: Vec<f64> = (residuals.iter().zip(signs))
                .map(|(residual, sign)| residual + sign * step)
                .collect();
            let correction = cosines.series(&interpolator.at_nodes(&shifted, &cosines.nodes));
            for k in (0..correction.len()).filter(|&k| interpolator.parity.has(k)) {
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
        let logs = abscissas.chunks(LANES).flat_map(|us| {
            let logs = vectorised(
                #[inline(always)]
                || log_distances(&abscissas, padded(us)),
            );
            logs.into_iter().take(us.len())
        });
        let logs: Vec<f64> = logs.collect();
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

    /// The interpolant at each of the nodes, whose second half mirrors the first.
    fn at_nodes(&self, values: &[f64], nodes: &[f64]) -> Vec<f64> {
        let ys = Vec::from_iter(
            values
                .iter()
                .zip(&self.factors)
                .map(|(y, factor)| y / factor),
        );
        let distinct = match self.parity {
            Parity::Any => nodes.len(),
            _ => nodes.len().div_ceil(2),
        };
        let us = Vec::from_iter(nodes[..distinct].iter().map(|&t| self.parity.split(t).0));
        let qs = Vec::from_iter(us.chunks(LANES).flat_map(|us| {
            vectorised(
                #[inline(always)]
                || self.at(&ys, padded(us)),
            )
        }));
        let value = |(j, &t): (usize, &f64)| {
            self.parity.split(t).1 * qs[if j < distinct { j } else { nodes.len() - 1 - j }]
        };
        nodes.iter().enumerate().map(value).collect()
    }

    /// q at some u, from its values `ys`.
    #[inline(always)]
    fn at(&self, ys: &[f64], us: [f64; LANES]) -> [f64; LANES] {
        let [mut numerators, mut denominators] = [[0.0; LANES]; 2];
        for ((abscissa, weight), y) in self.abscissas.iter().zip(&self.weights).zip(ys) {
            for j in 0..LANES {
                let term = weight / (us[j] - abscissa);
                numerators[j] += term * y;
                denominators[j] += term;
            }
        }
        std::array::from_fn(|j| {
            let q = numerators[j] / denominators[j];
            let own = || self.abscissas.iter().position(|&u| u == us[j]);
            (q.is_nan().then(own).flatten()).map_or(q, |i| ys[i])
        })
    }
}

fn padded<const COUNT: usize>(values: &[f64]) -> [f64; COUNT] {
    std::array::from_fn(|j| values[j.min(values.len() - 1)])
}

/// ln ∏|u − v| over the other abscissas v, for each of some u among them.
#[inline(always)]
fn log_distances(abscissas: &[f64], us: [f64; LANES]) -> [f64; LANES] {
    const MANTISSA: u64 = (1 << 52) - 1;
    let (mut products, mut exponents) = ([1.0f64; LANES], [0; LANES]);
    for chunk in abscissas.chunks(16) {
        for v in chunk {
            for j in 0..LANES {
                products[j] *= if us[j] == *v { 1.0 } else { us[j] - v };
            }
        }
        // A whole product would underflow, so its exponent is kept apart.
        for j in 0..LANES {
            let bits = products[j].abs().to_bits();
            exponents[j] += (bits >> 52) as i64 - 1023;
            products[j] = f64::from_bits(bits & MANTISSA | 1f64.to_bits());
        }
    }
    std::array::from_fn(|j| products[j].ln() + exponents[j] as f64 * LN_2)
}
