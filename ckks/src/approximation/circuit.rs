//! The shapes that an approximation takes, on any [`Algebra`] and in the clear.

use serde::{Deserialize, Serialize};

use super::inverse::Goldschmidt;
use super::root::Root;
use crate::{Algebra, Chebyshev, Result};

/// A circuit that meets the goal, and its error.
pub(super) struct Candidate {
    pub circuit: Circuit,
    pub error: f64,
}

/// Every polynomial here is on [−1, 1], so only the first map can cost a level.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Circuit {
    /// One polynomial after another.
    Chain(Affine, Vec<Chebyshev>),
    /// x times such a chain.
    Gated(Affine, Vec<Chebyshev>),
    Inverse(Goldschmidt),
    Root(Root),
}

impl Circuit {
    pub fn evaluate<A: Algebra>(&self, algebra: &A, x: &A::Element) -> Result<A::Element> {
        let chain = |map: &Affine, stages: &[Chebyshev]| {
            let t = map.evaluate(algebra, x)?;
            stages
                .iter()
                .try_fold(t, |t, stage| stage.evaluate(algebra, &t))
        };
        match self {
            Self::Chain(map, stages) => chain(map, stages),
            Self::Gated(map, stages) => algebra.mul(x, &chain(map, stages)?),
            Self::Inverse(inverse) => inverse.evaluate(algebra, x),
            Self::Root(root) => root.evaluate(algebra, x),
        }
    }

    pub fn at(&self, x: f64) -> f64 {
        match self {
            Self::Chain(map, stages) => chain_at(stages, map.at(x)),
            Self::Gated(map, stages) => x * chain_at(stages, map.at(x)),
            Self::Inverse(inverse) => inverse.at(x),
            Self::Root(root) => root.at(x),
        }
    }
}

fn chain_at(stages: &[Chebyshev], t: f64) -> f64 {
    stages.iter().fold(t, |t, stage| stage.at(t))
}

/// x·slope + offset, which takes a level unless the slope is an integer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Affine {
    pub slope: f64,
    pub offset: f64,
}

impl Affine {
    /// Takes `low` to −1 and `high` to 1.
    pub fn onto_unit(low: f64, high: f64) -> Self {
        // The width of 0.1 to 1.1 is not quite 1 in doubles.
        let exact = 2.0 / (high - low);
        let whole = (exact / exact.round() - 1.0).abs() < 16.0 * f64::EPSILON;
        let slope = if whole { exact.round() } else { exact };
        Self {
            slope,
            offset: -slope * low.midpoint(high),
        }
    }

    /// The least width, of at least `width`, that maps to [−1, 1] without a level.
    pub fn free_width(width: f64) -> Option<f64> {
        integer_below(Self::onto_unit(0.0, width).slope).map(|slope| 2.0 / slope)
    }

    pub fn is_free(&self) -> bool {
        self.slope == f64::from(self.slope as i32)
    }

    pub fn evaluate<A: Algebra>(&self, algebra: &A, x: &A::Element) -> Result<A::Element> {
        let scaled = match self.is_free() {
            true => algebra.mul_integer(x, self.slope as i32)?,
            false => algebra.sum(&[], &[(x, self.slope)], algebra.level(x) - 1)?,
        };
        algebra.add_constant(&scaled, self.offset)
    }

    pub fn at(&self, x: f64) -> f64 {
        x * self.slope + self.offset
    }
}

/// The largest positive factor, up to `limit`, that takes no level.
pub(super) fn integer_below(limit: f64) -> Option<f64> {
    (limit >= 1.0).then(|| f64::from(limit as i32))
}
