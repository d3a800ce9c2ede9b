//! Keys, seeded inputs and oracles.

use chimera_bfv::{
    Ciphertext, Encrypted, Evaluator, KeyNeeds, Operation, Parameters, SecretKey, SlotMap,
};
use chimera_torus::{Sampler, rlwe};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub const T: u64 = 65537;
/// The largest prime below 2^49 that fills the slots at N = 2^14.
pub fn widest_prime() -> u64 {
    let prime = chimera_torus::ring::Prime::below(49.0, 14, &[]);
    prime.unwrap().value()
}

pub struct Party {
    pub parameters: Parameters,
    pub secret: SecretKey,
    pub server: Evaluator<Encrypted>,
}

impl Party {
    pub fn with_keys(parameters: &Parameters, needs: &KeyNeeds) -> Self {
        let key = rlwe::SecretKey::generate(parameters.chain(), &mut Sampler::from_seed([7; 32]));
        let secret = SecretKey::sharing(parameters, key.into()).unwrap();
        Self {
            parameters: parameters.clone(),
            server: Evaluator::encrypted(secret.evaluation_keys(needs).unwrap()),
            secret,
        }
    }

    /// With keys for products and for `maps`.
    pub fn new(parameters: &Parameters, maps: &[SlotMap]) -> Self {
        let operations = maps.iter().map(|&map| Operation::Map(map));
        let needs = parameters.keys_for(operations.chain([Operation::Multiplication]));
        Self::with_keys(parameters, &needs)
    }

    pub fn t(&self) -> u64 {
        self.parameters.plaintext_modulus()
    }

    /// Seeded values, in the clear and encrypted.
    pub fn input(&self, seed: u64) -> (Vec<u64>, Ciphertext) {
        let values = values(&self.parameters, seed);
        let ciphertext = self.secret.encrypt(&values).unwrap();
        (values, ciphertext)
    }

    /// Every slot is `expected` modulo t, and the real noise is within its bound.
    #[track_caller]
    pub fn check(&self, ciphertext: &Ciphertext, expected: impl Fn(usize) -> i128) {
        let slots = self.secret.decrypt(ciphertext).unwrap();
        assert_eq!(slots.len(), self.parameters.slots());
        for (j, &slot) in slots.iter().enumerate() {
            let expected = expected(j).rem_euclid(self.t().into());
            assert_eq!(i128::from(slot), expected, "slot {j}");
        }
        assert!(self.slack(ciphertext) > 0.0);
    }

    /// By how many bits the bound exceeds the real noise.
    pub fn slack(&self, ciphertext: &Ciphertext) -> f64 {
        self.secret.measure_budget(ciphertext).unwrap() - ciphertext.budget()
    }
}

/// Every slot uniform, but for the ends of both ranges at the start and at the end.
pub fn values(parameters: &Parameters, seed: u64) -> Vec<u64> {
    let (t, slots) = (parameters.plaintext_modulus(), parameters.slots());
    let mut random = SmallRng::seed_from_u64(seed);
    let mut values: Vec<u64> = (0..slots).map(|_| random.random_range(0..t)).collect();
    for (j, end) in [t - 1, 0, t / 2, t / 2 + 1]
        .into_iter()
        .take(slots / 2)
        .enumerate()
    {
        (values[j], values[slots - 1 - j]) = (end, end);
    }
    values
}

pub fn wide(values: &[u64]) -> Vec<i128> {
    values.iter().map(|&x| x.into()).collect()
}

/// Horner's rule modulo t.
pub fn evaluate(coefficients: &[i64], x: u64, t: u64) -> i128 {
    let step = |sum, &c| (sum * i128::from(x) + i128::from(c)) % i128::from(t);
    coefficients.iter().rfold(0, step)
}

/// Asserts that a result is an error of some pattern.
macro_rules! refused {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result {
            Err($pattern) $(if $guard)? => {}
            Err(other) => panic!("refused for another reason: {other}"),
            Ok(_) => panic!("not refused"),
        }
    };
}
pub(crate) use refused;
