//! A single minimax polynomial, of the least degree that meets the goal.

use super::circuit::{Affine, Candidate, Circuit};
use super::request::Request;
use crate::chebyshev::Minimax;
use crate::{Fit, Result};

/// Degrees stay below 2 to this power. A fit's time grows with the square of its degree.
pub(super) const MAX_LEVELS: usize = 10;

/// Where a function stays tame beyond its range, so that a fit may cover more than was asked.
#[derive(Clone, Copy)]
pub(super) enum Room {
    Unknown,
    Above,
    Below,
    Around,
}

/// Fits on the range, and on a wider one if mapping that saves a level.
pub(super) fn candidates(
    function: &dyn Fn(f64) -> f64,
    request: &Request,
    room: Room,
) -> Result<Vec<Candidate>> {
    let Request { low, high, .. } = *request;
    let mut intervals = vec![(low, high, Affine::onto_unit(low, high))];
    let width = Affine::free_width(high - low).filter(|_| !intervals[0].2.is_free());
    let wider = width.and_then(|width| {
        let start = match room {
            Room::Unknown => return None,
            Room::Above => low,
            Room::Below => high - width,
            Room::Around => low.midpoint(high) - width / 2.0,
        };
        let slope = (2.0 / width).round();
        Some((
            start,
            start + width,
            Affine {
                slope,
                offset: -1.0 - slope * start,
            },
        ))
    });
    intervals.extend(wider);

    let (mut candidates, mut levels) = (Vec::new(), MAX_LEVELS);
    for (low, high, map) in intervals {
        let problem = Minimax::of(function, low..=high, 0.0)?;
        request.relative_goal(problem.size)?;
        if let Some(Fit { polynomial, error }) = least_degree(&problem, request.goal(), levels)? {
            // With a deeper polynomial, the wider range would save nothing.
            levels = polynomial.depth();
            let circuit = Circuit::Chain(map, vec![polynomial]);
            candidates.push(Candidate { circuit, error });
        }
    }
    Ok(candidates)
}

/// A fit within `goal` in the fewest levels, if `max_levels` are enough.
fn least_degree(problem: &Minimax, goal: f64, max_levels: usize) -> Result<Option<Fit>> {
    for levels in 1..=max_levels {
        let fit = problem.fit((1 << levels) - 1, Some(goal))?;
        if fit.error <= goal {
            return trimmed(problem, goal, fit).map(Some);
        }
    }
    Ok(None)
}

/// Lowers the degree of a fit that meets `goal`, until less would hardly save a product.
pub(super) fn trimmed(problem: &Minimax, goal: f64, mut fit: Fit) -> Result<Fit> {
    let mut enough = fit.polynomial.degree();
    let mut too_low = (1 << enough.max(1).ilog2()) - 1;
    while enough > too_low + 1 + enough / 16 {
        let degree = too_low.midpoint(enough);
        match problem.fit(degree, Some(goal))? {
            lower if lower.error <= goal => (fit, enough) = (lower, degree),
            _ => too_low = degree,
        }
    }
    Ok(fit)
}
