//! The periodic function of a bit: 0 near the integers, and 1 halfway between them.
//!
//! With c = cos 2πx, it is ½ + (c³ − 3c)/4, which is flat at c = ±1. An error d in c reaches the
//! result as 3d²/4, so the cosine needs only half of the precision, and small scales.

use super::budget::Budget;
use super::sine::Sine;
use crate::polynomial::Batch;
use crate::{Algebra, Engine, Result, Value};

#[derive(Debug)]
pub(super) struct Parity(Sine);

/// With u = a·c, the cubic is u·(u² − 3a²).
fn amplitude() -> f64 {
    0.25f64.cbrt()
}

/// What the cosine may be off by: at that, the cubic is off by a third of the budget.
pub(super) fn coarse(budget: Budget) -> Budget {
    let error = amplitude() * budget.error.sqrt() / 1.5;
    Budget { error, ..budget }
}

impl Parity {
    /// The cheapest circuit that is close enough, if there is one.
    pub fn new(budget: Budget) -> Option<Self> {
        Sine::cosine(amplitude(), coarse(budget)).map(Self)
    }

    /// log₂ of the scale of each level above the result's, up to that of t.
    pub fn scale_bits(&self, budget: Budget) -> Vec<f64> {
        // The level under u holds u² and u, whose roundings count in full.
        let cubic = [budget.scale_bits(1.0), coarse(budget).scale_bits(1.0)];
        [&cubic[..], &self.0.scale_bits(coarse(budget))].concat()
    }

    /// The bit of each x/K.
    pub fn evaluate<E: Engine>(
        &self,
        batch: &Batch<E>,
        points: &Vec<Value<E>>,
    ) -> Result<Vec<Value<E>>> {
        let u = self.0.evaluate(batch, points, false)?;
        let factor = batch.add_constant(&batch.mul(&u, &u)?, -3.0 * amplitude().powi(2))?;
        batch.add_constant(&batch.mul(&u, &factor)?, 0.5)
    }
}
