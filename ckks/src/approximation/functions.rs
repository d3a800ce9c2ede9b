//! The functions of one operand, and which circuits are worth trying for each.

use std::f64::consts::SQRT_2;
use std::ops::RangeInclusive;

use super::circuit::{Candidate, Circuit};
use super::polynomial::{self, Room};
use super::request::Request;
use super::sign::{self, Composite};
use super::{Approximation, inverse, root};
use crate::{Bits, Error, Result};

impl Approximation {
    /// Any continuous function, by one polynomial of degree up to 1023. It is called only inside
    /// the range, at some thousands of points: a spike between two of them goes unseen.
    pub fn of(
        function: impl Fn(f64) -> f64,
        range: RangeInclusive<f64>,
        precision: Bits,
    ) -> Result<Self> {
        Self::single(function, Request::new(range, precision)?, Room::Unknown)
    }

    /// 1 from `gap` up, and −1 from −`gap` down. In between it rises, through 0 at 0.
    pub fn sign(range: RangeInclusive<f64>, gap: f64, precision: Bits) -> Result<Self> {
        Self::jump(Request::new(range, precision)?, gap, false)
    }

    /// max(x, 0).
    pub fn relu(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let request = Request::new(range, precision)?;
        Self::single_or(
            |x| x.max(0.0),
            request,
            Room::Around,
            || sign::relu(&request),
        )
    }

    /// 1/x, on a range that is all positive or all negative.
    pub fn inverse(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let request = Request::new(range, precision)?;
        let positive = request.low > 0.0;
        request.require(
            positive || request.high < 0.0,
            "an inverse must stay clear of 0",
        )?;
        let mut candidates = inverse::candidates(&request)?;
        let room = if positive { Room::Above } else { Room::Below };
        candidates.extend(polynomial::candidates(&f64::recip, &request, room)?);
        Self::choose(&request, candidates)
    }

    /// √x, on a range that may start at 0.
    pub fn sqrt(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let request = Request::new(range, precision)?;
        request.require(request.low >= 0.0, "a square root needs x ≥ 0")?;
        Self::single_or(f64::sqrt, request, Room::Above, || {
            root::candidate(&request, false)
        })
    }

    /// 1/√x.
    pub fn inverse_sqrt(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let request = Request::new(range, precision)?;
        request.require(request.low > 0.0, "an inverse square root needs x > 0")?;
        let function = |x: f64| x.sqrt().recip();
        Self::single_or(function, request, Room::Above, || {
            root::candidate(&request, true)
        })
    }

    /// eˣ.
    pub fn exp(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        Self::single(f64::exp, Request::new(range, precision)?, Room::Below)
    }

    /// The natural logarithm.
    pub fn log(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let request = Request::new(range, precision)?;
        request.require(request.low > 0.0, "a logarithm needs x > 0")?;
        Self::single(f64::ln, request, Room::Above)
    }

    /// 1/(1 + e⁻ˣ).
    pub fn sigmoid(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let function = |x: f64| (1.0 + (-x).exp()).recip();
        Self::single(function, Request::new(range, precision)?, Room::Around)
    }

    /// x·Φ(x), with the normal distribution itself and not its tanh form.
    pub fn gelu(range: RangeInclusive<f64>, precision: Bits) -> Result<Self> {
        let function = |x: f64| x * libm::erfc(-x / SQRT_2) / 2.0;
        Self::single(function, Request::new(range, precision)?, Room::Around)
    }

    fn single(function: impl Fn(f64) -> f64, request: Request, room: Room) -> Result<Self> {
        Self::choose(&request, polynomial::candidates(&function, &request, room)?)
    }

    /// A composition is deeper than the one polynomial it replaces, so it only steps in where the
    /// degree would pass the limit.
    fn single_or(
        function: impl Fn(f64) -> f64,
        request: Request,
        room: Room,
        composition: impl FnOnce() -> Result<Candidate>,
    ) -> Result<Self> {
        let mut candidates = polynomial::candidates(&function, &request, room)?;
        if candidates.is_empty() {
            candidates.push(composition()?);
        }
        Self::choose(&request, candidates)
    }

    /// The sign, or the step from 0 to 1.
    pub(super) fn jump(request: Request, gap: f64, step: bool) -> Result<Self> {
        if !(0.0 < gap && gap <= request.bound()) {
            return Err(Error::Invalid(format!(
                "the gap is {gap}, but must be above 0 and at most {}",
                request.bound()
            )));
        }
        let (map, size) = (sign::centred(&request), if step { 0.5 } else { 1.0 });
        let composite = Composite::new(&request, map.at(gap), request.relative_goal(size)?)?;
        let error = size * composite.error;
        let stages = if step {
            composite.into_step()?
        } else {
            composite.stages
        };
        let circuit = Circuit::Chain(map, stages);
        Self::choose(&request, [Candidate { circuit, error }])
    }
}
