//! A public matrix of any shape times encrypted vectors of any length.

use super::blocks::{Blocks, Pattern, count_diagonals};
use super::fold::Fold;
use super::{Entry, accepted_level, check_count, check_finite, check_shape, entries_of, lowered};
use crate::evaluator::require_levels;
use crate::{Engine, Error, Evaluator, Parameters, Plaintext, Result, Value};

/// A fold must save this factor in diagonals, and at least [`FEW_DIAGONALS`] must be at stake.
const FOLD_GAIN: usize = 4;
const FEW_DIAGONALS: usize = 32;

/// Whether a thin matrix may cost about min(rows, columns) diagonals instead of rows + columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcuts {
    /// It may, for a second level: a wide matrix clears its partial sums, and a tall one the slots
    /// past its input.
    Allowed,
    /// It may not: the product takes one level.
    Forbidden,
}

/// A matrix in the clear, for vectors that fill consecutive ciphertexts from slot 0.
///
/// The slots past a result's length are zero. Those past an input's length are ignored.
#[derive(Debug)]
pub struct PublicMatrix {
    parameters: Parameters,
    shape: (usize, usize),
    diagonals: usize,
    fold: Fold,
    blocks: Blocks,
    /// Ones along the short side, if there is a fold.
    mask: Option<Plaintext>,
}

impl PublicMatrix {
    /// From row-major values, with [`Shortcuts::Allowed`].
    pub fn new(
        parameters: &Parameters,
        (rows, columns): (usize, usize),
        values: &[f64],
    ) -> Result<Self> {
        Self::dense(parameters, (rows, columns), values, Shortcuts::Allowed)
    }

    /// From row-major values.
    pub fn dense(
        parameters: &Parameters,
        (rows, columns): (usize, usize),
        values: &[f64],
        shortcuts: Shortcuts,
    ) -> Result<Self> {
        let entries = entries_of(rows, columns, values)?;
        Self::build(parameters, (rows, columns), entries, shortcuts)
    }

    /// From (row, column, value) in any order. Values in the same place are added.
    pub fn sparse(
        parameters: &Parameters,
        (rows, columns): (usize, usize),
        entries: &[(usize, usize, f64)],
        shortcuts: Shortcuts,
    ) -> Result<Self> {
        check_shape(rows, columns)?;
        check_finite(entries.iter().map(|entry| entry.2))?;
        if let Some((i, j, _)) = entries.iter().find(|&&(i, j, _)| i >= rows || j >= columns) {
            return Err(Error::Invalid(format!(
                "entry ({i}, {j}) is outside a {rows} x {columns} matrix; indices start at 0"
            )));
        }
        let entries = entries.iter().copied().filter(|entry| entry.2 != 0.0);
        Self::build(parameters, (rows, columns), entries, shortcuts)
    }

    fn build(
        parameters: &Parameters,
        (rows, columns): (usize, usize),
        entries: impl Iterator<Item = Entry> + Clone,
        shortcuts: Shortcuts,
    ) -> Result<Self> {
        let slots = parameters.slots();
        let terms = |fold: Fold| entries.clone().map(move |entry| fold.term(entry, slots));
        let count = |fold| count_diagonals(parameters, terms(fold));
        let shortcut = Fold::of(rows, columns, slots).filter(|_| shortcuts == Shortcuts::Allowed);
        let folded = shortcut.and_then(|fold| Some((fold, count(fold).ok()?)));
        let (fold, diagonals) = match (count(Fold::Flat), folded) {
            (Ok(flat), Some(folded)) if flat > FEW_DIAGONALS.max(FOLD_GAIN * folded.1) => folded,
            (Err(_), Some(folded)) => folded,
            (flat, _) => (Fold::Flat, flat?),
        };
        let mask = || Plaintext::new(parameters, &vec![1.0; rows.min(columns)]);
        let (outputs, pattern) = (rows.div_ceil(slots), Pattern::single(slots));
        Ok(Self {
            parameters: parameters.clone(),
            shape: (rows, columns),
            diagonals,
            fold,
            blocks: Blocks::new(parameters, outputs, pattern, terms(fold)),
            mask: (fold != Fold::Flat).then(mask).transpose()?,
        })
    }

    /// The rows and the columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The levels that a product takes: one, or two with a shortcut.
    pub fn depth(&self) -> usize {
        1 + usize::from(self.mask.is_some())
    }

    /// The diagonals that are stored. Time and memory are about proportional.
    pub fn diagonals(&self) -> usize {
        self.diagonals
    }

    /// Checks the levels and keys, and encodes the diagonals for inputs at `level`. A product
    /// starts with this, and the last encoding is kept.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>, level: usize) -> Result<()> {
        self.parameters.check_same(evaluator.parameters())?;
        self.parameters.check_level(level)?;
        require_levels(self.depth(), level)?;
        let level = level - usize::from(matches!(self.fold, Fold::Tall(_)));
        evaluator.require_keys(&self.blocks.keys(self.fold.keys(level), level))?;
        self.blocks.prepare(evaluator, level)
    }

    /// The matrix times x.
    pub fn apply<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &[Value<E>],
    ) -> Result<Vec<Value<E>>> {
        Ok(self.apply_batch(evaluator, &[x])?.remove(0))
    }

    /// The matrix times each vector, at the level of the lowest. They share each read of a key
    /// or a diagonal.
    pub fn apply_batch<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        vectors: &[&[Value<E>]],
    ) -> Result<Vec<Vec<Value<E>>>> {
        if vectors.is_empty() {
            return Ok(Vec::new());
        }
        let needed = self.shape.1.div_ceil(self.parameters.slots());
        for x in vectors {
            check_count("ciphertexts in the vector", x.len(), needed)?;
        }
        let level = accepted_level(evaluator, vectors.iter().copied().flatten())?;
        self.prepare(evaluator, level)?;

        let spread = vectors.iter().map(|&x| {
            let parts = lowered(evaluator, x, level)?.into_iter();
            let spread = |x| match (self.fold, &self.mask) {
                (Fold::Tall(_), Some(mask)) => {
                    self.fold.spread(evaluator, evaluator.mul_plain(&x, mask)?)
                }
                _ => Ok(x),
            };
            parts.map(spread).collect()
        });
        let spread = spread.collect::<Result<Vec<_>>>()?;
        let mut results = self.blocks.apply(evaluator, &spread)?;
        if let (Fold::Wide(_), Some(mask)) = (self.fold, &self.mask) {
            for y in results.iter_mut().flatten() {
                *y = evaluator.mul_plain(&self.fold.gather(evaluator, y)?, mask)?;
            }
        }
        Ok(results)
    }
}
