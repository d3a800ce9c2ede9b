//! The untrusted server's circuits. They see evaluators and ciphertexts, and never a secret key.

mod check;
mod fit;
mod matrix;
mod scan;

use chimera_ckks::{Engine, Evaluator, KeyPlan, Result, Traced, Value};
use chimera_tfhe_bridge::Sign;
use rayon::prelude::*;

pub use self::fit::{Fitter, People};
pub use self::scan::{Diagonal, Scan, Scores};
use super::plan::{Plan, Ring};
use super::recipe::Method;

fn traced_people(plan: &Plan, tracer: &Evaluator<Traced>) -> Result<People<Traced>> {
    let (layout, input) = (&plan.layout, tracer.input(tracer.parameters().levels())?);
    Ok(People {
        outcome: vec![input.clone(); layout.tiles()],
        covariates: vec![vec![input; layout.width]; layout.tiles()],
    })
}

/// The levels that a dry run of the fit takes, from its start or from its last bootstrap.
pub fn fit_depth(plan: &Plan) -> Result<usize> {
    let tracer = Evaluator::traced(plan.parameters(Ring::Fit));
    let (people, top) = (traced_people(plan, &tracer)?, tracer.parameters().levels());
    let (mut fitter, mut steps) = (Fitter::new(plan, &tracer, &people), plan.recipe.rounds()[0]);
    if plan.recipe.method == Method::Iterated {
        // A Newton step is no deeper than the end of the fit.
        (fitter.coefficients, steps) = (Some(tracer.input(top)?), 0);
    }
    let (model, _) = fitter.round(steps, &|| ())?;
    Ok(top - model.loadings[0][0].level())
}

/// The keys that a dry run of the plan uses, for the fit's ring and the scan's.
pub fn keys_needed(plan: &Plan, sign: Option<&Sign>) -> crate::Result<[KeyPlan; 2]> {
    let [deep, shallow] = [Ring::Fit, Ring::Scan].map(|r| Evaluator::traced(plan.parameters(r)));
    let (layout, people) = (&plan.layout, traced_people(plan, &deep)?);
    let (model, _) = Fitter::new(plan, &deep, &people).round(plan.recipe.rounds()[0], &|| ())?;
    let scan = Scan::new(plan, &shallow, &deep, &model)?;
    let level = plan.scan_level();
    let diagonal = [shallow.input(level)?, shallow.input(level - 1)?];
    let diagonals = vec![diagonal; layout.tiles() * plan.babies()];
    let mut sums = Vec::new();
    for giant in scan.giants() {
        sums = scan.advance(&sums, giant, &diagonals)?;
    }
    let scores = scan.scores(&sums)?;
    if let Some((sign, threshold)) = sign.zip(plan.threshold) {
        sign.to_torus(&shallow, &scan.excess(&scores, threshold)?)?;
    }
    Ok([deep, shallow].map(|evaluator| evaluator.trace().keys))
}

/// `make(0)` to `make(count − 1)`, in parallel.
fn each<T: Send>(count: usize, make: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    (0..count).into_par_iter().map(&make).collect()
}

fn pairs<'a, E: Engine>(
    left: &'a [Value<E>],
    right: &'a [Value<E>],
) -> Vec<(&'a Value<E>, &'a Value<E>)> {
    left.iter().zip(right).collect()
}
