//! The score test on encrypted genotypes, covariates and outcome.
//!
//! The server fits the covariate model in a deep ring, switches it down to a shallow one, and
//! multiplies the genotypes by it there. `docs/gwas-method.md` has the whole method.

mod attempt;
mod layout;
mod packing;
mod plan;
mod polynomials;
mod recipe;
mod roles;
mod server;

use std::time::Instant;

use chimera_apps_common::{Progress, Timings};

use self::attempt::{Study, attempt};
use self::layout::Layout;
use self::plan::Plan;
use self::recipe::Method;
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
    let second = match request.security_bits {
        128 => Method::Iterated,
        _ => Method::Discriminant,
    };
    for method in [Method::FixedHessian, second] {
        if method == second {
            progress.note(
                "the quick fit of the covariates failed its encrypted check; trying a longer one",
            );
        }
        let plan = timed(&mut timings.setup_s, || {
            Plan::new(layout, case_fraction, method, request)
        })?;
        let findings = if request.simulate {
            attempt::<SimulatedRoles>(study, &plan, &mut timings)?
        } else {
            attempt::<EncryptedRoles>(study, &plan, &mut timings)?
        };
        if let Some(findings) = findings {
            return Ok((findings, timings));
        }
    }
    let cause = match second {
        Method::Iterated => {
            "the covariates separate cases from controls, or nearly do, or one has extreme values; \
             leave some out, or transform the extreme one"
        }
        _ => {
            "above 128 bits the fit has only two Newton steps; use --security 128, or leave out \
             the covariates that predict the outcome most strongly"
        }
    };
    Err(Error::NotConverged(cause.into()))
}

/// Adds the time that `work` takes to `seconds`.
fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
