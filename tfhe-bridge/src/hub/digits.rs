//! Rounding on the torus, and cutting the result into blocks.
//!
//! No polynomial can round: a real on a boundary would give blocks between two integers. So the
//! ciphertext itself is rounded, to a step 256 times finer than the one that is wanted. Its phase
//! is then an exact integer y over a modulus M. A multiple of that is the lowest hexadecimal digit
//! of y over 16, which a table reads in every slot at once. Subtracting the digit shows the next.

use chimera_ckks::Ciphertext;
use chimera_torus::noise;

use super::parameters::BLOCK_PRECISION;
use super::{Hub, TorusForm};
use crate::grid::checked_step;
use crate::noise::Noise;
use crate::{Error, Grid, Result, Width};

/// The blocks below the step.
const GUARD_BLOCKS: usize = 4;

/// 4^`blocks`.
pub(super) fn radix(blocks: usize) -> f64 {
    (1u64 << (2 * blocks)) as f64
}

/// The most by which a table's result is off, except with probability 2^-128.
pub(super) fn block_error() -> f64 {
    8.0 * f64::from(-BLOCK_PRECISION.0).exp2()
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
            let digit = cut.rest.mul_integer(multiple as i32)?.value;
            let mut pair = self.circuits().digits.apply_batch(&self.ckks, &[digit])?;
            cut.blocks.extend(pair.remove(0));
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
    fn snap(&self, form: &TorusForm, steps: f64, guard: usize) -> Result<TorusForm> {
        let parameters = self.parameters.ckks();
        let excess = form.error() * steps / (0.5 - Grid::DOUBT);
        form.check_layout(&self.circuits().descent.coefficients)?;
        if excess > 1.0 {
            let (precision, excess_bits) = (steps.log2().round() as i32, excess.log2());
            return Err(Error::TooNoisy {
                precision,
                excess_bits,
            });
        }
        let (basis, centred) = (parameters.modulus(0), form.add_constant(0.5 / steps)?);
        let (chain, keys) = (parameters.chain(), self.keys.rlwe());
        let key = keys.raise(chain.words_covering(basis).len())?;
        let snapped = key.snap(&[centred.rlwe()], (steps * radix(guard)) as u64, basis)?;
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
        let guard = GUARD_BLOCKS + blocks % 2;
        let exact = self.snap(form, radix(blocks), guard)?;
        let mut cut = self.cut(exact, radix(guard + blocks), guard + blocks)?;
        Ok(cut.blocks.split_off(guard))
    }

    /// The lowest `blocks` of points that are multiples of 2^-16 already, to within 2^-29.
    pub(super) fn cut_exact(&self, form: TorusForm, blocks: usize) -> Result<Vec<Ciphertext>> {
        Ok(self.cut(form, radix(Width::U16.blocks()), blocks)?.blocks)
    }

    /// The nearest multiples of 1/`steps`, with almost no noise.
    pub(super) fn round(&self, form: &TorusForm, steps: f64) -> Result<TorusForm> {
        let exact = self.snap(form, steps, GUARD_BLOCKS)?;
        self.remainder(&self.cut(exact, steps * radix(GUARD_BLOCKS), GUARD_BLOCKS)?)
    }

    /// (Σ blockᵢ·4^i + `least`)·`step` in the chosen slots, by way of a refresh.
    pub(super) fn blocks_to_ckks(
        &self,
        blocks: &[Ciphertext],
        slots: &[usize],
        least: f64,
        step: f64,
    ) -> Result<Ciphertext> {
        let (gain, half) = (self.circuits().reals.gain(), radix(blocks.len()) / 2.0);
        let centred = self.descend(blocks, gain / half)?.add_constant(-gain)?;
        let reals = self.ascend_reals(centred)?;
        self.place(&reals, slots, half * step, (least + half) * step)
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
        self.circuits().reals.prepare(&self.ckks)?;
        let lift = f64::from(width.is_signed()) / 2.0;
        let blocks = self.round_to_blocks(&form.add_constant(lift)?, width.blocks())?;
        self.blocks_to_ckks(&blocks, slots, -lift * radix(width.blocks()), step)
    }
}
