//! How the values of a [`super::Sign`] reach the windows' part of the torus.
//!
//! The whole part of the gain is applied first, where it costs no level and amplifies none of the
//! roundings that follow.

use chimera_ckks::{Parameters, require_levels};

use super::windows::REACH;
use crate::descent::{Shape, rounding_variance};
use crate::noise::Noise;
use crate::{Error, Result};

/// A stage of more butterfly layers needs gigabytes of diagonals in the rings that would have it.
const MAX_LAYERS_PER_LEVEL: u32 = 7;

/// The levels that the way down takes. One would need too many rotations in any ring.
pub(super) fn depth(log_degree: u32) -> usize {
    (log_degree.saturating_sub(1).div_ceil(MAX_LAYERS_PER_LEVEL) as usize).max(2)
}

/// The whole part of the gain for values of up to `bound` in size, and a way down with the rest.
pub(super) fn split(parameters: &Parameters, bound: f64) -> Result<(i32, Shape)> {
    if !(bound > 0.0 && bound.is_finite()) {
        return Err(Error::InvalidBound { bound });
    }
    let depth = depth(parameters.ring().log_degree());
    require_levels(depth, parameters.levels())?;
    let gain = REACH * parameters.capacity(0) / bound;
    let whole = (gain as i32).max(1);
    let shape = Shape {
        parameters: parameters.clone(),
        depth,
        gain: gain / f64::from(whole),
        side_by_side: None,
    };
    Ok((whole, shape))
}

/// The noise for an input at `level`, from its own last rounding on.
pub(super) fn noise(shape: &Shape, bound: f64, level: usize) -> Result<Noise> {
    require_levels(shape.depth, level)?;
    let mut noise = shape.noise(REACH, level > shape.depth)?;
    noise.rounding += rounding_variance(&shape.parameters, level) * (REACH / bound).powi(2);
    Ok(noise)
}
