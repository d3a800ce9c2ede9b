//! Whitening, the plaintext score test and the generator.

use chimera_gwas::cohort::{Cohort, Covariate, MISSING_CALL};
use chimera_gwas::design::{Design, Dropped};
use chimera_gwas::synthetic::Synthetic;
use chimera_gwas::{Error, Finding, Result, Untestable, plaintext};

use crate::support::{assert_close, assert_contains, plaintext_z, with_calls};

const PEOPLE: usize = 203;

fn cohort(covariates: usize) -> Cohort {
    Synthetic {
        people: PEOPLE,
        variants: 20,
        covariates,
        ..<_>::default()
    }
    .generate()
}

fn covariate(name: &str, value: impl Fn(usize) -> f64) -> Covariate {
    Covariate {
        name: name.into(),
        values: (0..PEOPLE).map(value).collect(),
    }
}

fn findings(cohort: &Cohort) -> Result<Vec<Finding>> {
    plaintext::score_test(cohort, &Design::new(cohort)?)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn the_design_is_white_and_residuals_are_orthogonal_to_it() {
    let cohort = cohort(3);
    let design = Design::new(&cohort).unwrap();
    assert_eq!(
        (design.columns.len(), &design.columns[0][..]),
        (4, &[1.0; PEOPLE][..])
    );
    let mut dosages = vec![0.0; PEOPLE];
    cohort.dosages(0, &mut dosages);
    let norm = design.residualise(&mut dosages).unwrap();
    assert!((norm * norm - dot(&dosages, &dosages)).abs() < 1e-10);
    for (i, a) in design.columns.iter().enumerate() {
        assert!(dot(a, &dosages).abs() < 1e-10);
        for (j, b) in design.columns.iter().enumerate() {
            assert!((dot(a, b) - f64::from(i == j) * PEOPLE as f64).abs() < 1e-10);
        }
    }
}

/// With strata as the only covariate, each stratum's fitted p is its share of cases, and the score
/// test is the stratified Cochran–Armitage trend test.
#[test]
fn the_score_matches_the_closed_form_for_strata() {
    let mut cohort = cohort(0);
    let stratum: Vec<bool> = (0..PEOPLE)
        .map(|i| i % 3 == 0 || (cohort.outcome[i] && i % 2 == 0))
        .collect();
    cohort
        .covariates
        .push(covariate("stratum", |i| f64::from(stratum[i])));
    for (variant, finding) in findings(&cohort).unwrap().into_iter().enumerate() {
        let (mut score, mut variance) = (0.0, 0.0);
        for level in [false, true] {
            let (s, y): (Vec<f64>, Vec<f64>) = (0..PEOPLE)
                .filter(|&i| stratum[i] == level)
                .map(|i| {
                    (
                        f64::from(cohort.calls(variant)[i]),
                        f64::from(cohort.outcome[i]),
                    )
                })
                .unzip();
            let (n, copies) = (s.len() as f64, s.iter().sum::<f64>());
            let p = y.iter().sum::<f64>() / n;
            score += dot(&s, &y) - p * copies;
            variance += p * (1.0 - p) * (dot(&s, &s) - copies * copies / n);
        }
        let Finding::Score { u, v } = finding else {
            panic!("{finding:?}")
        };
        assert!(
            (u - score).abs() < 1e-10 && (v - variance).abs() < 1e-10,
            "{u} {v}"
        );
    }
}

#[test]
fn the_units_of_the_covariates_do_not_matter() {
    let mut scaled = cohort(3);
    let units = [(1e200, 0.0), (1e-200, 0.0), (1.0, 1e6)];
    for (covariate, (factor, shift)) in scaled.covariates.iter_mut().zip(units) {
        covariate
            .values
            .iter_mut()
            .for_each(|x| *x = *x * factor + shift);
    }
    assert_close(&plaintext_z(&scaled), &plaintext_z(&cohort(3)), 1e-8);
}

#[test]
fn redundant_covariates_are_dropped_by_name() {
    let batch = |b: usize| covariate(&format!("batch{b}"), |i| f64::from(i % 3 == b));
    let mut lean = cohort(1);
    lean.covariates.extend([batch(0), batch(1)]);
    let mut full = lean.clone();
    full.covariates.extend([
        batch(2),
        covariate("year", |_| 2018.1),
        covariate("zero", |_| 0.0),
    ]);
    let expected = [
        Dropped::Redundant("batch2".into()),
        Dropped::Constant("year".into()),
        Dropped::Constant("zero".into()),
    ];
    assert_eq!(Design::new(&full).unwrap().dropped, expected);
    assert_close(&plaintext_z(&full), &plaintext_z(&lean), 1e-12);
}

#[test]
fn untestable_variants_have_a_reason_and_the_rest_go_on() {
    let mut cohort = with_calls(cohort(1), |variant, person, call| match (variant, person) {
        (0, 7) | (1, _) => MISSING_CALL,
        (0, _) => 1,
        _ => call,
    });
    let copy = covariate("copy", |i| 5.0 - 3.0 * f64::from(cohort.calls(3)[i]));
    cohort.covariates.push(copy);
    let findings = findings(&cohort).unwrap();
    let reasons = [
        Untestable::Constant,
        Untestable::AllMissing,
        Untestable::Collinear,
    ];
    assert_eq!(
        [findings[0], findings[1], findings[3]],
        reasons.map(Finding::Untestable)
    );
    assert_eq!(findings.iter().filter_map(Finding::z).count(), 17);

    let mut dosages = vec![0.0; PEOPLE];
    cohort.dosages(1, &mut dosages);
    Design::new(&cohort)
        .unwrap()
        .residualise(&mut dosages)
        .unwrap_err();
    assert_eq!(dosages, [0.0; PEOPLE]);
}

#[test]
fn separation_is_an_error_that_names_the_covariate() {
    let base = cohort(1);
    let y = |i: usize| f64::from(base.outcome[i]);
    for (added, message) in [
        (
            covariate("dose", |i| y(i) + i as f64 / 1e3),
            "'dose' separates",
        ),
        (
            covariate("ward", |i| y(i) * f64::from(i < 9)),
            "'ward' separates",
        ),
        (
            covariate("sum", |i| y(i) + 3.0 * base.covariates[0].values[i]),
            "together separate",
        ),
    ] {
        let mut cohort = base.clone();
        cohort.covariates.push(added);
        assert_contains(&findings(&cohort).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_strong_covariate_with_an_outlier_is_not_separation() {
    let recipe = Synthetic {
        covariate_effect: 2.0,
        variants: 5,
        ..<_>::default()
    };
    let mut cohort = recipe.generate();
    let case = cohort.outcome.iter().position(|&case| case).unwrap();
    cohort.covariates[0].values[case] = 30.0;
    let moderate = plaintext_z(&cohort);
    cohort.covariates[0].values[case] = 3000.0;
    assert_close(&plaintext_z(&cohort), &moderate, 1e-6);
}

#[test]
fn as_many_covariates_as_people_are_refused() {
    let cohort = Synthetic {
        people: 6,
        variants: 1,
        covariates: 5,
        ..<_>::default()
    }
    .generate();
    assert!(matches!(
        findings(&cohort),
        Err(Error::TooFewPeople {
            people: 6,
            covariates: 5
        })
    ));
}

#[test]
fn the_generator_plants_hits_among_standard_normal_scores() {
    let recipe = Synthetic::default();
    let cohort = recipe.generate();
    assert_eq!((cohort.people(), cohort.cases()), (500, 225));
    assert!(cohort == recipe.generate() && cohort != Synthetic { seed: 2, ..recipe }.generate());
    let z: Vec<f64> = plaintext_z(&cohort).into_iter().flatten().collect();
    let hits: Vec<usize> = (0..z.len())
        .filter(|&variant| z[variant].abs() > 4.8)
        .collect();
    assert_eq!(hits, recipe.planted());
    let null: Vec<f64> = z.into_iter().filter(|z| z.abs() <= 4.8).collect();
    // The mean square of 3,995 standard normals has a standard deviation of 0.022.
    assert!((dot(&null, &null) / null.len() as f64 - 1.0).abs() < 0.09);
}
