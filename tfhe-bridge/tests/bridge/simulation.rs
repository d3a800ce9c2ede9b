//! The windows in the clear, on every value that a precision tells apart.

use chimera_ckks::{Bits, Evaluator, Parameters, Spec};
use chimera_tfhe_bridge::Sign;

use crate::fixture::{BOUND, PARAMETERS, SIGN, assert_signs, first, random};

fn simulate(parameters: &Parameters, sign: &Sign, values: &[f64]) -> Vec<bool> {
    let simulator = Evaluator::simulated(parameters, 1);
    let signs = values.chunks(parameters.slots()).flat_map(|values| {
        let x = simulator.input(values, parameters.levels()).unwrap();
        let form = sign.to_torus(&simulator, &x).unwrap();
        sign.simulate(&form, &first(values.len())).unwrap()
    });
    signs.collect()
}

fn sweep(sign: &Sign, bits: i32) {
    let sizes = (1..=1 << bits).map(|step| BOUND * f64::from(step) / f64::from(1 << bits));
    let values: Vec<f64> = sizes.flat_map(|size| [size, -size]).collect();
    assert_signs(&values, &simulate(&PARAMETERS, sign, &values));
}

#[test]
fn every_step_of_sixteen_bits() {
    sweep(&SIGN, 16);
}

#[test]
fn every_step_of_the_other_sizes() {
    for bits in [1, 4, 8, 12, 20] {
        sweep(&Sign::new(&PARAMETERS, BOUND, Bits(bits)).unwrap(), bits);
    }
}

#[test]
fn three_levels_in_the_largest_rings() {
    assert_eq!([13, 15, 16, 17].map(Sign::depth), [2, 2, 3, 3]);
    let parameters = Spec::new(3, 40.0).with_log_degree(16).build().unwrap();
    let sign = Sign::new(&parameters, 1.0, Bits(16)).unwrap();
    let values = random(parameters.slots(), 1.0, 16);
    assert_signs(&values, &simulate(&parameters, &sign, &values));
}

/// One deviation of a lookup's error, 2^-9.7, is seen through a zoom of 15³ and goes the wrong
/// way 16% of the time.
#[test]
fn values_below_the_precision_show_the_noise_of_a_lookup() {
    let value = (-9.73f64).exp2() / 3375.0 * BOUND * 32.0 / 15.0;
    let signs = simulate(&PARAMETERS, &SIGN, &[value; 8192]);
    let wrong = signs.iter().filter(|&&positive| !positive).count() as f64 / 8192.0;
    assert!((0.14..0.18).contains(&wrong), "{wrong}");
}
