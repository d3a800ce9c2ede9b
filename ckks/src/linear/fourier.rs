//! Between complex slots and the torus form, where each value is one coefficient.

use std::f64::consts::TAU;
use std::ops::Range;

use chimera_torus::linear::fourier;
pub(crate) use chimera_torus::linear::fourier::{Direction, stage_layers};
use num_complex::Complex64;

use super::Matrix;
use crate::evaluator::require_levels;
use crate::{Engine, Error, Evaluator, LinearTransform, Parameters, Result, Value};

/// A stage of more layers than this has too many diagonals to hold.
const MAX_LAYERS_PER_LEVEL: u32 = 8;

/// Some layers of butterflies times a gain, for vectors that repeat every `cycle` slots.
pub(crate) fn stage(cycle: usize, layers: Range<u32>, direction: Direction, gain: f64) -> Matrix {
    let gain = match direction {
        Direction::ToCoefficients => gain,
        Direction::ToSlots => gain / (layers.len() as f64).exp2(),
    };
    let root = |power: usize, order: usize| Complex64::cis(TAU * power as f64 / order as f64);
    fourier::stage(cycle, layers, direction, gain.into(), root)
}

/// Transforms that are applied one after another.
#[derive(Debug)]
pub(crate) struct Stages(pub Vec<LinearTransform>);

impl Stages {
    fn on_all_slots(
        parameters: &Parameters,
        levels: usize,
        gain: f64,
        direction: Direction,
    ) -> Result<Self> {
        let (slots, log_slots) = (parameters.slots(), parameters.slots().ilog2());
        let allowed = log_slots.div_ceil(MAX_LAYERS_PER_LEVEL) as usize..=log_slots as usize;
        if !allowed.contains(&levels) {
            let message = format!("this transform takes {allowed:?} levels here, not {levels}");
            return Err(Error::Invalid(message));
        } else if !(gain > 0.0 && gain.is_finite()) {
            return Err(Error::Invalid(format!(
                "the gain {gain} is not a positive number"
            )));
        }
        let gain = gain.powf(1.0 / levels as f64);
        let stages = stage_layers(log_slots, levels, direction).into_iter();
        let matrices = stages.map(|layers| stage(slots, layers, direction, gain));
        Ok(Self(
            matrices
                .map(|matrix| LinearTransform::of(parameters, matrix))
                .collect(),
        ))
    }

    /// Prepares every stage for an input at `level`.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>, level: usize) -> Result<()> {
        require_levels(self.0.len(), level)?;
        (self.0.iter().enumerate()).try_for_each(|(i, stage)| stage.prepare(evaluator, level - i))
    }

    pub fn apply_batch<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        inputs: Vec<Value<E>>,
    ) -> Result<Vec<Value<E>>> {
        self.0.iter().try_fold(inputs, |inputs, stage| {
            stage.apply_batch(evaluator, &inputs.iter().collect::<Vec<_>>())
        })
    }
}

macro_rules! transform {
    ($(#[$doc:meta])* $name:ident, $direction:ident, $result:literal) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name {
            degree: usize,
            stages: Stages,
        }

        impl $name {
            /// The transform in `levels` stages, which also multiplies by a positive `gain`.
            pub fn new(parameters: &Parameters, levels: usize, gain: f64) -> Result<Self> {
                Ok(Self {
                    degree: parameters.ring().degree(),
                    stages: Stages::on_all_slots(parameters, levels, gain, Direction::$direction)?,
                })
            }

            /// The levels that this takes.
            pub fn depth(&self) -> usize {
                self.stages.0.len()
            }

            /// The coefficient that goes with the real part of `slot`. That of the imaginary part
            /// is N/2 further.
            pub fn coefficient_of(&self, slot: usize) -> usize {
                fourier::coefficient_of(slot, self.degree)
            }

            #[doc = $result]
            pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
                self.stages.prepare(evaluator, x.level())?;
                Ok(self.stages.apply_batch(evaluator, vec![x.clone()])?.remove(0))
            }
        }
    };
}

transform! {
    /// Moves every slot into a coefficient of the phase.
    SlotsToCoefficients, ToCoefficients,
    "A value whose coefficients, divided by its scale, are the slots of x times the gain."
}

transform! {
    /// Moves every coefficient of the phase into a slot.
    CoefficientsToSlots, ToSlots,
    "A value whose slots are the coefficients of x, divided by its scale, times the gain."
}
