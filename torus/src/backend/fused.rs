//! A transform fused with the step that follows it.
//!
//! The transform is bound by arithmetic and the next step by memory. Taking both a block at a time
//! lets the first fetch what the second will read, and leaves the block in L1 between them.

use super::lanes::Lanes;
use super::ntt::{Transform, blocks};
use super::rows::{check_lengths, pair_products_in};
use crate::ring::Prime;

/// One digit of a key switch, modulo one prime.
pub(crate) enum Digit<'a> {
    /// Transformed in place on the way.
    Coefficients(&'a mut [u64]),
    Evaluations(&'a [u64]),
}

/// outs = Σ digit·(b, a) over the rows (b, a) of a key.
#[inline(always)]
pub(super) unsafe fn key_product<L: Lanes>(
    prime: &Prime,
    outs: [&mut [u64]; 2],
    terms: &mut [(Digit, [&[u64]; 2])],
) {
    let len = outs[0].len();
    assert_eq!(outs[1].len(), len);
    let (lanes, outs) = (L::new(prime), outs.map(<[u64]>::as_mut_ptr));
    let (mut transforms, mut rows, mut cold) = (Vec::new(), Vec::new(), Vec::new());
    for (digit, key) in terms {
        check_lengths(len, key.iter());
        let [b, a] = key.map(<[u64]>::as_ptr);
        cold.extend([b, a]);
        let (digit_len, digit) = match digit {
            Digit::Evaluations(row) => {
                cold.push(row.as_ptr());
                (row.len(), row.as_ptr())
            }
            Digit::Coefficients(row) => {
                transforms.push(Transform::<L>::new(prime, row));
                (row.len(), transforms[transforms.len() - 1].row())
            }
        };
        assert_eq!(digit_len, len);
        rows.push([digit, b, a]);
    }
    let count = transforms.len();
    for (i, transform) in transforms.iter_mut().enumerate() {
        transform.fetch(cold.iter().copied().skip(i).step_by(count));
    }
    for block in blocks(len) {
        for transform in &transforms {
            transform.forward(block.clone());
        }
        pair_products_in(lanes, outs, &rows, block);
    }
}

/// row = transform(row) + Σ weight·term.
#[inline(always)]
pub(super) unsafe fn forward_and_add<L: Lanes>(
    prime: &Prime,
    row: &mut [u64],
    terms: &[(&[u64], u64)],
) {
    let len = row.len();
    check_lengths(len, terms.iter().map(|term| &term.0));
    let terms: Vec<_> = terms
        .iter()
        .map(|&(row, w)| (row.as_ptr(), L::weight(prime, w)))
        .collect();
    let (lanes, mut transform) = (L::new(prime), Transform::<L>::new(prime, row));
    transform.fetch(terms.iter().map(|term| term.0));
    let row = transform.row().cast_mut();
    for block in blocks(len) {
        transform.forward(block.clone());
        for terms in terms.chunks(L::TERMS) {
            for at in block.clone().step_by(2 * L::WIDTH) {
                let mut sums = [lanes.empty_sum(); 2];
                for &(term, weight) in terms {
                    let weight = L::splat_weight(weight);
                    sums[0] = lanes.accumulate(sums[0], L::load(term.add(at)), weight);
                    sums[1] = lanes.accumulate(sums[1], L::load(term.add(at + L::WIDTH)), weight);
                }
                for (sum, at) in sums.into_iter().zip([row.add(at), row.add(at + L::WIDTH)]) {
                    L::store(at, lanes.add(L::load(at), lanes.finish_weighted(sum)));
                }
            }
        }
    }
}
