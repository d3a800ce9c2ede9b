//! Vectors of exact integers.

use super::wire::{Side, Wire};
use super::{Bit, Operand, Real};

/// An encrypted vector of integers, with `+`, `-` and `*`. Results are exact, and never wrap. A
/// vector of one element, or a number, combines with a vector of any length.
#[derive(Clone, Debug)]
pub struct Int(pub(super) Wire);

impl Int {
    /// Any function, which is tabulated now on a range of up to 65,536 integers.
    #[track_caller]
    pub fn lookup(&self, f: impl Fn(i64) -> i64) -> Self {
        Self(
            self.0
                .step(("lookup", true), [], |b, x, []| b.table(x, |k| f(k) as f64)),
        )
    }

    /// The same with real results.
    #[track_caller]
    pub fn lookup_real(&self, f: impl Fn(i64) -> f64) -> Real {
        Real(
            self.0
                .step(("lookup_real", false), [], |b, x, []| b.table(x, f)),
        )
    }

    #[track_caller]
    fn divided(&self, name: &'static str, divisor: i64, f: fn(i64, i64) -> i64) -> Self {
        Self(self.0.step((name, true), [], |b, x, []| match divisor {
            0 => Err("the divisor is 0".into()),
            _ => b.table(x, |k| f(k, divisor) as f64),
        }))
    }

    /// The quotient by a public divisor, as [`i64::div_euclid`] gives it. This is a lookup.
    #[track_caller]
    pub fn div_euclid(&self, divisor: i64) -> Self {
        self.divided("div_euclid", divisor, i64::div_euclid)
    }

    /// The remainder that goes with [`Self::div_euclid`].
    #[track_caller]
    pub fn rem_euclid(&self, divisor: i64) -> Self {
        self.divided("rem_euclid", divisor, i64::rem_euclid)
    }

    #[track_caller]
    fn compare(&self, name: &'static str, other: Side) -> Bit {
        Bit(self.0.step((name, true), [other], |b, x, [y]| {
            b.compare(name, x, y, 1.0)
        }))
    }

    /// x > y.
    #[track_caller]
    pub fn gt(&self, other: impl Operand<Self>) -> Bit {
        self.compare("gt", other.side())
    }

    /// x ≥ y.
    #[track_caller]
    pub fn ge(&self, other: impl Operand<Self>) -> Bit {
        self.compare("ge", other.side())
    }

    /// x < y.
    #[track_caller]
    pub fn lt(&self, other: impl Operand<Self>) -> Bit {
        self.compare("lt", other.side())
    }

    /// x ≤ y.
    #[track_caller]
    pub fn le(&self, other: impl Operand<Self>) -> Bit {
        self.compare("le", other.side())
    }

    /// x = y.
    #[track_caller]
    pub fn eq(&self, other: impl Operand<Self>) -> Bit {
        Bit(self
            .0
            .step(("eq", true), [other.side()], |b, x, [y]| b.equal(x, y)))
    }

    /// x ≠ y.
    #[track_caller]
    pub fn ne(&self, other: impl Operand<Self>) -> Bit {
        Bit(self.0.step(("ne", true), [other.side()], |b, x, [y]| {
            b.equal(x, y).and_then(|equal| b.not(equal))
        }))
    }

    /// The first index of the largest element.
    #[track_caller]
    pub fn argmax(&self) -> Self {
        Self(
            self.0
                .step(("argmax", true), [], |b, x, []| b.argmax(x, 1.0)),
        )
    }

    /// The first index of the smallest element.
    #[track_caller]
    pub fn argmin(&self) -> Self {
        Self(self.0.step(("argmin", true), [], |b, x, []| {
            b.negated(x).and_then(|x| b.argmax(x, 1.0))
        }))
    }
}
