//! Fitting polynomials, and evaluating them at optimal depth.

use chimera_ckks::{Chebyshev, Error, Evaluator, Parameters, Spec};

use crate::support::{
    Setup, Slots, assert_close, assert_refused, map, reals, standard, step, worst,
};

fn degrees() -> impl Iterator<Item = usize> {
    (0..=70).chain([127, 128, 255])
}

/// Coefficients that fall as 1/k², so that every one matters and none swamps the noise bound.
fn coefficients(degree: usize) -> Vec<f64> {
    let coefficient = |k: f64| (1.5 + (k * k).sin()) * (3.0 * k).cos().signum() / (1.0 + k * k);
    (0..=degree).map(|k| coefficient(k as f64)).collect()
}

/// Dense, odd or even, and a single Tₖ: each splits differently.
fn shapes(degree: usize) -> [Chebyshev; 3] {
    [1, 2, degree + 1].map(|gap| {
        let mut coefficients = coefficients(degree);
        let dropped = |k: usize| !(degree - k).is_multiple_of(gap);
        (0..degree)
            .filter(|&k| dropped(k))
            .for_each(|k| coefficients[k] = 0.0);
        Chebyshev::new(coefficients, -1.0..=1.0).unwrap()
    })
}

/// Σ cₖ·cos(k·arccos t).
fn by_definition(polynomial: &Chebyshev, t: &[f64]) -> Slots {
    map(t, |t| {
        let (angle, terms) = (t.acos(), polynomial.coefficients().iter().enumerate());
        let terms = terms.filter(|term| *term.1 != 0.0);
        terms
            .map(|(k, c)| c * (k as f64 * angle).cos())
            .sum::<f64>()
    })
}

/// The steps of noise in a result. By Markov's inequality Tₖ magnifies an error in Tₘ by at most
/// (k/m)², so the input's and all the powers' come to under 4k². Each product adds a few more.
fn noise_steps(polynomial: &Chebyshev) -> f64 {
    let terms = polynomial.coefficients().iter().enumerate();
    let powers: f64 = terms.map(|(k, c)| c.abs() * (4 * k * k) as f64).sum();
    powers + 2.0 * (polynomial.degree() + 1) as f64
}

fn ladder(levels: usize) -> Parameters {
    Spec::new(levels, 44.0).build().unwrap()
}

#[test]
fn every_degree_takes_the_optimal_depth_and_few_products() {
    let parameters = Spec::new(12, 30.0).build().unwrap();
    for degree in (0..=260).chain([1023, 4095]) {
        let optimal = (degree + 1usize).next_power_of_two().ilog2().max(1) as usize;
        for polynomial in shapes(degree) {
            assert_eq!(polynomial.depth(), optimal);
            for level in [optimal, parameters.levels()] {
                let tracer = Evaluator::traced(&parameters);
                let result = polynomial.evaluate(&tracer, &tracer.input(level).unwrap());
                let (trace, left) = (tracer.trace(), level - optimal);
                assert_eq!((result.unwrap().level(), trace.lowest_level), (left, left));
                // Paterson and Stockmeyer's count, and one a level for the optimal depth.
                let budget = 2.0 * (degree as f64).sqrt() + optimal as f64;
                assert!(trace.relinearizations as f64 <= budget, "degree {degree}");
            }
        }
    }
}

#[test]
fn every_degree_is_right_in_simulation() {
    let ladders: Vec<Parameters> = (0..=8).map(ladder).collect();
    for degree in degrees() {
        for polynomial in shapes(degree) {
            let parameters = &ladders[polynomial.depth()];
            let simulator = Evaluator::simulated(parameters, degree as u64);
            let mut t = reals(parameters, 1)[..256].to_vec();
            t.extend([-1.0, 0.0, 1.0]);
            let x = simulator.input(&t, polynomial.depth()).unwrap();
            let y = polynomial.evaluate(&simulator, &x).unwrap();
            let deviation = noise_steps(&polynomial) * step(parameters, 0);
            let expected = by_definition(&polynomial, &t);
            assert_close(&y.data()[..t.len()], &expected, deviation);
        }
    }
}

#[test]
fn several_degrees_are_right_under_encryption() {
    let setup = Setup::multiplying(&ladder(7));
    let mut t = reals(&setup.parameters, 1);
    t[..2].copy_from_slice(&[-1.0, 1.0]);
    for degree in [0, 1, 2, 3, 7, 8, 15, 30, 63, 64] {
        let polynomial = Chebyshev::new(coefficients(degree), -1.0..=1.0).unwrap();
        let x = setup.public.encrypt_at(&t, polynomial.depth()).unwrap();
        let y = polynomial.evaluate(&setup.server, &x).unwrap();
        assert_eq!(y.level(), 0);
        setup.check(
            &y,
            &by_definition(&polynomial, &t),
            noise_steps(&polynomial),
        );
    }
}

#[test]
fn an_interval_takes_a_level_unless_its_width_is_two() {
    let setup = Setup::multiplying(&ladder(4));
    let t = reals(&setup.parameters, 1);
    for (low, high, depth) in [
        (3.0, 5.0, 3),
        (-8.0, 8.0, 4),
        (0.0, 1.0, 4),
        (-90.0, -7.5, 4),
    ] {
        let polynomial = Chebyshev::new(coefficients(7), low..=high).unwrap();
        let x = map(&t, |t| low + (t + 1.0) / 2.0 * (high - low));
        let y = polynomial.evaluate(&setup.server, &setup.public.encrypt(&x).unwrap());
        let y = y.unwrap();
        assert_eq!((polynomial.depth(), y.level()), (depth, 4 - depth));
        // Mapping the interval at most doubles the input's noise here.
        setup.check(
            &y,
            &by_definition(&polynomial, &t),
            2.0 * noise_steps(&polynomial),
        );
    }
}

#[test]
fn several_polynomials_of_a_lazy_value_each_take_their_own_depth() {
    let setup = Setup::multiplying(&ladder(6));
    let root = reals(&setup.parameters, 1);
    let x = setup.public.encrypt(&root).unwrap();
    let x = setup.server.mul_lazy(&x, &x).unwrap();
    let cases = [(15, 1.0), (0, 1.0), (2, 1.0), (31, 1.0), (9, 2.0), (1, 1.0)];
    let polynomials =
        cases.map(|(degree, end)| Chebyshev::new(coefficients(degree), -end..=end).unwrap());
    let results = Chebyshev::evaluate_each(&polynomials.each_ref(), &setup.server, &x).unwrap();
    assert_eq!(results.len(), cases.len());
    for ((y, polynomial), (_, end)) in results.iter().zip(&polynomials).zip(cases) {
        let t: Vec<f64> = root.iter().map(|root| root * root / end).collect();
        assert_eq!(y.level(), 5 - polynomial.depth());
        // The square has three steps of noise.
        setup.check(
            y,
            &by_definition(polynomial, &t),
            3.0 * noise_steps(polynomial),
        );
    }
}

#[test]
fn polynomials_on_one_interval_share_their_powers() {
    let (parameters, [dense, odd, _]) = (ladder(5), shapes(31));
    let cost = |polynomials: &[&Chebyshev]| {
        let tracer = Evaluator::traced(&parameters);
        Chebyshev::evaluate_each(polynomials, &tracer, &tracer.input(5).unwrap()).unwrap();
        tracer.trace().relinearizations
    };
    assert!(cost(&[&dense, &odd]) < cost(&[&dense]) + cost(&[&odd]));
    assert_eq!(cost(&[]), 0);
}

#[test]
fn a_fit_of_the_exponential_errs_by_its_first_dropped_term() {
    for degree in 1..=10 {
        let fit = Chebyshev::fit(f64::exp, -1.0..=1.0, degree).unwrap();
        // cₖ = 2·Iₖ(1) is just above 2^(1−k)/k!, and the later terms add under a third of it.
        let dropped = (1..=degree + 1).fold(2.0, |c, k| c / (2 * k) as f64);
        let error = fit.max_error(f64::exp);
        assert!((dropped..1.4 * dropped).contains(&error), "degree {degree}");
    }
}

#[test]
fn a_fit_recovers_a_polynomial_and_keeps_a_function_odd() {
    // With x = t + 2, x² = 4.5 + 4·T₁ + T₂/2.
    let square = Chebyshev::fit(|x| x * x, 1.0..=3.0, 9).unwrap();
    assert!(worst(square.coefficients(), &[4.5, 4.0, 0.5]) < 1e-14);
    assert!((square.at(2.5) - 6.25).abs() < 1e-14);

    let odd = Chebyshev::fit(f64::tanh, -4.0..=4.0, 32).unwrap();
    assert_eq!(odd.degree(), 31);
    assert!(odd.coefficients().iter().step_by(2).all(|&c| c == 0.0));
}

#[test]
fn too_deep_a_polynomial_is_refused_before_any_work() {
    let tracer = Evaluator::traced(&standard());
    let (x, [shallow, ..], [deep, ..]) = (tracer.input(3).unwrap(), shapes(7), shapes(16));
    assert_refused!(
        Chebyshev::evaluate_each(&[&shallow, &deep], &tracer, &x),
        Error::TooFewLevels {
            needed: 5,
            available: 3
        }
    );
    assert_eq!(tracer.trace().products, 0);
}

#[test]
fn absurd_polynomials_are_refused() {
    let (nan, infinity, most) = (f64::NAN, f64::INFINITY, f64::MAX);
    let ends = [
        (1.0, 1.0),
        (1.0, -1.0),
        (nan, 1.0),
        (0.0, infinity),
        (-most, most),
    ];
    for (low, high) in ends.into_iter().chain([(most / 2.0, most)]) {
        assert_refused!(Chebyshev::new(vec![1.0], low..=high), Error::Invalid(_));
    }
    let unit = || -1.0..=1.0;
    assert_refused!(
        Chebyshev::new(vec![1.0, nan], unit()),
        Error::NotFinite { index: 1 }
    );
    assert_refused!(Chebyshev::new(vec![1.0; 4097], unit()), Error::Invalid(_));
    assert_refused!(
        Chebyshev::fit(f64::exp, unit(), usize::MAX),
        Error::Invalid(_)
    );
    assert_refused!(Chebyshev::fit(f64::ln, unit(), 3), Error::Invalid(_));
}
