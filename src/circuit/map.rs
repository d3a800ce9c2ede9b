//! Public linear maps between vectors: rotations, slices, sums and matrices.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Interval;

/// A matrix of `rows` × `columns`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LinearMap {
    pub rows: usize,
    pub columns: usize,
    pub pattern: Pattern,
    #[serde(skip)]
    norms: OnceLock<[f64; 3]>,
}

/// The common matrices are not written out, so that they cost nothing to plan with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pattern {
    /// Row i takes column i + `start`, cyclically.
    Window {
        start: usize,
    },
    /// Row i + `offset` takes column i, and the other rows are zero.
    Placed {
        offset: usize,
    },
    /// Every entry is 1.
    Total,
    /// Row i is its weight times column i, cyclically.
    Weights(Vec<f64>),
    /// The columns and entries of each row.
    Rows(Vec<Vec<(usize, f64)>>),
    Stencils(Vec<Stencil>),
}

/// The same weights at many places of a matrix, as a convolution has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stencil {
    /// A row and a column for each place.
    pub places: Vec<(u32, u32)>,
    /// For each weight, the rows and the columns from a place to its entry.
    pub weights: Vec<(u32, u32, f32)>,
}

impl Stencil {
    pub(super) fn check(&self, rows: usize, columns: usize) -> Result<(), String> {
        let corner = |(i, j): (usize, usize), (row, column): (u32, u32)| {
            (i.max(row as usize), j.max(column as usize))
        };
        let place = self.places.iter().copied().fold((0, 0), corner);
        let weight = self
            .weights
            .iter()
            .map(|&(i, j, _)| (i, j))
            .fold((0, 0), corner);
        let (i, j) = (place.0 + weight.0, place.1 + weight.1);
        if !self.weights.iter().all(|weight| weight.2.is_finite()) {
            return Err("a weight is not a finite number".into());
        } else if i >= rows || j >= columns {
            return Err(format!(
                "a stencil reaches row {i} and column {j}, but the matrix is {rows} by {columns}"
            ));
        }
        Ok(())
    }
}

impl LinearMap {
    pub fn new(rows: usize, columns: usize, pattern: Pattern) -> Self {
        Self {
            rows,
            columns,
            pattern,
            norms: OnceLock::new(),
        }
    }

    /// Visits the row, the column and the value of each entry. Those at one place add up.
    pub fn visit(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let (rows, columns) = (0..self.rows, self.columns);
        match &self.pattern {
            Pattern::Window { start } => rows.for_each(|i| visit(i, (i + start) % columns, 1.0)),
            Pattern::Placed { offset } => (0..columns).for_each(|j| visit(j + offset, j, 1.0)),
            Pattern::Total => rows.for_each(|i| (0..columns).for_each(|j| visit(i, j, 1.0))),
            Pattern::Weights(weights) => rows.for_each(|i| visit(i, i % columns, weights[i])),
            Pattern::Rows(entries) => {
                rows.for_each(|i| entries[i].iter().for_each(|&(j, entry)| visit(i, j, entry)))
            }
            Pattern::Stencils(stencils) => {
                for Stencil { places, weights } in stencils {
                    for &(i, j, weight) in weights {
                        places.iter().for_each(|place| {
                            visit(
                                (place.0 + i) as usize,
                                (place.1 + j) as usize,
                                weight.into(),
                            )
                        });
                    }
                }
            }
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

    fn each_row<T: Clone + Default>(&self, add: impl Fn(&mut T, usize, f64)) -> Vec<T> {
        let mut sums = vec![T::default(); self.rows];
        self.visit(|i, j, entry| add(&mut sums[i], j, entry));
        sums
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

    /// The largest sum of |entry|^`power` in a row, for a power of up to 2.
    pub fn largest_row(&self, power: usize) -> f64 {
        match self.pattern {
            Pattern::Window { .. } | Pattern::Placed { .. } => 1.0,
            Pattern::Total => self.columns as f64,
            _ => self.norms.get_or_init(|| {
                let sums = self.each_row(|sums: &mut [f64; 3], _, entry| {
                    *sums = [
                        sums[0] + 1.0,
                        sums[1] + entry.abs(),
                        sums[2] + entry * entry,
                    ];
                });
                [0, 1, 2].map(|power| Interval::around(sums.iter().map(|sums| sums[power])).high)
            })[power],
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

    /// Whether it may have any number of diagonals.
    pub fn is_general(&self) -> bool {
        matches!(self.pattern, Pattern::Rows(_) | Pattern::Stencils(_))
    }

    /// Whether no two rows read the same column.
    pub fn keeps_apart(&self) -> bool {
        !self.is_general() && self.rows <= self.columns
    }
}
