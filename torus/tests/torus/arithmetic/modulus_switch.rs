//! Modulus switching rounds a sum on the torus once, to the nearest point.

use chimera_torus::ring::{Automorphism, Basis, Term, switch_modulus};
use num_bigint::BigInt;
use num_traits::Signed;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;

use super::{
    Fill, MOST_TERMS, Operand, assert_is, config, nearest, operand, real, rings, sum, times,
};
use crate::oracle::{self, centre, integers};
use crate::support::primes;

/// At least one of seven primes, by index.
fn subset() -> impl Strategy<Value = Vec<usize>> {
    subsequence((0..7).collect::<Vec<_>>(), 1..=7).prop_shuffle()
}

proptest! {
    #![proptest_config(config())]

    /// Any subsets of the primes: up, down, sideways between tails, and unchanged.
    #[test]
    fn modulus_switching_rounds_to_nearest(
        terms in vec((operand(), subset(), real(70.0)), 1..4),
        to in subset(),
        half in 0..128usize,
    ) {
        let all = primes(7, &[49.0, 49.0, 49.0, 41.0, 30.0, 15.0, 13.3]);
        let pick = |indices: &[usize]| indices.iter().map(|&i| &all[i]).collect::<Basis>();
        let terms: Vec<_> = (terms.iter())
            .map(|(operand, from, factor)| (operand.values(128, &all), pick(from), *factor))
            .collect();
        check_switch(&terms, &all, &pick(&to), 2 * half + 1);
    }
}

/// Switches terms (values modulo `all`, a divisor of it, a factor) to the modulus `to`.
fn check_switch(terms: &[(Vec<BigInt>, Basis, f64)], all: &Basis, to: &Basis, element: usize) {
    let denominator = oracle::modulus(all);
    let numerators = terms.iter().map(|(values, from, factor)| {
        times(
            values,
            &(nearest(*factor) * &denominator / oracle::modulus(from)),
        )
    });
    let numerators = numerators.reduce(|x, y| sum(&x, &y)).unwrap();
    let (mut results, target) = (Vec::new(), oracle::modulus(to));
    for ring in rings(7) {
        let polys: Vec<_> = terms
            .iter()
            .map(|term| oracle::poly(&ring, all, &term.0))
            .collect();
        let terms: Vec<_> = (polys.iter().zip(terms))
            .map(|(poly, (_, from, factor))| Term::scaled(poly, from, *factor))
            .collect();
        let switched = switch_modulus(&terms, to, None);
        let found = integers(&switched);
        for (found, exact) in found.iter().zip(&numerators) {
            // Doubles pick the nearest multiple, so within 2^-40 of a tie either will do.
            let gap = centre(&(found * (&denominator / &target) - exact), &denominator).abs();
            let step = &denominator / &target;
            assert!(
                (gap << 41) <= (&step << 40) + (&step << 1),
                "not the nearest in {ring:?}"
            );
        }
        let mapped = switch_modulus(
            &terms,
            to,
            Some(&Automorphism::new(&ring, element).unwrap()),
        );
        assert_is(&mapped, &oracle::substitute(&found, element, 128));
        results.push(switched);
    }
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn modulus_switching_with_more_primes_and_terms_than_one_sum_takes() {
    let all = primes(
        7,
        &[[49.0; 2 * MOST_TERMS + 3].as_slice(), &[13.3, 30.0]].concat(),
    );
    let few: Basis = all.iter().rev().take(3).collect();
    for fill in [Fill::Uniform, Fill::Largest, Fill::Extremes] {
        let values = Operand(fill, 1).values(128, &all);
        check_switch(&[(values, all.clone(), 1.0)], &all, &few, 3);
        let term = (Operand(fill, 2).constant(128, &few), few.clone(), -1.0);
        check_switch(
            &vec![term; 2 * MOST_TERMS + 3],
            &few,
            &few[1..].iter().collect(),
            3,
        );
    }
}
