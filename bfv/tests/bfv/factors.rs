//! Products with RGSW encryptions.

use chimera_bfv::{Encoding, Error, KeyNeeds, Plaintext, SecretKey, Spec};
use chimera_torus::Error as Torus;

use crate::support::{Party, T, refused, values, wide, widest_prime};

#[test]
fn a_factor_multiplies_at_every_modulus_with_no_key_until_it_is_refused() {
    for (t, slots, depth, products) in [
        (T, 16384, 8, 10),
        (T, 16, 2, 3),
        (widest_prime(), 16384, 2, 2),
    ] {
        let spec = Spec::new(depth).plaintext_modulus(t).slots(slots);
        let party = Party::with_keys(&spec.build().unwrap(), &KeyNeeds::new());
        let ((a, mut x), b) = (party.input(1), values(&party.parameters, 2));
        let (factor, mut a) = (party.secret.encrypt_factor(&b).unwrap(), wide(&a));
        for _ in 0..products {
            x = party.server.mul_factor(&x, &factor).unwrap();
            (a.iter_mut().zip(&b)).for_each(|(a, &b)| *a = *a * i128::from(b) % i128::from(t));
            party.check(&x, |j| a[j]);
        }
        assert!(x.modulus_bits() < party.parameters.modulus().bits());
        refused!(
            party.server.mul_factor(&x, &factor),
            Error::NoiseBudget { .. }
        );
    }
}

/// Nearest to zero, these coefficients would add up to n·t/π at one root.
#[test]
fn the_bound_holds_for_the_largest_plaintext_and_tells_nothing_of_it() {
    let party = Party::with_keys(&Spec::new(8).build().unwrap(), &KeyNeeds::new());
    let (secret, parameters) = (&party.secret, &party.parameters);
    let encode =
        |values: &[u64]| Plaintext::encode(parameters, values, Encoding::Coefficients).unwrap();
    let zero = secret
        .public_key()
        .unwrap()
        .encrypt_plaintext(&encode(&[]))
        .unwrap();
    let [large, small] = [vec![T / 2; parameters.slots()], vec![1]].map(|values| {
        let factor = secret.encrypt_plaintext_factor(&encode(&values)).unwrap();
        (0..9).fold(zero.clone(), |x, _| {
            party.server.mul_factor(&x, &factor).unwrap()
        })
    });
    party.check(&large, |_| 0);
    assert_eq!(large.budget(), small.budget());
    // The largest of 2^13 roots is about 3 deviations, against the 11 allowed.
    assert!(party.slack(&large) < 12.0 + 9.0 * 2.0);
}

#[test]
fn a_foreign_factor_is_refused() {
    let party = Party::with_keys(&Spec::new(1).build().unwrap(), &KeyNeeds::new());
    let (x, other) = (party.input(1).1, Spec::new(2).build().unwrap());
    let times = |factor: Result<_, _>| party.server.mul_factor(&x, &factor?);
    let stranger = |parameters| {
        SecretKey::generate(parameters)
            .unwrap()
            .encrypt_factor(&[1])
    };
    refused!(
        times(stranger(&party.parameters)),
        Error::Torus(Torus::ForeignKey { .. })
    );
    refused!(times(stranger(&other)), Error::ForeignParameters);

    let factor_of = |parameters| {
        let plain = Plaintext::encode(parameters, &[1], Encoding::Coefficients)?;
        party.secret.encrypt_plaintext_factor(&plain)
    };
    refused!(
        times(factor_of(&party.parameters)),
        Error::WrongEncoding { .. }
    );
    refused!(factor_of(&other), Error::ForeignParameters);
}
