//! Times of what the ring's cost model does not cover, on one thread of its reference machine.

use chimera_ckks::Parameters;

use crate::parameter_set::DIMENSION;

/// One programmable bootstrap with its key switch, on one thread.
pub const LOOKUP_SECONDS: f64 = 0.014;

/// The switch to the TFHE key, for each coefficient of the ring.
const EXPORT: f64 = 2.4e-8;
/// Taking one sample out of an exported form.
pub(crate) const SAMPLE: f64 = 2e-6;
/// Packing one sample by a weighted sum of the key, which is how a few are packed.
const PACK_ONE: f64 = 9e-4;
/// Packing more, by a transform of each column of their masks.
const PACK_MANY: f64 = 4.2e-3;
/// Writing one sample's mask into those columns.
const COLUMNS: f64 = 4.5e-6;
/// The switch from the TFHE key, for each coefficient of the ring.
const IMPORT: f64 = 8e-8;

/// The switch of one form to the TFHE key.
pub(crate) fn export(parameters: &Parameters) -> f64 {
    EXPORT * parameters.ring().degree() as f64
}

/// Packing so many samples into one ciphertext of the small ring.
pub(crate) fn packing(samples: usize) -> f64 {
    let samples = samples as f64;
    (PACK_ONE * samples).min(PACK_MANY + COLUMNS * samples)
}

/// Packing samples into some coefficients, and the switch from the TFHE key.
pub(crate) fn import(parameters: &Parameters, coefficients: impl Iterator<Item = usize>) -> f64 {
    let degree = parameters.ring().degree();
    let mut samples = vec![0; degree / DIMENSION];
    coefficients.for_each(|coefficient| samples[coefficient % (degree / DIMENSION)] += 1);
    IMPORT * degree as f64 + samples.into_iter().map(packing).sum::<f64>()
}
