//! A bound on a ciphertext's noise, by high moments in the canonical embedding. docs/bfv.md derives
//! it.
//!
//! Noise is a sum of terms e·M, where e is a source with independent sub-Gaussian coefficients of
//! deviation σ, and M is a product of secrets, masks and plaintexts. At a root ζ, a secret or a mask
//! is a multiple of a standard complex Gaussian G, or has smaller moments. All sizes here are log₂
//! of fractions of the torus.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

/// The moments that are followed. Deep noise has heavy tails, and is bounded best by low ones.
const ORDERS: [u32; 11] = [2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96];
/// A value is wrong if any of up to 2^17 coefficients is, and a bound has up to three parts.
const FAILURE_BITS: f64 = 128.0 + 17.0 + 1.6;
/// The size of nothing.
const ZERO: f64 = f64::NEG_INFINITY;

/// A size for each of [`ORDERS`].
type Moments = [f64; ORDERS.len()];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Noise {
    /// Σ σ·‖M(ζ)‖ over the terms that went through a product.
    deep: Moments,
    /// Σ σ over the others, whose M is a single G. Low moments would overstate them by far.
    recent: f64,
    /// Products in a row. No term has the secret to a power above this plus one.
    depth: u32,
    /// The most times that one mask may appear in a term.
    repeats: u32,
    /// The depth of a term that surely is in the ciphertext's own mask. Deeper ones may have cancelled.
    mask_depth: u32,
    /// The depth of the shallowest term of that mask.
    mask_floor: u32,
}

impl Noise {
    pub const NONE: Self = Self::source(ZERO);

    /// A rounding or a key's errors, whose coefficients have this deviation.
    pub const fn source(deviation: f64) -> Self {
        Self {
            deep: [ZERO; ORDERS.len()],
            recent: deviation,
            depth: 0,
            repeats: 0,
            mask_depth: 0,
            mask_floor: 0,
        }
    }

    /// A source of this deviation times G², as when the coefficient of s² is rounded.
    pub fn squared_source(deviation: f64) -> Self {
        Self {
            deep: ORDERS.map(|order| deviation + gaussian_power(2, order)),
            depth: 1,
            ..Self::NONE
        }
    }

    /// By Minkowski's inequality, so the two may depend on each other in any way.
    pub fn plus(self, other: Self) -> Self {
        Self {
            deep: std::array::from_fn(|i| add(self.deep[i], other.deep[i])),
            recent: add(self.recent, other.recent),
            depth: self.depth.max(other.depth),
            repeats: self.repeats.max(other.repeats),
            ..self
        }
    }

    /// The same for a sum of ciphertexts, whose masks add up too. A term is safe from cancelling
    /// only if the other side has none as deep.
    pub fn beside(self, other: Self) -> Self {
        let mask_floor = self.mask_floor.min(other.mask_floor);
        let safe = |x: Self, y: Self| {
            if x.mask_depth > y.depth {
                x.mask_depth
            } else {
                mask_floor
            }
        };
        Self {
            mask_depth: safe(self, other).max(safe(other, self)),
            mask_floor,
            ..self.plus(other)
        }
    }

    /// With the new mask that relinearising a product gives.
    pub fn with_new_mask(self) -> Self {
        Self {
            mask_depth: self.depth,
            mask_floor: self.depth,
            ..self
        }
    }

    /// Times a public polynomial whose size at any root is at most `gain`, which is not a logarithm.
    pub fn times(self, gain: f64) -> Self {
        Self {
            deep: self.deep.map(|moment| moment + gain.log2()),
            recent: self.recent + gain.log2(),
            ..self
        }
    }

    /// Times a(ζ)·s(ζ) at unit deviations, where a is the mask of a value with the noise `owner`.
    ///
    /// The secret is the same every time, so its powers have the moments of Gᵖ. The mask is new to
    /// this noise unless its owner is shallower, and may then be the one that is most repeated.
    pub fn times_mask_of(self, owner: Self) -> Self {
        let seen = if owner.mask_depth >= self.depth {
            0
        } else {
            self.repeats
        };
        let one_more =
            |power, order| gaussian_power(power + 1, order) - gaussian_power(power, order);
        let moments = self.moments();
        Self {
            deep: std::array::from_fn(|i| {
                moments[i] + one_more(self.depth + 1, ORDERS[i]) + one_more(seen, ORDERS[i])
            }),
            recent: ZERO,
            depth: self.depth + 1,
            repeats: self.repeats.max(seen + 1),
            ..self
        }
    }

    fn moments(self) -> Moments {
        std::array::from_fn(|i| add(self.deep[i], self.recent + gaussian_power(1, ORDERS[i])))
    }

    /// The root of the second moment. A source well below this is small beside every moment.
    pub fn deviation(self) -> f64 {
        add(self.deep[0], self.recent)
    }

    /// What no coefficient exceeds, except with probability 2^-128.
    pub fn bound(self) -> f64 {
        let recent = ORDERS.map(|order| self.recent + gaussian_power(1, order));
        add(markov(self.deep), markov(recent))
    }

    /// Whether this could have come from an evaluator, and not from a damaged file. High moments of
    /// deep noise may well exceed the torus, as only the best order counts.
    pub fn is_valid(self) -> bool {
        let sized = |size: &f64| *size < f64::INFINITY;
        self.deep.iter().all(sized)
            && sized(&self.recent)
            && self.repeats.max(self.mask_depth).max(self.mask_floor) <= self.depth
            && self.depth <= u16::MAX.into()
    }
}

/// How many deviations a sub-Gaussian coefficient stays within, at the same probability.
pub(crate) fn gaussian_tail() -> f64 {
    (2.0 * LN_2 * (FAILURE_BITS + 1.0)).sqrt()
}

/// Markov's inequality at the best order q. Given M, a coefficient is sub-Gaussian, which brings
/// in the moment (q − 1)!! of a real Gaussian.
fn markov(moments: Moments) -> f64 {
    let at_order = |(moment, order): (f64, u32)| {
        let real = log_factorial(order) - log_factorial(order / 2) - f64::from(order / 2);
        moment + (real + FAILURE_BITS) / f64::from(order)
    };
    (moments.into_iter().zip(ORDERS).map(at_order)).fold(f64::INFINITY, f64::min)
}

/// ‖Gᵖ‖ at an even order q, from E|G|^(2k) = k!.
fn gaussian_power(power: u32, order: u32) -> f64 {
    log_factorial(power * order / 2) / f64::from(order)
}

pub(crate) fn log_factorial(n: u32) -> f64 {
    libm::lgamma(f64::from(n) + 1.0) / LN_2
}

/// log₂(2^x + 2^y).
fn add(x: f64, y: f64) -> f64 {
    let (larger, smaller) = (x.max(y), x.min(y));
    if smaller == ZERO {
        return larger;
    }
    larger + (smaller - larger).exp2().ln_1p() / LN_2
}
