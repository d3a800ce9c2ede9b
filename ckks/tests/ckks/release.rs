//! What `decrypt` lets out, and what it refuses.

use std::sync::LazyLock;

use chimera_ckks::{Bits, Ciphertext, Complex64, Error, Evaluator, Spec};

use crate::support::{Setup, assert_refused, reals, standard, step, worst};

static SETUP: LazyLock<Setup> = LazyLock::new(|| Setup::multiplying(&standard()));

fn available(setup: &Setup, x: &Ciphertext) -> i32 {
    match setup.secret.decrypt(x, Bits(i32::MAX)) {
        Err(Error::PrecisionUnavailable {
            asked: i32::MAX,
            available,
        }) => available,
        other => panic!("expected a refusal, but got {:?}", other.map(drop)),
    }
}

fn tolerance(bits: i32) -> f64 {
    (-f64::from(bits)).exp2()
}

#[test]
fn results_are_rounded_and_within_the_precision() {
    let a = reals(&SETUP.parameters, 1);
    let x = SETUP.public.encrypt(&a).unwrap();
    let lazy = SETUP.server.mul_lazy(&x, &x).unwrap();
    for (x, a) in [(x, a.clone()), (lazy, a.iter().map(|a| a * a).collect())] {
        for bits in [-3, 0, 10, available(&SETUP, &x)] {
            let released = SETUP.secret.decrypt(&x, Bits(bits)).unwrap();
            assert!(worst(&released, &a) <= tolerance(bits));
            let on_grid = |value: &f64| (value / tolerance(bits + 1)).fract() == 0.0;
            assert!(released.iter().all(on_grid));
            assert!(
                released
                    .iter()
                    .all(|value| value.to_bits() != (-0f64).to_bits())
            );
        }
    }
}

#[test]
fn a_tolerance_need_not_be_a_power_of_two() {
    let a = reals(&SETUP.parameters, 1);
    let x = SETUP.public.encrypt(&a).unwrap();
    let (finest, within) = (tolerance(available(&SETUP, &x)), |tolerance| {
        SETUP.secret.decrypt_within(&x, tolerance)
    });
    for tolerance in [0.003, 1.1 * finest] {
        assert!(worst(&within(tolerance).unwrap(), &a) <= tolerance);
    }
    assert!(matches!(
        within(0.49 * finest),
        Err(Error::PrecisionUnavailable { .. })
    ));
    for tolerance in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(within(tolerance), Err(Error::Invalid(_))));
    }
}

#[test]
fn two_decryptions_differ_by_fresh_flooding() {
    let x = SETUP.public.encrypt(&reals(&SETUP.parameters, 1)).unwrap();
    let [first, second] = [(); 2].map(|()| SETUP.secret.decrypt(&x, Bits(12)).unwrap());
    // The flood's deviation is a quarter of the rounding step, so two draws round apart with
    // probability (√2/4)·√(2/π) = 0.28. The range is eight deviations of the share either way.
    let differing = first.iter().zip(&second).filter(|(a, b)| a != b).count();
    let share = differing as f64 / first.len() as f64;
    assert!((0.22..0.34).contains(&share), "{share}");
}

#[test]
fn complex_results_are_flooded_and_within_the_precision() {
    let (a, x) = SETUP.input(1, 0);
    let [first, second] = [(); 2].map(|()| SETUP.secret.decrypt_complex(&x, Bits(16)).unwrap());
    let parts = |x: &[Complex64]| x.iter().flat_map(|x| [x.re, x.im]).collect::<Vec<_>>();
    assert!(worst(&parts(&first), &parts(&a)) <= tolerance(16));
    assert_ne!(first, second);
    assert_refused!(
        SETUP.secret.decrypt_complex(&x, Bits(30)),
        Error::PrecisionUnavailable { .. }
    );
    assert_refused!(
        SETUP.secret.decrypt(&x, Bits(1)),
        Error::PrecisionUnavailable { .. }
    );
}

#[test]
fn the_precision_on_offer_is_six_bits_above_the_measured_noise() {
    let fresh = SETUP.public.encrypt(&reals(&SETUP.parameters, 1)).unwrap();
    for factor in [1, 1 << 10, 1 << 30] {
        let x = SETUP.server.mul_integer(&fresh, factor).unwrap();
        let noise_bits = -(f64::from(factor) * step(&SETUP.parameters, 3)).log2();
        let bits = available(&SETUP, &x);
        // Six bits, up to one more from rounding down, and half a bit for the model.
        let margin = noise_bits - f64::from(bits);
        assert!((5.5..7.5).contains(&margin), "{margin}");
        SETUP.secret.decrypt(&x, Bits(bits)).unwrap();
        assert_refused!(
            SETUP.secret.decrypt(&x, Bits(bits + 1)),
            Error::PrecisionUnavailable { .. }
        );
    }
}

#[test]
fn no_more_precision_is_offered_than_a_double_holds() {
    let setup = Setup::multiplying(&Spec::new(1, 60.0).build().unwrap());
    let x = setup.public.encrypt(&[Complex64::new(1e6, 0.1)]).unwrap();
    assert_refused!(
        setup.secret.decrypt_complex(&x, Bits(40)),
        Error::PrecisionUnavailable { .. }
    );
}

#[test]
fn an_overflow_is_caught() {
    let (server, a) = (&SETUP.server, reals(&SETUP.parameters, 1));
    let x = SETUP.public.encrypt_at(&a, 1).unwrap();
    for factor in [1e5, 1e7, 1e20] {
        let wrapped = server.mul_constant(&x, factor).unwrap();
        let secret = &SETUP.secret;
        assert_refused!(
            secret.decrypt(&wrapped, Bits(1)),
            Error::Overflow { level: 0 }
        );
        assert_refused!(
            secret.decrypt_complex(&wrapped, Bits(1)),
            Error::Overflow { level: 0 }
        );
    }
}

#[test]
fn the_whole_headroom_is_usable() {
    let a: Vec<f64> = reals(&SETUP.parameters, 1)
        .iter()
        .map(|a| 511.9 * a.signum())
        .collect();
    for a in [vec![-511.9; a.len()], a] {
        let x = SETUP.server.lower(&SETUP.public.encrypt(&a).unwrap(), 0);
        let released = SETUP.secret.decrypt(&x.unwrap(), Bits(16)).unwrap();
        assert!(worst(&released, &a) <= tolerance(16));
    }
}

#[test]
fn a_constant_that_would_wrap_is_refused() {
    let x = SETUP.input(1, 1).1;
    let lazy = SETUP.server.mul_lazy(&x, &x).unwrap();
    SETUP.server.add_constant(&x, 1000.0).unwrap();
    assert_refused!(
        SETUP.server.add_constant(&lazy, 1000.0),
        Error::Overflow { level: 0 }
    );
}

#[test]
fn the_simulator_releases_as_decryption_does_and_sees_every_overflow() {
    let (simulator, a) = (
        Evaluator::simulated(&SETUP.parameters, 1),
        reals(&SETUP.parameters, 1),
    );
    let x = simulator.input(&a, 0).unwrap();
    assert!(worst(&simulator.output(&x, Bits(16)).unwrap(), &a) <= tolerance(16));
    assert_refused!(
        simulator.output(&x, Bits(30)),
        Error::PrecisionUnavailable { .. }
    );
    // Encrypted, the first has no coefficient that wraps, and the second wraps into range.
    for a in [vec![600.0], vec![600.0; a.len()]] {
        let x = simulator
            .lower(&simulator.input(&a, 1).unwrap(), 0)
            .unwrap();
        assert_refused!(simulator.output(&x, Bits(1)), Error::Overflow { level: 0 });
    }
}
