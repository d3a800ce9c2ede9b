//! Linear algebra on encrypted matrices of K columns, held as diagonals.
//!
//! A square matrix and a tile of people multiply by the same rule. Rotations are by one slot
//! wherever that costs no more, since each distinct rotation needs a large key.

use std::slice;

use chimera_ckks::{Algebra, Engine, Evaluator, Result, Value};

use super::{each, pairs};
use crate::encrypted::layout::Layout;

/// The K diagonals of a square matrix, or of a tile.
pub type Matrix<E> = Vec<Value<E>>;

/// The operations on such matrices.
pub struct Matrices<'a, E: Engine> {
    pub evaluator: &'a Evaluator<E>,
    pub layout: &'a Layout,
}

impl<E: Engine> Matrices<'_, E> {
    fn map(&self, diagonal: impl Fn(usize) -> Result<Value<E>> + Sync) -> Result<Matrix<E>> {
        each(self.layout.width, diagonal)
    }

    /// Each tile at `level`, so that the products that follow need not lower it again.
    pub fn lower_each(&self, tiles: &[Matrix<E>], level: usize) -> Result<Vec<Matrix<E>>> {
        each(tiles.len(), |tile| self.lower(&tiles[tile], level))
    }

    /// A·v for each A.
    pub fn times_vector(&self, matrices: &[Matrix<E>], vector: &Value<E>) -> Result<Vec<Value<E>>> {
        let evaluator = self.evaluator;
        let level = vector.level().min(matrices[0][0].level());
        let mut rotated = vec![evaluator.lower(vector, level)?];
        while rotated.len() < self.layout.width {
            rotated.push(evaluator.rotate(&rotated[rotated.len() - 1], 1)?);
        }
        each(matrices.len(), |i| {
            evaluator.dot(&pairs(&matrices[i], &rotated))
        })
    }

    /// Aᵀ·r over all the people.
    pub fn transposed_times(&self, tiles: &[Matrix<E>], vector: &[Value<E>]) -> Result<Value<E>> {
        self.column_sums(tiles, |tile, _| &vector[tile])
    }

    /// Aᵀ·B over all the people.
    pub fn gram(&self, left: &[Matrix<E>], right: &[Matrix<E>]) -> Result<Matrix<E>> {
        let width = self.layout.width;
        self.map(|e| self.column_sums(left, |tile, d| &right[tile][(d + e) % width]))
    }

    /// The sums of A's columns, with diagonal d of each tile first multiplied by `factor(tile, d)`.
    fn column_sums<'a>(
        &self,
        tiles: &[Matrix<E>],
        factor: impl Fn(usize, usize) -> &'a Value<E> + Sync,
    ) -> Result<Value<E>> {
        let (evaluator, width) = (self.evaluator, self.layout.width);
        // Diagonal d belongs d slots to the right, which modulo K is K − d to the left.
        let mut products = self.map(|d| {
            let terms = (0..tiles.len()).map(|tile| (&tiles[tile][d], factor(tile, d)));
            evaluator.dot(&terms.collect::<Vec<_>>())
        })?;
        products.rotate_left(1);
        let mut sum = products.remove(0);
        for product in &products {
            sum = evaluator.add(&evaluator.rotate(&sum, 1)?, product)?;
        }
        evaluator.sum_slots(&sum, self.layout.tile / width, width)
    }

    /// diag(w)·A for each tile.
    pub fn weighted(&self, tiles: &[Matrix<E>], weights: &[Value<E>]) -> Result<Vec<Matrix<E>>> {
        each(tiles.len(), |tile| {
            self.map(|d| self.evaluator.mul(&tiles[tile][d], &weights[tile]))
        })
    }

    /// A·B for each A and a square B, with operands at one level. The results are lazy.
    pub fn times_matrix(
        &self,
        matrices: &[Matrix<E>],
        right: &Matrix<E>,
    ) -> Result<Vec<Matrix<E>>> {
        let (evaluator, width) = (self.evaluator, self.layout.width);
        let mut rotated = right.clone();
        let mut sums = each(matrices.len(), |i| {
            self.map(|e| evaluator.mul_lazy(&matrices[i][0], &rotated[e]))
        })?;
        for d in 1..width {
            rotated = self.map(|e| evaluator.rotate(&rotated[e], 1))?;
            sums = each(matrices.len(), |i| {
                self.map(|e| {
                    let factor = &rotated[(e + width - d) % width];
                    evaluator.add(&sums[i][e], &evaluator.mul_lazy(&matrices[i][d], factor)?)
                })
            })?;
        }
        Ok(sums)
    }
}

/// Lets a polynomial be evaluated on a square matrix.
impl<E: Engine> Algebra for Matrices<'_, E> {
    type Element = Matrix<E>;

    fn level(&self, x: &Matrix<E>) -> usize {
        x[0].level()
    }

    fn lower(&self, x: &Matrix<E>, level: usize) -> Result<Matrix<E>> {
        self.map(|d| self.evaluator.lower(&x[d], level))
    }

    fn add_constant(&self, x: &Matrix<E>, constant: f64) -> Result<Matrix<E>> {
        self.map(|d| match d {
            0 => self.evaluator.add_constant(&x[0], constant),
            _ => Ok(x[d].clone()),
        })
    }

    fn mul_integer(&self, x: &Matrix<E>, factor: i32) -> Result<Matrix<E>> {
        self.map(|d| self.evaluator.mul_integer(&x[d], factor))
    }

    fn sum(
        &self,
        pairs: &[(&Matrix<E>, &Matrix<E>)],
        terms: &[(&Matrix<E>, f64)],
        level: usize,
    ) -> Result<Matrix<E>> {
        let products = each(pairs.len(), |i| {
            let (x, y) = pairs[i];
            Ok(self.times_matrix(slice::from_ref(x), y)?.remove(0))
        })?;
        self.map(|d| {
            let (evaluator, mut parts) = (self.evaluator, Vec::new());
            if !pairs.is_empty() {
                let lazy = evaluator.add_all(products.iter().map(|product| product[d].clone()))?;
                parts.push(evaluator.rescale(&lazy)?);
            }
            if !terms.is_empty() {
                let terms: Vec<_> = terms.iter().map(|&(x, factor)| (&x[d], factor)).collect();
                parts.push(evaluator.combination(&terms, level)?);
            }
            evaluator.add_all(parts)
        })
    }
}
