//! Ring switching keeps the right coefficients, with the modelled noise.

use chimera_torus::ring::Basis;
use chimera_torus::rlwe::{RingSwitchKey, SecretKey};
use chimera_torus::{Chain, noise};

use crate::oracle;
use crate::support::{
    Spread, assert_noise, assert_within_tail, chain, encrypt_uniform, measure, phase, tight_chain,
};

#[track_caller]
fn check(source: &Chain, from: &Basis, target: &Chain, to: &Basis) {
    let (before, after) = (source.ring().degree(), target.ring().degree());
    let shape = target.key_shape(&target.top()).unwrap();
    let variance = noise::ring_switch(before, target, shape, from, to);
    let errors = measure(source, |old, sampler| {
        let new = SecretKey::generate(target, sampler);
        let key = RingSwitchKey::generate(old, &new, &target.top(), sampler).unwrap();
        let ciphertext = encrypt_uniform(old, from, sampler);
        let switched = key.switch(&ciphertext, to).unwrap();
        assert_eq!((switched.ring().degree(), switched.basis()), (after, to));
        let (exact, found) = (phase(old, &ciphertext), phase(&new, &switched));
        if after <= before {
            return found.errors_from(&exact.step_by(before / after));
        }
        let spread = exact.map(|values| oracle::substitute(values, after / before, after));
        let errors = found.errors_from(&spread);
        assert_within_tail(&errors, variance);
        errors.into_iter().step_by(after / before).collect()
    });
    assert_noise(&errors, variance, Spread::Product);
}

#[test]
fn down_by_two_to_the_top() {
    let (large, small) = (chain(14, 200.0), tight_chain());
    check(&large, &large.top(), &small, &small.top());
}

#[test]
fn down_by_four_between_tails() {
    let (large, small) = (chain(15, 100.0), tight_chain());
    let (from, to) = (large.modulus(90.0).unwrap(), small.modulus(83.5).unwrap());
    check(&large, &from, &small, &to);
}

#[test]
fn down_where_the_chains_share_a_prime() {
    let (large, small) = (chain(14, 98.0), chain(13, 98.0));
    assert!(large.top().iter().any(|q| small.primes().contains(q)));
    check(&large, &large.top(), &small, &small.top());
}

#[test]
fn up_to_whole_words_and_to_a_tail() {
    let (small, large) = (chain(12, 60.0), tight_chain());
    for to in [large.top().prefix(2), large.modulus(60.0).unwrap()] {
        check(&small, &small.top(), &large, &to);
    }
}

#[test]
fn to_another_chain_of_the_same_ring() {
    let (source, target) = (chain(13, 98.0), tight_chain());
    check(&source, &source.top(), &target, &target.top().prefix(2));
}
