//! Impossible requests, and parameters that cannot keep the promise.

use chimera_ckks::{Approximation, Bits, Error, Evaluator, Spec};

use crate::approximation::Case;
use crate::approximation::Function::{self, *};
use crate::support::{assert_refused, standard};

const ALL: [Function; 10] = [
    Sign(0.1),
    Relu,
    Inverse,
    Sqrt,
    InverseSqrt,
    Exp,
    Log,
    Sigmoid,
    Gelu,
    Wave,
];

#[test]
fn a_range_must_be_finite_and_rise() {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    for (low, high) in [
        (1.0, 1.0),
        (2.0, 1.0),
        (nan, 1.0),
        (1.0, nan),
        (1.0, infinity),
        (1.0, 1e300),
    ] {
        for function in ALL {
            assert_refused!(Case(function, low, high, 8).build(), Error::Invalid(_));
        }
        assert_refused!(Approximation::max(low..=high, Bits(8)), Error::Invalid(_));
        assert_refused!(
            Approximation::compare(low..=high, 0.1, Bits(8)),
            Error::Invalid(_)
        );
    }
}

#[test]
fn a_range_must_be_in_the_domain() {
    for case in [
        Case(Inverse, -1.0, 1.0, 8),
        Case(Inverse, 0.0, 1.0, 8),
        Case(Inverse, -1.0, -0.0, 8),
        Case(Sqrt, -1e-9, 1.0, 8),
        Case(InverseSqrt, 0.0, 1.0, 8),
        Case(Log, 0.0, 1.0, 8),
        Case(Log, -2.0, -1.0, 8),
        Case(Exp, 0.0, 1000.0, 8),
        Case(Sign(0.0), -1.0, 1.0, 8),
        Case(Sign(2.0), -1.0, 1.0, 8),
        Case(Sign(f64::NAN), -1.0, 1.0, 8),
    ] {
        assert_refused!(case.build(), Error::Invalid(_));
    }
}

#[test]
fn a_precision_out_of_reach_is_refused() {
    let beyond_doubles = ALL
        .into_iter()
        .flat_map(|f| [50, i32::MAX].map(|bits| Case(f, 1.0, 2.0, bits)));
    for case in beyond_doubles.chain([
        Case(Exp, 0.0, 40.0, 8),
        Case(Log, 1e-9, 1.0, 12),
        Case(Sigmoid, -1e5, 1e5, 12),
        Case(Inverse, 1.0, 1e20, 8),
        Case(InverseSqrt, 1e-300, 1.0, 8),
        Case(Sign(1e-300), -1.0, 1.0, 8),
    ]) {
        assert_refused!(case.build(), Error::PrecisionOutOfReach { bits, .. } if bits == case.3);
    }
    let jump = Approximation::of(f64::floor, 0.3..=1.5, Bits(4));
    assert_refused!(jump, Error::PrecisionOutOfReach { .. });
}

#[test]
fn no_precision_is_too_coarse() {
    for function in ALL {
        Case(function, 1.0, 2.0, i32::MIN).build().unwrap();
    }
}

#[test]
fn unfit_parameters_are_refused_before_any_work() {
    let tracer = Evaluator::traced(&Spec::new(8, 30.0).build().unwrap());
    let (low, x) = (tracer.input(2).unwrap(), tracer.input(8).unwrap());
    let foreign = Evaluator::traced(&standard()).input(3).unwrap();
    let fine = Case(Sigmoid, -8.0, 8.0, 20).build().unwrap();
    let large = Case(Exp, 0.0, 8.0, -4).build().unwrap();
    let max = Approximation::max(0.0..=1.0, Bits(6)).unwrap();
    let at_its_depth = tracer.input(large.depth()).unwrap();
    let before = tracer.trace();

    assert_refused!(fine.evaluate(&tracer, &low), Error::TooFewLevels { needed, available: 2 } if needed == fine.depth());
    assert_refused!(
        fine.evaluate(&tracer, &x),
        Error::ScaleTooSmall {
            bits: 20,
            needed: 38..=44,
            available: 30
        }
    );
    assert_refused!(
        large.evaluate(&tracer, &at_its_depth),
        Error::Overflow { level: 0 }
    );
    assert_refused!(fine.evaluate(&tracer, &foreign), Error::ForeignParameters);
    assert_refused!(
        fine.check(tracer.parameters(), 9),
        Error::TooFewLevels { .. }
    );
    assert_refused!(max.evaluate(&tracer, &x, &low), Error::TooFewLevels { .. });
    assert_refused!(
        max.evaluate(&tracer, &x, &foreign),
        Error::ForeignParameters
    );
    assert_eq!(tracer.trace(), before);
}
