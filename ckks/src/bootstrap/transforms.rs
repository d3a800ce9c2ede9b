//! A bootstrap's matrices, with gains that keep the signal well above every rounding.
//!
//! A layer of butterflies is √2 times a unitary map. So the signal has a *scale* of its own at each
//! stage: the ratio of the slots of the phase to x spread by a unitary map. The gains move that
//! scale along a *path*. A stage's diagonals are in effect rounded at the modulus that it drops,
//! times the signal's growth.

use std::ops::Range;

use chimera_torus::ring::Basis;
use chimera_torus::rlwe::RaiseKey;
use num_complex::Complex64;

use super::design::Design;
use crate::linear::fourier::{self, Direction, Stages, scaled};
use crate::linear::{Matrix, Periodic};
use crate::{LinearTransform, Parameters};

/// The stages from `level` down, which take the signal through the scales of `path`. The first
/// and the later ones each have their cycle.
fn stages(
    ladder: &Parameters,
    level: usize,
    (layers, direction, cycles): (Vec<Range<u32>>, Direction, [usize; 2]),
    path: &[f64],
) -> Vec<Matrix> {
    let stage = |(i, layers): (usize, Range<u32>)| {
        let root = (layers.len() as f64 / 2.0).exp2();
        let unitary = match direction {
            Direction::ToCoefficients => root.recip(),
            Direction::ToSlots => root,
        };
        let gain =
            unitary * path[i + 1] / path[i] * ladder.scale(level - i) / ladder.scale(level - i - 1);
        fourier::stage(cycles[i.min(1)], layers, direction, gain)
    };
    layers.into_iter().enumerate().map(stage).collect()
}

/// The way down for inputs that were first multiplied by `boost`, and the least scale at which a
/// diagonal is then rounded. The path evens those scales out, as far as it can without a dip.
pub(super) fn path_down(ladder: &Parameters, design: &Design, boost: f64) -> (Vec<f64>, f64) {
    let level = design.input_level();
    let first = ladder.scale(level) * boost / design.gain;
    let last = ladder.capacity(0) * ladder.scale(0) * (ladder.slots() as f64).sqrt();
    let dropped = |from: usize, to: usize| ladder.modulus(from).ratio(ladder.modulus(to));
    let (mut path, mut least) = (vec![first], f64::INFINITY);
    for (stage, from) in (1..=level).rev().enumerate() {
        let even = (dropped(from, 0) * last / path[stage]).powf(1.0 / from as f64);
        let drop = dropped(from, from - 1);
        path.push((path[stage] * even / drop).max(design.signal_scale().min(last)));
        least = least.min(drop * path[stage + 1] / path[stage]);
    }
    (path, least)
}

/// The way down to the torus form.
///
/// With few slots it zeroes the others. Those kept then lie in a subring's coefficients, at a
/// fraction of their size, among others that the sum after the raise removes.
pub(super) fn down(ladder: &Parameters, design: &Design, path: &[f64]) -> Vec<Matrix> {
    let (direction, cycle) = (Direction::ToCoefficients, ladder.slots());
    let layers = design.stages(direction);
    let mut matrices = stages(ladder, layers.len(), (layers, direction, [cycle; 2]), path);
    let kept = (design.copies() as f64).sqrt();
    let mask = Periodic::from_fn(cycle, |j| (kept * f64::from(j < design.slots)).into());
    let last = matrices.len() - 1;
    matrices[last] = scaled(&matrices[last], mask);
    matrices
}

/// The way up from the top of the ladder, to slots whose real and imaginary parts are x/2K. If
/// both parts are packed, every other period is turned so that its real parts are the imaginary.
pub(super) fn up(ladder: &Parameters, design: &Design, base: &Basis) -> Stages {
    let (direction, cycle, top) = (Direction::ToSlots, design.slots, ladder.levels());
    let layers = design.stages(direction);
    let first = design.raised_scale(base.ratio(&Basis::from_iter([])));
    let last = ladder.scale(top - layers.len()) / (2.0 * RaiseKey::BOUND);
    let point = |stage: usize| first * (last / first).powf(stage as f64 / layers.len() as f64);
    let path: Vec<f64> = (0..=layers.len()).map(point).collect();
    let cycles = [cycle, cycle << usize::from(design.packs_parts())];
    let mut matrices = stages(ladder, top, (layers, direction, cycles), &path);
    let turn = |j| {
        if j >= cycle && design.packs_parts() {
            -Complex64::I
        } else {
            Complex64::ONE
        }
    };
    // The first stage has the longest period already, and the later ones stay within a period.
    matrices[0] = scaled(&matrices[0], Periodic::from_fn(2 * cycle, turn));
    Stages::of(ladder, matrices)
}

/// From packed parts back to complex slots.
pub(super) fn join(ladder: &Parameters, slots: usize) -> LinearTransform {
    let mut matrix = Matrix::on_cycle(2 * slots);
    for (half, offset) in [0, slots as isize].into_iter().enumerate() {
        let part = |j: usize| [Complex64::ONE, Complex64::I][(j / slots) ^ half];
        matrix.accumulate(offset, Periodic::from_fn(2 * slots, part));
    }
    LinearTransform::of(ladder, matrix)
}
