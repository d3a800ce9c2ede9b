//! What decryption does before it lets a result out.
//!
//! A raw CKKS decryption shows the ciphertext's noise, and with it the key (Li and Micciancio).
//! So a result is flooded with noise at least eight times its own, and rounded. This is hygiene,
//! not a proof.

use chimera_torus::{Sampler, noise};
use num_complex::Complex64;

use crate::{Error, Parameters, Result};

/// A precision: results are within 2^-bits of what was computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bits(pub i32);

const FLOOD_OVER_OWN_NOISE: f64 = 8.0;
const TOLERANCE_OVER_FLOOD: f64 = 8.0;

/// Releases real parts. The imaginary parts of a real result are noise alone, which measures it.
pub(crate) fn reals(
    slots: &[Complex64],
    (parameters, level): (&Parameters, usize),
    precision: Bits,
    sampler: &mut Sampler,
) -> Result<Vec<f64>> {
    let measured =
        (slots.iter().map(|slot| slot.im * slot.im).sum::<f64>() / slots.len() as f64).sqrt();
    let own = if measured.is_nan() {
        f64::INFINITY
    } else {
        measured
    };
    let values = slots.iter().map(|slot| slot.re);
    flood(
        values.collect(),
        own.max(rounding_noise(parameters, level)),
        precision,
        sampler,
    )
}

/// Releases complex slots, whose own noise is only known to be at least one rounding's.
pub(crate) fn complex(
    slots: &[Complex64],
    (parameters, level): (&Parameters, usize),
    precision: Bits,
    sampler: &mut Sampler,
) -> Result<Vec<Complex64>> {
    let parts = slots.iter().flat_map(|slot| [slot.re, slot.im]).collect();
    let parts = flood(parts, rounding_noise(parameters, level), precision, sampler)?;
    Ok(parts
        .chunks(2)
        .map(|pair| Complex64::new(pair[0], pair[1]))
        .collect())
}

fn rounding_noise(parameters: &Parameters, level: usize) -> f64 {
    parameters.slot_noise(noise::rounding(parameters.ring().degree()), level)
}

fn flood(
    mut values: Vec<f64>,
    own: f64,
    Bits(asked): Bits,
    sampler: &mut Sampler,
) -> Result<Vec<f64>> {
    let available = -(own * FLOOD_OVER_OWN_NOISE * TOLERANCE_OVER_FLOOD)
        .log2()
        .ceil();
    if f64::from(asked) > available {
        return Err(Error::PrecisionUnavailable {
            asked,
            available: available.max(0.0) as i32,
        });
    }
    // Six deviations of flooding and half a step of rounding stay within the tolerance.
    let tolerance = (-f64::from(asked.max(-1000))).exp2();
    let (deviation, step) = (tolerance / TOLERANCE_OVER_FLOOD, tolerance / 2.0);
    let normals = sampler.normals(values.len());
    for (value, normal) in values.iter_mut().zip(normals.iter()) {
        // Adding zero turns −0 into 0, whose sign would tell a bit of the noise.
        *value = ((*value + deviation * normal) / step).round() * step + 0.0;
    }
    Ok(values)
}
