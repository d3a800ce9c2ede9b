//! What a caller can get wrong is a typed error.

use chimera_bfv::{
    Error, EvaluationKeys, Evaluator, KeyNeeds, Parameters, Plaintext, SecretKey, Security, Spec,
};
use chimera_torus::Error as Torus;

use crate::support::{Party, T, refused};

#[test]
fn specs_choose_the_smallest_ring_and_refuse_what_cannot_be() {
    for (depth, log_degree) in [(0, 12), (2, 13), (8, 14), (18, 15), (30, 16)] {
        let parameters = Spec::new(depth).build().unwrap();
        assert_eq!(parameters.ring().log_degree(), log_degree);
        assert_eq!(parameters.depth(), depth);
        assert_eq!(parameters.slots(), 1 << log_degree.min(15));
    }
    for (log_degree, limit) in [(12, 106.0), (13, 214.0), (14, 430.0), (15, 868.0)] {
        let parameters = Spec::largest(log_degree).build().unwrap();
        assert!((limit - 0.1..=limit).contains(&parameters.chain().primes().bits()));
    }
    let stronger = Spec::new(8).security(Security::Bits256).build().unwrap();
    assert_eq!(stronger.ring().log_degree(), 15);

    refused!(
        Spec::new(12).log_degree(14).build(),
        Error::Torus(Torus::Insecure { .. })
    );
    refused!(
        Spec::new(usize::MAX).build(),
        Error::Torus(Torus::Insecure { .. })
    );
    refused!(Spec::largest(10).build(), Error::Torus(_));
    refused!(
        Spec::largest(99).build(),
        Error::Torus(Torus::UnsupportedDegree { .. })
    );
    refused!(Spec::new(1).spare_bits(f64::NAN).build(), Error::Invalid(_));
    for t in [0, 1, 2, 7, 65536, 3 * 65536 + 1, (1 << 61) - 1, u64::MAX] {
        refused!(
            Spec::new(1).plaintext_modulus(t).build(),
            Error::UnsuitablePlaintextModulus { .. }
        );
    }
    refused!(
        Spec::new(1).slots(65536).build(),
        Error::UnsuitablePlaintextModulus { .. }
    );
    for slots in [0, 1, 48, 1 << 20] {
        refused!(
            Spec::new(1).slots(slots).build(),
            Error::UnsuitableSlots { .. }
        );
    }
}

#[test]
fn a_shared_chain_must_suit() {
    let parameters = Spec::new(3).build().unwrap();
    let (chain, word) = (parameters.chain(), parameters.modulus()[0].value());
    refused!(
        Parameters::on_chain(chain, word, 16, 90.0),
        Error::PlaintextModulusInChain { .. }
    );
    for bits in [900.0, f64::NAN] {
        refused!(
            Parameters::on_chain(chain, T, 16, bits),
            Error::ModulusTooSmall { .. }
        );
    }
    let wide = crate::support::widest_prime();
    refused!(
        Parameters::on_chain(chain, wide, 16, 1.0),
        Error::ModulusTooSmall { .. }
    );
    // A spec steps around the clash.
    let around = Spec::new(0).plaintext_modulus(word).build();
    assert_eq!(around.unwrap().plaintext_modulus(), word);

    let secret = SecretKey::generate(&parameters).unwrap();
    let (other, keys) = (
        Spec::new(2).build().unwrap(),
        secret.evaluation_keys(&KeyNeeds::new()),
    );
    refused!(
        SecretKey::sharing(&other, secret.rlwe().clone()),
        Error::ForeignParameters
    );
    refused!(
        EvaluationKeys::sharing(&other, keys.unwrap().rlwe().clone()),
        Error::ForeignParameters
    );
}

#[test]
fn foreign_operands_and_missing_keys_are_named() {
    let parameters = Spec::new(1).build().unwrap();
    let party = Party::with_keys(&parameters, &KeyNeeds::new());
    let (server, x) = (&party.server, party.input(1).1);
    refused!(server.mul(&x, &x), Error::Torus(Torus::MissingKey { .. }));
    refused!(
        server.rotate_rows(&x, 3),
        Error::Torus(Torus::MissingKey { .. })
    );
    refused!(server.sum_slots(&x), Error::Torus(Torus::MissingKey { .. }));
    refused!(server.sum_of_products(&[]), Error::Invalid(_));
    refused!(server.plain_products(&[]), Error::Invalid(_));
    refused!(server.linear_combination(&[]), Error::Invalid(_));
    refused!(server.switch_modulus(&x, f64::NAN), Error::Invalid(_));

    let stranger = SecretKey::generate(&parameters).unwrap();
    let y = stranger.encrypt(&[1]).unwrap();
    refused!(server.add(&x, &y), Error::Torus(Torus::ForeignKey { .. }));
    refused!(
        server.mul_lazy(&y, &y),
        Error::Torus(Torus::ForeignKey { .. })
    );
    refused!(stranger.decrypt(&x), Error::Torus(Torus::ForeignKey { .. }));

    let other = Spec::new(8).build().unwrap();
    let z = SecretKey::generate(&other).unwrap().encrypt(&[1]).unwrap();
    let plain = Plaintext::new(&other, &[1]).unwrap();
    refused!(server.add(&x, &z), Error::ForeignParameters);
    refused!(server.mul(&z, &z), Error::ForeignParameters);
    refused!(server.swap_rows(&z), Error::ForeignParameters);
    refused!(server.add_constant(&z, 1), Error::ForeignParameters);
    refused!(server.compact(&z), Error::ForeignParameters);
    let deeper = Party::with_keys(&other, &KeyNeeds::new());
    let w = deeper.input(1).1;
    let lazy = deeper.server.mul_lazy(&w, &w).unwrap();
    refused!(server.relinearize(&lazy), Error::ForeignParameters);
    refused!(server.mul_plain(&x, &plain), Error::ForeignParameters);
    refused!(party.secret.decrypt(&z), Error::ForeignParameters);
    refused!(
        party.secret.encrypt_plaintext(&plain),
        Error::ForeignParameters
    );
}

#[test]
fn every_kind_of_growth_ends_in_a_refusal() {
    let parameters = Spec::new(1).build().unwrap();
    let simulated = Evaluator::simulated(&parameters);
    let (x, mask) = (
        simulated.input(&[1]).unwrap(),
        Plaintext::new(&parameters, &[1]).unwrap(),
    );
    refused!(
        (0..99).try_fold(x.clone(), |x, _| simulated.add(&x, &x)),
        Error::NoiseBudget { .. }
    );
    refused!(
        (0..9).try_fold(x.clone(), |x, _| simulated.mul_constant(&x, 999)),
        Error::NoiseBudget { .. }
    );
    refused!(
        (0..9).try_fold(x.clone(), |x, _| simulated.mul_plain(&x, &mask)),
        Error::NoiseBudget { .. }
    );
    refused!(
        (0..9).try_fold(x, |x, _| simulated.sum_slots(&x)),
        Error::NoiseBudget { .. }
    );
}
