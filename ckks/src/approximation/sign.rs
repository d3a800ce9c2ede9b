//! The sign as a composition of minimax polynomials, after Lee, Lee, No and Kim.
//!
//! A stage takes [gap, 1] into [1 − e, 1 + e]. Divided by 1 + e, that is the next stage's domain,
//! with a wider gap, and needs no level to map.

use std::collections::HashMap;

use super::circuit::{Affine, Candidate, Circuit};
use super::polynomial::{MAX_LEVELS, trimmed};
use super::request::{DEGREE, DOUBLES, Request};
use super::sensitivity::Profile;
use crate::chebyshev::Minimax;
use crate::{Chebyshev, Fit, Result};

/// A stage is fitted beyond both ends of its domain, by this share of the gap or of the domain's
/// width. Just past its ends a minimax polynomial leaves its band, steeply.
const MARGIN: f64 = 1.0 / 64.0;
/// No scale has noise small enough for a narrower gap.
const NARROWEST: f64 = 1.0 / (1u64 << 34) as f64;
/// Limits on a stage's levels. Long stages waste less depth, and short ones take less work.
const STAGE_LEVELS: [usize; 4] = [8, 6, 5, 4];
const MAX_DEPTH: usize = 48;

/// The stages fitted so far, by the bits of their gap and their degree. Searches share many.
type Known = HashMap<(u64, usize), Fit>;

/// Odd polynomials whose composition is within `error` of 1 on [gap, 1], and rises in the gap.
#[derive(Clone)]
pub(super) struct Composite {
    pub stages: Vec<Chebyshev>,
    pub error: f64,
    /// The last stage's.
    gap: f64,
}

impl Composite {
    /// The least depth that meets `goal`, and the least work among the splits tried.
    pub fn new(request: &Request, gap: f64, goal: f64) -> Result<Self> {
        if gap < NARROWEST {
            return Err(request.out_of_reach(DOUBLES));
        }
        let start = Self {
            stages: Vec::new(),
            error: f64::INFINITY,
            gap: gap.min(0.999),
        };
        let (mut found, mut depth) = (Vec::new(), MAX_DEPTH);
        let known = &mut Known::new();
        for levels in STAGE_LEVELS {
            found.extend(start.search(goal, levels, depth, known)?);
            depth = found.first().map_or(depth, Self::depth);
        }
        // One polynomial wastes no depth at all.
        if depth <= MAX_LEVELS + 1 {
            let single = start.extended(depth.min(MAX_LEVELS), goal, goal, known)?;
            found.extend((single.error <= goal).then_some(single));
        }
        let mut costed = Vec::new();
        for composite in found {
            let composite = composite.trimmed(goal)?;
            let chain = Circuit::Chain(Affine::onto_unit(-1.0, 1.0), composite.stages.clone());
            let work = Profile::of(&chain, &[])?.multiplications;
            costed.push(((composite.depth(), work), composite));
        }
        let best = costed.into_iter().min_by_key(|(cost, _)| *cost);
        best.map(|(_, best)| best)
            .ok_or_else(|| request.out_of_reach(DEGREE))
    }

    /// For a result that is multiplied by z: `error` bounds z·|1 − composite(z)| on [`low`, 1].
    /// The gap may then reach well above the goal, since z is small in it.
    pub fn tapered(request: &Request, low: f64, goal: f64) -> Result<Self> {
        let mut gap = (48.0 * goal).min(0.5);
        loop {
            let mut composite = Self::new(request, gap.max(low), goal)?;
            let inside = (0..=1024).map(|j| gap * f64::from(j) / 1024.0).chain([low]);
            let inside: Vec<f64> = inside.filter(|&z| z >= low).collect();
            let signs = (composite.stages.iter()).fold(inside.clone(), |z, p| p.at_each(&z));
            let errors = inside
                .iter()
                .zip(signs)
                .map(|(z, sign)| z * (1.0 - sign).abs());
            // The peak lies between two of those points.
            let error = 1.001 * errors.fold(0.0, f64::max);
            if error <= goal || gap <= low {
                composite.error = composite.error.max(error.min(goal));
                return Ok(composite);
            }
            gap *= 0.9 * goal / error;
        }
    }

    /// The stages of (1 + sign)/2.
    pub fn into_step(mut self) -> Result<Vec<Chebyshev>> {
        self.map_last(0.5, 0.5).map(|()| self.stages)
    }

    /// Dynamic programming over depth: the smallest error is the best start for any later stage.
    fn search(
        &self,
        goal: f64,
        max_levels: usize,
        max_depth: usize,
        known: &mut Known,
    ) -> Result<Vec<Self>> {
        let mut best = vec![Some(self.clone()), None];
        for depth in 2..=max_depth {
            let (mut reached, mut rival) = (Vec::new(), f64::INFINITY);
            // The longest stage tends to win, and the others then give up early.
            for levels in (2..=max_levels.min(depth)).rev() {
                if let Some(start) = &best[depth - levels] {
                    let next = start.extended(levels, goal, rival.max(goal), known)?;
                    rival = rival.min(next.error);
                    reached.insert(0, next);
                }
            }
            if reached.iter().any(|composite| composite.error <= goal) {
                reached.retain(|composite| composite.error <= goal);
                return Ok(reached);
            }
            reached.retain(|composite| composite.error < 1.0);
            best.push(
                reached
                    .into_iter()
                    .min_by(|a, b| a.error.total_cmp(&b.error)),
            );
        }
        Ok(Vec::new())
    }

    /// With one more stage of at most `levels`. An error above `useless` may be overstated.
    fn extended(&self, levels: usize, goal: f64, useless: f64, known: &mut Known) -> Result<Self> {
        let mut next = self.clone();
        if !self.stages.is_empty() {
            next.map_last(1.0 / (1.0 + self.error), 0.0)?;
            next.gap = (1.0 - self.error) / (1.0 + self.error);
        }
        // Each term gains at least this much. More terms than the goal needs would sink the error
        // below rounding, where the fit is ill-conditioned.
        let (low, high) = next.domain();
        let terms = (goal.ln() / ((high - low) / (high + low)).ln()).ceil() as usize;
        let degree = 2 * terms.clamp(1, 1 << (levels - 1)) - 1;
        let name = (next.gap.to_bits(), degree);
        let Fit { polynomial, error } = match known.get(&name) {
            Some(fit) => fit.clone(),
            None => Minimax::sign(low, high).fit_between(degree, 0.0, useless)?,
        };
        if error <= useless {
            let polynomial = polynomial.clone();
            known.insert(name, Fit { polynomial, error });
        }
        next.stages.push(polynomial);
        Ok(Self { error, ..next })
    }

    fn trimmed(mut self, goal: f64) -> Result<Self> {
        if let Some(polynomial) = self.stages.pop() {
            let ((low, high), error) = (self.domain(), self.error);
            let fit = trimmed(&Minimax::sign(low, high), goal, Fit { polynomial, error })?;
            self.stages.push(fit.polynomial);
            self.error = fit.error;
        }
        Ok(self)
    }

    /// The last stage's, with its margins.
    fn domain(&self) -> (f64, f64) {
        let margin = MARGIN * self.gap.min(1.0 - self.gap);
        (self.gap - margin, 1.0 + margin)
    }

    fn depth(&self) -> usize {
        self.stages.iter().map(Chebyshev::depth).sum()
    }

    fn map_last(&mut self, factor: f64, constant: f64) -> Result<()> {
        if let Some(last) = self.stages.last_mut() {
            let mut coefficients: Vec<_> = last.coefficients().iter().map(|c| c * factor).collect();
            coefficients[0] += constant;
            *last = Chebyshev::new(coefficients, -1.0..=1.0)?;
        }
        Ok(())
    }
}

/// Takes the range into [−1, 1] and keeps 0, without a level if it can.
pub(super) fn centred(request: &Request) -> Affine {
    let width = 2.0 * request.bound();
    let width = Affine::free_width(width).unwrap_or(width);
    Affine::onto_unit(-width / 2.0, width / 2.0)
}

/// x·(1 + sign x)/2.
pub(super) fn relu(request: &Request) -> Result<Candidate> {
    let map = centred(request);
    let size = 0.5 / map.slope;
    let composite = Composite::tapered(request, 0.0, request.relative_goal(size)?)?;
    let error = size * composite.error;
    let circuit = Circuit::Gated(map, composite.into_step()?);
    Ok(Candidate { circuit, error })
}
