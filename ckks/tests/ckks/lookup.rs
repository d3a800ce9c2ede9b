//! Tables and Fourier series on every slot at once.

use chimera_ckks::{Bits, Bootstrap, BootstrapSpec, Complex64, Error, Evaluator, Series, Spec};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::bootstrap::{assert_within, parameters_for};
use crate::support::{Setup, Slots, map, reals};

fn random_table(len: usize, seed: u64) -> Vec<u8> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..len)
        .map(|_| random.random_range(0..len) as u8)
        .collect()
}

/// Every integer from −len to len, many times over.
fn integers(slots: usize, len: usize, seed: usize) -> Vec<f64> {
    (0..slots)
        .map(|j| ((j + seed) % (2 * len + 1)) as f64 - len as f64)
        .collect()
}

fn looked_up(table: &[u8], x: &[f64]) -> Slots {
    map(x, |m| {
        f64::from(table[m.rem_euclid(table.len() as f64) as usize])
    })
}

#[test]
fn several_tables_of_eight_bits_are_exact_on_a_batch() {
    // The second alternates between the extremes, which is the steepest table there is.
    let tables = [
        random_table(256, 1),
        (0..=255u8).map(|m| m % 2 * 255).collect(),
    ];
    let spec = BootstrapSpec::lookup(
        &tables.each_ref().map(|t| Series::table(t).unwrap()),
        Bits(4),
    );
    let spec = spec.with_output_level(0);
    let parameters = parameters_for(16, 0, &[&spec]);
    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let setup = Setup::new(&parameters, bootstrap.keys());
    let x = [0, 77].map(|seed| integers(parameters.slots(), 256, seed));
    let inputs = x.each_ref().map(|x| setup.public.encrypt(x).unwrap());
    let results = bootstrap
        .apply_batch(&setup.server, &inputs.each_ref())
        .unwrap();
    for (results, x) in results.iter().zip(&x) {
        assert_eq!(results.len(), 2);
        for (y, table) in results.iter().zip(&tables) {
            assert_within(
                &setup.secret.decrypt_raw(y).unwrap(),
                &looked_up(table, x),
                4.0,
            );
        }
    }
}

#[test]
fn lookups_chain_without_their_errors_growing() {
    let table = random_table(16, 2);
    let spec = BootstrapSpec::lookup(&[Series::table(&table).unwrap()], Bits(7));
    let parameters = parameters_for(15, 0, &[&spec]);
    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let setup = Setup::new(&parameters, bootstrap.keys());
    let mut x = integers(parameters.slots(), 16, 0);
    let mut y = setup.public.encrypt(&x).unwrap();
    for _ in 0..4 {
        y = bootstrap.apply(&setup.server, &y).unwrap();
        let expected = looked_up(&table, &x);
        assert_within(&setup.secret.decrypt_raw(&y).unwrap(), &expected, 7.0);
        x = expected.iter().map(|slot| slot.re).collect();
    }
}

#[test]
fn a_series_gives_relu_on_its_whole_range() {
    let relu = |x: f64| x.max(0.0);
    let series = Series::fit(relu, -8.0..=8.0, 31).unwrap();
    // At a kink, a fit with frequencies up to ω is off by 1/(π·ω).
    let error = series.max_error(relu, -8.0..=8.0);
    let limit = 1.3 * 16.0 / 31.0 / (2.0 * std::f64::consts::PI.powi(2));
    assert!(
        (0.8 * limit..1.2 * limit).contains(&error),
        "{error} against {limit}"
    );

    let spec = BootstrapSpec::lookup(std::slice::from_ref(&series), Bits(8)).with_output_level(1);
    let parameters = parameters_for(15, 0, &[&spec]);
    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let setup = Setup::new(&parameters, bootstrap.keys());
    let mut x: Vec<f64> = reals(&parameters, 3).iter().map(|x| 8.0 * x).collect();
    x[..3].copy_from_slice(&[-8.0, 0.0, 8.0]);
    let y = bootstrap.apply(&setup.server, &setup.public.encrypt(&x).unwrap());
    let y = setup.secret.decrypt_raw(&y.unwrap()).unwrap();
    assert_within(&y, &map(&x, |x| series.at(x)), 8.0);
    assert_within(&y, &map(&x, relu), -(error + 1.0 / 256.0).log2());
}

/// Simulates a lookup, in the ring that suits it.
fn simulate(spec: &BootstrapSpec, input: impl Fn(usize) -> Slots) -> [Slots; 2] {
    let parameters = Spec::new(0, 40.0)
        .for_bootstraps(&[spec])
        .unwrap()
        .build()
        .unwrap();
    let (simulator, x) = (
        Evaluator::simulated(&parameters, 1),
        input(parameters.slots()),
    );
    let bootstrap = Bootstrap::new(&parameters, spec).unwrap();
    let y = bootstrap.apply(
        &simulator,
        &simulator.input(&x, parameters.levels()).unwrap(),
    );
    [y.unwrap().data().clone(), x]
}

#[test]
fn tables_of_every_width_are_exact_in_simulation() {
    for (len, bits) in [
        (2, 3),
        (3, 20),
        (4, 3),
        (8, 12),
        (10, 3),
        (32, 8),
        (64, 3),
        (128, 14),
        (256, 3),
    ] {
        let table = random_table(len, 4);
        let spec = BootstrapSpec::lookup(&[Series::table(&table).unwrap()], Bits(bits));
        let [y, x] = simulate(&spec, |slots| map(&integers(slots, len, 0), |m| m));
        let x: Vec<f64> = x.iter().map(|slot| slot.re).collect();
        assert_within(&y, &looked_up(&table, &x), bits.into());
    }
}

#[test]
fn both_parts_few_slots_and_flat_tables_are_looked_up_in_simulation() {
    for table in [random_table(16, 5), vec![0; 16], vec![9; 16]] {
        let complex = BootstrapSpec::lookup(&[Series::table(&table).unwrap()], Bits(10)).complex();
        for (spec, period) in [(complex.clone(), usize::MAX), (complex.with_slots(64), 64)] {
            let slot = |j: usize| Complex64::new((j % 16) as f64, (j / 3 % 16) as f64);
            let [y, x] = simulate(&spec, |slots| (0..slots).map(slot).collect());
            let entry = |m: f64| f64::from(table[m as usize]);
            let expected =
                |j: usize| Complex64::new(entry(x[j % period].re), entry(x[j % period].im));
            assert_within(&y, &(0..x.len()).map(expected).collect::<Slots>(), 10.0);
        }
    }
}

#[test]
fn a_series_far_from_zero_is_met_in_simulation() {
    let series = Series::fit(f64::ln, 100.0..=104.0, 15).unwrap();
    let spec = BootstrapSpec::lookup(std::slice::from_ref(&series), Bits(16));
    let points = |slots: usize| (0..slots).map(move |j| 100.0 + (j % 4001) as f64 / 1000.0);
    let [y, x] = simulate(&spec, |slots| points(slots).map(Complex64::from).collect());
    assert!(series.max_error(f64::ln, 100.0..=104.0) < 1.0 / 65536.0);
    assert_within(&y, &map(&x, |x| x.re.ln()), 15.0);
}

#[test]
fn a_table_is_flat_at_each_integer() {
    let table = random_table(256, 6);
    let series = Series::table(&table).unwrap();
    for (m, &entry) in table.iter().enumerate() {
        for offset in [0.0, 1e-3, -0.02] {
            let error = series.at(m as f64 + offset) - f64::from(entry);
            assert!(
                error.abs() <= 3.3 * offset * offset * 255.0 + 1e-9,
                "{m} + {offset}"
            );
        }
    }
}

#[test]
fn weights_move_a_series_towards_its_samples() {
    let samples = |weight: fn(f64) -> f64| {
        let points = (-500..=500).map(|i| f64::from(i) / 500.0);
        points.map(|x| (x, x.abs(), weight(x))).collect::<Vec<_>>()
    };
    let fit = |weight| Series::fit_weighted(&samples(weight), -1.0..=1.0, 7).unwrap();
    let (even, centred) = (fit(|_| 1.0), fit(|x| (-200.0 * x * x).exp() + 1e-4));
    assert!(centred.at(0.0).abs() < 0.75 * even.at(0.0).abs());
}

#[test]
fn series_of_different_degrees_share_a_bootstrap_in_simulation() {
    let series = [1, 6, 40].map(|degree| Series::fit(f64::tanh, -3.0..=3.0, degree).unwrap());
    let spec = BootstrapSpec::lookup(&series, Bits(10));
    let parameters = parameters_for(16, 0, &[&spec]);
    let simulator = Evaluator::simulated(&parameters, 1);
    let x = map(&reals(&parameters, 7), |x| 3.0 * x);
    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let results = bootstrap.apply_batch(&simulator, &[&simulator.input(&x, 3).unwrap()]);
    for (y, series) in results.unwrap()[0].iter().zip(&series) {
        assert_within(y.data(), &map(&x, |x| series.at(x.re)), 10.0);
    }
}

#[test]
fn a_table_of_large_entries_gets_a_fine_input_level_and_refuses_a_coarse_one() {
    let table: Vec<f64> = random_table(16, 8)
        .iter()
        .map(|&m| f64::from(m) * 4369.0)
        .collect();
    let spec = BootstrapSpec::lookup(&[Series::table(&table).unwrap()], Bits(3));
    let parameters = Spec::new(2, 25.0)
        .for_bootstraps(&[&spec])
        .unwrap()
        .build()
        .unwrap();
    let simulator = Evaluator::simulated(&parameters, 1);
    let (bootstrap, x) = (
        Bootstrap::new(&parameters, &spec).unwrap(),
        integers(parameters.slots(), 16, 0),
    );
    let from = |level| bootstrap.apply(&simulator, &simulator.input(&x, level).unwrap());
    assert_within(
        from(3).unwrap().data(),
        &map(&x, |m| table[m.rem_euclid(16.0) as usize]),
        3.0,
    );
    assert!(matches!(
        from(4),
        Err(Error::ScaleTooSmall { available: 25, .. })
    ));
}

#[test]
fn a_flatter_table_and_a_parity_clean_noisy_integers_in_simulation() {
    let (table, offset) = ([0u8, 3, 1, 2], 0.004);
    let flatter = BootstrapSpec::lookup(&[Series::flatter_table(&table).unwrap()], Bits(18));
    let parity = BootstrapSpec::parity(Bits(18));
    let cases = [
        (flatter, &table[..]),
        (parity.clone(), &[0, 1]),
        (parity.complex(), &[0, 1]),
    ];
    for (spec, table) in cases {
        let parameters = parameters_for(16, 1, &[&spec]);
        let (simulator, exact) = (
            Evaluator::simulated(&parameters, 1),
            integers(parameters.slots(), 2, 0),
        );
        let noisy: Vec<f64> = exact.iter().map(|m| m + offset).collect();
        let x = simulator.input(&noisy, parameters.levels()).unwrap();
        let y = Bootstrap::new(&parameters, &spec)
            .unwrap()
            .apply(&simulator, &x)
            .unwrap();
        // A plain table would be off by 2^-13.
        assert_within(y.data(), &looked_up(table, &exact), 18.0);
    }
}
