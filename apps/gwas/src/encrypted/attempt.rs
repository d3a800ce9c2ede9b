//! One attempt at a study: the roles take turns, and each turn is timed.

use std::ops::Range;

use chimera_apps_common::progress::Stage;
use chimera_apps_common::{Progress, Timings};
use chimera_ckks::{Bits, Complex64, Error as CkksError, Value};
use chimera_tfhe_bridge::Sign;
use rayon::prelude::*;

use super::packing::{self, Block};
use super::plan::{Plan, Ring, VARIANCE_ERROR};
use super::roles::Roles;
use super::server::{Diagonal, Fitter, People, Scan, Scores};
use super::timed;
use crate::cohort::Cohort;
use crate::design::Design;
use crate::{Finding, Result};

/// Coarse, so that a noisy check still decrypts. The mean of its thousands of copies is fine enough
/// to compare with 1.
const CHECK_PRECISION: Bits = Bits(-1);
/// Scores are released as finely as their noise allows, which is never as fine as this.
const SCORE_PRECISION: Bits = Bits(50);
/// Signs are taken this many at a time, so that the progress bar moves.
const SIGNS_PER_STEP: usize = 64;

/// What every attempt starts from.
#[derive(Clone, Copy)]
pub struct Study<'a> {
    pub cohort: &'a Cohort,
    pub design: &'a Design,
    pub progress: &'a Progress,
}

/// The findings, or nothing if the fit fails its check. Times and sizes are added to `timings`.
pub fn attempt<R: Roles>(
    study: Study,
    plan: &Plan,
    timings: &mut Timings,
) -> Result<Option<Vec<Finding>>> {
    let stage = study.progress.stage("making keys", 1);
    let sign = timed(&mut timings.setup_s, || plan.sign())?;
    let roles = &R::new(plan, sign.as_ref(), timings)?;
    drop(stage);
    let mut turns = Turns {
        study,
        plan,
        roles,
        timings,
    };
    let Some(scan) = turns.fit()? else {
        return Ok(None);
    };

    let (variants, block) = (plan.layout.variants, plan.block());
    let steps = variants.div_ceil(block) * scan.giants().len();
    let stage = study.progress.stage("testing variants", steps);
    let mut findings = Vec::with_capacity(variants);
    for start in (0..variants).step_by(block) {
        let (block, scores) = turns.scan(&scan, start..variants.min(start + block), &stage)?;
        findings.extend(match sign.as_ref().zip(plan.threshold) {
            None => turns.reveal_scores(&block, &scores)?,
            Some((sign, threshold)) => {
                let hits_s = turns.timings.hits_s.get_or_insert_default();
                let excess = timed(hits_s, || Ok(scan.excess(&scores, threshold)?))?;
                turns.reveal_hits(&block, sign, &excess)?
            }
        });
    }
    Ok(Some(findings))
}

struct Turns<'a, R: Roles> {
    study: Study<'a>,
    plan: &'a Plan,
    roles: &'a R,
    timings: &'a mut Timings,
}

impl<'a, R: Roles> Turns<'a, R> {
    /// The owner encrypts `count` groups of (vector, level), and the server reads them in order.
    fn upload<const GROUP: usize>(
        &mut self,
        ring: Ring,
        count: usize,
        group: impl Fn(usize) -> [(Vec<Complex64>, usize); GROUP] + Sync + Send,
    ) -> Result<Vec<Value<R::Engine>>> {
        let roles = self.roles;
        let uploads: Vec<R::Upload> = timed(&mut self.timings.encrypt_s, || {
            let vectors = (0..count).into_par_iter().flat_map_iter(group);
            (vectors.map(|(values, level)| roles.encrypt(ring, &values, level))).collect()
        })?;
        self.timings.input_bytes += uploads.iter().map(R::size).sum::<u64>();
        timed(&mut self.timings.compute_s, || {
            let uploads = uploads.into_par_iter();
            uploads.map(|upload| roles.receive(ring, upload)).collect()
        })
    }

    /// The key holder opens the check as soon as there is one, so that a failed fit costs no scan.
    fn fit(&mut self) -> Result<Option<Scan<'a, R::Engine>>> {
        let Self {
            study, plan, roles, ..
        } = *self;
        let (tiles, width) = (plan.layout.tiles(), plan.layout.width);
        let top = plan.parameters(Ring::Fit).levels();
        let outcome = self.upload(Ring::Fit, tiles, |tile| {
            [(packing::outcome(plan, study.cohort, tile), top)]
        })?;
        let covariates = (0..tiles).map(|tile| {
            self.upload(Ring::Fit, width, |d| {
                [(packing::covariates(plan, study.design, tile, d), top)]
            })
        });
        let people = People {
            outcome,
            covariates: covariates.collect::<Result<_>>()?,
        };

        let deep = roles.evaluator(Ring::Fit);
        let mut fitter = Fitter::new(plan, deep, &people);
        for &steps in plan.recipe.rounds() {
            let stage = study.progress.stage("fitting the covariates", steps + 1);
            let (model, check) = timed(&mut self.timings.compute_s, || {
                Ok(fitter.round(steps, &|| stage.advance(1))?)
            })?;
            if timed(&mut self.timings.decrypt_s, || passes(roles, &check))? {
                return timed(&mut self.timings.compute_s, || {
                    Ok(Some(Scan::new(
                        plan,
                        roles.evaluator(Ring::Scan),
                        deep,
                        &model,
                    )?))
                });
            }
        }
        Ok(None)
    }

    /// Streams a block from the owner to the server, a giant step at a time.
    fn scan(
        &mut self,
        scan: &Scan<R::Engine>,
        variants: Range<usize>,
        stage: &Stage,
    ) -> Result<(Block<'a>, Scores<R::Engine>)> {
        let Self { study, plan, .. } = *self;
        let block = timed(&mut self.timings.encrypt_s, || {
            Ok(Block::new(plan, study.cohort, study.design, variants))
        })?;
        let (babies, level) = (plan.babies(), plan.scan_level());
        let mut sums = Vec::new();
        for giant in scan.giants() {
            let values = self.upload(Ring::Scan, plan.layout.tiles() * babies, |i| {
                let [dosages, squares] = block.diagonal(i / babies, giant, i % babies);
                [(dosages, level), (squares, level - 1)]
            })?;
            let diagonals: &[Diagonal<_>] = values.as_chunks().0;
            sums = timed(&mut self.timings.compute_s, || {
                Ok(scan.advance(&sums, giant, diagonals)?)
            })?;
            stage.advance(1);
        }
        let scores = timed(&mut self.timings.compute_s, || Ok(scan.scores(&sums)?))?;
        Ok((block, scores))
    }

    fn reveal_scores(&mut self, block: &Block, scores: &Scores<R::Engine>) -> Result<Vec<Finding>> {
        timed(&mut self.timings.decrypt_s, || {
            let decrypt = |value, precision| self.roles.decrypt(Ring::Scan, value, precision);
            let finest = |value| match decrypt(value, SCORE_PRECISION) {
                Err(CkksError::PrecisionUnavailable { available, .. }) => {
                    decrypt(value, Bits(available)).map(|values| (values, available))
                }
                other => other.map(|values| (values, SCORE_PRECISION.0)),
            };
            let ((u, _), (v, bits)) = (finest(&scores.u)?, finest(&scores.v)?);
            let least = (self.plan.least_variance()).max(f64::from(-bits).exp2() / VARIANCE_ERROR);
            Ok(block.scores(&u, &v, least))
        })
    }

    /// Only the signs of `excess` reach the key holder.
    fn reveal_hits(
        &mut self,
        block: &Block,
        sign: &Sign,
        excess: &Value<R::Engine>,
    ) -> Result<Vec<Finding>> {
        let (roles, slots) = (self.roles, block.testable());
        let stage = self.study.progress.stage("comparing in TFHE", slots.len());
        let verdicts = timed(self.timings.hits_s.get_or_insert_default(), || {
            let values = sign.to_torus(roles.evaluator(Ring::Scan), excess)?;
            let compare = |slots: &[usize]| {
                (roles.compare(sign, &values, slots)).inspect(|_| stage.advance(slots.len()))
            };
            (slots.chunks(SIGNS_PER_STEP).map(compare)).collect::<Result<Vec<_>>>()
        })?;
        timed(&mut self.timings.decrypt_s, || {
            let opened = verdicts.into_iter().map(|verdicts| roles.open(verdicts));
            Ok(block.hits(opened.collect::<Result<Vec<_>>>()?.concat()))
        })
    }
}

fn passes<R: Roles>(roles: &R, check: &Value<R::Engine>) -> Result<bool> {
    match roles.decrypt(Ring::Fit, check, CHECK_PRECISION) {
        Ok(copies) => Ok((copies.iter().sum::<f64>() / copies.len() as f64).abs() < 1.0),
        // A value that leaves its polynomial's interval grows until it overflows.
        Err(CkksError::PrecisionUnavailable { .. } | CkksError::Overflow { .. }) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
