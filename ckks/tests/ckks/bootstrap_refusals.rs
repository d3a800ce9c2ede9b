//! What a bootstrap refuses, all of it before any work.

use chimera_ckks::{
    Bits, Bootstrap, BootstrapSpec, Error, Evaluator, KeyPlan, Operation, SecretKey, Security,
    Series, Spec,
};
use chimera_torus::Error as TorusError;

use crate::bootstrap::parameters_for;
use crate::support::assert_refused;

fn coarse() -> BootstrapSpec {
    BootstrapSpec::refresh(1.0, Bits(8)).with_slots(2)
}

#[test]
fn a_missing_key_too_few_levels_and_a_foreign_key_are_named() {
    let parameters = parameters_for(15, 0, &[&coarse()]);
    let bootstrap = Bootstrap::new(&parameters, &coarse()).unwrap();
    let secret = SecretKey::generate(&parameters).unwrap();
    let x = secret.encrypt(&[0.5]).unwrap();
    let server = |plan: &KeyPlan| Evaluator::encrypted(secret.evaluation_keys(plan).unwrap());
    for lacking in [Operation::Raise, Operation::Multiplication] {
        let mut plan = bootstrap.keys().clone();
        plan.needs.retain(|need| need.0 != lacking);
        assert_refused!(
            bootstrap.apply(&server(&plan), &x),
            Error::MissingBootstrapKey { operation } if operation == lacking.to_string()
        );
    }
    let keyless = server(&KeyPlan::default());
    assert_refused!(
        bootstrap.prepare(&keyless),
        Error::MissingBootstrapKey { .. }
    );
    assert_refused!(
        bootstrap.apply_batch(&keyless, &[&x, &secret.encrypt_at(&[0.5], 0).unwrap()]),
        Error::TooFewLevels {
            needed: 1,
            available: 0
        }
    );
    let foreign = SecretKey::generate(&parameters)
        .unwrap()
        .encrypt(&[0.5])
        .unwrap();
    assert_refused!(
        bootstrap.apply(&keyless, &foreign),
        Error::Torus(TorusError::ForeignKey { .. })
    );
    let other = Evaluator::traced(&Spec::new(3, 40.0).build().unwrap());
    assert_refused!(
        bootstrap.apply(&other, &other.input(3).unwrap()),
        Error::ForeignParameters
    );
}

#[test]
fn parameters_that_were_not_made_for_it_are_refused() {
    let refusal = |parameters, spec: &BootstrapSpec| match Bootstrap::new(parameters, spec) {
        Err(Error::UnsuitedToBootstrap { what, .. }) => what,
        other => panic!("{other:?}"),
    };
    let plain = Spec::new(5, 40.0).with_log_degree(16).build().unwrap();
    assert!(refusal(&plain, &coarse()).contains("reserve"));
    let fine = BootstrapSpec::refresh(1.0, Bits(20));
    let parameters = parameters_for(16, 4, &[&fine]);
    assert!(refusal(&parameters, &fine.clone().with_output_level(5)).contains("output level"));
    assert!(refusal(&parameters, &BootstrapSpec::refresh(1e4, Bits(-4))).contains("headroom"));
    assert_refused!(
        Bootstrap::new(&parameters, &fine.with_output_level(8)),
        Error::TooFewLevels {
            needed: 8,
            available: 7
        }
    );
}

#[test]
fn a_sparse_secret_is_refused_where_it_would_be_weak() {
    let small = Spec::new(3, 30.0).with_log_degree(14).build().unwrap();
    assert_refused!(
        Bootstrap::new(&small, &coarse()),
        Error::Torus(TorusError::InsecureSparseSecret { limit: 77, .. })
    );
    let mut plan = KeyPlan::default();
    plan.needs
        .insert((Operation::Raise, chimera_ckks::Reach::Level(3)));
    assert_refused!(
        SecretKey::generate(&small).unwrap().evaluation_keys(&plan),
        Error::Torus(TorusError::InsecureSparseSecret { .. })
    );
    let strong = Spec {
        security: Security::Bits192,
        ..Spec::new(1, 35.0)
    };
    assert_refused!(
        strong.for_bootstraps(&[&coarse()]),
        Error::Torus(TorusError::InsecureSparseSecret { security: 192, .. })
    );
    assert_refused!(
        Spec::new(15, 35.0)
            .with_log_degree(15)
            .for_bootstraps(&[&coarse()]),
        Error::Torus(TorusError::Insecure { .. })
    );
}

#[test]
fn impossible_requests_are_refused() {
    for given in [0, 1, 257, 65_536] {
        assert_refused!(
            Series::table(&vec![0u8; given]),
            Error::TableSize { most: 256, .. }
        );
    }
    assert_refused!(
        Series::table(&[0.0, f64::NAN]),
        Error::NotFinite { index: 1 }
    );
    for (range, degree) in [
        (1.0..=1.0, 3),
        (0.0..=f64::INFINITY, 3),
        (0.0..=1.0, 0),
        (0.0..=1.0, usize::MAX),
    ] {
        assert_refused!(Series::fit(f64::exp, range, degree), Error::Invalid(_));
    }
    assert_refused!(Series::fit(f64::ln, -1.0..=1.0, 3), Error::Invalid(_));

    let plan = |spec: BootstrapSpec| Spec::new(1, 35.0).for_bootstraps(&[&spec]);
    let table = |len: usize| Series::table(&(0..len as u32).collect::<Vec<_>>()).unwrap();
    for bound in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_refused!(
            plan(BootstrapSpec::refresh(bound, Bits(8))),
            Error::Invalid(_)
        );
    }
    for bits in [41, i32::MAX] {
        assert_refused!(
            plan(BootstrapSpec::refresh(1.0, Bits(bits))),
            Error::PrecisionOutOfReach { .. }
        );
        assert_refused!(
            plan(BootstrapSpec::lookup(&[table(256)], Bits(bits))),
            Error::PrecisionOutOfReach { .. }
        );
    }
    assert_refused!(
        plan(BootstrapSpec::refresh(1e-30, Bits(8))),
        Error::PrecisionOutOfReach { .. }
    );
    assert_refused!(
        plan(BootstrapSpec::refresh(1.0, Bits(30)).with_slots(8)),
        Error::Invalid(_)
    );
    assert_refused!(plan(BootstrapSpec::lookup(&[], Bits(8))), Error::Invalid(_));
    assert_refused!(
        plan(BootstrapSpec::lookup(&[table(4), table(8)], Bits(8))),
        Error::Invalid(_)
    );
    assert_refused!(
        plan(coarse().with_slots(usize::MAX)),
        Error::TooManyValues { .. }
    );
    assert_refused!(plan(coarse().with_slots(0)), Error::Invalid(_));
    assert_refused!(
        Spec::new(1, f64::NAN).for_bootstraps(&[&coarse()]),
        Error::Invalid(_)
    );
    assert_refused!(
        plan(coarse().with_output_level(5)),
        Error::TooFewLevels { .. }
    );
}
