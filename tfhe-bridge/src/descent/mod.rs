//! The way down from CKKS slots to the torus form.

mod noise;
mod transform;

use std::fmt;

use chimera_ckks::{Engine, Evaluator, Parameters, Value, require_levels};

pub(crate) use self::noise::{export_variance, rounding_variance};
pub(crate) use self::transform::{Shape, Transform};
use crate::noise::Noise;
use crate::{Error, Result, TorusForm};

/// A stage of more butterfly layers needs gigabytes of diagonals in the rings that would have it.
const MAX_LAYERS_PER_LEVEL: u32 = 7;

/// Takes every slot of any CKKS parameters to the torus form, for [`crate::Bridge::extract`]. In
/// a small ring that is far faster than through a [`crate::Hub`]. Share it between threads.
pub struct Descent {
    scaling: Scaling,
    transform: Transform,
}

/// How values of up to `bound` in size become points x·`factor`. The whole part of the gain is
/// applied first, where it costs no level and amplifies none of the roundings that follow.
pub(crate) struct Scaling {
    shape: Shape,
    pub factor: f64,
    pub bound: f64,
    whole: i32,
}

impl Scaling {
    pub fn new(parameters: &Parameters, factor: f64, bound: f64) -> Result<Self> {
        if !(bound > 0.0 && bound.is_finite()) {
            return Err(Error::InvalidBound { bound });
        }
        let depth = Descent::depth(parameters.ring().log_degree());
        require_levels(depth, parameters.levels())?;
        let gain = factor * parameters.capacity(0);
        let whole = (gain as i32).max(1);
        let shape = Shape {
            parameters: parameters.clone(),
            depth,
            gain: gain / f64::from(whole),
            side_by_side: None,
        };
        Ok(Self {
            shape,
            factor,
            bound,
            whole,
        })
    }

    pub fn parameters(&self) -> &Parameters {
        &self.shape.parameters
    }

    /// The noise for an input at `level`, from its own last rounding on.
    pub fn noise(&self, level: usize) -> Result<Noise> {
        let shape = &self.shape;
        require_levels(shape.depth, level)?;
        let mut noise = shape.noise(self.factor * self.bound, level > shape.depth)?;
        noise.rounding += rounding_variance(&shape.parameters, level) * self.factor.powi(2);
        Ok(noise)
    }
}

impl Descent {
    /// The levels that this takes in the ring of degree 2^`log_degree`: two up to 2^15, and three
    /// above. One would need too many rotations in any ring.
    pub fn depth(log_degree: u32) -> usize {
        (log_degree.saturating_sub(1).div_ceil(MAX_LAYERS_PER_LEVEL) as usize).max(2)
    }

    /// The real part x of each slot becomes the point x/`period`. No slot may be larger in size
    /// than `bound`, which sets the noise.
    pub fn new(parameters: &Parameters, period: f64, bound: f64) -> Result<Self> {
        if !(period > 0.0 && period.is_normal()) {
            return Err(Error::InvalidBound { bound: period });
        }
        Self::of(Scaling::new(parameters, period.recip(), bound)?)
    }

    pub(crate) fn of(scaling: Scaling) -> Result<Self> {
        let transform = Transform::new(scaling.shape.clone())?;
        Ok(Self { scaling, transform })
    }

    pub(crate) fn scaling(&self) -> &Scaling {
        &self.scaling
    }

    /// The form of x. A [`chimera_ckks::Traced`] run finds the rotation keys.
    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<TorusForm<E>> {
        let scaling = &self.scaling;
        scaling.shape.parameters.check_same(x.parameters())?;
        let (noise, x) = (
            scaling.noise(x.level())?,
            evaluator.mul_integer(x, scaling.whole)?,
        );
        self.transform.apply(evaluator, &x, scaling.factor, noise)
    }
}

impl fmt::Debug for Descent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Scaling { factor, bound, .. } = self.scaling;
        write!(formatter, "Descent(±{bound}, {} to a turn)", factor.recip())
    }
}
