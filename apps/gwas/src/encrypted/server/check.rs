//! The convergence check: one encrypted number, which is below 1 only for a usable fit.
//!
//! It adds three parts, none of them negative. The Newton decrement says how far the fit is from
//! the optimum. High even powers of the log-odds, and of the Hessian's eigenvalues, are near 0
//! inside the intervals of their polynomials and above 1 outside. The earlier steps need no check:
//! whatever they did, these three vouch for where they ended.

use chimera_ckks::{Algebra, Engine, Result, Value};

use super::matrix::{Matrices, Matrix};
use super::{each, pairs};
use crate::encrypted::plan::Plan;

/// The most that the log-odds may be from the optimum's, as a weighted root mean square. A Z
/// statistic is then off by about 0.3 times this share of itself.
const MAX_LOG_ODDS_ERROR: f64 = 0.005;
const LOG_ODDS_SQUARINGS: usize = 6;

/// The check, in every slot and at level 1 or above. At level 0 a large constant could wrap around
/// to a small one unnoticed; a level up, the noise of any that does is too large to decrypt.
pub fn check<E: Engine>(
    plan: &Plan,
    matrices: &Matrices<E>,
    log_odds: &[Value<E>],
    hessian: &Matrix<E>,
    gradient: &Value<E>,
) -> Result<Value<E>> {
    let (evaluator, layout, units) = (matrices.evaluator, &plan.layout, plan.units);
    let level = gradient.level() - 1;

    let allowed = layout.people as f64 * plan.variance() * MAX_LOG_ODDS_ERROR.powi(2);
    let gain = units.residual / (units.weight * allowed).sqrt();
    let gradient = evaluator.mul_integer(gradient, gain.ceil() as i32)?;
    let decrement = evaluator.mul(&gradient, &gradient)?;

    let powers = each(log_odds.len(), |tile| {
        let start = evaluator.lower(&log_odds[tile], level + LOG_ODDS_SQUARINGS)?;
        (0..LOG_ODDS_SQUARINGS).try_fold(start, |x, _| evaluator.mul(&x, &x))
    })?;
    let powers = evaluator.add_all(powers)?;
    let powers = evaluator.sum_slots(&powers, layout.tile / layout.width, layout.width)?;

    // The trace of a symmetric matrix's square is the sum of its squared entries.
    let mut power = hessian.clone();
    while matrices.level(&power) > level + 1 {
        power = matrices.mul(&power, &power)?;
    }
    let trace = evaluator.dot(&pairs(&power, &power))?;

    let parts = evaluator.add_all([decrement, powers, trace])?;
    evaluator.sum_slots(&parts, layout.width, 1)
}
