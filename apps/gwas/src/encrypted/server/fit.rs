//! The covariate model, fitted on encrypted X and y.

use std::slice;

use chimera_ckks::{Algebra, Chebyshev, Engine, Evaluator, Plaintext, Result, Value};

use super::matrix::{Matrices, Matrix};
use super::{check, each};
use crate::encrypted::plan::Plan;
use crate::encrypted::recipe::{Method, damping};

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

/// A fit in progress.
pub struct Fitter<'a, E: Engine> {
    plan: &'a Plan,
    evaluator: &'a Evaluator<E>,
    matrices: Matrices<'a, E>,
    people: &'a People<E>,
    /// The coefficients so far, once there are any.
    pub(super) coefficients: Option<Value<E>>,
    steps: usize,
}

/// A value for each person, tile by tile.
type Tiles<E> = Vec<Value<E>>;

impl<'a, E: Engine> Fitter<'a, E> {
    pub fn new(plan: &'a Plan, evaluator: &'a Evaluator<E>, people: &'a People<E>) -> Self {
        let layout = &plan.layout;
        Self {
            plan,
            evaluator,
            matrices: Matrices { evaluator, layout },
            people,
            coefficients: None,
            steps: 0,
        }
    }

    /// Takes `steps` more steps, calling `stepped` after each, and gives the model with its
    /// encrypted [`check`]. Only an iterated fit can go on after that.
    pub fn round(&mut self, steps: usize, stepped: &dyn Fn()) -> Result<(Model<E>, Value<E>)> {
        let (plan, evaluator) = (self.plan, self.evaluator);
        let refreshed = |coefficients: Value<E>| match &plan.bootstrap {
            Some(bootstrap) => bootstrap.apply(evaluator, &coefficients),
            None => Ok(coefficients),
        };
        let mut coefficients = match self.coefficients.take() {
            Some(coefficients) => coefficients,
            None => refreshed(self.start()?)?,
        };
        for _ in 0..steps {
            self.steps += 1;
            let change = self.step(&self.log_odds(&coefficients)?)?;
            coefficients = refreshed(evaluator.add(&coefficients, &change)?)?;
            stepped();
        }
        let log_odds = self.log_odds(&coefficients)?;
        self.coefficients = Some(coefficients);
        self.finish(&log_odds)
    }

    fn log_odds(&self, coefficients: &Value<E>) -> Result<Tiles<E>> {
        (self.matrices).times_vector(&self.people.covariates, coefficients)
    }

    /// The first step from p = f. The linear discriminant moves it to the midpoint of the classes
    /// and divides it by 1 − R².
    fn start(&self) -> Result<Value<E>> {
        let (plan, evaluator) = (self.plan, self.evaluator);
        let coefficients = self.gradient(&self.people.outcome)?;
        if plan.recipe.method != Method::Discriminant {
            return Ok(coefficients);
        }
        let (parameters, layout) = (evaluator.parameters(), &plan.layout);
        let squares = evaluator.mul(&coefficients, &coefficients)?;
        let square = evaluator.sum_slots(&squares, layout.width, 1)?;
        // The first column is 1/√n for everyone.
        let midpoint =
            (plan.case_fraction - 0.5) * plan.recipe.reach / (layout.people as f64).sqrt();
        let intercept =
            (0..parameters.slots()).map(|slot| midpoint * f64::from(slot % layout.width == 0));
        let intercept = Plaintext::new(parameters, &intercept.collect::<Vec<_>>())?;
        let moved = evaluator.add(&coefficients, &evaluator.mul_plain(&square, &intercept)?)?;
        evaluator.mul(&moved, &plan.stretch()?.evaluate(evaluator, &square)?)
    }

    /// The change in the coefficients.
    fn step(&self, log_odds: &[Value<E>]) -> Result<Value<E>> {
        let (plan, matrices) = (self.plan, &self.matrices);
        let unit = plan.units.step_residual;
        let damping = match plan.recipe.method {
            Method::FixedHessian => {
                let [shortfalls] = self.evaluate([&plan.sigmoid(unit)?], log_odds)?;
                return self.gradient(&self.residuals(&shortfalls, unit)?);
            }
            Method::Iterated => damping(self.steps),
            Method::Discriminant => 0.0,
        };
        let [shortfalls, weights] =
            self.evaluate([&plan.sigmoid(unit)?, &plan.weight()?], log_odds)?;
        let (_, hessian) = self.hessian(&weights)?;
        let inverse = plan.inverse(damping)?.evaluate(matrices, &hessian)?;
        let gradient = self.gradient(&self.residuals(&shortfalls, unit)?)?;
        Ok(matrices.times_vector(&[inverse], &gradient)?.remove(0))
    }

    fn finish(&self, log_odds: &[Value<E>]) -> Result<(Model<E>, Value<E>)> {
        let (plan, matrices, unit) = (self.plan, &self.matrices, self.plan.units.residual);
        let [shortfalls, weights] =
            self.evaluate([&plan.sigmoid(unit)?, &plan.weight()?], log_odds)?;
        let (weighted, hessian) = self.hessian(&weights)?;
        let root = plan.inverse_root.evaluate(matrices, &hessian)?;
        let residuals = self.residuals(&shortfalls, unit)?;
        let gradient = self.gradient(&residuals)?;
        let weighted = matrices.lower_each(&weighted, matrices.level(&root))?;
        let model = Model {
            loadings: matrices.times_matrix(&weighted, &root)?,
            gradient: (matrices.times_vector(slice::from_ref(&root), &gradient)?).remove(0),
            residuals,
            weights,
        };
        let end = check::End {
            covariates: &self.people.covariates,
            log_odds,
            hessian: &hessian,
            gradient: &gradient,
            whitened: &model.gradient,
        };
        let check = check::check(plan, matrices, &end)?;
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
            |slot| -self.plan.hessian_centre() * f64::from(slot % layout.width < layout.columns);
        let shift: Vec<f64> = (0..parameters.slots()).map(shift).collect();
        hessian[0] =
            (self.evaluator).add_plain(&hessian[0], &Plaintext::new(parameters, &shift)?)?;
        Ok((weighted, hessian))
    }
}
