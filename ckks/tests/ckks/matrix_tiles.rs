//! Products of encrypted matrices, against plain ones.

use chimera_ckks::{
    Complex64, Engine, Evaluator, Parameters, PublicFactor, Spec, TiledMatrix, Tiling, Traced,
};

use crate::matrix_vectors::random;
use crate::support::{Setup, assert_close, map, standard, step};

fn product(a: &[f64], b: &[f64], inner: usize) -> Vec<f64> {
    let columns = b.len() / inner;
    let entry = |row: &[f64], j: usize| (0..inner).map(|k| row[k] * b[k * columns + j]).sum();
    let rows = a.chunks(inner);
    (rows.flat_map(|row| (0..columns).map(move |j| entry(row, j)))).collect()
}

/// Independent noises in an entry of a product of entries up to 1. Each factor of each term has
/// been through up to `side` rotations, and a permutation that encodes up to twice as many masks.
fn noises(inner: usize, side: usize) -> f64 {
    (inner.next_multiple_of(side) * 2 * (3 * side + 4)) as f64
}

/// Checks every slot, so the padding and the repeats too.
#[track_caller]
fn check<E: Engine>(
    actual: &TiledMatrix<E>,
    slots: impl Fn(&chimera_ckks::Value<E>) -> Vec<Complex64>,
    expected: &[f64],
    noises: f64,
) {
    let deviation = noises.sqrt() * step(actual.tiles()[0].parameters(), actual.level());
    let packed = actual.tiling().pack(expected).unwrap();
    for (tile, expected) in actual.tiles().iter().zip(packed) {
        assert_close(&slots(tile), &map(&expected, |x| x), deviation);
    }
    let entries = actual.decrypt(|tile| Ok(slots(tile))).unwrap();
    assert_close(&entries, &map(expected, |x| x), deviation);
}

pub fn blank(tracer: &Evaluator<Traced>, tiling: Tiling, level: usize) -> TiledMatrix<Traced> {
    TiledMatrix::new(tiling, vec![tracer.input(level).unwrap(); tiling.tiles()]).unwrap()
}

/// A·B with both encrypted, then with A public, then with B public.
fn all_products<E: Engine>(
    evaluator: &Evaluator<E>,
    (a, x): (&[f64], &TiledMatrix<E>),
    (b, y): (&[f64], &TiledMatrix<E>),
) -> [TiledMatrix<E>; 3] {
    let (parameters, s, t) = (evaluator.parameters(), x.tiling(), y.tiling());
    let left = PublicFactor::left(parameters, s.shape(), a, t).unwrap();
    let right = PublicFactor::right(parameters, t.shape(), b, s).unwrap();
    let products = [
        x.mul(evaluator, y),
        left.apply(evaluator, y),
        right.apply(evaluator, x),
    ];
    products.map(Result::unwrap)
}

fn tilings(parameters: &Parameters, [r, k, c, side]: [usize; 4]) -> [Tiling; 2] {
    [(r, k), (k, c)].map(|shape| Tiling::with_side(parameters, shape, side).unwrap())
}

#[test]
fn simulated_products_of_any_shape_are_right() {
    let parameters = standard();
    let simulator = Evaluator::simulated(&parameters, 1);
    for sizes @ [r, k, c, side] in [
        [1, 1, 1, 1],
        [2, 3, 2, 1],
        [3, 5, 7, 2],
        [1, 9, 1, 4],
        [9, 1, 6, 4],
        [13, 21, 1, 8],
        [17, 30, 5, 32],
    ] {
        let ([s, t], a, b) = (
            tilings(&parameters, sizes),
            random(r * k, 1),
            random(k * c, 2),
        );
        let x = TiledMatrix::encrypt(s, &a, |tile| simulator.input(tile, 3)).unwrap();
        let y = TiledMatrix::encrypt(t, &b, |tile| simulator.input(tile, 2)).unwrap();
        let products = all_products(&simulator, (&a, &x), (&b, &y));
        assert_eq!(products.each_ref().map(TiledMatrix::level), [0, 1, 2]);
        for z in products {
            assert_eq!(z.tiling().shape(), (r, c));
            check(
                &z,
                |z| z.data().clone(),
                &product(&a, &b, k),
                noises(k, side),
            );
        }
    }
}

#[test]
fn encrypted_products_span_ciphertexts_in_every_dimension() {
    let (parameters, (r, k, c)) = (standard(), (65, 70, 67));
    let [s, t] = Tiling::common(&parameters, [(r, k), (k, c)]).unwrap();
    assert_eq!((s.side(), s.tiles(), t.tiles()), (64, 4, 4));
    let (a, b) = (random(r * k, 1), random(k * c, 2));
    let tracer = Evaluator::traced(&parameters);
    let (x, y) = (blank(&tracer, s, 3), blank(&tracer, t, 3));
    all_products(&tracer, (&a, &x), (&b, &y));

    let setup = Setup::new(&parameters, &tracer.trace().keys);
    let x = TiledMatrix::encrypt(s, &a, |tile| setup.public.encrypt(tile)).unwrap();
    let y = TiledMatrix::encrypt(t, &b, |tile| setup.secret.encrypt(tile)).unwrap();
    for z in all_products(&setup.server, (&a, &x), (&b, &y)) {
        let slots = |tile: &_| setup.secret.decrypt_raw(tile).unwrap();
        check(&z, slots, &product(&a, &b, k), noises(k, 64));
    }
}

#[test]
fn a_product_can_be_multiplied_again() {
    let parameters = Spec::new(5, 40.0).build().unwrap();
    let [s, t] = Tiling::common(&parameters, [(3, 3), (3, 1)]).unwrap();
    assert_eq!(s.side(), 4);
    let tracer = Evaluator::traced(&parameters);
    let (x, y) = (blank(&tracer, s, 5), blank(&tracer, t, 5));
    x.mul(&tracer, &x.mul(&tracer, &y).unwrap()).unwrap();

    let Setup {
        public,
        secret,
        server,
        ..
    } = Setup::new(&parameters, &tracer.trace().keys);
    let (a, b) = (random(9, 1), random(3, 2));
    let x = TiledMatrix::encrypt(s, &a, |tile| public.encrypt(tile)).unwrap();
    let y = TiledMatrix::encrypt(t, &b, |tile| public.encrypt(tile)).unwrap();
    let z = x.mul(&server, &x.mul(&server, &y).unwrap()).unwrap();
    // Three terms carry the first product's noise, and entries up to 3 magnify the second's.
    let (expected, noises) = (product(&a, &product(&a, &b, 3), 3), 12.0 * noises(3, 4));
    check(
        &z,
        |tile| secret.decrypt_raw(tile).unwrap(),
        &expected,
        noises,
    );
}

#[test]
fn rotations_follow_the_operands_and_relinearisations_the_result() {
    let parameters = standard();
    let work = |sizes| {
        let tracer = Evaluator::traced(&parameters);
        let [x, y] = tilings(&parameters, sizes).map(|tiling| blank(&tracer, tiling, 3));
        x.mul(&tracer, &y).unwrap();
        let trace = tracer.trace();
        (trace.slot_maps, trace.relinearizations, trace.products)
    };
    let (rotations, ..) = work([64, 64, 64, 64]);
    assert!(rotations <= 3 * 64 + 5 * 8);
    assert_eq!(work([192, 192, 192, 64]), (9 * rotations, 9, 27 * 64));
}

#[test]
fn padding_that_is_not_zero_reaches_no_entry() {
    let parameters = standard();
    let simulator = Evaluator::simulated(&parameters, 1);
    let [s, t] = tilings(&parameters, [5, 6, 3, 4]);
    let (a, b) = (random(30, 1), random(18, 2));
    // Adding a constant fills the padding too.
    let shifted = |tiling, values: &[f64]| {
        let halves: Vec<f64> = values.iter().map(|x| x - 0.5).collect();
        let input = |tile: &[f64]| simulator.add_constant(&simulator.input(tile, 3)?, 0.5);
        TiledMatrix::encrypt(tiling, &halves, input).unwrap()
    };
    let deviation = noises(6, 4).sqrt() * step(&parameters, 0);
    for result in all_products(&simulator, (&a, &shifted(s, &a)), (&b, &shifted(t, &b))) {
        let entries = result.decrypt(|tile| Ok(tile.data().clone())).unwrap();
        assert_close(&entries, &map(&product(&a, &b, 6), |x| x), deviation);
    }
}
