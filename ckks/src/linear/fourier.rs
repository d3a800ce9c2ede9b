//! Between complex slots and the torus form, where each value is one coefficient.

use std::f64::consts::TAU;
use std::ops::Range;

use chimera_torus::linear::fourier;
pub(crate) use chimera_torus::linear::fourier::{Direction, stage_layers};
use num_complex::Complex64;

use super::{Matrix, Periodic};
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

/// The matrix with each row multiplied by its factor.
pub(crate) fn scaled(matrix: &Matrix, factors: Periodic) -> Matrix {
    Matrix::scaling(matrix.cycle(), factors).after(matrix)
}

/// The first `log_slots` layers in `levels` stages, which share a positive gain.
fn matrices(
    parameters: &Parameters,
    (log_slots, levels): (u32, usize),
    gain: f64,
    direction: Direction,
) -> Result<Vec<Matrix>> {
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
    Ok(stages
        .map(|layers| stage(parameters.slots(), layers, direction, gain))
        .collect())
}

/// Transforms that are applied one after another.
#[derive(Debug)]
pub(crate) struct Stages(pub Vec<LinearTransform>);

impl Stages {
    pub fn of(parameters: &Parameters, matrices: Vec<Matrix>) -> Self {
        let scheduled = |matrix| LinearTransform::of(parameters, matrix);
        Self(matrices.into_iter().map(scheduled).collect())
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
            /// How many slots have their real parts in the lower half of the coefficients.
            real_parts: usize,
            stages: Stages,
        }

        impl $name {
            /// The transform in `levels` stages, which also multiplies by a positive `gain`.
            pub fn new(parameters: &Parameters, levels: usize, gain: f64) -> Result<Self> {
                let split = (parameters.slots().ilog2(), levels);
                let matrices = matrices(parameters, split, gain, Direction::$direction)?;
                Ok(Self {
                    degree: parameters.ring().degree(),
                    real_parts: parameters.slots(),
                    stages: Stages::of(parameters, matrices),
                })
            }

            /// The levels that this takes.
            pub fn depth(&self) -> usize {
                self.stages.0.len()
            }

            /// The coefficient that goes with the real part of `slot`. That of the imaginary part
            /// is N/2 further.
            pub fn coefficient_of(&self, slot: usize) -> usize {
                let half = slot / self.real_parts % 2 * self.degree / 2;
                fourier::coefficient_of(slot % self.real_parts, self.degree) + half
            }

            /// Checks the keys, and encodes the stages for inputs at `level`.
            pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>, level: usize) -> Result<()> {
                self.stages.prepare(evaluator, level)
            }

            #[doc = $result]
            pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
                self.prepare(evaluator, x.level())?;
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

impl SlotsToCoefficients {
    /// For `values` reals that repeat through the slots, a power of two from 4 up. They go to the
    /// coefficients of the subring of that degree, as BFV's slots do, and the other coefficients
    /// get mixtures of them. Slots that do not repeat are averaged over the periods.
    pub fn side_by_side(
        parameters: &Parameters,
        values: usize,
        levels: usize,
        gain: f64,
    ) -> Result<Self> {
        if !(4..=parameters.slots()).contains(&values) || !values.is_power_of_two() {
            let message = format!("{values} is not a power of two from 4 to the number of slots");
            return Err(Error::Invalid(message));
        }
        let (half, direction) = (values / 2, Direction::ToCoefficients);
        // The subring sees the mean of the two halves, of which the second is made imaginary.
        let mut matrices = matrices(parameters, (half.ilog2(), levels), 2.0 * gain, direction)?;
        let part = |j: usize| [Complex64::ONE, Complex64::I][j / half];
        matrices[levels - 1] = scaled(&matrices[levels - 1], Periodic::from_fn(values, part));
        Ok(Self {
            degree: parameters.ring().degree(),
            real_parts: half,
            stages: Stages::of(parameters, matrices),
        })
    }
}
