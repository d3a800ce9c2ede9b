//! Between the slots and the torus form, where each value is one coefficient.
//!
//! Decoding is an FFT: a bit reversal, then log₂ n layers of butterflies with three diagonals
//! each. Applying the layers alone puts slot j in coefficient reverse(j), and undoing them brings
//! it back. Neighbouring layers are multiplied together, to trade levels for diagonals (Chen,
//! Chillotti and Song).

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex64;

use super::Periodic;
use crate::encoder::powers_of_five;
use crate::evaluator::require_levels;
use crate::{Diagonals, Engine, Error, Evaluator, LinearTransform, Parameters, Result, Value};

/// A stage of more layers than this has too many diagonals to hold.
const MAX_LAYERS_PER_LEVEL: u32 = 8;

/// Which way a transform goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    ToCoefficients,
    ToSlots,
}

/// The layers of each stage, in the order in which they are applied.
///
/// The widest butterflies wrap around, which halves their diagonals, but those are the only ones
/// that do not repeat. So that stage gets a spare layer on the way down, where diagonals are small,
/// and gives one up on the way back.
pub(crate) fn stage_layers(log_slots: u32, stages: usize, direction: Direction) -> Vec<Range<u32>> {
    let stages = stages as u32;
    let spare = u32::from(direction == Direction::ToSlots) * (stages - 1);
    let boundary = |stage: u32| (stage * log_slots + spare) / stages;
    let layers = (0..stages).map(|stage| boundary(stage)..boundary(stage + 1));
    match direction {
        Direction::ToCoefficients => layers.collect(),
        Direction::ToSlots => layers.rev().collect(),
    }
}

/// Some layers times a gain, for vectors that repeat every `cycle` slots.
pub(crate) fn stage(
    cycle: usize,
    layers: Range<u32>,
    direction: Direction,
    gain: f64,
) -> Diagonals {
    let identity = Diagonals::scaling(cycle, Periodic::new(vec![gain.into()]));
    // Starting from the narrowest keeps the periods short for longest.
    layers.fold(identity, |matrix, layer| {
        let butterflies = butterflies(cycle, 1 << layer, direction);
        match direction {
            Direction::ToCoefficients => butterflies.after(&matrix),
            Direction::ToSlots => matrix.after(&butterflies),
        }
    })
}

/// (u, v) ↦ (u + w·v, u − w·v) for slots `gap` apart, or its inverse.
fn butterflies(cycle: usize, gap: usize, direction: Direction) -> Diagonals {
    let root = |power: usize| Complex64::cis(TAU * power as f64 / (8 * gap) as f64);
    let roots: Vec<Complex64> = powers_of_five(8 * gap).take(gap).map(root).collect();
    let mut matrix = Diagonals::on_cycle(cycle);
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    for (part, offset) in [0, gap as isize, -(gap as isize)].into_iter().enumerate() {
        let entry = |j: usize| match (direction, j < gap, roots[j % gap]) {
            (Direction::ToCoefficients, true, w) => [one, w, zero][part],
            (Direction::ToCoefficients, false, w) => [-w, zero, one][part],
            (Direction::ToSlots, true, _) => [one, one, zero][part] / 2.0,
            (Direction::ToSlots, false, w) => [-w, zero, w][part].conj() / 2.0,
        };
        matrix.accumulate(offset, Periodic::from_fn(2 * gap, entry));
    }
    matrix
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
            log_slots: u32,
            stages: Stages,
        }

        impl $name {
            /// The transform in `levels` stages, which also multiplies by a positive `gain`.
            pub fn new(parameters: &Parameters, levels: usize, gain: f64) -> Result<Self> {
                Ok(Self {
                    log_slots: parameters.slots().ilog2(),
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
                slot.reverse_bits() >> (usize::BITS - self.log_slots)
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
