//! What matrix products refuse.

use chimera_ckks::{
    Error, Evaluator, KeyPlan, PublicFactor, PublicMatrix, Shortcuts, Spec, TiledMatrix, Tiling,
};

use crate::matrix_tiles::blank;
use crate::support::{Setup, assert_refused, standard};

#[test]
fn bad_data_and_sizes_are_refused() {
    let parameters = standard();
    let dense = |shape, values: &[f64]| PublicMatrix::new(&parameters, shape, values);
    let sparse = |shape, entries: &[_]| {
        PublicMatrix::sparse(&parameters, shape, entries, Shortcuts::Allowed)
    };
    assert_refused!(dense((0, 3), &[]), Error::Invalid(_));
    assert_refused!(
        dense((2, 2), &[1.0]),
        Error::ShapeMismatch {
            given: 1,
            needed: 4,
            ..
        }
    );
    assert_refused!(
        dense((1, 2), &[0.0, f64::NAN]),
        Error::NotFinite { index: 1 }
    );
    assert_refused!(dense((usize::MAX, 2), &[]), Error::MatrixTooLarge { .. });
    assert_refused!(sparse((2, 2), &[(0, 2, 1.0)]), Error::Invalid(_));
    assert_refused!(
        sparse((2, 2), &[(0, 0, f64::INFINITY)]),
        Error::NotFinite { index: 0 }
    );
    let row: Vec<_> = (0..1 << 17).map(|j| (0, j, 1.0)).collect();
    assert_refused!(
        sparse((1 << 17, 1 << 17), &row),
        Error::MatrixTooLarge { .. }
    );

    assert_refused!(Tiling::new(&parameters, (3, 0)), Error::Invalid(_));
    for size in [1 << 20, usize::MAX] {
        assert_refused!(
            Tiling::new(&parameters, (size, size)),
            Error::MatrixTooLarge { .. }
        );
    }
    for side in [0, 3, 128] {
        assert_refused!(
            Tiling::with_side(&parameters, (2, 2), side),
            Error::Invalid(_)
        );
    }
    let tiling = Tiling::new(&parameters, (1, 2)).unwrap();
    assert_refused!(tiling.pack(&[1.0]), Error::ShapeMismatch { .. });
    assert_refused!(tiling.pack(&[1.0, f64::NAN]), Error::NotFinite { index: 1 });
    assert_refused!(tiling.unpack::<f64>(&[]), Error::ShapeMismatch { .. });
    assert_refused!(tiling.unpack(&[vec![1.0]]), Error::ShapeMismatch { .. });
}

#[test]
fn shapes_and_levels_are_checked_before_any_work() {
    let parameters = standard();
    let tracer = Evaluator::traced(&parameters);
    let tiled = |shape, side, level| {
        blank(
            &tracer,
            Tiling::with_side(&parameters, shape, side).unwrap(),
            level,
        )
    };
    let x = tiled((2, 3), 4, 3);
    let mul = |right| x.mul(&tracer, &right);
    assert_refused!(mul(tiled((2, 3), 4, 3)), Error::ShapeMismatch { .. });
    assert_refused!(mul(tiled((3, 3), 8, 3)), Error::ShapeMismatch { .. });
    assert_refused!(
        mul(tiled((3, 3), 4, 1)),
        Error::TooFewLevels { needed: 2, .. }
    );
    assert_refused!(
        tiled((2, 2), 4, 2).mul(&tracer, &x),
        Error::TooFewLevels { needed: 3, .. }
    );
    assert_refused!(
        tiled((1 << 15, 1), 64, 3).mul(&tracer, &tiled((1, 1 << 15), 64, 3)),
        Error::MatrixTooLarge { .. }
    );

    let factor = |shape| PublicFactor::left(&parameters, shape, &[1.0; 2], x.tiling());
    assert_refused!(factor((2, 1)), Error::ShapeMismatch { .. });
    let factor = factor((1, 2)).unwrap();
    assert_refused!(
        factor.apply(&tracer, &tiled((2, 4), 4, 3)),
        Error::ShapeMismatch { .. }
    );
    assert_refused!(
        factor.apply(&tracer, &tiled((2, 3), 4, 0)),
        Error::TooFewLevels { .. }
    );

    let wide = PublicMatrix::new(&parameters, (1, 100), &[1.0; 100]).unwrap();
    assert_refused!(wide.apply(&tracer, &[]), Error::ShapeMismatch { .. });
    assert_refused!(
        wide.apply(&tracer, &[tracer.input(1).unwrap()]),
        Error::TooFewLevels { needed: 2, .. }
    );
    let other = Evaluator::traced(&Spec::new(1, 25.0).build().unwrap());
    assert_refused!(wide.apply(&other, x.tiles()), Error::ForeignParameters);
    let trace = tracer.trace();
    assert_eq!(trace.slot_maps + trace.rescales + trace.products, 0);
}

#[test]
fn missing_keys_are_refused() {
    let parameters = standard();
    let Setup { public, server, .. } = Setup::new(&parameters, &KeyPlan::default());
    let tiling = Tiling::new(&parameters, (2, 2)).unwrap();
    let x = TiledMatrix::encrypt(tiling, &[1.0; 4], |tile| public.encrypt(tile)).unwrap();
    assert_refused!(x.mul(&server, &x), Error::MissingKey { .. });
    let factor = PublicFactor::right(&parameters, (2, 2), &[1.0; 4], tiling).unwrap();
    assert_refused!(factor.prepare(&server, 3), Error::MissingKey { .. });
    for shape in [(1, 100), (100, 1), (10, 10)] {
        let matrix = PublicMatrix::new(&parameters, shape, &[1.0; 100]).unwrap();
        assert_refused!(matrix.prepare(&server, 3), Error::MissingKey { .. });
    }
}
