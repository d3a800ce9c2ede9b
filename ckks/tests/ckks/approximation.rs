//! Each function against the standard library, in the clear, over ranges and precisions.

use std::f64::consts::PI;

use chimera_ckks::{Approximation, Bits, Result};

use crate::support::worst;

#[derive(Clone, Copy, Debug)]
pub enum Function {
    /// With its gap.
    Sign(f64),
    Relu,
    Inverse,
    Sqrt,
    InverseSqrt,
    Exp,
    Log,
    Sigmoid,
    Gelu,
    /// A closure with no symmetry.
    Wave,
}

use Function::*;

/// A function, the ends of its range, and bits of precision.
#[derive(Clone, Copy, Debug)]
pub struct Case(pub Function, pub f64, pub f64, pub i32);

impl Case {
    pub fn build(self) -> Result<Approximation> {
        let (range, bits) = (self.1..=self.2, Bits(self.3));
        match self.0 {
            Sign(gap) => Approximation::sign(range, gap, bits),
            Relu => Approximation::relu(range, bits),
            Inverse => Approximation::inverse(range, bits),
            Sqrt => Approximation::sqrt(range, bits),
            InverseSqrt => Approximation::inverse_sqrt(range, bits),
            Exp => Approximation::exp(range, bits),
            Log => Approximation::log(range, bits),
            Sigmoid => Approximation::sigmoid(range, bits),
            Gelu => Approximation::gelu(range, bits),
            Wave => Approximation::of(|x| self.exact(x), range, bits),
        }
    }

    pub fn exact(self, x: f64) -> f64 {
        match self.0 {
            Sign(_) if x == 0.0 => 0.0,
            Sign(_) => x.signum(),
            Relu => x.max(0.0),
            Inverse => 1.0 / x,
            Sqrt => x.sqrt(),
            InverseSqrt => x.powf(-0.5),
            Exp => x.exp(),
            Log => x.ln(),
            Sigmoid => 0.5 + 0.5 * (x / 2.0).tanh(),
            Gelu => x * normal_distribution(x),
            Wave => (3.0 * x).sin() + (x - 0.3).atan(),
        }
    }

    pub fn tolerance(self) -> f64 {
        0.5f64.powi(self.3)
    }

    /// Both ends, 0, the edges of a gap, and points that crowd towards each of them.
    pub fn inputs(self, count: usize) -> Vec<f64> {
        let Self(function, low, high, _) = self;
        let gap = if let Sign(gap) = function { gap } else { 0.0 };
        let offsets = (0..128).map(|j| (high - low) * 0.8f64.powi(j)).chain([0.0]);
        let crowded = offsets.flat_map(|d| [low + d, high - d, gap + d, -gap - d]);
        let spread = (1..2 * count).map(|j| low + (high - low) * (j as f64 * PI).fract());
        let promised = |x: &f64| (low..=high).contains(x) && (x.abs() >= gap || *x == 0.0);
        crowded
            .chain([0.0])
            .chain(spread)
            .filter(promised)
            .cycle()
            .take(count)
            .collect()
    }

    /// The worst distance of `results` from the function of `inputs`.
    pub fn worst(self, inputs: &[f64], results: impl IntoIterator<Item = f64>) -> f64 {
        let exact: Vec<f64> = inputs.iter().map(|&x| self.exact(x)).collect();
        worst(&Vec::from_iter(results), &exact)
    }
}

/// Φ(x) = ½ + φ(x)·(x + x³/3 + x⁵/15 + …).
fn normal_distribution(x: f64) -> f64 {
    let x = x.clamp(-9.0, 9.0);
    let (mut term, mut sum) = (x, 0.0);
    for k in 1..200 {
        sum += term;
        term *= x * x / f64::from(2 * k + 1);
    }
    0.5 + sum * (-x * x / 2.0).exp() / (2.0 * PI).sqrt()
}

/// The table in docs/approximation.md: depths at 8, 12, 16 and 20 bits, or 0 if refused.
pub const TABLE: &[(Function, f64, f64, [usize; 4])] = &[
    (Sign(0.1), -1.0, 1.0, [6, 7, 7, 8]),
    (Sign(0.01), -1.0, 1.0, [10, 10, 10, 11]),
    (Sign(0.01), -100.0, 100.0, [17, 18, 19, 19]),
    (Relu, -1.0, 1.0, [6, 10, 17, 22]),
    (Relu, -8.0, 8.0, [10, 17, 22, 26]),
    (Inverse, 1.0, 10.0, [5, 5, 6, 6]),
    (Inverse, 1.0, 1e4, [10, 10, 11, 11]),
    (Inverse, 0.001, 1.0, [8, 8, 9, 9]),
    (Sqrt, 0.0, 1.0, [6, 10, 18, 0]),
    (Sqrt, 1.0, 1e4, [9, 9, 10, 10]),
    (InverseSqrt, 1.0, 1e4, [9, 10, 10, 11]),
    (InverseSqrt, 0.001, 1.0, [7, 8, 8, 8]),
    (Exp, -1.0, 1.0, [3, 3, 3, 3]),
    (Exp, -16.0, 0.0, [5, 5, 5, 5]),
    (Log, 1.0, 100.0, [6, 7, 7, 7]),
    (Log, 1.0, 1e4, [9, 10, 10, 11]),
    (Sigmoid, -8.0, 8.0, [5, 6, 6, 7]),
    (Gelu, -8.0, 8.0, [6, 6, 7, 7]),
];

/// Lopsided, narrow, negative, very wide, very coarse and very fine.
pub const UNUSUAL: &[Case] = &[
    Case(Sign(0.5), -0.5, 3.0, 30),
    Case(Sign(0.001), -0.3, 0.2, 1),
    Case(Sign(1.0), -1.0, 1.0, 10),
    Case(Sign(1e-6), -1.0, 1.0, 10),
    Case(Relu, -1.0, 3.0, 10),
    Case(Relu, -0.2, 7.0, 14),
    Case(Relu, -0.3, 0.3, 10),
    Case(Relu, 1.0, 5.0, 20),
    Case(Relu, -5.0, -1.0, 20),
    Case(Inverse, -1e4, -1.0, 12),
    Case(Inverse, -0.7, -0.01, 12),
    Case(Inverse, 1.0, 1e6, 8),
    Case(Inverse, 100.0, 101.0, 4),
    Case(Inverse, 0.5, 2.0, 32),
    Case(Sqrt, 0.0, 100.0, 10),
    Case(Sqrt, 0.0, 0.3, 15),
    Case(Sqrt, 1e-7, 1.0, 16),
    Case(InverseSqrt, 1.0, 1e6, 10),
    Case(InverseSqrt, 1e-5, 0.7, 4),
    Case(Exp, -500.0, 0.0, 16),
    Case(Exp, 0.0, 10.0, -2),
    Case(Exp, 0.1, 0.4, 34),
    Case(Log, 0.001, 1.3, 14),
    Case(Log, 1e5, 1e6, 16),
    Case(Sigmoid, -50.0, 20.0, 16),
    Case(Sigmoid, -200.0, 200.0, 10),
    Case(Gelu, -3.0, 40.0, 14),
    Case(Wave, -7.0, 9.0, 24),
];

/// Builds a case, and asserts that its stated error is true and within the precision.
pub fn checked(case: Case) -> Approximation {
    let approximation = case
        .build()
        .unwrap_or_else(|error| panic!("{case:?}: {error}"));
    let inputs = case.inputs(4096);
    let worst = case.worst(&inputs, inputs.iter().map(|&x| approximation.at(x)));
    let stated = approximation.error();
    assert!(
        worst <= stated && stated < case.tolerance(),
        "{case:?}: {worst:e}, {stated:e}"
    );
    approximation
}

#[test]
fn a_width_of_two_over_an_integer_is_mapped_without_a_level() {
    let cubic = |low, high| {
        let cubic = Approximation::of(|x| x * x * x, low..=high, Bits(20));
        cubic.unwrap().depth()
    };
    assert_eq!([cubic(3.0, 5.0), cubic(0.1, 1.1), cubic(0.0, 0.4)], [2; 3]);
    assert_eq!([cubic(0.0, 3.0), cubic(0.0, 0.9)], [3; 2]);
}

#[test]
fn a_known_function_is_fitted_on_a_wider_range_if_that_saves_a_level() {
    let known = checked(Case(Exp, 0.0, 1.7, 16));
    let unknown = Approximation::of(f64::exp, 0.0..=1.7, Bits(16)).unwrap();
    assert_eq!(known.depth() + 1, unknown.depth());
}

#[test]
fn a_wide_inverse_takes_two_multiplications_a_level() {
    let inverse = checked(Case(Inverse, 1.0, 1e4, 16));
    assert!(inverse.multiplications() <= 2 * inverse.depth());
}

#[test]
fn a_sign_rises_through_its_gap() {
    for (gap, bits) in [(0.3, 30), (0.01, 8), (1e-4, 16)] {
        let sign = Approximation::sign(-1.0..=1.0, gap, Bits(bits)).unwrap();
        let values = (-90..=90).map(|j| sign.at(gap * f64::from(j) / 100.0));
        let values: Vec<f64> = values.collect();
        assert!(values.is_sorted() && values[180] <= 1.0, "gap {gap}");
    }
}

#[test]
fn a_closure_is_called_only_inside_its_range() {
    let inside = |x: f64| {
        assert!((0.1..=0.7).contains(&x));
        ((x - 0.1) * (0.7 - x)).sqrt()
    };
    Approximation::of(inside, 0.1..=0.7, Bits(8)).unwrap();
}
