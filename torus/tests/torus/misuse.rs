//! What a caller can get wrong above the ring layer is an error, never a panic or a wrong answer.

use chimera_torus::Error;
use chimera_torus::rlwe::{
    Ciphertext, GaloisKey, PublicKey, RelinearizationKey, RingSwitchKey, SecretKey, SwitchingKey,
};

use crate::support::{
    assert_refused, chain, encrypt_uniform, primes, sampler, tight_chain, uniform,
};

#[test]
fn a_foreign_ciphertext_is_refused_and_both_keys_are_named() {
    let (chain, sampler) = (tight_chain(), &mut sampler(1));
    let [secret, other] = [(); 2].map(|()| SecretKey::generate(&chain, sampler));
    let top = chain.top();
    let [own, foreign] = [&secret, &other].map(|key| encrypt_uniform(key, &top, sampler));
    let galois = GaloisKey::generate(&secret, 5, &top, sampler).unwrap();
    let switching = SwitchingKey::generate(&secret, &other, &top, sampler).unwrap();
    let ring_switch = RingSwitchKey::generate(&secret, &other, &top, sampler).unwrap();
    let relinearization = RelinearizationKey::generate(&secret, &top, sampler).unwrap();
    let product = Ciphertext::products(&[(&foreign, &foreign)]).unwrap();
    let errors = [
        secret.phase(&foreign, &top).err(),
        own.add(&foreign).err(),
        Ciphertext::products(&[(&own, &foreign)]).err(),
        Ciphertext::combine(&[(&own, &top, 1.0), (&foreign, &top, 1.0)], &top).err(),
        galois.apply(&foreign).err(),
        GaloisKey::apply_each(&[&galois, &galois], &foreign).err(),
        switching.switch(&foreign).err(),
        ring_switch.switch(&foreign, &top).err(),
        relinearization.relinearize(&product, &top).err(),
    ];
    let expected = format!(
        "foreign key: this belongs to key {}, but key {} is in use",
        other.id(),
        secret.id()
    );
    for error in errors {
        assert_eq!(error.unwrap().to_string(), expected);
    }
}

#[test]
fn a_modulus_beyond_a_key_is_refused() {
    let (chain, sampler) = (tight_chain(), &mut sampler(2));
    let secret = SecretKey::generate(&chain, sampler);
    let (low, high) = (chain.top().prefix(2), chain.modulus(84.1).unwrap());
    let ciphertext = encrypt_uniform(&secret, &high, sampler);
    let galois = GaloisKey::generate(&secret, 5, &low, sampler).unwrap();
    assert_refused!(galois.apply(&ciphertext), Error::KeyTooSmall { .. });
    let hoisted = GaloisKey::apply_each(&[&galois, &galois], &ciphertext);
    assert_refused!(hoisted, Error::KeyTooSmall { .. });
    for (key_basis, to) in [(&low, &high), (&chain.top(), chain.primes())] {
        let key = RingSwitchKey::generate(&secret, &secret, key_basis, sampler).unwrap();
        assert_refused!(key.switch(&ciphertext, to), Error::KeyTooSmall { .. });
    }

    let message = uniform(chain.ring(), chain.primes(), sampler);
    let public = PublicKey::generate(&secret, sampler);
    assert_refused!(secret.encrypt(&message, sampler), Error::KeyTooSmall { .. });
    assert_refused!(public.encrypt(&message, sampler), Error::KeyTooSmall { .. });
}

#[test]
fn a_target_modulus_that_does_not_suit_the_ring_is_refused() {
    let (chain, sampler) = (tight_chain(), &mut sampler(3));
    let (secret, top) = (SecretKey::generate(&chain, sampler), chain.top());
    let ciphertext = encrypt_uniform(&secret, &top, sampler);
    let product = Ciphertext::products(&[(&ciphertext, &ciphertext)]).unwrap();
    let relinearization = RelinearizationKey::generate(&secret, &top, sampler).unwrap();
    let ring_switch = RingSwitchKey::generate(&secret, &secret, &top, sampler).unwrap();
    for to in [top.prefix(0), primes(12, &[30.0])] {
        assert_refused!(ciphertext.switch_modulus(&to), Error::Mismatch(_));
        assert_refused!(
            relinearization.relinearize(&product, &to),
            Error::Mismatch(_)
        );
        assert_refused!(ring_switch.switch(&ciphertext, &to), Error::Mismatch(_));
    }
}

#[test]
fn mismatched_operands_are_refused() {
    let (small, chain, sampler) = (chain(12, 60.0), tight_chain(), &mut sampler(4));
    let (secret, top) = (SecretKey::generate(&chain, sampler), chain.top());
    let [high, low] = [4, 1].map(|words| encrypt_uniform(&secret, &top.prefix(words), sampler));
    let product = Ciphertext::products(&[(&high, &high)]).unwrap();
    let relinearization = RelinearizationKey::generate(&secret, &top, sampler).unwrap();
    let galois = GaloisKey::generate(&secret, 5, &top, sampler).unwrap();
    let in_subring = uniform(small.ring(), &top, sampler);
    let small_secret = SecretKey::generate(&small, sampler);
    let errors = [
        high.add(&low).err(),
        high.add_plain(&low.parts()[0]).err(),
        high.add_plain(&in_subring).err(),
        secret.encrypt(&in_subring, sampler).err(),
        secret.phase(&low, &top).err(),
        Ciphertext::products(&[]).err(),
        Ciphertext::plain_products(&[]).err(),
        Ciphertext::combine(&[], &top).err(),
        Ciphertext::combine(&[(&low, &top, 1.0)], &top).err(),
        Ciphertext::products(&[(&product, &high)]).err(),
        product.switch_modulus(low.basis()).err(),
        galois.apply(&product).err(),
        relinearization.relinearize(&high, &top).err(),
        SwitchingKey::generate(&small_secret, &secret, &top, sampler).err(),
    ];
    for (case, error) in errors.iter().enumerate() {
        assert!(
            matches!(error, Some(Error::Mismatch(_))),
            "{case}: {error:?}"
        );
    }
    let even = GaloisKey::generate(&secret, 4, &top, sampler);
    assert_refused!(even, Error::EvenGaloisElement { element: 4 });
    for factor in [f64::NAN, f64::INFINITY] {
        let sum = Ciphertext::combine(&[(&high, &top, factor)], &top);
        assert_refused!(sum, Error::CoefficientTooLarge { .. });
    }
}
