//! The CKKS spoke: down to the torus form, and up from it.

use chimera_ckks::{Ciphertext, Encrypted, Engine, Evaluator, Plaintext, Value};

use super::circuits::Up;
use super::digits::{block_error, radix};
use super::{Circuits, Hub, TorusForm};
use crate::descent::rounding_variance;
use crate::noise::Noise;
use crate::{Error, Result};

/// Rounding a plaintext's coefficients to integers.
const ENCODING_VARIANCE: f64 = 1.0 / 12.0;

/// The slots that a result goes to.
#[derive(Clone, Copy)]
pub(super) struct Places<'a> {
    pub slots: &'a [usize],
    /// Whether the hub's slots repeat through those of the ring, which are otherwise zero.
    pub repeated: bool,
}

impl<'a> Places<'a> {
    pub fn once(slots: &'a [usize]) -> Self {
        Self {
            slots,
            repeated: false,
        }
    }
}

impl Circuits {
    /// A value in some places, and zero in the others.
    pub fn mask(&self, places: Places, value: f64) -> Result<Plaintext> {
        let periods = if places.repeated { self.periods() } else { 1 };
        let values = self.spread(places.slots, value)?.repeat(periods);
        Ok(Plaintext::new(&self.ckks, &values)?)
    }

    /// How many times the hub's slots fit in the ring's.
    fn periods(&self) -> usize {
        self.ckks.slots() / self.slots()
    }

    /// The noise of [`Self::masked_descent`], for an input at level `from`.
    pub fn departure_noise(&self, from: usize, (factor, bound): (f64, f64)) -> Result<Noise> {
        let (shape, parameters, level) = (&self.shape, &self.ckks, self.departure_level());
        let mut noise = shape.noise(factor * bound, true)?;
        // The input's own rounding, its lowering, and half of the conjugation's.
        let roundings =
            rounding_variance(parameters, from) + 1.5 * rounding_variance(parameters, level);
        noise.rounding += roundings * factor.powi(2);
        let encoding =
            parameters.slot_noise(ENCODING_VARIANCE, level) * 2.0 * bound * shape.turns();
        Ok(noise.with_variance(2.0 * encoding.powi(2) / self.periods() as f64))
    }

    /// The chosen real parts times `factor`, for inputs of up to `bound` in size.
    pub fn masked_descent<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        slots: &[usize],
        (factor, bound): (f64, f64),
    ) -> Result<TorusForm<E>> {
        // Slots that do not repeat are averaged with the zeros beyond them.
        let weight = factor / self.shape.turns() * self.periods() as f64 / 2.0;
        let mask = self.mask(Places::once(slots), weight)?;
        let lowered = evaluator.lower(x, self.departure_level())?;
        let doubled = evaluator.add(&lowered, &evaluator.conjugate(&lowered)?)?;
        let noise = self.departure_noise(x.level(), (factor, bound))?;
        (self.descent()?).apply(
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
        let descent = self.circuits().descent()?;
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
        places: Places,
        scale: f64,
        offset: f64,
    ) -> Result<Ciphertext> {
        let scaled = self
            .ckks
            .mul_plain(x, &self.circuits().mask(places, scale)?)?;
        self.offset(scaled, places, offset)
    }

    pub(super) fn offset(&self, x: Ciphertext, places: Places, offset: f64) -> Result<Ciphertext> {
        if offset == 0.0 {
            return Ok(x);
        }
        Ok(self
            .ckks
            .add_plain(&x, &self.circuits().mask(places, offset)?)?)
    }

    /// Each function of one way up.
    pub(super) fn ascend(&self, up: Up, form: TorusForm) -> Result<Vec<Ciphertext>> {
        let ascent = self.circuits().ascent(up)?;
        Ok(ascent.apply_batch(&self.ckks, &[form.value])?.remove(0))
    }

    /// The chosen slots at the arrival level, to 21 bits of `bound`, and zero in the others.
    /// It takes the keys of [`super::Route::CkksLookups`].
    pub fn refresh_ckks(&self, x: &Ciphertext, slots: &[usize], bound: f64) -> Result<Ciphertext> {
        self.require(super::Route::CkksLookups)?;
        let form = self.ckks_to_torus(
            x,
            slots,
            bound / self.circuits().ascent(Up::Reals)?.gain(),
            bound,
        )?;
        self.place(
            &self.ascend(Up::Reals, form)?.remove(0),
            Places::once(slots),
            bound,
            0.0,
        )
    }
}
