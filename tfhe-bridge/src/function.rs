//! Functions for [`crate::Hub::look_up`].

use std::ops::RangeInclusive;

use crate::grid::checked_step;
use crate::{Error, Grid, IntegerTable, Result};

/// Any function, tabulated from one grid to another of up to 16 bits each.
#[derive(Debug)]
pub struct Function {
    pub(crate) table: IntegerTable,
    pub(crate) input: Grid,
    pub(crate) step: f64,
}

impl Function {
    /// f at each value of the grid, rounded to the nearest multiple of `step`.
    pub fn new(f: impl Fn(f64) -> f64, input: &Grid, step: f64) -> Result<Self> {
        let (step, first) = (checked_step(step)?, *input.range().start());
        input.width()?;
        let entry = |k: i64| {
            let (x, y) = (k as f64 * input.step(), f(k as f64 * input.step()));
            (y.is_finite().then(|| (y / step).round() as i64)).ok_or(Error::NotFiniteAt { x })
        };
        let entries = input.range().map(entry).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            table: IntegerTable::new(input.range(), |k| entries[(k - first) as usize])?,
            input: input.clone(),
            step,
        })
    }

    /// A function of the integers in a range.
    pub fn of_integers(f: impl Fn(i64) -> i64, input: RangeInclusive<i64>) -> Result<Self> {
        Self::new(|x| f(x as i64) as f64, &Grid::integers(input)?, 1.0)
    }

    /// The natural logarithm, on a grid whose every value is positive.
    pub fn ln(input: &Grid, step: f64) -> Result<Self> {
        Self::new(f64::ln, input, step)
    }

    /// 1/(1 + e^−x).
    pub fn sigmoid(input: &Grid, step: f64) -> Result<Self> {
        Self::new(|x| (1.0 + (-x).exp()).recip(), input, step)
    }

    /// The table on the integers that stand for the values.
    pub fn table(&self) -> &IntegerTable {
        &self.table
    }
}
