//! The negacyclic number-theoretic transform, written once for every instruction set.
//!
//! The butterflies form a binary tree: node n splits its block with twiddle n, and has children
//! 2n and 2n + 1. A *pass* keeps up to three levels of the tree in registers, and passes run depth
//! first so that the lower ones work in L1. The last levels are between the lanes of a vector.
//! Within a level, the inverse twiddles are the forward ones negated and in reverse order, so one
//! table serves both directions. Output is in bit-reversed order.

// The loops below index register arrays, and must unroll completely.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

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
    let later = if FORWARD {
        root + 16
    } else {
        root.saturating_sub(16)
    };
    for depth in 0..SIZE.ilog2() {
        L::prefetch(table.wrapping_add(later << depth));
    }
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

/// One level of butterflies between lanes, in the pairs of vectors from the one at `node` on.
/// Zipping rotates the index bits, which leaves the `COUNT` twiddles in their stored order.
#[inline(always)]
unsafe fn lane_level<L: Lanes, const COUNT: usize, const FORWARD: bool>(
    lanes: L,
    pairs: &mut [[L::Vector; 2]; PAIRS],
    table: *const u64,
    node: usize,
) {
    if COUNT > L::WIDTH {
        return;
    }
    let ahead = BLOCK / (2 * L::WIDTH);
    let later = if FORWARD {
        node + ahead
    } else {
        mirror(node).saturating_sub(ahead)
    };
    prefetch::<L>(table.wrapping_add(later * COUNT), PAIRS * COUNT);
    for pair in 0..PAIRS {
        let [a, b] = pairs[pair];
        pairs[pair] = if FORWARD {
            let w = lanes.twiddles(table.add((node + pair) * COUNT), COUNT, false);
            let [a, b] = L::zip(a, b);
            lanes.forward(
                if COUNT == 2 {
                    lanes.tighten(a, false)
                } else {
                    a
                },
                b,
                w,
            )
        } else {
            let w = lanes.twiddles(table.add((mirror(node) - pair) * COUNT), COUNT, true);
            let [a, b] = lanes.inverse(a, b, w);
            L::unzip(a, b)
        };
    }
}

/// Pairs of vectors whose lane levels run side by side, to cover the multipliers' latency.
const PAIRS: usize = 8;
/// The residues that are finished together while in L1.
pub(super) const BLOCK: usize = 1024;

/// How many other rows a transform can fetch.
const UPCOMING: usize = 4;

/// The blocks of a row, in order.
#[inline(always)]
pub(super) fn blocks(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len)
        .step_by(BLOCK)
        .map(move |start| start..len.min(start + BLOCK))
}

/// The transform of one row, which advances a block at a time so that a caller can use each
/// block while it is in cache.
#[derive(Clone, Copy)]
pub(super) struct Transform<L: Lanes> {
    lanes: L,
    table: *const u64,
    row: *mut u64,
    /// log₂ of the span of each pass from the root down, and then of a vector.
    spans: [u32; 8],
    passes: usize,
    /// What the inverse multiplies its output by, alone and times the root's twiddle.
    scale: [Factor<L>; 2],
    /// Rows whose blocks the caller will want next. Fetching them here hides the wait.
    upcoming: [*const u64; UPCOMING],
}

impl<L: Lanes> Transform<L> {
    /// `row` must outlive the transform.
    #[inline(always)]
    pub unsafe fn new(prime: &Prime, row: &mut [u64]) -> Self {
        let (lanes, table) = (L::new(prime), prime.twiddle_quotients());
        assert!(row.len().is_power_of_two() && (128..=table.len()).contains(&row.len()));
        let mut spans = [row.len().ilog2(); 8];
        let passes = (spans[0] - L::WIDTH.ilog2()).div_ceil(3) as usize;
        for pass in 0..passes {
            let levels = (spans[pass] - L::WIDTH.ilog2()).div_ceil((passes - pass) as u32);
            spans[pass + 1] = spans[pass] - levels;
        }
        let (table, row, scale) = (table.as_ptr(), row.as_mut_ptr(), [lanes.factor(0, 0); 2]);
        Self {
            lanes,
            table,
            row,
            spans,
            passes,
            scale,
            upcoming: [row.cast_const(); UPCOMING],
        }
    }

    /// Names rows to fetch on the way. This is only a hint.
    #[inline(always)]
    pub fn fetch(&mut self, rows: impl Iterator<Item = *const u64>) {
        self.upcoming
            .iter_mut()
            .zip(rows)
            .for_each(|(slot, row)| *slot = row);
    }

    #[inline(always)]
    pub fn row(&self) -> *const u64 {
        self.row
    }

    #[inline(always)]
    fn node(&self, start: usize, log_span: u32) -> usize {
        ((1 << self.spans[0]) + start) >> log_span
    }

    /// The butterflies of the subtrees of span 2^`log_span` that start in `starts`.
    #[inline(always)]
    unsafe fn radix_pass<const SIZE: usize, const FORWARD: bool, const ROOT: bool>(
        &self,
        starts: Range<usize>,
        log_span: u32,
        upcoming: *const u64,
    ) {
        let Self {
            lanes,
            table,
            row,
            scale,
            ..
        } = *self;
        let (stride, mut start) = ((1 << log_span) / SIZE, starts.start);
        let (mut node, mut upcoming) = (self.node(start, log_span), upcoming);
        while start < starts.end {
            let mut twiddles = subtree::<L, SIZE, FORWARD>(lanes, table, node);
            if ROOT && !FORWARD {
                twiddles[1] = scale[1];
            }
            for column in 0..stride / L::WIDTH {
                let at = row.add(start + column * L::WIDTH);
                if !upcoming.is_null() {
                    upcoming = prefetch::<L>(upcoming, SIZE * L::WIDTH);
                }
                let mut x = [twiddles[0].value; SIZE];
                for i in 0..SIZE {
                    let at = at.add(i * stride);
                    x[i] = if ROOT && FORWARD {
                        L::load(at)
                    } else {
                        L::load_lazy(at)
                    };
                    if FORWARD && i < SIZE / 2 {
                        x[i] = lanes.tighten(x[i], ROOT);
                    }
                }
                levels::<L, SIZE, FORWARD>(lanes, &mut x, &twiddles);
                for i in 0..SIZE {
                    if ROOT && !FORWARD {
                        if i < SIZE / 2 {
                            x[i] = lanes.mul(x[i], scale[0]);
                        }
                        L::store(at.add(i * stride), lanes.reduce(x[i]));
                    } else {
                        L::store_lazy(at.add(i * stride), x[i]);
                    }
                }
            }
            (start, node) = (start + (1 << log_span), node + 1);
        }
    }

    #[inline(always)]
    unsafe fn pass<const FORWARD: bool>(
        &self,
        pass: usize,
        starts: Range<usize>,
        upcoming: &[*const u64],
    ) {
        let span = self.spans[pass];
        // The two lowest passes each fetch an upcoming block.
        let upcoming = upcoming
            .get(self.passes - 1 - pass)
            .filter(|_| 1 << span <= BLOCK);
        let upcoming = upcoming.copied().unwrap_or(std::ptr::null());
        match (pass, span - self.spans[pass + 1]) {
            (0, 2) => self.radix_pass::<4, FORWARD, true>(starts, span, upcoming),
            (0, _) => self.radix_pass::<8, FORWARD, true>(starts, span, upcoming),
            (_, 2) => self.radix_pass::<4, FORWARD, false>(starts, span, upcoming),
            (_, _) => self.radix_pass::<8, FORWARD, false>(starts, span, upcoming),
        }
    }

    /// Leaves evaluations in `block`, once the blocks before it have had their turn. They are
    /// canonical if `reduce` is set, and otherwise fit only for [`Lanes::LAZY_TERMS`] products.
    #[inline(always)]
    pub unsafe fn forward(&self, block: Range<usize>, reduce: bool) {
        let Self {
            lanes, table, row, ..
        } = *self;
        let [first, mut second, third, mut fourth] =
            self.upcoming.map(|row| row.wrapping_add(block.start));
        for pass in 0..self.passes {
            if block.start.trailing_zeros() >= self.spans[pass] {
                self.pass::<true>(pass, block.clone(), &[first, third]);
            }
        }
        for start in block.step_by(2 * PAIRS * L::WIDTH) {
            let (at, node) = (row.add(start), self.node(start, L::WIDTH.ilog2() + 1));
            let mut pairs = [[L::load_lazy(at); 2]; PAIRS];
            for i in 0..2 * PAIRS {
                pairs[i / 2][i % 2] = L::load_lazy(at.add(i * L::WIDTH));
            }
            lane_level::<L, 2, true>(lanes, &mut pairs, table, node);
            second = prefetch::<L>(second, 2 * PAIRS * L::WIDTH);
            lane_level::<L, 4, true>(lanes, &mut pairs, table, node);
            lane_level::<L, 8, true>(lanes, &mut pairs, table, node);
            fourth = prefetch::<L>(fourth, 2 * PAIRS * L::WIDTH);
            for pair in 0..PAIRS {
                let [mut a, mut b] = pairs[pair];
                if reduce {
                    [a, b] = [lanes.reduce_forward(a), lanes.reduce_forward(b)];
                }
                let [a, b] = L::zip(a, b);
                L::store(at.add(2 * pair * L::WIDTH), a);
                L::store(at.add((2 * pair + 1) * L::WIDTH), b);
            }
        }
    }

    /// Takes in a block of evaluations from `source`. The last block finishes the row.
    #[inline(always)]
    unsafe fn inverse(&self, source: *const u64, block: Range<usize>) {
        let Self {
            lanes, table, row, ..
        } = *self;
        let mut upcoming = row.cast_const().wrapping_add(block.end);
        for start in block.clone().step_by(2 * PAIRS * L::WIDTH) {
            let (from, node) = (source.add(start), self.node(start, L::WIDTH.ilog2() + 1));
            let mut pairs = [[L::load(from); 2]; PAIRS];
            for pair in 0..PAIRS {
                let at = from.add(2 * pair * L::WIDTH);
                pairs[pair] = L::unzip(L::load(at), L::load(at.add(L::WIDTH)));
            }
            lane_level::<L, 8, false>(lanes, &mut pairs, table, node);
            upcoming = prefetch::<L>(upcoming, PAIRS * L::WIDTH);
            lane_level::<L, 4, false>(lanes, &mut pairs, table, node);
            lane_level::<L, 2, false>(lanes, &mut pairs, table, node);
            upcoming = prefetch::<L>(upcoming, PAIRS * L::WIDTH);
            for i in 0..2 * PAIRS {
                L::store_lazy(row.add(start + i * L::WIDTH), pairs[i / 2][i % 2]);
            }
        }
        for pass in (0..self.passes).rev() {
            if block.end.trailing_zeros() >= self.spans[pass] {
                let start = block.start.min(block.end - (1 << self.spans[pass]));
                self.pass::<false>(pass, start..block.end, &[source.wrapping_add(block.end)]);
            }
        }
    }
}

/// Asks for `words` words, and returns the address after them.
#[inline(always)]
pub(super) unsafe fn prefetch<L: Lanes>(from: *const u64, words: usize) -> *const u64 {
    for line in 0..words.div_ceil(8) {
        L::prefetch(from.wrapping_add(8 * line));
    }
    from.wrapping_add(words)
}

/// Canonical coefficients to canonical evaluations, in place.
#[inline(always)]
pub(super) unsafe fn forward<L: Lanes>(prime: &Prime, row: &mut [u64]) {
    let (len, transform) = (row.len(), Transform::<L>::new(prime, row));
    for block in blocks(len) {
        transform.forward(block, true);
    }
}

/// Canonical evaluations to canonical coefficients times `factor`.
#[inline(always)]
pub(super) unsafe fn inverse<L: Lanes>(prime: &Prime, out: &mut [u64], row: &[u64], factor: u64) {
    assert_eq!(row.len(), out.len());
    let len_inverse = prime.value() - (prime.value() - 1) / row.len() as u64;
    let scale = prime.mul(factor, len_inverse);
    let mut transform = Transform::<L>::new(prime, out);
    for (i, scale) in [scale, prime.mul(scale, prime.imaginary_unit())]
        .into_iter()
        .enumerate()
    {
        transform.scale[i] = transform.lanes.factor(scale, prime.quotient(scale));
    }
    for block in blocks(row.len()) {
        transform.inverse(row.as_ptr(), block);
    }
}
