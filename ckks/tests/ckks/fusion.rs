//! Packed and transient matrices, alone and inside a bootstrap's first stage.

use std::collections::BTreeMap;

use chimera_ckks::{
    Bits, Bootstrap, BootstrapSpec, Engine, Error, Evaluator, LinearTransform, PackedDiagonals,
    Parameters, Series, Value,
};

use crate::bootstrap::{assert_within, parameters_for};
use crate::support::{Setup, assert_refused, map, reals, standard};

type Band = BTreeMap<usize, Vec<f64>>;

/// Forty diagonals around zero, which repeat every 16 slots but for a stretch of zeros.
fn band(parameters: &Parameters, period: usize, seed: u64) -> Band {
    let weights = reals(parameters, seed);
    let diagonal = |k: usize| {
        let entry = |j: usize| weights[16 * k + j % 16] * f64::from(j > 3 * k) / 12.0;
        ((k + period - 20) % period, (0..period).map(entry).collect())
    };
    (0..40).map(diagonal).collect()
}

fn repeating(parameters: &Parameters, period: usize, seed: u64) -> Vec<f64> {
    reals(parameters, seed)[..period].repeat(parameters.slots() / period)
}

fn product(band: &Band, x: &[f64], slot: usize) -> f64 {
    let terms = band.iter();
    (terms.map(|(offset, values)| values[slot % values.len()] * x[(slot + offset) % x.len()])).sum()
}

#[test]
fn packed_matrices_of_any_period_are_right_whether_kept_or_transient() {
    let parameters = standard();
    for period in [1, 2, 4, 8, 64].map(|copies| parameters.slots() / copies) {
        let (band, x) = (
            band(&parameters, period, 1),
            repeating(&parameters, period, 2),
        );
        let packed = PackedDiagonals::new(&parameters, period, &band, 0.5).unwrap();
        let mut matrices = [packed.clone(), packed].map(LinearTransform::packed);
        matrices[1].make_transient();
        let [kept, transient] = matrices.each_ref().map(|matrix| {
            let tracer = Evaluator::traced(&parameters);
            matrix.apply(&tracer, &tracer.input(2).unwrap()).unwrap();
            (tracer.work().seconds, tracer.trace().keys)
        });
        assert!(transient.0 > kept.0 && transient.1 == kept.1);

        let setup = Setup::new(&parameters, &kept.1);
        let input = setup.public.encrypt_at(&x, 2).unwrap();
        let expected = Vec::from_iter((0..x.len()).map(|slot| 0.5 * product(&band, &x, slot)));
        for matrix in &matrices {
            let y = matrix.apply(&setup.server, &input).unwrap();
            setup.check(&y, &map(&expected, |y| y), 2.0);
        }
    }
}

fn fused<E: Engine>(
    evaluator: &Evaluator<E>,
    bootstrap: &Bootstrap,
    (matrices, bias): (&[LinearTransform], &[f64]),
    inputs: [Value<E>; 2],
) -> Value<E> {
    let terms = (matrices.iter().zip(&inputs)).map(|(m, x)| m.apply(evaluator, x).unwrap());
    let sum = evaluator.add_all(terms).unwrap();
    let sum = evaluator.add_plain(&sum, &bootstrap.fuse_addend(bias).unwrap());
    let results = bootstrap.resume(evaluator, &sum.unwrap());
    results.unwrap().remove(0)
}

#[test]
fn a_lookup_takes_in_two_matrices_and_a_bias_on_all_slots_or_few() {
    let series = Series::fit(|x| x.max(0.0), -2.0..=2.0, 31).unwrap();
    for period in [1 << 14, 1 << 9] {
        let spec = BootstrapSpec::lookup(std::slice::from_ref(&series), Bits(10));
        let spec = spec.with_slots(period);
        let parameters = parameters_for(15, 0, &[&spec]);
        let mut bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
        bootstrap.make_transient();
        let bands = [1, 2].map(|seed| band(&parameters, period, seed));
        let matrices = bands.each_ref().map(|band| {
            let packed = PackedDiagonals::new(&parameters, period, band, 1.0).unwrap();
            bootstrap.fuse(&packed).unwrap()
        });
        let [x, y, bias] = [3, 4, 5].map(|seed| repeating(&parameters, period, seed));
        let (public, level) = ((&matrices[..], &bias[..]), bootstrap.input_level());

        let tracer = Evaluator::traced(&parameters);
        let inputs = [(); 2].map(|()| tracer.input(level).unwrap());
        fused(&tracer, &bootstrap, public, inputs);
        let setup = Setup::new(&parameters, &tracer.trace().keys);
        // Imaginary parts must not reach the result.
        let complex = |x| map(x, |re| chimera_ckks::Complex64::new(re, 0.3 - re));
        let inputs = [&x[..], &y].map(|x| setup.public.encrypt_at(&complex(x), level).unwrap());
        let result = fused(&setup.server, &bootstrap, public, inputs);

        let sum = |j| product(&bands[0], &x, j) + product(&bands[1], &y, j) + bias[j];
        let expected = map(&Vec::from_iter(0..x.len()), |j| series.at(sum(j)));
        assert_within(&setup.secret.decrypt_raw(&result).unwrap(), &expected, 10.0);
    }
}

#[test]
fn bad_diagonals_and_bootstraps_of_one_stage_are_refused() {
    let spec = BootstrapSpec::refresh(1.0, Bits(8)).with_slots(32);
    let parameters = parameters_for(15, 0, &[&spec]);
    let packed = |cycle, band: Band| PackedDiagonals::new(&parameters, cycle, &band, 1.0);
    assert_refused!(packed(4, Band::new()), Error::Invalid(_));
    assert_refused!(packed(3, [(0, vec![1.0])].into()), Error::Invalid(_));
    assert_refused!(packed(4, [(4, vec![1.0])].into()), Error::Invalid(_));
    assert_refused!(packed(4, [(0, vec![1.0; 3])].into()), Error::Invalid(_));
    assert_refused!(
        packed(4, [(0, vec![f64::NAN])].into()),
        Error::NotFinite { .. }
    );

    let bootstrap = Bootstrap::new(&parameters, &spec).unwrap();
    let identity = packed(32, [(0, vec![1.0])].into()).unwrap();
    assert_refused!(bootstrap.fuse(&identity), Error::Invalid(_));
}
