//! Chains and their moduli have the sizes that were asked for.

use chimera_torus::ring::{Basis, Prime, Ring};
use chimera_torus::{Chain, Error, Security};

use crate::support::{assert_refused, chain, description, tight_chain};

/// Sizes may exceed a request by this much, so that one just below whole words needs no tail.
const SLACK_BITS: f64 = 0.01;

/// The size is at most `bits`, and no other prime in the last place would bring it closer.
#[track_caller]
fn assert_closest(chain: &Chain, basis: &Basis, bits: f64) {
    let (last, missing) = (basis.last().unwrap(), bits - basis.bits());
    assert!(missing >= -SLACK_BITS, "{bits} bits gave {}", basis.bits());
    if missing > SLACK_BITS {
        let taken = |value| {
            basis
                .iter()
                .chain(&**chain.primes())
                .any(|q| q.value() == value)
        };
        let ceiling = (last.bits() + missing).exp2() as u64;
        let better = (last.value()..ceiling)
            .step_by(2 * chain.ring().degree())
            .find(|&value| !taken(value) && primal_check::miller_rabin(value));
        assert_eq!(better, None, "{bits} bits gave {basis:?}");
    }
}

#[test]
fn every_size_with_room_for_a_special_prime_has_a_chain() {
    for log_degree in 12..=17 {
        let ring = Ring::new(log_degree).unwrap();
        let limit = f64::from(Security::Bits128.max_modulus_bits(log_degree));
        let (least, most) = (f64::from(log_degree + 8), limit - 52.5);
        // Dense at the bottom, where primes are sparse. The search is slow at the very top.
        let sizes = (0..100).map(|i| least + 0.83 * f64::from(i));
        let spread = (1..=12).map(|i| least + (most.min(1700.0) - least) * f64::from(i) / 12.0);
        for bits in sizes.chain(spread).filter(|&bits| bits <= most) {
            let chain = Chain::new(&ring, bits, Security::Bits128)
                .unwrap_or_else(|error| panic!("{bits} bits at 2^{log_degree}: {error}"));
            let top = chain.top();
            assert_closest(&chain, &top, bits);
            assert!(chain.primes().bits() <= limit);
            for words in [1, top.len().div_ceil(2), top.len()] {
                assert_eq!(chain.key_shape(&top.prefix(words)).unwrap().words, words);
            }
        }
    }
}

#[test]
fn a_size_near_the_limit_has_a_chain_or_is_called_insecure() {
    for log_degree in 10..=14 {
        let ring = Ring::new(log_degree).unwrap();
        let limit = f64::from(Security::Bits128.max_modulus_bits(log_degree));
        let sizes = (0..530).map(|tenths| limit - 0.1 * f64::from(tenths));
        for bits in sizes.filter(|&bits| bits >= f64::from(log_degree + 8)) {
            match Chain::new(&ring, bits, Security::Bits128) {
                Ok(chain) => assert!(chain.primes().bits() <= limit),
                Err(Error::Insecure { .. }) => {}
                Err(other) => panic!("{bits} bits at 2^{log_degree}: {other}"),
            }
        }
    }
}

#[test]
fn a_modulus_is_words_and_at_most_two_tail_primes() {
    for chain in [
        chain(12, 60.0),
        tight_chain(),
        chain(14, 294.0),
        chain(17, 147.0),
    ] {
        let (top, least) = (chain.top(), f64::from(chain.ring().log_degree() + 8));
        let sizes = (0..).map(|i| least + 0.37 * f64::from(i));
        for bits in sizes.take_while(|&bits| bits < top.bits()) {
            let basis = chain.modulus(bits).unwrap();
            assert_closest(&chain, &basis, bits);
            let words = basis.iter().zip(&*top).take_while(|(a, b)| a == b).count();
            let tail = &basis[words..];
            assert!(tail.len() <= 2 && tail.iter().all(|q| !chain.primes().contains(q)));
            let values: Vec<_> = basis.iter().map(Prime::value).collect();
            assert_eq!(chain.basis(&values).unwrap(), basis);
        }
        assert_eq!(chain.modulus(top.bits()).unwrap(), top);
        assert_eq!(chain.modulus(f64::INFINITY).unwrap(), top);
    }
}

#[test]
fn sizes_that_no_prime_has_are_refused() {
    let chain = tight_chain();
    for bits in [f64::NAN, f64::NEG_INFINITY, -1.0, 0.0, 14.0] {
        let made = Chain::new(chain.ring(), bits, Security::Bits128);
        assert_refused!(made, Error::NoPrime { .. });
        assert_refused!(chain.modulus(bits), Error::NoPrime { .. });
        assert_refused!(Prime::below(bits, 13, &[]), Error::NoPrime { .. });
    }
}

#[test]
fn unsuitable_degrees_and_primes_are_refused() {
    for log_degree in [0, 6, 18, u32::MAX] {
        assert_refused!(Ring::new(log_degree), Error::UnsupportedDegree { .. });
        assert_refused!(
            Prime::new(65537, log_degree),
            Error::UnsupportedDegree { .. }
        );
    }
    // 12289 suits no degree above 2^11, 8193 is 3·2731, and the last has 64 bits.
    for value in [0, 1, 12289, 8193, 0xffff_ffff_0000_0001] {
        assert_refused!(Prime::new(value, 12), Error::UnsuitablePrime { .. });
    }
}

#[test]
fn a_description_rebuilds_its_chain() {
    let chain = chain(14, 240.0);
    let rebuilt = Chain::from_description(&chain.description()).unwrap();
    assert_eq!(
        (rebuilt.primes(), rebuilt.top()),
        (chain.primes(), chain.top())
    );
    assert_eq!(rebuilt.description(), chain.description());
}

#[test]
fn malformed_descriptions_and_moduli_are_refused() {
    let sizes = [40.0, 40.0, 49.0];
    for words in [0, 3, 4, usize::MAX] {
        let made = Chain::from_description(&description(13, &sizes, words));
        assert_refused!(made, Error::InvalidParameters(_));
    }
    let mut repeated = description(13, &sizes, 2);
    repeated.primes.insert(0, repeated.primes[0]);
    assert_refused!(
        Chain::from_description(&repeated),
        Error::InvalidParameters(_)
    );
    let mut composite = description(13, &sizes, 2);
    composite.primes[0] = 16385;
    assert_refused!(
        Chain::from_description(&composite),
        Error::UnsuitablePrime { .. }
    );

    let chain = tight_chain();
    let all = chain.description().primes;
    for values in [&[][..], &[all[0], all[0]], &all] {
        assert_refused!(chain.basis(values), Error::InvalidParameters(_));
    }
    assert_refused!(chain.basis(&[0]), Error::UnsuitablePrime { .. });
}
