//! The bound against measured noise, from both sides.

use chimera_bfv::{Ciphertext, Encoding, Error, Evaluator, Plaintext, SlotMap, Spec};

use crate::support::{Party, T, refused, values, wide};

/// What a bound at 2^-128 must cost over a typical worst coefficient, and the most that this one
/// may: a fixed part, and the heavy tails of the secret and a mask for each product.
#[track_caller]
fn check_slack(party: &Party, x: &Ciphertext, products: usize) {
    let (slack, products) = (party.slack(x), products as f64);
    let allowed = 1.5 + products..7.0 + 4.0 * products;
    assert!(allowed.contains(&slack), "{slack} is outside {allowed:?}");
}

#[test]
fn squarings_stay_under_the_bound_until_one_is_refused() {
    let party = Party::new(&Spec::new(9).build().unwrap(), &[]);
    let mut a = wide(&values(&party.parameters, 1));
    let public = party.secret.public_key().unwrap();
    let mut x = public.encrypt(&values(&party.parameters, 1)).unwrap();
    assert_eq!((x.multiplications_left(), party.parameters.depth()), (9, 9));
    for done in 0..9 {
        check_slack(&party, &x, done);
        assert_eq!(x.multiplications_left(), 9 - done);
        x = party.server.square(&x).unwrap();
        a.iter_mut().for_each(|a| *a = *a * *a % i128::from(T));
    }
    party.check(&x, |j| a[j]);
    assert_eq!(x.multiplications_left(), 0);
    assert!(x.modulus_bits() < party.parameters.modulus().bits() / 2.0);
    refused!(party.server.square(&x), Error::NoiseBudget { needed, available } if available == x.budget() && needed > available);
}

/// One mask and one secret, each to the ninth power, have the heaviest tails.
#[test]
fn a_repeated_factor_stays_under_the_bound() {
    let party = Party::new(&Spec::new(9).build().unwrap(), &[]);
    let a = values(&party.parameters, 1);
    let x = party.secret.public_key().unwrap().encrypt(&a).unwrap();
    let (mut power, mut y) = (wide(&a), x.clone());
    for done in 1..=9 {
        y = party.server.mul(&y, &x).unwrap();
        (power.iter_mut().zip(&a)).for_each(|(p, &a)| *p = *p * i128::from(a) % i128::from(T));
        check_slack(&party, &y, done);
    }
    party.check(&y, |j| power[j]);
}

#[test]
fn linear_operations_stay_under_the_bound() {
    let parameters = Spec::new(6).build().unwrap();
    let party = Party::new(&parameters, &[SlotMap::Rotation(1)]);
    let (server, public) = (&party.server, party.secret.public_key().unwrap());
    let x = public.encrypt(&values(&parameters, 1)).unwrap();
    check_slack(&party, &server.rotate_rows(&x, 1).unwrap(), 0);
    check_slack(&party, &server.switch_modulus(&x, 60.0).unwrap(), 0);
    check_slack(&party, &server.mul_constant(&x, 30000).unwrap(), 0);

    // Doubling is the case in which noises do not average out.
    let doubled = (0..60).fold(x.clone(), |x, _| server.add(&x, &x).unwrap());
    check_slack(&party, &doubled, 0);
    // So is a repeated plaintext, whose largest value at a root takes over.
    let plain = Plaintext::new(&parameters, &values(&parameters, 2)).unwrap();
    let scaled = (0..7).fold(x, |x, _| server.mul_plain(&x, &plain).unwrap());
    assert!((1.5..12.0).contains(&party.slack(&scaled)));
}

/// x + 0·y has the mask of x, however deep y is.
#[test]
fn a_zero_weight_does_not_hide_a_repeated_factor() {
    let server = Evaluator::traced(&Spec::new(9).build().unwrap());
    let x = server.input(Encoding::Slots);
    let (mut plain, mut padded) = (x.clone(), x.clone());
    for _ in 0..9 {
        let same = server.linear_combination(&[(&x, 1), (&padded, 0)]).unwrap();
        padded = server.mul(&padded, &same).unwrap();
        plain = server.mul(&plain, &x).unwrap();
        assert_eq!(padded.budget(), plain.budget());
    }
    assert!(server.mul_constant(&x, 0).unwrap().budget().is_finite());
}

/// So has x + y − y.
#[test]
fn a_cancelled_term_does_not_hide_a_repeated_factor() {
    let server = Evaluator::traced(&Spec::new(11).build().unwrap());
    let x = server.input(Encoding::Slots);
    let [mut renewed, mut cancelled] = [x.clone(), x.clone()];
    for _ in 0..9 {
        let same = server
            .sub(&server.add(&x, &cancelled).unwrap(), &cancelled)
            .unwrap();
        cancelled = server.mul(&cancelled, &same).unwrap();
        // A factor with as much noise, whose mask is new each time.
        renewed = server
            .mul(&renewed, &server.mul_constant(&renewed, 2).unwrap())
            .unwrap();
    }
    assert!(cancelled.budget() < renewed.budget() - 2.0);
}
