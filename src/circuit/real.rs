//! Vectors of reals.

use super::wire::{Side, Wire};
use super::{Bit, Function, Int, Operand};
use crate::Bits;

/// An encrypted vector of reals, with `+`, `-`, `*` and `/`. A vector of one element, or a number,
/// combines with a vector of any length.
#[derive(Clone, Debug)]
pub struct Real(pub(super) Wire);

/// 2^-bits, as a normal number.
pub(crate) fn tolerance(Bits(bits): Bits) -> f64 {
    (-f64::from(bits.clamp(-500, 500))).exp2()
}

impl Real {
    #[track_caller]
    fn function(&self, name: &'static str, function: Function) -> Self {
        Self(
            self.0
                .step((name, false), [], |b, x, []| b.function(x, function)),
        )
    }

    /// The natural logarithm. The range must be above 0.
    #[track_caller]
    pub fn ln(&self) -> Self {
        self.function("ln", Function::Ln)
    }

    /// eˣ.
    #[track_caller]
    pub fn exp(&self) -> Self {
        self.function("exp", Function::Exp)
    }

    /// 1/(1 + e⁻ˣ).
    #[track_caller]
    pub fn sigmoid(&self) -> Self {
        self.function("sigmoid", Function::Sigmoid)
    }

    /// √x. The range may start at 0.
    #[track_caller]
    pub fn sqrt(&self) -> Self {
        self.function("sqrt", Function::Sqrt)
    }

    /// Any continuous function. The planner calls it in the clear, inside the range, at
    /// 16,385 even points: a spike between two of them goes unseen.
    #[track_caller]
    pub fn map(&self, f: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        self.function("map", Function::closure(f))
    }

    /// Any function at all, of x rounded to a multiple of `step`, as by [`Self::round`]. The range
    /// may hold up to 65,536 steps.
    #[track_caller]
    pub fn lookup(&self, step: f64, f: impl Fn(f64) -> f64) -> Self {
        Self(self.0.step(("lookup", false), [], |b, x, []| {
            if !(step > 0.0 && step.is_normal()) {
                return Err(format!("the step is {step}, but must be a positive number"));
            }
            let (range, steps) = (b.range(x), b.combination(&[(x, step.recip())])?);
            let rounded = b.round(steps)?;
            b.table(rounded, |k| {
                f((k as f64 * step).clamp(range.low, range.high))
            })
        }))
    }

    /// The mean of the elements, as a vector of one.
    #[track_caller]
    pub fn mean(&self) -> Self {
        Self(self.0.arithmetic(("mean", false), [], |b, x, []| {
            let sum = b.sum(x)?;
            b.combination(&[(sum, (b.len(x) as f64).recip())])
        }))
    }

    /// eˣ over the sum of all eˣ. It first finds the largest element, which takes most of its time.
    #[track_caller]
    pub fn softmax(&self) -> Self {
        Self(self.0.step(("softmax", false), [], |b, x, []| b.softmax(x)))
    }

    /// The nearest integer. Within an eighth of halfway, it may be either neighbour.
    #[track_caller]
    pub fn round(&self) -> Int {
        Int(self.0.step(("round", false), [], |b, x, []| b.round(x)))
    }

    #[track_caller]
    fn compare(&self, name: &'static str, other: Side, resolution: Bits) -> Bit {
        Bit(self.0.step((name, false), [other], |b, x, [y]| {
            b.compare(name, x, y, tolerance(resolution))
        }))
    }

    /// x > y. The answer is right for equal values, and for values at least 2^-`resolution` apart.
    #[track_caller]
    pub fn gt(&self, other: impl Operand<Self>, resolution: Bits) -> Bit {
        self.compare("gt", other.side(), resolution)
    }

    /// x ≥ y. See [`Self::gt`].
    #[track_caller]
    pub fn ge(&self, other: impl Operand<Self>, resolution: Bits) -> Bit {
        self.compare("ge", other.side(), resolution)
    }

    /// x < y. See [`Self::gt`].
    #[track_caller]
    pub fn lt(&self, other: impl Operand<Self>, resolution: Bits) -> Bit {
        self.compare("lt", other.side(), resolution)
    }

    /// x ≤ y. See [`Self::gt`].
    #[track_caller]
    pub fn le(&self, other: impl Operand<Self>, resolution: Bits) -> Bit {
        self.compare("le", other.side(), resolution)
    }

    /// The index of an element within 2^-`resolution` of the largest: the first, if no other value
    /// is that near.
    #[track_caller]
    pub fn argmax(&self, resolution: Bits) -> Int {
        Int(self.0.step(("argmax", false), [], |b, x, []| {
            b.argmax(x, tolerance(resolution))
        }))
    }

    /// The same for the smallest.
    #[track_caller]
    pub fn argmin(&self, resolution: Bits) -> Int {
        Int(self.0.step(("argmin", false), [], |b, x, []| {
            b.negated(x)
                .and_then(|x| b.argmax(x, tolerance(resolution)))
        }))
    }
}
