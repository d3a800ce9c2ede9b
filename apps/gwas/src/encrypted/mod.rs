//! The score test on encrypted genotypes, covariates and outcome.
//!
//! The server fits the covariate model in a deep ring, switches it down to a shallow one, and
//! multiplies the genotypes by it there. `docs/gwas.md` gives the method and what each role learns.

mod attempt;
mod layout;
mod packing;
mod plan;
mod recipe;
mod roles;
mod server;

use std::time::Instant;

use chimera_apps_common::{Progress, Timings};

use self::attempt::{Study, attempt};
use self::layout::Layout;
use self::plan::Plan;
use self::recipe::RECIPES;
use self::roles::{EncryptedRoles, SimulatedRoles};
use crate::cohort::Cohort;
use crate::design::Design;
use crate::{Error, Finding, Request, Result};

/// Plays the key holder, the data owner and the server. A fit that fails its encrypted check is
/// tried again with more steps, and the timings cover every attempt.
pub fn analyse(
    cohort: &Cohort,
    design: &Design,
    request: &Request,
    progress: &Progress,
) -> Result<(Vec<Finding>, Timings)> {
    let layout = Layout::new(cohort.people(), design.columns.len(), cohort.variants.len())?;
    let case_fraction = packing::declared_case_fraction(cohort);
    let study = Study {
        cohort,
        design,
        progress,
    };
    let mut timings = Timings::default();
    for (failures, recipe) in RECIPES.into_iter().enumerate() {
        if failures > 0 {
            progress.note("the covariate fit failed its encrypted check; trying a longer one");
        }
        let plan = Plan::new(layout, case_fraction, recipe, request)?;
        let findings = if request.simulate {
            attempt::<SimulatedRoles>(study, &plan, &mut timings)?
        } else {
            attempt::<EncryptedRoles>(study, &plan, &mut timings)?
        };
        if let Some(findings) = findings {
            return Ok((findings, timings));
        }
    }
    let cause = "the covariates separate cases from controls, or nearly do, or one has extreme \
                 values; leave some out, or transform the extreme one";
    Err(Error::NotConverged(cause.into()))
}

/// Adds the time that `work` takes to `seconds`.
fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
