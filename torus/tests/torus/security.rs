//! Nothing is encrypted beyond the security table, and secrets do not print.

use std::fmt::Debug;

use chimera_torus::ring::{Coefficients, Ring};
use chimera_torus::rlwe::SecretKey;
use chimera_torus::{Chain, ChainDescription, Error, Sampler, Security, lwe};

use crate::support::{assert_refused, chain, description, encrypt_uniform, sampler};

/// From log N = 10 up, after Bossuat et al. Zero stands for no secure modulus.
const TABLE: [(u32, [u32; 8]); 3] = [
    (128, [26, 53, 106, 214, 430, 868, 1747, 3523]),
    (192, [0, 36, 73, 147, 297, 597, 1199, 2411]),
    (256, [0, 27, 56, 114, 230, 462, 929, 1866]),
];

fn cells() -> impl Iterator<Item = (Security, u32, f64)> {
    TABLE.into_iter().flat_map(|(bits, limits)| {
        let security = Security::from_bits(bits).unwrap();
        (10..)
            .zip(limits)
            .map(move |(log_degree, limit)| (security, log_degree, limit.into()))
    })
}

#[test]
fn the_table_holds_at_each_boundary() {
    for (security, log_degree, limit) in cells() {
        assert!(security.check(log_degree, limit).is_ok());
        for bits in [limit + 1e-9, f64::INFINITY, f64::NAN] {
            assert_refused!(security.check(log_degree, bits), Error::Insecure { .. });
        }
        for outside in [0, 9, 18, u32::MAX] {
            assert_refused!(
                security.check(outside, 1.0),
                Error::Insecure { limit: 0, .. }
            );
        }
    }
}

#[test]
fn only_the_three_levels_exist_and_the_default_is_128_bits() {
    assert_eq!(Security::default().bits(), 128);
    for bits in [0, 80, 127, 129] {
        assert_refused!(Security::from_bits(bits), Error::UnsupportedSecurity { .. });
    }
    let stored = (0..=u8::MAX).filter_map(|code| postcard::from_bytes(&[code]).ok());
    assert_eq!(
        stored.map(Security::bits).collect::<Vec<_>>(),
        [128, 192, 256]
    );
}

#[test]
fn a_new_chain_counts_its_special_primes() {
    for (security, log_degree, limit) in cells() {
        let ring = Ring::new(log_degree).unwrap();
        // The words would fit, but no special prime beside them.
        for bits in [(limit - 10.0).max(20.0), limit + 20.0, f64::INFINITY] {
            assert_refused!(Chain::new(&ring, bits, security), Error::Insecure { .. });
        }
        if limit > 100.0 {
            let chain = Chain::new(&ring, limit - 53.0, security).unwrap();
            assert!(chain.primes().len() > chain.top().len() && chain.primes().bits() <= limit);
        }
    }
    let tiny = Chain::new(&Ring::new(9).unwrap(), 20.0, Security::Bits128);
    assert_refused!(tiny, Error::Insecure { limit: 0, .. });
}

#[test]
fn a_stored_chain_is_checked_again() {
    let with_special = |bits| description(13, &[42.0, 42.0, 42.0, 42.0, bits], 4);
    let secure = with_special(46.0);
    assert_eq!(
        Chain::from_description(&secure)
            .unwrap()
            .primes()
            .bits()
            .ceil(),
        214.0
    );
    assert_eq!(
        Chain::from_description(&with_special(46.1))
            .unwrap_err()
            .to_string(),
        "insecure parameters: 215 bits of modulus, counting key switching, but ring degree 2^13 \
         allows 214 at 128-bit security; use a larger ring or less modulus"
    );
    for (log_degree, security) in [(12, Security::Bits128), (13, Security::Bits192)] {
        let edited = ChainDescription {
            log_degree,
            security,
            ..secure.clone()
        };
        assert_refused!(Chain::from_description(&edited), Error::Insecure { .. });
    }
}

/// An inherent constant wins over a trait's, but exists only where its bound holds.
struct Probe<T>(T);

trait Silent {
    const PRINTS: bool = false;
}

impl<T> Silent for Probe<T> {}

impl<T: Debug> Probe<T> {
    const PRINTS: bool = true;
}

#[test]
fn secrets_do_not_print() {
    let (chain, sampler) = (chain(12, 60.0), &mut sampler(1));
    let secret = SecretKey::generate(&chain, sampler);
    assert_eq!(
        format!("{secret:#?}"),
        format!("SecretKey({})", secret.id())
    );
    let phases = [(); 2].map(|()| {
        let ciphertext = encrypt_uniform(&secret, &chain.top(), sampler);
        secret.phase(&ciphertext, &chain.top()).unwrap()
    });
    assert_ne!(phases[0], phases[1]);
    assert_eq!(format!("{:?}", phases[0]), format!("{:?}", phases[1]));
    let prints = [
        Probe::<SecretKey>::PRINTS,
        Probe::<lwe::SecretKey>::PRINTS,
        Probe::<Sampler>::PRINTS,
        Probe::<Coefficients>::PRINTS,
    ];
    assert_eq!(prints, [true, false, false, false]);
}
