//! Where a public matrix's entries go among the diagonals.
//!
//! An r × c matrix touches r + c − 1 diagonals (Halevi and Shoup). Counting offsets modulo its
//! short side leaves min(r, c), for a logarithmic number of rotations (the hybrid method of
//! Juvekar, Vaikuntanathan and Chandrakasan).

use super::Entry;
use super::blocks::Term;
use crate::{Engine, Evaluator, KeyPlan, Result, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fold {
    /// Every entry is on its own diagonal.
    Flat,
    /// The input is first masked, which takes a level, and repeated.
    Tall(Periods),
    /// The output's periods are added up, and the partial sums then masked, which takes a level.
    Wide(Periods),
}

/// Both are powers of two, and their product is at most the slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Periods {
    length: usize,
    count: usize,
}

impl Periods {
    fn strides(self) -> impl Iterator<Item = isize> {
        (0..self.count.ilog2()).map(move |log| (self.length << log) as isize)
    }
}

impl Fold {
    /// The fold along the long side, if the short one leaves room for it.
    pub fn of(rows: usize, columns: usize, slots: usize) -> Option<Self> {
        let length = rows.min(columns).next_power_of_two();
        // An offset reaches up to length − 1 slots past the long side.
        let reach = (rows.max(columns) + length - 1).min(slots);
        let count = reach.div_ceil(length).next_power_of_two();
        let fold = if rows < columns {
            Self::Wide
        } else {
            Self::Tall
        };
        (length < slots).then(|| fold(Periods { length, count }))
    }

    pub fn term(self, (row, column, value): Entry, slots: usize) -> Term {
        let (i, j) = (row % slots, column % slots);
        let (slot, offset) = match self {
            Self::Flat => (i, (slots + j - i) % slots),
            Self::Tall(periods) => (i, (slots + j - i) % periods.length),
            Self::Wide(periods) => {
                let ahead = (slots + i - j) % periods.length;
                ((j + ahead) % slots, (slots - ahead) % slots)
            }
        };
        Term {
            output: row / slots,
            input: column / slots,
            offset,
            slot,
            value,
        }
    }

    /// The rotations around the transform, for an input at `level`.
    pub fn keys(self, level: usize) -> KeyPlan {
        let plan = KeyPlan::default();
        match self {
            Self::Flat => plan,
            Self::Tall(periods) => plan.with_rotations(periods.strides().map(|s| -s), level),
            Self::Wide(periods) => plan.with_rotations(periods.strides(), level - 1),
        }
    }

    /// What comes before the transform.
    pub fn spread<E: Engine>(self, evaluator: &Evaluator<E>, x: Value<E>) -> Result<Value<E>> {
        let Self::Tall(periods) = self else {
            return Ok(x);
        };
        (periods.strides()).try_fold(x, |x, s| evaluator.add(&x, &evaluator.rotate(&x, -s)?))
    }

    /// What comes after it, short of the mask.
    pub fn gather<E: Engine>(self, evaluator: &Evaluator<E>, y: &Value<E>) -> Result<Value<E>> {
        match self {
            Self::Wide(periods) => evaluator.sum_slots(y, periods.count, periods.length),
            _ => Ok(y.clone()),
        }
    }
}
