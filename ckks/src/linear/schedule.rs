//! Splitting a matrix's offsets into baby and giant steps.

use std::collections::{BTreeMap, BTreeSet};

use super::diagonals::{Diagonals, Periodic};

/// The cost of a giant step in baby steps, counting that each baby step needs a key of its own.
const GIANT_COST: f64 = 3.2;

/// One step of Horner's rule: add Σ diagonal·baby to the sum so far, then rotate it.
#[derive(Debug)]
pub(crate) struct Giant {
    /// A baby step's index, and a diagonal delayed by all the rotations still to come.
    pub terms: Vec<(usize, Periodic)>,
    /// In [0, slots).
    pub rotation: usize,
}

/// A matrix product as rotations of the input, and runs of giant steps whose results are added.
#[derive(Debug)]
pub(crate) struct Schedule {
    pub babies: Vec<usize>,
    pub runs: Vec<Vec<Giant>>,
}

impl Schedule {
    /// The cheapest schedule with a power of two between giant steps. There must be a diagonal.
    pub fn new(matrix: Diagonals, slots: usize) -> Self {
        let cycle = matrix.cycle;
        // Offsets past `turn` count as negative, which keeps a band around zero together.
        let split = |offset: usize, (span, turn): (usize, usize)| {
            let signed = offset as isize - if offset > turn { cycle as isize } else { 0 };
            (offset % span, signed - (offset % span) as isize)
        };
        let steps = |choice| -> (BTreeSet<usize>, BTreeSet<isize>) {
            (matrix.by_offset.keys().map(|&offset| split(offset, choice))).unzip()
        };
        let cost = |choice| {
            let (babies, giants) = steps(choice);
            let gaps: BTreeSet<isize> = runs(&giants).concat().iter().map(|step| step.1).collect();
            let moving = giants.iter().filter(|&&giant| giant != 0).count();
            babies.len() as f64 + GIANT_COST * moving as f64 + 0.25 * gaps.len() as f64
        };
        let choices =
            (0..=cycle.ilog2()).flat_map(|log| [(1 << log, cycle), (1 << log, cycle / 2)]);
        let choice = choices.min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        let choice = choice.expect("there is a choice for any cycle");

        let (babies, giants) = steps(choice);
        let babies: Vec<usize> = babies.into_iter().collect();
        let forwards = |steps: isize| steps.rem_euclid(slots as isize) as usize;
        let mut terms: BTreeMap<isize, Vec<_>> = BTreeMap::new();
        for (offset, diagonal) in matrix.by_offset {
            let (baby, giant) = split(offset, choice);
            let index = babies.partition_point(|&step| step < baby);
            (terms.entry(giant).or_default()).push((index, diagonal.delayed(forwards(giant))));
        }
        let mut step = |(giant, gap)| Giant {
            terms: terms.remove(&giant).unwrap_or_default(),
            rotation: forwards(gap),
        };
        let runs = runs(&giants).into_iter();
        let runs = runs.map(|run| run.into_iter().map(&mut step).collect());
        Self {
            runs: runs.collect(),
            babies,
        }
    }

    pub fn giants(&self) -> impl Iterator<Item = &Giant> + Clone {
        self.runs.iter().flatten()
    }

    /// Every diagonal, in the order of the steps.
    pub fn diagonals(&self) -> impl Iterator<Item = &Periodic> {
        (self.giants()).flat_map(|giant| giant.terms.iter().map(|term| &term.1))
    }

    /// Every rotation that is carried out: the baby steps', then the giant steps'.
    pub fn rotations(&self) -> impl Iterator<Item = usize> {
        let giants = self.giants().map(|giant| giant.rotation);
        (self.babies.iter().copied().chain(giants)).filter(|&steps| steps != 0)
    }
}

/// Each sign's giant steps from the farthest in, each with its gap to the next or to zero. Zero
/// is a run of its own, as it needs no rotation.
fn runs(giants: &BTreeSet<isize>) -> Vec<Vec<(isize, isize)>> {
    let runs: [Vec<isize>; 3] = [
        giants.range(1..).rev().copied().collect(),
        giants.range(..0).copied().collect(),
        giants.range(0..1).copied().collect(),
    ];
    let with_gaps = |run: &Vec<isize>| {
        let next = run.iter().skip(1).chain([&0]);
        run.iter()
            .zip(next)
            .map(|(&giant, next)| (giant, giant - next))
            .collect()
    };
    runs.iter()
        .filter(|run| !run.is_empty())
        .map(with_gaps)
        .collect()
}
