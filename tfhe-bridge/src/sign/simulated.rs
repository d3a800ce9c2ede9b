//! Lookups in the clear, with the noise that the model predicts.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::windows::Windows;
use crate::parameter_set::{self, MARGIN, point};

/// The decrypted signs of torus points that are still to get noise of `variance`.
pub(super) fn are_positive(windows: &Windows, points: &[u64], variance: f64) -> Vec<bool> {
    // The points carry the simulator's noise, so this too follows from the simulator's seed.
    let mut stream = SmallRng::seed_from_u64(points.first().copied().unwrap_or_default());
    let mut noisy = |x: u64, variance: f64| {
        x.wrapping_add(point(
            stream.sample::<f64, _>(StandardNormal) * variance.sqrt(),
        ))
    };
    let switching = parameter_set::switching_variance();
    let output = parameter_set::output_variance();
    let is_positive = |&y: &u64| {
        let block = windows.is_positive(noisy(y, variance), |table, factor, terms| {
            let sum = terms.iter().fold(0, |sum: u64, &x| sum.wrapping_add(x));
            let entry = table.at(noisy(sum.wrapping_mul(factor), switching));
            noisy(entry, output)
        });
        block as i64 > point(MARGIN) as i64
    };
    points.iter().map(is_positive).collect()
}
