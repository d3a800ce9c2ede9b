//! Each RLWE operation moves the phase as it should, with the variance that the model gives.

use chimera_torus::ring::{Basis, Poly};
use chimera_torus::rlwe::{
    Ciphertext, GaloisKey, PublicKey, RelinearizationKey, SecretKey, SwitchingKey,
};
use chimera_torus::{Chain, noise};

use crate::oracle::{self, Points};
use crate::support::{
    Spread, assert_noise, assert_within_tail, chain, description, encrypt_uniform, measure, phase,
    sampler, tight_chain, uniform,
};

/// A modulus of the tight chain, checked to end in `tails` tail primes.
fn with_tails(chain: &Chain, bits: f64, tails: usize) -> Basis {
    let basis = chain.modulus(bits).unwrap();
    let found = basis.iter().filter(|q| !chain.primes().contains(q)).count();
    assert_eq!(found, tails);
    basis
}

#[test]
fn secret_key_encryption() {
    let chain = tight_chain();
    for basis in [chain.top(), with_tails(&chain, 30.0, 1)] {
        let errors = measure(&chain, |secret, sampler| {
            let message = uniform(chain.ring(), &basis, sampler);
            let ciphertext = secret.encrypt(&message, sampler).unwrap();
            phase(secret, &ciphertext).errors_from(&Points::of(&message))
        });
        assert_noise(&errors, noise::secret_key_encryption(), Spread::Independent);
    }
}

#[test]
fn public_key_encryption() {
    let chain = tight_chain();
    // At 77.9 bits, two words leave the least margin that encryption accepts.
    for basis in [chain.top(), with_tails(&chain, 77.9, 1)] {
        let errors = measure(&chain, |secret, sampler| {
            let message = uniform(chain.ring(), &basis, sampler);
            let public = PublicKey::generate(secret, sampler);
            let ciphertext = public.encrypt(&message, sampler).unwrap();
            assert_eq!(ciphertext.basis(), &basis);
            phase(secret, &ciphertext).errors_from(&Points::of(&message))
        });
        let variance = noise::public_key_encryption(&chain, &basis);
        assert_noise(&errors, variance, Spread::Product);
    }
}

#[test]
fn rounding() {
    let chain = tight_chain();
    let tail = with_tails(&chain, 70.0, 1);
    for (from, to) in [(&chain.top(), &tail), (&tail, &chain.top())] {
        let errors = measure(&chain, |secret, sampler| {
            let before = encrypt_uniform(secret, from, sampler);
            let after = before.switch_modulus(to).unwrap();
            phase(secret, &after).errors_from(&phase(secret, &before))
        });
        let variance = noise::rounding(chain.ring().degree());
        assert_noise(&errors, variance, Spread::Product);
    }
}

/// Switches a ciphertext modulo `basis` with a key made for `key_basis`.
#[track_caller]
fn check_key_switch(chain: &Chain, key_basis: &Basis, basis: &Basis) {
    let errors = measure(chain, |from, sampler| {
        let to = SecretKey::generate(chain, sampler);
        let key = SwitchingKey::generate(from, &to, key_basis, sampler).unwrap();
        let before = encrypt_uniform(from, basis, sampler);
        let after = key.switch(&before).unwrap();
        assert_eq!(after.basis(), basis);
        phase(&to, &after).errors_from(&phase(from, &before))
    });
    let variance = noise::key_switch(chain, chain.key_shape(key_basis).unwrap(), basis, basis);
    assert_noise(&errors, variance, Spread::Product);
}

#[test]
fn key_switch_at_the_top() {
    let chain = tight_chain();
    check_key_switch(&chain, &chain.top(), &chain.top());
}

#[test]
fn key_switch_with_tails() {
    let chain = tight_chain();
    // Just below whole words, rounding the tail up to them is a large part of the noise.
    for (bits, tails) in [(125.8, 1), (30.0, 1), (95.0, 2)] {
        check_key_switch(&chain, &chain.top(), &with_tails(&chain, bits, tails));
    }
}

#[test]
fn key_switch_with_digits_of_several_words() {
    let chain = chain(14, 240.0);
    let shape = chain.key_shape(&chain.top()).unwrap();
    assert!(shape.digits() > 1 && !shape.words.is_multiple_of(shape.digit));
    check_key_switch(&chain, &chain.top(), &chain.top());
    // One word cuts the first digit short.
    check_key_switch(&chain, &chain.top(), &chain.top().prefix(1));
}

#[test]
fn key_switch_with_words_as_special_primes() {
    let chain = tight_chain();
    let basis = chain.top().prefix(2);
    assert!(chain.key_shape(&basis).unwrap().specials > 1);
    check_key_switch(&chain, &basis, &basis);
}

#[test]
fn key_switch_with_more_digits_than_a_vector_sum_takes() {
    let sizes = [[31.0; 25].as_slice(), &[35.0]].concat();
    let chain = Chain::from_description(&description(15, &sizes, 25)).unwrap();
    let (top, sampler) = (chain.top(), &mut sampler(4));
    let secret = SecretKey::generate(&chain, sampler);
    let key = SwitchingKey::generate(&secret, &secret, &top, sampler).unwrap();
    assert_eq!(key.shape().digits(), 25);
    let before = encrypt_uniform(&secret, &top, sampler);
    let change = key.switch(&before).unwrap().sub(&before).unwrap();
    let errors = secret
        .phase(&change, &top)
        .unwrap()
        .to_coefficients()
        .to_reals();
    let variance = noise::key_switch(&chain, key.shape(), &top, &top);
    assert_noise(&errors, variance, Spread::Product);
}

#[track_caller]
fn check_relinearization(chain: &Chain, from: &Basis, to: &Basis, spread: Spread) {
    let errors = measure(chain, |secret, sampler| {
        let key = RelinearizationKey::generate(secret, &chain.top(), sampler).unwrap();
        let [x, y] = [(); 2].map(|()| encrypt_uniform(secret, from, sampler));
        let product = Ciphertext::products(&[(&x, &y)]).unwrap();
        let after = key.relinearize(&product, to).unwrap();
        assert_eq!((after.parts().len(), after.basis()), (2, to));
        let [x, y] = [x, y].map(|factor| secret.phase(&factor, from).unwrap());
        phase(secret, &after).errors_from(&Points::of(&x.mul(&y)))
    });
    let shape = chain.key_shape(&chain.top()).unwrap();
    let variance = noise::relinearization(chain, shape, from, to);
    assert_noise(&errors, variance, spread);
}

#[test]
fn relinearization_with_rescale() {
    let chain = tight_chain();
    let [upper, lower] = [(125.8, 1), (95.0, 2)].map(|(bits, n)| with_tails(&chain, bits, n));
    check_relinearization(&chain, &chain.top(), &upper, Spread::Product);
    check_relinearization(&chain, &upper, &lower, Spread::Product);
}

#[test]
fn relinearization_at_the_same_modulus() {
    let chain = tight_chain();
    check_relinearization(&chain, &chain.top(), &chain.top(), Spread::Product);
    let tail = with_tails(&chain, 125.8, 1);
    check_relinearization(&chain, &tail, &tail, Spread::ProductWithSquare);
}

fn galois_errors(
    secret: &SecretKey,
    before: &Points,
    element: usize,
    after: &Ciphertext,
) -> Vec<f64> {
    let exact = before.map(|values| oracle::substitute(values, element, values.len()));
    phase(secret, after).errors_from(&exact)
}

#[test]
fn galois_keys_plain_and_hoisted() {
    let chain = tight_chain();
    let (top, conjugation) = (chain.top(), 2 * chain.ring().degree() - 1);
    for (basis, element) in [(&top, 5), (&with_tails(&chain, 125.8, 1), conjugation)] {
        let errors = measure(&chain, |secret, sampler| {
            let keys =
                [25, element].map(|g| GaloisKey::generate(secret, g, &top, sampler).unwrap());
            let before = encrypt_uniform(secret, basis, sampler);
            let hoisted = GaloisKey::apply_each(&keys.each_ref(), &before).unwrap();
            assert_eq!(hoisted.len(), keys.len());
            for (key, hoisted) in keys.iter().zip(&hoisted) {
                assert_eq!(hoisted.parts(), key.apply(&before).unwrap().parts());
            }
            galois_errors(secret, &phase(secret, &before), element, &hoisted[1])
        });
        let variance = noise::key_switch(&chain, chain.key_shape(&top).unwrap(), basis, basis);
        assert_noise(&errors, variance, Spread::Product);
    }
}

#[test]
fn hoisting_takes_many_keys_of_mixed_shapes() {
    let (chain, sampler) = (tight_chain(), &mut sampler(2));
    let secret = SecretKey::generate(&chain, sampler);
    let basis = with_tails(&chain, 70.0, 1);
    // A run longer than one batch whose keys differ in size, then a lone shape, then a pair.
    let words = [4, 3].repeat(9).into_iter().chain([2, 4, 4]);
    let keys: Vec<_> = (words.zip((3..).step_by(2)))
        .map(|(words, g)| GaloisKey::generate(&secret, g, &chain.top().prefix(words), sampler))
        .collect::<Result<_, _>>()
        .unwrap();
    assert_ne!(keys[18].shape().digit, keys[0].shape().digit);
    let before = encrypt_uniform(&secret, &basis, sampler);
    let results = GaloisKey::apply_each(&keys.iter().collect::<Vec<_>>(), &before).unwrap();
    assert_eq!(results.len(), keys.len());
    let before = phase(&secret, &before);
    for (key, after) in keys.iter().zip(&results) {
        let variance = noise::key_switch(&chain, key.shape(), &basis, &basis);
        assert_within_tail(
            &galois_errors(&secret, &before, key.element(), after),
            variance,
        );
    }
}

#[test]
fn keyless_operations_add_no_noise() {
    let (chain, sampler) = (tight_chain(), &mut sampler(3));
    let secret = SecretKey::generate(&chain, sampler);
    let basis = with_tails(&chain, 70.0, 1);
    let open = |ciphertext: &Ciphertext| Poly::clone(&secret.phase(ciphertext, &basis).unwrap());
    let [x, y] = [(); 2].map(|()| encrypt_uniform(&secret, &basis, sampler));
    let (p, q, plain) = (open(&x), open(&y), uniform(chain.ring(), &basis, sampler));

    assert_eq!(open(&x.add(&y).unwrap()), &p + &q);
    assert_eq!(open(&x.sub(&y).unwrap()), &p - &q);
    assert_eq!(open(&x.sub(&x).unwrap()), p.mul_integer(0.0));
    assert_eq!(open(&x.add_plain(&plain).unwrap()), &p + &plain);
    assert_eq!(open(&x.add_integer(-7.0)), p.add_integer(-7.0));
    assert_eq!(open(&x.mul_integer(-7.0)), p.mul_integer(-7.0));
    assert_eq!(open(&x.mul_imaginary_unit()), p.mul_imaginary_unit());
    let sum = Ciphertext::plain_products(&[(&x, &plain), (&y, &p)]).unwrap();
    assert_eq!(open(&sum), &p.mul(&plain) + &q.mul(&p));

    let product = Ciphertext::products(&[(&x, &y), (&y, &y)]).unwrap();
    let exact = (&p + &q).mul(&q);
    assert_eq!(open(&product), exact);
    assert_eq!(open(&product.add(&x).unwrap()), &exact + &p);
    assert_eq!(open(&x.sub(&product).unwrap()), &p - &exact);
}

#[test]
fn a_combination_across_moduli_rounds_once() {
    let chain = tight_chain();
    let (divisor, tail) = (chain.top().prefix(2), with_tails(&chain, 70.0, 1));
    let to = with_tails(&chain, 60.0, 2);
    let errors = measure(&chain, |secret, sampler| {
        let [x, y] = [&chain.top(), &tail].map(|basis| encrypt_uniform(secret, basis, sampler));
        let sum = Ciphertext::combine(&[(&x, &divisor, 1e6), (&y, &tail, -3.0)], &to).unwrap();
        let x = Points::of(&secret.phase(&x, &divisor).unwrap());
        phase(secret, &sum).errors_from(&x.times(1e6).plus(&phase(secret, &y).times(-3.0)))
    });
    let variance = noise::rounding(chain.ring().degree());
    assert_noise(&errors, variance, Spread::Product);
}
