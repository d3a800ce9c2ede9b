//! Simulated noise has the size of encrypted noise, neither above nor below.

use chimera_ckks::{
    Complex64, Engine, Evaluator, KeyPlan, Parameters, Plaintext, Result, Spec, Value,
};

use crate::ring_switch::{importing, resized};
use crate::support::{Setup, Slots, disc, map, rotated, standard, zip};

/// Squared slot noise has a relative variance of 3, so over 2,048 slots a root mean square is
/// within 2% and a ratio of two within 2.7%. This is eight of those deviations.
const RATIO: f64 = 1.25;

#[track_caller]
fn assert_alike(name: &str, encrypted: &[Complex64], simulated: &[Complex64], exact: &[Complex64]) {
    let energy = |x: &[Complex64]| -> f64 {
        zip(x, exact, |x, exact| x - exact)
            .iter()
            .map(Complex64::norm_sqr)
            .sum()
    };
    let ratio = (energy(simulated) / energy(encrypted)).sqrt();
    assert!(
        (1.0 / RATIO..RATIO).contains(&ratio),
        "{name}: the simulation has {ratio:.2} times the noise"
    );
}

/// Large enough that the rounding of a public factor outweighs all other noise.
const LARGE: f64 = 1e4;
const SMALL: f64 = 1e-5;

fn operations<E: Engine>(
    evaluator: &Evaluator<E>,
    [x, y, large]: [Value<E>; 3],
    plain: &Plaintext,
) -> Result<[Value<E>; 8]> {
    Ok([
        x.clone(),
        evaluator.lower(&x, 0)?,
        evaluator.rotate(&x, 1)?,
        evaluator.mul(&x, &y)?,
        evaluator.mul(&evaluator.mul(&x, &y)?, &x)?,
        evaluator.mul_plain(&x, plain)?,
        evaluator.mul_plain(&large, plain)?,
        evaluator.mul_constant(&large, SMALL)?,
    ])
}

fn compare(parameters: &Parameters, level: usize) {
    let plan = KeyPlan::default().with_multiplication(level);
    let setup = Setup::new(parameters, &plan.with_rotations([1], level));
    let simulator = Evaluator::simulated(parameters, 1);
    let (a, b) = (disc(parameters, 1), disc(parameters, 2));
    let (large, small) = (map(&a, |a| a * LARGE), map(&b, |b| b * SMALL));
    let (inputs, plain) = (
        [&a, &b, &large],
        Plaintext::new(parameters, &small).unwrap(),
    );

    let encrypted = inputs.map(|x| setup.public.encrypt_at(x, level).unwrap());
    let encrypted = operations(&setup.server, encrypted, &plain).unwrap();
    let simulated = inputs.map(|x| simulator.input(x, level).unwrap());
    let simulated = operations(&simulator, simulated, &plain).unwrap();
    let exact: [(&str, Slots); 8] = [
        ("encryption", a.clone()),
        ("lowering", a.clone()),
        ("rotation", rotated(&a, 1)),
        ("a product", zip(&a, &b, |a, b| a * b)),
        ("two products", zip(&a, &b, |a, b| a * b * a)),
        ("a plaintext", zip(&a, &small, |a, b| a * b)),
        ("a rounded plaintext", zip(&large, &small, |a, b| a * b)),
        ("a rounded constant", map(&large, |a| a * SMALL)),
    ];
    for ((encrypted, simulated), (name, exact)) in encrypted.iter().zip(simulated).zip(exact) {
        let encrypted = setup.secret.decrypt_raw(encrypted).unwrap();
        let name = format!("{name} at level {level} of {parameters:?}");
        assert_alike(&name, &encrypted, simulated.data(), &exact);
    }
}

#[test]
fn each_operation_has_the_noise_of_the_real_one() {
    let deep = Spec::new(8, 31.0).build().unwrap();
    for (parameters, level) in [(&standard(), 3), (&standard(), 2), (&deep, 8), (&deep, 4)] {
        compare(parameters, level);
    }
}

#[test]
fn ring_switching_has_the_noise_of_the_real_one() {
    let large = Spec::new(4, 30.0).with_log_degree(14).build().unwrap();
    for log_degree in [12, 13, 14] {
        let small = large.in_other_ring(1, Some(log_degree)).unwrap();
        for (from, to) in [(&large, &small), (&small, &large)] {
            let source = Setup::new(from, &KeyPlan::default());
            let (target, (a, x)) = (importing(&source, to), source.input(1, 1));
            let encrypted = target.server.import(&source.server, &x).unwrap();
            let encrypted = target.secret.decrypt_raw(&encrypted).unwrap();

            let (source, target) = (Evaluator::simulated(from, 1), Evaluator::simulated(to, 2));
            let simulated = target
                .import(&source, &source.input(&a, 1).unwrap())
                .unwrap();
            let name = format!("{from:?} to {to:?}");
            assert_alike(
                &name,
                &encrypted,
                simulated.data(),
                &resized(&a, to.slots()),
            );
        }
    }
}

#[test]
fn a_seed_fixes_the_noise() {
    let parameters = standard();
    let run = |seed| {
        let simulator = Evaluator::simulated(&parameters, seed);
        let x = simulator.input(&[0.5], 1).unwrap();
        simulator.mul(&x, &x).unwrap().data().clone()
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}
