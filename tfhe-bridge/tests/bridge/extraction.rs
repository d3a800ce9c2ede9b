//! The phase of every slot's sample, against the value and the noise model.

use chimera_ckks::{Bits, Spec};
use chimera_tfhe_bridge::Sign;
use chimera_tfhe_bridge::tfhe::core_crypto::prelude::decrypt_lwe_ciphertext;

use crate::fixture::{BOUND, KEYS, Keys, SIGN, TFHE_SECRET, first, random};

/// The model's deviation is within this factor of the measured one. It counts giant steps
/// generously, and a measurement over 4,096 slots is good to about 2%.
const AGREEMENT: std::ops::Range<f64> = 0.85..1.1;
/// Noise in a slot has Laplace tails: one of 4,096 passes this about once in 10^7 runs.
const WORST_DEVIATIONS: f64 = 17.0;

/// Every slot is at ±bound, which the model assumes.
fn check_every_slot(keys: &Keys, sign: &Sign, bound: f64) {
    let values = random(keys.secret.parameters().slots(), bound, 0);
    let form = keys.form(sign, &values);
    assert_eq!(form.factor(), 15.0 / 32.0 / bound);
    let samples = keys.bridge.extract(&form, &first(form.slots())).unwrap();
    assert_eq!(samples.len(), values.len());
    let key = TFHE_SECRET.shortint_key().encryption_key();
    let errors = samples.iter().zip(&values).map(|(sample, value)| {
        let phase = decrypt_lwe_ciphertext(&key, sample).0 as i64 as f64 / 64f64.exp2();
        (phase - value * form.factor()).abs() / form.noise()
    });
    let (squares, worst) = errors.fold((0.0, 0f64), |(sum, worst), e| (sum + e * e, worst.max(e)));
    let ratio = (squares / values.len() as f64).sqrt();
    assert!(AGREEMENT.contains(&ratio), "{ratio} times the model");
    assert!(worst < WORST_DEVIATIONS, "{worst} deviations");
}

#[test]
fn when_the_noise_of_the_input_leads() {
    check_every_slot(&KEYS, &SIGN, BOUND);
}

#[test]
fn when_the_switch_to_the_tfhe_key_leads() {
    let sign = Sign::new(KEYS.secret.parameters(), 400.0, Bits(16)).unwrap();
    check_every_slot(&KEYS, &sign, 400.0);
}

#[test]
fn when_the_rounded_diagonals_lead() {
    let sign = Sign::new(KEYS.secret.parameters(), 1e7, Bits(16)).unwrap();
    check_every_slot(&KEYS, &sign, 1e7);
}

#[test]
fn when_the_rotations_matter() {
    let spec = Spec {
        headroom_bits: 1.0,
        ..Spec::new(2, 38.0)
    };
    let parameters = spec.with_log_degree(13).build().unwrap();
    let sign = Sign::new(&parameters, 1.0, Bits(16)).unwrap();
    check_every_slot(&Keys::new(&parameters, &sign), &sign, 1.0);
}
