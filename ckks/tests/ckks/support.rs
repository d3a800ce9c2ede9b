//! Keys, inputs, and error bounds from the noise model.

use chimera_ckks::{
    Ciphertext, Complex64, Encrypted, Evaluator, KeyPlan, Parameters, PublicKey, SecretKey, Spec,
};
use chimera_torus::noise;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// How many deviations the worst slot may be off by. A slot's noise is a product of two complex
/// Gaussians, so it passes k deviations with probability about 1.5·√k·exp(−√2·k). That is 5e-17
/// here, and the suite checks fewer than 1e8 slots.
pub const TAIL: f64 = 28.0;

pub type Slots = Vec<Complex64>;

/// Both sides of a computation.
pub struct Setup {
    pub parameters: Parameters,
    pub secret: SecretKey,
    pub public: PublicKey,
    pub server: Evaluator<Encrypted>,
}

impl Setup {
    pub fn new(parameters: &Parameters, plan: &KeyPlan) -> Self {
        let secret = SecretKey::generate(parameters).unwrap();
        Self {
            parameters: parameters.clone(),
            public: secret.public_key().unwrap(),
            server: Evaluator::encrypted(secret.evaluation_keys(plan).unwrap()),
            secret,
        }
    }

    /// With a key for products at every level, and no other.
    pub fn multiplying(parameters: &Parameters) -> Self {
        let plan = KeyPlan::default().with_multiplication(parameters.levels());
        Self::new(parameters, &plan)
    }

    /// Complex numbers in the unit disc, and their public-key encryption.
    pub fn input(&self, seed: u64, level: usize) -> (Slots, Ciphertext) {
        let slots = disc(&self.parameters, seed);
        let ciphertext = self.public.encrypt_at(&slots, level).unwrap();
        (slots, ciphertext)
    }

    /// Asserts that the worst slot has no more noise than `steps` of the [`step`] at its level.
    #[track_caller]
    pub fn check(&self, actual: &Ciphertext, expected: &[Complex64], steps: f64) {
        let deviation = steps * step(&self.parameters, actual.level());
        let slots = self.secret.decrypt_raw(actual).unwrap();
        assert_close(&slots, expected, deviation);
    }
}

/// Three levels of 40 bits, at N = 2^13.
pub fn standard() -> Parameters {
    Spec::new(3, 40.0).build().unwrap()
}

/// The deviation in a slot from the noisiest single step that ends at `level`: an encryption, a
/// rounding, or a key switch with a key made for any level.
pub fn step(parameters: &Parameters, level: usize) -> f64 {
    let (chain, to) = (parameters.chain(), parameters.modulus(level));
    let switches = (level..=parameters.levels()).map(|key_level| {
        let shape = chain.key_shape(parameters.modulus(key_level)).unwrap();
        noise::key_switch(chain, shape, to, to)
    });
    let variance = switches.fold(noise::public_key_encryption(chain, to), f64::max);
    parameters.slot_noise(variance, level)
}

/// Asserts that the worst slot is within [`TAIL`] deviations.
#[track_caller]
pub fn assert_close(actual: &[Complex64], expected: &[Complex64], deviation: f64) {
    let worst = worst(actual, expected);
    assert!(
        worst <= TAIL * deviation,
        "the worst slot is off by {worst:e}, which is {:.1} deviations",
        worst / deviation
    );
}

/// The largest distance between two vectors, or NaN if any is.
pub fn worst<T: Copy + Into<Complex64>>(actual: &[T], expected: &[T]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let distances = (actual.iter().zip(expected)).map(|(&x, &y)| (x.into() - y.into()).norm());
    distances.map(f64::abs).max_by(f64::total_cmp).unwrap()
}

/// A vector that fills the slots with reals in [−1, 1].
pub fn reals(parameters: &Parameters, seed: u64) -> Vec<f64> {
    let mut random = SmallRng::seed_from_u64(seed);
    let values = (0..parameters.slots()).map(|_| random.random_range(-1.0..=1.0));
    values.collect()
}

/// A vector that fills the slots with points of the unit disc.
pub fn disc(parameters: &Parameters, seed: u64) -> Slots {
    let point = |(radius, angle): (f64, f64)| Complex64::from_polar(radius, 4.0 * angle);
    let (radii, angles) = (reals(parameters, seed), reals(parameters, !seed));
    radii.into_iter().zip(angles).map(point).collect()
}

pub fn map<T: Copy, U: Into<Complex64>>(x: &[T], function: impl Fn(T) -> U) -> Slots {
    x.iter().map(|&x| function(x).into()).collect()
}

pub fn zip(
    x: &[Complex64],
    y: &[Complex64],
    function: impl Fn(Complex64, Complex64) -> Complex64,
) -> Slots {
    x.iter().zip(y).map(|(&x, &y)| function(x, y)).collect()
}

pub fn rotated(x: &[Complex64], steps: isize) -> Slots {
    let mut x = x.to_vec();
    let steps = steps.rem_euclid(x.len() as isize);
    x.rotate_left(steps as usize);
    x
}

/// Asserts that a call fails with an error that matches a pattern.
macro_rules! assert_refused {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result.map(drop) {
            Err($pattern) $(if $guard)? => {}
            other => panic!("expected {}, but got {other:?}", stringify!($pattern)),
        }
    };
}

pub(crate) use assert_refused;
