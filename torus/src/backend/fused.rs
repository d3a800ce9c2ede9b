//! A transform fused with the step that follows it.
//!
//! The transform is bound by arithmetic and the next step by memory. Taking both a block at a time
//! lets the first fetch what the second will read, and leaves the block in L1 between them.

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
    for block in blocks(len) {
        transform.forward(block.clone(), true);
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
