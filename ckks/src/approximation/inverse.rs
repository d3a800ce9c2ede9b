//! 1/x by Goldschmidt's iteration, recentred at every step.
//!
//! With m·x = s − r, the identity 1/(s − r) = (s + r)/(s² − r²) gives a factor and a smaller r.
//! For q = (√high − √low)/(√high + √low), s = 1 + q² and |r| ≤ 2q. Subtracting 2q² from both
//! squares gives the same form with q² for q. So r runs through Chebyshev polynomials, and the
//! product has the least relative error for its degree, at two multiplications a level.

use serde::{Deserialize, Serialize};

use super::circuit::{Affine, Candidate, Circuit, integer_below};
use super::request::Request;
use crate::{Algebra, Result};

/// Degree 2^24, which is past the noise of any scale.
const MAX_STEPS: usize = 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Goldschmidt {
    /// The first r.
    residual: Affine,
    /// The first factor, which carries the product's constant.
    first: Affine,
    /// q² before each later factor.
    squares: Vec<f64>,
}

/// One with the exact m, and one with an integer m that covers a wider range but takes no level.
pub(super) fn candidates(request: &Request) -> Result<Vec<Candidate>> {
    let (near, sign) = (
        request.low.abs().min(request.high.abs()),
        request.low.signum(),
    );
    let goal = request.relative_goal(1.0 / near)?;
    let exact = 4.0 / (near.sqrt() + request.bound().sqrt()).powi(2);
    let candidate = |m: f64| {
        let log_q = (-(near * m).sqrt()).ln_1p();
        let power = |step: usize| (log_q * (1u64 << step) as f64).exp();
        let error = |steps: usize| 2.0 * power(steps) / (1.0 + power(steps + 1));
        let steps = (1..=MAX_STEPS).find(|&steps| error(steps) <= goal)?;
        let (m, s) = (sign * m, 1.0 + power(1));
        let constant = m / (1.0 + power(steps + 1));
        let circuit = Circuit::Inverse(Goldschmidt {
            residual: Affine {
                slope: -m,
                offset: s,
            },
            first: Affine {
                slope: -m * constant,
                offset: 2.0 * s * constant,
            },
            squares: (1..steps).map(power).collect(),
        });
        Some(Candidate {
            circuit,
            error: error(steps) / near,
        })
    };
    Ok([Some(exact), integer_below(exact)]
        .into_iter()
        .flatten()
        .filter_map(candidate)
        .collect())
}

impl Goldschmidt {
    pub fn evaluate<A: Algebra>(&self, algebra: &A, x: &A::Element) -> Result<A::Element> {
        let mut product = self.first.evaluate(algebra, x)?;
        if self.squares.is_empty() {
            return Ok(product);
        }
        let mut r = self.residual.evaluate(algebra, x)?;
        for square in &self.squares {
            r = algebra.add_constant(&algebra.mul(&r, &r)?, -2.0 * square)?;
            let factor = algebra.add_constant(&r, 1.0 + square * square)?;
            product = algebra.mul(&product, &factor)?;
        }
        Ok(product)
    }

    pub fn at(&self, x: f64) -> f64 {
        let (mut product, mut r) = (self.first.at(x), self.residual.at(x));
        for square in &self.squares {
            r = r * r - 2.0 * square;
            product *= r + 1.0 + square * square;
        }
        product
    }
}
