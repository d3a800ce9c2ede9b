//! Generated cohorts with known associations, for the demo and for tests.

use std::f64::consts::TAU;

use chacha20::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::cohort::{Cohort, Covariate, Variant};

/// The allele frequency of a planted variant among controls.
const PLANTED_FREQUENCY: f64 = 0.25;
/// The odds ratio of a planted variant, per allele: about Z = 7 among 500 people.
const PLANTED_ODDS_RATIO: f64 = 2.8;

/// A recipe for a case-control cohort. The default is the demo's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Synthetic {
    /// The number of people.
    pub people: usize,
    /// The number of independent variants, in Hardy–Weinberg equilibrium.
    pub variants: usize,
    /// The number of independent normal covariates.
    pub covariates: usize,
    /// The share of cases, met to the nearest person.
    pub case_fraction: f64,
    /// Each covariate's log odds ratio per standard deviation, alternating in sign.
    pub covariate_effect: f64,
    /// The number of variants that affect the outcome.
    pub planted_hits: usize,
    /// The same seed gives the same cohort.
    pub seed: u64,
}

impl Default for Synthetic {
    fn default() -> Self {
        Self {
            people: 500,
            variants: 4000,
            covariates: 3,
            case_fraction: 0.45,
            covariate_effect: 0.2,
            planted_hits: 5,
            seed: 1,
        }
    }
}

impl Synthetic {
    /// The indices of the variants that affect the outcome, evenly spread.
    pub fn planted(&self) -> Vec<usize> {
        let hits = self.planted_hits.min(self.variants);
        (0..hits)
            .map(|hit| (2 * hit + 1) * self.variants / (2 * hits))
            .collect()
    }

    /// Draws the cohort.
    ///
    /// The outcome comes first and the rest is drawn given it. Shifting a normal by β, or an
    /// allele's odds by e^β, in cases alone is exactly a logistic model with coefficient β.
    pub fn generate(&self) -> Cohort {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let cases_among = |people: usize| (people as f64 * self.case_fraction).round();
        let outcome: Vec<bool> = (0..self.people)
            .map(|i| cases_among(i + 1) > cases_among(i))
            .collect();

        let covariates = (0..self.covariates)
            .map(|index| {
                let shift = self.covariate_effect * if index % 2 == 0 { 1.0 } else { -1.0 };
                let draw = |&case| standard_normal(&mut rng) + if case { shift } else { 0.0 };
                let values = outcome.iter().map(draw).collect();
                Covariate {
                    name: format!("x{}", index + 1),
                    values,
                }
            })
            .collect();

        let planted = self.planted();
        let mut calls = Vec::with_capacity(self.people * self.variants);
        for index in 0..self.variants {
            let frequencies = if planted.contains(&index) {
                let odds = PLANTED_ODDS_RATIO * PLANTED_FREQUENCY / (1.0 - PLANTED_FREQUENCY);
                [PLANTED_FREQUENCY, odds / (1.0 + odds)]
            } else {
                [rng.random_range(0.05..0.5); 2]
            };
            calls.extend(outcome.iter().map(|&case| {
                let frequency = frequencies[usize::from(case)];
                u8::from(rng.random_bool(frequency)) + u8::from(rng.random_bool(frequency))
            }));
        }
        let variants = (0..self.variants)
            .map(|index| self.variant(index))
            .collect();
        Cohort::new(outcome, covariates, variants, calls)
    }

    fn variant(&self, index: usize) -> Variant {
        let (chromosome, position) = (1 + 22 * index / self.variants, 1000 * (index as u64 + 1));
        Variant {
            id: format!("chr{chromosome}_{position}"),
            chromosome: Some(chromosome.to_string()),
            position: Some(position),
            reference: Some("A".into()),
            alternate: Some("G".into()),
        }
    }
}

/// Box–Muller.
fn standard_normal(rng: &mut ChaCha8Rng) -> f64 {
    let radius = (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt();
    radius * (TAU * rng.random::<f64>()).cos()
}
