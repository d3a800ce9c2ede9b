//! The convergence check: one encrypted number, which is below 1 only for a usable fit.
//!
//! It adds four parts, none of them negative. Two say how far the fit is from the optimum: on the
//! whole, and for the worst person. High even powers of the log-odds, and of the Hessian's
//! eigenvalues, are near 0 inside the intervals of their polynomials and above 1 outside. The
//! earlier steps need no check: whatever they did, these vouch for where they ended.

use chimera_ckks::{Algebra, Engine, Result, Value};

use super::matrix::{Matrices, Matrix};
use super::{each, pairs};
use crate::encrypted::plan::Plan;

/// The most that the log-odds may be from the optimum's, as a weighted root mean square.
const MAX_MEAN_ERROR: f64 = 0.005;
/// The same for any one person. A variant that only such people carry has a Z that is off by
/// up to half this share of itself.
const MAX_WORST_ERROR: f64 = 0.008;
const STEP_SQUARINGS: usize = 3;
const LOG_ODDS_SQUARINGS: usize = 6;

/// Where a fit ended.
pub struct End<'a, E: Engine> {
    pub covariates: &'a [Matrix<E>],
    pub log_odds: &'a [Value<E>],
    pub hessian: &'a Matrix<E>,
    /// Xᵀ(y − p).
    pub gradient: &'a Value<E>,
    /// G^−½ times that.
    pub whitened: &'a Value<E>,
}

/// The check, in every slot and at level 1 or above. At level 0 a large constant could wrap around
/// to a small one unnoticed; a level up, the noise of any that does is too large to decrypt.
pub fn check<E: Engine>(plan: &Plan, matrices: &Matrices<E>, end: &End<E>) -> Result<Value<E>> {
    let (evaluator, layout, units) = (matrices.evaluator, &plan.layout, plan.units);
    let level = end.whitened.level() - 1;
    let times = |x, gain: f64| evaluator.mul_integer(x, gain.ceil() as i32);
    let powers = |tiles: &[Value<E>], squarings: usize| {
        each(tiles.len(), |tile| {
            let start = evaluator.lower(&tiles[tile], level + squarings)?;
            (0..squarings).try_fold(start, |x, _| evaluator.mul(&x, &x))
        })
    };

    let allowed = layout.people as f64 * plan.variance * MAX_MEAN_ERROR.powi(2);
    let whitened = times(
        end.whitened,
        units.residual / (units.weight * allowed).sqrt(),
    )?;
    let decrement = evaluator.mul(&whitened, &whitened)?;

    // The step that each person would take if every eigenvalue were the least allowed.
    let gain = units.residual / plan.recipe.eigenvalues[0] / MAX_WORST_ERROR;
    let steps = matrices.times_vector(end.covariates, &times(end.gradient, gain)?)?;
    let people = [
        powers(&steps, STEP_SQUARINGS)?,
        powers(end.log_odds, LOG_ODDS_SQUARINGS)?,
    ];
    let people = evaluator.add_all(people.into_iter().flatten())?;
    let people = evaluator.sum_slots(&people, layout.tile / layout.width, layout.width)?;

    // The trace of a symmetric matrix's square is the sum of its squared entries.
    let mut power = end.hessian.clone();
    while matrices.level(&power) > level + 1 {
        power = matrices.mul(&power, &power)?;
    }
    let trace = evaluator.dot(&pairs(&power, &power))?;

    let parts = evaluator.add_all([decrement, people, trace])?;
    evaluator.sum_slots(&parts, layout.width, 1)
}
