//! The encoder against the definition of the canonical embedding, and encryption.

use std::f64::consts::PI;

use chimera_ckks::{Complex64, KeyPlan, Parameters, Spec};
use chimera_torus::noise;

use crate::support::{Setup, Slots, assert_close, disc, map, reals, standard, worst};

fn small() -> Parameters {
    Spec::new(0, 30.0).with_log_degree(12).build().unwrap()
}

/// Slot j is m(ζ^(5^j)), with ζ = exp(πi/N).
fn embedding(coefficients: &[f64]) -> Slots {
    let degree = coefficients.len();
    let root = |power| Complex64::cis(PI * power as f64 / degree as f64);
    let roots: Slots = (0..2 * degree).map(root).collect();
    let elements = std::iter::successors(Some(1), |g| Some(g * 5 % (2 * degree)));
    let slot = |g: usize| {
        let terms = coefficients.iter().enumerate();
        terms.map(|(k, c)| c * roots[k * g % (2 * degree)]).sum()
    };
    elements.take(degree / 2).map(slot).collect()
}

/// The worst rounding error of a naive sum over N coefficients, for slots of size about one.
fn float_error(parameters: &Parameters) -> f64 {
    parameters.ring().degree() as f64 * f64::EPSILON
}

#[test]
fn encoded_values_are_the_polynomial_at_the_roots() {
    let parameters = small();
    for values in [map(&reals(&parameters, 1), |x| x), disc(&parameters, 2)] {
        let coefficients = parameters.encoder().to_coefficients(&values, 3.5).unwrap();
        let slots = map(&embedding(&coefficients), |slot| slot / 3.5);
        assert!(worst(&slots, &values) < float_error(&parameters));
    }
}

#[test]
fn decoding_evaluates_any_polynomial_at_the_roots() {
    let parameters = small();
    let coefficients = [reals(&parameters, 1), reals(&parameters, 2)].concat();
    let slots = parameters.encoder().to_slots(&coefficients, 64.0).unwrap();
    let expected = map(&embedding(&coefficients), |slot| slot / 64.0);
    assert!(worst(&slots, &expected) < float_error(&parameters));
}

#[test]
fn slots_not_given_are_zero() {
    let setup = Setup::new(&small(), &KeyPlan::default());
    for given in [&[][..], &[0.5], &[0.5, -1.0, 0.25]] {
        let mut expected = map(given, |x: f64| x);
        expected.resize(setup.parameters.slots(), Complex64::ZERO);
        setup.check(&setup.public.encrypt(given).unwrap(), &expected, 1.0);
    }
}

#[test]
fn both_keys_encrypt_at_every_level() {
    let parameters = standard();
    let setup = Setup::new(&parameters, &KeyPlan::default());
    for level in 0..=parameters.levels() {
        let (values, public) = setup.input(1, level);
        setup.check(&public, &values, 1.0);

        let secret = setup.secret.encrypt_at(&values, level).unwrap();
        // Rounding the encoded coefficients adds a twelfth.
        let deviation = parameters.slot_noise(noise::secret_key_encryption() + 1.0 / 12.0, level);
        let slots = setup.secret.decrypt_raw(&secret).unwrap();
        assert_close(&slots, &values, deviation);
        assert_eq!((public.level(), secret.level()), (level, level));
    }
}
