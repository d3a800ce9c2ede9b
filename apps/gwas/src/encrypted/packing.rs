//! The data owner's side: from a cohort to the vectors that it encrypts.

use std::ops::Range;

use chimera_ckks::Complex64;
use rayon::prelude::*;

use super::plan::{Plan, Ring};
use crate::cohort::Cohort;
use crate::design::Design;
use crate::{Finding, Untestable};

/// The share of cases to two significant digits of the rarer class, which is all that is public.
pub fn declared_case_fraction(cohort: &Cohort) -> f64 {
    let exact = cohort.cases() as f64 / cohort.people() as f64;
    let step = 10f64.powf(exact.min(1.0 - exact).log10().floor() - 1.0);
    (exact / step).round() * step
}

/// `value(person, slot)` for one tile, repeated through the fit's slots.
fn tile(plan: &Plan, tile: usize, value: impl Fn(usize, usize) -> f64) -> Vec<Complex64> {
    let layout = &plan.layout;
    let slot = |slot: usize| match tile * layout.tile + slot % layout.tile {
        person if person < layout.people => value(person, slot).into(),
        _ => Complex64::ZERO,
    };
    (0..plan.parameters(Ring::Fit).slots()).map(slot).collect()
}

/// y − f, for one tile.
pub fn outcome(plan: &Plan, cohort: &Cohort, index: usize) -> Vec<Complex64> {
    tile(plan, index, |person, _| {
        (f64::from(cohort.outcome[person]) - plan.case_fraction) / plan.units.step_residual
    })
}

/// A diagonal of X with orthonormal columns, for one tile.
pub fn covariates(plan: &Plan, design: &Design, index: usize, diagonal: usize) -> Vec<Complex64> {
    let length = (plan.layout.people as f64).sqrt();
    tile(plan, index, |person, slot| {
        let column = design.columns.get((slot + diagonal) % plan.layout.width);
        column.map_or(0.0, |column| column[person] / length)
    })
}

/// A block of variants, each residualised and scaled to norm 1.
pub struct Block<'a> {
    plan: &'a Plan,
    /// Variant by variant. Single precision is far finer than the encryption's noise.
    dosages: Vec<f32>,
    /// What each variant was divided by. The key holder needs it, and the server never has it.
    norms: Vec<Result<f64, Untestable>>,
}

impl<'a> Block<'a> {
    pub fn new(plan: &'a Plan, cohort: &Cohort, design: &Design, variants: Range<usize>) -> Self {
        let people = cohort.people();
        let mut dosages = vec![0.0; people * variants.len()];
        let normalise = |exact: &mut Vec<f64>, (out, variant): (&mut [f32], usize)| {
            cohort.dosages(variant, exact);
            let norm = design.residualise(exact)?;
            let factor = (norm * plan.units.dosage).recip();
            (out.iter_mut().zip(exact)).for_each(|(out, dosage)| *out = (*dosage * factor) as f32);
            Ok(norm)
        };
        let rows = dosages.par_chunks_mut(people).zip(variants);
        let norms = rows.map_init(|| vec![0.0; people], normalise).collect();
        Self {
            plan,
            dosages,
            norms,
        }
    }

    /// Diagonal `giant + baby` of the dosages and of their squares, rotated back by `giant` so that
    /// the server need not. A slot holds half of each of two people's values, as the server takes
    /// real parts by adding the conjugate.
    pub fn diagonal(&self, tile: usize, giant: usize, baby: usize) -> [Vec<Complex64>; 2] {
        let (layout, slots) = (&self.plan.layout, self.plan.block());
        let pair = |slot: usize| {
            let variant = (slot + slots - giant) % slots;
            let [first, second] = [0, layout.pairs()].map(|half| {
                let person = tile * layout.tile + (slot + baby + half) % layout.tile;
                let present = variant < self.norms.len() && person < layout.people;
                if present {
                    f64::from(self.dosages[variant * layout.people + person])
                } else {
                    0.0
                }
            });
            (
                Complex64::new(first, second) / 2.0,
                Complex64::new(first * first, second * second) / 2.0,
            )
        };
        (0..slots).map(pair).unzip().into()
    }

    /// The slots that hold a testable variant.
    pub fn testable(&self) -> Vec<usize> {
        let slots = 0..self.norms.len();
        slots.filter(|&slot| self.norms[slot].is_ok()).collect()
    }

    /// The findings, from the decrypted scores and those variances that are at least `least`.
    pub fn scores(&self, u: &[f64], v: &[f64], least: f64) -> Vec<Finding> {
        let units = self.plan.units;
        self.findings(|slot, norm| match v[slot] {
            v if v < least => Finding::Untestable(Untestable::Unresolved),
            v => Finding::Score {
                u: u[slot] * units.residual * units.dosage * norm,
                v: v * units.variance() * norm * norm,
            },
        })
    }

    /// The findings, from a decrypted verdict for each testable slot.
    pub fn hits(&self, verdicts: Vec<bool>) -> Vec<Finding> {
        let mut verdicts = verdicts.into_iter();
        self.findings(|_, _| Finding::Hit(verdicts.next().expect("a verdict for each slot")))
    }

    fn findings(&self, mut finding: impl FnMut(usize, f64) -> Finding) -> Vec<Finding> {
        (self.norms.iter().enumerate())
            .map(|(slot, norm)| norm.map_or_else(Finding::Untestable, |norm| finding(slot, norm)))
            .collect()
    }
}
