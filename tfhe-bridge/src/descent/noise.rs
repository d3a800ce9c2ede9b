//! The noise of an extracted sample, as variances in fractions of the torus, squared.
//!
//! A butterfly layer doubles the variance in a slot, and a coefficient has 1/n of the variance of
//! the n slots. So noise that enters after l layers arrives with 2^-l of its variance, times the
//! square of the gain still to come.

use chimera_ckks::Parameters;
use chimera_torus::noise;

use super::Scaling;
use crate::Result;

/// A rounding is multiplied by the secret, so in one slot its variance is v times an exponential
/// variable. Averaged over secrets, that multiplies a Gaussian tail at z deviations of σ by
/// 1/(1 − a), with a = z²v/2σ². Gaussian noise of variance 3v multiplies it by e^(3a), which is
/// more while a < 0.94; noise that fits a lookup has a < 0.7.
const HEAVY_TAIL_WEIGHT: f64 = 3.0;

/// What the switch to the TFHE key adds: six 7-bit digits, each times a key error of variance
/// 10.5 at a 49-bit prime. A [`crate::Bridge`] checks its key against this.
pub(crate) fn export_variance(parameters: &Parameters) -> f64 {
    parameters.ring().degree() as f64 * (-81.5f64).exp2()
}

/// The sources of a sample's noise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Noise {
    /// Roundings and key switches, from the input's last one on.
    rounding: f64,
    /// The rounded diagonals, times the values.
    encoding: f64,
    export: f64,
}

impl Noise {
    /// The mean over slots.
    pub fn variance(&self) -> f64 {
        self.rounding + self.unsimulated_variance()
    }

    /// The variance of a Gaussian that makes a lookup fail at least as often.
    pub fn tail_variance(&self) -> f64 {
        HEAVY_TAIL_WEIGHT * self.rounding + self.unsimulated_variance()
    }

    /// The part that the simulated engine does not add by itself.
    pub fn unsimulated_variance(&self) -> f64 {
        self.encoding + self.export
    }
}

impl Scaling {
    /// The noise for an input at `input_level`, which must be at least the depth.
    pub(super) fn noise(&self, input_level: usize) -> Result<Noise> {
        let (parameters, depth) = (&self.parameters, self.depth);
        let in_slots = |variance, level| parameters.slot_noise(variance, level).powi(2);
        let rounded = |level| in_slots(noise::rounding(parameters.ring().degree()), level);
        let switched = |level| -> Result<f64> {
            let (chain, basis) = (parameters.chain(), parameters.modulus(level));
            let variance = noise::baby_step(chain, chain.key_shape(basis)?, basis);
            Ok(in_slots(variance, level))
        };
        let layers_before = |stage: usize| stage * parameters.slots().ilog2() as usize / depth;
        // From a variance in the slots before a stage to one on the torus.
        let weight = |stage: usize| {
            let gain = self.rest.powf(1.0 - stage as f64 / depth as f64);
            (gain / parameters.capacity(0)).powi(2) / (layers_before(stage) as f64).exp2()
        };

        let mut rounding = rounded(input_level) * (self.reach / self.bound).powi(2);
        if input_level > depth {
            rounding += rounded(depth) * weight(0);
        }
        let mut encoding = 0.0;
        for stage in 0..depth {
            let level = depth - stage;
            let layers = (layers_before(stage + 1) - layers_before(stage)) as f64;
            // The last stage's offsets wrap around, and so coincide in pairs.
            let diagonals = layers.exp2() * if level == 1 { 1.0 } else { 2.0 };
            rounding += switched(level)? * weight(stage);
            rounding += rounded(level - 1) * weight(stage + 1);
            let mean_square = self.reach.powi(2) / weight(stage);
            // A diagonal of period p has only 2p coefficients to round.
            let period = (layers_before(stage + 1) as f64).exp2();
            let entry = in_slots(period / parameters.slots() as f64 / 12.0, level);
            encoding += diagonals * entry * mean_square * weight(stage + 1);
        }
        Ok(Noise {
            rounding,
            encoding,
            export: export_variance(parameters),
        })
    }
}
