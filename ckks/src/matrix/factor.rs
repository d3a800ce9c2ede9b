//! A public matrix on either side of an encrypted one.
//!
//! On the left it mixes the rows of tiles of side d, which is d diagonals. On the right it mixes
//! their columns, which do not wrap around, and is 2d − 1.

use super::blocks::{Blocks, Pattern, Term, count_diagonals};
use super::{TiledMatrix, Tiling, accepted_level, check_count, entries_of, lowered};
use crate::evaluator::require_levels;
use crate::{Engine, Error, Evaluator, Parameters, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Position {
    Left,
    Right,
}

/// A matrix in the clear, prepared to multiply encrypted ones of one [`Tiling`] in one level.
#[derive(Debug)]
pub struct PublicFactor {
    parameters: Parameters,
    position: Position,
    operand: Tiling,
    result: Tiling,
    blocks: Blocks,
}

impl PublicFactor {
    /// W in W·X, from row-major values, for an X that is tiled as `operand`.
    pub fn left(
        parameters: &Parameters,
        shape: (usize, usize),
        values: &[f64],
        operand: Tiling,
    ) -> Result<Self> {
        check_count("columns in the left factor", shape.1, operand.rows)?;
        Self::build(parameters, shape, values, operand, Position::Left)
    }

    /// W in X·W.
    pub fn right(
        parameters: &Parameters,
        shape: (usize, usize),
        values: &[f64],
        operand: Tiling,
    ) -> Result<Self> {
        check_count("rows in the right factor", shape.0, operand.columns)?;
        Self::build(parameters, shape, values, operand, Position::Right)
    }

    fn build(
        parameters: &Parameters,
        (rows, columns): (usize, usize),
        values: &[f64],
        operand: Tiling,
        position: Position,
    ) -> Result<Self> {
        if operand.slots != parameters.slots() {
            return Err(Error::ForeignParameters);
        }
        let (side, cycle) = (operand.side, operand.side * operand.side);
        // The slots between the lines that are mixed, and those between a line's entries.
        let (shape, length, gap, stride) = match position {
            Position::Left => ((rows, operand.columns), rows, side, 1),
            Position::Right => ((operand.rows, columns), columns, 1, side),
        };
        let terms = entries_of(rows, columns, values)?.map(|(i, j, value)| {
            let (to, from) = match position {
                Position::Left => (i, j),
                Position::Right => (j, i),
            };
            let slot = to % side * gap;
            Term {
                output: to / side,
                input: from / side,
                offset: (cycle + from % side * gap - slot) % cycle,
                slot,
                value,
            }
        });
        let result = operand.reshaped(shape)?;
        count_diagonals(parameters, terms.clone())?;
        let pattern = Pattern {
            cycle,
            copies: side,
            stride,
        };
        Ok(Self {
            parameters: parameters.clone(),
            position,
            operand,
            result,
            blocks: Blocks::new(parameters, length.div_ceil(side), pattern, terms),
        })
    }

    /// Checks the levels and keys, and encodes the diagonals for an operand at `level`. A product
    /// starts with this, and the last encoding is kept.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>, level: usize) -> Result<()> {
        self.parameters.check_same(evaluator.parameters())?;
        self.parameters.check_level(level)?;
        require_levels(1, level)?;
        evaluator.require_keys(&self.blocks.keys(Default::default(), level))?;
        self.blocks.prepare(evaluator, level)
    }

    /// The product with x, in tiles of the same side.
    pub fn apply<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &TiledMatrix<E>,
    ) -> Result<TiledMatrix<E>> {
        let (given, needed) = (x.tiling, self.operand);
        check_count("rows in the operand", given.rows, needed.rows)?;
        check_count("columns in the operand", given.columns, needed.columns)?;
        check_count("rows in a tile", given.side, needed.side)?;
        let level = accepted_level(evaluator, &x.tiles)?;
        self.prepare(evaluator, level)?;

        // Each column of tiles, or each row, meets the same blocks: they make a batch.
        let rows = x.tiles.chunks(given.grid().1);
        let rows = rows.map(|row| lowered(evaluator, row, level));
        let lines = self.oriented(rows.collect::<Result<_>>()?);
        let rows = self.oriented(self.blocks.apply(evaluator, &lines)?);
        TiledMatrix::new(self.result, rows.into_iter().flatten().collect())
    }

    /// Transposes a grid for a factor on the left.
    fn oriented<T>(&self, grid: Vec<Vec<T>>) -> Vec<Vec<T>> {
        if self.position == Position::Right {
            return grid;
        }
        let across = grid[0].len();
        let mut rows: Vec<_> = grid.into_iter().map(Vec::into_iter).collect();
        let column = |_| rows.iter_mut().filter_map(Iterator::next).collect();
        (0..across).map(column).collect()
    }
}
