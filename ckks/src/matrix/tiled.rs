//! An encrypted matrix.

use super::{Tiling, check_count};
use crate::{Engine, Error, Result, Value};

/// A matrix as one value for each tile of a [`Tiling`].
#[derive(Debug)]
pub struct TiledMatrix<E: Engine> {
    pub(super) tiling: Tiling,
    pub(super) tiles: Vec<Value<E>>,
}

impl<E: Engine> TiledMatrix<E> {
    /// From tiles that hold what [`Tiling::pack`] gives. The padding may hold any moderate
    /// values, as it does after a function that is not zero at zero.
    pub fn new(tiling: Tiling, tiles: Vec<Value<E>>) -> Result<Self> {
        check_count("tiles", tiles.len(), tiling.tiles())?;
        if (tiles.iter()).any(|tile| tile.parameters().slots() != tiling.slots) {
            return Err(Error::ForeignParameters);
        }
        Ok(Self { tiling, tiles })
    }

    /// Packs row-major values, and hands each tile's slots to `encrypt`, which may use either key.
    pub fn encrypt(
        tiling: Tiling,
        values: &[f64],
        encrypt: impl FnMut(&[f64]) -> Result<Value<E>>,
    ) -> Result<Self> {
        let packed = tiling.pack(values)?;
        let tiles = packed.iter().map(Vec::as_slice).map(encrypt);
        Self::new(tiling, tiles.collect::<Result<_>>()?)
    }

    /// Hands each tile to `decrypt`, and unpacks the slots into row-major values.
    pub fn decrypt<T: Copy>(
        &self,
        decrypt: impl FnMut(&Value<E>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let tiles = self.tiles.iter().map(decrypt);
        self.tiling.unpack(&tiles.collect::<Result<Vec<_>>>()?)
    }

    /// The shape and the layout.
    pub fn tiling(&self) -> Tiling {
        self.tiling
    }

    /// The tiles, in row-major order.
    pub fn tiles(&self) -> &[Value<E>] {
        &self.tiles
    }

    /// The level of the lowest tile.
    pub fn level(&self) -> usize {
        self.tiles.iter().map(Value::level).min().unwrap_or(0)
    }
}

impl<E: Engine> Clone for TiledMatrix<E> {
    fn clone(&self) -> Self {
        Self {
            tiling: self.tiling,
            tiles: self.tiles.clone(),
        }
    }
}
