//! Continuous functions of a real.

use std::any::TypeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::Interval;
use crate::ckks::{Chebyshev, Series};

/// A closure is known only at so many even steps across its range.
const SAMPLES: u32 = 1 << 14;

#[derive(Clone)]
pub(crate) enum Function {
    Ln,
    Exp,
    Sigmoid,
    Sqrt,
    Inverse,
    /// With its [`Function::identity`].
    Closure(Arc<dyn Fn(f64) -> f64 + Send + Sync>, usize),
    /// These two are their own fits.
    Series(Arc<Series>),
    Polynomial(Arc<Chebyshev>),
}

impl Function {
    /// Closures of one type that capture nothing are the same function, and can share a fit.
    pub fn closure<F: Fn(f64) -> f64 + Send + Sync + 'static>(f: F) -> Self {
        let f = Arc::new(f);
        let identity = match size_of::<F>() {
            0 => BuildHasherDefault::<DefaultHasher>::new().hash_one(TypeId::of::<F>()) as usize,
            _ => Arc::as_ptr(&f).addr(),
        };
        Self::Closure(f, identity)
    }

    pub fn at(&self, x: f64) -> f64 {
        match self {
            Self::Ln => x.ln(),
            Self::Exp => x.exp(),
            Self::Sigmoid => (1.0 + (-x).exp()).recip(),
            Self::Sqrt => x.sqrt(),
            Self::Inverse => x.recip(),
            Self::Closure(f, _) => f(x),
            Self::Series(series) => series.at(x),
            Self::Polynomial(polynomial) => polynomial.at(x),
        }
    }

    /// Equal for the same function, within one circuit.
    pub fn identity(&self) -> usize {
        match self {
            Self::Ln => 0,
            Self::Exp => 1,
            Self::Sigmoid => 2,
            Self::Sqrt => 3,
            Self::Inverse => 4,
            Self::Closure(_, identity) => *identity,
            Self::Series(series) => Arc::as_ptr(series).addr(),
            Self::Polynomial(polynomial) => Arc::as_ptr(polynomial).addr(),
        }
    }

    /// The range of the results, or why there is none.
    pub fn image(&self, x: Interval) -> Result<Interval, String> {
        let refusal = |rule: &str, cure: &str| {
            Err(format!(
                "{rule}, but its argument ranges from {x}; narrow the declared ranges, or {cure}"
            ))
        };
        match self {
            Self::Ln if x.low <= 0.0 => refusal(
                "a logarithm needs values above 0",
                "add a constant, or take `.max(least)` first",
            ),
            Self::Sqrt if x.low < 0.0 => refusal(
                "a square root needs values from 0 up",
                "take `.relu()` or `.abs()` first",
            ),
            Self::Inverse if x.contains(0.0) => refusal(
                "a divisor must stay clear of 0",
                "add a constant, or take `.max(least)` first",
            ),
            Self::Closure(..) | Self::Series(_) | Self::Polynomial(_) => {
                let values = samples(x).map(|x| (x, self.at(x))).collect::<Vec<_>>();
                if let Some((x, y)) = values.iter().find(|(_, y)| !y.is_finite()) {
                    return Err(format!("the closure gives {y} at {x}, which is in range"));
                }
                // A peak between two samples stands above them by less than their second difference.
                let bends = (values.windows(3)).map(|y| (y[0].1 - 2.0 * y[1].1 + y[2].1).abs());
                let range = Interval::around(values.iter().map(|sample| sample.1));
                let margin = bends.fold(0.0, f64::max) / 2.0;
                let inside = |end: f64| end != values[0].1 && end != values[values.len() - 1].1;
                let moved =
                    |end: f64, by: f64| end + if inside(end) && end != 0.0 { by } else { 0.0 };
                Ok(Interval::new(
                    moved(range.low, -margin),
                    moved(range.high, margin),
                ))
            }
            _ => Ok(Interval::around([self.at(x.low), self.at(x.high)])),
        }
    }
}

/// The largest |f′| between neighbouring samples.
pub(crate) fn steepest(f: impl Fn(f64) -> f64, x: Interval) -> f64 {
    let values: Vec<f64> = samples(x).map(f).collect();
    let steps = values.windows(2).map(|y| (y[1] - y[0]).abs());
    steps.fold(0.0, f64::max) * f64::from(SAMPLES) / x.width()
}

pub(crate) fn samples(x: Interval) -> impl Iterator<Item = f64> {
    (0..=SAMPLES).map(move |i| x.at(2.0 * f64::from(i) / f64::from(SAMPLES) - 1.0))
}
