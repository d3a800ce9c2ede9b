//! How a bootstrap's permitted error is shared out. `docs/bootstrap.md` derives the shares.

use chimera_torus::noise;

/// The permitted error, in deviations of the whole noise. Noise passes 16.5 of them in under one
/// value of 10^10, and the other third is left for the approximations.
const DEVIATIONS: f64 = 24.0;
/// The deviation of the whole noise, in those of one of its many inner sources.
const SOURCES: f64 = 7.0;

/// An error bound, and the ring whose noise must fit in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub error: f64,
    pub degree: usize,
}

impl Budget {
    /// The deviation in a coefficient from one rounding, in units of the modulus.
    pub fn coefficient_rounding(self) -> f64 {
        noise::rounding(self.degree).sqrt()
    }

    /// The deviation in a slot from one rounding, at scale 1.
    pub fn slot_rounding(self) -> f64 {
        self.coefficient_rounding() * (self.degree as f64 / 2.0).sqrt()
    }

    /// What one inner source may add to the result's deviation.
    pub fn share(self) -> f64 {
        self.error / DEVIATIONS / SOURCES
    }

    /// log₂ of the scale for a value whose error reaches the result `sensitivity` times larger.
    pub fn scale_bits(self, sensitivity: f64) -> f64 {
        (self.slot_rounding() * sensitivity / self.share()).log2()
    }

    /// log₂ of the result's own scale, at which so many `roundings` make half of the variance.
    pub fn output_scale_bits(self, roundings: f64) -> f64 {
        (self.slot_rounding() * (2.0 * roundings).sqrt() * DEVIATIONS / self.error).log2()
    }

    /// What a polynomial's own error may add to the result.
    pub fn approximation(self) -> f64 {
        self.error / 16.0
    }

    /// What the curve of the periodic function may add, where a straight or flat one is wanted.
    pub fn curvature(self) -> f64 {
        self.error / 4.0
    }
}

/// The work of a polynomial and some squarings after it, with a level counted as two products.
pub(super) fn cost(degree: usize, squarings: usize) -> f64 {
    let depth = crate::polynomial::depth(degree) + squarings;
    2.0 * (degree as f64).sqrt() + squarings as f64 + 2.5 * depth as f64
}
