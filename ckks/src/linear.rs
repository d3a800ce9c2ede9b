//! Public matrices on the slots, by their diagonals (Halevi and Shoup).

use std::collections::{BTreeMap, BTreeSet};

use num_complex::Complex64;

use crate::evaluator::require_levels;
use crate::{Engine, Error, Evaluator, Parameters, Plaintext, Result, Value, encoder};

/// The matrix that maps x to Σ diagonal·rotate(x, offset).
#[derive(Clone, Debug)]
pub struct Diagonals {
    slots: usize,
    by_offset: BTreeMap<usize, Vec<Complex64>>,
}

impl Diagonals {
    /// The zero matrix on a parameter set's slots.
    pub fn new(parameters: &Parameters) -> Self {
        Self {
            slots: parameters.slots(),
            by_offset: BTreeMap::new(),
        }
    }

    /// Adds `values[j]` to the entry in row j and column j + `offset`, cyclically.
    pub fn add<T: Copy + Into<Complex64>>(&mut self, offset: isize, values: &[T]) -> Result<()> {
        let values = encoder::padded(values, self.slots)?;
        self.accumulate(offset.rem_euclid(self.slots as isize) as usize, |j| {
            values[j]
        });
        Ok(())
    }

    fn accumulate(&mut self, offset: usize, value: impl Fn(usize) -> Complex64) {
        let zeros = || vec![Complex64::ZERO; self.slots];
        let diagonal = self
            .by_offset
            .entry(offset % self.slots)
            .or_insert_with(zeros);
        diagonal
            .iter_mut()
            .enumerate()
            .for_each(|(j, entry)| *entry += value(j));
    }

    /// The matrix that applies `first`, and then this one.
    pub(crate) fn after(&self, first: &Self) -> Self {
        let mut product = Self {
            slots: self.slots,
            by_offset: BTreeMap::new(),
        };
        let wrap = self.slots - 1;
        for (offset, outer) in &self.by_offset {
            for (inner_offset, inner) in &first.by_offset {
                product.accumulate(offset + inner_offset, |j| {
                    outer[j] * inner[(j + offset) & wrap]
                });
            }
        }
        product
    }
}

/// A matrix prepared for baby and giant steps. It takes one level.
#[derive(Debug)]
pub struct LinearTransform {
    babies: Vec<isize>,
    /// For each giant step, its terms: a baby's index, and a diagonal rotated back by the step.
    giants: BTreeMap<isize, Vec<(usize, Plaintext)>>,
}

impl LinearTransform {
    /// Splits the offsets so as to need the least work. There must be at least one diagonal.
    pub fn new(parameters: &Parameters, matrix: Diagonals) -> Result<Self> {
        if matrix.slots != parameters.slots() {
            return Err(Error::ForeignParameters);
        } else if matrix.by_offset.is_empty() {
            return Err(Error::Invalid(
                "a matrix needs at least one diagonal".into(),
            ));
        }
        let steps = |span: usize| -> (BTreeSet<usize>, BTreeSet<usize>) {
            matrix
                .by_offset
                .keys()
                .map(|offset| (offset % span, offset / span))
                .unzip()
        };
        // A hoisted baby step costs about half of a giant one.
        let work = |span: &usize| {
            let (babies, giants) = steps(*span);
            babies.len() + 2 * giants.len()
        };
        let span = (0..=matrix.slots.ilog2())
            .map(|log| 1 << log)
            .min_by_key(work)
            .unwrap_or(1);
        let babies: Vec<isize> = steps(span)
            .0
            .into_iter()
            .map(|baby| baby as isize)
            .collect();
        let mut giants: BTreeMap<isize, Vec<_>> = BTreeMap::new();
        for (offset, mut diagonal) in matrix.by_offset {
            let (baby, giant) = (offset % span, offset - offset % span);
            diagonal.rotate_right(giant);
            let index = babies.partition_point(|&step| step < baby as isize);
            giants
                .entry(giant as isize)
                .or_default()
                .push((index, Plaintext::new(parameters, &diagonal)?));
        }
        Ok(Self { babies, giants })
    }

    /// The matrix times x.
    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        require_levels(1, x.level())?;
        let rotated = evaluator.rotate_each(x, &self.babies)?;
        let giant_steps = self.giants.iter().map(|(&giant, terms)| {
            let pairs: Vec<_> = terms
                .iter()
                .map(|(baby, plain)| (&rotated[*baby], plain))
                .collect();
            evaluator.rotate(&evaluator.dot_plain_lazy(&pairs)?, giant)
        });
        evaluator.add_all(giant_steps.collect::<Result<Vec<_>>>()?)
    }
}
