//! Slots-to-coefficients with a gain.
//!
//! A value v at level 0 is the torus point v/capacity, so the gain puts the slots wherever they are
//! wanted.

use std::sync::Arc;

use chimera_ckks::{Engine, Evaluator, Parameters, SlotsToCoefficients, Value};

use crate::noise::Noise;
use crate::{Result, TorusForm};

/// The size of a way down. Cheap to make, so that its noise can be judged before it is built.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub parameters: Parameters,
    /// The levels that it takes.
    pub depth: usize,
    pub gain: f64,
    /// So many reals that repeat through the slots, laid out as in BFV. By default, every slot.
    pub side_by_side: Option<usize>,
}

impl Shape {
    /// The point at which an input of 1 arrives.
    pub fn turns(&self) -> f64 {
        self.gain / self.parameters.capacity(0)
    }
}

/// A [`Shape`] with its matrices.
pub(crate) struct Transform {
    pub shape: Shape,
    stages: SlotsToCoefficients,
    /// The coefficient that each slot goes to.
    pub coefficients: Arc<[usize]>,
}

impl Transform {
    pub fn new(shape: Shape) -> Result<Self> {
        let (parameters, depth, gain) = (&shape.parameters, shape.depth, shape.gain);
        let stages = match shape.side_by_side {
            Some(values) => SlotsToCoefficients::side_by_side(parameters, values, depth, gain)?,
            None => SlotsToCoefficients::new(parameters, depth, gain)?,
        };
        let slots = 0..shape.side_by_side.unwrap_or(parameters.slots());
        Ok(Self {
            coefficients: slots.map(|slot| stages.coefficient_of(slot)).collect(),
            shape,
            stages,
        })
    }

    /// Encodes the matrices, which the first use otherwise does.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>) -> Result<()> {
        Ok(self.stages.prepare(evaluator, self.shape.depth)?)
    }

    /// Takes x down, as a form with the factor and the noise that the caller has worked out.
    pub fn apply<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        factor: f64,
        noise: Noise,
    ) -> Result<TorusForm<E>> {
        let x = evaluator.lower(x, self.shape.depth)?;
        Ok(TorusForm {
            value: self.stages.apply(evaluator, &x)?,
            coefficients: Arc::clone(&self.coefficients),
            factor,
            noise,
            exact_in_bfv: false,
        })
    }
}
