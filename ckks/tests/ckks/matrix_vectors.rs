//! Public matrices times encrypted vectors, against plain products.

use chimera_ckks::{Complex64, Evaluator, PublicMatrix, Shortcuts, Trace};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::support::{Setup, assert_close, map, standard, step};

type Entries = Vec<(usize, usize, f64)>;

pub fn random(count: usize, seed: u64) -> Vec<f64> {
    let mut random = SmallRng::seed_from_u64(seed);
    let values = (0..count).map(|_| random.random_range(-1.0..=1.0));
    values.collect()
}

fn full((rows, columns): (usize, usize)) -> Entries {
    let values = random(rows * columns, 1).into_iter().enumerate();
    (values.map(|(k, value)| (k / columns, k % columns, value))).collect()
}

fn band(size: usize) -> Entries {
    let places = (0..size).flat_map(|i| [i, (i + 1) % size, (i + size - 2) % size].map(|j| (i, j)));
    let entries = places.zip(random(3 * size, 2));
    entries.map(|((i, j), value)| (i, j, value)).collect()
}

fn trace(matrix: &PublicMatrix) -> Trace {
    let parameters = standard();
    let tracer = Evaluator::traced(&parameters);
    let parts = matrix.shape().1.div_ceil(parameters.slots());
    (matrix.apply(&tracer, &vec![tracer.input(2).unwrap(); parts])).unwrap();
    tracer.trace()
}

/// Checks every slot, those past the result included.
#[track_caller]
fn check(actual: &[Complex64], (rows, columns): (usize, usize), entries: &Entries, x: &[f64]) {
    let parameters = standard();
    let mut expected = vec![0.0; rows.next_multiple_of(parameters.slots())];
    let mut terms = vec![0; rows];
    for &(i, j, value) in entries {
        expected[i] += value * x[j];
        terms[i] += 1;
    }
    // Independent noises: an input's, a rotation's and an encoding's for each term. Repeating a
    // short input adds two for each copy, and gathering a long one about as many.
    let copies = 2 * rows.max(columns) / rows.min(columns);
    let terms = terms.into_iter().max().unwrap();
    let noises = 3 * terms + 2 * copies * terms.min(rows) + 2;
    let deviation = (noises as f64).sqrt() * step(&parameters, 0);
    assert_close(actual, &map(&expected, |y| y), deviation);
}

#[test]
fn simulated_products_of_any_shape_are_right_and_padded_with_zeros() {
    let parameters = standard();
    let (simulator, slots) = (Evaluator::simulated(&parameters, 1), parameters.slots());
    let thin = [
        (1, 1),
        (1, 7),
        (1, 33),
        (3, 129),
        (5, 4096),
        (33, 70),
        (2, 9000),
    ];
    for shape in thin.into_iter().flat_map(|(r, c)| [(r, c), (c, r)]) {
        let (entries, x) = (full(shape), random(shape.1, 3));
        let values: Vec<_> = entries.iter().map(|entry| entry.2).collect();
        let matrix = PublicMatrix::new(&parameters, shape, &values).unwrap();
        let (short, long) = (shape.0.min(shape.1), shape.0.max(shape.1));
        assert!(matrix.diagonals() <= 32.max(8 * short * long.div_ceil(slots)));
        assert!(matrix.depth() == 1 || long > 4 * short);

        // What lies past the vector's end must not matter.
        let padded = [
            x.clone(),
            vec![0.5; shape.1.next_multiple_of(slots) - shape.1],
        ]
        .concat();
        let input = padded.chunks(slots).map(|x| simulator.input(x, 2).unwrap());
        let y = matrix
            .apply(&simulator, &input.collect::<Vec<_>>())
            .unwrap();
        assert!(y.iter().all(|y| y.level() == 2 - matrix.depth()));
        let y: Vec<_> = y.iter().flat_map(|y| y.data().clone()).collect();
        check(&y, shape, &entries, &x);
    }
}

#[test]
fn encrypted_batches_span_ciphertexts() {
    let (parameters, slots) = (standard(), standard().slots());
    for (shape, entries) in [
        ((3, 4200), full((3, 4200))),
        ((4200, 3), full((4200, 3))),
        ((4200, 4200), band(4200)),
        ((9000, 5), vec![(8999, 4, 0.5), (8999, 4, 0.25)]),
    ] {
        let matrix =
            PublicMatrix::sparse(&parameters, shape, &entries, Shortcuts::Allowed).unwrap();
        let setup = Setup::new(&parameters, &trace(&matrix).keys);
        let vectors = [random(shape.1, 4), random(shape.1, 5)];
        let [first, second]: [Vec<_>; 2] = [0, 1].map(|k| {
            let parts = vectors[k].chunks(slots);
            (parts.map(|x| setup.public.encrypt_at(x, 2 + k).unwrap())).collect()
        });
        let results = matrix.apply_batch(&setup.server, &[&first, &second]);
        for (y, x) in results.unwrap().iter().zip(&vectors) {
            let y = y.iter().flat_map(|y| setup.secret.decrypt_raw(y).unwrap());
            check(&y.collect::<Vec<_>>(), shape, &entries, x);
        }
    }
}

#[test]
fn without_shortcuts_a_product_takes_one_level_and_ignores_the_padding() {
    let parameters = standard();
    let (simulator, x) = (Evaluator::simulated(&parameters, 1), random(4096, 6));
    for shape in [(2, 90), (90, 2)] {
        let entries = full(shape);
        let matrix = PublicMatrix::sparse(&parameters, shape, &entries, Shortcuts::Forbidden);
        let input = [simulator.input(&x, 1).unwrap()];
        let y = matrix.unwrap().apply(&simulator, &input).unwrap();
        check(y[0].data(), shape, &entries, &x);
    }
}

#[test]
fn zeros_cost_nothing() {
    let work = |shape, entries: &Entries| {
        let matrix = PublicMatrix::sparse(&standard(), shape, entries, Shortcuts::Allowed);
        let trace = trace(&matrix.unwrap());
        (trace.plain_products, trace.slot_maps)
    };
    let identity = (0..12_000).map(|i| (i, i, 1.0)).collect();
    assert_eq!(work((12_000, 12_000), &identity), (3, 0));
    assert_eq!(work((12_000, 12_000), &vec![(5, 7, 0.0)]), (0, 0));
    assert_eq!(work((4096, 4096), &band(4096)).0, 3);
}
