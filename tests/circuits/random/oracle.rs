//! The results that the documentation permits, worked out in the clear with none of the library.
//!
//! Integers stay below 2^47, so doubles hold them exactly.

use std::ops::{Add, Mul, Neg, Sub};

/// What one element may be. This is a point, unless it depends on a comparison or a rounding that
/// may go either way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub fn point(x: f64) -> Self {
        Self { low: x, high: x }
    }

    pub fn between(a: f64, b: f64) -> Self {
        Self::point(a).hull(Self::point(b))
    }

    fn hull(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    /// How far x lies outside.
    pub fn distance(self, x: f64) -> f64 {
        match x.is_nan() {
            true => f64::INFINITY,
            false => (x - x.clamp(self.low, self.high)).abs(),
        }
    }

    pub fn monotone(self, f: impl Fn(f64) -> f64) -> Self {
        Self::between(f(self.low), f(self.high))
    }

    /// For a function whose slope is at most 1 in size.
    pub fn gentle(self, f: impl Fn(f64) -> f64) -> Self {
        Self::point(f(self.low)) + Self::between(-self.width(), self.width())
    }

    /// For a span of integers.
    pub fn table(self, f: impl Fn(i64) -> f64) -> Self {
        let entries = (self.low as i64..=self.high as i64).map(|k| Self::point(f(k)));
        entries.reduce(Self::hull).expect("a span is not empty")
    }

    pub fn max(self, other: Self) -> Self {
        Self::between(self.low.max(other.low), self.high.max(other.high))
    }

    pub fn min(self, other: Self) -> Self {
        -(-self).max(-other)
    }

    pub fn abs(self) -> Self {
        Self::between(self.distance(0.0), self.size())
    }

    /// Within an eighth of halfway, either neighbour.
    pub fn round(self) -> Self {
        Self::between((self.low - 0.625).ceil(), (self.high + 0.625).floor())
    }

    /// Either bit for a difference that is smaller than `gap`, but not for a tie.
    pub fn gt(self, other: Self, gap: f64) -> Self {
        let difference = self - other;
        let may_be_set = difference.high > -gap && difference.size() != 0.0;
        let must_be_set = difference.low >= gap && difference.low > 0.0;
        Self::between(must_be_set.into(), may_be_set.into())
    }

    pub fn not(self) -> Self {
        Self::point(1.0) - self
    }

    pub fn select(self, yes: Self, no: Self) -> Self {
        let chosen = |bit: f64| if bit == 1.0 { yes } else { no };
        chosen(self.low).hull(chosen(self.high))
    }
}

impl Add for Span {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::between(self.low + other.low, self.high + other.high)
    }
}

impl Neg for Span {
    type Output = Self;

    fn neg(self) -> Self {
        self.monotone(|x| -x)
    }
}

impl Sub for Span {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::between(self.low - other.high, self.high - other.low)
    }
}

impl Mul for Span {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        (self.monotone(|x| x * other.low)).hull(self.monotone(|x| x * other.high))
    }
}

pub fn points(values: &[f64]) -> Vec<Span> {
    values.iter().copied().map(Span::point).collect()
}

pub fn each(x: &[Span], f: impl Fn(Span) -> Span) -> Vec<Span> {
    x.iter().copied().map(f).collect()
}

/// A vector of one element stands for every element.
pub fn pairs(x: &[Span], y: &[Span], f: impl Fn(Span, Span) -> Span) -> Vec<Span> {
    let at = |i| f(x[i % x.len()], y[i % y.len()]);
    (0..x.len().max(y.len())).map(at).collect()
}

pub fn select(bit: &[Span], yes: &[Span], no: &[Span]) -> Vec<Span> {
    let at = |i: usize| bit[i % bit.len()].select(yes[i % yes.len()], no[i % no.len()]);
    (0..bit.len().max(yes.len()).max(no.len()))
        .map(at)
        .collect()
}

/// A vector of one element.
pub fn reduce(x: &[Span], f: impl Fn(Span, Span) -> Span) -> Vec<Span> {
    Vec::from_iter(x.iter().copied().reduce(f))
}

/// Both are in row-major order.
pub fn matmul(a: &[Span], b: &[Span], inner: usize) -> Vec<Span> {
    let columns = b.len() / inner;
    let entry = |row: &[Span], j: usize| {
        let terms = (0..inner).map(|l| row[l] * b[l * columns + j]);
        terms.fold(Span::point(0.0), Span::add)
    };
    let rows = a.chunks(inner);
    rows.flat_map(|row| (0..columns).map(move |j| entry(row, j)))
        .collect()
}

/// The first index of the largest, unless another value is within `gap` of it.
pub fn argmax(x: &[Span], gap: f64) -> Vec<Span> {
    let largest = reduce(x, Span::max)[0];
    let near = Vec::from_iter((0..x.len()).filter(|&i| x[i].high >= largest.low - gap));
    let is_clear = near.iter().all(|&i| x[i] == Span::point(largest.low));
    let last = if is_clear { 0 } else { near.len() - 1 };
    vec![Span::between(near[0] as f64, near[last] as f64)]
}
