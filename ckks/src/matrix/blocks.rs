//! A public linear map from several ciphertexts to several, as one transform for each pair that
//! it connects.

use std::collections::{BTreeMap, HashSet};

use num_complex::Complex64;

use super::check_limit;
use crate::linear::{Matrix, Periodic};
use crate::{Engine, Evaluator, KeyPlan, LinearTransform, Parameters, Result, Value};

/// The memory that one matrix's diagonals may take.
const MAX_BYTES: u64 = 16 << 30;

/// Adds `value` times slot `slot + offset` of one ciphertext to slot `slot` of another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub output: usize,
    pub input: usize,
    /// In [0, cycle).
    pub offset: usize,
    pub slot: usize,
    pub value: f64,
}

/// The period of the slots, and the slots that each term stands for: `copies`, `stride` apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    pub cycle: usize,
    pub copies: usize,
    pub stride: usize,
}

impl Pattern {
    pub fn single(cycle: usize) -> Self {
        let (copies, stride) = (1, 0);
        Self {
            cycle,
            copies,
            stride,
        }
    }
}

/// The diagonals that some terms touch. Stops at the limit, before anything large is allocated.
pub(super) fn count_diagonals(
    parameters: &Parameters,
    terms: impl Iterator<Item = Term>,
) -> Result<usize> {
    // A slot takes 16 bytes in the clear, and 16 for each prime, with one more for key switching.
    let primes = parameters.modulus(parameters.levels()).len();
    let most = (MAX_BYTES / (16 * parameters.slots() * (primes + 2)) as u64) as usize;
    let mut seen = HashSet::new();
    for term in terms {
        seen.insert((term.output, term.input, term.offset));
        check_limit("diagonals that are not zero", seen.len(), most)?;
    }
    Ok(seen.len())
}

#[derive(Debug)]
pub(super) struct Blocks {
    /// By output and input. A block of zeros is absent.
    transforms: BTreeMap<(usize, usize), LinearTransform>,
    outputs: usize,
}

impl Blocks {
    /// The terms must have passed [`count_diagonals`], or be known to be few.
    pub fn new(
        parameters: &Parameters,
        outputs: usize,
        pattern: Pattern,
        terms: impl Iterator<Item = Term>,
    ) -> Self {
        let mut blocks: BTreeMap<_, BTreeMap<_, Vec<Complex64>>> = BTreeMap::new();
        for term in terms {
            let block = blocks.entry((term.output, term.input)).or_default();
            let zeros = || vec![Complex64::ZERO; pattern.cycle];
            let diagonal = block.entry(term.offset).or_insert_with(zeros);
            for copy in 0..pattern.copies {
                diagonal[term.slot + copy * pattern.stride] += term.value;
            }
        }
        let transforms = blocks.into_iter().map(|(place, block)| {
            let mut matrix = Matrix::on_cycle(pattern.cycle);
            for (offset, diagonal) in block {
                matrix.accumulate(offset as isize, Periodic::new(diagonal));
            }
            (place, LinearTransform::of(parameters, matrix))
        });
        Self {
            transforms: transforms.collect(),
            outputs,
        }
    }

    /// A plan with this map's rotations added, for inputs at `level`.
    pub fn keys(&self, plan: KeyPlan, level: usize) -> KeyPlan {
        let rotations = (self.transforms.values()).flat_map(|block| block.schedule.rotations());
        plan.with_rotations(rotations.map(|steps| steps as isize), level)
    }

    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>, level: usize) -> Result<()> {
        (self.transforms.values()).try_for_each(|block| block.prepare(evaluator, level))
    }

    /// Maps each list of ciphertexts. All are settled, and at one level above zero.
    pub fn apply<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        batch: &[Vec<Value<E>>],
    ) -> Result<Vec<Vec<Value<E>>>> {
        let mut sums: Vec<Vec<Option<Value<E>>>> = vec![vec![None; self.outputs]; batch.len()];
        for (&(output, input), block) in &self.transforms {
            let inputs: Vec<_> = batch.iter().map(|list| &list[input]).collect();
            for (list, term) in sums.iter_mut().zip(block.apply_batch(evaluator, &inputs)?) {
                list[output] = Some(match &list[output] {
                    Some(sum) => evaluator.add(sum, &term)?,
                    None => term,
                });
            }
        }
        let filled = sums.into_iter().zip(batch).map(|(sums, list)| {
            let zero = || evaluator.mul_constant(&list[0], 0.0);
            (sums.into_iter().map(|sum| sum.map_or_else(zero, Ok))).collect()
        });
        filled.collect()
    }
}
