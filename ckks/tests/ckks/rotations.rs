//! Operations across slots.

use chimera_ckks::{Complex64, Evaluator, KeyPlan, SlotMap};

use crate::support::{Setup, Slots, map, rotated, standard, zip};

#[test]
fn plain_and_hoisted_rotations_work_at_every_level() {
    let parameters = standard();
    let slots = parameters.slots() as isize;
    let steps = [
        1,
        0,
        -1,
        5,
        slots / 2,
        slots,
        slots + 5,
        isize::MIN,
        isize::MAX,
    ];
    let setup = Setup::new(&parameters, &KeyPlan::default().with_rotations(steps, 3));
    for level in 0..=3 {
        let (a, x) = setup.input(1, level);
        let hoisted = setup.server.rotate_each(&x, &steps).unwrap();
        assert_eq!(hoisted.len(), steps.len());
        for (steps, hoisted) in steps.into_iter().zip(hoisted) {
            let plain = setup.server.rotate(&x, steps).unwrap();
            assert_eq!((plain.level(), hoisted.level()), (level, level));
            setup.check(&plain, &rotated(&a, steps), 2.0);
            setup.check(&hoisted, &rotated(&a, steps), 2.0);
        }
    }
}

#[test]
fn hoisting_takes_many_keys_made_for_different_levels() {
    let steps: Vec<isize> = (1..=24).collect();
    let plan = (KeyPlan::default().with_rotations(1..=24, 1))
        .with_rotations([2, 3], 3)
        .with_rotations([5], 2);
    let setup = Setup::new(&standard(), &plan);
    let (a, x) = setup.input(1, 1);
    let results = setup.server.rotate_each(&x, &steps).unwrap();
    for (&steps, result) in steps.iter().zip(&results) {
        setup.check(result, &rotated(&a, steps), 2.0);
    }
    assert_eq!(results.len(), steps.len());
    assert!(setup.server.rotate_each(&x, &[]).unwrap().is_empty());
}

#[test]
fn conjugation_works_on_settled_and_lazy_values() {
    let plan = KeyPlan::default().with_multiplication(3);
    let setup = Setup::new(&standard(), &plan.with(SlotMap::Conjugation, 3));
    let (server, (a, x)) = (&setup.server, setup.input(1, 3));
    setup.check(&server.conjugate(&x).unwrap(), &map(&a, |a| a.conj()), 2.0);
    let square = server.conjugate(&server.mul_lazy(&x, &x).unwrap());
    setup.check(&square.unwrap(), &map(&a, |a| (a * a).conj()), 4.0);
}

#[test]
fn slots_sum_for_any_count_and_stride() {
    let parameters = standard();
    let slots = parameters.slots();
    for (count, stride) in [
        (1, 1),
        (2, 1),
        (3, 1),
        (7, 5),
        (12, 3),
        (245, 16),
        (4095, 1),
    ] {
        let tracer = Evaluator::traced(&parameters);
        let input = tracer.input(0).unwrap();
        tracer.sum_slots(&input, count, stride).unwrap();
        let trace = tracer.trace();
        let rotations = count.ilog2() + count.count_ones() - 1;
        assert_eq!(trace.slot_maps, rotations as usize);

        let setup = Setup::new(&parameters, &trace.keys);
        let (a, x) = setup.input(1, 0);
        let sum = |j| (0..count).map(|k| a[(j + k * stride) % slots]).sum();
        let expected: Slots = (0..slots).map(sum).collect();
        // Each term brings its own noise and, on average, one key switch's; slots are independent.
        let steps = (2.0 * count as f64).sqrt();
        let actual = setup.server.sum_slots(&x, count, stride).unwrap();
        setup.check(&actual, &expected, steps);
    }
}

#[test]
fn an_inner_product_fills_every_slot() {
    let parameters = standard();
    let tracer = Evaluator::traced(&parameters);
    let input = tracer.input(1).unwrap();
    tracer.inner_product(&input, &input).unwrap();

    let setup = Setup::new(&parameters, &tracer.trace().keys);
    let ((a, x), (b, y)) = (setup.input(1, 1), setup.input(2, 1));
    let total: Complex64 = zip(&a, &b, |a, b| a * b).iter().sum();
    let product = setup.server.inner_product(&x, &y).unwrap();
    // Each slot brings two inputs' noise, a relinearisation's and a rotation's.
    let steps = (4.0 * parameters.slots() as f64).sqrt();
    setup.check(&product, &map(&a, |_| total), steps);
}
