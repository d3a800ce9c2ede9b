//! The way down from slots to the torus form, where each value is one coefficient.
//!
//! Decoding is an FFT: a bit reversal, then log₂ n layers of butterflies with three diagonals
//! each. Applying the layers alone puts slot j in coefficient reverse(j). Neighbouring layers are
//! multiplied together, to trade levels for diagonals (Chen, Chillotti and Song).

use std::f64::consts::TAU;

use num_complex::Complex64;

use crate::encoder::powers_of_five;
use crate::evaluator::require_levels;
use crate::{Diagonals, Engine, Error, Evaluator, LinearTransform, Parameters, Result, Value};

/// A stage of more layers than this has too many diagonals to hold.
const MAX_LAYERS_PER_LEVEL: u32 = 8;

/// Moves every slot into a coefficient of the phase.
#[derive(Debug)]
pub struct SlotsToCoefficients {
    log_slots: u32,
    stages: Vec<LinearTransform>,
}

impl SlotsToCoefficients {
    /// The transform in `levels` stages, which also multiplies by a positive `gain`.
    pub fn new(parameters: &Parameters, levels: usize, gain: f64) -> Result<Self> {
        let log_slots = parameters.slots().ilog2();
        let allowed = log_slots.div_ceil(MAX_LAYERS_PER_LEVEL) as usize..=log_slots as usize;
        if !allowed.contains(&levels) {
            let message =
                format!("slots-to-coefficients takes {allowed:?} levels here, not {levels}");
            return Err(Error::Invalid(message));
        } else if !(gain > 0.0 && gain.is_finite()) {
            return Err(Error::Invalid(format!(
                "the gain {gain} is not a positive number"
            )));
        }
        let boundary = |stage: usize| stage * log_slots as usize / levels;
        let stages = (0..levels).map(|stage| {
            let mut matrix = Diagonals::new(parameters);
            matrix.add(0, &vec![gain.powf(1.0 / levels as f64); parameters.slots()])?;
            for layer in boundary(stage)..boundary(stage + 1) {
                matrix = butterflies(parameters, 1 << layer)?.after(&matrix);
            }
            LinearTransform::new(parameters, matrix)
        });
        Ok(Self {
            log_slots,
            stages: stages.collect::<Result<_>>()?,
        })
    }

    /// The levels that this takes.
    pub fn depth(&self) -> usize {
        self.stages.len()
    }

    /// The coefficient that gets the real part of `slot`. The imaginary part goes N/2 further.
    pub fn coefficient_of(&self, slot: usize) -> usize {
        slot.reverse_bits() >> (usize::BITS - self.log_slots)
    }

    /// A value whose coefficients, divided by its scale, are the slots of x times the gain.
    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        require_levels(self.depth(), x.level())?;
        (self.stages.iter()).try_fold(x.clone(), |x, stage| stage.apply(evaluator, &x))
    }
}

/// (u, v) ↦ (u + w·v, u − w·v) for slots `gap` apart.
fn butterflies(parameters: &Parameters, gap: usize) -> Result<Diagonals> {
    let root = |power: usize| Complex64::cis(TAU * power as f64 / (8 * gap) as f64);
    let roots: Vec<Complex64> = powers_of_five(8 * gap).take(gap).map(root).collect();
    let mut matrix = Diagonals::new(parameters);
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    for (part, offset) in [0, gap as isize, -(gap as isize)].into_iter().enumerate() {
        let entry = |j: usize| match roots[j % gap] {
            w if j & gap == 0 => [one, w, zero][part],
            w => [-w, zero, one][part],
        };
        matrix.add(
            offset,
            &(0..parameters.slots()).map(entry).collect::<Vec<_>>(),
        )?;
    }
    Ok(matrix)
}
