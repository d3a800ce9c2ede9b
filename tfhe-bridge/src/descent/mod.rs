//! The way down from CKKS slots to the torus form.
//!
//! A value v at level 0 is the torus point v/capacity, so slots-to-coefficients with a gain puts
//! the slots wherever they are wanted. The whole part of that gain is applied first, where it
//! costs no level and amplifies none of the roundings that follow.

mod form;
mod noise;

use std::sync::Arc;

use chimera_ckks::{Engine, Evaluator, Parameters, SlotsToCoefficients, Value};

pub use form::TorusForm;
pub(crate) use noise::{Noise, export_variance};

use crate::{Error, Result};

/// A stage of more butterfly layers needs gigabytes of diagonals in the rings that would have it.
const MAX_LAYERS_PER_LEVEL: u32 = 7;

/// The levels that the way down takes. One would need too many rotations in any ring.
pub(crate) fn depth(log_degree: u32) -> usize {
    (log_degree.saturating_sub(1).div_ceil(MAX_LAYERS_PER_LEVEL) as usize).max(2)
}

/// How values of up to `bound` in size reach torus points of up to `reach`. Cheap to make, so
/// that its noise can be judged before the transform is built.
#[derive(Debug)]
pub(crate) struct Scaling {
    parameters: Parameters,
    depth: usize,
    bound: f64,
    reach: f64,
    /// The gain is `whole`·`rest`.
    whole: i32,
    rest: f64,
}

impl Scaling {
    pub fn new(parameters: &Parameters, bound: f64, reach: f64) -> Result<Self> {
        if !(bound > 0.0 && bound.is_finite()) {
            return Err(Error::InvalidBound { bound });
        }
        let depth = depth(parameters.ring().log_degree());
        require_levels(depth, parameters.levels())?;
        let gain = reach * parameters.capacity(0) / bound;
        let whole = (gain as i32).max(1);
        Ok(Self {
            parameters: parameters.clone(),
            depth,
            bound,
            reach,
            whole,
            rest: gain / f64::from(whole),
        })
    }

    /// The noise for an input at the level that suits it best.
    pub fn least_noise(&self) -> Result<Noise> {
        let levels = self.depth + 1..=self.parameters.levels();
        levels
            .into_iter()
            .try_fold(self.noise(self.depth)?, |best, level| {
                let order = |a: &Noise, b: &Noise| a.tail_variance().total_cmp(&b.tail_variance());
                Ok(std::cmp::min_by(best, self.noise(level)?, order))
            })
    }
}

/// A [`Scaling`] with its transform.
pub(crate) struct Descent {
    scaling: Scaling,
    transform: SlotsToCoefficients,
    /// The coefficient that each slot goes to.
    coefficients: Arc<[usize]>,
}

impl Descent {
    pub fn new(scaling: Scaling) -> Result<Self> {
        let transform = SlotsToCoefficients::new(&scaling.parameters, scaling.depth, scaling.rest)?;
        let slots = 0..scaling.parameters.slots();
        Ok(Self {
            coefficients: slots.map(|slot| transform.coefficient_of(slot)).collect(),
            scaling,
            transform,
        })
    }

    pub fn bound(&self) -> f64 {
        self.scaling.bound
    }

    /// The noise that [`Self::apply`] would leave on x.
    pub fn noise<E: Engine>(&self, x: &Value<E>) -> Result<Noise> {
        self.scaling.parameters.check_same(x.parameters())?;
        require_levels(self.scaling.depth, x.level())?;
        self.scaling.noise(x.level())
    }

    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<TorusForm<E>> {
        let (scaling, noise) = (&self.scaling, self.noise(x)?);
        let x = evaluator.lower(&evaluator.mul_integer(x, scaling.whole)?, scaling.depth)?;
        Ok(TorusForm {
            value: evaluator.rescale(&self.transform.apply(evaluator, &x)?)?,
            coefficients: Arc::clone(&self.coefficients),
            bound: scaling.bound,
            reach: scaling.reach,
            noise,
        })
    }
}

fn require_levels(needed: usize, available: usize) -> Result<()> {
    if needed <= available {
        Ok(())
    } else {
        Err(chimera_ckks::Error::TooFewLevels { needed, available }.into())
    }
}
