//! Seeded inputs at 128-bit parameters, and the statistical check on noise.

use chimera_torus::ring::{Basis, Poly, Prime, Ring};
use chimera_torus::rlwe::{Ciphertext, SecretKey};
use chimera_torus::{Chain, ChainDescription, Sampler, Security};

use crate::oracle::Points;

/// Standard errors allowed to a statistic. A sound one exceeds them once in a million seeds.
pub const STANDARD_ERRORS: f64 = 5.0;

pub fn sampler(seed: u8) -> Sampler {
    Sampler::from_seed([seed; 32])
}

pub fn chain(log_degree: u32, bits: f64) -> Chain {
    Chain::new(&Ring::new(log_degree).unwrap(), bits, Security::Bits128).unwrap()
}

/// The largest distinct primes below these sizes.
pub fn primes(log_degree: u32, sizes: &[f64]) -> Basis {
    let mut primes = Vec::new();
    for &bits in sizes {
        primes.push(Prime::below(bits, log_degree, &primes).unwrap());
    }
    primes.iter().collect()
}

pub fn description(log_degree: u32, sizes: &[f64], words: usize) -> ChainDescription {
    ChainDescription {
        log_degree,
        security: Security::Bits128,
        primes: primes(log_degree, sizes).iter().map(Prime::value).collect(),
        words,
    }
}

/// The special prime barely exceeds a word, so a key's errors are a third of a switch's noise.
pub fn tight_chain() -> Chain {
    Chain::from_description(&description(13, &[42.0, 42.0, 42.0, 42.0, 45.6], 4)).unwrap()
}

pub fn uniform(ring: &Ring, basis: &Basis, sampler: &mut Sampler) -> Poly {
    sampler.seed().expand(ring, basis)
}

/// A ciphertext whose phase is uniform on the whole torus.
pub fn encrypt_uniform(secret: &SecretKey, basis: &Basis, sampler: &mut Sampler) -> Ciphertext {
    let message = uniform(secret.chain().ring(), basis, sampler);
    secret.encrypt(&message, sampler).unwrap()
}

pub fn phase(secret: &SecretKey, ciphertext: &Ciphertext) -> Points {
    Points::of(&secret.phase(ciphertext, ciphertext.basis()).unwrap())
}

pub fn worst(errors: &[f64]) -> f64 {
    assert!(!errors.is_empty() && errors.iter().all(|error| error.is_finite()));
    errors.iter().fold(0.0, |worst, e| e.abs().max(worst))
}

/// Holds the worst error to the Gaussian tail, which `count` errors pass once in a million seeds.
#[track_caller]
pub fn assert_within_tail(errors: &[f64], variance: f64) {
    let bound = (2.0 * variance * (2e6 * errors.len() as f64).ln()).sqrt();
    let worst = worst(errors);
    assert!(worst <= bound, "an error of {worst:e} exceeds {bound:e}");
}

/// How the noise was made, which sets how far its measured variance strays.
///
/// Each value is n times the relative variance of the mean square of n errors, when every
/// polynomial comes from its own keys. A ring product has n/2 independent evaluations, and the
/// squared size of each factor's is exponential.
#[derive(Clone, Copy)]
pub enum Spread {
    /// Independent errors with tails no heavier than Gaussian.
    Independent = 2,
    /// x·y, where E\[X²Y²\]/E\[XY\]² − 1 = 3.
    Product = 6,
    /// x·y², where E\[X²Y⁴\]/E\[XY²\]² − 1 = 11.
    ProductWithSquare = 22,
}

/// Holds the mean square to `variance` from both sides, and the worst error to its tail.
#[track_caller]
pub fn assert_noise(errors: &[f64], variance: f64, spread: Spread) {
    let count = errors.len() as f64;
    let ratio = errors.iter().map(|e| e * e).sum::<f64>() / count / variance;
    let tolerance = STANDARD_ERRORS * (f64::from(spread as u8) / count).sqrt();
    assert!(tolerance < 0.1, "{count} errors are too few to tell");
    assert!(
        (ratio - 1.0).abs() <= tolerance,
        "the variance is {ratio:.4} times the model's {variance:e}; allowed is 1 ± {tolerance:.4}"
    );
    assert_within_tail(errors, variance);
}

/// Gathers at least 2^16 errors, from as many fresh secrets as that takes.
pub fn measure(
    chain: &Chain,
    mut errors_of: impl FnMut(&SecretKey, &mut Sampler) -> Vec<f64>,
) -> Vec<f64> {
    let (mut errors, mut sampler) = (Vec::new(), sampler(1));
    while errors.len() < 1 << 16 {
        let secret = SecretKey::generate(chain, &mut sampler);
        errors.extend(errors_of(&secret, &mut sampler));
    }
    errors
}

/// Asserts that a result is an error of this shape.
macro_rules! assert_refused {
    ($result:expr, $error:pat $(if $guard:expr)?) => {
        match $result {
            Err($error) $(if $guard)? => {}
            Err(other) => panic!("expected {}, got: {other}", stringify!($error)),
            Ok(_) => panic!("expected {}, but it succeeded", stringify!($error)),
        }
    };
}
pub(crate) use assert_refused;
