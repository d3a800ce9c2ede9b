//! Everything goes through a file and still works.

use chimera_bfv::{
    Ciphertext, Encoding, EvaluationKeys, Evaluator, Operation, Parameters, Plaintext, PublicKey,
    SecretKey, Spec, Stored,
};
use chimera_torus::Error;

use crate::support::{Party, refused};

fn bytes(object: &impl Stored) -> Vec<u8> {
    let mut bytes = Vec::new();
    object.write_to(&mut bytes).unwrap();
    bytes
}

fn reloaded<S: Stored>(object: &S, context: &S::Context) -> S {
    let folder = tempfile::tempdir().unwrap();
    object.save(folder.path().join("object")).unwrap();
    S::load(folder.path().join("object"), context).unwrap()
}

#[test]
fn loaded_objects_work_together_and_keep_their_bounds() {
    let original = Spec::new(2).build().unwrap();
    let secret = SecretKey::generate(&original).unwrap();
    let keys = secret.evaluation_keys(&original.keys_for([Operation::Multiplication]));

    let parameters: Parameters = reloaded(&original, &());
    let public: PublicKey = reloaded(&secret.public_key().unwrap(), &parameters);
    let keys: EvaluationKeys = reloaded(&keys.unwrap(), &parameters);
    let (secret, server) = (reloaded(&secret, &parameters), Evaluator::encrypted(keys));
    let plain = Plaintext::encode(&parameters, &[3, -1], Encoding::Coefficients).unwrap();
    let plain = reloaded(&plain, &parameters);

    let x = reloaded(&public.encrypt_plaintext(&plain).unwrap(), &parameters);
    let y = reloaded(&secret.encrypt_plaintext(&plain).unwrap(), &parameters);
    let lazy = server.mul_lazy(&x, &y).unwrap();
    let loaded = reloaded(&lazy, &parameters);
    assert!(loaded.is_lazy() && loaded.encoding() == Encoding::Coefficients);
    assert_eq!(loaded.budget(), lazy.budget());
    let [cube, direct] = [&loaded, &lazy].map(|square| server.mul(square, &x).unwrap());
    assert_eq!(cube.budget(), direct.budget());
    assert_eq!(
        secret.decrypt_signed(&cube).unwrap()[..5],
        [27, -27, 9, -1, 0]
    );
    let factor = reloaded(
        &secret.encrypt_plaintext_factor(&plain).unwrap(),
        &parameters,
    );
    let by_factor = server.mul_factor(&loaded, &factor).unwrap();
    assert_eq!(
        secret.decrypt(&by_factor).unwrap(),
        secret.decrypt(&cube).unwrap()
    );
}

#[test]
fn streamed_keys_serve_a_worker_thread() {
    let (parameters, folder) = (Spec::new(1).build().unwrap(), tempfile::tempdir().unwrap());
    let (secret, path) = (
        SecretKey::generate(&parameters).unwrap(),
        folder.path().join("keys"),
    );
    let needs = parameters.keys_for([Operation::Multiplication]);
    secret.save_evaluation_keys(&needs, &path).unwrap();
    let server = Evaluator::encrypted(EvaluationKeys::load(&path, &parameters).unwrap());
    let x = secret.encrypt(&[-12]).unwrap();
    let y = std::thread::spawn(move || server.square(&x))
        .join()
        .unwrap();
    assert_eq!(secret.decrypt(&y.unwrap()).unwrap()[0], 144);
}

#[test]
fn foreign_and_damaged_files_are_refused() {
    let party = Party::new(&Spec::new(1).build().unwrap(), &[]);
    let (mut file, parameters) = (bytes(&party.input(1).1), &party.parameters);
    let other = Spec::new(1).slots(16).build().unwrap();
    refused!(
        Ciphertext::read_from(&file[..], &other),
        Error::ForeignParameters
    );
    refused!(
        Plaintext::read_from(&file[..], parameters),
        Error::WrongKind { .. }
    );
    refused!(
        Ciphertext::read_from(&file[..900], parameters),
        Error::Truncated
    );
    // This byte is in the noise bound.
    file[80] ^= 1;
    refused!(
        Ciphertext::read_from(&file[..], parameters),
        Error::Corrupt(_)
    );
}

/// The high moments of this one's bound are larger than the torus.
#[test]
fn a_ciphertext_at_the_end_of_its_budget_loads() {
    let parameters = Spec::largest(14).plaintext_modulus(257).build().unwrap();
    let party = Party::new(&parameters, &[]);
    let x = party.secret.encrypt(&[-1]).unwrap();
    let (mut y, mut sign) = (x.clone(), -1);
    while let Ok(next) = party.server.mul(&y, &x) {
        (y, sign) = (next, -sign);
    }
    while let Ok(next) = party.server.add(&y, &y) {
        (y, sign) = (next, 2 * sign);
    }
    party.check(&reloaded(&y, &parameters), |j| sign * i128::from(j == 0));
}
