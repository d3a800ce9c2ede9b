//! Public matrices on the slots, and the way down to the coefficients.

use chimera_ckks::{
    Complex64, Diagonals, Error, Evaluator, LinearTransform, SlotsToCoefficients, Spec,
};

use crate::support::{Setup, Slots, assert_close, assert_refused, disc, map, standard, step};

#[test]
fn a_transform_is_its_matrix_times_the_vector() {
    let parameters = standard();
    let slots = parameters.slots();
    let band: Vec<isize> = (-9..=20).collect();
    for offsets in [
        &[0][..],
        &[-3],
        &[7, 7, 7 - slots as isize],
        &[0, 64, 1000, 2048],
        &band,
    ] {
        let diagonals: Vec<Slots> = (0..offsets.len())
            .map(|seed| disc(&parameters, 10 + seed as u64))
            .collect();
        let mut matrix = Diagonals::new(&parameters);
        for (&offset, diagonal) in offsets.iter().zip(&diagonals) {
            matrix.add(offset, diagonal).unwrap();
        }
        let transform = LinearTransform::new(&parameters, matrix).unwrap();
        let tracer = Evaluator::traced(&parameters);
        transform.apply(&tracer, &tracer.input(2).unwrap()).unwrap();
        let (trace, count) = (tracer.trace(), offsets.len() as f64);
        assert!(trace.slot_maps as f64 <= 2.5 * count.sqrt());

        let setup = Setup::new(&parameters, &trace.keys);
        let (a, x) = setup.input(1, 2);
        let row = |j: usize| -> Complex64 {
            let column = |offset| j.wrapping_add_signed(offset) % slots;
            let entries = offsets.iter().zip(&diagonals);
            entries
                .map(|(&offset, diagonal)| diagonal[j] * a[column(offset)])
                .sum()
        };
        let y = transform.apply(&setup.server, &x).unwrap();
        assert_eq!(y.level(), 1);
        // At most the input's noise, two rotations' and a rescale's for each diagonal.
        setup.check(&y, &(0..slots).map(row).collect::<Slots>(), 4.0 * count);
    }
}

#[test]
fn slots_become_the_coefficients_of_the_phase() {
    for (levels, gain) in [(2, 1.0), (3, 0.125), (4, 3.0)] {
        let parameters = Spec::new(levels, 33.0).build().unwrap();
        let transform = SlotsToCoefficients::new(&parameters, levels, gain).unwrap();
        let tracer = Evaluator::traced(&parameters);
        transform
            .apply(&tracer, &tracer.input(levels).unwrap())
            .unwrap();

        let setup = Setup::new(&parameters, &tracer.trace().keys);
        let (a, x) = setup.input(1, levels);
        let y = transform.apply(&setup.server, &x).unwrap();
        assert_eq!((transform.depth(), y.level()), (levels, 0));
        let phase = setup.secret.rlwe().phase(y.data(), y.data().basis());
        let phase = phase.unwrap().to_coefficients().to_reals();
        let slot = |j| {
            let k = transform.coefficient_of(j);
            Complex64::new(phase[k], phase[k + parameters.slots()]) / y.scale()
        };
        // Every stage is a multiple of a unitary map, which magnifies the signal more than the
        // noise that follows. What is left is the input's noise and about a step for each stage.
        let deviation = gain.max(1.0) * (1 + levels) as f64 * step(&parameters, 0);
        let slots: Slots = (0..parameters.slots()).map(slot).collect();
        assert_close(&slots, &map(&a, |a| a * gain), deviation);
    }
}

#[test]
fn transforms_refuse_what_they_cannot_do() {
    let (parameters, other) = (standard(), Spec::new(1, 25.0).build().unwrap());
    let mut matrix = Diagonals::new(&parameters);
    assert_refused!(
        LinearTransform::new(&parameters, matrix.clone()),
        Error::Invalid(_)
    );
    assert_refused!(matrix.add(0, &[f64::NAN]), Error::NotFinite { index: 0 });
    matrix.add(isize::MIN, &[1.0]).unwrap();
    assert_refused!(
        LinearTransform::new(&other, matrix.clone()),
        Error::ForeignParameters
    );

    let tracer = Evaluator::traced(&parameters);
    let transform = LinearTransform::new(&parameters, matrix).unwrap();
    assert_refused!(
        transform.apply(&tracer, &tracer.input(0).unwrap()),
        Error::TooFewLevels {
            needed: 1,
            available: 0
        }
    );
    let transform = SlotsToCoefficients::new(&parameters, 3, 1.0).unwrap();
    assert_refused!(
        transform.apply(&tracer, &tracer.input(2).unwrap()),
        Error::TooFewLevels {
            needed: 3,
            available: 2
        }
    );
    for (levels, gain) in [
        (0, 1.0),
        (1, 1.0),
        (usize::MAX, 1.0),
        (3, 0.0),
        (3, f64::NAN),
    ] {
        assert_refused!(
            SlotsToCoefficients::new(&parameters, levels, gain),
            Error::Invalid(_)
        );
    }
}
