//! The encrypted algorithm across shapes of study. Most runs are simulated, which keeps the
//! approximations and the noise; `tests/cli.rs` encrypts the usual shape.

use chimera_apps_common::Progress;
use chimera_gwas::cohort::{Cohort, Covariate};
use chimera_gwas::design::Design;
use chimera_gwas::synthetic::Synthetic;
use chimera_gwas::{Error, Finding, Request, Result, Reveal, Untestable, encrypted, plaintext};

use crate::support::{assert_close, assert_contains, plaintext_z, with_calls};

const SIMULATED: Request = Request {
    reveal: Reveal::Stats,
    simulate: true,
    security_bits: 128,
};
const ENCRYPTED: Request = Request {
    simulate: false,
    ..SIMULATED
};

fn cohort(people: usize, covariates: usize, case_fraction: f64, covariate_effect: f64) -> Cohort {
    let recipe = Synthetic {
        people,
        variants: 40,
        covariates,
        case_fraction,
        covariate_effect,
        // Larger studies would give a planted variant a Z far beyond any threshold.
        planted_hits: if people <= 600 { 2 } else { 0 },
        seed: people as u64,
    };
    recipe.generate()
}

fn analyse(cohort: &Cohort, request: Request) -> Result<Vec<Finding>> {
    let design = Design::new(cohort)?;
    encrypted::analyse(cohort, &design, &request, &Progress::hidden()).map(|run| run.0)
}

/// Z within 0.02, and the variance within 1%, which with Z fixes BETA and SE.
#[track_caller]
fn assert_matches_plaintext(cohort: &Cohort, request: Request) {
    let found = analyse(cohort, request).unwrap();
    let z: Vec<_> = found.iter().map(Finding::z).collect();
    assert_close(&z, &plaintext_z(cohort), 0.02);
    let expected = plaintext::score_test(cohort, &Design::new(cohort).unwrap()).unwrap();
    for pair in found.into_iter().zip(expected) {
        match pair {
            (Finding::Score { v, .. }, Finding::Score { v: exact, .. }) => {
                assert!((v / exact - 1.0).abs() < 0.01, "{pair:?}");
            }
            (found, expected) => assert_eq!(found, expected),
        }
    }
}

#[test]
fn any_number_of_people() {
    for people in [6, 31, 256, 257, 4097, 30_000] {
        assert_matches_plaintext(
            &cohort(people, usize::from(people > 6), 0.5, 0.2),
            SIMULATED,
        );
    }
}

#[test]
fn any_number_of_covariates() {
    for covariates in [0, 1, 2, 4, 7, 16] {
        assert_matches_plaintext(&cohort(3000, covariates, 0.45, 0.05), SIMULATED);
    }
}

#[test]
fn rare_and_common_outcomes_and_strong_covariates() {
    for (people, case_fraction, effect) in [
        (5000, 0.02, 0.2),
        (5000, 0.02, 1.0),
        (8000, 0.002, 0.1),
        (2000, 0.9, 0.8),
        (500, 0.5, 1.2),
    ] {
        assert_matches_plaintext(&cohort(people, 3, case_fraction, effect), SIMULATED);
    }
}

/// The first `size` people are a group with `cases` cases, who alone carry the first variant.
fn with_group(people: usize, case_fraction: f64, size: usize, cases: usize) -> Cohort {
    let mut cohort = cohort(people, 1, case_fraction, 0.1);
    (0..size).for_each(|person| cohort.outcome[person] = person < cases);
    cohort.covariates.push(Covariate {
        name: "group".into(),
        values: (0..people).map(|person| f64::from(person < size)).collect(),
    });
    with_calls(cohort, |variant, person, call| match variant {
        0 => u8::from(person < cases.min(5)),
        _ => call,
    })
}

#[test]
fn a_small_group_is_fitted_as_closely_as_the_rest() {
    for (people, case_fraction, size, cases) in [
        (4000, 0.5, 30, 5),
        (16_000, 0.5, 40, 1),
        (4000, 0.05, 200, 40),
        (4000, 0.02, 400, 48),
        (4000, 0.02, 40, 20),
    ] {
        assert_matches_plaintext(&with_group(people, case_fraction, size, cases), SIMULATED);
    }
}

#[test]
fn a_first_category_that_separates_is_named() {
    let mut cohort = with_group(400, 0.5, 3, 3);
    let indicator = |level: usize| Covariate {
        name: format!("site={level}"),
        values: (0..400)
            .map(|i| f64::from(i >= 3 && i / 2 % 2 == level))
            .collect(),
    };
    cohort.covariates = vec![indicator(0), indicator(1)];
    let message = plaintext::check_overlap(&cohort).unwrap_err().to_string();
    assert_contains(&message, "'site' separates");
}

#[test]
fn a_variance_below_the_noise_gives_no_number_and_no_hit() {
    // The first variant has one carrier: a control whose log-odds are about −10.
    let mut cohort = cohort(2000, 1, 0.1, 1.0);
    let carrier = cohort.outcome.iter().position(|&case| !case).unwrap();
    cohort.covariates[0].values[carrier] = -8.0;
    let cohort = with_calls(cohort, |variant, person, call| match variant {
        0 => u8::from(person == carrier),
        _ => call,
    });
    let found = analyse(&cohort, SIMULATED).unwrap();
    assert_eq!(found[0], Finding::Untestable(Untestable::Unresolved));
    assert!(found[1..].iter().all(|finding| finding.z().is_some()));
    for z_threshold in [0.1, 1.96, 5.45] {
        let reveal = Reveal::Hits { z_threshold };
        let found = analyse(
            &cohort,
            Request {
                reveal,
                ..SIMULATED
            },
        )
        .unwrap();
        assert_eq!(found[0], Finding::Hit(false));
    }
}

#[test]
fn strong_covariates_are_fitted_without_a_bootstrap_at_192_bits() {
    let request = Request {
        security_bits: 192,
        ..SIMULATED
    };
    assert_matches_plaintext(&cohort(500, 3, 0.3, 0.8), request);
}

#[test]
fn several_tiles_of_people_encrypted() {
    assert_matches_plaintext(&cohort(4200, 1, 0.5, 0.2), ENCRYPTED);
}

#[test]
fn several_blocks_of_variants_encrypted_at_256_bits() {
    let recipe = Synthetic {
        people: 40,
        variants: 8200,
        covariates: 1,
        ..<_>::default()
    };
    let request = Request {
        security_bits: 256,
        ..ENCRYPTED
    };
    assert_matches_plaintext(&recipe.generate(), request);
}

#[test]
fn a_fit_is_right_or_refused_as_covariates_approach_separation() {
    let mut refused = 0;
    for effect in [0.5, 1.5, 2.0, 2.5, 3.0, 4.0] {
        let cohort = cohort(400, 1, 0.3, effect * 1.5);
        match analyse(&cohort, SIMULATED) {
            Err(Error::NotConverged(_)) => refused += 1,
            _ => assert_matches_plaintext(&cohort, SIMULATED),
        }
    }
    assert!((1..5).contains(&refused), "{refused}");
}

#[test]
fn one_person_far_outside_the_range_is_right_or_refused() {
    for outlier in [8.0, 15.0, 30.0, 1000.0] {
        let mut cohort = cohort(1000, 1, 0.5, 0.6);
        let case = cohort.outcome.iter().position(|&case| case).unwrap();
        cohort.covariates[0].values[case] = outlier;
        match analyse(&cohort, SIMULATED) {
            Err(Error::NotConverged(_)) => assert!(outlier > 15.0),
            _ => assert_matches_plaintext(&cohort, SIMULATED),
        }
    }
}

#[test]
fn hits_are_right_away_from_any_threshold() {
    for (people, effect) in [(300, 0.2), (500, 1.0), (20_000, 0.2)] {
        let cohort = cohort(people, 1, 0.4, effect);
        for z_threshold in [0.3, 1.96, 5.45, 37.0] {
            let reveal = Reveal::Hits { z_threshold };
            let found = analyse(
                &cohort,
                Request {
                    reveal,
                    ..SIMULATED
                },
            )
            .unwrap();
            for (found, z) in found.into_iter().zip(plaintext_z(&cohort)) {
                let margin = z.unwrap().abs() - z_threshold;
                // The sign's step can hide a hit just above the threshold, and never makes one.
                let hidden = margin * (margin + 2.0 * z_threshold) < 1e-5 * people as f64;
                let right = found == Finding::Hit(margin > 0.0) || (margin > 0.0 && hidden);
                assert!(right || margin.abs() < 0.05, "{found:?} at {margin}");
            }
        }
    }
}

#[test]
fn a_study_past_the_limits_is_refused() {
    let message = |cohort, request| analyse(&cohort, request).unwrap_err().to_string();
    assert_contains(
        &message(cohort(100, 32, 0.5, 0.0), ENCRYPTED),
        "32 covariates are more than the limit of 31",
    );
    assert_contains(
        &message(cohort(8193, 16, 0.5, 0.0), ENCRYPTED),
        "8193 people are more than the limit of 8192 for 16 covariates",
    );
    let request = Request {
        reveal: Reveal::Hits { z_threshold: 2.0 },
        security_bits: 192,
        ..ENCRYPTED
    };
    assert_contains(
        &message(cohort(100, 1, 0.5, 0.0), request),
        "needs --security 128",
    );
}
