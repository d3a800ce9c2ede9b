//! Which values a vector holds, and the step to which they are rounded on a bridge.

use std::ops::RangeInclusive;

use crate::{Error, Result, Width};

/// Values pass through doubles, and through plaintexts of 40 bits.
const MAX_SIZE: f64 = (1u64 << 30) as f64;
const STEPS: RangeInclusive<f64> = 1.0 / (1u64 << 20) as f64..=(1u64 << 20) as f64;

/// The multiples of a step within a range. In BFV and TFHE, the integer k stands for k·step.
///
/// The server cannot see a value outside the range, whose result is arbitrary.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    integers: RangeInclusive<i64>,
    step: f64,
}

impl Grid {
    /// A real this many steps from halfway between two integers, or nearer, may round to either.
    /// Its own error comes on top, and counts as at least 2^-19.
    pub const DOUBT: f64 = 0.1;

    /// Reals in a range, rounded to the nearest multiple of `step`, which is from 2^-20 to 2^20.
    pub fn new(range: RangeInclusive<f64>, step: f64) -> Result<Self> {
        let ((start, end), step) = (range.into_inner(), checked_step(step)?);
        if !(start <= end && start.abs().max(end.abs()) <= MAX_SIZE) {
            return Err(Error::InvalidRange { start, end });
        }
        let integer = |x: f64, doubt: f64| (x / step + doubt).round() as i64;
        Ok(Self {
            integers: integer(start, -Self::DOUBT)..=integer(end, Self::DOUBT),
            step,
        })
    }

    /// The integers in a range.
    pub fn integers(range: RangeInclusive<i64>) -> Result<Self> {
        Self::new(*range.start() as f64..=*range.end() as f64, 1.0)
    }

    /// The integers in a range, as multiples of `step`.
    pub(crate) fn multiples(integers: RangeInclusive<i64>, step: f64) -> Result<Self> {
        let step = checked_step(step)?;
        Ok(Self { integers, step })
    }

    /// The distance between neighbours.
    pub fn step(&self) -> f64 {
        self.step
    }

    /// The integers that stand for the values.
    pub fn range(&self) -> RangeInclusive<i64> {
        self.integers.clone()
    }

    /// The type that holds them, which must have at most 16 bits to cross a bridge.
    pub fn width(&self) -> Result<Width> {
        Width::covering(self.range())
    }

    /// Extended, if need be, to reach zero.
    pub(crate) fn with_zero(&self) -> Self {
        let (start, end) = self.range().into_inner();
        Self {
            integers: start.min(0)..=end.max(0),
            ..*self
        }
    }

    /// The largest size of an integer.
    pub(crate) fn size(&self) -> i64 {
        self.integers.start().abs().max(self.integers.end().abs())
    }

    /// An integer near the middle, and the grid less that.
    pub(crate) fn centred(&self) -> (i64, Self) {
        let (start, end) = self.range().into_inner();
        let middle = start.midpoint(end);
        let integers = start - middle..=end - middle;
        (middle, Self { integers, ..*self })
    }

    /// The largest difference of two.
    pub(crate) fn spread(&self) -> i64 {
        self.integers.end() - self.integers.start()
    }
}

pub(crate) fn checked_step(step: f64) -> Result<f64> {
    (STEPS.contains(&step))
        .then_some(step)
        .ok_or(Error::InvalidStep { step })
}
