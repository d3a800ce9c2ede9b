//! Signs of reals that keep a gap from zero: by windows in TFHE, or for all slots at once in CKKS.
//!
//! For CKKS the point ½ + x·factor is snapped to y/M with M = 2·16^D. Without its D hexadecimal
//! digits, y/M is exactly 0 or ½, and that is the bit. The snap's doubt lies inside the gap, so
//! there is no guard.

use chimera_ckks::Ciphertext;
use chimera_torus::rlwe::RaiseKey;

use super::circuits::Up;
use super::ckks::Places;
use super::digits::radix;
use super::{Carried, Hub, Scheme};
use crate::sign::booleans;
use crate::sign::windows::{REACH, Windows};
use crate::{Error, Result};

/// With more, the multiple that shows a low digit would enlarge the noise of the way down too much.
const MAX_DIGITS: usize = 7;

pub(super) struct SignCourse {
    /// The point that stands for 1, and the largest real.
    scaling: (f64, f64),
    pub reader: Reader,
}

pub(super) enum Reader {
    Windows(Windows),
    Digits(usize),
}

impl SignCourse {
    /// The cheapest whose doubt, with the `error` of the points at a scaling, is inside the gap.
    pub fn new(
        to: Scheme,
        bound: f64,
        gap: f64,
        error: impl Fn((f64, f64)) -> Result<f64>,
    ) -> Result<Self> {
        if !(bound > 0.0 && bound.is_normal() && (2.0 * bound).is_finite()) {
            return Err(Error::InvalidBound { bound });
        }
        let doubt = |digits: usize| RaiseKey::BOUND / radix(2 * digits);
        let (reach, finest) = match to {
            Scheme::Tfhe => (REACH, Windows::finest()),
            _ => (0.5, doubt(MAX_DIGITS)),
        };
        let least = bound * finest / (1.0 - finest);
        if gap.is_nan() || gap <= least {
            return Err(Error::GapTooSmall { gap, bound, least });
        }
        // The ends keep the same gap from where the torus wraps around.
        let (gap, span) = (gap.min(bound), bound + gap.min(bound));
        let scaling = (reach / span, bound);
        let (share, error) = (gap / span, error(scaling)? / reach);
        let reader = match to {
            Scheme::Tfhe => Windows::down_to(share - error).map(Reader::Windows),
            _ => {
                ((1..=MAX_DIGITS).find(|&digits| doubt(digits) < share - error)).map(Reader::Digits)
            }
        };
        let reader = reader.ok_or(Error::TooNoisy {
            precision: -share.log2().round() as i32,
            // An absurd bound overflows the model, and `min` drops the NaN.
            excess_bits: (error / (share - finest)).log2().min(f64::INFINITY),
        })?;
        Ok(Self { scaling, reader })
    }
}

impl Hub {
    /// Whether each chosen slot is positive.
    pub(super) fn signs(
        &self,
        sign: &SignCourse,
        x: &Ciphertext,
        places: Places,
    ) -> Result<Carried> {
        let form = (self.circuits()).masked_descent(&self.ckks, x, places.slots, sign.scaling)?;
        match sign.reader {
            Reader::Windows(ref windows) => {
                let bridge = self.tfhe()?;
                let bits = windows.signs_of_phases(bridge, &form, places.slots)?;
                Ok(Carried::Tfhe(booleans(bridge, bits)))
            }
            Reader::Digits(digits) => {
                let modulus = 2.0 * radix(2 * digits);
                // Zero lies halfway between two integers, which leaves half a unit for the snap's
                // own key switch.
                let exact = self.snap(&form.add_constant(0.5 - 0.5 / modulus)?, modulus)?;
                let bits =
                    self.ascend(Up::Bits, self.without_blocks(exact, modulus, 2 * digits)?)?;
                self.place(&bits[0], places, 1.0, 0.0).map(Carried::Ckks)
            }
        }
    }
}
