//! Between the slots and the torus form, where each value is one coefficient.
//!
//! Decoding is an FFT: a bit reversal, then log₂ n layers of butterflies with three diagonals
//! each. Applying the layers alone puts slot j in coefficient reverse(j), and undoing them brings
//! it back. Neighbouring layers are multiplied together, to trade levels for diagonals (Chen,
//! Chillotti and Song).

use std::ops::Range;

use super::{Diagonals, Periodic, Scalar};
use crate::ring::powers_of_five;

/// Which way a transform goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Down to the torus form.
    ToCoefficients,
    /// Up from it.
    ToSlots,
}

/// The layers of each stage, in the order in which they are applied.
///
/// The widest butterflies wrap around, which halves their diagonals, but those are the only ones
/// that do not repeat. So that stage gets a spare layer on the way down, where diagonals are small,
/// and gives one up on the way back.
pub fn stage_layers(log_slots: u32, stages: usize, direction: Direction) -> Vec<Range<u32>> {
    let stages = stages as u32;
    let spare = u32::from(direction == Direction::ToSlots) * (stages - 1);
    let boundary = |stage: u32| (stage * log_slots + spare) / stages;
    let layers = (0..stages).map(|stage| boundary(stage)..boundary(stage + 1));
    match direction {
        Direction::ToCoefficients => layers.collect(),
        Direction::ToSlots => layers.rev().collect(),
    }
}

/// Some layers times a gain, for vectors that repeat every `cycle` slots. `root(k, m)` is
/// exp(2πi·k/m) among the scalars. Towards the slots, each layer is twice the inverse.
pub fn stage<T: Scalar>(
    cycle: usize,
    layers: Range<u32>,
    direction: Direction,
    gain: T,
    root: impl Fn(usize, usize) -> T,
) -> Diagonals<T> {
    let identity = Diagonals::scaling(cycle, Periodic::new(vec![gain]));
    // Starting from the narrowest keeps the periods short for longest.
    layers.fold(identity, |matrix, layer| {
        let butterflies = butterflies(cycle, 1 << layer, direction, &root);
        match direction {
            Direction::ToCoefficients => butterflies.after(&matrix),
            Direction::ToSlots => matrix.after(&butterflies),
        }
    })
}

/// (u, v) ↦ (u + w·v, u − w·v) for slots `gap` apart, or twice its inverse.
fn butterflies<T: Scalar>(
    cycle: usize,
    gap: usize,
    direction: Direction,
    root: impl Fn(usize, usize) -> T,
) -> Diagonals<T> {
    let order = 8 * gap;
    let twiddle = |power: usize| match direction {
        Direction::ToCoefficients => root(power, order),
        Direction::ToSlots => root(order - power, order),
    };
    let roots: Vec<T> = powers_of_five(order).take(gap).map(twiddle).collect();
    let one = root(0, order);
    let (zero, mut matrix) = (one + -one, Diagonals::on_cycle(cycle));
    for (part, offset) in [0, gap as isize, -(gap as isize)].into_iter().enumerate() {
        let entry = |j: usize| match (direction, j < gap, roots[j % gap]) {
            (Direction::ToCoefficients, true, w) => [one, w, zero][part],
            (Direction::ToCoefficients, false, w) => [-w, zero, one][part],
            (Direction::ToSlots, true, _) => [one, one, zero][part],
            (Direction::ToSlots, false, w) => [-w, zero, w][part],
        };
        matrix.accumulate(offset, Periodic::from_fn(2 * gap, entry));
    }
    matrix
}

/// The coefficient that goes with the real part of `slot`, in a ring of `degree`. That of the
/// imaginary part is `degree`/2 further.
pub fn coefficient_of(slot: usize, degree: usize) -> usize {
    (slot.reverse_bits()).unbounded_shr(usize::BITS + 1 - degree.ilog2())
}
