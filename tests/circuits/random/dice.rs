//! Seeded draws of lengths, ranges and values, which favour the awkward ones.

use std::ops::RangeInclusive;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::oracle::Span;
use super::vector::Kind;

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn count(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn real(&mut self, range: RangeInclusive<f64>) -> f64 {
        self.0.random_range(range)
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.count(0..=choices.len() - 1)]
    }

    pub fn length(&mut self) -> usize {
        match self.count(0..=99) {
            0..8 => 1,
            8..40 => self.count(2..=9),
            40..65 => self.count(10..=200),
            65..75 => 1 << self.count(4..=12),
            75..97 => self.count(201..=5000),
            _ => 40_000,
        }
    }

    pub fn range(&mut self, kind: Kind) -> Span {
        let width = match kind {
            Kind::Bit => return Span::between(0.0, 1.0),
            Kind::Int if self.chance(0.2) => self.real(5.0..=20.0).exp2().round(),
            Kind::Int => self.count(1..=20) as f64,
            Kind::Real if self.chance(0.3) => self.real(-10.0..=14.0).exp2(),
            Kind::Real => self.one_of(&[1.0, 2.0, 5.0, 16.0]),
        };
        let (across, far) = (self.real(-1.0..=0.0), self.real(-20.0..=20.0));
        let low = width * self.one_of(&[0.0, 0.0, -0.5, -0.5, -1.0, across, across, far]);
        let low = if kind == Kind::Real { low } else { low.round() };
        Span::between(low, low + width)
    }

    /// Often an end of the range, zero, or one of a few points that make ties.
    pub fn value(&mut self, kind: Kind, range: Span) -> f64 {
        let value = match self.count(0..=9) {
            0 => range.low,
            1 => range.high,
            2 => 0.0,
            3 | 4 => range.low + range.width() * self.count(1..=3) as f64 / 4.0,
            _ => self.real(range.low..=range.high),
        };
        nearest(kind, range, value)
    }

    /// Now and then all equal, which takes a sum to an end of its range.
    pub fn values(&mut self, kind: Kind, range: Span, len: usize) -> Vec<f64> {
        match self.chance(0.1) {
            true => vec![self.one_of(&[range.low, range.high]); len],
            false => (0..len).map(|_| self.value(kind, range)).collect(),
        }
    }

    /// A public operand.
    pub fn number(&mut self, kind: Kind) -> f64 {
        let range = self.range(kind);
        self.value(kind, range)
    }
}

/// The nearest value that an input of this kind and range can take.
pub fn nearest(kind: Kind, range: Span, x: f64) -> f64 {
    let x = if kind == Kind::Real { x } else { x.round() };
    x.clamp(range.low, range.high)
}
