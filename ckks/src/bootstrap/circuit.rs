//! The steps of a bootstrap, on any engine.

use super::{Bootstrap, Values, joined, refs};
use crate::{Engine, Evaluator, Result, SlotMap, Value};

/// x times an integer of any size, at the same level.
fn times<E: Engine>(evaluator: &Evaluator<E>, x: &Value<E>, factor: f64) -> Value<E> {
    x.with(evaluator.engine.mul_constant(x.data(), factor, 1.0))
}

impl Bootstrap {
    /// Each function of each input, for at least one input.
    pub(super) fn run<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        inputs: &[&Value<E>],
    ) -> Result<Vec<Values<E>>> {
        // Multiplying comes before lowering, whose rounding is then that much smaller.
        let entering = |x: &Value<E>, factor: f64| {
            evaluator.lower(
                &times(evaluator, x, self.boost * factor),
                self.input_level(),
            )
        };
        let entered = inputs.iter().map(|x| entering(x, 1.0));
        let first = self.pass(evaluator, entered.collect::<Result<_>>()?)?;
        let Some(shrink) = self.ascent.design.shrink else {
            return Ok(first);
        };
        // The second pass corrects no imaginary part, so a real result must lose its own.
        let real = self.ascent.design.real;
        let factor = if real { shrink / 2.0 } else { shrink };
        let mut coarse: Values<E> = first
            .iter()
            .map(|y| times(evaluator, &y[0], factor))
            .collect();
        if real {
            coarse = plus_conjugates(evaluator, &coarse)?;
        }
        let errors = (inputs.iter().zip(&coarse))
            .map(|(x, y)| evaluator.sub(&entering(x, shrink)?, &entering(y, shrink)?));
        let corrections = self.pass(evaluator, errors.collect::<Result<_>>()?)?;
        (coarse.iter().zip(corrections))
            .map(|(y, correction)| Ok(vec![evaluator.add(y, &correction[0])?]))
            .collect()
    }

    fn pass<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        inputs: Values<E>,
    ) -> Result<Vec<Values<E>>> {
        let count = inputs.len();
        let packed = if self.ascent.design.real {
            joined(evaluator, &plus_conjugates(evaluator, &inputs)?)?
        } else {
            inputs
        };
        let points = self.down.apply_batch(evaluator, packed)?;
        self.ascent.run(evaluator, &points, count)
    }
}

/// Twice the real part of each value.
pub(super) fn plus_conjugates<E: Engine>(
    evaluator: &Evaluator<E>,
    values: &[Value<E>],
) -> Result<Values<E>> {
    let conjugates = evaluator.map_batch(&refs(values), SlotMap::Conjugation)?;
    values
        .iter()
        .zip(&conjugates)
        .map(|(x, y)| evaluator.add(x, y))
        .collect()
}
