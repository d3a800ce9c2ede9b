//! The BFV spoke: down to the torus form, and up from it.

use std::ops::RangeInclusive;

use chimera_bfv::{Ascent, Ciphertext, KeyNeeds, Operation, Parameters, Plaintext, SlotMap};

use super::digits::block_error;
use super::parameters::Circuits;
use super::{Hub, TorusForm};
use crate::noise::Noise;
use crate::{Error, Result};

/// Above this, a rounded point is still too far from its multiple of 1/t to come up.
const MAX_MODULUS_TO_ENTER: u64 = 1 << 20;
/// More than the way down from CKKS adds to a rounded point, in turns.
const DESCENT_ERROR: f64 = 1.0 / (1u64 << 40) as f64;

/// The error of a point that was rounded to a multiple of 1/t: mostly that of the guard's blocks.
fn max_error(t: u64) -> f64 {
    block_error() / 3.0 / t as f64 + DESCENT_ERROR
}

/// The modulus at which a value that arrives, or else a fresh one, has room for so many
/// multiplications and can then leave.
pub(super) fn modulus_bits(
    log_degree: u32,
    t: u64,
    slots: usize,
    multiplications: usize,
) -> Result<f64> {
    if t < MAX_MODULUS_TO_ENTER {
        return Ok(Ascent::modulus_bits(
            log_degree,
            t,
            slots,
            max_error(t),
            multiplications,
        )?);
    }
    // No product adds more bits of noise than t and N have, and leaving is like six of them.
    Ok(((t as f64).log2() + f64::from(log_degree) + 4.0) * (multiplications + 7) as f64)
}

/// The way up, unless t is too large.
pub(super) fn ascent(parameters: &Parameters) -> Result<Option<Ascent>> {
    let t = parameters.plaintext_modulus();
    Ok(((t < MAX_MODULUS_TO_ENTER).then(|| Ascent::new(parameters, max_error(t)))).transpose()?)
}

/// The map that brings each slot the one `distance` further on. The rows are half the slots apart.
pub(super) fn fetching(parameters: &Parameters, distance: usize) -> SlotMap {
    if 2 * distance == parameters.slots() {
        SlotMap::Conjugation
    } else {
        SlotMap::Rotation(distance as isize)
    }
}

impl Circuits {
    /// The keys for the way down; for the way up and products; and for a tournament.
    pub(super) fn bfv_keys(&self) -> [KeyNeeds; 3] {
        let up = self
            .bfv_ascent
            .as_ref()
            .map(Ascent::keys)
            .unwrap_or_default();
        let maps =
            (0..self.bfv.slots().ilog2()).map(|log| Operation::Map(fetching(&self.bfv, 1 << log)));
        [
            self.bfv_descent.keys(),
            &up | &self.bfv.keys_for([Operation::Multiplication]),
            self.bfv.keys_for(maps),
        ]
    }
}

impl Hub {
    /// Each chosen slot m as the point m/t, and zero in the other slots.
    pub fn bfv_to_torus(&self, x: &Ciphertext, slots: &[usize]) -> Result<TorusForm> {
        self.bfv_multiple_to_torus(x, slots, 1)
    }

    pub(super) fn bfv_multiple_to_torus(
        &self,
        x: &Ciphertext,
        slots: &[usize],
        multiple: i64,
    ) -> Result<TorusForm> {
        let (circuits, t) = (self.circuits(), self.parameters.bfv().plaintext_modulus());
        let masked = self.bfv_mask(x, slots, multiple)?;
        let (data, bounded) =
            (circuits.bfv_descent).apply(&self.bfv, &masked, circuits.ckks.modulus(0))?;
        let noise = Noise {
            bounded,
            ..Noise::default()
        };
        Ok(TorusForm {
            exact_in_bfv: true,
            ..self.form(&data, multiple as f64 / t as f64, noise)?
        })
    }

    /// x·factor in the chosen slots, and zero in the others.
    pub(super) fn bfv_mask(
        &self,
        x: &Ciphertext,
        slots: &[usize],
        factor: i64,
    ) -> Result<Ciphertext> {
        let mask = self.circuits().spread(slots, factor)?;
        if mask.iter().all(|&entry| entry == factor) {
            return Ok(self.bfv.mul_constant(x, factor)?);
        }
        Ok(self
            .bfv
            .mul_plain(x, &Plaintext::new(self.parameters.bfv(), &mask)?)?)
    }

    /// Rounds each point to a multiple m of 1/t, and gives m with a new noise budget. After
    /// [`Self::bfv_to_torus`], this is BFV's refresh.
    pub fn torus_to_bfv(&self, form: &TorusForm) -> Result<Ciphertext> {
        let (ascent, t) = (
            self.bfv_ascent()?,
            self.parameters.bfv().plaintext_modulus(),
        );
        form.check_layout(&self.circuits().descent.coefficients)?;
        if form.exact_in_bfv && form.error() <= max_error(t) {
            return Ok(ascent.apply(&self.bfv, form.rlwe())?);
        }
        self.bfv.require_keys(&ascent.keys())?;
        let rounded = self.round(form, t as f64)?;
        debug_assert!(rounded.error() <= max_error(t));
        Ok(ascent.apply(&self.bfv, rounded.rlwe())?)
    }

    fn bfv_ascent(&self) -> Result<&Ascent> {
        let modulus = self.parameters.bfv().plaintext_modulus();
        (self.circuits().bfv_ascent.as_ref()).ok_or(Error::ModulusTooLargeToEnter { modulus })
    }

    /// Refuses a t that cannot be entered, or a range whose integers it cannot tell apart.
    pub(super) fn check_enters_bfv(&self, range: RangeInclusive<i64>) -> Result<f64> {
        self.bfv_ascent()?;
        self.check_fits_bfv(range)
    }

    pub(super) fn check_fits_bfv(&self, range: RangeInclusive<i64>) -> Result<f64> {
        let (modulus, (start, end)) = (
            self.parameters.bfv().plaintext_modulus(),
            range.into_inner(),
        );
        (end.abs_diff(start) < modulus)
            .then_some(modulus as f64)
            .ok_or(Error::RangeTooWideForBfv {
                start,
                end,
                modulus,
            })
    }
}
