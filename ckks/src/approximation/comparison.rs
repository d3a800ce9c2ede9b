//! The functions of two operands, which are functions of their difference.

use std::ops::RangeInclusive;

use super::Approximation;
use super::request::Request;
use crate::{Bits, Engine, Evaluator, Parameters, Result, Value};

/// A function of two values in one range: [`Approximation::compare`] or [`Approximation::max`].
#[derive(Clone, Debug)]
pub struct Comparison {
    of_difference: Approximation,
    /// max(x, y) = y + relu(x − y).
    adds_y: bool,
}

impl Approximation {
    /// 1 where x ≥ y + `gap`, and 0 where x ≤ y − `gap`. In between it rises, through ½ at a tie.
    pub fn compare(range: RangeInclusive<f64>, gap: f64, precision: Bits) -> Result<Comparison> {
        let Request { low, high, .. } = Request::new(range, precision)?;
        let step = Self::jump(Request::new(low - high..=high - low, precision)?, gap, true)?;
        Ok(Comparison::new(step, false))
    }

    /// The larger of x and y, however close they are.
    pub fn max(range: RangeInclusive<f64>, precision: Bits) -> Result<Comparison> {
        let request = Request::new(range, precision)?;
        request.relative_goal(request.bound())?;
        let width = request.high - request.low;
        let mut relu = Self::relu(-width..=width, precision)?;
        relu.profile.size = request.bound();
        relu.profile.add_operand(request.bound());
        Ok(Comparison::new(relu, true))
    }
}

impl Comparison {
    fn new(mut of_difference: Approximation, adds_y: bool) -> Self {
        // The noise of two operands, and of bringing one down to the other's level.
        of_difference.profile.gains[0] *= 3.0;
        Self {
            of_difference,
            adds_y,
        }
    }

    /// The levels that [`Self::evaluate`] takes from the lower operand.
    pub fn depth(&self) -> usize {
        self.of_difference.depth()
    }

    /// See [`Approximation::multiplications`].
    pub fn multiplications(&self) -> usize {
        self.of_difference.multiplications()
    }

    /// See [`Approximation::error`].
    pub fn error(&self) -> f64 {
        self.of_difference.error()
    }

    /// The value in the clear, without noise.
    pub fn at(&self, x: f64, y: f64) -> f64 {
        self.of_difference.at(x - y) + if self.adds_y { y } else { 0.0 }
    }

    /// See [`Approximation::check`].
    pub fn check(&self, parameters: &Parameters, level: usize) -> Result<()> {
        self.of_difference.check(parameters, level)
    }

    /// The function of every pair of slots. See [`Approximation::evaluate`].
    pub fn evaluate<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        y: &Value<E>,
    ) -> Result<Value<E>> {
        let result = self.of_difference.run(evaluator, x, Some(y))?;
        match self.adds_y {
            true => evaluator.add(&result, y),
            false => Ok(result),
        }
    }
}
