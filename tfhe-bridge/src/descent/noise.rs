//! The noise of the way down.
//!
//! A butterfly layer doubles the variance in a slot, and a coefficient has 1/n of the variance of
//! the n slots. So noise that enters before the last l layers arrives with 2^l/n of its variance,
//! times the square of the gain still to come.

use chimera_ckks::Parameters;
use chimera_torus::noise;

use super::Shape;
use crate::Result;
use crate::noise::Noise;

/// What the switch to the TFHE key adds: six 7-bit digits, each times a key error of variance
/// 10.5 at a 49-bit prime. A [`crate::Bridge`] checks its key against this.
pub(crate) fn export_variance(parameters: &Parameters) -> f64 {
    parameters.ring().degree() as f64 * (-81.5f64).exp2()
}

/// The variance in a slot from one rounding at `level`.
pub(crate) fn rounding_variance(parameters: &Parameters, level: usize) -> f64 {
    let variance = noise::rounding(parameters.ring().degree());
    parameters.slot_noise(variance, level).powi(2)
}

impl Shape {
    /// What the transform adds to points of up to `reach` turns. If its input is `lowered`, that
    /// rounding counts too.
    pub fn noise(&self, reach: f64, lowered: bool) -> Result<Noise> {
        let (parameters, depth) = (&self.parameters, self.depth);
        let slots = parameters.slots();
        let in_slots = |variance, level| parameters.slot_noise(variance, level).powi(2);
        let switched = |level| -> Result<f64> {
            let (chain, basis) = (parameters.chain(), parameters.modulus(level));
            let variance = noise::baby_step(chain, chain.key_shape(basis)?, basis);
            Ok(in_slots(variance, level))
        };
        let (all_layers, gain) = match self.side_by_side {
            Some(values) => (values.ilog2() as usize - 1, 2.0 * self.gain),
            None => (slots.ilog2() as usize, self.gain),
        };
        let layers_before = |stage: usize| stage * all_layers / depth;
        // From a variance in the slots before a stage to one on the torus.
        let weight = |stage: usize| {
            let gain = gain.powf(1.0 - stage as f64 / depth as f64);
            let layers = (all_layers - layers_before(stage)) as f64;
            (gain / parameters.capacity(0)).powi(2) * layers.exp2() / slots as f64
        };

        let mut noise = Noise::default();
        if lowered {
            noise.rounding += rounding_variance(parameters, depth) * weight(0);
        }
        for stage in 0..depth {
            let level = depth - stage;
            let layers = (layers_before(stage + 1) - layers_before(stage)) as f64;
            // Offsets that wrap around coincide in pairs.
            let wraps = level == 1 && self.side_by_side.is_none();
            let diagonals = layers.exp2() * if wraps { 1.0 } else { 2.0 };
            noise.rounding += switched(level)? * weight(stage);
            noise.rounding += rounding_variance(parameters, level - 1) * weight(stage + 1);
            let mean_square = reach.powi(2) / weight(stage);
            // A diagonal of period p has only 2p coefficients to round, in a subring that exists.
            let period = match self.side_by_side.filter(|_| level == 1) {
                Some(values) => values,
                None => 1 << layers_before(stage + 1),
            };
            let share = if 8 * period > slots {
                1.0
            } else {
                period.max(64) as f64 / slots as f64
            };
            noise.gaussian +=
                diagonals * in_slots(share / 12.0, level) * mean_square * weight(stage + 1);
        }
        Ok(noise)
    }
}
