//! Matrices inside a bootstrap's first stage, where they take no level and no pass of their own.
//!
//! That stage's butterflies mix only the slots of small aligned blocks. A matrix that is dense on
//! those blocks, such as a convolution with its channels innermost, gains no diagonal from them.

use num_complex::Complex64;

use super::Bootstrap;
use super::design::Design;
use super::fitted::Fitted;
use crate::linear::fourier::Direction;
use crate::linear::{Matrix, PackedDiagonals};
use crate::{Engine, Error, Evaluator, LinearTransform, Plaintext, Result, Value, encoder};

/// All that a bootstrap does to one block of slots, up to the end of its first stage, by columns.
pub(super) struct Opening(Vec<Vec<Complex64>>);

impl Opening {
    pub fn new(Fitted { design, boost, .. }: &Fitted, stage: &Matrix) -> Option<Self> {
        let width = Bootstrap::fused_width(design.slots).filter(|_| design.shrink.is_none())?;
        // A lone real input needs no conjugate added, as its imaginary parts go to coefficients
        // that the way up drops. Only the doubling remains.
        let gain = boost * (1.0 + f64::from(design.real));
        let entry = |row, column| stage.entry(row, column).unwrap_or_default() * gain;
        let column = |column| (0..width).map(|row| entry(row, column)).collect();
        Some(Self((0..width).map(column).collect()))
    }
}

impl Bootstrap {
    /// The width of the blocks that the first stage mixes, in a bootstrap that keeps so many slots.
    /// None for 32 or fewer, as there is then only one stage.
    pub fn fused_width(slots: usize) -> Option<usize> {
        let slots = slots.checked_next_power_of_two()?;
        let stages = Design::stages_for(slots, Direction::ToCoefficients);
        (stages.len() > 1).then(|| 1 << stages[0].end)
    }

    fn opening(&self) -> Result<&[Vec<Complex64>]> {
        let message = "only a bootstrap of one pass and more than 32 slots can take in a matrix";
        let opening = self.opening.as_ref().map(|opening| &opening.0[..]);
        opening.ok_or_else(|| Error::Invalid(message.into()))
    }

    /// A matrix followed by the first stage. Apply it at [`Self::input_level`], add up such terms,
    /// and give their sum to [`Self::resume`]. Rotations by multiples of [`Self::fused_width`] may
    /// come between.
    ///
    /// The precision allows for the rounding of about 64 diagonals on operands within the bound.
    /// Each fourfold of that takes one more bit of scale at the lowest levels.
    pub fn fuse(&self, matrix: &PackedDiagonals) -> Result<LinearTransform> {
        self.ascent.parameters.check_same(matrix.parameters())?;
        Ok(LinearTransform::packed(matrix.followed_by(self.opening()?)))
    }

    /// A public vector, as a term of that sum. Slots not given are zero.
    pub fn fuse_addend(&self, values: &[f64]) -> Result<Plaintext> {
        let (parameters, columns) = (&self.ascent.parameters, self.opening()?);
        let values = encoder::padded(values, parameters.slots())?;
        let mixed = values.chunks(columns.len()).flat_map(|block| {
            let terms = block.iter().zip(columns);
            (0..columns.len())
                .map(move |row| terms.clone().map(|(x, column)| x * column[row]).sum())
        });
        Plaintext::new(parameters, &mixed.collect::<Vec<Complex64>>())
    }

    /// Checks the keys and encodes the matrices of [`Self::resume`], which are not all of
    /// [`Self::keys`]. A [`crate::Traced`] run finds them, and those of the fused matrices.
    pub fn prepare_to_resume<E: Engine>(&self, evaluator: &Evaluator<E>) -> Result<()> {
        self.opening()?;
        let mut stages = self.down.0[1..].iter().zip((1..self.input_level()).rev());
        stages.try_for_each(|(stage, level)| stage.prepare(evaluator, level))?;
        self.ascent.prepare(evaluator)
    }

    /// The refresh or each table of Σ matrix·x + addend, from the sum of their fused terms.
    pub fn resume<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        sum: &Value<E>,
    ) -> Result<Vec<Value<E>>> {
        let sum = evaluator.lower(sum, self.input_level() - 1)?;
        self.prepare_to_resume(evaluator)?;
        rayon::scope(|_| {
            let point =
                (self.down.0[1..].iter()).try_fold(sum, |x, stage| stage.apply(evaluator, &x))?;
            Ok(self.ascent.run(evaluator, &[point], 1)?.remove(0))
        })
    }
}
