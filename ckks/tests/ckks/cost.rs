//! What the cost model counts. Its constants are checked by a benchmark.

use chimera_ckks::{Diagonals, Evaluator, LinearTransform, Parameters, Spec};
use chimera_torus::cost::key_switch_seconds;

use crate::support::{reals, standard};

fn multiplication(parameters: &Parameters, level: usize) -> f64 {
    let tracer = Evaluator::traced(parameters);
    let x = tracer.input(level).unwrap();
    tracer.mul(&x, &x).unwrap();
    tracer.work().seconds
}

#[test]
fn a_matrix_is_prepared_once_for_each_level() {
    let parameters = standard();
    let (tracer, top) = (Evaluator::traced(&parameters), parameters.levels());
    let matrix = || {
        let mut diagonals = Diagonals::new(&parameters);
        diagonals.add(0, &reals(&parameters, 1)).unwrap();
        LinearTransform::new(&parameters, diagonals).unwrap()
    };
    let rows_added = |matrix: &LinearTransform, level| {
        let before = tracer.work();
        matrix
            .apply(&tracer, &tracer.input(level).unwrap())
            .unwrap();
        let added = tracer.work() - before;
        assert!(added.seconds > 0.0);
        added.prepared_bytes as usize / (8 * parameters.ring().degree())
    };
    let words = |level| {
        parameters
            .chain()
            .words_covering(parameters.modulus(level))
            .len()
    };
    // The clear copy is as large as one row.
    let first = matrix();
    assert_eq!(rows_added(&first, top), words(top) + 1);
    assert_eq!(rows_added(&first, top), 0);
    assert_eq!(rows_added(&first, 1), words(1));
    drop(first);
    assert_eq!(rows_added(&matrix(), top), words(top) + 1);
}

#[test]
fn the_closed_form_follows_a_dry_run() {
    for levels in [3, 7, 9, 15, 19, 30, 40] {
        let parameters = Spec::new(levels, 40.0).build().unwrap();
        let bits = |level| parameters.modulus(level).bits();
        for level in [levels, levels / 2] {
            let closed =
                key_switch_seconds(parameters.ring().log_degree(), bits(level), bits(levels));
            let ratio = closed.unwrap() / multiplication(&parameters, level);
            assert!(
                (0.75..1.3).contains(&ratio),
                "{ratio} at {level} of {levels}"
            );
        }
    }
    assert_eq!(key_switch_seconds(15, 100.0, 860.0), None);
    assert_eq!(key_switch_seconds(40, 100.0, 100.0), None);
}

#[test]
fn the_fastest_ring_is_larger_only_where_special_primes_are_few() {
    for (levels, expected) in [(15, 15), (19, 16)] {
        let spec = Spec::new(levels, 40.0);
        assert_eq!(spec.build().unwrap().ring().log_degree(), 15);
        assert_eq!(spec.fastest().unwrap().ring().log_degree(), expected);
        assert_eq!(
            spec.with_log_degree(15)
                .fastest()
                .unwrap()
                .ring()
                .log_degree(),
            15
        );
    }
}
