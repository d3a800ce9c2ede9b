//! What was asked for: a checked range and a precision.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use crate::{Bits, Error, Result};

/// The share of 2^-bits that is left for noise.
pub(super) const NOISE_SHARE: f64 = 0.25;
/// Fits in doubles are reliable down to this share of a function's size.
const FINEST: f64 = 1.0 / (1u64 << 41) as f64;
/// Far below the constants that an evaluator refuses.
const LARGEST: f64 = 1e24;

pub(super) const DEGREE: &str = "the degree would be above the limit";
pub(super) const DOUBLES: &str = "doubles are not exact enough";

/// 2^-bits.
pub(super) fn tolerance(Bits(bits): Bits) -> f64 {
    (-f64::from(bits.max(-100))).exp2()
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub low: f64,
    pub high: f64,
    pub precision: Bits,
    /// No input is smaller in size than this, so the noise there does not count.
    pub least: f64,
}

impl Request {
    pub fn new(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let (low, high) = range.into_inner();
        if -LARGEST < low && high < LARGEST && high - low > 1.0 / LARGEST {
            return Ok(Self {
                low,
                high,
                precision,
                least: 0.0,
            });
        }
        Err(Error::Invalid(format!(
            "{low:?} to {high:?} is not a range; it must rise, and stay within ±{LARGEST:e}"
        )))
    }

    /// Refuses a range outside a function's domain.
    pub fn require(self, holds: bool, rule: &str) -> Result<()> {
        let Self { low, high, .. } = self;
        let refusal = || Error::Invalid(format!("{rule}, but the range is {low} to {high}"));
        holds.then_some(()).ok_or_else(refusal)
    }

    /// The largest |x|.
    pub fn bound(&self) -> f64 {
        self.high.max(-self.low)
    }

    /// The error that a circuit may have without noise.
    pub fn goal(&self) -> f64 {
        (1.0 - NOISE_SHARE) * tolerance(self.precision)
    }

    /// The goal as a share of `size`, unless doubles cannot resolve that.
    pub fn relative_goal(&self, size: f64) -> Result<f64> {
        match self.goal() / size {
            goal if goal >= FINEST && size < LARGEST => Ok(goal.min(0.5)),
            _ => Err(self.out_of_reach(DOUBLES)),
        }
    }

    pub fn out_of_reach(&self, reason: &'static str) -> Error {
        let bits = self.precision.0;
        Error::PrecisionOutOfReach { bits, reason }
    }

    /// Inputs at which to look for the worst noise. They crowd where circuits are steep: at both
    /// ends, and at 0.
    pub fn probes(&self) -> Vec<f64> {
        let Self { low, high, .. } = *self;
        let spread = (0..=1500).map(|j| (PI * f64::from(j) / 3000.0).sin().powi(2));
        let small = (0..160).map(|j| self.bound() * (-f64::from(j) / 4.0).exp2());
        let probes = spread.map(|share| (low + share * (high - low)).min(high));
        let probes = probes.chain(small.flat_map(|x| [x, -x]));
        probes
            .filter(|x| (low..=high).contains(x) && x.abs() >= self.least)
            .collect()
    }
}
