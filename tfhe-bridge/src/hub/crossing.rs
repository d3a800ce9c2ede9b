//! Bridges as data, and what is known of each without parameters.

use std::fmt;

use chimera_ckks::BootstrapSpec;
use serde::{Deserialize, Serialize};

use super::course::Course;
use super::digits::{block_error, radix};
use super::stages::Stage;
use crate::{Result, Width};

/// Where values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Scheme {
    Ckks,
    Bfv,
    Tfhe,
}

impl fmt::Display for Scheme {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Ckks => "CKKS",
            Self::Bfv => "BFV",
            Self::Tfhe => "TFHE",
        })
    }
}

/// An instruction for [`crate::Hub::cross`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Crossing {
    /// From CKKS reals with |x| ≤ `bound`: 1 where x ≥ `gap`, 0 where x ≤ −`gap`, and between them
    /// either, but always a clean bit. Into TFHE it takes lookups for each value, and into CKKS
    /// none. It does not go to BFV.
    Sign { to: Scheme, bound: f64, gap: f64 },
    /// The integers from `least` to `most`, of at most 16 bits. In CKKS, k leaves as the nearest
    /// k·`from_step`, as on a [`crate::Grid`], and arrives as k·`to_step`.
    ///
    /// From CKKS to CKKS this is a rounding. From BFV to BFV it is the refresh of every slot,
    /// whatever the range. It does not go from TFHE to TFHE.
    Integers {
        from: Scheme,
        to: Scheme,
        least: i64,
        most: i64,
        from_step: f64,
        to_step: f64,
    },
}

impl Crossing {
    /// The scheme that values leave.
    pub fn source(&self) -> Scheme {
        match *self {
            Self::Sign { .. } => Scheme::Ckks,
            Self::Integers { from, .. } => from,
        }
    }

    /// The scheme that they arrive in.
    pub fn target(&self) -> Scheme {
        let (Self::Sign { to, .. } | Self::Integers { to, .. }) = *self;
        to
    }

    /// Refuses what no hub can do.
    pub fn check(&self) -> Result<()> {
        Course::ideal(self).map(drop)
    }

    /// The `tfhe` lookups for each value, on parameters with little noise. Zero if it is refused.
    pub fn lookups(&self) -> usize {
        Course::ideal(self).map_or(0, |course| course.lookups())
    }

    /// The ways up for each ciphertext, into CKKS or BFV, on parameters with little noise, with
    /// t = 65537, and with room for all TFHE blocks side by side. Zero if it is refused.
    pub fn ways_up(&self) -> usize {
        let ascends = |stage: &&Stage| matches!(stage, Stage::Up(_) | Stage::EnterBfv);
        let own = |course: Course| {
            course.stages().iter().filter(ascends).count()
                + usize::from(self.source() == Scheme::Tfhe)
        };
        Course::ideal(self).map_or(0, own)
    }

    /// A deviation d for an arrival in CKKS, in steps, and zero for any other. The error is below
    /// 26·d except with probability 2^-33, and below 64·d except with 2^-128. The imaginary parts
    /// have a root mean square below d. The last rounding, at the arrival level, comes on top.
    pub fn deviation(&self) -> f64 {
        let (from, width) = match *self {
            _ if self.target() != Scheme::Ckks => return 0.0,
            Self::Sign { .. } => return block_deviation(),
            Self::Integers {
                from, least, most, ..
            } => (from, Width::covering(least..=most).unwrap_or(Width::U16)),
        };
        let all = radix(width.blocks());
        let weights = (all - 1.0) / 3.0;
        match from {
            Scheme::Tfhe if width == Width::BOOL => block_deviation(),
            Scheme::Tfhe => weights * block_deviation(),
            _ => weights * block_deviation() + all / 2.0 * real_deviation(),
        }
    }
}

/// The deviations that an error passes with probability 2^-128.
const TAIL: f64 = 64.0;

/// That of a block or a bit that came up. Its inputs' noise counts as a square or a fourth power,
/// so the far tail sets it.
fn block_deviation() -> f64 {
    block_error() / TAIL
}

/// That of a real in [−1, 1] that came up with precision ε: its noise has a deviation of ε/24, and
/// the approximations add at most 5ε/16.
fn real_deviation() -> f64 {
    f64::from(-BootstrapSpec::ONE_PASS_BITS).exp2() * (1.0 / 24.0 + 5.0 / 16.0 / 26.0)
}
