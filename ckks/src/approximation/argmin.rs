//! Where the least of a few values is, from one comparison of every pair at once.
//!
//! Copies of the values at a stride of m make m rows, and copies at a stride of m + 1 set every
//! other value against each column in turn. A column's product is then 1 for the least alone.

use std::ops::RangeInclusive;

use super::Approximation;
use super::request::Request;
use crate::evaluator::require_levels;
use crate::{Bits, Engine, Error, Evaluator, Plaintext, Result, Spec, Value};

const LOG_DEGREE: u32 = 16;
/// Twenty deviations of a rounding in that ring are within a quarter of a gap of 2^this/scale.
const NOISE_BITS: f64 = 20.0;
/// A plaintext's rounding is so many bits smaller than a ciphertext's.
const WIDTH_BITS: f64 = 7.0;

/// Marks the least of up to 128 values. Its time grows only with the logarithm of their count.
#[derive(Clone, Debug)]
pub struct Argmin {
    count: usize,
    middle: f64,
    /// The range's width, and a step.
    width: f64,
    /// Half a step, in widths.
    gap: f64,
    step: Approximation,
}

impl Argmin {
    /// With more, the pairs would not fit in the slots of any ring.
    pub const MAX_COUNT: usize = 128;

    /// For the first `count` slots, which lie in `range` and are equal or at least `step` apart.
    /// Values that are nearer than that may share the mark.
    pub fn new(
        count: usize,
        range: RangeInclusive<f64>,
        step: f64,
        precision: Bits,
    ) -> Result<Self> {
        let Request { low, high, .. } = Request::new(range, precision)?;
        if !((2..=Self::MAX_COUNT).contains(&count) && step > 0.0 && step <= high - low) {
            return Err(Error::Invalid(format!(
                "an argmin takes 2 to {} values, and a positive step no wider than their range",
                Self::MAX_COUNT
            )));
        }
        let width = high - low + step;
        // The errors of a column's factors add up, and the noise of the sums takes a little gap.
        let each = Bits(
            precision
                .0
                .saturating_add(count.next_power_of_two().ilog2() as i32 + 1),
        );
        let gap = step / 2.0 / width;
        let request = Request {
            least: 0.75 * gap,
            ..Request::new(-1.0..=1.0, each)?
        };
        Ok(Self {
            count,
            middle: (low + high) / 2.0,
            step: Approximation::jump(request, request.least, true)?,
            width,
            gap,
        })
    }

    fn columns(&self) -> usize {
        self.count.next_power_of_two()
    }

    /// The levels that [`Self::evaluate`] takes.
    pub fn depth(&self) -> usize {
        self.step.depth() + self.columns().ilog2() as usize + 2
    }

    /// Parameters with just the levels and scales that this takes, in the ring of degree 2^16.
    pub fn spec(&self) -> Spec {
        let mut scales = self.step.scale_bits(LOG_DEGREE);
        let (result, input) = (scales[0], scales[scales.len() - 1]);
        scales.splice(0..0, vec![result; self.columns().ilog2() as usize + 1]);
        // Before the step, the roundings of 2m copies add up, and the mask's meets whole values.
        let copies = (2.0 * self.columns() as f64).sqrt();
        let needed = (copies / self.gap).log2() + NOISE_BITS;
        let last = scales.len() - 1;
        scales[last] = input.max(needed);
        scales.push(
            scales[last].max(needed + (self.width.log2() - WIDTH_BITS).max(-self.width.log2())),
        );
        Spec {
            scale_bits: scales,
            headroom_bits: 3.0,
            ..Spec::new(0, 0.0).with_log_degree(LOG_DEGREE)
        }
    }

    /// 1 in the first slot that has the least value, and 0 in every other slot. Times x, or times
    /// the slots' numbers, that sums to the minimum or its index. A [`crate::Traced`] run finds
    /// the keys.
    pub fn evaluate<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        let (parameters, m) = (evaluator.parameters(), self.columns());
        let (given, slots) = (m * (m + 1), parameters.slots());
        if given > slots {
            return Err(Error::TooManyValues { given, slots });
        }
        require_levels(self.depth(), x.level())?;
        self.step.check(parameters, x.level() - 1)?;
        let first = |value: f64| Plaintext::new(parameters, &vec![value; self.count]);
        let centred = evaluator.add_plain(x, &first(-self.middle)?)?;
        let scaled = evaluator.mul_plain(&centred, &first(self.width.recip())?)?;
        let own = evaluator.sum_slots(&scaled, m, m)?;
        let rivals = evaluator.rotate(&evaluator.sum_slots(&scaled, m, m + 1)?, 1)?;

        // Row i is i·m slots before the first. An absent rival loses, and so does all that is in
        // no row. Of two equal values, the earlier wins.
        let mut offsets = vec![-0.5; slots];
        for (row, column) in (0..m).flat_map(|row| (0..self.count).map(move |j| (row, j))) {
            offsets[(slots + column - row * m) % slots] = match (column + row + 1) % (m + 1) {
                rival if rival >= self.count => 0.5,
                rival if rival > column => self.gap,
                _ => -self.gap,
            };
        }
        let margins = evaluator.sub(&rivals, &own)?;
        let margins = evaluator.add_plain(&margins, &Plaintext::new(parameters, &offsets)?)?;
        let mut wins = self.step.evaluate(evaluator, &margins)?;
        for rows in (0..m.ilog2()).map(|log| 1 << log) {
            wins = evaluator.mul(&wins, &evaluator.rotate(&wins, -((rows * m) as isize))?)?;
        }
        // The other rows hold partial results.
        evaluator.mul_plain(&wins, &first(1.0)?)
    }
}
