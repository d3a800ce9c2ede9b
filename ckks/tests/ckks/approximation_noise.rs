//! The worst slot keeps its precision at the smallest scale that `evaluate` accepts.

use chimera_ckks::{Approximation, Bits, Error, Evaluator, Parameters, Result, Spec};

use crate::approximation::Function::*;
use crate::approximation::{Case, TABLE, UNUSUAL, checked};
use crate::support::{Setup, assert_refused, worst};

/// Follows the advice of each refusal.
fn tightest(depth: usize, check: impl Fn(&Parameters) -> Result<()>) -> Parameters {
    let mut scale = 26;
    loop {
        let spec = Spec {
            headroom_bits: 20.0,
            ..Spec::new(depth, scale.into())
        };
        let parameters = spec.build().unwrap();
        match check(&parameters) {
            Ok(()) => return parameters,
            Err(Error::ScaleTooSmall { needed, .. }) => scale = needed,
            Err(other) => panic!("{other}"),
        }
    }
}

fn parameters_for(function: &Approximation) -> Parameters {
    tightest(function.depth(), |parameters| {
        function.check(parameters, function.depth())
    })
}

fn simulate(case: Case, function: &Approximation) {
    let parameters = parameters_for(function);
    let (simulator, inputs) = (
        Evaluator::simulated(&parameters, 1),
        case.inputs(parameters.slots()),
    );
    let x = simulator.input(&inputs, function.depth()).unwrap();
    let y = function.evaluate(&simulator, &x).unwrap();
    let worst = case.worst(&inputs, y.data().iter().map(|slot| slot.re));
    assert!(
        y.level() == 0 && worst <= case.tolerance(),
        "{case:?}: {worst:e}"
    );
    // The estimate allows a quarter of the tolerance. Imaginary parts are noise alone.
    let noise = y
        .data()
        .iter()
        .map(|slot| slot.im.abs())
        .fold(0.0, f64::max);
    assert!(noise <= case.tolerance() / 4.0, "{case:?}: {noise:e}");
}

#[test]
fn typical_requests_take_the_documented_depth_and_keep_their_precision() {
    for &(function, low, high, depths) in TABLE {
        for (bits, depth) in [8, 12, 16, 20].into_iter().zip(depths) {
            let case = Case(function, low, high, bits);
            if depth == 0 {
                assert_refused!(case.build(), Error::PrecisionOutOfReach { .. });
                continue;
            }
            let approximation = checked(case);
            assert_eq!(approximation.depth(), depth, "{case:?}");
            simulate(case, &approximation);
        }
    }
}

#[test]
fn unusual_requests_keep_their_precision() {
    for &case in UNUSUAL {
        simulate(case, &checked(case));
    }
}

#[test]
fn every_function_keeps_its_precision_under_encryption() {
    for case in [
        Case(Sign(0.03), -1.0, 1.0, 8),
        Case(Relu, -4.0, 4.0, 6),
        Case(Inverse, -100.0, -1.0, 12),
        Case(Sqrt, 0.0, 1.0, 8),
        Case(InverseSqrt, 0.05, 1.0, 12),
        Case(InverseSqrt, 1.0, 1e6, 6),
        Case(Exp, -4.0, 4.0, 16),
        Case(Log, 1.0, 20.0, 12),
        Case(Sigmoid, -8.0, 8.0, 12),
        Case(Gelu, -6.0, 6.0, 12),
        Case(Wave, -1.0, 1.0, 20),
    ] {
        let function = checked(case);
        let setup = Setup::multiplying(&parameters_for(&function));
        let inputs = case.inputs(setup.parameters.slots());
        let y = function
            .evaluate(&setup.server, &setup.public.encrypt(&inputs).unwrap())
            .unwrap();
        let slots = setup.secret.decrypt_raw(&y).unwrap();
        let worst = case.worst(&inputs, slots.iter().map(|slot| slot.re));
        assert!(
            y.level() == 0 && worst <= case.tolerance(),
            "{case:?}: {worst:e}"
        );
        setup.secret.decrypt(&y, Bits(case.3)).unwrap();
    }
}

#[test]
fn comparisons_keep_their_precision_under_encryption_at_unequal_levels() {
    // Every pair of 33 points, which has both corners, ties, and differences of exactly the gap.
    let point = |j: usize| 2.0 + (j % 33) as f64 / 32.0;
    let compare = Approximation::compare(2.0..=3.0, 1.0 / 32.0, Bits(8)).unwrap();
    let max = Approximation::max(2.0..=3.0, Bits(8)).unwrap();
    let step = |x: f64, y: f64| (f64::from(x.total_cmp(&y) as i8) + 1.0) / 2.0;
    for (function, exact) in [(compare, step as fn(f64, f64) -> f64), (max, f64::max)] {
        let depth = function.depth();
        let parameters = tightest(depth + 1, |parameters| function.check(parameters, depth));
        let setup = Setup::multiplying(&parameters);
        let pairs = (0..setup.parameters.slots()).map(|j| (point(j), point(j / 33)));
        let (x, y): (Vec<f64>, Vec<f64>) = pairs.clone().unzip();
        let exact: Vec<f64> = pairs.clone().map(|(x, y)| exact(x, y)).collect();
        let clear: Vec<f64> = pairs.map(|(x, y)| function.at(x, y)).collect();
        assert!(worst(&clear, &exact) <= function.error());

        let (x, y) = (setup.public.encrypt_at(&x, depth), setup.public.encrypt(&y));
        let z = function
            .evaluate(&setup.server, &x.unwrap(), &y.unwrap())
            .unwrap();
        let slots = setup.secret.decrypt_raw(&z).unwrap();
        let reals: Vec<f64> = slots.iter().map(|slot| slot.re).collect();
        assert!(z.level() == 0 && worst(&reals, &exact) <= 1.0 / 256.0);
    }
}

#[test]
fn the_stated_costs_are_those_traced_for_a_lazy_input() {
    for case in [
        Case(Sign(0.01), -3.0, 3.0, 8),
        Case(Relu, -1.0, 1.0, 14),
        Case(Inverse, 0.01, 1.0, 8),
        Case(Sqrt, 0.0, 1.0, 14),
    ] {
        let function = case.build().unwrap();
        let tracer = Evaluator::traced(&Spec::new(20, 58.0).build().unwrap());
        let x = tracer.input(20).unwrap();
        let y = function.evaluate(&tracer, &tracer.mul_lazy(&x, &x).unwrap());
        assert_eq!(y.unwrap().level(), 19 - function.depth());
        assert_eq!(
            tracer.trace().relinearizations,
            1 + function.multiplications()
        );
    }
}

#[test]
fn the_advised_scales_are_enough_and_two_bits_fewer_are_not() {
    let functions = [
        Approximation::sigmoid(-8.0..=8.0, Bits(12)),
        Approximation::sign(-1.0..=1.0, 0.01, Bits(10)),
        Approximation::inverse(1.0..=100.0, Bits(12)),
    ];
    for function in functions.map(Result::unwrap) {
        let check = |less: f64| {
            let mut spec = Spec::new(0, 0.0).with_log_degree(16);
            spec.scale_bits = function
                .scale_bits(16)
                .iter()
                .map(|bits| bits - less)
                .collect();
            function.check(&spec.build().unwrap(), function.depth())
        };
        check(0.0).unwrap();
        assert!(matches!(check(2.0), Err(Error::ScaleTooSmall { .. })));
    }
}
