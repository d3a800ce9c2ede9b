//! The readers, statistics and circuit, through the library's public interface.

mod circuit;
mod genotypes;
mod people;
mod report;
mod statistics;
#[path = "../support/mod.rs"]
mod support;

use chimera_gwas::cohort::{Cohort, MISSING_CALL};
use chimera_gwas::synthetic::Synthetic;

use self::support::{Study, assert_contains, with_calls};

/// Ten people, alternately case and control, so that a `.bed` block ends in padding.
fn small() -> Cohort {
    let recipe = Synthetic {
        people: 10,
        variants: 4,
        covariates: 2,
        case_fraction: 0.5,
        ..<_>::default()
    };
    with_calls(recipe.generate(), |variant, person, call| {
        match (variant, person) {
            (1, 9) => MISSING_CALL,
            _ => call,
        }
    })
}

#[track_caller]
fn assert_refused(study: &Study, flags: &str, message: &str) {
    assert_contains(&study.load(flags).unwrap_err().to_string(), message);
}

/// Loads a cohort, and checks that the notes have each of `notes`.
#[track_caller]
fn load_noting(study: &Study, flags: &str, notes: &[&str]) -> Cohort {
    let loaded = study.load(flags).unwrap();
    notes
        .iter()
        .for_each(|note| assert_contains(&loaded.notes.join("\n"), note));
    loaded.cohort
}
