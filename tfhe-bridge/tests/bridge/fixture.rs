//! Keys and inputs that the tests share.

use std::sync::LazyLock;

use chimera_ckks::{Bits, Encrypted, Evaluator, Parameters, SecretKey, Spec};
use chimera_tfhe_bridge::{Bridge, BridgeKey, Sign, TfheSecretKey, TorusForm};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub const BOUND: f64 = 3.0;

pub static TFHE_SECRET: LazyLock<TfheSecretKey> =
    LazyLock::new(|| TfheSecretKey::generate().unwrap());
/// The default scale and headroom, with a level to spare.
pub static PARAMETERS: LazyLock<Parameters> = LazyLock::new(|| Spec::new(3, 40.0).build().unwrap());
pub static SIGN: LazyLock<Sign> =
    LazyLock::new(|| Sign::new(&PARAMETERS, BOUND, Bits(16)).unwrap());
pub static KEYS: LazyLock<Keys> = LazyLock::new(|| Keys::new(&PARAMETERS, &SIGN));

/// Both parties' keys for one parameter set.
pub struct Keys {
    pub secret: SecretKey,
    pub server: Evaluator<Encrypted>,
    pub bridge_key: BridgeKey,
    pub bridge: Bridge,
}

impl Keys {
    /// Only the keys that a trace of `sign` asks for, and multiplication.
    pub fn new(parameters: &Parameters, sign: &Sign) -> Self {
        let (dry_run, top) = (Evaluator::traced(parameters), parameters.levels());
        sign.to_torus(&dry_run, &dry_run.input(top).unwrap())
            .unwrap();
        let plan = dry_run.trace().keys.with_multiplication(top);
        let secret = SecretKey::generate(parameters).unwrap();
        let bridge_key = TFHE_SECRET.bridge_key(&secret).unwrap();
        Self {
            server: Evaluator::encrypted(secret.evaluation_keys(&plan).unwrap()),
            bridge: Bridge::new(bridge_key.clone()).unwrap(),
            secret,
            bridge_key,
        }
    }

    /// Encrypts with the public key at the top level, and goes down to the torus.
    pub fn form(&self, sign: &Sign, values: &[f64]) -> TorusForm<Encrypted> {
        let x = self.secret.public_key().unwrap().encrypt(values).unwrap();
        sign.to_torus(&self.server, &x).unwrap()
    }

    pub fn signs(&self, sign: &Sign, form: &TorusForm<Encrypted>, slots: &[usize]) -> Vec<bool> {
        let bits = sign.is_positive(&self.bridge, form, slots).unwrap();
        let bits = TFHE_SECRET.decrypt(&bits).unwrap();
        bits.iter().map(|&bit| bit == 1).collect()
    }
}

pub fn first(count: usize) -> Vec<usize> {
    (0..count).collect()
}

/// Values of either sign whose sizes are spread evenly over the `bits` octaves below `bound`.
pub fn random(count: usize, bound: f64, bits: i32) -> Vec<f64> {
    let mut stream = SmallRng::seed_from_u64(count as u64);
    let value = |_| {
        let size = bound * (-stream.random_range(0.0..=f64::from(bits))).exp2();
        if stream.random() { size } else { -size }
    };
    (0..count).map(value).collect()
}

#[track_caller]
pub fn assert_signs(values: &[f64], found: &[bool]) {
    assert_eq!(values.len(), found.len());
    for (value, &found) in values.iter().zip(found) {
        assert_eq!(found, *value > 0.0, "the sign of {value:e}");
    }
}

/// Asserts that a result is an error of this shape.
macro_rules! assert_refused {
    ($result:expr, $error:pat) => {
        let error = $result.err();
        assert!(matches!(error, Some($error)), "{error:?}");
    };
}
pub(crate) use assert_refused;
