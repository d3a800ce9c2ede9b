//! Matrix products of any shape, tiled over ciphertexts.
//!
//! A [`PublicMatrix`] multiplies encrypted vectors. A [`TiledMatrix`] is encrypted, laid out by a
//! [`Tiling`], and multiplies another or a [`PublicFactor`].

mod blocks;
mod factor;
mod fold;
mod product;
mod public;
mod tiled;
mod tiling;

pub use factor::PublicFactor;
pub use public::{PublicMatrix, Shortcuts};
pub use tiled::TiledMatrix;
pub use tiling::Tiling;

use crate::{Engine, Error, Evaluator, Result, Value};

/// The most rows, and the most columns.
const MAX_DIMENSION: usize = 1 << 24;

/// A row, a column, and the value there.
type Entry = (usize, usize, f64);

fn check_shape(rows: usize, columns: usize) -> Result<()> {
    if rows == 0 || columns == 0 {
        let message = format!("a {rows} x {columns} matrix is empty; give it a row and a column");
        return Err(Error::Invalid(message));
    }
    check_limit("rows or columns", rows.max(columns), MAX_DIMENSION)
}

fn check_limit(what: &'static str, given: usize, most: usize) -> Result<()> {
    (given <= most)
        .then_some(())
        .ok_or(Error::MatrixTooLarge { what, most })
}

fn check_count(what: &'static str, given: usize, needed: usize) -> Result<()> {
    (given == needed).then_some(()).ok_or(Error::ShapeMismatch {
        what,
        given,
        needed,
    })
}

fn check_finite(mut values: impl Iterator<Item = f64>) -> Result<()> {
    let index = values.position(|value| !value.is_finite());
    index.map_or(Ok(()), |index| Err(Error::NotFinite { index }))
}

/// The entries of row-major data that are not zero, once it has been checked.
fn entries_of(
    rows: usize,
    columns: usize,
    values: &[f64],
) -> Result<impl Iterator<Item = Entry> + Clone> {
    check_shape(rows, columns)?;
    check_count("entries", values.len(), rows.saturating_mul(columns))?;
    check_finite(values.iter().copied())?;
    let present = values.iter().enumerate().filter(|entry| *entry.1 != 0.0);
    Ok(present.map(move |(index, &value)| (index / columns, index % columns, value)))
}

/// The lowest level among some values, all of which must be for this evaluator's keys.
fn accepted_level<'a, E: Engine>(
    evaluator: &Evaluator<E>,
    values: impl IntoIterator<Item = &'a Value<E>>,
) -> Result<usize> {
    let top = evaluator.parameters().levels();
    (values.into_iter()).try_fold(top, |level, x| {
        evaluator.accept(x).map(|_| level.min(x.level()))
    })
}

fn lowered<'a, E: Engine>(
    evaluator: &Evaluator<E>,
    values: impl IntoIterator<Item = &'a Value<E>>,
    level: usize,
) -> Result<Vec<Value<E>>> {
    (values.into_iter().map(|x| evaluator.lower(x, level))).collect()
}
