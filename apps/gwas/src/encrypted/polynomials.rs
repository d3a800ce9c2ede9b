//! The polynomials of a fit, in the circuit's units.

use chimera_ckks::{Chebyshev, Result};

use super::plan::Plan;
use super::recipe::{Method, Recipe};

/// The share of the outcome's variance that the discriminant start allows for.
const MAX_EXPLAINED: f64 = 0.75;
const STRETCH_DEGREE: usize = 7;
/// The relative error allowed in G^−½. It reaches v through the part that the covariates explain.
const ROOT_ERROR: f64 = 2e-3;

/// From the centred Hessian to its inverse square root, in the least depth that is close enough.
pub fn inverse_root(recipe: &Recipe) -> Result<Chebyshev> {
    let [least, most] = recipe.eigenvalues;
    let centre = (most + least) / (most - least);
    let (root, mut degree) = (|x: f64| (x + centre).sqrt().recip(), 3);
    loop {
        let polynomial = Chebyshev::fit(root, -1.0..=1.0, degree)?;
        if degree == 255 || polynomial.max_error(root) <= ROOT_ERROR * root(1.0) {
            return Ok(polynomial);
        }
        degree = 2 * degree + 1;
    }
}

impl Plan {
    fn probability(&self, t: f64) -> f64 {
        let f = self.case_fraction;
        f / (f + (1.0 - f) * (-t * self.recipe.reach).exp())
    }

    /// t ↦ (f − p)/unit, which added to (y − f)/unit is the residual.
    pub fn sigmoid(&self, unit: f64) -> Result<Chebyshev> {
        let shortfall = |t| (self.case_fraction - self.probability(t)) / unit;
        Chebyshev::fit(shortfall, -1.0..=1.0, self.recipe.degree)
    }

    /// t ↦ p(1 − p), in units of weight.
    pub fn weight(&self) -> Result<Chebyshev> {
        let weight = |t| self.probability(t) * (1.0 - self.probability(t)) / self.units.weight;
        Chebyshev::fit(weight, -1.0..=1.0, self.recipe.degree)
    }

    /// From the centred Hessian G to (G + damping)⁻¹, as a multiple of the fixed-Hessian step.
    ///
    /// It is (1 − R(λ))/λ for a Chebyshev polynomial with R(0) = 1. Its relative error is even
    /// over the interval, and below it the step is only too short, never too long.
    pub fn inverse(&self, damping: f64) -> Result<Chebyshev> {
        let (degree, [least, most]) = (self.recipe.inverse_degree(), self.recipe.eigenvalues);
        let order = (degree + 1) as f64;
        let (low, high) = (
            least.max(4.0 * most / (order * order)).max(damping),
            most + damping,
        );
        let chebyshev = |lambda: f64| match (high + low - 2.0 * lambda) / (high - low) {
            x if x > 1.0 => (order * x.acosh()).cosh(),
            x => (order * x.max(-1.0).acos()).cos(),
        };
        let inverse = |x: f64| {
            let lambda = (x + self.hessian_centre()) * self.units.weight + damping;
            self.recipe.step_weight * (1.0 - chebyshev(lambda) / chebyshev(0.0)) / lambda
        };
        Chebyshev::fit(inverse, -1.0..=1.0, degree)
    }

    /// From the first step's squared length to 1/(1 − R²), which stretches it to the discriminant.
    pub fn stretch(&self) -> Result<Chebyshev> {
        debug_assert_eq!(self.recipe.method, Method::Discriminant);
        let explained = self.variance * self.recipe.reach.powi(2) / self.layout.people as f64;
        let stretch = |square| 1.0 / (1.0 - explained * square);
        Chebyshev::fit(stretch, 0.0..=MAX_EXPLAINED / explained, STRETCH_DEGREE)
    }
}
