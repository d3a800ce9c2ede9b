//! Operations that are several primitives: comparisons, extrema and rearrangements.

use super::builder::{Builder, Built, check_len};
use super::{Function, Id, Interval, Pair, Pattern};

/// Up to this spread, one table tests for zero in less time than two comparisons.
const SMALL_SPREAD: f64 = 64.0;

pub(super) fn pair(a: Id, b: Id) -> Pair {
    Pair { a, b, twins: false }
}

fn twins(a: Id, b: Id) -> Pair {
    Pair { a, b, twins: true }
}

impl Builder<'_> {
    pub fn negated(&mut self, x: Id) -> Built {
        self.combination(&[(x, -1.0)])
    }

    pub fn min(&mut self, x: Id, y: Id) -> Built {
        let (x, y) = (self.negated(x)?, self.negated(y)?);
        let largest = self.max(pair(x, y))?;
        self.negated(largest)
    }

    pub fn relu(&mut self, x: Id) -> Built {
        let zero = self.scalar(0.0)?;
        self.max(pair(x, zero))
    }

    pub fn abs(&mut self, x: Id) -> Built {
        let negated = self.negated(x)?;
        let size = self.max(twins(x, negated))?;
        Ok(self.narrowed(size, Interval::new(0.0, f64::INFINITY)))
    }

    pub fn clamp(&mut self, x: Id, Interval { low, high }: Interval) -> Built {
        if !Interval::new(low, high).contains(low) {
            return Err(format!("the range {low} to {high} is empty"));
        }
        // An end may be open, as `i64::MAX` or infinity.
        let own = self.range(x);
        let (low, high) = (low.max(own.low.min(high)), high.min(own.high.max(low)));
        let (low, high) = (self.scalar(low)?, self.scalar(high)?);
        let raised = self.max(pair(x, low))?;
        self.min(raised, high)
    }

    /// x > y, or else x ≥ y. A tie is always right; a smaller difference than `gap` may not be.
    pub fn greater(&mut self, x: Id, y: Id, gap: f64, or_equal: bool) -> Built {
        let difference = self.sub(x, y)?;
        let shifted = self.affine(difference, 1.0, if or_equal { gap } else { 0.0 })?;
        self.positive(shifted, gap)
    }

    /// The comparison that a method of this name makes.
    pub fn compare(&mut self, name: &str, x: Id, y: Id, gap: f64) -> Built {
        let (larger, smaller) = if name.starts_with('g') {
            (x, y)
        } else {
            (y, x)
        };
        self.greater(larger, smaller, gap, name.ends_with('e'))
    }

    pub fn not(&mut self, bit: Id) -> Built {
        self.affine(bit, -1.0, 1.0)
    }

    pub fn equal(&mut self, x: Id, y: Id) -> Built {
        let difference = self.sub(x, y)?;
        if self.range(difference).width() <= SMALL_SPREAD {
            return self.table(difference, |k| f64::from(k == 0));
        }
        let (at_least, above) = (
            self.greater(x, y, 1.0, true)?,
            self.greater(x, y, 1.0, false)?,
        );
        self.sub(at_least, above)
            .map(|bit| self.narrowed(bit, Interval::BIT))
    }

    pub fn window(&mut self, x: Id, start: usize, len: usize) -> Built {
        self.linear(x, len, Pattern::Window { start })
    }

    pub fn slice(&mut self, x: Id, start: usize, end: usize) -> Built {
        match self.len(x) {
            len if start < end && end <= len => self.window(x, start, end - start),
            len => Err(format!(
                "{start}..{end} is empty or not within its {len} elements"
            )),
        }
    }

    /// Element i is x at `indices[i]`, or zero where there is none.
    pub fn gather(
        &mut self,
        x: Id,
        indices: impl ExactSizeIterator<Item = Option<usize>>,
    ) -> Built {
        check_len(indices.len())?;
        let len = self.len(x);
        let row = |index: Option<usize>| match index {
            Some(j) if j >= len => Err(format!("index {j} is not within its {len} elements")),
            _ => Ok(Vec::from_iter(index.map(|j| (j, 1.0)))),
        };
        let rows = indices.map(row).collect::<Result<Vec<_>, _>>()?;
        self.linear(x, rows.len(), Pattern::Rows(rows))
    }

    pub fn concat(&mut self, x: Id, y: Id) -> Built {
        let (len, range) = (self.len(x) + self.len(y), self.range(x).hull(self.range(y)));
        let first = self.linear(x, len, Pattern::Placed { offset: 0 })?;
        let second = self.linear(
            y,
            len,
            Pattern::Placed {
                offset: self.len(x),
            },
        )?;
        self.add(first, second)
            .map(|both| self.narrowed(both, range))
    }

    pub fn sum(&mut self, x: Id) -> Built {
        self.linear(x, 1, Pattern::Total)
    }

    /// The first and the last half, which overlap if the length is odd.
    fn halves(&mut self, x: Id) -> Result<Pair, String> {
        let (len, half) = (self.len(x), self.len(x).div_ceil(2));
        Ok(twins(
            self.window(x, len - half, half)?,
            self.window(x, 0, half)?,
        ))
    }

    pub fn largest(&mut self, mut x: Id) -> Built {
        while self.len(x) > 1 {
            let halves = self.halves(x)?;
            x = self.max(halves)?;
        }
        Ok(x)
    }

    /// With the largest element at 0, the sum is at least 1, which no range alone would show.
    pub fn softmax(&mut self, x: Id) -> Built {
        let largest = self.largest(x)?;
        let below = self.sub(x, largest)?;
        let below = self.narrowed(below, Interval::new(f64::NEG_INFINITY, 0.0));
        let powers = self.function(below, Function::Exp)?;
        let sum = self.sum(powers)?;
        let sum = self.narrowed(sum, Interval::new(1.0, f64::INFINITY));
        let inverse = self.function(sum, Function::Inverse)?;
        self.product(powers, inverse)
    }

    /// The first index of the largest element, by a tournament.
    pub fn argmax(&mut self, x: Id, gap: f64) -> Built {
        // In bit-reversed order, each round's halves pair neighbours, and a tie keeps the earlier.
        let (len, span) = (self.len(x), self.len(x).next_power_of_two());
        let reversed = |i: usize| i.reverse_bits().checked_shr(usize::BITS - span.ilog2());
        let order: Vec<usize> = (0..span)
            .map(|i| reversed(i).unwrap_or(0).min(len - 1))
            .collect();
        let mut values = self.gather(x, order.iter().copied().map(Some))?;
        let mut indices =
            (self.typed(true)).constant(order.iter().map(|&i| i as f64).collect(), span)?;
        // A real may lose a gap in each round.
        let gap = if self.whole {
            gap
        } else {
            gap / f64::from(span.ilog2().max(1))
        };
        while self.len(values) > 1 {
            let halves = self.halves(values)?;
            let later = self.greater(halves.a, halves.b, gap, false)?;
            values = self.select(later, halves)?;
            let places = self.typed(true).halves(indices)?;
            indices = self.typed(true).select(later, places)?;
        }
        Ok(indices)
    }
}
