//! Square roots and their inverses on ranges too wide for one polynomial.
//!
//! The stages p of a sign take z = √(x/top) to 1, so the product of their ratios p(z)/z is 1/z.
//! As p is odd, both the ratio and p(z)² are polynomials in z², and z itself is never needed.
//! With cubic stages this is Goldschmidt's square root.

use serde::{Deserialize, Serialize};

use super::circuit::{Affine, Candidate, Circuit};
use super::request::Request;
use super::sign::Composite;
use crate::{Algebra, Chebyshev, Result};

/// Polynomials are in t = 2z² − 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Root {
    map: Affine,
    /// Each stage's ratio, and then the next t unless it is the last.
    stages: Vec<Vec<Chebyshev>>,
    /// Otherwise the product is multiplied by x.
    inverse: bool,
}

pub(super) fn candidate(request: &Request, inverse: bool) -> Result<Candidate> {
    let top = Affine::free_width(request.high).unwrap_or(request.high);
    let low = (request.low / top).sqrt();
    let size = if inverse {
        request.low.sqrt().recip()
    } else {
        top.sqrt()
    };
    let goal = request.relative_goal(size)?;
    let composite = match inverse {
        true => Composite::new(request, low, goal)?,
        false => Composite::tapered(request, low, goal)?,
    };

    let z = |t: f64| t.midpoint(1.0).sqrt();
    let mut stages = Vec::new();
    for (index, p) in composite.stages.iter().enumerate() {
        // The constant goes in last, so that the running product stays well above the noise.
        let last = index + 1 == composite.stages.len();
        let constant = if last { top.sqrt().recip() } else { 1.0 };
        let ratio = |t| constant * p.at(z(t)) / z(t);
        let mut stage = vec![Chebyshev::fit(ratio, -1.0..=1.0, p.degree() / 2)?];
        if !last {
            let next = |t| 2.0 * p.at(z(t)).powi(2) - 1.0;
            stage.push(Chebyshev::fit(next, -1.0..=1.0, p.degree())?);
        }
        stages.push(stage);
    }
    let map = Affine::onto_unit(0.0, top);
    let circuit = Circuit::Root(Root {
        map,
        stages,
        inverse,
    });
    Ok(Candidate {
        circuit,
        error: size * composite.error,
    })
}

impl Root {
    pub fn evaluate<A: Algebra>(&self, algebra: &A, x: &A::Element) -> Result<A::Element> {
        let mut t = self.map.evaluate(algebra, x)?;
        let mut product = x.clone();
        for (index, stage) in self.stages.iter().enumerate() {
            let mut results = Chebyshev::evaluate_each(&Vec::from_iter(stage), algebra, &t)?;
            let ratio = results.remove(0);
            product = match self.inverse && index == 0 {
                true => ratio,
                false => algebra.mul(&product, &ratio)?,
            };
            t = results.pop().unwrap_or(t);
        }
        Ok(product)
    }

    pub fn at(&self, x: f64) -> f64 {
        let (mut product, mut t) = (if self.inverse { 1.0 } else { x }, self.map.at(x));
        for stage in &self.stages {
            product *= stage[0].at(t);
            t = stage.get(1).map_or(t, |next| next.at(t));
        }
        product
    }
}
