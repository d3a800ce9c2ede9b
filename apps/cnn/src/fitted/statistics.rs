//! Order statistics.

/// The least and the most.
pub(super) fn extremes(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], x| [low.min(x), high.max(x)];
    values.fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}

/// The largest value once a share of them has been set aside, or 0 if there are none.
pub(super) fn highest(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    let rank = (share * values.len() as f64) as usize;
    values.get(rank).copied().unwrap_or(0.0)
}

pub(super) fn median(values: Vec<f64>) -> f64 {
    highest(values, 0.5)
}
