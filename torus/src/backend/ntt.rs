//! The negacyclic number-theoretic transform, written once for every instruction set.
//!
//! The butterflies form a binary tree: node n splits its block with twiddle n, and has children
//! 2n and 2n + 1. A *pass* keeps up to three levels of the tree in registers, and passes run depth
//! first so that the lower ones work in L1. A *leaf* finishes eight vectors, lanes included.
//! Within a level, the inverse twiddles are the forward ones negated and in reverse order, so one
//! table serves both directions. Output is in bit-reversed order.

// The loops below index register arrays, and must unroll completely.
#![allow(clippy::needless_range_loop)]

use super::lanes::{Factor, Lanes};
use crate::ring::Prime;

/// The node at the same depth, counted from the other end.
#[inline(always)]
fn mirror(node: usize) -> usize {
    node ^ ((1 << node.ilog2()) - 1)
}

/// The twiddles of the `SIZE − 1` nodes from `node` down, as a heap that starts at index 1.
#[inline(always)]
unsafe fn subtree<L: Lanes, const SIZE: usize, const FORWARD: bool>(
    lanes: L,
    table: *const u64,
    node: usize,
) -> [Factor<L>; SIZE] {
    let root = if FORWARD { node } else { mirror(node) };
    let mut twiddles = [lanes.twiddles(table.add(root), 1, false); SIZE];
    for heap in 2..SIZE {
        let depth = heap.ilog2();
        let branch = if FORWARD { heap } else { mirror(heap) } - (1 << depth);
        twiddles[heap] = lanes.twiddles(table.add((root << depth) + branch), 1, false);
    }
    twiddles
}

/// One level of butterflies between the vectors that lie `GAP` apart.
#[inline(always)]
unsafe fn level<L: Lanes, const SIZE: usize, const GAP: usize, const FORWARD: bool>(
    lanes: L,
    x: &mut [L::Vector; SIZE],
    twiddles: &[Factor<L>; SIZE],
) {
    if GAP >= SIZE {
        return;
    }
    for butterfly in 0..SIZE / 2 {
        let block = butterfly / GAP;
        let (i, w) = (butterfly + block * GAP, twiddles[SIZE / 2 / GAP + block]);
        [x[i], x[i + GAP]] = if FORWARD {
            lanes.forward(x[i], x[i + GAP], w)
        } else {
            lanes.inverse(x[i], x[i + GAP], w)
        };
    }
}

#[inline(always)]
unsafe fn levels<L: Lanes, const SIZE: usize, const FORWARD: bool>(
    lanes: L,
    x: &mut [L::Vector; SIZE],
    twiddles: &[Factor<L>; SIZE],
) {
    if FORWARD {
        level::<L, SIZE, 4, true>(lanes, x, twiddles);
        level::<L, SIZE, 2, true>(lanes, x, twiddles);
        level::<L, SIZE, 1, true>(lanes, x, twiddles);
    } else {
        level::<L, SIZE, 1, false>(lanes, x, twiddles);
        level::<L, SIZE, 2, false>(lanes, x, twiddles);
        level::<L, SIZE, 4, false>(lanes, x, twiddles);
    }
}

/// One level of butterflies between lanes, in the four pairs of vectors of the leaf at `node`.
/// Zipping rotates the index bits, which leaves the `COUNT` twiddles in their stored order.
#[inline(always)]
unsafe fn lane_level<L: Lanes, const COUNT: usize, const FORWARD: bool>(
    lanes: L,
    x: &mut [L::Vector; 8],
    table: *const u64,
    node: usize,
) {
    if COUNT > L::WIDTH {
        return;
    }
    for pair in 0..4 {
        let (a, b) = (x[2 * pair], x[2 * pair + 1]);
        [x[2 * pair], x[2 * pair + 1]] = if FORWARD {
            let w = lanes.twiddles(table.add((4 * node + pair) * COUNT), COUNT, false);
            let [a, b] = L::zip(a, b);
            lanes.forward(a, b, w)
        } else {
            let w = lanes.twiddles(
                table.add((4 * mirror(node) + 3 - pair) * COUNT),
                COUNT,
                true,
            );
            let [a, b] = lanes.inverse(a, b, w);
            L::unzip(a, b)
        };
    }
}

/// One transform's row and constants.
#[derive(Clone, Copy)]
struct Transform<L: Lanes> {
    lanes: L,
    table: *const u64,
    row: *mut u64,
    log_len: u32,
    /// What the inverse multiplies its output by, alone and times the root's twiddle.
    scale: [Factor<L>; 2],
}

impl<L: Lanes> Transform<L> {
    const LOG_LEAF: u32 = (8 * L::WIDTH).ilog2();

    #[inline(always)]
    unsafe fn new(prime: &Prime, row: &mut [u64], scale: u64) -> Self {
        let (lanes, table) = (L::new(prime), prime.twiddle_quotients());
        assert!(row.len().is_power_of_two() && (128..=table.len()).contains(&row.len()));
        let twisted = prime.mul(scale, prime.imaginary_unit());
        Self {
            lanes,
            table: table.as_ptr(),
            row: row.as_mut_ptr(),
            log_len: row.len().ilog2(),
            scale: [
                lanes.factor(scale, prime.quotient(scale)),
                lanes.factor(twisted, prime.quotient(twisted)),
            ],
        }
    }

    /// log₂ of the block size at each pass from the root down, then at the leaves; and how many
    /// passes there are.
    #[inline(always)]
    fn schedule(self) -> ([u32; 8], usize) {
        let passes = (self.log_len - Self::LOG_LEAF).div_ceil(3) as usize;
        let mut sizes = [self.log_len; 8];
        for pass in 0..passes {
            let levels = (sizes[pass] - Self::LOG_LEAF).div_ceil((passes - pass) as u32);
            sizes[pass + 1] = sizes[pass] - levels;
        }
        (sizes, passes)
    }

    #[inline(always)]
    fn node(self, start: usize, log_block: u32) -> usize {
        ((1 << self.log_len) + start) >> log_block
    }

    #[inline(always)]
    unsafe fn radix_pass<const SIZE: usize, const FORWARD: bool, const ROOT: bool>(
        self,
        start: usize,
        log_block: u32,
    ) {
        let (lanes, stride) = (self.lanes, (1 << log_block) / SIZE);
        let mut twiddles =
            subtree::<L, SIZE, FORWARD>(lanes, self.table, self.node(start, log_block));
        if ROOT && !FORWARD {
            twiddles[1] = self.scale[1];
        }
        for column in 0..stride / L::WIDTH {
            let at = self.row.add(start + column * L::WIDTH);
            let mut x = [twiddles[0].value; SIZE];
            for i in 0..SIZE {
                x[i] = if ROOT && FORWARD {
                    L::load(at.add(i * stride))
                } else {
                    L::load_lazy(at.add(i * stride))
                };
            }
            levels::<L, SIZE, FORWARD>(lanes, &mut x, &twiddles);
            for i in 0..SIZE {
                if ROOT && !FORWARD {
                    if i < SIZE / 2 {
                        x[i] = lanes.mul(x[i], self.scale[0]);
                    }
                    L::store(at.add(i * stride), lanes.reduce(x[i]));
                } else {
                    L::store_lazy(at.add(i * stride), x[i]);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn pass<const FORWARD: bool, const ROOT: bool>(self, start: usize, sizes: &[u32]) {
        match sizes[0] - sizes[1] {
            1 => self.radix_pass::<2, FORWARD, ROOT>(start, sizes[0]),
            2 => self.radix_pass::<4, FORWARD, ROOT>(start, sizes[0]),
            _ => self.radix_pass::<8, FORWARD, ROOT>(start, sizes[0]),
        }
    }

    #[inline(always)]
    unsafe fn forward_leaf(self, start: usize) {
        let Self { lanes, table, .. } = self;
        let (at, node) = (self.row.add(start), self.node(start, Self::LOG_LEAF));
        let mut x = [L::load_lazy(at); 8];
        for i in 1..8 {
            x[i] = L::load_lazy(at.add(i * L::WIDTH));
        }
        levels::<L, 8, true>(lanes, &mut x, &subtree::<L, 8, true>(lanes, table, node));
        lane_level::<L, 2, true>(lanes, &mut x, table, node);
        lane_level::<L, 4, true>(lanes, &mut x, table, node);
        lane_level::<L, 8, true>(lanes, &mut x, table, node);
        for pair in 0..4 {
            let [a, b] = L::zip(lanes.reduce(x[2 * pair]), lanes.reduce(x[2 * pair + 1]));
            L::store(at.add(2 * pair * L::WIDTH), a);
            L::store(at.add((2 * pair + 1) * L::WIDTH), b);
        }
    }

    #[inline(always)]
    unsafe fn inverse_leaf(self, source: *const u64, start: usize) {
        let Self { lanes, table, .. } = self;
        let (from, node) = (source.add(start), self.node(start, Self::LOG_LEAF));
        let mut x = [L::load(from); 8];
        for pair in 0..4 {
            let at = from.add(2 * pair * L::WIDTH);
            [x[2 * pair], x[2 * pair + 1]] = L::unzip(L::load(at), L::load(at.add(L::WIDTH)));
        }
        lane_level::<L, 8, false>(lanes, &mut x, table, node);
        lane_level::<L, 4, false>(lanes, &mut x, table, node);
        lane_level::<L, 2, false>(lanes, &mut x, table, node);
        levels::<L, 8, false>(lanes, &mut x, &subtree::<L, 8, false>(lanes, table, node));
        for i in 0..8 {
            L::store_lazy(self.row.add(start + i * L::WIDTH), x[i]);
        }
    }
}

/// Canonical coefficients to canonical evaluations, in place.
#[inline(always)]
pub(super) unsafe fn forward<L: Lanes>(prime: &Prime, row: &mut [u64]) {
    let len = row.len();
    let transform = Transform::<L>::new(prime, row, 0);
    let (sizes, passes) = transform.schedule();
    let step = 1 << sizes[passes - 1];
    transform.pass::<true, true>(0, &sizes);
    for start in (0..len).step_by(step) {
        for pass in 1..passes {
            if start.trailing_zeros() >= sizes[pass] {
                transform.pass::<true, false>(start, &sizes[pass..]);
            }
        }
        for leaf in (start..start + step).step_by(8 * L::WIDTH) {
            transform.forward_leaf(leaf);
        }
    }
}

/// Canonical evaluations to canonical coefficients times `factor`.
#[inline(always)]
pub(super) unsafe fn inverse<L: Lanes>(prime: &Prime, out: &mut [u64], row: &[u64], factor: u64) {
    let len = out.len();
    assert_eq!(row.len(), len);
    let len_inverse = prime.value() - (prime.value() - 1) / len as u64;
    let transform = Transform::<L>::new(prime, out, prime.mul(factor, len_inverse));
    let (sizes, passes) = transform.schedule();
    let step = 1 << sizes[passes - 1];
    for start in (0..len).step_by(step) {
        for leaf in (start..start + step).step_by(8 * L::WIDTH) {
            transform.inverse_leaf(row.as_ptr(), leaf);
        }
        let end = start + step;
        for pass in (1..passes).rev() {
            if end.trailing_zeros() >= sizes[pass] {
                transform.pass::<false, false>(end - (1 << sizes[pass]), &sizes[pass..]);
            }
        }
    }
    transform.pass::<false, true>(0, &sizes);
}
