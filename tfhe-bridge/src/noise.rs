//! The noise of a point of the torus form, in turns.

/// A rounding is multiplied by the secret, so in one slot its variance is v times an exponential
/// variable. Averaged over secrets, that multiplies a Gaussian tail at z deviations of σ by
/// 1/(1 − a), with a = z²v/2σ². Gaussian noise of variance 3v multiplies it by e^(3a), which is
/// more while a < 0.94; noise that fits a lookup has a < 0.7.
const HEAVY_TAIL_WEIGHT: f64 = 3.0;
/// The deviations that each law passes with probability below 2^-130.
const LAPLACE_TAIL: f64 = 64.0;
const GAUSSIAN_TAIL: f64 = 13.3;

/// Three kinds of noise, by their tails.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Noise {
    /// The variance of roundings that were made in the slots.
    pub rounding: f64,
    /// The variance of everything else that is random.
    pub gaussian: f64,
    /// The size of what is known only by a bound.
    pub bounded: f64,
}

impl Noise {
    /// The mean over slots.
    pub fn variance(self) -> f64 {
        self.rounding + self.gaussian + self.bounded.powi(2)
    }

    /// The variance of a Gaussian that makes a lookup fail at least as often.
    pub fn tail_variance(self) -> f64 {
        self.variance() + (HEAVY_TAIL_WEIGHT - 1.0) * self.rounding
    }

    /// The size that this passes with probability below 2^-128.
    pub fn bound(self) -> f64 {
        LAPLACE_TAIL * self.rounding.sqrt() + GAUSSIAN_TAIL * self.gaussian.sqrt() + self.bounded
    }

    /// With independent Gaussian noise added.
    pub fn with_variance(mut self, variance: f64) -> Self {
        self.gaussian += variance;
        self
    }

    /// The noise of a sum, whose terms may depend on each other.
    pub fn plus(self, other: Self) -> Self {
        let sum = |a: f64, b: f64| (a.sqrt() + b.sqrt()).powi(2);
        Self {
            rounding: sum(self.rounding, other.rounding),
            gaussian: sum(self.gaussian, other.gaussian),
            bounded: self.bounded + other.bounded,
        }
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            rounding: self.rounding * factor * factor,
            gaussian: self.gaussian * factor * factor,
            bounded: self.bounded * factor.abs(),
        }
    }
}
