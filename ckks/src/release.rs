//! What decryption does before it lets a result out.
//!
//! A raw CKKS decryption shows the ciphertext's noise, and with it the key (Li and Micciancio).
//! So a result is flooded with noise at least eight times its own, and rounded. This is hygiene,
//! not a proof.

use chimera_torus::ring::Coefficients;
use chimera_torus::{Sampler, noise};
use num_complex::Complex64;

use crate::{Error, Parameters, Result};

/// A precision: results are within 2^-bits of what was computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bits(pub i32);

impl Bits {
    /// Releases within 2^-bits. A refusal names these bits, even those that no double holds.
    pub(crate) fn release<T>(self, within: impl FnOnce(f64) -> Result<T>) -> Result<T> {
        let Self(asked) = self;
        within((-f64::from(asked.clamp(-1000, 1000))).exp2()).map_err(|error| match error {
            Error::PrecisionUnavailable { available, .. } => {
                Error::PrecisionUnavailable { asked, available }
            }
            other => other,
        })
    }
}

const FLOOD_OVER_OWN_NOISE: f64 = 8.0;
const TOLERANCE_OVER_FLOOD: f64 = 8.0;
/// The flood is cut at this many deviations. Rounding takes two more, and the last is left for the
/// ciphertext's own noise.
const FLOOD_CUT: f64 = 5.0;

/// Releases real parts. The imaginary parts of a real result are noise alone, which measures it.
pub(crate) fn reals(
    slots: &[Complex64],
    (parameters, level): (&Parameters, usize),
    tolerance: f64,
    sampler: &mut Sampler,
) -> Result<Vec<f64>> {
    let least = least_noise(slots, parameters, level)?;
    let measured =
        (slots.iter().map(|slot| slot.im * slot.im).sum::<f64>() / slots.len() as f64).sqrt();
    let values = slots.iter().map(|slot| slot.re);
    flood(values.collect(), measured.max(least), tolerance, sampler)
}

/// Releases complex slots, whose own noise is only known to be at least one rounding's.
pub(crate) fn complex(
    slots: &[Complex64],
    (parameters, level): (&Parameters, usize),
    tolerance: f64,
    sampler: &mut Sampler,
) -> Result<Vec<Complex64>> {
    let least = least_noise(slots, parameters, level)?;
    let parts = slots.iter().flat_map(|slot| [slot.re, slot.im]).collect();
    let parts = flood(parts, least, tolerance, sampler)?;
    Ok(parts
        .chunks(2)
        .map(|pair| Complex64::new(pair[0], pair[1]))
        .collect())
}

/// The noise of one rounding, or of the doubles that hold the slots. Refuses an overflow.
///
/// Coefficients wrap in conjugate pairs, so a real result that overflowed is still real. What gives
/// it away is that the wrapped coefficients sum to slots beyond the level's capacity.
fn least_noise(slots: &[Complex64], parameters: &Parameters, level: usize) -> Result<f64> {
    let sizes = slots.iter().map(|slot| slot.norm_sqr().sqrt());
    let capacity = parameters
        .capacity(level)
        .min(Coefficients::MAX_BITS.exp2());
    if !sizes.clone().all(|size| size < capacity / 2.0) {
        return Err(Error::Overflow { level });
    }
    let rounding = parameters.slot_noise(noise::rounding(parameters.ring().degree()), level);
    Ok(rounding.max(sizes.fold(0.0, f64::max) * f64::EPSILON))
}

fn flood(
    mut values: Vec<f64>,
    own: f64,
    tolerance: f64,
    sampler: &mut Sampler,
) -> Result<Vec<f64>> {
    let least = own * FLOOD_OVER_OWN_NOISE * TOLERANCE_OVER_FLOOD;
    if !(tolerance > 0.0 && tolerance.is_finite()) {
        return Err(Error::Invalid(format!(
            "the tolerance {tolerance:e} is not a positive number"
        )));
    } else if tolerance < least {
        return Err(Error::PrecisionUnavailable {
            asked: -tolerance.log2().floor() as i32,
            available: -least.log2().ceil() as i32,
        });
    }
    let (deviation, step) = (tolerance / TOLERANCE_OVER_FLOOD, tolerance / 2.0);
    let normals = sampler.normals(values.len());
    for (value, normal) in values.iter_mut().zip(normals.iter()) {
        let flooded = *value + deviation * normal.clamp(-FLOOD_CUT, FLOOD_CUT);
        // Adding zero turns −0 into 0, whose sign would tell a bit of the noise.
        *value = (flooded / step).round() * step + 0.0;
    }
    Ok(values)
}
