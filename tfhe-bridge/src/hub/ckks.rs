//! The CKKS spoke: down to the torus form, and up from it.

use chimera_ckks::{Ciphertext, Encrypted, Engine, Evaluator, Plaintext, Value, require_levels};

use super::digits::{block_error, radix};
use super::parameters::Circuits;
use super::{Hub, TorusForm};
use crate::descent::rounding_variance;
use crate::noise::Noise;
use crate::{Error, Result};

/// Rounding a plaintext's coefficients to integers.
const ENCODING_VARIANCE: f64 = 1.0 / 12.0;

impl Circuits {
    /// A value in each of some slots, and zero in the others.
    pub fn mask(&self, slots: &[usize], value: f64) -> Result<Plaintext> {
        let values = self.spread(slots, value)?;
        Ok(Plaintext::new(&self.ckks, &values)?)
    }

    /// The chosen real parts times `factor`, for inputs of up to `bound` in size.
    pub fn masked_descent<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        slots: &[usize],
        (factor, bound): (f64, f64),
    ) -> Result<TorusForm<E>> {
        let (shape, parameters) = (&self.descent.shape, &self.ckks);
        let level = shape.depth + 1;
        require_levels(level, x.level())?;
        // Slots that do not repeat are averaged with the zeros beyond them.
        let periods = (parameters.slots() / self.descent.coefficients.len()) as f64;
        let mask = self.mask(slots, factor / shape.turns() * periods / 2.0)?;
        let lowered = evaluator.lower(x, level)?;
        let doubled = evaluator.add(&lowered, &evaluator.conjugate(&lowered)?)?;

        let mut noise = shape.noise(factor * bound, true)?;
        // The input's own rounding, its lowering, and half of the conjugation's.
        let roundings =
            rounding_variance(parameters, x.level()) + 1.5 * rounding_variance(parameters, level);
        noise.rounding += roundings * factor.powi(2);
        let encoding =
            parameters.slot_noise(ENCODING_VARIANCE, level) * 2.0 * bound * shape.turns();
        let noise = noise.with_variance(2.0 * encoding.powi(2) / periods);
        (self.descent).apply(
            evaluator,
            &evaluator.mul_plain(&doubled, &mask)?,
            factor,
            noise,
        )
    }
}

impl Hub {
    /// The real part x of each chosen slot as the point x/`period`, and zero in the other slots.
    /// No slot may be larger in size than `bound`, which sets the noise.
    pub fn ckks_to_torus(
        &self,
        x: &Ciphertext,
        slots: &[usize],
        period: f64,
        bound: f64,
    ) -> Result<TorusForm<Encrypted>> {
        for bound in [period, bound] {
            if !(bound > 0.0 && bound.is_normal()) {
                return Err(Error::InvalidBound { bound });
            }
        }
        (self.circuits()).masked_descent(&self.ckks, x, slots, (period.recip(), bound))
    }

    /// The points `turns`·Σ blockᵢ·4^i, for blocks that were cut.
    pub(super) fn descend(&self, blocks: &[Ciphertext], turns: f64) -> Result<TorusForm> {
        let descent = &self.circuits().descent;
        let largest = turns * (radix(blocks.len()) - 1.0);
        let noise = descent.shape.noise(largest, true)?.plus(Noise {
            bounded: block_error() * largest / 3.0,
            ..Noise::default()
        });
        let weights = (0..).map(|i| radix(i) * turns / descent.shape.turns());
        let terms: Vec<_> = blocks.iter().zip(weights).collect();
        let sum = self.ckks.combination(&terms, descent.shape.depth)?;
        descent.apply(&self.ckks, &sum, turns, noise)
    }

    /// x·scale + offset in the chosen slots, and zero in the others. It takes a level.
    pub(super) fn place(
        &self,
        x: &Ciphertext,
        slots: &[usize],
        scale: f64,
        offset: f64,
    ) -> Result<Ciphertext> {
        let scaled = self
            .ckks
            .mul_plain(x, &self.circuits().mask(slots, scale)?)?;
        self.offset(scaled, slots, offset)
    }

    pub(super) fn offset(&self, x: Ciphertext, slots: &[usize], offset: f64) -> Result<Ciphertext> {
        if offset == 0.0 {
            return Ok(x);
        }
        Ok(self
            .ckks
            .add_plain(&x, &self.circuits().mask(slots, offset)?)?)
    }

    /// The reals in [−1, 1] whose points are at [`chimera_ckks::Ascent::gain`], at the top level.
    pub(super) fn ascend_reals(&self, form: TorusForm) -> Result<Ciphertext> {
        let mut results = self
            .circuits()
            .reals
            .apply_batch(&self.ckks, &[form.value])?;
        Ok(results.remove(0).remove(0))
    }

    /// The chosen slots at the arrival level, to 21 bits of `bound`, and zero in the others.
    /// It takes the keys of [`super::Route::CkksLookups`].
    pub fn refresh_ckks(&self, x: &Ciphertext, slots: &[usize], bound: f64) -> Result<Ciphertext> {
        self.require(super::Route::CkksLookups)?;
        let form = self.ckks_to_torus(x, slots, bound / self.circuits().reals.gain(), bound)?;
        self.place(&self.ascend_reals(form)?, slots, bound, 0.0)
    }
}
