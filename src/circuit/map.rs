//! Public linear maps between vectors: rotations, slices, sums and matrices.

use serde::{Deserialize, Serialize};

use super::Interval;

/// A matrix of `rows` × `columns`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LinearMap {
    pub rows: usize,
    pub columns: usize,
    pub pattern: Pattern,
}

/// The common matrices are not written out, so that they cost nothing to plan with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pattern {
    /// Row i takes column i + `start`, cyclically.
    Window { start: usize },
    /// Row i + `offset` takes column i, and the other rows are zero.
    Placed { offset: usize },
    /// Every entry is 1.
    Total,
    /// Row i is its weight times column i, cyclically.
    Weights(Vec<f64>),
    /// The columns and entries of each row.
    Rows(Vec<Vec<(usize, f64)>>),
}

impl LinearMap {
    pub fn new(rows: usize, columns: usize, pattern: Pattern) -> Self {
        Self {
            rows,
            columns,
            pattern,
        }
    }

    /// Visits the column and the entry of everything in a row.
    pub fn visit_row(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        match &self.pattern {
            Pattern::Window { start } => visit((row + start) % self.columns, 1.0),
            Pattern::Placed { offset } => {
                if (*offset..offset + self.columns).contains(&row) {
                    visit(row - offset, 1.0);
                }
            }
            Pattern::Total => (0..self.columns).for_each(|column| visit(column, 1.0)),
            Pattern::Weights(weights) => visit(row % self.columns, weights[row]),
            Pattern::Rows(rows) => rows[row].iter().for_each(|&(j, entry)| visit(j, entry)),
        }
    }

    /// The product with a vector in the clear, of which a single value stands for them all.
    pub fn apply(&self, x: &[f64]) -> Vec<f64> {
        match (&self.pattern, x) {
            (Pattern::Window { .. }, [x]) => vec![*x],
            (Pattern::Total, [x]) => vec![x * self.columns as f64],
            _ => self.apply_to_each(x),
        }
    }

    /// The same, with a value for each row.
    pub fn apply_to_each(&self, x: &[f64]) -> Vec<f64> {
        self.each_row(|sum: &mut f64, j, entry| *sum += entry * x[j % x.len()])
    }

    fn each_row<T: Default>(&self, add: impl Fn(&mut T, usize, f64)) -> Vec<T> {
        let row = |i| {
            let mut sum = T::default();
            self.visit_row(i, |j, entry| add(&mut sum, j, entry));
            sum
        };
        (0..self.rows).map(row).collect()
    }

    /// The range of the result.
    pub fn image(&self, x: Interval) -> Interval {
        match self.pattern {
            Pattern::Window { .. } => x,
            Pattern::Placed { .. } => x.hull(Interval::point(0.0)),
            Pattern::Total => x * self.columns as f64,
            _ => {
                let ends = self.each_row(|ends: &mut [f64; 2], _, entry| {
                    let term = x * entry;
                    *ends = [ends[0] + term.low, ends[1] + term.high];
                });
                Interval::around(ends.into_iter().flatten())
            }
        }
    }

    /// The largest sum of |entry|^`power` in a row.
    pub fn largest_row(&self, power: i32) -> f64 {
        match self.pattern {
            Pattern::Window { .. } | Pattern::Placed { .. } => 1.0,
            Pattern::Total => self.columns as f64,
            _ => {
                let sums = self.each_row(|sum: &mut f64, _, entry| *sum += entry.abs().powi(power));
                Interval::around(sums).high
            }
        }
    }

    /// Whether each element of the result is one of the operand's, or zero.
    pub fn only_moves(&self) -> bool {
        match &self.pattern {
            Pattern::Window { .. } | Pattern::Placed { .. } => true,
            Pattern::Rows(rows) => rows.iter().all(|row| matches!(row[..], [] | [(_, 1.0)])),
            _ => false,
        }
    }

    /// Whether no two rows read the same column.
    pub fn keeps_apart(&self) -> bool {
        !matches!(self.pattern, Pattern::Rows(_)) && self.rows <= self.columns
    }
}
