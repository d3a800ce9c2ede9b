//! What is asked of the analysis, and what it answers for each variant.

/// How to run the analysis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Request {
    /// What the key holder learns.
    pub reveal: Reveal,
    /// Run in the clear, with the same approximations and modelled noise.
    pub simulate: bool,
    /// 128, 192 or 256.
    pub security_bits: u32,
}

/// What the key holder learns about each variant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reveal {
    /// The score and its variance.
    Stats,
    /// Only whether |Z| exceeds a threshold.
    Hits {
        /// The |Z| whose two-sided p-value is the significance level.
        z_threshold: f64,
    },
}

/// The answer for one variant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Finding {
    /// The score test, per copy of the counted allele: BETA = u/v, SE = 1/√v and Z = u/√v.
    Score {
        /// The score.
        u: f64,
        /// Its variance under the null hypothesis.
        v: f64,
    },
    /// Whether |Z| exceeds the threshold.
    Hit(bool),
    /// The variant has no test.
    Untestable(Untestable),
}

impl Finding {
    /// The Z statistic, for a finite score with a positive variance.
    pub fn z(&self) -> Option<f64> {
        match *self {
            Self::Score { u, v } if u.is_finite() && v.is_finite() && v > 0.0 => Some(u / v.sqrt()),
            _ => None,
        }
    }
}

/// Why a variant has no test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Untestable {
    /// Every analysed person with a call has the same one.
    Constant,
    /// No analysed person has a call.
    AllMissing,
    /// The covariates determine the dosages.
    Collinear,
    /// The covariates all but settle its carriers' outcomes, so its variance is too small to
    /// compute under encryption.
    Unresolved,
}
