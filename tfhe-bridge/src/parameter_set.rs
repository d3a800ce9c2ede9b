//! The one `tfhe` parameter set in use, and its noise by `tfhe`'s own formulas.
//!
//! Variances are in fractions of the torus, squared.

use std::f64::consts::TAU;

use chimera_torus::envelope::Fingerprint;
use tfhe::core_crypto::commons::noise_formulas::{
    centered_mean_shifted_modulus_switch::centered_binary_shifted_modulus_switch_additive_variance,
    lwe_keyswitch::keyswitch_additive_variance_132_bits_security_tuniform,
    lwe_programmable_bootstrap::pbs_variance_132_bits_security_tuniform_fft_mul,
};
use tfhe::core_crypto::prelude::{DynamicDistribution, LweCiphertextOwned, LweDimension};
use tfhe::shortint::parameters::v1_8::V1_8_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128;
use tfhe::shortint::parameters::{AtomicPatternKind, Degree, NoiseLevel};
use tfhe::shortint::{Ciphertext, ClassicPBSParameters};

/// The `tfhe` parameters of every key and ciphertext here: blocks of two message and two carry
/// bits, 128-bit security, and lookups that fail with probability 2^-129.6.
pub const TFHE_PARAMETERS: ClassicPBSParameters =
    V1_8_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128;

pub(crate) const NAME: &str = "V1_8_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128";
pub(crate) const SECURITY_BITS: u32 = 128;
/// The dimension of the big key, which ciphertexts are under.
pub(crate) const DIMENSION: usize =
    TFHE_PARAMETERS.glwe_dimension.0 * TFHE_PARAMETERS.polynomial_size.0;
/// Points on the torus.
pub(crate) const TORUS_STEPS: f64 = (1u128 << 64) as f64;
/// Half the distance between two messages: the error that a lookup tolerates.
pub(crate) const MARGIN: f64 = 1.0 / 64.0;
/// The distance between two messages.
pub(crate) const STEP: f64 = 2.0 * MARGIN;
/// The message bits of a block.
pub(crate) const BLOCK_BITS: u32 = TFHE_PARAMETERS.message_modulus.0.ilog2();

/// One encrypted torus point under the big key.
pub(crate) type Sample = LweCiphertextOwned<u64>;

/// What files carry in place of the parameters.
pub(crate) fn fingerprint() -> Fingerprint {
    Fingerprint::of(&NAME)
}

/// The nearest of the torus's points.
pub(crate) fn point(fraction: f64) -> u64 {
    (fraction * TORUS_STEPS).round() as i128 as u64
}

/// The sample with this mask and then this body.
pub(crate) fn sample(words: Vec<u64>) -> Sample {
    LweCiphertextOwned::from_container(words, TFHE_PARAMETERS.ciphertext_modulus)
}

/// A block's message in the clear: a sample with no mask and no noise.
pub(crate) fn trivial(message: u64) -> Sample {
    let mask = std::iter::repeat_n(0, DIMENSION);
    sample(mask.chain([message * point(STEP)]).collect())
}

/// A sample as a block whose message is at most `degree`, with the noise of one lookup.
pub(crate) fn block(sample: Sample, degree: u64) -> Ciphertext {
    Ciphertext::new(
        sample,
        Degree::new(degree),
        NoiseLevel::NOMINAL,
        TFHE_PARAMETERS.message_modulus,
        TFHE_PARAMETERS.carry_modulus,
        AtomicPatternKind::Standard(TFHE_PARAMETERS.encryption_key_choice.into()),
    )
}

/// The least noise that anything under the big key may have.
pub(crate) fn encryption_variance() -> f64 {
    match TFHE_PARAMETERS.glwe_noise_distribution {
        DynamicDistribution::TUniform(noise) => noise.variance(TORUS_STEPS).0,
        DynamicDistribution::Gaussian(noise) => noise.std.powi(2),
    }
}

/// The noise of a lookup's output.
pub(crate) fn output_variance() -> f64 {
    pbs_variance_132_bits_security_tuniform_fft_mul(
        TFHE_PARAMETERS.lwe_dimension,
        TFHE_PARAMETERS.glwe_dimension,
        TFHE_PARAMETERS.polynomial_size,
        TFHE_PARAMETERS.pbs_base_log,
        TFHE_PARAMETERS.pbs_level,
        f64::MANTISSA_DIGITS.into(),
        TORUS_STEPS,
    )
    .0
}

/// The most noise in a lookup's input that the published failure rate allows for.
pub(crate) fn max_input_variance() -> f64 {
    (TFHE_PARAMETERS.max_noise_level.get() as f64).powi(2) * output_variance()
}

/// What a lookup adds to its input before it reads the table: a key and a modulus switch.
pub(crate) fn switching_variance() -> f64 {
    let key = keyswitch_additive_variance_132_bits_security_tuniform(
        LweDimension(DIMENSION),
        TFHE_PARAMETERS.lwe_dimension,
        TFHE_PARAMETERS.ks_base_log,
        TFHE_PARAMETERS.ks_level,
        TORUS_STEPS,
        TORUS_STEPS,
    );
    let modulus = centered_binary_shifted_modulus_switch_additive_variance(
        TFHE_PARAMETERS.lwe_dimension,
        TORUS_STEPS,
        2.0 * TFHE_PARAMETERS.polynomial_size.0 as f64,
    );
    key.0 + modulus.0
}

/// A bound on the chance that a lookup's error passes [`MARGIN`] in one given direction.
pub(crate) fn overshoot_probability(input_variance: f64) -> f64 {
    let z = MARGIN / (input_variance + switching_variance()).sqrt();
    (-z * z / 2.0).exp() / (z * TAU.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_gives_the_published_failure_rate() {
        let either_way = 2.0 * overshoot_probability(max_input_variance());
        let gap = either_way.log2() - TFHE_PARAMETERS.log2_p_fail;
        assert!(gap.abs() < 0.05, "{gap} bits apart");
    }
}
