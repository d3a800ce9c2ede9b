//! Where each number sits in the slots. All of this is public.
//!
//! People are cut into *tiles* of P, each repeated through the slots. With K columns, a tile of a
//! matrix A is K *diagonals*: diagonal d holds A\[t\]\[(t + d) mod K\] in slot t. A K-vector or a
//! K × K matrix is the same with period K. Variants come in *blocks*, one to a slot.

use crate::{Error, Result};

/// The slots of the smallest ring that a scan can run in.
const MAX_TILE: usize = 4096;
const MAX_COLUMNS: usize = 32;
/// The fit holds a few ciphertexts for each diagonal of each tile.
const MAX_DIAGONALS: usize = 64;
/// The scan holds this many rotated weights at most.
const MAX_BABY_CIPHERTEXTS: usize = 2048;

/// The sizes of a study, padded to powers of two.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// n.
    pub people: usize,
    /// The covariates and the intercept.
    pub columns: usize,
    /// The variants to test.
    pub variants: usize,
    /// K.
    pub width: usize,
    /// P.
    pub tile: usize,
}

impl Layout {
    /// Refuses a study that is too large.
    pub fn new(people: usize, columns: usize, variants: usize) -> Result<Self> {
        let (width, covariates) = (columns.next_power_of_two(), columns - 1);
        if width > MAX_COLUMNS {
            return Err(Error::Unsupported(format!(
                "{covariates} covariates are more than the limit of {}; choose fewer with \
                 --covar-name",
                MAX_COLUMNS - 1
            )));
        }
        let limit = MAX_TILE * MAX_DIAGONALS / width;
        if people > limit {
            return Err(Error::Unsupported(format!(
                "{people} people are more than the limit of {limit} for {covariates} covariates"
            )));
        }
        let tile = people.next_power_of_two().clamp(2 * width, MAX_TILE);
        Ok(Self {
            people,
            columns,
            variants,
            width,
            tile,
        })
    }

    /// How many tiles hold the people.
    pub fn tiles(&self) -> usize {
        self.people.div_ceil(self.tile)
    }

    /// A block has this many diagonals for each tile, as a complex slot holds two people.
    pub fn pairs(&self) -> usize {
        self.tile / 2
    }

    /// The baby steps of the scan. All blocks of `slots` variants share them, whereas each block
    /// pays two key switches for each giant step.
    pub fn babies(&self, slots: usize) -> usize {
        let blocks = self.variants.div_ceil(slots).max(1);
        let balanced = (2 * self.pairs() * blocks / self.tiles()).isqrt();
        let affordable = MAX_BABY_CIPHERTEXTS / (self.tiles() * (self.width + 2));
        let babies = (balanced * 3 / 2).min(affordable).clamp(1, self.pairs());
        1 << babies.ilog2()
    }
}
