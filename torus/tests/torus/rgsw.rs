//! The external product multiplies a phase by the encrypted polynomial, with the model's noise.

use chimera_torus::ring::{Basis, Poly};
use chimera_torus::rlwe::{Ciphertext, Rgsw, SecretKey, SwitchingKey};
use chimera_torus::{Chain, Error, noise};
use num_bigint::BigInt;

use crate::oracle;
use crate::stored_keys::reload;
use crate::support::{
    Spread, assert_noise, assert_refused, chain, encrypt_uniform, measure, phase, sampler,
    tight_chain, uniform,
};

/// Multiplies ciphertexts modulo `from` by a sparse polynomial with coefficients of about `size`,
/// which is encrypted modulo `made_for`.
#[track_caller]
fn check_product(chain: &Chain, size: i64, [made_for, from, to]: [&Basis; 3]) {
    let degree = chain.ring().degree();
    let terms = [(0, size), (5, -4 * size), (degree - 1, size)];
    let mut factor = vec![BigInt::ZERO; degree];
    for (power, coefficient) in terms {
        factor[power] = coefficient.into();
    }
    let message = oracle::poly(chain.ring(), made_for, &factor);
    let errors = measure(chain, |secret, sampler| {
        let rgsw = Rgsw::encrypt(secret, &message, sampler).unwrap();
        let before = encrypt_uniform(secret, from, sampler);
        let after = rgsw.multiply(&before, to).unwrap();
        assert_eq!((after.parts().len(), after.basis()), (2, to));
        let exact = phase(secret, &before).map(|points| oracle::product(&factor, points));
        phase(secret, &after).errors_from(&exact)
    });
    let square_norm = terms.iter().map(|term| (term.1 as f64).powi(2)).sum();
    let shape = chain.key_shape(made_for).unwrap();
    let variance = noise::external_product(chain, shape, square_norm, from, to);
    assert_noise(&errors, variance, Spread::Product);
}

#[test]
fn at_whole_words_the_added_noise_ignores_the_factor() {
    let chain = tight_chain();
    for size in [0, 1 << 60] {
        check_product(&chain, size, [&chain.top(); 3]);
    }
}

#[test]
fn the_factor_multiplies_the_rounding_of_a_tail() {
    let chain = tight_chain();
    let [upper, lower] = [125.8, 95.0].map(|bits| chain.modulus(bits).unwrap());
    check_product(&chain, 1, [&upper; 3]);
    // The rescale leaves that rounding about as large as its own.
    check_product(&chain, 1 << 29, [&upper, &upper, &lower]);
}

#[test]
fn digits_of_several_words_serve_lower_moduli_too() {
    let chain = chain(14, 240.0);
    let (top, word) = (chain.top(), chain.top().prefix(1));
    assert!(chain.key_shape(&top).unwrap().digit > 1);
    check_product(&chain, 1, [&top; 3]);
    check_product(&chain, 1, [&top, &word, &word]);
}

#[test]
fn operands_that_do_not_fit_are_refused() {
    let (other_ring, chain, sampler) = (chain(14, 100.0), tight_chain(), &mut sampler(2));
    let [secret, stranger] = [(); 2].map(|()| SecretKey::generate(&chain, sampler));
    let (top, low) = (chain.top(), chain.top().prefix(2));
    let rgsw = Rgsw::encrypt(&secret, &uniform(chain.ring(), &low, sampler), sampler).unwrap();

    let foreign = rgsw.multiply(&encrypt_uniform(&stranger, &low, sampler), &low);
    assert_refused!(foreign, Error::ForeignKey { given, .. } if given == secret.id());
    let high = encrypt_uniform(&secret, &top, sampler);
    assert_refused!(rgsw.multiply(&high, &low), Error::KeyTooSmall { .. });
    let x = encrypt_uniform(&secret, &low, sampler);
    let product = Ciphertext::products(&[(&x, &x)]).unwrap();
    assert_refused!(rgsw.multiply(&product, &low), Error::Mismatch(_));
    assert!(rgsw.multiply(&x, &Basis::from_iter([])).is_err());

    let mut encrypt = |message: Poly| Rgsw::encrypt(&secret, &message, sampler);
    let one = |chain: &Chain, basis: &Basis| {
        Poly::from_small(chain.ring(), basis, &vec![1; chain.ring().degree()])
    };
    assert_refused!(
        encrypt(one(&chain, chain.primes())),
        Error::KeyTooSmall { .. }
    );
    assert_refused!(
        encrypt(one(&other_ring, &other_ring.top())),
        Error::Mismatch(_)
    );
}

#[test]
fn stored_halves_must_belong_together() {
    let (chain, sampler) = (tight_chain(), &mut sampler(3));
    let [secret, stranger] = [(); 2].map(|()| SecretKey::generate(&chain, sampler));
    let [own, short, foreign] = [(&secret, 4), (&secret, 2), (&stranger, 4)].map(|(key, words)| {
        SwitchingKey::generate(key, key, &chain.top().prefix(words), sampler).unwrap()
    });
    for halves in [[&own, &short], [&own, &foreign], [&foreign, &foreign]] {
        let loaded = reload(
            secret.id(),
            |writer| halves.iter().try_for_each(|half| half.write(writer)),
            |reader| Rgsw::read(reader, &chain),
        );
        assert_refused!(loaded, Error::Corrupt(why) if why.contains("halves"));
    }
}
