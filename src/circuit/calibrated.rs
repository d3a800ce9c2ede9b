//! For compilers of networks, whose ranges and fits come from calibration and not from proof.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Function, Interval, Op, Pattern, Real, Stencil};
use crate::Route;
use crate::ckks::{Chebyshev, Series};

/// What [`Real::assume`] takes on trust, and what it asks for.
#[derive(Clone, Debug)]
pub struct Assumption {
    /// What the values lie in.
    pub range: RangeInclusive<f64>,
    /// The most systematic error that computing them may add.
    pub error: f64,
    /// The most deviation of noise that it may.
    pub deviation: f64,
}

impl Real {
    /// The number of its [`crate::Step`], if it has one in the plan.
    pub fn id(&self) -> usize {
        self.0.id.unwrap_or(usize::MAX)
    }

    /// A public matrix of so many rows, which is the sum of some stencils, times this vector.
    #[track_caller]
    pub fn stencils(&self, rows: usize, stencils: Vec<Stencil>) -> Self {
        Self(self.0.arithmetic(("stencils", false), [], |b, x, []| {
            stencils
                .iter()
                .try_for_each(|stencil| stencil.check(rows, b.len(x)))?;
            b.linear(x, rows, Pattern::Stencils(stencils))
        }))
    }

    /// The same values, with a range that is not proven. **Outside it, results are arbitrary, with
    /// no error**, so carry a check.
    ///
    /// The analysis of errors starts afresh here. This is computed as precisely as the assumption
    /// asks from the inputs and the assumed values before it, and later promises take it as exact.
    #[track_caller]
    pub fn assume(&self, assumption: Assumption) -> Self {
        let Assumption {
            range,
            error,
            deviation,
        } = assumption;
        let range = Interval::new(*range.start(), *range.end());
        Self(self.0.arithmetic(("assume", false), [], |b, x, []| {
            if ![range.width(), error, deviation].iter().all(|&size| size > 0.0 && size.is_finite()) {
                return Err(format!("the range {range}, the error {error} and the deviation {deviation} must all have a positive size"));
            } else if b.public(x).is_some() {
                return Ok(x);
            }
            b.push(Op::Assume { x, error, deviation }, b.len(x), range)
        }))
    }

    #[track_caller]
    fn given(&self, name: &'static str, function: Function, route: Route) -> Self {
        let result = self.0.step((name, false), [], |b, x, []| match b.range(x) {
            range if range.size() <= 1.0 => b.function(x, function),
            range => Err(format!(
                "its argument ranges from {range}, but must be within ±1; `assume` that"
            )),
        });
        Self(result.via(route))
    }

    /// Exactly this series of values within ±1, inside a bootstrap. Each distinct series has
    /// matrices of its own, of hundreds of megabytes, so share one where you can.
    #[track_caller]
    pub fn fourier(&self, series: &Series) -> Self {
        self.given(
            "fourier",
            Function::Series(Arc::new(series.clone())),
            Route::Lookup,
        )
    }

    /// Exactly this polynomial of values within ±1.
    #[track_caller]
    pub fn polynomial(&self, polynomial: &Chebyshev) -> Self {
        self.given(
            "polynomial",
            Function::Polynomial(Arc::new(polynomial.clone())),
            Route::Polynomial,
        )
    }
}
