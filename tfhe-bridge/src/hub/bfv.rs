//! The BFV spoke: down to the torus form, and up from it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use chimera_bfv::{Ascent, Ciphertext, Engine, Evaluator, Parameters, Plaintext, SlotMap, Value};

use super::digits::block_error;
use super::{Circuits, Hub, TorusForm};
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

/// Whether t is small enough to come up.
pub(super) fn enters(t: u64) -> bool {
    t < MAX_MODULUS_TO_ENTER
}

/// The modulus at which a value that arrives, or else a fresh one, has room for so many
/// multiplications and can then leave.
pub(super) fn modulus_bits(
    log_degree: u32,
    t: u64,
    slots: usize,
    multiplications: usize,
) -> Result<f64> {
    if enters(t) {
        // It takes a trial's matrices to find, and a planner asks again and again.
        type Question = (u32, u64, usize, usize);
        static KNOWN: Mutex<BTreeMap<Question, f64>> = Mutex::new(BTreeMap::new());
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let question = (log_degree, t, slots, multiplications);
        if let Some(&bits) = known().get(&question) {
            return Ok(bits);
        }
        let bits = Ascent::modulus_bits(log_degree, t, slots, max_error(t), multiplications)?;
        known().insert(question, bits);
        return Ok(bits);
    }
    // No product adds more bits of noise than t and N have, and leaving is like six of them.
    Ok(((t as f64).log2() + f64::from(log_degree) + 4.0) * (multiplications + 7) as f64)
}

/// The way up.
pub(super) fn ascent(parameters: &Parameters) -> Result<Ascent> {
    let modulus = parameters.plaintext_modulus();
    if !enters(modulus) {
        return Err(Error::ModulusTooLargeToEnter { modulus });
    }
    Ok(Ascent::new(parameters, max_error(modulus))?)
}

/// Refuses a range whose integers t cannot tell apart, and gives t.
pub(super) fn check_fits(modulus: u64, range: RangeInclusive<i64>) -> Result<f64> {
    let (start, end) = range.into_inner();
    (end.abs_diff(start) < modulus)
        .then_some(modulus as f64)
        .ok_or(Error::RangeTooWideForBfv {
            start,
            end,
            modulus,
        })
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
    /// x·factor in the chosen slots, and zero in the others.
    pub fn bfv_mask<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        slots: &[usize],
        factor: i64,
    ) -> Result<Value<E>> {
        let mask = self.spread(slots, factor)?;
        if mask.iter().all(|&entry| entry == factor) {
            return Ok(evaluator.mul_constant(x, factor)?);
        }
        Ok(evaluator.mul_plain(x, &Plaintext::new(&self.bfv, &mask)?)?)
    }

    /// The chosen slots times `multiple` on the torus, and a bound on their error.
    pub fn leave_bfv<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        slots: &[usize],
        multiple: i64,
    ) -> Result<(E::Data, f64)> {
        let masked = self.bfv_mask(evaluator, x, slots, multiple)?;
        Ok((self.bfv_descent()?).apply(evaluator, &masked, self.ckks.modulus(0))?)
    }

    /// Every slot with a new budget, and with no rounding in CKKS on the way.
    pub fn refresh_bfv<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
    ) -> Result<Value<E>> {
        let ascent = self.bfv_ascent()?;
        let (points, error) = (self.bfv_descent()?).apply(evaluator, x, self.ckks.modulus(0))?;
        // Only a t below 2^12 can have the budget to go down and still be too noisy to come up.
        let excess = (error / max_error(self.bfv.plaintext_modulus())).log2();
        if excess > 0.0 {
            let (needed, available) = (x.budget() + excess, x.budget());
            return Err(chimera_bfv::Error::NoiseBudget { needed, available }.into());
        }
        Ok(ascent.apply(evaluator, &points)?)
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
        let t = self.parameters.bfv().plaintext_modulus();
        let (data, bounded) = self.circuits().leave_bfv(&self.bfv, x, slots, multiple)?;
        let noise = Noise {
            bounded,
            ..Noise::default()
        };
        Ok(TorusForm {
            exact_in_bfv: true,
            ..self.form(&data, multiple as f64 / t as f64, noise)?
        })
    }

    /// Rounds each point to a multiple m of 1/t, and gives m with a new noise budget. After
    /// [`Self::bfv_to_torus`], this is BFV's refresh.
    pub fn torus_to_bfv(&self, form: &TorusForm) -> Result<Ciphertext> {
        let (ascent, t) = (
            self.circuits().bfv_ascent()?,
            self.parameters.bfv().plaintext_modulus(),
        );
        form.check_layout(&self.circuits().descent()?.coefficients)?;
        if form.exact_in_bfv && form.error() <= max_error(t) {
            return Ok(ascent.apply(&self.bfv, form.rlwe())?);
        }
        self.bfv.require_keys(&ascent.keys())?;
        let rounded = self.round(form, t as f64)?;
        debug_assert!(rounded.error() <= max_error(t));
        Ok(ascent.apply(&self.bfv, rounded.rlwe())?)
    }

    /// Refuses a t that cannot be entered, or a range whose integers it cannot tell apart.
    pub(super) fn check_enters_bfv(&self, range: RangeInclusive<i64>) -> Result<f64> {
        self.circuits().bfv_ascent()?;
        self.check_fits_bfv(range)
    }

    pub(super) fn check_fits_bfv(&self, range: RangeInclusive<i64>) -> Result<f64> {
        check_fits(self.parameters.bfv().plaintext_modulus(), range)
    }
}
