//! Storing objects, and refusing files that do not belong.

use chimera_ckks::{
    Ciphertext, EvaluationKeys, KeyPlan, Parameters, Plaintext, PublicKey, RingSwitchKey,
    SecretKey, Spec, Stored,
};
use chimera_torus::Error;

use crate::support::{Setup, assert_refused, map, standard};

fn bytes(object: &impl Stored) -> Vec<u8> {
    let mut bytes = Vec::new();
    object.write_to(&mut bytes).unwrap();
    assert_eq!(bytes.len() as u64, object.stored_len().unwrap());
    bytes
}

fn reloaded<T: Stored>(object: &T, context: &T::Context) -> T {
    T::read_from(&bytes(object)[..], context).unwrap()
}

#[test]
fn parameters_keep_their_exact_scales() {
    let varied = Spec {
        scale_bits: vec![27.1, 33.3, 51.0],
        ..Spec::new(0, 40.0)
    };
    let derived = standard().in_other_ring(2, Some(14)).unwrap();
    for parameters in [varied.build().unwrap(), derived] {
        let loaded = reloaded(&parameters, &());
        assert_eq!(loaded, parameters);
        for level in 0..=2 {
            assert_eq!(loaded.scale(level), parameters.scale(level));
        }
    }
}

#[test]
fn fresh_and_lazy_ciphertexts_go_on_after_loading() {
    let setup = Setup::multiplying(&standard());
    let (server, parameters) = (&setup.server, &setup.parameters);
    for level in 1..=3 {
        let (a, x) = setup.input(1, level);
        let (plain, squares) = (Plaintext::new(parameters, &a).unwrap(), map(&a, |a| a * a));
        for (stored, expected) in [
            (setup.secret.encrypt_at(&a, level).unwrap(), &a),
            (server.mul_lazy(&x, &x).unwrap(), &squares),
            (server.dot_plain_lazy(&[(&x, &plain)]).unwrap(), &squares),
            (x, &a),
        ] {
            let loaded = reloaded(&stored, parameters);
            assert_eq!(
                (loaded.level(), loaded.is_lazy()),
                (stored.level(), stored.is_lazy())
            );
            setup.check(&server.rescale(&loaded).unwrap(), expected, 3.0);
        }
    }
}

#[test]
fn a_file_of_other_parameters_or_another_kind_is_refused() {
    let (setup, other) = (
        Setup::multiplying(&standard()),
        Spec::new(3, 39.0).build().unwrap(),
    );
    let (secret, x) = (&setup.secret, bytes(&setup.input(1, 0).1));
    let keys = bytes(&secret.evaluation_keys(&KeyPlan::default()).unwrap());
    let switch = bytes(&RingSwitchKey::generate(secret, secret).unwrap());
    assert_refused!(
        Ciphertext::read_from(&x[..], &other),
        Error::ForeignParameters
    );
    assert_refused!(
        SecretKey::read_from(&bytes(secret)[..], &other),
        Error::ForeignParameters
    );
    assert_refused!(
        EvaluationKeys::read_from(&keys[..], &other),
        Error::ForeignParameters
    );
    assert_refused!(
        RingSwitchKey::read_from(&switch[..], &(standard(), other)),
        Error::ForeignParameters
    );
    assert_refused!(
        PublicKey::read_from(&x[..], &standard()),
        Error::WrongKind { .. }
    );
}

#[test]
fn any_truncated_or_damaged_file_is_refused() {
    fn check<T: Stored>(object: &T, context: &T::Context) {
        let whole = bytes(object);
        // Every byte of the header and metadata, then a sample of the residues.
        for at in (0..whole.len()).filter(|&at| at < 200 || at % 20_011 == 0) {
            assert!(T::read_from(&whole[..at], context).is_err(), "cut at {at}");
            let mut damaged = whole.clone();
            damaged[at] ^= 1 << (at % 8);
            assert!(T::read_from(&damaged[..], context).is_err(), "flip at {at}");
        }
    }
    let parameters: Parameters = Spec::new(1, 25.0).build().unwrap();
    let setup = Setup::multiplying(&parameters);
    let plan = KeyPlan::default()
        .with_multiplication(1)
        .with_rotations([1], 0);
    check(&parameters, &());
    check(&setup.input(1, 1).1, &parameters);
    check(&setup.secret.evaluation_keys(&plan).unwrap(), &parameters);
}
