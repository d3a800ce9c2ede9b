//! The ranges that values are known to lie in.

use std::fmt;
use std::ops::{Add, Mul};

use serde::{Deserialize, Serialize};

/// From `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const BIT: Self = Self::new(0.0, 1.0);
    pub const UNIT: Self = Self::new(-1.0, 1.0);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub fn point(x: f64) -> Self {
        Self::new(x, x)
    }

    /// The least that holds some values, none of them NaN.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let empty = Self::new(f64::INFINITY, f64::NEG_INFINITY);
        values.into_iter().map(Self::point).fold(empty, Self::hull)
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn within(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn widened(self, margin: f64) -> Self {
        Self::new(self.low - margin, self.high + margin)
    }

    pub fn contains(self, x: f64) -> bool {
        (self.low..=self.high).contains(&x)
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// The largest |x|.
    pub fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    /// The point at t, which runs from −1 to 1. Rounding never takes it outside.
    pub fn at(self, t: f64) -> f64 {
        (self.middle() + t * self.width() / 2.0).clamp(self.low, self.high)
    }

    /// Each integer, if the ends are integers.
    pub fn integers(self) -> impl Iterator<Item = f64> {
        (self.low as i64..=self.high as i64).map(|k| k as f64)
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }
}

impl Mul<f64> for Interval {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::around([self.low * factor, self.high * factor])
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        (self * other.low).hull(self * other.high)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // An integer in full, and else six digits, in whichever notation is shorter.
        let short = |x: f64| {
            if x.fract() == 0.0 && x.abs() < 1e15 {
                return format!("{}", x + 0.0);
            }
            let x: f64 = format!("{x:.5e}").parse().unwrap_or(x) + 0.0;
            std::cmp::min_by_key(format!("{x}"), format!("{x:e}"), |text| text.len().max(8))
        };
        write!(formatter, "{} to {}", short(self.low), short(self.high))
    }
}
