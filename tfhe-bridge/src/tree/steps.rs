//! The encrypted steps of a tree, and their noise in units of a lookup's output deviation σ.
//!
//! A digit d is the point (d + ½)/32, with deviation √17·σ, or the 5σ that the parameter set
//! allows if its blocks are copies of each other. Inside the tree a message m is (m + ½)/8. A leaf
//! has at most 45σ however its terms correlate, and each choice adds a packing and a lookup. The
//! last lookup reads that with a margin of 1/16, which is over 32 deviations.

use std::slice::from_ref;

use chimera_torus::lwe::Packed;
use rayon::prelude::*;
use tfhe::core_crypto::algorithms::slice_algorithms::slice_wrapping_add_scalar_mul_assign;
use tfhe::core_crypto::prelude::{Plaintext, lwe_ciphertext_plaintext_add_assign};
use tfhe::shortint::ciphertext::{Degree, MaxDegree};
use tfhe::shortint::server_key::ManyLookupTableOwned;

use super::BASE;
use crate::bridge::place;
use crate::parameter_set::{self, BLOCK_BITS, DIMENSION, MARGIN, STEP, Sample, point};
use crate::table::Table;
use crate::{Bridge, Result};

/// The distance between two messages inside the tree.
const WIDE_STEP: f64 = 1.0 / 8.0;
/// The entries of a table that serve one value of a digit.
const BOX: usize = DIMENSION / BASE;

fn wide(message: u8) -> u64 {
    point((f64::from(message) + 0.5) * WIDE_STEP)
}

fn add_multiple(sum: &mut Sample, term: &Sample, factor: i64) {
    slice_wrapping_add_scalar_mul_assign(sum.as_mut(), term.as_ref(), factor as u64);
}

fn add_point(sum: &mut Sample, point: u64) {
    lwe_ciphertext_plaintext_add_assign(sum, Plaintext(point));
}

/// The digit of one or two blocks.
pub(super) fn digit(blocks: &[Sample]) -> Sample {
    let mut digit = blocks[0].clone();
    if let Some(high) = blocks.get(1) {
        add_multiple(&mut digit, high, 1 << BLOCK_BITS);
    }
    add_point(&mut digit, point(MARGIN));
    digit
}

/// The noise of a digit of two independent blocks.
pub(super) fn digit_variance() -> f64 {
    f64::from(1 + (1 << (2 * BLOCK_BITS))) * parameter_set::output_variance()
}

/// A nominal block from a public table of a digit.
pub(super) fn block_of_digit(bridge: &Bridge, digit: &Sample, table: &[u8; BASE]) -> Sample {
    let table = Table::new(0.0, |x| f64::from(table[(x / STEP) as usize]) * STEP);
    bridge.bootstrap(&table, 1, from_ref(digit))
}

/// A nominal block from a message inside the tree.
pub(super) fn block(bridge: &Bridge, message: &Sample) -> Sample {
    let table = Table::new(0.0, |x| (x / WIDE_STEP).floor() * STEP);
    bridge.bootstrap(&table, 1, from_ref(message))
}

/// Sample j − 1 is 1/8 if a digit is at least j, and else 0. Every table of the digit is a sum of
/// them: the multi-value bootstrap of Carpov, Izabachène and Mollimard.
pub(super) struct Thresholds(Vec<Sample>);

impl Thresholds {
    /// A constant table changes sign at ½, so its coefficient 128k tells whether d + k ≥ 16.
    pub fn new(bridge: &Bridge, digit: &Sample) -> Self {
        let constant = Table::new(WIDE_STEP / 2.0, |_| -WIDE_STEP / 2.0);
        let table = ManyLookupTableOwned {
            acc: constant.accumulator.acc,
            input_max_degree: MaxDegree::new(0),
            sample_extraction_stride: BOX,
            per_function_output_degree: vec![Degree::new(0); BASE],
        };
        let digit = parameter_set::block(digit.clone(), 0);
        let outputs = bridge
            .shortint_key()
            .apply_many_lookup_table(&digit, &table);
        let thresholds = outputs.into_iter().skip(1).rev().map(|mut output| {
            add_point(&mut output.ct, constant.offset);
            output.ct
        });
        Self(thresholds.collect())
    }

    /// The table's entry at the digit.
    pub fn leaf(&self, table: &[u8; BASE]) -> Sample {
        let mut sum = parameter_set::trivial(0);
        add_point(&mut sum, wide(table[0]));
        for (pair, threshold) in table.windows(2).zip(&self.0) {
            if pair[0] != pair[1] {
                add_multiple(&mut sum, threshold, i64::from(pair[1]) - i64::from(pair[0]));
            }
        }
        sum
    }
}

/// A message that a digit may choose.
pub(super) enum Child {
    Public(u8),
    Encrypted(Sample),
}

/// The child at `digit` of each list.
pub(super) fn choose(
    bridge: &Bridge,
    digit: &Sample,
    lists: &[[Child; BASE]],
) -> Result<Vec<Sample>> {
    let encrypted = lists.iter().map(|children| {
        let placed = children
            .iter()
            .enumerate()
            .filter_map(|(i, child)| match child {
                Child::Encrypted(sample) => Some(place(i * BOX, sample)),
                Child::Public(_) => None,
            });
        placed.collect()
    });
    let packed = bridge.packing().pack(&encrypted.collect::<Vec<_>>())?;
    let choose = |(Packed { mask, mut body }, children): (_, &[Child; BASE])| {
        for (entry, child) in body.iter_mut().step_by(BOX).zip(children) {
            if let Child::Public(message) = child {
                *entry = entry.wrapping_add(wide(*message));
            }
        }
        let table = Table::encrypted(fill_boxes(&mask).chain(fill_boxes(&body)).collect());
        bridge.bootstrap(&table, 1, from_ref(digit))
    };
    Ok(packed.into_par_iter().zip(lists).map(choose).collect())
}

/// The product with 1 + X + … + X^127 modulo X^2048 + 1, as a sliding sum.
fn fill_boxes(poly: &[u64]) -> impl Iterator<Item = u64> {
    let wrapped = poly[poly.len() - BOX..].iter().map(|x| x.wrapping_neg());
    let start = wrapped.clone().fold(0, u64::wrapping_add);
    let leaving = wrapped.chain(poly.iter().copied());
    (poly.iter().zip(leaving)).scan(start, |sum, (entering, leaving)| {
        *sum = sum.wrapping_add(*entering).wrapping_sub(leaving);
        Some(*sum)
    })
}

#[cfg(test)]
mod tests;
