//! Rounding on the torus, and cutting the result into blocks.
//!
//! No polynomial can round: a real on a boundary would give blocks between two integers. So the
//! ciphertext itself is rounded, to a step 256 times finer than the one that is wanted. Its phase
//! is then an exact integer y over a modulus M. A multiple of that is the lowest hexadecimal digit
//! of y over 16, which a table reads in every slot at once. Subtracting the digit shows the next.

use chimera_ckks::Ciphertext;
use chimera_torus::noise;

use super::circuits::{BLOCK_PRECISION, Up};
use super::ckks::Places;
use super::{Hub, TorusForm};
use crate::grid::checked_step;
use crate::noise::Noise;
use crate::{Error, Grid, Result, Width};

/// The blocks below the step.
pub(super) const GUARD_BLOCKS: usize = 4;

/// 4^`blocks`.
pub(super) fn radix(blocks: usize) -> f64 {
    (1u64 << (2 * blocks)) as f64
}

/// The most by which a table's result is off, except with probability 2^-128.
pub(super) fn block_error() -> f64 {
    8.0 * f64::from(-BLOCK_PRECISION.0).exp2()
}

/// The guard under so many blocks, which makes whole digits of them all.
pub(super) fn guard_under(blocks: usize) -> usize {
    GUARD_BLOCKS + blocks % 2
}

/// Refuses points that are off by too much to be rounded to a multiple of 1/`steps`.
pub(super) fn check_rounds(error: f64, steps: f64) -> Result<()> {
    let excess = error * steps / (0.5 - Grid::DOUBT);
    (excess <= 1.0).then_some(()).ok_or(Error::TooNoisy {
        precision: steps.log2().round() as i32,
        excess_bits: excess.log2(),
    })
}

/// The lowest blocks of y, for points y/M.
struct Cut {
    modulus: f64,
    /// The points, less all but the last two blocks.
    rest: TorusForm,
    /// The least significant first, each repeated through the slots.
    blocks: Vec<Ciphertext>,
}

impl Hub {
    /// Cuts an even number of blocks from exact points y/`modulus`.
    fn cut(&self, exact: TorusForm, modulus: f64, blocks: usize) -> Result<Cut> {
        let mut cut = Cut {
            modulus,
            rest: exact,
            blocks: Vec::new(),
        };
        while cut.blocks.len() < blocks {
            cut.rest = self.remainder(&cut)?;
            let multiple = modulus / radix(cut.blocks.len() + 2);
            let digit = cut.rest.mul_integer(multiple as i32)?;
            cut.blocks.extend(self.ascend(Up::Digits, digit)?);
        }
        Ok(cut)
    }

    /// The points, less every block that was cut.
    fn remainder(&self, cut: &Cut) -> Result<TorusForm> {
        let Some(last) = cut.blocks.len().checked_sub(2) else {
            return Ok(cut.rest.clone());
        };
        (cut.rest).sub(&self.descend(&cut.blocks[last..], radix(last) / cut.modulus)?)
    }

    /// Exact points y/M with M = `steps`·4^`guard`, where y less its guard blocks is the nearest
    /// count of steps. A form that is too noisy for its steps is refused.
    fn snap_to_steps(&self, form: &TorusForm, steps: f64, guard: usize) -> Result<TorusForm> {
        form.check_layout(&self.circuits().descent()?.coefficients)?;
        check_rounds(form.error(), steps)?;
        self.snap(&form.add_constant(0.5 / steps)?, steps * radix(guard))
    }

    /// Exact points y/`modulus`, where y is off by at most [`chimera_torus::rlwe::RaiseKey::BOUND`].
    pub(super) fn snap(&self, form: &TorusForm, modulus: f64) -> Result<TorusForm> {
        let (parameters, basis) = (self.parameters.ckks(), self.parameters.ckks().modulus(0));
        let (chain, keys) = (parameters.chain(), self.keys.rlwe());
        let key = keys.raise(chain.words_covering(basis).len())?;
        let snapped = key.snap(&[form.rlwe()], modulus as u64, basis)?;
        let variance = noise::key_switch(chain, chain.key_shape(basis)?, basis, basis);
        let noise = Noise::default().with_variance(variance / (2.0 * basis.bits()).exp2());
        form.with(&snapped[0], noise)
    }

    /// The blocks of the nearest multiple of 1/4^`blocks`.
    pub(super) fn round_to_blocks(
        &self,
        form: &TorusForm,
        blocks: usize,
    ) -> Result<Vec<Ciphertext>> {
        let guard = guard_under(blocks);
        let exact = self.snap_to_steps(form, radix(blocks), guard)?;
        let mut cut = self.cut(exact, radix(guard + blocks), guard + blocks)?;
        Ok(cut.blocks.split_off(guard))
    }

    /// The lowest `blocks` of points that are multiples of 2^-16 already, to within 2^-29.
    pub(super) fn cut_exact(&self, form: TorusForm, blocks: usize) -> Result<Vec<Ciphertext>> {
        Ok(self.cut(form, radix(Width::U16.blocks()), blocks)?.blocks)
    }

    /// The nearest multiples of 1/`steps`, with almost no noise.
    pub(super) fn round(&self, form: &TorusForm, steps: f64) -> Result<TorusForm> {
        let exact = self.snap_to_steps(form, steps, GUARD_BLOCKS)?;
        self.without_blocks(exact, steps * radix(GUARD_BLOCKS), GUARD_BLOCKS)
    }

    /// Exact points y/`modulus`, less an even number of the lowest blocks of y.
    pub(super) fn without_blocks(
        &self,
        exact: TorusForm,
        modulus: f64,
        blocks: usize,
    ) -> Result<TorusForm> {
        self.remainder(&self.cut(exact, modulus, blocks)?)
    }

    /// (Σ blockᵢ·4^i + `least`)·`step` in the chosen slots, by way of a refresh.
    pub(super) fn blocks_to_ckks(
        &self,
        blocks: &[Ciphertext],
        places: Places,
        least: f64,
        step: f64,
    ) -> Result<Ciphertext> {
        let (gain, half) = (
            self.circuits().ascent(Up::Reals)?.gain(),
            radix(blocks.len()) / 2.0,
        );
        let centred = self.descend(blocks, gain / half)?.add_constant(-gain)?;
        let reals = self.ascend(Up::Reals, centred)?.remove(0);
        self.place(&reals, places, half * step, (least + half) * step)
    }

    /// Rounds each chosen point to a multiple k of 1/4^blocks, for the blocks of `width`, and
    /// gives k·`step` in CKKS. A signed k wraps at half a turn. Other slots are zero.
    pub fn torus_to_ckks(
        &self,
        form: &TorusForm,
        slots: &[usize],
        width: Width,
        step: f64,
    ) -> Result<Ciphertext> {
        let step = checked_step(step)?;
        form.coefficients_of(slots)?;
        self.circuits().ascent(Up::Reals)?.prepare(&self.ckks)?;
        self.round_to_ckks(form, Places::once(slots), width, step)
    }

    pub(super) fn round_to_ckks(
        &self,
        form: &TorusForm,
        places: Places,
        width: Width,
        step: f64,
    ) -> Result<Ciphertext> {
        let lift = f64::from(width.is_signed()) / 2.0;
        let blocks = self.round_to_blocks(&form.add_constant(lift)?, width.blocks())?;
        self.blocks_to_ckks(&blocks, places, -lift * radix(width.blocks()), step)
    }
}
