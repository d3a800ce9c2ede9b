//! How a matrix is cut into square tiles of one ciphertext each.

use super::{check_count, check_limit, check_shape, entries_of};
use crate::{Error, Parameters, Result};

/// The most slots in all of a matrix's ciphertexts.
const MAX_SLOTS: usize = 1 << 28;

/// A matrix's shape, and the side of its tiles.
///
/// Tiles are in row-major order, and so are the entries of each. A tile is padded with zeros, and
/// repeats to fill the slots, so that rotations wrap around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) side: usize,
    pub(super) slots: usize,
}

impl Tiling {
    /// The smallest tiles that hold the matrix in the fewest ciphertexts.
    pub fn new(parameters: &Parameters, shape: (usize, usize)) -> Result<Self> {
        Self::common(parameters, [shape]).map(|[tiling]| tiling)
    }

    /// The same for matrices that are to be multiplied together, and so need one side.
    pub fn common<const COUNT: usize>(
        parameters: &Parameters,
        shapes: [(usize, usize); COUNT],
    ) -> Result<[Self; COUNT]> {
        let longest = (shapes.iter()).fold(1, |most, shape| shape.0.max(shape.1).max(most));
        let slots = parameters.slots();
        let side = longest.min(largest_side(slots)).next_power_of_two();
        let tilings = shapes.map(|(rows, columns)| Self {
            rows,
            columns,
            side,
            slots,
        });
        tilings.iter().try_for_each(Self::check).map(|()| tilings)
    }

    /// With a given side: a power of two whose square is at most the slots.
    pub fn with_side(parameters: &Parameters, shape: (usize, usize), side: usize) -> Result<Self> {
        let most = largest_side(parameters.slots());
        if !side.is_power_of_two() || side > most {
            let message = format!("a tile's side must be a power of two up to {most}, not {side}");
            return Err(Error::Invalid(message));
        }
        let tiling = Self::new(parameters, shape)?;
        Self { side, ..tiling }.reshaped(shape)
    }

    /// Another shape in tiles of the same side.
    pub(super) fn reshaped(self, (rows, columns): (usize, usize)) -> Result<Self> {
        let tiling = Self {
            rows,
            columns,
            ..self
        };
        tiling.check().map(|()| tiling)
    }

    fn check(&self) -> Result<()> {
        check_shape(self.rows, self.columns)?;
        check_limit("tiles", self.tiles(), MAX_SLOTS / self.slots)
    }

    /// The rows and the columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// The rows, and the columns, of one tile.
    pub fn side(&self) -> usize {
        self.side
    }

    /// The number of ciphertexts.
    pub fn tiles(&self) -> usize {
        let (down, across) = self.grid();
        down.saturating_mul(across)
    }

    /// The tiles down and across.
    pub(super) fn grid(&self) -> (usize, usize) {
        let side = self.side;
        (self.rows.div_ceil(side), self.columns.div_ceil(side))
    }

    /// An entry's tile, and its first slot there.
    fn place(&self, row: usize, column: usize) -> (usize, usize) {
        let side = self.side;
        let tile = row / side * self.grid().1 + column / side;
        (tile, row % side * side + column % side)
    }

    /// The slots to encrypt for each tile, from row-major values.
    pub fn pack(&self, values: &[f64]) -> Result<Vec<Vec<f64>>> {
        let entries = entries_of(self.rows, self.columns, values)?;
        let area = self.side * self.side;
        let mut tiles = vec![vec![0.0; area]; self.tiles()];
        for (row, column, value) in entries {
            let (tile, slot) = self.place(row, column);
            tiles[tile][slot] = value;
        }
        let repeated = tiles.into_iter().map(|tile| tile.repeat(self.slots / area));
        Ok(repeated.collect())
    }

    /// Row-major values, from each tile's decrypted slots.
    pub fn unpack<T: Copy>(&self, tiles: &[Vec<T>]) -> Result<Vec<T>> {
        check_count("tiles", tiles.len(), self.tiles())?;
        for tile in tiles {
            check_count("slots in a tile", tile.len(), self.slots)?;
        }
        let places = (0..self.rows).flat_map(|i| (0..self.columns).map(move |j| self.place(i, j)));
        Ok(places.map(|(tile, slot)| tiles[tile][slot]).collect())
    }
}

fn largest_side(slots: usize) -> usize {
    1 << (slots.ilog2() / 2)
}
