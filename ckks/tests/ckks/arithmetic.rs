//! Slot-wise operations. Inputs lie in the unit disc with one step of noise each, so a product
//! has at most the sum of its factors' noise. Each check counts the steps that reach its result.

use std::sync::LazyLock;

use chimera_ckks::{Complex64, Evaluator, Plaintext};

use crate::support::{Setup, disc, map, standard, zip};

static SETUP: LazyLock<Setup> = LazyLock::new(|| Setup::multiplying(&standard()));

#[test]
fn sums_and_differences_meet_at_the_lower_level() {
    let server = &SETUP.server;
    for (first, second) in [(3, 3), (3, 2), (0, 3), (1, 2), (0, 0)] {
        let ((a, x), (b, y)) = (SETUP.input(1, first), SETUP.input(2, second));
        let (sum, difference) = (server.add(&x, &y).unwrap(), server.sub(&x, &y).unwrap());
        assert_eq!(sum.level(), first.min(second));
        SETUP.check(&sum, &zip(&a, &b, |a, b| a + b), 3.0);
        SETUP.check(&difference, &zip(&a, &b, |a, b| a - b), 3.0);
    }
}

#[test]
fn integers_and_i_take_no_level() {
    let (server, (a, x)) = (&SETUP.server, SETUP.input(1, 0));
    let shifted = server.add_constant(&x, -2.625).unwrap();
    SETUP.check(&shifted, &map(&a, |a| a - 2.625), 1.0);
    let multiple = server.mul_integer(&x, -7).unwrap();
    SETUP.check(&multiple, &map(&a, |a| a * -7.0), 7.0);
    let turned = server.mul_i(&x).unwrap();
    SETUP.check(&turned, &map(&a, |a| a * Complex64::I), 1.0);
}

#[test]
fn constants_take_one_level() {
    let server = &SETUP.server;
    for (level, factor) in [(3, 0.3), (2, -41.7), (1, 1.0)] {
        let (a, x) = SETUP.input(1, level);
        let product = server.mul_constant(&x, factor).unwrap();
        assert_eq!(product.level(), level - 1);
        SETUP.check(&product, &map(&a, |a| a * factor), factor.abs() + 1.0);
    }
}

#[test]
fn a_combination_takes_terms_from_any_higher_levels() {
    let server = &SETUP.server;
    let ((a, x), (b, y)) = (SETUP.input(1, 3), SETUP.input(2, 2));
    let square = server.mul_lazy(&x, &x).unwrap();
    let terms = [(&x, 0.5), (&y, -0.25), (&square, 1.0)];
    for level in [0, 1] {
        let sum = server.combination(&terms, level).unwrap();
        assert_eq!(sum.level(), level);
        SETUP.check(&sum, &zip(&a, &b, |a, b| a / 2.0 - b / 4.0 + a * a), 4.75);
    }
}

#[test]
fn one_plaintext_serves_every_level() {
    let (server, b) = (&SETUP.server, disc(&SETUP.parameters, 2));
    let plain = Plaintext::new(&SETUP.parameters, &b).unwrap();
    for level in [3, 1, 2, 3] {
        let (a, x) = SETUP.input(1, level);
        let sum = server.add_plain(&x, &plain).unwrap();
        let product = server.mul_plain(&x, &plain).unwrap();
        assert_eq!((sum.level(), product.level()), (level, level - 1));
        SETUP.check(&sum, &zip(&a, &b, |a, b| a + b), 1.0);
        SETUP.check(&product, &zip(&a, &b, |a, b| a * b), 2.0);
    }
}

#[test]
fn products_take_one_level_from_the_lower_operand() {
    for (first, second) in [(3, 3), (2, 2), (1, 1), (3, 1), (2, 3)] {
        let ((a, x), (b, y)) = (SETUP.input(1, first), SETUP.input(2, second));
        let product = SETUP.server.mul(&x, &y).unwrap();
        assert_eq!(product.level(), first.min(second) - 1);
        SETUP.check(&product, &zip(&a, &b, |a, b| a * b), 4.0);
    }
}

#[test]
fn a_lazy_product_decrypts_and_rescales_to_the_same_value() {
    let server = &SETUP.server;
    let ((a, x), (b, y)) = (SETUP.input(1, 3), SETUP.input(2, 3));
    let lazy = server.mul_lazy(&x, &y).unwrap();
    let lazy = server.mul_i(&server.add_constant(&lazy, 0.5).unwrap());
    let (lazy, expected) = (
        lazy.unwrap(),
        zip(&a, &b, |a, b| (a * b + 0.5) * Complex64::I),
    );
    let settled = server.rescale(&lazy).unwrap();
    assert_eq!((lazy.is_lazy(), lazy.level()), (true, 2));
    assert_eq!((settled.is_lazy(), settled.level()), (false, 2));
    SETUP.check(&lazy, &expected, 2.0);
    SETUP.check(&settled, &expected, 3.0);
    assert_eq!(server.rescale(&settled).unwrap().level(), 2);
}

#[test]
fn sums_of_lazy_values_stay_lazy() {
    let server = &SETUP.server;
    let ((a, x), (b, y)) = (SETUP.input(1, 2), SETUP.input(2, 3));
    let plain = Plaintext::new(&SETUP.parameters, &b).unwrap();
    let scaled = server.dot_plain_lazy(&[(&x, &plain)]).unwrap();
    let square = server.mul_lazy(&x, &x).unwrap();
    let sum = server.add(&server.sub(&scaled, &square).unwrap(), &y);
    let sum = sum.unwrap();
    assert_eq!((sum.is_lazy(), sum.level()), (true, 1));
    let expected = zip(&a, &b, |a, b| a * b - a * a + b);
    SETUP.check(&sum, &expected, 5.0);
    SETUP.check(&server.rescale(&sum).unwrap(), &expected, 6.0);
}

#[test]
fn a_dot_product_sums_its_pairs() {
    let ((a, x), (b, y)) = (SETUP.input(1, 3), SETUP.input(2, 3));
    let pairs = [(&x, &y), (&y, &y)].repeat(40);
    let expected = zip(&a, &b, |a, b| 40.0 * (a * b + b * b));
    SETUP.check(&SETUP.server.dot(&pairs).unwrap(), &expected, 161.0);
}

#[test]
fn a_sum_of_products_is_relinearised_once() {
    for by_dot in [true, false] {
        let tracer = Evaluator::traced(&SETUP.parameters);
        let x = tracer.input(2).unwrap();
        let sum = if by_dot {
            tracer.dot(&[(&x, &x); 5])
        } else {
            let products = (0..5).map(|_| tracer.mul_lazy(&x, &x).unwrap());
            tracer.rescale(&tracer.add_all(products).unwrap())
        };
        let trace = tracer.trace();
        assert_eq!((sum.unwrap().level(), trace.lowest_level), (1, 1));
        assert_eq!(
            (trace.products, trace.relinearizations, trace.rescales),
            (5, 1, 1)
        );
    }
}

#[test]
fn lowering_keeps_the_value() {
    for from in 0..=3 {
        let (a, x) = SETUP.input(1, from);
        for to in 0..=from {
            let lowered = SETUP.server.lower(&x, to).unwrap();
            assert_eq!(lowered.level(), to);
            SETUP.check(&lowered, &a, 2.0);
        }
    }
}

#[test]
fn a_value_minus_itself_or_times_zero_is_zero() {
    let (server, (a, x)) = (&SETUP.server, SETUP.input(1, 3));
    let zeros = map(&a, |_| 0.0);
    let difference = server.sub(&x, &x).unwrap();
    SETUP.check(&difference, &zeros, 0.0);
    SETUP.check(&server.mul_integer(&x, 0).unwrap(), &zeros, 0.0);
    let plain = Plaintext::new(&SETUP.parameters, &zeros).unwrap();
    SETUP.check(&server.mul_plain(&x, &plain).unwrap(), &zeros, 1.0);
    SETUP.check(&server.mul_constant(&x, 0.0).unwrap(), &zeros, 1.0);
    SETUP.check(&server.mul(&x, &difference).unwrap(), &zeros, 1.0);
    SETUP.check(&server.add(&difference, &x).unwrap(), &a, 1.0);
}

#[test]
fn a_tiny_constant_gives_the_tiny_value() {
    let (a, x) = SETUP.input(1, 3);
    for factor in [1e-6, -1e-13, 1e-300, f64::MIN_POSITIVE / 4.0] {
        let product = SETUP.server.mul_constant(&x, factor).unwrap();
        SETUP.check(&product, &map(&a, |a| a * factor), 1.0);
    }
}

#[test]
fn worker_threads_share_an_evaluator_and_a_plaintext() {
    let (server, b) = (&SETUP.server, &disc(&SETUP.parameters, 9));
    let plain = &Plaintext::new(&SETUP.parameters, b).unwrap();
    std::thread::scope(|scope| {
        for level in 1..=3 {
            let (a, x) = SETUP.input(level as u64, level);
            scope.spawn(move || {
                let y = server.mul(&server.add_plain(&x, plain).unwrap(), &x);
                SETUP.check(&y.unwrap(), &zip(&a, b, |a, b| (a + b) * a), 4.0);
            });
        }
    });
}
