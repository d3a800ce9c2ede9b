//! Packing LWE samples, in their own ring and into a larger one.

use chimera_torus::lwe::{ImportKey, PackingKey, Placed, Sample, SecretKey};
use chimera_torus::{Error, Sampler, noise, rlwe};
use zeroize::Zeroizing;

use crate::lwe::{STEPS, TFHE_NOISE, binary_key};
use crate::oracle::Points;
use crate::support::{
    Spread, assert_noise, assert_refused, assert_within_tail, chain, phase, sampler,
};

const DIMENSION: usize = 2048;

/// Half of the bits are set, which is the mean that the model takes.
fn balanced_bits() -> Vec<i8> {
    (0..DIMENSION).map(|i| (i.count_ones() % 2) as i8).collect()
}

fn balanced_key() -> SecretKey {
    SecretKey::foreign(Zeroizing::new(balanced_bits()), TFHE_NOISE)
}

/// Samples of uniform points for `places`, and the whole polynomial that they should make.
fn encrypt(places: &[usize], degree: usize, sampler: &mut Sampler) -> (Vec<Sample>, Vec<u64>) {
    let (key, mut expected) = (balanced_key(), vec![0; degree]);
    let samples = places.iter().zip(sampler.torus(places.len()));
    let samples = samples.map(|(&place, point)| {
        expected[place] = point;
        key.encrypt(point, sampler)
    });
    (samples.collect(), expected)
}

fn placed<'a>(samples: &'a [Sample], places: &[usize]) -> Vec<Placed<'a>> {
    (samples.iter().zip(places))
        .map(|(sample, &place)| sample.at(place))
        .collect()
}

#[test]
fn a_full_ring_has_the_variance_that_its_key_reports() {
    let (chain, sampler) = (chain(14, 100.0), &mut sampler(1));
    let secret = rlwe::SecretKey::generate(&chain, sampler);
    let key = ImportKey::generate(&balanced_key(), &secret, sampler).unwrap();
    let places: Vec<usize> = (0..1 << 14).rev().collect();
    let (samples, expected) = encrypt(&places, 1 << 14, sampler);
    let to = chain.modulus(45.0).unwrap();
    let packed = key.import(&placed(&samples, &places), &to).unwrap();
    let errors = Points::of_words(expected).errors_from(&phase(&secret, &packed));
    let variance = key.noise_variance();
    assert_noise(&errors, variance * STEPS * STEPS, Spread::Independent);
    assert!(variance.sqrt().log2() < -16.8);
}

#[test]
fn any_choice_of_coefficients_at_any_modulus() {
    let (chain, sampler) = (chain(13, 120.0), &mut sampler(2));
    let secret = rlwe::SecretKey::generate(&chain, sampler);
    let key = ImportKey::generate(&balanced_key(), &secret, sampler).unwrap();
    let one_block_and_strays = (0..100).map(|i| 36 * i + 1).chain([0, 2, 8190]).collect();
    let choices = [vec![], vec![8191], vec![5, 0, 4097], one_block_and_strays];
    for (places, bits) in choices.iter().zip([49.0, 26.0, 120.0, 60.0]) {
        let (samples, expected) = encrypt(places, 1 << 13, sampler);
        let to = chain.modulus(bits).unwrap();
        let packed = key.import(&placed(&samples, places), &to).unwrap();
        assert_eq!(packed.basis(), &to);
        let errors = Points::of_words(expected).errors_from(&phase(&secret, &packed));
        let rounding = noise::rounding(1 << 13) / (2.0 * to.bits()).exp2();
        assert_within_tail(&errors, (key.noise_variance() + rounding) * STEPS * STEPS);
    }
}

#[test]
fn empty_coefficients_of_the_small_ring_get_only_the_errors_of_the_key() {
    let (bits, sampler) = (balanced_bits(), &mut sampler(3));
    let key = PackingKey::generate(&balanced_key(), sampler).unwrap();
    // One count for each of the two methods.
    for count in [3, 16] {
        let places: Vec<usize> = (0..count).map(|i| 127 * i + 9).collect();
        let inputs = [(); 4].map(|()| encrypt(&places, DIMENSION, sampler));
        let lists = inputs.each_ref().map(|input| placed(&input.0, &places));
        let (mut full, mut empty) = (Vec::new(), Vec::new());
        for (packed, (_, expected)) in key.pack(&lists).unwrap().iter().zip(&inputs) {
            for (i, &point) in expected.iter().enumerate() {
                // The schoolbook product modulo X^n + 1.
                let term = |j: usize| match i.checked_sub(j) {
                    Some(k) => packed.mask[k],
                    None => packed.mask[DIMENSION + i - j].wrapping_neg(),
                };
                let terms = (0..DIMENSION).filter(|&j| bits[j] == 1).map(term);
                let error = terms.fold(packed.body[i].wrapping_sub(point), u64::wrapping_sub);
                let errors = if places.contains(&i) {
                    &mut full
                } else {
                    &mut empty
                };
                errors.push(error as i64 as f64 / STEPS);
            }
        }
        assert_noise(&empty, key.key_variance(count), Spread::Independent);
        assert_within_tail(&full, key.key_variance(count) + key.rounding_variance());
    }
}

#[test]
fn misplaced_samples_and_unsuitable_keys_are_refused() {
    let (small, sampler) = (chain(12, 60.0), &mut sampler(4));
    let secret = rlwe::SecretKey::generate(&small, sampler);
    for dimension in [0, 1000, 8192] {
        let from = binary_key(dimension, TFHE_NOISE, sampler);
        let key = ImportKey::generate(&from, &secret, sampler);
        assert_refused!(key, Error::Mismatch(_));
    }
    let from = binary_key(1024, 4e-8, sampler);
    let key = ImportKey::generate(&from, &secret, sampler).unwrap();
    let (own, long) = (from.encrypt(0, sampler), balanced_key().encrypt(0, sampler));
    let twice = [own.at(7), own.at(3), own.at(7)];
    for samples in [
        &twice[..],
        &[own.at(4096)],
        &[own.at(usize::MAX)],
        &[long.at(0)],
    ] {
        assert_refused!(key.import(samples, &small.top()), Error::Mismatch(_));
    }
    let too_large = key.import(&[own.at(0)], &chain(13, 120.0).top());
    assert_refused!(too_large, Error::KeyTooSmall { .. });
}
