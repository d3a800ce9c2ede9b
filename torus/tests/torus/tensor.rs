//! Products of torus points, and scalar arithmetic modulo any integer.

use chimera_torus::Error;
use chimera_torus::ring::{Basis, Coefficients, Modulus};
use chimera_torus::rlwe::{Ciphertext, RelinearizationKey, SecretKey};

use crate::support::{chain, primes, sampler};

#[test]
fn scalar_arithmetic_is_exact_at_the_ends_of_any_modulus() {
    for value in [2, 9, 65537 * 65537, (1 << 49) - 1] {
        let (modulus, wide) = (Modulus::new(value).unwrap(), i128::from(value));
        let ends = [0, 1, value / 2, value.div_ceil(2), value - 1];
        for (x, y) in ends.into_iter().flat_map(|x| ends.map(|y| (x, y))) {
            let (a, b) = (i128::from(x), i128::from(y));
            let results = [modulus.add(x, y), modulus.sub(x, y), modulus.mul(x, y)];
            let exact = [a + b, a - b, a * b].map(|z| z.rem_euclid(wide));
            assert_eq!(results.map(i128::from), exact);
            assert!(modulus.centred(x).unsigned_abs() <= value / 2);
            assert_eq!(modulus.wrap(modulus.centred(x)), x);
        }
    }
    assert!(
        [0, 1, 1 << 49]
            .iter()
            .all(|&bad| Modulus::new(bad).is_err())
    );
}

/// 7·(3/7)·(4/7) is 5/7 on the torus, through each way that a factor reaches its modulus.
#[test]
fn a_tensor_multiplies_torus_points_whatever_the_moduli() {
    let (chain, sampler) = (chain(13, 150.0), &mut sampler(1));
    let (secret, top) = (SecretKey::generate(&chain, sampler), chain.top());
    let key = RelinearizationKey::generate(&secret, &top, sampler).unwrap();
    let mut encrypt = |numerator, basis: &Basis| {
        let mut numerators = vec![0; 1 << 13];
        numerators[0] = numerator;
        let message = Coefficients::from_fractions(chain.ring(), basis, &numerators, 7);
        (secret.encrypt(&message.unwrap().into_poly(), sampler)).unwrap()
    };
    let (q, outside) = (top.prefix(2), primes(13, &[44.0, 43.0]));
    let overlapping = Basis::from_iter([&top[2], &outside[0]]);
    for (left, right) in [(&q, &q), (&q, &top), (&top, &q), (&top, &top)] {
        let (x, y) = (encrypt(3, left), encrypt(4, right));
        for (p, y, expected) in [
            (&outside, &y, 5),
            (&overlapping, &y, 5),
            (&overlapping, &x, 2),
        ] {
            let terms = [(&x.tensor(y, &q, p).unwrap(), 7.0)];
            for sum in [Ciphertext::sum(&terms, &q), key.relinearize_sum(&terms, &q)] {
                let phase = secret.phase(&sum.unwrap(), &q).unwrap();
                let mut errors = phase.to_coefficients().to_torus();
                errors[0] = errors[0].wrapping_sub(u64::MAX / 7 * expected);
                assert!(errors.iter().all(|&e| (e as i64).unsigned_abs() < 1 << 24));
            }
        }
    }

    let x = encrypt(1, &q);
    let product = x.tensor(&x, &q, &outside).unwrap();
    let misuses = [
        x.tensor(&x, &q, &top),
        x.tensor(&x, &top, &outside),
        x.tensor(&x, &q, &top.prefix(0)),
        product.tensor(&x, &q, &outside),
        key.relinearize_sum(&[(&x, 1.0)], &q),
        Ciphertext::sum(&[], &q),
    ];
    for misuse in misuses {
        assert!(matches!(misuse, Err(Error::Mismatch(_))));
    }
}
