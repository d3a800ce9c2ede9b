//! The ways to fit the covariate model, from the cheapest up.
//!
//! The server cannot see whether its fit has converged, so it runs a set number of steps and
//! returns an encrypted check. The key holder asks for more if the check fails.

/// The steps of a fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Two steps that take the Hessian to be that of the model with no covariates.
    FixedHessian,
    /// Damped Newton steps, with a bootstrap after each.
    Iterated,
    /// The linear discriminant, which is the optimum for normal covariates, and two Newton steps.
    /// This is for the security levels that have no bootstrap.
    Discriminant,
}

/// No weight p(1 − p) exceeds ¼, and an interval's end must be clear of its values.
const LARGEST_WEIGHT: f64 = 0.27;

/// A method, and the models that it can reach.
#[derive(Debug, Clone, Copy)]
pub struct Recipe {
    pub method: Method,
    /// How far anyone's log-odds may be from those of the case fraction.
    pub reach: f64,
    /// Of the sigmoid and of the weights.
    pub degree: usize,
    /// What a fixed-Hessian step takes each weight to be.
    pub step_weight: f64,
    /// The least and the most that an eigenvalue of the Hessian may be.
    pub eigenvalues: [f64; 2],
}

impl Recipe {
    /// For an outcome whose variance is h.
    pub fn new(method: Method, h: f64) -> Self {
        let (reach, degree, step_weight, eigenvalues) = match method {
            // Covariates lower the weights, so a step with h would fall short.
            Method::FixedHessian => (4.0, 15, h / 1.08, [0.63 * h, (1.4 * h).min(0.3)]),
            Method::Iterated => {
                let least = (0.1 * h).clamp(1e-4, 0.005);
                (12.0, 63, h + damping(0), [least, LARGEST_WEIGHT])
            }
            Method::Discriminant => {
                let most = (3.5 * h).min(LARGEST_WEIGHT);
                (12.0, 63, h, [0.04 * most, most])
            }
        };
        Self {
            method,
            reach,
            degree,
            step_weight,
            eigenvalues,
        }
    }

    /// The steps before each check, not counting the first, which needs no sigmoid.
    pub fn rounds(&self) -> &'static [usize] {
        match self.method {
            Method::FixedHessian => &[1],
            Method::Iterated => &[6, 2, 3, 4, 5],
            Method::Discriminant => &[2],
        }
    }

    /// The degree of the polynomial that inverts the Hessian in a step.
    pub fn inverse_degree(&self) -> usize {
        match self.method {
            Method::Iterated if self.eigenvalues[1] > 64.0 * self.eigenvalues[0] => 31,
            Method::Iterated => 15,
            _ => 7,
        }
    }
}

/// What step number `step` adds to the Hessian's eigenvalues (Levenberg). From a rare outcome, an
/// undamped step can throw a group at high risk far past its optimum.
pub fn damping(step: usize) -> f64 {
    0.25 / 3f64.powi(step as i32)
}
