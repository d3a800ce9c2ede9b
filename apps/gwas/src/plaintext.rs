//! The score test in the clear: the reference for the encrypted one.
//!
//! With p fitted on the covariates X, W = diag(p(1−p)), G = XᵀWX and a = XᵀWs, dosages s have the
//! score u = sᵀ(y−p) − aᵀG⁻¹Xᵀ(y−p) and the variance v = sᵀWs − aᵀG⁻¹a. If r is what remains of
//! W^½·s once W^½·X is projected out, these are u = rᵀW^−½(y−p) and v = rᵀr, with no inverse.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::cohort::{Cohort, Covariate};
use crate::design::Design;
use crate::linalg::{add_multiple, dot, norm, project_out};
use crate::{Error, Finding, Result};

/// Under separation each step moves some log-odds by about 1 for ever. Stop while those people's
/// weights, about e^−steps, are still far above rounding.
const MAX_STEPS: usize = 25;
/// Convergence is quadratic, so after a step this small the error is at rounding level.
const LAST_STEP: f64 = 1e-7;
/// Beyond these log-odds a person's weight is negligible, and soon underflows.
const MAX_LOG_ODDS: f64 = 200.0;

/// Fits the covariate model to convergence, then scores every variant.
pub fn score_test(cohort: &Cohort, design: &Design) -> Result<Vec<Finding>> {
    let model = fit(cohort, design)?;
    let score = |dosages: &mut Vec<f64>, variant| {
        cohort.dosages(variant, dosages);
        match design.residualise(dosages) {
            Ok(_) => model.score(dosages),
            Err(reason) => Finding::Untestable(reason),
        }
    };
    let variants = (0..cohort.variants.len()).into_par_iter();
    Ok(variants
        .map_init(|| vec![0.0; cohort.people()], score)
        .collect())
}

/// The covariate model at given log-odds, as a weighted least-squares problem.
struct Model {
    /// The diagonal of W^½.
    root_weights: Vec<f64>,
    /// W^−½(y−p).
    pearson_residuals: Vec<f64>,
    /// An orthonormal basis of W^½·X.
    basis: Vec<Vec<f64>>,
}

impl Model {
    fn at(log_odds: &[f64], outcome: &[bool], design: &Design) -> Self {
        // These forms never compute 1 − p, which cancels when p is near 1.
        let halves = || {
            log_odds
                .iter()
                .map(|eta| eta.clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS) / 2.0)
        };
        let root_weights: Vec<f64> = halves().map(|half| 0.5 / half.cosh()).collect();
        let pearson_residuals = halves()
            .zip(outcome)
            .map(|(half, &case)| if case { (-half).exp() } else { -half.exp() })
            .collect();
        let mut basis = Vec::new();
        for column in &design.columns {
            let mut column: Vec<f64> = column
                .iter()
                .zip(&root_weights)
                .map(|(x, w)| x * w)
                .collect();
            project_out(&mut column, &basis, 1.0);
            project_out(&mut column, &basis, 1.0);
            let length = norm(&column);
            basis.push(column.iter().map(|x| x / length).collect());
        }
        Self {
            root_weights,
            pearson_residuals,
            basis,
        }
    }

    /// Newton's change in the log-odds, XG⁻¹Xᵀ(y−p).
    fn step(&self) -> Vec<f64> {
        let mut step = vec![0.0; self.root_weights.len()];
        for column in &self.basis {
            add_multiple(&mut step, dot(column, &self.pearson_residuals), column);
        }
        step.iter()
            .zip(&self.root_weights)
            .map(|(x, w)| x / w)
            .collect()
    }

    fn score(&self, dosages: &mut [f64]) -> Finding {
        dosages
            .iter_mut()
            .zip(&self.root_weights)
            .for_each(|(s, w)| *s *= w);
        project_out(dosages, &self.basis, 1.0);
        Finding::Score {
            u: dot(dosages, &self.pearson_residuals),
            v: dot(dosages, dosages),
        }
    }
}

fn fit(cohort: &Cohort, design: &Design) -> Result<Model> {
    check_overlap(cohort)?;
    let mut log_odds = vec![0.0; cohort.people()];
    for _ in 0..MAX_STEPS {
        let step = Model::at(&log_odds, &cohort.outcome, design).step();
        add_multiple(&mut log_odds, 1.0, &step);
        if step.iter().all(|change| change.abs() < LAST_STEP) {
            return Ok(Model::at(&log_odds, &cohort.outcome, design));
        }
    }
    let cause = "the covariates together separate cases from controls, as when a category holds \
                 only one of the two; leave some out";
    Err(Error::NotConverged(cause.into()))
}

/// Names any covariate on which cases and controls do not overlap, or meet at one value only.
///
/// It needs no fit, so the data owner can ask before encrypting. Only the fit itself can find that
/// several covariates separate together.
pub fn check_overlap(cohort: &Cohort) -> Result<()> {
    // The first category of a text column has no indicator, but the others add up to its opposite.
    let mut columns: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for Covariate { name, values } in &cohort.covariates {
        if let Some((column, _)) = name.split_once('=') {
            let sum = columns
                .entry(column)
                .or_insert_with(|| vec![0.0; values.len()]);
            add_multiple(sum, 1.0, values);
        }
    }
    let own =
        (cohort.covariates.iter()).map(|covariate| (covariate.name.as_str(), &covariate.values));
    let mut all = own.chain(columns.iter().map(|(&column, sum)| (column, sum)));
    let separating = all.find(|(_, values)| {
        let mut ranges = [(f64::INFINITY, f64::NEG_INFINITY); 2];
        for (&x, &case) in values.iter().zip(&cohort.outcome) {
            let (low, high) = &mut ranges[usize::from(case)];
            (*low, *high) = (low.min(x), high.max(x));
        }
        let [controls, cases] = ranges;
        // Both hold only for a constant.
        (controls.1 <= cases.0) != (cases.1 <= controls.0)
    });
    match separating {
        Some((name, _)) => Err(Error::NotConverged(format!(
            "covariate '{name}' separates cases from controls; leave it out"
        ))),
        None => Ok(()),
    }
}
