//! Encrypted signs against the signs of what was encrypted.

use chimera_ckks::{Bits, Complex64, Spec};
use chimera_tfhe_bridge::Sign;
use chimera_tfhe_bridge::tfhe::shortint::parameters::NoiseLevel;

use crate::fixture::{
    BOUND, KEYS, Keys, PARAMETERS, SIGN, TFHE_SECRET, assert_signs, first, random,
};

/// Both ends of the range, and in each window the edge of the dead zone, the sizes between which
/// it may give 0, and the point where it first wraps around.
fn edges(bound: f64, bits: i32) -> Vec<f64> {
    let least = bound * f64::from(-bits).exp2();
    let in_64ths = [0.9, 1.0, 1.1, 2.0, 31.0, 32.0, 33.0];
    let windows = (0..5).flat_map(|j| in_64ths.map(|at| at * bound / 30.0 / 15f64.powi(j)));
    (windows.chain([least, bound]))
        .filter(|size| (least..=bound).contains(size))
        .flat_map(|size| [size, -size])
        .collect()
}

fn check(keys: &Keys, sign: &Sign, values: &[f64]) {
    let form = keys.form(sign, values);
    assert!(sign.failure_probability(&form).unwrap().log2() <= -128.0);
    assert_signs(values, &keys.signs(sign, &form, &first(values.len())));
}

#[test]
fn sixteen_bits_at_every_edge_and_at_random() {
    assert_eq!(SIGN.lookups(), 5);
    let values = [edges(BOUND, 16), random(24, BOUND, 16)].concat();
    check(&KEYS, &SIGN, &values);
}

#[test]
fn twenty_bits_at_every_edge() {
    let sign = Sign::new(&PARAMETERS, 1.0, Bits(20)).unwrap();
    assert_eq!(sign.lookups(), 6);
    check(&KEYS, &sign, &edges(1.0, 20));
}

#[test]
fn bounds_far_from_the_headroom_and_few_bits() {
    for (bound, bits) in [(1e6, 16), (0.05, 16), (1e-4, 4), (500.0, 9)] {
        let sign = Sign::new(&PARAMETERS, bound, Bits(bits)).unwrap();
        let least = bound * f64::from(-bits).exp2();
        check(&KEYS, &sign, &[bound, -bound, least, -least]);
    }
}

#[test]
fn a_larger_ring_with_a_smaller_scale() {
    let parameters = Spec::new(2, 36.0).with_log_degree(14).build().unwrap();
    let sign = Sign::new(&parameters, 1.0, Bits(16)).unwrap();
    let (keys, values) = (Keys::new(&parameters, &sign), random(8192, 1.0, 16));
    let slots = [0, 1, 2, 4097, 5000, 8191];
    let found = keys.signs(&sign, &keys.form(&sign, &values), &slots);
    assert_signs(&slots.map(|slot| values[slot]), &found);
}

#[test]
fn any_choice_of_slots() {
    let values = random(PARAMETERS.slots(), BOUND, 16);
    let (form, last) = (KEYS.form(&SIGN, &values), values.len() - 1);
    let scattered = [last, 1000, 7, 2048, 7, 2047, 0, 3333, 64];
    for slots in [&[][..], &[last], &[0, 1, 2], &scattered] {
        let chosen: Vec<f64> = slots.iter().map(|&slot| values[slot]).collect();
        assert_signs(&chosen, &KEYS.signs(&SIGN, &form, slots));
    }
}

#[test]
fn a_lazy_product_crosses() {
    let x = KEYS.secret.encrypt(&[1.0001, -0.9999, 2.0, 0.0]).unwrap();
    let square = KEYS.server.mul_lazy(&x, &x).unwrap();
    let difference = KEYS.server.add_constant(&square, -1.0).unwrap();
    let form = SIGN.to_torus(&KEYS.server, &difference).unwrap();
    let found = KEYS.signs(&SIGN, &form, &first(4));
    assert_eq!(found, [true, false, true, false]);
}

#[test]
fn imaginary_parts_and_other_slots_beyond_the_bound_do_not_matter() {
    let least = BOUND / 65536.0;
    let mut values = vec![Complex64::new(100.0 * BOUND, 0.0); PARAMETERS.slots()];
    (values[5], values[6]) = (Complex64::new(least, -BOUND), Complex64::new(-least, BOUND));
    let x = KEYS.secret.encrypt(&values).unwrap();
    let form = SIGN.to_torus(&KEYS.server, &x).unwrap();
    assert_eq!(KEYS.signs(&SIGN, &form, &[5, 6]), [true, false]);
}

#[test]
fn results_are_ordinary_tfhe_booleans_even_for_zero() {
    let form = KEYS.form(&SIGN, &[1.0, -1.0, 0.0, 0.0, 1e-9]);
    let on_a_worker = || SIGN.is_positive(&KEYS.bridge, &form, &first(5)).unwrap();
    let bits = std::thread::scope(|scope| scope.spawn(on_a_worker).join().unwrap());
    let (client, server) = (TFHE_SECRET.shortint_key(), KEYS.bridge.shortint_key());
    assert_eq!(bits.len(), 5);
    for bit in bits.iter().flatten() {
        assert!(client.decrypt_message_and_carry(bit) <= 1);
        assert_eq!(bit.degree.get(), 1);
        assert_eq!(bit.noise_level(), NoiseLevel::NOMINAL);
    }
    let [yes, no] = [0, 1].map(|i| &bits.blocks(i).unwrap()[0]);
    assert_eq!([client.decrypt(yes), client.decrypt(no)], [1, 0]);
    assert_eq!(client.decrypt(&server.bitand(yes, no)), 0);
    assert_eq!(client.decrypt(&server.add(yes, &client.encrypt(2))), 3);
}
