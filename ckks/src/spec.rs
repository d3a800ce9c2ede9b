//! What parameters are built from, and the choice of their ring.

use std::ops::RangeInclusive;

use chimera_torus::ring::{LOG_DEGREES, Ring};
use chimera_torus::{Chain, Security, cost};

use crate::{Error, Parameters, Result};

const SCALE_BITS: RangeInclusive<f64> = LEAST_SCALE_BITS..=60.0;
/// A level's scale may miss its target by this much, where suitable primes are sparse.
const SCALE_TOLERANCE_BITS: f64 = 1.0;
/// More than the rounding error in the logarithm of any modulus.
const ROUNDING_BITS: f64 = 1e-9;
/// No ring of a smaller degree is secure.
const LEAST_SECURE_LOG_DEGREE: u32 = 10;

/// The least scale of a level, and the least that one may take from the modulus.
pub(crate) const LEAST_SCALE_BITS: f64 = 20.0;
pub(crate) const LEAST_DROP_BITS: f64 = 14.0;

/// Raises each scale as far as its level needs to stand above the one before.
pub(crate) fn keep_apart(mut below: f64, scales: &mut [f64]) {
    for scale in scales {
        *scale = scale
            .max(LEAST_SCALE_BITS)
            .max((below + LEAST_DROP_BITS) / 2.0);
        below = *scale;
    }
}

/// What to build parameters for.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// log₂ of each level's scale, from level 0 up. A level keeps about log₂ N bits fewer than
    /// this after the binary point. Each must be from 20 to 60.
    pub scale_bits: Vec<f64>,
    /// Results at level 0 must be smaller in size than 2^(`headroom_bits` − 1).
    pub headroom_bits: f64,
    /// Modulus above the top level, for bootstraps to work in. [`Self::for_bootstraps`] sets it.
    pub reserve_bits: f64,
    /// log₂ N. By default, the smallest secure ring.
    pub log_degree: Option<u32>,
    /// 128 bits by default.
    pub security: Security,
}

impl Spec {
    /// Room for `levels` multiplications in a row at one scale, with 10 bits of headroom.
    pub fn new(levels: usize, scale_bits: f64) -> Self {
        Self {
            // Far beyond any secure ring, so that an absurd request is refused and not allocated.
            scale_bits: vec![scale_bits; levels.min(1000) + 1],
            headroom_bits: 10.0,
            reserve_bits: 0.0,
            log_degree: None,
            security: Security::default(),
        }
    }

    /// The same in the ring of degree 2^`log_degree`.
    pub fn with_log_degree(self, log_degree: u32) -> Self {
        Self {
            log_degree: Some(log_degree),
            ..self
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let scales = &self.scale_bits;
        let fault = if scales.is_empty() || !scales.iter().all(|s| SCALE_BITS.contains(s)) {
            "each level needs a scale of 20 to 60 bits"
        } else if !(1.0..=100.0).contains(&self.headroom_bits) {
            "the headroom must be from 1 to 100 bits"
        } else if !(0.0..=f64::MAX).contains(&self.reserve_bits) {
            "the reserve must be zero or more bits"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(fault.into()))
    }

    /// As [`Self::build`], but by default in the ring that the cost model finds fastest. The
    /// smallest one may leave so few special primes that its keys are larger and slower.
    pub fn fastest(&self) -> Result<Parameters> {
        let smallest = self.build()?;
        let first = smallest.ring().log_degree();
        let build = |log_degree| match log_degree == first {
            true => Ok(smallest.clone()),
            false => self.clone().with_log_degree(log_degree).build(),
        };
        self.in_fastest_ring(first, |log_degree| Ok(((), build(log_degree)?)))
            .map(|found| found.1)
    }

    /// The attempt with the cheapest chain, in this spec's ring or else in those from `first` up.
    pub(crate) fn in_fastest_ring<T>(
        &self,
        first: u32,
        attempt: impl Fn(u32) -> Result<(T, Parameters)>,
    ) -> Result<(T, Parameters)> {
        let rings = (self.log_degree).map_or(first..=*LOG_DEGREES.end(), |only| only..=only);
        let (mut best, mut least, mut refusal) = (None, f64::INFINITY, None);
        for log_degree in rings {
            match attempt(log_degree) {
                Ok(found) => {
                    let seconds = cost::chain_seconds(found.1.chain())?;
                    if seconds >= least {
                        break;
                    }
                    (best, least) = (Some(found), seconds);
                }
                // A larger ring may cure insecurity, so any other cause says more.
                Err(error) => refusal = refusal.filter(|e| !is_insecure(e)).or(Some(error)),
            }
        }
        best.ok_or_else(|| refusal.expect("a ring was tried"))
    }

    /// Chooses the primes, and refuses anything insecure.
    pub fn build(&self) -> Result<Parameters> {
        self.check()?;
        let (scales, top) = (&self.scale_bits, self.scale_bits[self.scale_bits.len() - 1]);
        let bits = self.headroom_bits + top + scales[1..].iter().sum::<f64>();
        let chain = chain_for(bits + self.reserve_bits, self.log_degree, self.security)?;
        let basis = chain.modulus(bits)?;
        // Primes only come near the sizes asked of them. The top scale gives up the difference, so
        // that the headroom is never short.
        let mut shortfall = (bits - basis.bits()).max(0.0);
        while shortfall < SCALE_TOLERANCE_BITS {
            shortfall += ROUNDING_BITS;
            let (top_scale, lower) = ((top - shortfall).exp2(), &scales[..scales.len() - 1]);
            let parameters = Parameters::descend(chain.clone(), &basis, top_scale, lower)?;
            let missing = self.headroom_bits - parameters.capacity(0).log2();
            let misses = |(level, bits): (usize, &f64)| {
                (parameters.scale(level).log2() - bits).abs() > SCALE_TOLERANCE_BITS
            };
            if scales.iter().enumerate().any(misses) {
                break;
            } else if missing <= 0.0 {
                return Ok(parameters);
            }
            shortfall = 2.0 * shortfall.max(missing);
        }
        Err(Error::Invalid(
            "this ring has no primes for such scales; use larger ones, or more headroom".into(),
        ))
    }
}

fn is_insecure(error: &Error) -> bool {
    matches!(error, Error::Torus(chimera_torus::Error::Insecure { .. }))
}

/// A chain in the given ring, or else in the smallest that is secure.
pub(crate) fn chain_for(bits: f64, log_degree: Option<u32>, security: Security) -> Result<Chain> {
    let chain = |log_degree| Chain::new(&Ring::new(log_degree)?, bits, security);
    let largest = *LOG_DEGREES.end();
    Ok(match log_degree {
        Some(log_degree) => chain(log_degree)?,
        None => (LEAST_SECURE_LOG_DEGREE..largest)
            .find_map(|log_degree| chain(log_degree).ok())
            .map_or_else(|| chain(largest), Ok)?,
    })
}
