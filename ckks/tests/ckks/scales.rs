//! A scale is any size, whatever the size of the primes.

use chimera_ckks::{Parameters, Spec, Stored};

use crate::support::{Setup, Slots, assert_close, map, step, zip};

/// Doubles round each slot at every layer of the FFT, and a scale at every level.
const FLOAT_NOISE: f64 = 4.0 * f64::EPSILON;

fn ladder(scale_bits: &[f64]) -> Parameters {
    let spec = Spec {
        scale_bits: scale_bits.to_vec(),
        ..Spec::new(0, 40.0)
    };
    spec.build().unwrap()
}

/// Runs y ← y·x + x down the ladder. The top-level x meets a value of every other scale.
fn descend(scale_bits: &[f64]) {
    let parameters = ladder(scale_bits);
    let (setup, top) = (Setup::multiplying(&parameters), parameters.levels());
    let step = |level| step(&parameters, level) + FLOAT_NOISE;
    let (server, a) = (&setup.server, map(&setup.input(1, 0).0, |a| a / 2.0));
    let x = setup.public.encrypt(&a).unwrap();
    let (mut b, mut y, mut deviation): (Slots, _, _) = (a.clone(), x.clone(), step(top));
    for level in (0..top).rev() {
        y = server.add(&server.mul(&y, &x).unwrap(), &x).unwrap();
        b = zip(&b, &a, |b, a| b * a + a);
        // |x| ≤ ½ and |y| ≤ 1. Each use of x lowers it, and the product is rounded.
        deviation = deviation / 2.0 + 2.0 * step(top) + step(level + 1) + 2.0 * step(level);
        assert_eq!(y.level(), level);
        assert_close(&setup.secret.decrypt_raw(&y).unwrap(), &b, deviation);
    }
}

#[test]
fn scales_of_20_to_60_bits_compute() {
    for bits in [20.0, 23.3, 30.0, 37.77, 48.9, 49.0, 49.1, 55.5, 60.0] {
        descend(&[bits; 4]);
    }
}

#[test]
fn scales_may_vary_by_level() {
    descend(&[25.0, 31.5, 44.0, 58.25]);
    descend(&[58.25, 44.0, 31.5, 25.0]);
    descend(&[30.0, 50.0, 35.0, 55.0, 40.0]);
}

#[test]
fn values_whose_scales_differ_slightly_add_with_no_manual_step() {
    let setup = Setup::multiplying(&ladder(&[40.0, 40.001, 40.002]));
    let ((a, x), (b, y)) = (setup.input(1, 2), setup.input(2, 2));
    let square = setup.server.mul(&x, &x).unwrap();
    assert_ne!(square.scale(), y.scale());
    let sum = setup.server.add(&square, &y).unwrap();
    setup.check(&sum, &zip(&a, &b, |a, b| a * a + b), 5.0);
}

#[test]
fn every_ladder_has_the_scales_and_headroom_asked_for() {
    for (levels, bits) in (0..=12).flat_map(|levels| (0..=16).map(move |i| (levels, i))) {
        let bits = 20.0 + 2.5 * f64::from(bits);
        let parameters = Spec::new(levels, bits).build().unwrap();
        assert_eq!(parameters.levels(), levels);
        // Near the smallest size in use, suitable primes are up to a quarter of a bit apart.
        for level in 0..=levels {
            let found = parameters.scale(level).log2();
            assert!(
                (found - bits).abs() < 0.25,
                "{found} for {bits}: {parameters:?}"
            );
        }
        let headroom = parameters.capacity(0).log2();
        assert!(headroom >= 10.0, "{headroom} at {bits}: {parameters:?}");
    }
}

#[test]
fn stored_size_follows_the_bits_of_the_modulus() {
    for bits in [22.5, 30.0, 57.0] {
        let setup = Setup::multiplying(&ladder(&[bits; 5]));
        for level in 0..=4 {
            let (parameters, (a, public)) = (&setup.parameters, setup.input(1, level));
            let secret = setup.secret.encrypt_at(&a, level).unwrap();
            let needed = 10.0 + bits * (level + 1) as f64;
            // Each prime is stored in whole bits, and the envelope is under one more.
            let slack = parameters.modulus(level).len() as f64 + 1.0;
            for (ciphertext, parts) in [(public, 2), (secret, 1)] {
                let coefficients = (parts * parameters.ring().degree()) as f64;
                let stored = 8.0 * ciphertext.stored_len().unwrap() as f64 / coefficients;
                assert!((stored - needed).abs() <= slack, "{stored} for {needed}");
            }
        }
    }
}
