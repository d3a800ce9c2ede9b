//! The way in from reals, and the ways out to reals and to the torus.

use chimera_torus::Error;
use chimera_torus::ring::{Basis, Coefficients, Ring};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};
use proptest::collection::vec;
use proptest::prelude::*;

use super::{assert_is, config, mixed_basis, nearest, operand, real, rings};
use crate::oracle::{self, Points};
use crate::support::{assert_refused, primes, worst};

proptest! {
    #![proptest_config(config())]

    #[test]
    fn reals_round_to_the_nearest_integer(values in vec(real(92.9), 128), rows in 3..=4usize) {
        let basis = mixed_basis(7).prefix(rows);
        let exact = values.iter().map(|value| nearest(value.round_ties_even()));
        let exact: Vec<_> = exact.collect();
        for ring in rings(7) {
            let poly = Coefficients::from_reals(&ring, &basis, &values).unwrap().into_poly();
            assert_is(&poly, &exact);
        }
    }

    #[test]
    fn coefficients_as_reals_and_on_the_torus(
        operand in operand(),
        rows in 1..=4usize,
        shift in 0..150u32,
    ) {
        let basis = mixed_basis(7).prefix(rows);
        let values = operand.values(128, &basis);
        let shrink = |(i, value): (usize, &BigInt)| value >> (shift * (i as u32 % 2));
        let exact = Points {
            numerators: values.iter().enumerate().map(shrink).collect(),
            denominator: oracle::modulus(&basis),
        };
        for ring in rings(7) {
            let coefficients = oracle::coefficients(&ring, &basis, &exact.numerators);
            for (found, exact) in coefficients.to_reals().into_iter().zip(&exact.numerators) {
                // A few roundings for each prime, and none while a double holds every integer.
                let error = (nearest(found) - exact).abs().to_f64().unwrap();
                let roundings = if exact.bits() < 52 { 0.0 } else { 2.0 * rows as f64 };
                let bound = roundings * f64::EPSILON * found.abs();
                assert!(error <= bound, "{found} for {exact} in {ring:?}");
            }
            // The fraction of each prime is rounded on its own, from 128 bits less its own size.
            let errors = Points::of_words(coefficients.to_torus()).errors_from(&exact);
            assert!(worst(&errors) <= rows as f64 * (0.5 + (-15f64).exp2()), "{ring:?}");
        }
    }
}

#[test]
fn reals_that_do_not_fit_are_refused() {
    let ring = Ring::new(7).unwrap();
    let convert = |basis: &Basis, value: f64| {
        let mut values = [0.0; 128];
        values[127] = value;
        Coefficients::from_reals(&ring, basis, &values).map(|found| found.to_reals()[127])
    };
    for value in [f64::NAN, f64::INFINITY, -93f64.exp2()] {
        assert_refused!(
            convert(&mixed_basis(7), value),
            Error::CoefficientTooLarge { .. }
        );
    }
    for prime in primes(7, &[49.0, 49.0, 49.0, 49.0, 48.5, 48.0, 30.0, 13.3]).iter() {
        let (basis, most) = (Basis::from_iter([prime]), (prime.value() / 2) as f64);
        for sign in [1.0, -1.0] {
            assert_eq!(convert(&basis, sign * most).unwrap(), sign * most);
            for excess in [0.5, 1.0] {
                let wrapped = convert(&basis, sign * (most + excess));
                assert_refused!(wrapped, Error::CoefficientTooLarge { .. });
            }
        }
    }
}

#[test]
fn sizes_and_ratios_of_moduli_beyond_the_range_of_a_double() {
    let all = primes(7, &[[49.0; 59].as_slice(), &[20.0]].concat());
    let (above, below) = (all.prefix(31), all[29..].iter().collect::<Basis>());
    let exact = (oracle::modulus(&above) << 64u32) / oracle::modulus(&below);
    let exact = exact.to_f64().unwrap() / 64f64.exp2();
    assert!((above.ratio(&below) / exact - 1.0).abs() <= 60.0 * f64::EPSILON);
    assert_eq!(all.bits().ceil() as u64, oracle::modulus(&all).bits());
}
