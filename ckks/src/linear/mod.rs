//! Products of public matrices with encrypted vectors.

mod diagonals;
pub(crate) mod fourier;
mod packed;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use chimera_torus::linear::Schedule;
use chimera_torus::ring::{Basis, Poly, Ring};
use num_complex::Complex64;
use rayon::prelude::*;

pub use diagonals::Diagonals;
pub(crate) use diagonals::{Matrix, Periodic};
pub use fourier::{CoefficientsToSlots, SlotsToCoefficients};
pub use packed::PackedDiagonals;

use crate::encoder::Workspace;
use crate::evaluator::require_levels;
use crate::{Encoder, Engine, Error, Evaluator, Parameters, Result, Value, plaintext};

/// The diagonals as polynomials, for one level and one class of keys.
#[derive(Debug)]
pub(crate) struct Encoding {
    level: usize,
    /// In the order of [`Schedule::diagonals`].
    pub polys: Vec<Poly>,
}

/// A matrix prepared for double-hoisted baby and giant steps. It takes one level.
#[derive(Debug)]
pub struct LinearTransform {
    parameters: Parameters,
    pub(crate) schedule: Schedule<Complex64>,
    encoding: Mutex<Option<Arc<Encoding>>>,
    /// That of the encodings. Holding it keeps its pool of rows from one transient use to the next.
    subring: OnceLock<Ring>,
}

impl LinearTransform {
    /// Splits the offsets so as to need the least work. There must be at least one diagonal.
    pub fn new(parameters: &Parameters, Diagonals(matrix): Diagonals) -> Result<Self> {
        if matrix.cycle() != parameters.slots() {
            return Err(Error::ForeignParameters);
        } else if matrix.is_empty() {
            return Err(Error::Invalid(
                "a matrix needs at least one diagonal".into(),
            ));
        }
        Ok(Self::of(parameters, matrix))
    }

    /// The same for packed diagonals, which stay packed.
    pub fn packed(diagonals: PackedDiagonals) -> Self {
        Self::of(&diagonals.parameters.clone(), diagonals.into_matrix())
    }

    /// Makes this encode its diagonals for each product, and keep none of them. That about doubles
    /// the time of a product.
    pub fn make_transient(&mut self) {
        self.schedule.is_transient = true;
        self.encoding = Mutex::default();
    }

    /// The same for a matrix that has a diagonal, on any cycle.
    pub(crate) fn of(parameters: &Parameters, matrix: Matrix) -> Self {
        Self {
            parameters: parameters.clone(),
            schedule: Schedule::new(matrix, parameters.slots()),
            encoding: Mutex::default(),
            subring: OnceLock::new(),
        }
    }

    /// Checks the keys, and encodes the diagonals for inputs at `level`. The first product at a
    /// level does this anyway, and the last encoding is kept. A transient matrix only checks.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>, level: usize) -> Result<()> {
        self.parameters.check_same(evaluator.parameters())?;
        self.parameters.check_level(level)?;
        require_levels(1, level)?;
        evaluator.engine.prepare(self, level)
    }

    /// The matrix times x.
    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        Ok(self.apply_batch(evaluator, &[x])?.remove(0))
    }

    /// The matrix times each input, at the level of the lowest. They share each read of a key or
    /// a diagonal.
    pub fn apply_batch<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        inputs: &[&Value<E>],
    ) -> Result<Vec<Value<E>>> {
        self.parameters.check_same(evaluator.parameters())?;
        evaluator.batch(inputs, 1, |data, level| {
            evaluator.engine.transform(data, self, level)
        })
    }

    /// The slots of the subring that holds every diagonal.
    pub(crate) fn period(&self) -> usize {
        self.schedule.period(self.parameters.slots())
    }

    pub(crate) fn encoding(&self, level: usize, basis: &Basis) -> Result<Arc<Encoding>> {
        // The lock is not held while encoding, which may run other tasks on this thread.
        let cache = || self.encoding.lock().unwrap_or_else(PoisonError::into_inner);
        let suits = |known: &Arc<Encoding>| known.level == level && known.polys[0].basis() == basis;
        let known = cache().clone().filter(suits);
        if let Some(known) = known {
            return Ok(known);
        }
        let ring = Ring::on(self.parameters.ring().path(), self.period().ilog2() + 1)?;
        let ring = self.subring.get_or_init(|| ring);
        let (encoder, scale) = (Encoder::new(ring), self.parameters.scale(level));
        let encode = |workspace: &mut Workspace, diagonal: &Periodic| {
            let coefficients = encoder.encode(|slot| diagonal.at(slot), scale, workspace);
            plaintext::to_poly(ring, basis, coefficients, level)
        };
        let diagonals: Vec<_> = self.schedule.diagonals().collect();
        let polys = diagonals
            .into_par_iter()
            .map_init(Workspace::default, encode)
            .collect::<Result<_>>()?;
        let encoding = Arc::new(Encoding { level, polys });
        if !self.schedule.is_transient {
            *cache() = Some(Arc::clone(&encoding));
        }
        Ok(encoding)
    }
}
