//! Two-sided p-values of a standard normal statistic, on a log scale so that none underflows.

use std::f64::consts::{FRAC_2_PI, LN_10, SQRT_2};

/// `erfc` underflows near Z = 38. From here on the series is good to a relative 2·10⁻¹².
const FAR_TAIL: f64 = 30.0;

/// −log₁₀ of the two-sided p-value of `z`.
pub fn neg_log10_p(z: f64) -> f64 {
    let z = z.abs();
    if z < FAR_TAIL {
        return libm::erfc(z / SQRT_2).log10().abs();
    }
    // The asymptotic series of Mills' ratio.
    let t = 1.0 / (z * z);
    let series = 1.0 - t * (1.0 - 3.0 * t * (1.0 - 5.0 * t * (1.0 - 7.0 * t)));
    (z * z / 2.0 - (FRAC_2_PI.sqrt() * series / z).ln()) / LN_10
}

/// The |Z| whose two-sided p-value is `p`, for `p` in (0, 1].
pub fn z_of_p(p: f64) -> f64 {
    // The smallest positive double has Z = 38.5.
    let (mut low, mut high) = (0.0, 40.0);
    for _ in 0..60 {
        let middle = f64::midpoint(low, high);
        if neg_log10_p(middle) < -p.log10() {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}
