//! Refreshes. The result must be the input, to the precision asked for, in the worst slot.

use chimera_ckks::{
    Bits, Bootstrap, BootstrapSpec, Complex64, EvaluationKeys, Evaluator, KeyPlan, Parameters,
    SecretKey, Spec, Stored,
};

use crate::support::{Setup, Slots, map, reals};

/// Parameters in the ring of degree 2^`log_degree`, with `levels` between bootstraps.
pub fn parameters_for(log_degree: u32, levels: usize, specs: &[&BootstrapSpec]) -> Parameters {
    let spec = Spec::new(levels, 35.0).with_log_degree(log_degree);
    spec.for_bootstraps(specs).unwrap().build().unwrap()
}

/// Parts uniform in [−bound, bound], with every corner of that square and zero among them.
fn square(parameters: &Parameters, seed: u64, bound: f64) -> Slots {
    let parts = reals(parameters, seed)
        .into_iter()
        .zip(reals(parameters, !seed));
    let mut slots: Slots = parts.map(|(re, im)| Complex64::new(re, im)).collect();
    for (j, slot) in slots.iter_mut().enumerate().step_by(5) {
        *slot = Complex64::new((j % 3) as f64 - 1.0, (j / 3 % 3) as f64 - 1.0);
    }
    map(&slots, |slot| slot * bound)
}

/// Asserts that each part of the worst slot is within 2^-`bits`.
#[track_caller]
pub fn assert_within(actual: &[Complex64], expected: &[Complex64], bits: f64) {
    assert_eq!(actual.len(), expected.len());
    let errors = actual.iter().zip(expected).map(|(x, y)| x - y);
    let parts = errors.flat_map(|error| [error.re.abs(), error.im.abs()]);
    let found = -parts.max_by(f64::total_cmp).unwrap().log2();
    assert!(
        found >= bits,
        "the worst slot has {found:.2} bits, not {bits}"
    );
}

#[test]
fn complex_slots_come_back_with_their_levels_from_streamed_keys() {
    let spec = BootstrapSpec::refresh(1.0, Bits(19));
    let parameters = parameters_for(16, 15, &[&spec]);
    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let (secret, folder) = (
        SecretKey::generate(&parameters).unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let (path, top) = (folder.path().join("eval.key"), parameters.levels());
    let plan = bootstrap.keys().clone().with_multiplication(top);
    secret.save_evaluation_keys(&plan, &path).unwrap();
    let server = Evaluator::encrypted(EvaluationKeys::load(&path, &parameters).unwrap());

    let x = square(&parameters, 1, 1.0);
    let input = secret.encrypt_at(&x, bootstrap.input_level()).unwrap();
    let y = bootstrap.apply(&server, &input).unwrap();
    assert_eq!(y.level() - bootstrap.input_level(), 15);
    assert_within(&secret.decrypt_raw(&y).unwrap(), &x, 19.0);
    assert_within(&secret.decrypt_raw(&input).unwrap(), &x, 22.0);
    // The product doubles two parts' errors, and adds a rounding at the scale of 35 bits.
    let product = secret.decrypt_raw(&server.mul(&y, &y).unwrap()).unwrap();
    assert_within(&product, &map(&x, |x| x * x), 16.0);
}

#[test]
fn twenty_refreshes_in_a_row_only_add_their_errors() {
    let spec = BootstrapSpec::refresh(1.0, Bits(10));
    let parameters = parameters_for(15, 1, &[&spec]);
    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let setup = Setup::new(&parameters, bootstrap.keys());
    let x = square(&parameters, 2, 1.0);
    let mut y = setup.public.encrypt(&x).unwrap();
    for count in 1..=20 {
        y = bootstrap.apply(&setup.server, &y).unwrap();
        assert_within(
            &setup.secret.decrypt_raw(&y).unwrap(),
            &x,
            10.0 - f64::from(count).log2(),
        );
    }
}

#[test]
fn two_passes_keep_thirty_two_bits() {
    let spec = BootstrapSpec::refresh(1.0, Bits(32));
    let parameters = parameters_for(16, 1, &[&spec]);
    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let setup = Setup::new(&parameters, bootstrap.keys());
    let x = square(&parameters, 3, 1.0);
    let y = bootstrap.apply(&setup.server, &setup.secret.encrypt(&x).unwrap());
    assert_within(&setup.secret.decrypt_raw(&y.unwrap()).unwrap(), &x, 32.0);
}

#[test]
fn real_sparse_and_lower_bootstraps_share_parameters_and_keys() {
    let wide = BootstrapSpec::refresh(1000.0, Bits(-1));
    let (real, low) = (wide.clone().real(), wide.clone().with_output_level(0));
    let (sparse, sparse_real) = (wide.with_slots(100), real.clone().with_slots(1));
    let specs = [&real, &low, &sparse, &sparse_real];
    let parameters = parameters_for(15, 1, &specs);
    let bootstraps = specs.map(|spec| Bootstrap::new(&parameters, spec).unwrap());
    let plan = (bootstraps.iter()).fold(KeyPlan::default(), |plan, b| plan.with_all(b.keys()));
    let setup = Setup::new(&parameters, &plan);

    // Three inputs at different levels: a pair, and one on its own.
    let x = [4, 5, 6].map(|seed| square(&parameters, seed, 1000.0));
    let inputs = [0, 1, 2].map(|i| setup.public.encrypt_at(&x[i], 3 + i % 2).unwrap());
    let all = parameters.slots();
    let shapes = [
        (true, all, 4),
        (false, all, 0),
        (false, 128, 4),
        (true, 1, 4),
    ];
    for (bootstrap, (real, period, level)) in bootstraps.iter().zip(shapes) {
        let results = bootstrap
            .apply_batch(&setup.server, &inputs.each_ref())
            .unwrap();
        assert_eq!(results.len(), 3);
        for (y, x) in results.iter().zip(&x) {
            let kept = |j: usize| {
                if real {
                    x[j % period].re.into()
                } else {
                    x[j % period]
                }
            };
            assert_eq!((y.len(), y[0].level()), (1, level));
            let expected: Slots = (0..all).map(kept).collect();
            assert_within(&setup.secret.decrypt_raw(&y[0]).unwrap(), &expected, -1.0);
        }
    }
}

/// Simulates a refresh of `input`, whose own noise is not the bootstrap's.
#[track_caller]
fn simulate(parameters: &Parameters, spec: &BootstrapSpec, input: &[Complex64]) -> [Slots; 2] {
    let simulator = Evaluator::simulated(parameters, 1);
    let x = simulator.input(input, parameters.levels()).unwrap();
    let y = Bootstrap::new(parameters, spec)
        .unwrap()
        .apply(&simulator, &x);
    [y.unwrap().data().clone(), x.data().clone()]
}

#[test]
fn every_precision_and_bound_is_met_in_simulation() {
    let cases = [
        (1.0, 2),
        (1.0, 8),
        (1.0, 14),
        (1.0, 21),
        (1.0, 22),
        (1.0, 31),
        (1.0, 40),
    ];
    for (bound, bits) in cases.into_iter().chain([(1e-3, 28), (3e5, 0), (50.0, 25)]) {
        let spec = BootstrapSpec::refresh(bound, Bits(bits));
        let parameters = Spec::new(1, 35.0)
            .for_bootstraps(&[&spec])
            .unwrap()
            .build()
            .unwrap();
        let [y, x] = simulate(&parameters, &spec, &square(&parameters, 7, bound));
        assert_within(&y, &x, bits.into());
    }
}

#[test]
fn every_count_of_slots_is_kept_in_simulation() {
    for slots in [1, 2, 3, 32, 64, 1000, 4096, 16_384] {
        let spec = BootstrapSpec::refresh(1.0, Bits(18)).with_slots(slots);
        let parameters = parameters_for(16, 1, &[&spec]);
        let [y, x] = simulate(&parameters, &spec, &square(&parameters, 8, 1.0));
        let kept: Slots = (0..x.len())
            .map(|j| x[j % slots.next_power_of_two()])
            .collect();
        assert_within(&y, &kept, 18.0);
    }
}

#[test]
fn a_vector_of_one_extreme_value_is_refreshed_in_simulation() {
    for log_degree in [16, 17] {
        let spec = BootstrapSpec::refresh(1.0, Bits(20));
        let parameters = parameters_for(log_degree, 17, &[&spec]);
        let corner = vec![Complex64::new(1.0, -1.0); parameters.slots()];
        let [y, x] = simulate(&parameters, &spec, &corner);
        assert_within(&y, &x, 20.0);
    }
}

#[test]
fn uneven_ladders_and_real_passes_meet_their_precision_in_simulation() {
    let refresh = |bound, bits| BootstrapSpec::refresh(bound, Bits(bits));
    let mut cases = vec![
        (1, 35.0, refresh(1.0, 30).real(), 1.0, 30),
        (19, 35.0, refresh(1.0, 40), 1.0, 40),
    ];
    cases.extend((0..=3).map(|level| {
        (
            1,
            35.0,
            refresh(1e-3, 30).with_output_level(level),
            1e-3,
            30,
        )
    }));
    cases.extend([
        (5, 20.0, refresh(1.0, 21), 1.0, 21),
        (1, 60.0, refresh(1.0, 12), 1.0, 12),
    ]);
    for (levels, scale_bits, spec, bound, bits) in cases {
        let parameters = Spec::new(levels, scale_bits)
            .for_bootstraps(&[&spec])
            .unwrap();
        let parameters = parameters.build().unwrap();
        let [y, mut x] = simulate(&parameters, &spec, &square(&parameters, 9, bound));
        if spec == spec.clone().real() {
            x = map(&x, |x| x.re);
        }
        assert_within(&y, &x, bits.into());
    }
}

#[test]
fn a_lazy_product_is_refreshed_in_simulation() {
    let spec = BootstrapSpec::refresh(2.0, Bits(14));
    let parameters = parameters_for(16, 2, &[&spec]);
    let simulator = Evaluator::simulated(&parameters, 1);
    let x = simulator.input(&square(&parameters, 10, 1.0), 4).unwrap();
    let product = simulator.mul_lazy(&x, &x).unwrap();
    let y = Bootstrap::new(&parameters, &spec)
        .unwrap()
        .apply(&simulator, &product);
    assert_within(y.unwrap().data(), product.data(), 14.0);
}
