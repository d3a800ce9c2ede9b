//! LWE encryption, sample extraction, and export to another library's key.

use chimera_torus::lwe::{ExportKey, Sample, SecretKey};
use chimera_torus::{Error, Sampler, noise, rlwe};
use zeroize::Zeroizing;

use crate::oracle::Points;
use crate::support::{
    Spread, assert_noise, assert_refused, assert_within_tail, chain, encrypt_uniform, measure,
    phase, sampler, worst,
};

pub const STEPS: f64 = (1u128 << 64) as f64;
/// The deviation that 128-bit TFHE parameters use at dimension 2048.
pub const TFHE_NOISE: f64 = 2.85e-15;

fn bits(dimension: usize, sampler: &mut Sampler) -> Vec<i8> {
    let words = sampler.torus(dimension);
    words.iter().map(|word| (word >> 63) as i8).collect()
}

pub fn binary_key(dimension: usize, least_noise: f64, sampler: &mut Sampler) -> SecretKey {
    SecretKey::foreign(Zeroizing::new(bits(dimension, sampler)), least_noise)
}

#[test]
fn the_phase_is_the_body_minus_the_inner_product() {
    let key = SecretKey::foreign(Zeroizing::new(vec![1, 0, -1]), TFHE_NOISE);
    let (mask, body) = (vec![100, 20, 3], 7);
    assert_eq!(key.phase(&Sample { mask, body }).unwrap() as i64, -90);
}

#[test]
fn encryption_has_the_noise_that_keeps_the_key_secure() {
    let sampler = &mut sampler(1);
    let of_ring = |log_degree, bits, sampler: &mut Sampler| {
        SecretKey::of_ring(&rlwe::SecretKey::generate(
            &chain(log_degree, bits),
            sampler,
        ))
    };
    let deviation = noise::ERROR_VARIANCE.sqrt();
    let keys = [
        (binary_key(2048, TFHE_NOISE, sampler), TFHE_NOISE),
        (of_ring(11, 22.0, sampler), deviation / 53f64.exp2()),
        // This ring allows 106 bits, so the grid of the torus sets the noise.
        (of_ring(12, 40.0, sampler), deviation / STEPS),
    ];
    for (key, expected) in keys {
        assert_eq!(key.encryption_noise(), expected);
        let errors = sampler.torus(1 << 13).into_iter().map(|message| {
            let phase = key.phase(&key.encrypt(message, sampler)).unwrap();
            phase.wrapping_sub(message) as i64 as f64
        });
        let variance = (expected * STEPS).powi(2) + 1.0 / 12.0;
        assert_noise(&errors.collect::<Vec<_>>(), variance, Spread::Independent);
    }
}

#[test]
fn extraction_gives_each_coefficient_of_the_phase() {
    let (chain, sampler) = (chain(12, 60.0), &mut sampler(2));
    let secret = rlwe::SecretKey::generate(&chain, sampler);
    let (key, degree) = (SecretKey::of_ring(&secret), chain.ring().degree());
    for basis in [chain.top(), chain.modulus(25.0).unwrap()] {
        let ciphertext = encrypt_uniform(&secret, &basis, sampler);
        // 13 divides N − 1, so these include the first coefficient and the last.
        let indices: Vec<_> = (0..degree).step_by(13).collect();
        let samples = Sample::extract(&ciphertext, &indices).unwrap();
        let found = Points::of_words(samples.iter().map(|sample| key.phase(sample).unwrap()));
        let errors = found.errors_from(&phase(&secret, &ciphertext).step_by(13));
        // The fraction of each prime is rounded to the grid.
        assert_within_tail(&errors, basis.len() as f64 * noise::rounding(degree));
        assert_refused!(Sample::extract(&ciphertext, &[degree]), Error::Mismatch(_));
    }
}

#[test]
fn export_has_the_variance_that_its_key_reports() {
    // The noisier key gets a prime so small that the last digits' gadgets round to zero.
    for (dimension, least_noise) in [(2048, TFHE_NOISE), (1024, 4e-8)] {
        let (chain, mut variance) = (chain(12, 60.0), 0.0);
        let errors = measure(&chain, |secret, sampler| {
            let target = binary_key(dimension, least_noise, sampler);
            let key = ExportKey::generate(secret, &target, sampler).unwrap();
            variance = key.noise_variance() * STEPS * STEPS;
            let ciphertext = encrypt_uniform(secret, &chain.modulus(45.0).unwrap(), sampler);
            let exported = key.export(&ciphertext).unwrap();
            let phases = (0..chain.ring().degree())
                .map(|i| target.phase(&exported.sample(i).unwrap()).unwrap());
            Points::of_words(phases).errors_from(&phase(secret, &ciphertext))
        });
        assert_noise(&errors, variance, Spread::Product);
        // Six digits of 7 bits multiply errors that are no smaller than the target's own.
        let least = 6.0 * 4096.0 * 14f64.exp2() / 12.0 * (least_noise * STEPS).powi(2);
        assert!(variance >= least && worst(&errors) < STEPS / 256.0);
    }
}

#[test]
fn mismatched_keys_and_samples_are_refused() {
    let (chain, sampler) = (chain(12, 60.0), &mut sampler(3));
    let [secret, other] = [(); 2].map(|()| rlwe::SecretKey::generate(&chain, sampler));
    for dimension in [0, 1000, 8192] {
        let target = binary_key(dimension, TFHE_NOISE, sampler);
        assert_refused!(
            ExportKey::generate(&secret, &target, sampler),
            Error::Mismatch(_)
        );
    }
    for least_noise in [f64::NAN, -4e-8] {
        let target = binary_key(1024, least_noise, sampler);
        let key = ExportKey::generate(&secret, &target, sampler);
        assert_refused!(key, Error::InvalidParameters(_));
    }
    let target = binary_key(2048, TFHE_NOISE, sampler);
    let key = ExportKey::generate(&secret, &target, sampler).unwrap();
    let foreign = encrypt_uniform(&other, &chain.top(), sampler);
    assert_refused!(key.export(&foreign), Error::ForeignKey { .. });
    let exported = key
        .export(&encrypt_uniform(&secret, &chain.top(), sampler))
        .unwrap();
    assert_refused!(exported.sample(4096), Error::Mismatch(_));
    let sample = exported.sample(0).unwrap();
    assert_refused!(
        SecretKey::of_ring(&secret).phase(&sample),
        Error::Mismatch(_)
    );
}
