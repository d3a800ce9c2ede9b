//! The covariate model, fitted on encrypted X and y.

use std::slice;

use chimera_ckks::{Algebra, Chebyshev, Engine, Evaluator, Plaintext, Result, Value};

use super::matrix::{Matrices, Matrix};
use super::{check, each};
use crate::encrypted::plan::Plan;
use crate::encrypted::recipe::Step;

/// The owner's upload for the fit, tile by tile.
pub struct People<E: Engine> {
    /// y − f.
    pub outcome: Vec<Value<E>>,
    /// X, whose columns are orthonormal.
    pub covariates: Vec<Matrix<E>>,
}

/// What the scan needs. With G = XᵀWX, dosages s have u = sᵀ(y − p) − bᵀγ and v = sᵀWs − bᵀb,
/// where b = Bᵀs.
pub struct Model<E: Engine> {
    /// y − p, tile by tile.
    pub residuals: Vec<Value<E>>,
    /// The diagonal of W.
    pub weights: Vec<Value<E>>,
    /// B = WXG^−½.
    pub loadings: Vec<Matrix<E>>,
    /// γ = G^−½Xᵀ(y − p), which is zero at convergence.
    pub gradient: Value<E>,
}

/// The model and its encrypted [`check`]. `stepped` is called after each step and at the end.
pub fn fit<E: Engine>(
    plan: &Plan,
    evaluator: &Evaluator<E>,
    people: &People<E>,
    stepped: &dyn Fn(),
) -> Result<(Model<E>, Value<E>)> {
    let layout = &plan.layout;
    let fitter = Fitter {
        plan,
        evaluator,
        matrices: Matrices { evaluator, layout },
        people,
    };
    let mut log_odds = fitter.start()?;
    for &step in plan.recipe.steps {
        stepped();
        let change = fitter.step(step, &log_odds)?;
        log_odds = each(change.len(), |i| evaluator.add(&log_odds[i], &change[i]))?;
    }
    stepped();
    fitter.finish(&log_odds).inspect(|_| stepped())
}

struct Fitter<'a, E: Engine> {
    plan: &'a Plan,
    evaluator: &'a Evaluator<E>,
    matrices: Matrices<'a, E>,
    people: &'a People<E>,
}

/// A value for each person, tile by tile.
type Tiles<E> = Vec<Value<E>>;

impl<E: Engine> Fitter<'_, E> {
    /// The first step from p = f. The linear discriminant moves it to the midpoint of the classes
    /// and divides it by 1 − R².
    fn start(&self) -> Result<Tiles<E>> {
        let Self {
            plan,
            evaluator,
            matrices,
            people,
        } = self;
        let coefficients = matrices.transposed_times(&people.covariates, &people.outcome)?;
        let linear = matrices.times_vector(&people.covariates, &coefficients)?;
        if !plan.recipe.discriminant_start {
            return Ok(linear);
        }
        let squares = evaluator.mul(&coefficients, &coefficients)?;
        let square = evaluator.sum_slots(&squares, plan.layout.width, 1)?;
        let stretch = plan.stretch()?.evaluate(*evaluator, &square)?;
        let midpoint = (plan.case_fraction - 0.5) * plan.recipe.reach / plan.layout.people as f64;
        let shift = evaluator.combination(&[(&square, midpoint)], stretch.level())?;
        each(linear.len(), |i| {
            evaluator.mul(&evaluator.add(&linear[i], &shift)?, &stretch)
        })
    }

    /// The change in the log-odds.
    fn step(&self, step: Step, log_odds: &[Value<E>]) -> Result<Tiles<E>> {
        let (plan, matrices) = (self.plan, &self.matrices);
        let unit = plan.units.step_residual;
        let change = match step {
            Step::FixedHessian(degree) => {
                let [shortfalls] = self.evaluate([&plan.sigmoid(degree, unit)?], log_odds)?;
                self.gradient(&self.residuals(&shortfalls, unit)?)?
            }
            Step::Newton(degree) => {
                let polynomials = [&plan.sigmoid(degree, unit)?, &plan.weight(degree)?];
                let [shortfalls, weights] = self.evaluate(polynomials, log_odds)?;
                let (_, hessian) = self.hessian(&weights)?;
                let inverse = plan.inverse()?.evaluate(matrices, &hessian)?;
                let gradient = self.gradient(&self.residuals(&shortfalls, unit)?)?;
                matrices.times_vector(&[inverse], &gradient)?.remove(0)
            }
        };
        matrices.times_vector(&self.people.covariates, &change)
    }

    fn finish(&self, log_odds: &[Value<E>]) -> Result<(Model<E>, Value<E>)> {
        let (plan, matrices) = (self.plan, &self.matrices);
        let (degree, unit) = (plan.recipe.final_degree, plan.units.residual);
        let polynomials = [&plan.sigmoid(degree, unit)?, &plan.weight(degree)?];
        let [shortfalls, weights] = self.evaluate(polynomials, log_odds)?;
        let (weighted, hessian) = self.hessian(&weights)?;
        let root = plan.inverse_root()?.evaluate(matrices, &hessian)?;

        let level = matrices.level(&root);
        let lowered = |tile| self.evaluator.lower(&shortfalls[tile], level + 1);
        let residuals = self.residuals(&each(shortfalls.len(), lowered)?, unit)?;
        let gradient = self.gradient(&residuals)?;
        let gradient = matrices.times_vector(slice::from_ref(&root), &gradient)?;
        let model = Model {
            loadings: matrices.times_matrix(&matrices.lower_each(&weighted, level)?, &root)?,
            gradient: gradient[0].clone(),
            residuals,
            weights,
        };
        let check = check::check(plan, matrices, log_odds, &hessian, &model.gradient)?;
        Ok((model, check))
    }

    fn evaluate<const COUNT: usize>(
        &self,
        polynomials: [&Chebyshev; COUNT],
        log_odds: &[Value<E>],
    ) -> Result<[Tiles<E>; COUNT]> {
        let tiles = each(log_odds.len(), |tile| {
            Chebyshev::evaluate_each(&polynomials, self.evaluator, &log_odds[tile])
        })?;
        let tiles_of = |i: usize| tiles.iter().map(|values| values[i].clone()).collect();
        Ok(std::array::from_fn(tiles_of))
    }

    /// y − p from f − p, both in `unit`.
    fn residuals(&self, shortfalls: &[Value<E>], unit: f64) -> Result<Tiles<E>> {
        each(shortfalls.len(), |tile| {
            let factor = self.plan.units.step_residual / unit;
            let term = [(&self.people.outcome[tile], factor)];
            let outcome = (self.evaluator).combination(&term, shortfalls[tile].level())?;
            self.evaluator.add(&outcome, &shortfalls[tile])
        })
    }

    fn gradient(&self, residuals: &[Value<E>]) -> Result<Value<E>> {
        (self.matrices).transposed_times(&self.people.covariates, residuals)
    }

    /// WX, and G with its eigenvalues moved to [−1, 1]. Those of the padding columns are 0.
    fn hessian(&self, weights: &[Value<E>]) -> Result<(Vec<Matrix<E>>, Matrix<E>)> {
        let (matrices, layout) = (&self.matrices, &self.plan.layout);
        let weighted = matrices.weighted(&self.people.covariates, weights)?;
        let covariates = matrices.lower_each(&self.people.covariates, weighted[0][0].level())?;
        let mut hessian = matrices.gram(&weighted, &covariates)?;
        let parameters = self.evaluator.parameters();
        let shift =
            |slot| -self.plan.hessian_centre * f64::from(slot % layout.width < layout.columns);
        let shift: Vec<f64> = (0..parameters.slots()).map(shift).collect();
        hessian[0] =
            (self.evaluator).add_plain(&hessian[0], &Plaintext::new(parameters, &shift)?)?;
        Ok((weighted, hessian))
    }
}
