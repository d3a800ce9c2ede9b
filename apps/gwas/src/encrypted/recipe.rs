//! The fixed sequences of steps that fit the covariate model, from the cheapest up.
//!
//! The server cannot see whether its fit has converged, so it runs a whole recipe and returns an
//! encrypted check. The key holder asks for the next recipe if the check fails.

/// One update of the coefficients, with the degree of its sigmoid.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    /// Takes the Hessian to be that of the model with no covariates.
    FixedHessian(usize),
    /// Inverts the encrypted Hessian.
    Newton(usize),
}

/// A way to fit, and the models that it can reach.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Recipe {
    /// How far anyone's log-odds may be from those of the case fraction.
    pub reach: f64,
    /// What a fixed-Hessian step is multiplied by. Covariates lower the weights, so an unstretched
    /// one falls short.
    pub overshoot: f64,
    /// Whether the first step is stretched to the linear discriminant, which is the optimum for
    /// normal covariates and close to it for most others.
    pub discriminant_start: bool,
    /// The steps after the first, which needs no sigmoid.
    pub steps: &'static [Step],
    /// The degree of the last sigmoid, and of the weights.
    pub final_degree: usize,
    /// The most that an eigenvalue of the Hessian may be, as a multiple of its value with no
    /// covariates.
    pub largest_eigenvalue: f64,
    /// The least, as a share of the most.
    pub eigenvalue_ratio: f64,
    /// The degree of the Hessian's inverse square root.
    pub root_degree: usize,
}

const ONE_NEWTON_STEP: Recipe = Recipe {
    reach: 12.0,
    overshoot: 1.0,
    discriminant_start: true,
    steps: &[Step::Newton(31)],
    final_degree: 63,
    largest_eigenvalue: 3.5,
    eigenvalue_ratio: 0.04,
    root_degree: 15,
};

/// In the order in which they are tried.
pub const RECIPES: [Recipe; 3] = [
    Recipe {
        reach: 4.0,
        overshoot: 1.08,
        discriminant_start: false,
        steps: &[Step::FixedHessian(15)],
        final_degree: 15,
        largest_eigenvalue: 1.4,
        eigenvalue_ratio: 0.45,
        root_degree: 3,
    },
    ONE_NEWTON_STEP,
    Recipe {
        steps: &[Step::Newton(31), Step::Newton(63)],
        ..ONE_NEWTON_STEP
    },
];
