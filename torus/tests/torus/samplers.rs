//! The samplers' distributions, and the rule by which stored seeds expand.

use aes::Aes128;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use chimera_torus::CpuPath;
use chimera_torus::ring::{Basis, Poly, Prime, Ring};
use chimera_torus::{Sampler, Seed, noise};
use num_bigint::BigUint;
use num_traits::ToPrimitive;

use crate::stored_keys::content_of;
use crate::support::{STANDARD_ERRORS, primes, sampler};

const COUNT: usize = 1 << 20;

/// Holds the first four moments, and the correlation of neighbours, to a symmetric distribution
/// with these moments of order 2, 4, 6 and 8.
#[track_caller]
fn assert_moments(samples: &[f64], [second, fourth, sixth, eighth]: [f64; 4]) {
    let count = samples.len() as f64;
    let power = |order| samples.iter().map(|x| x.powi(order)).sum::<f64>();
    let neighbours = samples.windows(2).map(|pair| pair[0] * pair[1]).sum();
    for (name, sum, mean, variance) in [
        ("mean", power(1), 0.0, second),
        ("variance", power(2), second, fourth - second * second),
        ("third moment", power(3), 0.0, sixth),
        ("fourth moment", power(4), fourth, eighth - fourth * fourth),
        ("correlation", neighbours, 0.0, second * second),
    ] {
        let (found, tolerance) = (sum / count, STANDARD_ERRORS * (variance / count).sqrt());
        assert!(
            (found - mean).abs() <= tolerance,
            "{name}: {found}, not {mean} ± {tolerance}"
        );
    }
}

/// Of the uniform distribution on \[−1, 1\].
const UNIFORM_MOMENTS: [f64; 4] = [1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0];

fn reals(small: &[i8]) -> Vec<f64> {
    small.iter().map(|&value| value.into()).collect()
}

#[test]
fn secrets_are_uniform_ternary() {
    let samples = sampler(1).ternary(COUNT + 3);
    assert_eq!(samples.len(), COUNT + 3);
    assert!(samples.iter().all(|value| (-1..=1).contains(value)));
    assert_moments(&reals(&samples), [noise::SECRET_VARIANCE; 4]);
}

#[test]
fn errors_are_binomial_and_no_narrower_than_the_security_table_assumes() {
    let mut moments = [0.0; 4];
    let mut probability = 0.5f64.powi(42);
    for ones in 0..=42 {
        for (moment, order) in moments.iter_mut().zip([2, 4, 6, 8]) {
            *moment += probability * f64::from(ones - 21).powi(order);
        }
        probability *= f64::from(42 - ones) / f64::from(ones + 1);
    }
    assert!((moments[0] - noise::ERROR_VARIANCE).abs() < 1e-9 && moments[0].sqrt() >= 3.2);
    assert_moments(&reals(&sampler(2).errors(COUNT)), moments);
}

#[test]
fn normals_are_standard() {
    assert_moments(&sampler(3).normals(COUNT), [1.0, 3.0, 15.0, 105.0]);
}

#[test]
fn torus_points_are_uniform_in_their_high_and_low_bits() {
    let words = sampler(4).torus(COUNT);
    for rotation in [0, 32, 56] {
        let real = |word: &u64| word.rotate_left(rotation) as i64 as f64 / 63f64.exp2();
        assert_moments(&words.iter().map(real).collect::<Vec<_>>(), UNIFORM_MOMENTS);
    }
}

#[test]
fn streams_repeat_only_from_the_same_seed() {
    assert_eq!(sampler(5).torus(4), sampler(5).torus(4));
    let mut parent = sampler(5);
    let [from_os, again] = [(); 2].map(|()| Sampler::from_os().unwrap());
    let streams = [
        parent.fork(),
        parent.fork(),
        parent,
        sampler(5),
        sampler(6),
        from_os,
        again,
    ];
    let words = streams.into_iter().flat_map(|mut stream| stream.torus(4));
    assert_eq!(words.collect::<std::collections::HashSet<_>>().len(), 7 * 4);
}

#[test]
fn expanded_seeds_are_uniform_over_the_whole_modulus() {
    let (ring, seed) = (Ring::new(16).unwrap(), sampler(7).seed());
    let basis = primes(16, &[49.0, 49.0, 48.4, 22.0]);
    let poly = seed.expand(&ring, &basis);
    assert_eq!(poly, seed.expand(&ring, &basis));
    assert_ne!(poly, sampler(8).seed().expand(&ring, &basis));
    for rows in [0..4, 0..2, 2..3, 3..4] {
        let part: Basis = basis[rows].iter().collect();
        assert_eq!(poly.restrict(&part), seed.expand(&ring, &part));
        let mut values = poly.restrict(&part).to_coefficients().to_reals();
        values
            .iter_mut()
            .for_each(|value| *value /= (part.bits() - 1.0).exp2());
        assert_moments(&values, UNIFORM_MOMENTS);
    }
}

/// The evaluations of a polynomial with one prime, unpacked from what a file would hold.
fn stored_row(poly: &Poly) -> Vec<u64> {
    let width = poly.basis().bits().ceil() as usize;
    let bytes = content_of(&|writer| writer.poly(poly));
    let bit = |at: usize| u64::from(bytes[at / 8] >> (at % 8) & 1);
    let residue = |i: usize| (0..width).map(|j| bit(i * width + j) << j).sum();
    (0..poly.ring().degree()).map(residue).collect()
}

#[test]
fn seeds_expand_by_the_rule_that_files_depend_on() {
    let key: [u8; 32] = std::array::from_fn(|i| i as u8);
    let seed: Seed = postcard::from_bytes(&key).unwrap();
    let mut rejections = 0;
    for prime in primes(17, &[48.99, 48.9, 48.8, 25.0]).iter() {
        let q = prime.value();
        let hash = blake3::keyed_hash(&key, &q.to_le_bytes());
        let cipher = Aes128::new_from_slice(&hash.as_bytes()[..16]).unwrap();
        let word = |position: usize, attempt: u128| {
            let mut block = (attempt << 64 | (position & !1) as u128)
                .to_le_bytes()
                .into();
            cipher.encrypt_block(&mut block);
            u128::from_le_bytes(block.into()) >> (64 * (position % 2)) & u128::from(u64::MAX)
        };
        let inverse = BigUint::from(1u64 << 52).modinv(&q.into()).unwrap();
        let (q, inverse) = (u128::from(q), inverse.to_u128().unwrap());
        let residue = |position| {
            let attempt = (0..).find(|&attempt| word(position, attempt) < (1 << 64) / q * q);
            rejections += attempt.unwrap();
            (word(position, attempt.unwrap()) * inverse % q) as u64
        };
        let expected: Vec<_> = (0..1 << 17).map(residue).collect();
        for path in CpuPath::available() {
            let (ring, basis) = (Ring::on(path, 17).unwrap(), Basis::from_iter([prime]));
            assert!(
                stored_row(&seed.expand(&ring, &basis)) == expected,
                "{path:?}"
            );
        }
    }
    assert!(rejections > 0, "no draw was rejected");
}

#[test]
fn files_hold_evaluations_at_odd_powers_of_a_fixed_root_in_bit_reversed_order() {
    let (ring, prime) = (Ring::new(7).unwrap(), Prime::below(49.0, 7, &[]).unwrap());
    let q = prime.value();
    let power = |base: u64, exponent: u64| {
        let power = BigUint::from(base).modpow(&exponent.into(), &q.into());
        power.to_u64().unwrap()
    };
    let non_residue = (2..).find(|&base| power(base, q / 2) == q - 1).unwrap();
    let root = power(non_residue, (q - 1) / 256);
    let expected = (0..128u8).map(|i| power(root, u64::from(i.reverse_bits()) + 1));
    let x: [i8; 128] = std::array::from_fn(|i| (i == 1).into());
    let x = Poly::from_small(&ring, &Basis::from_iter([&prime]), &x);
    assert_eq!(stored_row(&x), expected.collect::<Vec<_>>());
}
