//! The baby steps of a matrix product, fused with their diagonals.
//!
//! An automorphism maps aligned blocks of evaluations to aligned blocks. So one block of every
//! baby step can be made, permuted and multiplied by the diagonals in cache, and no whole baby
//! step is ever stored. Each block of a key is read once for all the inputs.

use super::key::{KeyRow, Scratch};
use super::lanes::Lanes;
use super::ntt::prefetch;
use super::rows::{check_lengths, pair_products_in};
use crate::ring::{Automorphism, Prime};

const BLOCK: usize = 512;
/// The part of a block whose key is expanded at once.
const STRETCH: usize = 128;

/// One ciphertext modulo one prime.
pub(crate) struct Hoisted<'a> {
    /// The digits of its mask, as evaluations.
    pub digits: Vec<&'a [u64]>,
    /// Its body and mask, times the special primes.
    pub lifted: [&'a [u64]; 2],
    /// One pair for each sum.
    pub outs: Vec<[&'a mut [u64]; 2]>,
}

/// A key with the automorphism that follows it, or nothing for the input itself.
pub(crate) type Baby<'a> = Option<(Vec<KeyRow<'a>>, &'a Automorphism)>;

/// Each output becomes Σ diagonal·baby over the terms (baby's index, diagonal) of its sum. The
/// diagonals are all whole rows, or all shorter, with each value standing for a run.
#[inline(always)]
pub(super) unsafe fn diagonal_sums<L: Lanes>(
    prime: &Prime,
    inputs: &mut [Hoisted],
    babies: &[Baby],
    sums: &[Vec<(usize, &[u64])>],
) {
    let (len, diagonal_len) = (inputs[0].lifted[0].len(), sums[0][0].1.len());
    let (block_len, run) = (len.min(BLOCK), len / diagonal_len);
    assert!(len.is_power_of_two() && len >= STRETCH && len == run * diagonal_len);
    assert!(sums.iter().all(|sum| !sum.is_empty()));
    check_lengths(diagonal_len, sums.iter().flatten().map(|term| &term.1));
    let digits = inputs[0].digits.len();
    for input in inputs.iter() {
        check_lengths(len, input.digits.iter().chain(&input.lifted));
        assert!(input.digits.len() == digits && input.outs.len() == sums.len());
        assert!(input.outs.iter().flatten().all(|out| out.len() == len));
    }
    // For each baby step with a key: where it is, and the rows that it reads.
    let mut keyed = Vec::new();
    for (index, baby) in babies.iter().enumerate() {
        if let Some((key, automorphism)) = baby {
            assert!(digits > 0 && key.len() == digits && automorphism.indices().len() == len);
            let mut cold: Vec<_> = key.iter().flat_map(|row| row.stored(len)).collect();
            let rows = inputs[0].digits.iter().chain(&inputs[0].lifted[..1]);
            cold.extend(rows.map(|row| row.as_ptr()));
            keyed.push((index, key, automorphism.indices(), cold));
        }
    }

    // The rows that the sums will read and write are fetched on the way, a few with each baby step.
    let long_diagonals = sums
        .iter()
        .flatten()
        .filter(|_| run < 8)
        .map(|term| (term.1.as_ptr(), run.ilog2()));
    let outs = inputs.iter().flat_map(|input| input.outs.iter().flatten());
    let later: Vec<_> = long_diagonals
        .chain(outs.map(|out| (out.as_ptr(), 0)))
        .collect();
    let mut later = later.chunks(later.len().div_ceil(keyed.len().max(1)));
    let later: Vec<_> = keyed
        .iter()
        .map(|_| later.next().unwrap_or_default())
        .collect();

    let lanes = L::new(prime);
    let mut masks = vec![Scratch::ZERO; digits];
    let mut switched = vec![[Scratch::<BLOCK>::ZERO; 2]; inputs.len()];
    let mut steps = vec![[Scratch::<BLOCK>::ZERO; 2]; inputs.len() * babies.len()];
    let (mut opened, mut terms) = (Vec::new(), Vec::new());
    for start in (0..len).step_by(block_len) {
        let source_of = |indices: &[u32], at: usize| indices[at % len] as usize & !(block_len - 1);
        for (turn, (baby, key, indices, _)) in keyed.iter().enumerate() {
            let from = source_of(indices, start);
            let (_, _, next_indices, cold) = &keyed[(turn + 1) % keyed.len()];
            let next = source_of(next_indices, start + (turn + 1) / keyed.len() * block_len);
            for offset in (0..block_len).step_by(STRETCH) {
                let stretch = from + offset..from + offset + STRETCH;
                // Asking a little before each expansion keeps memory busy while the cipher runs.
                let mut wanted = cold.iter().map(|row| row.wrapping_add(next + offset));
                opened.clear();
                for (row, scratch) in key.iter().zip(&mut masks) {
                    for row in wanted.by_ref().take(cold.len().div_ceil(digits)) {
                        prefetch::<L>(row, STRETCH);
                    }
                    opened.push(row.open(lanes, stretch.clone(), scratch));
                }
                for (row, shift) in later[turn] {
                    let at = (start + offset) >> shift;
                    prefetch::<L>(row.wrapping_add(at), STRETCH >> shift);
                }
                for (input, switched) in inputs.iter().zip(&mut switched) {
                    terms.clear();
                    let rows = input.digits.iter().zip(&opened);
                    terms.extend(rows.map(|(digit, &[b, a])| [digit.as_ptr(), b, a]));
                    let outs = switched.each_mut().map(|part| part.as_row(from));
                    pair_products_in::<L, false>(lanes, outs, &terms, stretch.clone(), 0);
                }
            }
            for (i, (input, switched)) in inputs.iter().zip(&mut switched).enumerate() {
                let [body, mask] = switched.each_mut().map(|part| part.as_row(from));
                let [to_body, to_mask] = &mut steps[i * babies.len() + baby];
                let lifted = input.lifted[0].as_ptr();
                for at in (0..block_len).step_by(L::WIDTH) {
                    let indices = indices.as_ptr().add(start + at);
                    let sum = lanes.add(L::gather(body, indices), L::gather(lifted, indices));
                    L::store(to_body.0.as_mut_ptr().add(at), sum);
                    L::store(to_mask.0.as_mut_ptr().add(at), L::gather(mask, indices));
                }
            }
        }
        for (index, sum) in sums.iter().enumerate() {
            for (input, steps) in inputs.iter_mut().zip(steps.chunks_mut(babies.len())) {
                terms.clear();
                let steps = steps.as_mut_ptr();
                for &(baby, diagonal) in sum {
                    let [body, mask] = match babies[baby] {
                        None => input.lifted.map(<[u64]>::as_ptr),
                        Some(_) => [0, 1].map(|part| {
                            let block = (&raw const (*steps.add(baby))[part]).cast::<u64>();
                            block.wrapping_sub(start)
                        }),
                    };
                    terms.push([diagonal.as_ptr(), body, mask]);
                }
                let outs = input.outs[index].each_mut().map(|out| out.as_mut_ptr());
                let block = start..start + block_len;
                if run == 1 {
                    pair_products_in::<L, false>(lanes, outs, &terms, block, 0);
                } else {
                    pair_products_in::<L, true>(lanes, outs, &terms, block, run.ilog2());
                }
            }
        }
    }
}
