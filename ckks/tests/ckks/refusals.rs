//! What a caller can get wrong gives a typed error, and never a panic.

use chimera_ckks::{
    Bits, Complex64, Error, Evaluator, KeyPlan, Plaintext, SecretKey, Security, Spec,
};
use chimera_torus::Error as TorusError;

use crate::support::{Setup, assert_refused, standard};

#[test]
fn a_foreign_key_is_named() {
    let (ours, theirs) = (
        Setup::multiplying(&standard()),
        Setup::multiplying(&standard()),
    );
    let (server, x, foreign) = (&ours.server, ours.input(1, 3).1, theirs.input(1, 3).1);
    let plain = Plaintext::new(&ours.parameters, &[1.0]).unwrap();
    let errors = [
        ours.secret.decrypt(&foreign, Bits(8)).err(),
        server.add(&x, &foreign).err(),
        server.sub(&foreign, &x).err(),
        server.mul(&x, &foreign).err(),
        server.mul(&foreign, &foreign).err(),
        server.add_constant(&foreign, 1.0).err(),
        server.mul_constant(&foreign, 1.0).err(),
        server.mul_plain(&foreign, &plain).err(),
        server.rotate(&foreign, 0).err(),
        server.lower(&foreign, 3).err(),
        server.add_all([foreign.clone()]).err(),
    ];
    for (index, error) in errors.into_iter().enumerate() {
        let Some(error @ Error::Torus(TorusError::ForeignKey { .. })) = error else {
            panic!("call {index} gave {error:?}");
        };
        for setup in [&ours, &theirs] {
            assert!(
                error
                    .to_string()
                    .contains(&setup.secret.rlwe().id().to_string())
            );
        }
    }
}

#[test]
fn foreign_parameters_are_refused() {
    let ours = Setup::multiplying(&standard());
    let theirs = Setup::multiplying(&Spec::new(5, 30.0).build().unwrap());
    let (server, x, foreign) = (&ours.server, ours.input(1, 3).1, theirs.input(1, 5).1);
    let plain = Plaintext::new(&theirs.parameters, &[1.0]).unwrap();
    assert_refused!(
        ours.secret.decrypt(&foreign, Bits(8)),
        Error::ForeignParameters
    );
    assert_refused!(server.add(&foreign, &x), Error::ForeignParameters);
    assert_refused!(server.mul(&foreign, &foreign), Error::ForeignParameters);
    assert_refused!(server.add_constant(&foreign, 1.0), Error::ForeignParameters);
    assert_refused!(server.add_plain(&x, &plain), Error::ForeignParameters);
    assert_refused!(server.mul_plain(&x, &plain), Error::ForeignParameters);
    let simulated = Evaluator::simulated(&theirs.parameters, 1)
        .input(&[1.0], 5)
        .unwrap();
    let simulator = Evaluator::simulated(&ours.parameters, 1);
    assert_refused!(
        simulator.output(&simulated, Bits(8)),
        Error::ForeignParameters
    );
}

#[test]
fn one_multiplication_too_many_is_refused_with_both_depths() {
    let setup = Setup::multiplying(&standard());
    let (server, top) = (&setup.server, setup.input(1, 3).1);
    let plain = Plaintext::new(&setup.parameters, &[1.0]).unwrap();
    let lazy = (0..3).fold(top.clone(), |x, _| server.mul_lazy(&x, &x).unwrap());
    for x in [server.rescale(&lazy).unwrap(), lazy] {
        for result in [
            server.mul(&top, &x),
            server.mul_constant(&x, 0.5),
            server.mul_plain(&x, &plain),
            server.combination(&[(&x, 1.0)], 0),
            server.lower(&x, 1),
        ] {
            assert_refused!(
                result,
                Error::TooFewLevels {
                    needed: 1,
                    available: 0
                }
            );
        }
    }
}

#[test]
fn a_level_above_the_top_is_refused() {
    let setup = Setup::multiplying(&standard());
    let (parameters, x) = (&setup.parameters, setup.input(1, 3).1);
    for level in [4, usize::MAX] {
        let plans = [
            KeyPlan::default().with_multiplication(level),
            KeyPlan::default().with_rotations([1], level),
        ];
        for result in [
            parameters.check_level(level),
            setup.secret.encrypt_at(&[1.0], level).map(drop),
            setup.public.encrypt_at(&[1.0], level).map(drop),
            setup.secret.evaluation_keys(&plans[0]).map(drop),
            setup.secret.evaluation_keys(&plans[1]).map(drop),
            setup.server.combination(&[(&x, 1.0)], level).map(drop),
            Evaluator::traced(parameters).input(level).map(drop),
            Evaluator::simulated(parameters, 1)
                .input(&[1.0], level)
                .map(drop),
        ] {
            assert_refused!(result, Error::TooFewLevels { available: 3, .. });
        }
    }
}

#[test]
fn too_many_values_or_ones_that_do_not_fit_are_refused() {
    let setup = Setup::multiplying(&standard());
    let (parameters, simulator) = (
        &setup.parameters,
        Evaluator::simulated(&setup.parameters, 1),
    );
    let x = setup.input(1, 0).1;
    let ways_in = |values: &[Complex64]| {
        let add = |plain| setup.server.add_plain(&x, &plain).map(drop);
        [
            setup.secret.encrypt_at(values, 0).map(drop),
            setup.public.encrypt_at(values, 0).map(drop),
            simulator.input(values, 0).map(drop),
            Plaintext::new(parameters, values).and_then(add),
        ]
    };
    for result in ways_in(&vec![Complex64::ONE; 4097]) {
        assert_refused!(
            result,
            Error::TooManyValues {
                given: 4097,
                slots: 4096
            }
        );
    }
    for bad in [
        f64::NAN.into(),
        f64::INFINITY.into(),
        Complex64::new(0.0, f64::NAN),
    ] {
        for result in ways_in(&[Complex64::ONE, bad]) {
            assert_refused!(result, Error::NotFinite { index: 1 });
        }
    }
    for large in [600.0, -1e40, f64::MAX] {
        for result in ways_in(&vec![large.into(); 4096]) {
            assert_refused!(result, Error::Overflow { level: 0 });
        }
    }
    assert_refused!(
        parameters.encoder().to_slots(&[1.0], 1.0),
        Error::Invalid(_)
    );
}

#[test]
fn absurd_arguments_are_refused() {
    let setup = Setup::multiplying(&standard());
    let (server, x) = (&setup.server, setup.input(1, 3).1);
    for constant in [f64::NAN, f64::NEG_INFINITY, f64::MAX] {
        assert_refused!(server.add_constant(&x, constant), Error::Invalid(_));
        assert_refused!(server.mul_constant(&x, constant), Error::Invalid(_));
    }
    for (count, stride) in [
        (0, 1),
        (1, 0),
        (4097, 1),
        (3, 2048),
        (usize::MAX, usize::MAX),
    ] {
        assert_refused!(server.sum_slots(&x, count, stride), Error::Invalid(_));
    }
    assert_refused!(server.dot(&[]), Error::Invalid(_));
    assert_refused!(server.dot_plain_lazy(&[]), Error::Invalid(_));
    assert_refused!(server.combination(&[], 0), Error::Invalid(_));
    assert_refused!(server.add_all([]), Error::Invalid(_));
    let coarse = setup.secret.decrypt(&x, Bits(i32::MIN)).unwrap();
    assert!(coarse.iter().all(|value| value.is_finite()));
}

#[test]
fn a_missing_key_is_named_with_its_level() {
    let setup = Setup::multiplying(&standard());
    let error = setup.server.rotate(&setup.input(1, 2).1, 7).unwrap_err();
    assert!(
        error.to_string().contains("rotation by 7 at level 2"),
        "{error}"
    );
}

#[test]
fn insecure_parameters_are_refused() {
    let stricter = Spec {
        security: Security::Bits256,
        ..Spec::new(3, 40.0)
    };
    for spec in [
        Spec::new(3, 40.0).with_log_degree(12),
        // The modulus fits, but no special prime beside it.
        Spec::new(4, 40.0).with_log_degree(13),
        Spec::new(0, 20.0).with_log_degree(9),
        stricter.clone().with_log_degree(13),
        Spec::new(100, 40.0),
        Spec::new(usize::MAX, 20.0),
    ] {
        assert_refused!(spec.build(), Error::Torus(TorusError::Insecure { .. }));
    }
    assert_eq!(standard().ring().log_degree(), 13);
    assert_eq!(stricter.build().unwrap().ring().log_degree(), 14);
}

#[test]
fn absurd_specs_are_refused() {
    let base = || Spec::new(2, 40.0);
    for bits in [f64::NAN, f64::INFINITY, -40.0, 0.0, 101.0] {
        assert_refused!(Spec::new(2, bits).build(), Error::Invalid(_));
        assert_refused!(
            Spec {
                headroom_bits: bits,
                ..base()
            }
            .build(),
            Error::Invalid(_)
        );
    }
    for scale_bits in [
        vec![],
        vec![19.9],
        vec![60.1],
        vec![60.0, 20.0],
        vec![40.0, 60.0, 20.0],
    ] {
        assert_refused!(
            Spec {
                scale_bits,
                ..base()
            }
            .build(),
            Error::Invalid(_)
        );
    }
    for log_degree in [0, 18, 64, u32::MAX] {
        assert_refused!(
            base().with_log_degree(log_degree).build(),
            Error::Torus(TorusError::UnsupportedDegree { .. })
        );
    }
}

#[test]
fn a_spec_at_the_limits_is_met_or_refused() {
    let mut built = 0;
    for log_degree in 10..=17 {
        for (bits, headroom_bits) in [(20.0, 1.0), (20.0, 100.0), (60.0, 1.0), (23.0, 2.0)] {
            let spec = Spec {
                headroom_bits,
                ..Spec::new(2, bits)
            };
            if let Ok(parameters) = spec.with_log_degree(log_degree).build() {
                let (scale, headroom) = (parameters.scale(0).log2(), parameters.capacity(0).log2());
                assert!(
                    (scale - bits).abs() <= 1.0,
                    "{scale} for {bits}: {parameters:?}"
                );
                assert!(headroom >= headroom_bits, "{headroom}: {parameters:?}");
                built += 1;
            }
        }
    }
    assert!(built >= 12, "only {built} were built");
}

#[test]
fn a_secret_key_does_not_print() {
    let secret = SecretKey::generate(&standard()).unwrap();
    assert!(format!("{secret:?}").len() < 200);
}
