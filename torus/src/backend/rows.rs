//! Element-wise kernels on rows of residues, written once for every instruction set.
//!
//! Rows are canonical in and out unless a kernel says otherwise. Sums stay unreduced for as many
//! terms as the instruction set allows.

// The loops below index register arrays, and must unroll completely.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use super::lanes::Lanes;
use crate::ring::Prime;

/// How many words ahead a sum of many rows asks for each of them.
const AHEAD: usize = 256;
/// The sums that fit in registers together.
const GROUP: usize = 3;
const STRETCH: usize = 64;
/// For runs of two and of four, the indices that spread eight values.
static SPREADS: [[u32; 32]; 2] = {
    let (mut spreads, mut i) = ([[0; 32]; 2], 0);
    while i < 32 {
        (spreads[0][i], spreads[1][i]) = (i as u32 / 2 % 8, i as u32 / 4);
        i += 1;
    }
    spreads
};

/// One output of [`weighted_sums`]: a row, its prime, and a weight for each source.
pub(crate) struct WeightedSum<'a> {
    pub out: &'a mut [u64],
    pub prime: &'a Prime,
    pub weights: Vec<u64>,
}

/// The kernels read through raw pointers, so every row must be whole vectors of one length.
#[inline(always)]
pub(super) fn check_lengths<'a>(len: usize, mut rows: impl Iterator<Item = &'a &'a [u64]>) {
    assert!(len.is_multiple_of(16) && rows.all(|row| row.len() == len));
}

#[inline(always)]
unsafe fn write<L: Lanes>(lanes: L, to: *mut u64, value: L::Vector, onto_earlier_terms: bool) {
    if onto_earlier_terms {
        L::store(to, lanes.add(L::load(to), value));
    } else {
        L::store(to, value);
    }
}

/// out = x + y, or x − y.
#[inline(always)]
pub(super) unsafe fn add<L: Lanes>(
    prime: &Prime,
    out: &mut [u64],
    [x, y]: [&[u64]; 2],
    subtract: bool,
) {
    check_lengths(out.len(), [x, y].iter());
    let lanes = L::new(prime);
    for at in (0..out.len()).step_by(L::WIDTH) {
        let (x, y) = (L::load(x.as_ptr().add(at)), L::load(y.as_ptr().add(at)));
        let result = if subtract {
            lanes.sub(x, y)
        } else {
            lanes.add(x, y)
        };
        L::store(out.as_mut_ptr().add(at), result);
    }
}

/// out\[i\] = row\[indices\[i\]\], for a permutation that maps aligned blocks to aligned blocks.
#[inline(always)]
pub(super) unsafe fn permute<L: Lanes>(
    out: &mut [u64],
    row: &[u64],
    permutation: &crate::ring::Automorphism,
) {
    // An automorphism's indices are below their own count.
    let indices = permutation.indices();
    check_lengths(indices.len(), [row, out].iter());
    for at in (0..out.len()).step_by(L::WIDTH) {
        let gathered = L::gather(row.as_ptr(), indices.as_ptr().add(at));
        L::store(out.as_mut_ptr().add(at), gathered);
    }
}

/// Each target becomes Σᵢ weights\[i\]·sources\[i\] modulo its own prime. Sources may hold any
/// integers below 2^49, which makes this the core of base conversion.
#[inline(always)]
pub(super) unsafe fn weighted_sums<L: Lanes>(targets: &mut [WeightedSum], sources: &[&[u64]]) {
    assert!(!sources.is_empty());
    for target in targets.iter() {
        check_lengths(target.out.len(), sources.iter());
    }
    let len = sources[0].len();
    for (round, rows) in sources.chunks(L::TERMS).enumerate() {
        let mut groups = Vec::new();
        for targets in targets.chunks_mut(GROUP) {
            let weight = |t: usize, i: usize| {
                let target = &targets[t.min(targets.len() - 1)];
                L::weight(target.prime, target.weights[i])
            };
            let terms = (rows.iter().zip(round * L::TERMS..))
                .map(|(row, i)| (row.as_ptr(), std::array::from_fn(|t| weight(t, i))));
            let (terms, mut outs) = (terms.collect::<Vec<_>>(), Vec::new());
            for target in targets {
                outs.push((L::new(target.prime), target.out.as_mut_ptr()));
            }
            groups.push((outs, terms));
        }
        // The first group brings a stretch of the sources into L1 for the others.
        let stretch = if groups.len() == 1 {
            len
        } else {
            len.min(STRETCH)
        };
        for start in (0..len).step_by(stretch) {
            for (outs, terms) in &groups {
                let range = start..start + stretch;
                match outs.len() {
                    1 => weighted_group::<L, 1>(outs, terms, range, round > 0),
                    2 => weighted_group::<L, 2>(outs, terms, range, round > 0),
                    _ => weighted_group::<L, GROUP>(outs, terms, range, round > 0),
                }
            }
        }
    }
}

/// `TARGETS` sums over one read of the sources, two vectors at a time.
#[inline(always)]
unsafe fn weighted_group<L: Lanes, const TARGETS: usize>(
    targets: &[(L, *mut u64)],
    terms: &[(*const u64, [u64; GROUP])],
    range: Range<usize>,
    onto_earlier_terms: bool,
) {
    let targets: [_; TARGETS] = std::array::from_fn(|t| targets[t]);
    for at in range.step_by(2 * L::WIDTH) {
        let mut sums = [[targets[0].0.empty_sum(); 2]; TARGETS];
        for t in 1..TARGETS {
            sums[t] = [targets[t].0.empty_sum(); 2];
        }
        for (row, weights) in terms {
            super::ntt::prefetch::<L>(row.wrapping_add(at + AHEAD), 2 * L::WIDTH);
            let x = [L::load(row.add(at)), L::load(row.add(at + L::WIDTH))];
            for t in 0..TARGETS {
                let (lanes, weight) = (targets[t].0, L::splat_weight(weights[t]));
                sums[t][0] = lanes.accumulate(sums[t][0], x[0], weight);
                sums[t][1] = lanes.accumulate(sums[t][1], x[1], weight);
            }
        }
        for t in 0..TARGETS {
            let (lanes, out) = targets[t];
            super::ntt::prefetch::<L>(out.wrapping_add(at + AHEAD), 2 * L::WIDTH);
            for half in 0..2 {
                let value = lanes.finish_weighted(sums[t][half]);
                write(
                    lanes,
                    out.add(at + half * L::WIDTH),
                    value,
                    onto_earlier_terms,
                );
            }
        }
    }
}

/// out = x·y + z.
#[inline(always)]
pub(super) unsafe fn mul_add<L: Lanes>(prime: &Prime, out: &mut [u64], rows: [&[u64]; 3]) {
    check_lengths(out.len(), rows.iter());
    let (lanes, [x, y, z]) = (L::new(prime), rows.map(<[u64]>::as_ptr));
    for at in (0..out.len()).step_by(L::WIDTH) {
        let product = lanes.accumulate(lanes.empty_sum(), L::load(x.add(at)), L::load(y.add(at)));
        let result = lanes.add(lanes.finish(product), L::load(z.add(at)));
        L::store(out.as_mut_ptr().add(at), result);
    }
}

/// outs = Σ x·(b, a) over terms (x, b, a): a key product, or plaintexts times ciphertexts.
#[inline(always)]
pub(super) unsafe fn pair_products<L: Lanes>(
    prime: &Prime,
    outs: [&mut [u64]; 2],
    terms: &[[&[u64]; 3]],
) {
    let len = outs[0].len();
    assert!(!terms.is_empty() && outs[1].len() == len);
    check_lengths(len, terms.iter().flatten());
    let terms: Vec<_> = terms.iter().map(|term| term.map(<[u64]>::as_ptr)).collect();
    pair_products_in::<L, false>(
        L::new(prime),
        outs.map(<[u64]>::as_mut_ptr),
        &terms,
        0..len,
        0,
    );
}

/// The same on a range for which every pointer is valid. With `RUNS`, each value of an x stands
/// for a run of 2^`log_run` positions, which is at least two.
#[inline(always)]
pub(super) unsafe fn pair_products_in<L: Lanes, const RUNS: bool>(
    lanes: L,
    outs: [*mut u64; 2],
    terms: &[[*const u64; 3]],
    range: Range<usize>,
    log_run: u32,
) {
    for (round, terms) in terms.chunks(L::TERMS).enumerate() {
        for at in range.clone().step_by(L::WIDTH) {
            let mut sums = [lanes.empty_sum(); 2];
            for term in terms {
                let x = if RUNS && log_run < 3 {
                    let indices = SPREADS.as_ptr().add(log_run as usize - 1).cast::<u32>();
                    L::gather(term[0].add((at >> log_run) & !7), indices.add(at % 32))
                } else if RUNS {
                    lanes.factor(*term[0].add(at >> log_run), 0).value
                } else {
                    L::load(term[0].add(at))
                };
                for part in 0..2 {
                    let y = L::load(term[1 + part].wrapping_add(at));
                    sums[part] = lanes.accumulate(sums[part], x, y);
                }
            }
            for part in 0..2 {
                write(
                    lanes,
                    outs[part].wrapping_add(at),
                    lanes.finish(sums[part]),
                    round > 0,
                );
            }
        }
    }
}

/// outs = Σ (b·d, b·c + a·d, a·c) over terms (b, a, d, c): products of ciphertexts.
#[inline(always)]
pub(super) unsafe fn tensor_products<L: Lanes>(
    prime: &Prime,
    outs: [&mut [u64]; 3],
    terms: &[[&[u64]; 4]],
) {
    let len = outs[0].len();
    assert!(!terms.is_empty() && outs.iter().all(|out| out.len() == len));
    check_lengths(len, terms.iter().flatten());
    let (lanes, outs) = (L::new(prime), outs.map(<[u64]>::as_mut_ptr));
    for (round, terms) in terms.chunks(L::TERMS / 2).enumerate() {
        for at in (0..len).step_by(L::WIDTH) {
            let mut sums = [lanes.empty_sum(); 3];
            for out in outs {
                L::prefetch(out.wrapping_add(at + AHEAD));
            }
            for [b, a, d, c] in terms {
                for row in [b, a, d, c] {
                    L::prefetch(row.as_ptr().wrapping_add(at + AHEAD));
                }
                let (b, a) = (L::load(b.as_ptr().add(at)), L::load(a.as_ptr().add(at)));
                let (d, c) = (L::load(d.as_ptr().add(at)), L::load(c.as_ptr().add(at)));
                sums[0] = lanes.accumulate(sums[0], b, d);
                sums[1] = lanes.accumulate(lanes.accumulate(sums[1], b, c), a, d);
                sums[2] = lanes.accumulate(sums[2], a, c);
            }
            for part in 0..3 {
                write(
                    lanes,
                    outs[part].add(at),
                    lanes.finish(sums[part]),
                    round > 0,
                );
            }
        }
    }
}

/// out = round(Σᵢ rows\[i\]·reciprocals\[i\]), for a small non-negative sum.
///
/// Plain multiplications and additions in a fixed order give the same bits on every path. The
/// compiler vectorises them for the caller's instruction set.
#[inline(always)]
pub(super) fn rounded_sum(out: &mut [u64], rows: &[&[u64]], reciprocals: &[f64]) {
    const OFFSET: f64 = (1u64 << 52) as f64;
    const BLOCK: usize = 32;
    for (block, out) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let mut sums = [0.0; BLOCK];
        for (row, reciprocal) in rows.iter().zip(reciprocals) {
            let row = &row.as_chunks::<BLOCK>().0[block];
            for i in 0..BLOCK {
                sums[i] += (f64::from_bits(row[i] | OFFSET.to_bits()) - OFFSET) * reciprocal;
            }
        }
        for i in 0..BLOCK {
            out[i] = (sums[i] + OFFSET).to_bits() ^ OFFSET.to_bits();
        }
    }
}

/// Small signed integers as residues, without a branch on their values.
#[inline(always)]
pub(super) fn lift_small(prime: &Prime, out: &mut [u64], values: &[i8]) {
    let q = prime.value() as i64;
    for (out, &value) in out.iter_mut().zip(values) {
        let value = i64::from(value);
        *out = (value + (q & (value >> 63))) as u64;
    }
}
