//! A transform fused with the step that follows it.
//!
//! The transform is bound by arithmetic and the next step by memory. Taking both a block at a time
//! lets the first fetch what the second will read, and leaves the block in L1 between them.

use std::ops::Range;

use super::key::{KeyRow, Mask, Scratch};
use super::lanes::Lanes;
use super::ntt::{Transform, blocks};
use super::rows::{check_lengths, pair_products_in};
use crate::ring::Prime;

/// One digit of a key switch, modulo one prime.
pub(crate) enum Digit<'a> {
    /// Transformed in place on the way, and then fit only for another key of as many digits.
    Coefficients(&'a mut [u64]),
    Evaluations(&'a [u64]),
}

/// The digits of one polynomial, and where their product with a key goes.
pub(crate) struct KeyProduct<'a> {
    pub digits: Vec<Digit<'a>>,
    pub outs: [&'a mut [u64]; 2],
}

/// Each product's outs = Σ digit·(b, a) over the rows (b, a) of one key.
#[inline(always)]
pub(super) unsafe fn key_products<L: Lanes>(
    prime: &Prime,
    key: &[KeyRow],
    products: &mut [KeyProduct],
) {
    let (lanes, len) = (L::new(prime), products[0].outs[0].len());
    let mut cold: Vec<_> = key.iter().flat_map(|row| row.stored(len)).collect();
    let (mut transforms, mut sums) = (Vec::new(), Vec::new());
    for KeyProduct { digits, outs } in products {
        assert!(digits.len() == key.len() && outs.iter().all(|out| out.len() == len));
        let mut terms = Vec::new();
        for digit in digits {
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
            terms.push([digit; 3]);
        }
        sums.push((outs.each_mut().map(|out| out.as_mut_ptr()), terms));
    }
    let count = transforms.len();
    for (i, transform) in transforms.iter_mut().enumerate() {
        transform.fetch(cold.iter().copied().skip(i).step_by(count));
    }
    let seeded = key.iter().any(|row| matches!(row.mask, Mask::Seeded(_)));
    let mut scratch = vec![Scratch::ZERO; if seeded { key.len() } else { 1 }];
    for block in blocks(len) {
        for transform in &transforms {
            // Two calls, so that each is compiled for its constant.
            if key.len() <= L::LAZY_TERMS {
                transform.forward(block.clone(), false);
            } else {
                transform.forward(block.clone(), true);
            }
        }
        for (digit, row) in key.iter().enumerate() {
            let [b, a] = row.open(
                lanes,
                block.clone(),
                &mut scratch[usize::from(seeded) * digit],
            );
            for (_, terms) in &mut sums {
                terms[digit] = [terms[digit][0], b, a];
            }
        }
        for (outs, terms) in &sums {
            pair_products_in::<L, false>(lanes, *outs, terms, block.clone(), 0);
        }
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
    // With few terms, the transform's result joins their sum unreduced.
    let (joins, one) = (
        L::LAZY_TERMS > 0 && terms.len() <= L::TERMS / 2,
        L::weight(prime, 1),
    );
    for block in blocks(len) {
        if joins {
            transform.forward(block.clone(), false);
            add_terms::<L, true>(lanes, row, &terms, one, block);
            continue;
        }
        transform.forward(block.clone(), true);
        for terms in terms.chunks(L::TERMS) {
            add_terms::<L, false>(lanes, row, terms, one, block.clone());
        }
    }
}

/// row += Σ weight·term in one block. With `LAZY` the row is unreduced, and `one` is the weight 1.
#[inline(always)]
unsafe fn add_terms<L: Lanes, const LAZY: bool>(
    lanes: L,
    row: *mut u64,
    terms: &[(*const u64, u64)],
    one: u64,
    block: Range<usize>,
) {
    for at in block.step_by(2 * L::WIDTH) {
        let places = [at, at + L::WIDTH];
        let mut sums = [lanes.empty_sum(); 2];
        for &(term, weight) in terms {
            for (sum, at) in sums.iter_mut().zip(places) {
                *sum = lanes.accumulate(*sum, L::load(term.add(at)), L::splat_weight(weight));
            }
        }
        for (sum, at) in sums.into_iter().zip(places) {
            let own = L::load(row.add(at));
            let result = if LAZY {
                lanes.finish_weighted(lanes.accumulate(sum, own, L::splat_weight(one)))
            } else {
                lanes.add(own, lanes.finish_weighted(sum))
            };
            L::store(row.add(at), result);
        }
    }
}
