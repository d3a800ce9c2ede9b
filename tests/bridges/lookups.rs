//! Functions that go through TFHE and come back.

use chimera_he::tfhe_bridge::{Function, Grid, HubSpec, Route};

use crate::support::{Carried, I16, Job, Parties, SLOTS, SMALL, Scheme, U16, assert_close, first};

/// A bit's stated error in CKKS.
const BIT: f64 = 1.0 / (1 << 19) as f64;

#[test]
fn log_and_sigmoid_of_reals() {
    let (values, step) = ([0.125, 7.875, 1.02, 2.5], 1.0 / 256.0);
    let grid = Grid::new(0.125..=7.875, 0.125).unwrap();
    let rounded = values.map(|x: f64| (x * 8.0).round() / 8.0);
    let functions = [
        (Function::ln(&grid, step), rounded.map(f64::ln)),
        (
            Function::sigmoid(&grid, step),
            rounded.map(|x| 0.5 + (x / 2.0).tanh() / 2.0),
        ),
    ];
    for (function, expected) in functions {
        let y = (SMALL.hub).look_up(&SMALL.reals(&values), &first(4), &function.unwrap());
        assert_close(&SMALL.raw(&y.unwrap()), &expected, 0.51 * step);
    }
}

#[test]
fn any_function_of_bfv_slots() {
    let (job, f) = (Job::random(-100..=100, 3, SLOTS, 1), |m: i64| {
        m * m % 97 - m
    });
    let Carried::Bfv(x) = SMALL.encrypt(Scheme::Bfv, &job) else {
        panic!()
    };
    let y = (SMALL.hub).look_up(
        &x,
        &job.slots,
        &Function::of_integers(f, -100..=100).unwrap(),
    );
    SMALL.check(
        &Carried::Bfv(y.unwrap()),
        &job.with_values(job.values.iter().map(|&m| f(m))),
    );
}

#[test]
fn seventeen_bit_reals_compare_exactly_down_to_ties() {
    let top = 131071.0;
    let x = [top, 0.0, 70000.0, 70000.0, 70001.0, top, 0.0, 1.0];
    let y = [0.0, top, 70000.0, 70001.0, 70000.0, top, 0.0, 0.0];
    let grid = Grid::integers(0..=131071).unwrap();
    let found = (SMALL.hub).compare(&SMALL.reals(&x), &SMALL.reals(&y), &first(8), &grid);
    let expected: Vec<f64> = x.iter().zip(y).map(|(&x, y)| f64::from(x > y)).collect();
    assert_close(&SMALL.raw(&found.unwrap()), &expected, BIT);
}

#[test]
fn bfv_compares_exactly_on_narrow_ranges_and_on_all_of_t() {
    for range in [-5..=9, -15000..=15000, U16, I16] {
        let (start, end) = (*range.start(), *range.end());
        let middle = (start + end).div_euclid(2);
        let x = [end, start, middle, middle + 1, middle, end];
        let y = [start, end, middle + 1, middle, middle, end - 1];
        let (grid, operands) = (
            Grid::integers(range).unwrap(),
            [x, y].map(|x| SMALL.integers(&x)),
        );
        let found = (SMALL.hub).exceeds(&operands[0], &operands[1], &first(6), &grid);
        let expected: Vec<i64> = x.iter().zip(y).map(|(&x, y)| i64::from(x > y)).collect();
        assert_eq!(
            SMALL.secrets.tfhe().decrypt(&found.unwrap()).unwrap(),
            expected,
            "{grid:?}"
        );
    }
}

#[test]
fn relu_and_sign_of_reals() {
    let (values, grid) = (
        [8.0, -8.0, 0.001, -0.001, 0.0, 1.23456],
        Grid::new(-8.0..=8.0, 0.001).unwrap(),
    );
    let (hub, x) = (&SMALL.hub, SMALL.reals(&values));
    let relu = SMALL.raw(&hub.relu(&x, &first(6), &grid).unwrap());
    assert_close(&relu, &values.map(|x| x.max(0.0)), 8.0 * BIT);
    let signs = SMALL.raw(&hub.sign(&x, &first(6), &grid).unwrap());
    assert_close(&signs, &[1.0, -1.0, 1.0, -1.0, 0.0, 1.0], BIT);
}

#[test]
fn relu_of_bfv_slots() {
    let job = Job::random(-1000..=1000, 7, SLOTS, 2);
    let Carried::Bfv(x) = SMALL.encrypt(Scheme::Bfv, &job) else {
        panic!()
    };
    let y = SMALL.hub.relu(&x, &job.slots, &job.grid).unwrap();
    SMALL.check(
        &Carried::Bfv(y),
        &job.with_values(job.values.iter().map(|&m| m.max(0))),
    );
}

#[test]
fn the_first_minimum_of_scattered_slots_is_found_and_the_losers_are_hidden() {
    // One level between refreshes, so that the tournament must take some.
    let spec = HubSpec {
        ckks_levels: 1,
        ..HubSpec::new(16)
    };
    let parties = Parties::new(&spec, &[Route::CkksLookups]);
    let mut values = [0.0; 16];
    let slots = [3, 13, 2, 6, 7];
    (slots.iter().zip([131071.0, 500.0, 501.0, 500.0, 90000.0])).for_each(|(&j, x)| values[j] = x);
    let grid = Grid::integers(0..=131071).unwrap();
    let least = parties
        .hub
        .minimum(&parties.reals(&values), &slots, &grid)
        .unwrap();
    for (x, expected) in [(&least.value, 500.0), (&least.index, 6.0)] {
        let raw = parties.raw(x);
        assert_close(&raw, &[expected], 0.25);
        // No more than the noise of a rounding, which one mask of these values would exceed.
        assert_close(&raw[1..], &vec![0.0; raw.len() - 1], 2e-7);
    }
}

#[test]
fn the_maximum_of_bfv_slots_is_found_across_both_rows() {
    let mut values = [999; SLOTS];
    (values[0], values[32], values[33]) = (-7, -2, 41);
    let grid = Grid::integers(-50..=50).unwrap();
    let most = (SMALL.hub)
        .maximum(&SMALL.integers(&values), &[0, 32, 33], &grid)
        .unwrap();
    let only = |value| Job {
        grid: grid.clone(),
        slots: vec![0],
        values: vec![value],
    };
    SMALL.check(&Carried::Bfv(most.value), &only(41));
    SMALL.check(&Carried::Bfv(most.index), &only(33));
}

#[test]
fn a_narrow_grid_far_from_zero_has_its_maximum_found_across_ciphertexts() {
    let base = 1e9;
    let (x, y) = ([9.0, 0.0, 10.0], [0.0, 10.0]);
    let [x, y] = [&x[..], &y].map(|x| SMALL.reals(&x.iter().map(|x| x + base).collect::<Vec<_>>()));
    let grid = Grid::new(base..=base + 10.0, 1.0).unwrap();
    let most = SMALL
        .hub
        .maximum_across(&[(&x, &[0]), (&y, &[1])], &grid)
        .unwrap();
    assert_close(&SMALL.raw(&most.value), &[base + 10.0, 0.0], 1e-3);
    assert_close(&SMALL.raw(&most.index), &[SLOTS as f64 + 1.0, 0.0], 1e-3);
    assert!(most.value.level() >= SMALL.hub.parameters().departure_level());
}
