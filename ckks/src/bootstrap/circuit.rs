//! The steps of a bootstrap, on any engine.

use super::design::Periodic;
use super::{Bootstrap, joined};
use crate::polynomial::Batch;
use crate::{Engine, Evaluator, Result, SlotMap, Value};

type Values<E> = Vec<Value<E>>;

fn refs<E: Engine>(values: &[Value<E>]) -> Vec<&Value<E>> {
    values.iter().collect()
}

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
        let Some(shrink) = self.design.shrink else {
            return Ok(first);
        };
        // The second pass corrects no imaginary part, so a real result must lose its own.
        let real = self.design.real;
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
        let (count, inner) = (inputs.len(), &evaluator.on(&self.ladder));
        let packed = if self.design.real {
            joined(evaluator, &plus_conjugates(evaluator, &inputs)?)?
        } else {
            inputs
        };
        let points = self.down.apply_batch(evaluator, packed)?;
        let slots = self.up.apply_batch(inner, self.raised(inner, &points)?)?;
        // Where one part is enough, the other is not made.
        let parts = if self.design.real || self.join.is_some() {
            count
        } else {
            2 * count
        };
        let by_function = self.functions(inner, self.split(inner, &slots, parts)?)?;

        let mut results = vec![Vec::new(); count];
        for values in by_function {
            for (results, value) in results.iter_mut().zip(values) {
                results.push(evaluator.value(value.data, self.output_level));
            }
        }
        Ok(results)
    }

    /// At the top of the ladder, with only the coefficients of the kept slots' subring.
    fn raised<E: Engine>(&self, inner: &Evaluator<E>, points: &[Value<E>]) -> Result<Values<E>> {
        let data: Vec<_> = points.iter().map(Value::data).collect();
        let raised = inner.engine.raise(&data, &self.base)?.into_iter();
        let mut sums: Values<E> = raised
            .map(|data| inner.value(data, self.ladder.levels()))
            .collect();
        for doubling in 0..self.design.copies().ilog2() {
            let steps = (self.design.slots << doubling) as isize;
            let rotated = inner.map_batch(&refs(&sums), SlotMap::Rotation(steps))?;
            sums =
                (sums.iter().zip(&rotated).map(|(x, y)| inner.add(x, y))).collect::<Result<_>>()?;
        }
        Ok(sums)
    }

    /// The first `count` of each value's parts, doubled: real and imaginary, unless they are packed.
    fn split<E: Engine>(
        &self,
        inner: &Evaluator<E>,
        slots: &[Value<E>],
        count: usize,
    ) -> Result<Values<E>> {
        let conjugates = inner.map_batch(&refs(slots), SlotMap::Conjugation)?;
        let parts = if self.join.is_some() { 1 } else { 2 };
        let part = |i: usize| match (&slots[i / parts], &conjugates[i / parts], i % parts) {
            (x, conjugate, 0) => inner.add(x, conjugate),
            (x, conjugate, _) => inner.mul_i(&inner.sub(conjugate, x)?),
        };
        (0..count).map(part).collect()
    }

    /// For each function, its result for each input.
    fn functions<E: Engine>(
        &self,
        inner: &Evaluator<E>,
        parts: Values<E>,
    ) -> Result<Vec<Values<E>>> {
        let (batch, apart) = (Batch(inner), !self.design.real && self.join.is_none());
        let results = match &self.design.periodic {
            Periodic::Sine(sine) => vec![sine.evaluate(&batch, &parts, apart)?],
            Periodic::Circle(circle) => {
                let results = circle.evaluate(&batch, parts)?.into_iter();
                let join = |parts: Values<E>| {
                    if apart {
                        joined(inner, &parts)
                    } else {
                        Ok(parts)
                    }
                };
                results.map(join).collect::<Result<_>>()?
            }
        };
        match &self.join {
            Some(join) => results
                .iter()
                .map(|values| join.apply_batch(inner, &refs(values)))
                .collect(),
            None => Ok(results),
        }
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
