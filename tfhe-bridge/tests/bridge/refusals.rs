//! What a caller can get wrong is a typed error.

use chimera_ckks::Error::{ForeignParameters, TooFewLevels};
use chimera_ckks::{Bits, Evaluator, SecretKey, Security, Spec};
use chimera_tfhe_bridge::{Bridge, Error, Sign, TfheSecretKey};
use chimera_torus::Error::ForeignKey;

use crate::fixture::{BOUND, KEYS, PARAMETERS, SIGN, TFHE_SECRET, assert_refused};

#[test]
fn foreign_keys() {
    let form = KEYS.form(&SIGN, &[1.0]);
    let bits = SIGN.is_positive(&KEYS.bridge, &form, &[0]).unwrap();
    let other_tfhe = TfheSecretKey::generate().unwrap();
    assert_refused!(other_tfhe.decrypt(&bits), Error::Torus(ForeignKey { .. }));

    let other = SecretKey::generate(&PARAMETERS).unwrap();
    let (x, key) = (other.encrypt(&[1.0]), TFHE_SECRET.bridge_key(&other));
    let (x, bridge) = (x.unwrap(), Bridge::new(key.unwrap()).unwrap());
    assert_refused!(
        SIGN.to_torus(&KEYS.server, &x),
        Error::Torus(ForeignKey { .. })
    );
    assert_refused!(
        SIGN.is_positive(&bridge, &form, &[0]),
        Error::Torus(ForeignKey { .. })
    );
}

#[test]
fn foreign_parameters_and_bounds() {
    let other = Evaluator::traced(&Spec::new(2, 41.0).build().unwrap());
    let x = other.input(2).unwrap();
    assert_refused!(SIGN.to_torus(&other, &x), Error::Ckks(ForeignParameters));

    let narrower = Sign::new(&PARAMETERS, BOUND / 2.0, Bits(16)).unwrap();
    let form = KEYS.form(&SIGN, &[1.0]);
    assert_refused!(
        narrower.is_positive(&KEYS.bridge, &form, &[0]),
        Error::ForeignBound { .. }
    );
}

#[test]
fn slots_out_of_range() {
    let form = KEYS.form(&SIGN, &[1.0]);
    let simulator = Evaluator::simulated(&PARAMETERS, 0);
    let simulated = SIGN.to_torus(&simulator, &simulator.input(&[1.0], 2).unwrap());
    let simulated = simulated.unwrap();
    for slots in [[0, PARAMETERS.slots()], [usize::MAX, 0]] {
        assert_refused!(
            SIGN.is_positive(&KEYS.bridge, &form, &slots),
            Error::SlotOutOfRange { .. }
        );
        assert_refused!(
            KEYS.bridge.extract(&form, &slots),
            Error::SlotOutOfRange { .. }
        );
        assert_refused!(
            SIGN.simulate(&simulated, &slots),
            Error::SlotOutOfRange { .. }
        );
    }
}

#[test]
fn too_few_levels() {
    let shallow = Spec::new(1, 40.0).build().unwrap();
    assert_refused!(
        Sign::new(&shallow, 1.0, Bits(16)),
        Error::Ckks(TooFewLevels {
            needed: 2,
            available: 1
        })
    );
    let x = KEYS.secret.encrypt_at(&[1.0], 1).unwrap();
    assert_refused!(
        SIGN.to_torus(&KEYS.server, &x),
        Error::Ckks(TooFewLevels {
            needed: 2,
            available: 1
        })
    );
}

#[test]
fn too_small_a_scale_says_how_much_is_missing() {
    let at = |scale| Spec::new(2, scale).with_log_degree(13).build().unwrap();
    let Err(Error::TooNoisy { excess_bits, .. }) = Sign::new(&at(30.0), 1.0, Bits(16)) else {
        panic!("a scale of 30 bits was not refused for its noise");
    };
    Sign::new(&at(30.1 + excess_bits), 1.0, Bits(16)).unwrap();
    assert_refused!(
        Sign::new(&at(29.9 + excess_bits), 1.0, Bits(16)),
        Error::TooNoisy { .. }
    );
}

#[test]
fn an_input_at_a_level_with_too_small_a_scale() {
    let spec = Spec {
        scale_bits: vec![40.0, 40.0, 40.0, 30.0],
        ..Spec::new(3, 40.0)
    };
    let parameters = spec.build().unwrap();
    let (sign, dry_run) = (
        Sign::new(&parameters, 1.0, Bits(16)).unwrap(),
        Evaluator::traced(&parameters),
    );
    let from = |level| sign.to_torus(&dry_run, &dry_run.input(level).unwrap());
    from(2).unwrap();
    assert_refused!(from(3), Error::TooNoisy { .. });
}

#[test]
fn bad_bounds_and_precisions() {
    let new = |bound, bits| Sign::new(&PARAMETERS, bound, Bits(bits));
    for bound in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_refused!(new(bound, 16), Error::InvalidBound { .. });
    }
    for bound in [5e-324, 1e-9, 1e30, f64::MAX] {
        assert_refused!(new(bound, 16), Error::TooNoisy { .. });
    }
    for bits in [i32::MIN, 0, 21, i32::MAX] {
        assert_refused!(new(1.0, bits), Error::UnsupportedPrecision { .. });
    }
}

#[test]
fn more_security_than_tfhe_has() {
    let spec = Spec {
        security: Security::Bits192,
        ..Spec::new(2, 40.0)
    };
    let secret = SecretKey::generate(&spec.build().unwrap()).unwrap();
    assert_refused!(
        TFHE_SECRET.bridge_key(&secret),
        Error::SecurityTooHigh {
            bits: 192,
            most: 128
        }
    );
}
