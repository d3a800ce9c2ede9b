//! Minimax and least-squares fits against known answers.

use std::f64::consts::PI;

use chimera_ckks::{Chebyshev, Error, Fit};

use crate::support::{assert_refused, worst};

/// Asserts that the error is as stated, and reaches that `count` times with alternating signs.
#[track_caller]
fn assert_equioscillates(fit: &Fit, f: impl Fn(f64) -> f64, points: &[f64], count: usize) {
    let errors: Vec<f64> = points
        .iter()
        .map(|&x| fit.polynomial.at(x) - f(x))
        .collect();
    assert!(errors.iter().all(|error| error.abs() <= fit.error));
    let peaks = errors
        .iter()
        .filter(|error| error.abs() > 0.999 * fit.error);
    let mut signs: Vec<bool> = peaks.map(|&error| error > 0.0).collect();
    signs.dedup();
    assert!(
        signs.len() >= count,
        "{} of {count} alternations",
        signs.len()
    );
}

/// Rising, and crowded at the ends of each piece.
fn points(knots: &[f64]) -> Vec<f64> {
    let shares = (0..=20_000).map(|j| (PI * f64::from(j) / 40_000.0).sin().powi(2));
    let piece =
        |ends: &[f64]| Vec::from_iter(shares.clone().map(|s| ends[0] * (1.0 - s) + ends[1] * s));
    knots.windows(2).flat_map(piece).collect()
}

#[test]
fn the_absolute_value_approaches_bernsteins_constant() {
    let error = |degree| {
        Chebyshev::remez(f64::abs, -1.0..=1.0, degree)
            .unwrap()
            .error
    };
    for (degree, exact) in [(0, 0.5), (1, 0.5), (2, 0.125), (3, 0.125)] {
        assert!(
            (error(degree) / exact - 1.0).abs() < 2e-5,
            "degree {degree}"
        );
    }
    for degree in [100, 400, 1000] {
        assert!(
            (degree as f64 * error(degree) - 0.280_169_5).abs() < 3e-5,
            "degree {degree}"
        );
    }
}

#[test]
fn a_pole_has_the_error_that_chebyshev_found() {
    // For 1/(a − t) it is (a − √(a² − 1))ⁿ/(a² − 1).
    for (a, degree) in [(2.0f64, 0), (2.0, 5), (1.25, 20), (1.001, 200)] {
        let fit = Chebyshev::remez(f64::recip, a - 1.0..=a + 1.0, degree as usize).unwrap();
        let exact = (a - (a * a - 1.0).sqrt()).powi(degree) / (a * a - 1.0);
        assert!((fit.error / exact - 1.0).abs() < 2e-5, "degree {degree}");
    }
}

#[test]
fn minimax_errors_equioscillate() {
    let check = |f: fn(f64) -> f64, knots: &[f64], degrees: &[usize]| {
        for &degree in degrees {
            let fit = Chebyshev::remez(f, knots[0]..=knots[knots.len() - 1], degree).unwrap();
            assert_equioscillates(&fit, f, &points(knots), degree + 2);
        }
    };
    check(f64::exp, &[-3.0, 2.0], &[0, 1, 4, 11]);
    check(f64::abs, &[-1.0, 0.0, 2.5], &[1, 2, 9, 40, 255]);
    check(|x| x.max(0.0), &[-4.0, 0.0, 4.0], &[0, 1, 18, 63]);
    check(f64::sqrt, &[0.0, 7.0], &[3, 100]);
    check(f64::tanh, &[-6.0, 6.0], &[0, 1, 8, 31]);
    check(f64::cos, &[-9.0, 9.0], &[2, 12, 13]);
    check(
        |x| (9.0 * x).sin().abs(),
        &[0.1, PI / 9.0, PI / 4.5, 1.0],
        &[5, 30],
    );
}

#[test]
fn a_sign_equioscillates_on_both_pieces() {
    for (gap, degree) in [(0.5, 1), (1e-3, 15), (0.1, 63), (1.0, 21)] {
        let fit = Chebyshev::remez_with_gap(f64::signum, gap, 2.0, degree).unwrap();
        let points = [points(&[-2.0, -gap]), points(&[gap, 2.0])].concat();
        assert_equioscillates(&fit, f64::signum, &points, degree + 2);
        assert!(
            fit.polynomial
                .coefficients()
                .iter()
                .step_by(2)
                .all(|&c| c == 0.0)
        );
    }
}

#[test]
fn more_degree_than_doubles_can_use_does_no_harm() {
    let exp = Chebyshev::remez(f64::exp, -1.0..=1.0, 200).unwrap();
    let zero = Chebyshev::remez(|_| 0.0, -1.0..=1.0, 9).unwrap();
    let sign = Chebyshev::remez_with_gap(f64::signum, 0.5, 1.0, 500).unwrap();
    assert!(exp.error < 1e-12 && zero.error == 0.0 && sign.error < 1e-12);
    assert!((0..50).all(|j| sign.polynomial.at(f64::from(j) / 100.0).abs() < 1.001));
}

#[test]
fn least_squares_gives_the_legendre_series() {
    // |t| = 1/2 + 5/8·P₂ − 3/16·P₄ + …, here with x = 2t + 3.
    let fit = Chebyshev::least_squares(|x| (x - 3.0).abs() / 2.0, 1.0..=5.0, 5).unwrap();
    let series = |t: f64| (15.0 + 210.0 * t.powi(2) - 105.0 * t.powi(4)) / 128.0;
    for t in points(&[-1.0, 1.0]) {
        assert!((fit.polynomial.at(2.0 * t + 3.0) - series(t)).abs() < 1e-6);
    }
    assert!((fit.error - series(0.0)).abs() < 1e-6);
    assert!(
        Chebyshev::least_squares(f64::sin, -90.0..=99.0, 300)
            .unwrap()
            .error
            < 1e-11
    );
}

#[test]
fn a_weighted_residual_is_orthogonal_to_every_polynomial() {
    let sample = |x: f64| (x, x.max(0.0), (-x * x / 2.0).exp());
    let samples: Vec<_> = (-400..=500).map(|j| sample(f64::from(j) / 100.0)).collect();
    let fit = Chebyshev::weighted_least_squares(&samples, -5.0..=5.0, 18).unwrap();
    let residuals = samples
        .iter()
        .map(|&(x, y, weight)| (x, fit.polynomial.at(x) - y, weight));
    for k in 0..=18 {
        let terms = residuals
            .clone()
            .map(|(x, r, weight)| weight * r * (x / 5.0).powi(k));
        assert!(terms.sum::<f64>().abs() < 1e-9, "power {k}");
    }
    assert_eq!(
        fit.error,
        residuals.map(|(_, r, _)| r.abs()).fold(0.0, f64::max)
    );
}

#[test]
fn repeated_samples_lower_the_degree() {
    let samples = [
        (-1.0, 0.0, 3.0),
        (-1.0, 4.0, 1.0),
        (1.0, 5.0, 1.0),
        (1.0, 5.0, 2.0),
    ];
    let fit = Chebyshev::weighted_least_squares(&samples, -1.0..=1.0, 3).unwrap();
    assert!(worst(fit.polynomial.coefficients(), &[3.0, 2.0]) < 1e-14);
}

#[test]
fn absurd_fits_are_refused() {
    for fit in [Chebyshev::remez, Chebyshev::least_squares] {
        let ln: fn(f64) -> f64 = f64::ln;
        assert_refused!(fit(ln, 0.0..=1.0, 3), Error::Invalid(_));
        assert_refused!(fit(ln, 1.0..=f64::NAN, 3), Error::Invalid(_));
        assert_refused!(fit(ln, 1.0..=2.0, usize::MAX), Error::Invalid(_));
    }
    for gap in [0.0, 1.0, f64::NAN] {
        assert_refused!(
            Chebyshev::remez_with_gap(f64::signum, gap, 1.0, 3),
            Error::Invalid(_)
        );
    }
    assert_refused!(
        Chebyshev::remez_with_gap(f64::exp, 0.1, 1.0, 3),
        Error::Invalid(_)
    );
    let weighted =
        |sample| Chebyshev::weighted_least_squares(&[(0.0, 0.0, 1.0), sample], 0.0..=1.0, 1);
    assert_refused!(
        weighted((1.0, f64::NAN, 1.0)),
        Error::NotFinite { index: 1 }
    );
    for sample in [(2.0, 0.0, 1.0), (1.0, 0.0, -1.0), (1.0, 0.0, 0.0)] {
        assert_refused!(weighted(sample), Error::Invalid(_));
    }
}
