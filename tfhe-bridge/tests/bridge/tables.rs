//! Encrypted lookups against the functions that they tabulate.

use std::ops::RangeInclusive;

use chimera_tfhe_bridge::{Error, IntegerTable, TfheSecretKey, Width};
use chimera_torus::Error::ForeignKey;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::fixture::{KEYS, TFHE_SECRET, assert_refused};

fn relu(x: i64) -> i64 {
    x.max(0)
}

fn log(x: i64) -> i64 {
    (8.0 * (x as f64 + 1.0).log2()) as i64
}

fn sigmoid(x: i64) -> i64 {
    (16.0 / (1.0 + (-x as f64 / 300.0).exp())) as i64
}

/// A function with nothing to share, onto `values`.
fn random(values: RangeInclusive<i64>) -> impl Fn(i64) -> i64 {
    move |x| SmallRng::seed_from_u64(x as u64).random_range(values.clone())
}

#[track_caller]
fn check_at(range: RangeInclusive<i64>, f: impl Fn(i64) -> i64, inputs: &[i64]) {
    let table = IntegerTable::new(range, &f).unwrap();
    assert!(table.failure_probability().log2() < -128.0);
    let encrypted = TFHE_SECRET.encrypt(inputs, table.input()).unwrap();
    let outputs = KEYS.bridge.look_up(&table, &encrypted).unwrap();
    assert_eq!(outputs.width(), table.output());
    let expected: Vec<i64> = inputs.iter().copied().map(f).collect();
    let found = TFHE_SECRET.decrypt(&outputs).unwrap();
    assert_eq!(found, expected, "{table:?} at {inputs:?}");
}

/// Both ends, and `count` random points.
#[track_caller]
fn check(range: RangeInclusive<i64>, f: impl Fn(i64) -> i64, count: i64) {
    let points = (0..count).map(random(range.clone()));
    let inputs: Vec<i64> = points.chain([*range.start(), *range.end()]).collect();
    check_at(range, f, &inputs);
}

#[test]
fn every_input_of_small_tables() {
    for range in [0..=1, -1..=0, -4..=3, 0..=15, -8..=7] {
        check_at(range.clone(), random(-4..=3), &Vec::from_iter(range));
    }
    check_at(-16..=15, random(0..=3), &Vec::from_iter(-16..=15));
    check_at(9..=9, |_| -300, &[9]);
}

#[test]
fn eight_bits() {
    check(0..=255, random(-128..=127), 4);
    check(-128..=127, relu, 3);
    check(0..=255, log, 2);
}

#[test]
fn twelve_bits() {
    check(-2048..=2047, sigmoid, 2);
    check(0..=4095, random(0..=3), 2);
    check(-700..=1100, i64::abs, 1);
}

#[test]
fn sixteen_bits() {
    check_at(Width::I16.range(), relu, &[-32_768, -1, 0, 12_345, 32_767]);
    check_at(
        Width::I16.range(),
        i64::signum,
        &[-32_768, -1, 0, 1, 256, 4096],
    );
    check(Width::U16.range(), |x| log(x) / 8, 2);
    check_at(Width::U16.range(), random(0..=1), &[0xb5e3]);
}

#[test]
fn structure_makes_tables_cheap() {
    let lookups = |range, f: &dyn Fn(i64) -> i64| IntegerTable::new(range, f).unwrap().lookups();
    assert_eq!(lookups(Width::I16.range(), &|_| 7), 0);
    assert_eq!(lookups(0..=15, &random(0..=255)), 4);
    assert_eq!(lookups(Width::I16.range(), &|x| i64::from(x < 0)), 1);
    assert_eq!(lookups(Width::I16.range(), &i64::signum), 5);
    assert_eq!(lookups(Width::I16.range(), &relu), 17);
    assert_eq!(lookups(0..=255, &random(0..=255)), 9);
    assert_eq!(lookups(0..=4095, &random(0..=4095)), 1 + 6 * (16 + 1 + 1));
    assert_eq!(
        lookups(0..=65_535, &random(0..=65_535)),
        1 + 8 * (256 + 16 + 1 + 1)
    );
    // The end of a range is no special case.
    assert_eq!(lookups(3..=1000, &|x| x % 4), 1);
}

#[test]
fn outputs_are_inputs_and_narrower_values_are_widened() {
    let square = IntegerTable::new(-8..=7, |x| x * x - 50).unwrap();
    let halve = IntegerTable::new(Width::I16.range(), |x| x >> 1).unwrap();
    let x = TFHE_SECRET.encrypt(&[-8, 3], square.input()).unwrap();
    let y = KEYS.bridge.look_up(&square, &x).unwrap();
    let z = KEYS.bridge.look_up(&halve, &y).unwrap();
    assert_eq!(TFHE_SECRET.decrypt(&z).unwrap(), [7, -21]);
    let none = KEYS.bridge.look_up(&halve, &y.select(&[]).unwrap());
    assert!(none.unwrap().is_empty());
}

#[test]
fn wide_ranges_wide_values_and_foreign_keys_are_refused() {
    assert_refused!(
        IntegerTable::new(0..=i64::MAX, relu),
        Error::RangeTooWide { .. }
    );
    assert_refused!(
        IntegerTable::new(0..=256, |x| x * x),
        Error::RangeTooWide { .. }
    );
    let table = IntegerTable::new(0..=255, log).unwrap();
    for width in [Width::I8, Width::U16] {
        let x = TFHE_SECRET.encrypt(&[1], width).unwrap();
        assert_refused!(
            KEYS.bridge.look_up(&table, &x),
            Error::TableTooNarrow { .. }
        );
    }
    let foreign = TfheSecretKey::generate().unwrap().encrypt(&[1], Width::U8);
    assert_refused!(
        KEYS.bridge.look_up(&table, &foreign.unwrap()),
        Error::Torus(ForeignKey { .. })
    );
}
