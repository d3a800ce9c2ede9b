//! The least of a few values, against a plain search.

use chimera_ckks::{Argmin, Bits, Error, Evaluator, SecretKey, Spec};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

fn assert_marks(found: impl Iterator<Item = f64>, values: &[f64], bits: i32) {
    let least = (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b]));
    for (slot, found) in found.enumerate() {
        let error = found - f64::from(Some(slot) == least);
        assert!(
            error.abs() < f64::from(-bits).exp2(),
            "slot {slot} of {values:?}: {found}"
        );
    }
}

#[test]
fn the_first_least_value_is_marked_for_every_count_in_simulation() {
    let mut random = SmallRng::seed_from_u64(1);
    for count in [2, 3, 4, 7, 16, 33, 128] {
        let argmin = Argmin::new(count, -2.0..=5.0, 1.0, Bits(10)).unwrap();
        let parameters = argmin.spec().build().unwrap();
        let simulator = Evaluator::simulated(&parameters, 0);
        let drawn: Vec<f64> = (0..count)
            .map(|_| random.random_range(-2..=5).into())
            .collect();
        let mut last = vec![5.0; count];
        last[count - 1] = 4.0;
        for values in [drawn, last, vec![5.0; count]] {
            // Slots beyond the count are ignored.
            let x = simulator.input(&[&values[..], &[-50.0]].concat(), argmin.depth());
            let marks = argmin.evaluate(&simulator, &x.unwrap()).unwrap();
            assert_marks(marks.data().iter().map(|slot| slot.re), &values, 10);
        }
    }
}

#[test]
fn neighbours_among_seventeen_bit_values_are_told_apart() {
    let values = [131071.0, 70001.0, 70000.0, 70000.0, 99999.0];
    let argmin = Argmin::new(values.len(), 0.0..=131071.0, 1.0, Bits(10)).unwrap();
    let parameters = argmin.spec().build().unwrap();
    let tracer = Evaluator::traced(&parameters);
    argmin
        .evaluate(&tracer, &tracer.input(argmin.depth()).unwrap())
        .unwrap();
    let secret = SecretKey::generate(&parameters).unwrap();
    let server = Evaluator::encrypted(secret.evaluation_keys(&tracer.trace().keys).unwrap());
    let marks = argmin
        .evaluate(&server, &secret.encrypt(&values).unwrap())
        .unwrap();
    assert_marks(
        secret
            .decrypt_raw(&marks)
            .unwrap()
            .iter()
            .map(|slot| slot.re),
        &values,
        10,
    );
}

#[test]
fn bad_counts_steps_and_levels_are_refused() {
    for (count, step) in [(1, 1.0), (129, 1.0), (4, 0.0), (4, f64::NAN), (4, 9.0)] {
        assert!(matches!(
            Argmin::new(count, 0.0..=8.0, step, Bits(8)),
            Err(Error::Invalid(_))
        ));
    }
    let argmin = Argmin::new(4, 0.0..=8.0, 1.0, Bits(8)).unwrap();
    let tracer = Evaluator::traced(&Spec::new(3, 40.0).build().unwrap());
    let refused = argmin.evaluate(&tracer, &tracer.input(3).unwrap());
    assert!(matches!(
        refused,
        Err(Error::TooFewLevels { available: 3, .. })
    ));
}
