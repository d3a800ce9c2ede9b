//! Measuring a fit: where its error peaks, and how high.

use std::f64::consts::PI;

use super::interpolation::values;
use super::largest;
use crate::Result;

/// Enough halvings to close in on a cusp as far as doubles can.
const MAX_HALVINGS: usize = 52;

/// The signed error at a point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Peak {
    pub t: f64,
    pub error: f64,
}

/// Rising points through all the `knots`: several between any two, and at least as dense as
/// `density` Chebyshev nodes.
pub(super) fn grid(knots: &[f64], density: usize) -> Vec<f64> {
    let mut grid = knots[..1].to_vec();
    for pair in knots.windows(2).filter(|pair| pair[0] < pair[1]) {
        let [from, to] = [pair[0], pair[1]].map(|t| t.clamp(-1.0, 1.0).asin());
        let count = ((to - from) / PI * density as f64).max(6.0) as usize;
        // Even in angle where possible. A domain may reach a little beyond 1.
        let point = |share: f64| match pair[1] <= 1.0 {
            true => (from + share * (to - from)).sin(),
            false => pair[0] + share * (pair[1] - pair[0]),
        };
        grid.extend((1..count).map(|j| point(j as f64 / count as f64)));
        grid.push(pair[1]);
    }
    grid
}

/// The local extrema of the polynomial minus the function, and a bound on the largest.
///
/// Each is bracketed on the grid and closed in on by halving, which needs no derivative and so
/// finds kinks. `resolution` says how exactly, given the largest error on the grid.
pub(super) fn find(
    coefficients: &[f64],
    function: &dyn Fn(f64) -> Result<f64>,
    grid: &[f64],
    resolution: impl Fn(f64) -> f64,
) -> Result<(Vec<Peak>, f64)> {
    let measure = |points: &[f64]| -> Result<Vec<Peak>> {
        let peak = |(&t, value): (&f64, f64)| {
            function(t).map(|y| Peak {
                t,
                error: value - y,
            })
        };
        points
            .iter()
            .zip(values(coefficients, points))
            .map(peak)
            .collect()
    };
    let samples = measure(grid)?;
    let rounding = 8.0 * f64::EPSILON * coefficients.iter().map(|c| c.abs()).sum::<f64>();
    let resolution = resolution(largest(samples.iter().map(|peak| peak.error))).max(rounding);

    let last = samples.len() - 1;
    let mut brackets: Vec<[Peak; 3]> = (0..=last)
        .map(|i| [i.saturating_sub(1), i, last.min(i + 1)].map(|j| samples[j]))
        .filter(|bracket| falls(bracket).iter().all(|&fall| fall >= 0.0))
        .collect();
    for _ in 0..MAX_HALVINGS {
        let open: Vec<_> = (brackets.iter_mut())
            .filter(|bracket| falls(bracket).iter().any(|&fall| fall > resolution))
            .collect();
        if open.is_empty() {
            break;
        }
        let halves = |[left, top, right]: [Peak; 3]| [left, right].map(|end| end.t.midpoint(top.t));
        let points: Vec<f64> = open.iter().flat_map(|bracket| halves(**bracket)).collect();
        for (bracket, inner) in open.into_iter().zip(measure(&points)?.chunks(2)) {
            let [left, top, right] = *bracket;
            *bracket = match falls(&[inner[0], top, inner[1]]) {
                [a, b] if a < 0.0 && a <= b => [left, inner[0], top],
                [_, b] if b < 0.0 => [top, inner[1], right],
                _ => [inner[0], top, inner[1]],
            };
        }
    }
    let peaks: Vec<Peak> = brackets.iter().map(|bracket| bracket[1]).collect();
    let error = largest(peaks.iter().chain(&samples).map(|peak| peak.error));
    Ok((peaks, error + resolution))
}

/// How far the error falls, towards zero or past it, on each side of the middle point.
fn falls([left, top, right]: &[Peak; 3]) -> [f64; 2] {
    [left, right].map(|side| (top.error - side.error) * top.error.signum())
}

/// The `count` peaks of alternating sign that the next reference is made of. The largest stays.
pub(super) fn alternation(mut peaks: Vec<Peak>, count: usize) -> Vec<f64> {
    peaks.sort_by(|a, b| a.t.total_cmp(&b.t));
    let by_size = |a: &Peak, b: &Peak| a.error.abs().total_cmp(&b.error.abs());
    let mut peaks: Vec<Peak> = peaks
        .chunk_by(|a, b| a.error.signum() == b.error.signum())
        .filter_map(|run| run.iter().copied().max_by(by_size))
        .collect();
    while peaks.len() > count {
        let last = peaks.len() - 1;
        let smaller = |i: usize, j: usize| match by_size(&peaks[i], &peaks[j]).is_le() {
            true => i,
            false => j,
        };
        // An inner peak can only go together with a neighbour.
        let weakest = match peaks.len() - count {
            1 => smaller(0, last),
            _ => (0..=last).fold(0, smaller),
        };
        let partner = match weakest == 0 || weakest == last {
            true => weakest,
            false => smaller(weakest - 1, weakest + 1),
        };
        peaks.drain(weakest.min(partner)..=weakest.max(partner));
    }
    peaks.iter().map(|peak| peak.t).collect()
}
