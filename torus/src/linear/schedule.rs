//! Splitting a matrix's offsets into baby and giant steps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Diagonals, Periodic, Scalar};
use crate::ring::{Basis, LOG_DEGREES, Poly};
use crate::rlwe::{Ciphertext, GaloisKey, GiantStep, SlotMap, Steps};
use crate::{Chain, Result};

/// The cost of a giant step in baby steps, counting that each baby step needs a key of its own.
const GIANT_COST: f64 = 3.2;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// One step of Horner's rule: add Σ diagonal·baby to the sum so far, then rotate it.
#[derive(Debug)]
pub struct Giant<T> {
    /// A baby step's index, and a diagonal delayed by all the rotations still to come.
    pub terms: Vec<(usize, Periodic<T>)>,
    /// In [0, slots).
    pub rotation: usize,
}

/// A matrix product as rotations of the input, and runs of giant steps whose results are added.
#[derive(Debug)]
pub struct Schedule<T> {
    /// The rotations of the input.
    pub babies: Vec<usize>,
    /// Each run's steps, in order.
    pub runs: Vec<Vec<Giant<T>>>,
    /// Whether the diagonals are encoded anew for each product, and so take time but no room.
    pub is_transient: bool,
    id: u64,
}

impl<T: Scalar> Schedule<T> {
    /// The cheapest schedule with a power of two between giant steps, in a ring with N/2 `slots`.
    /// There must be a diagonal.
    pub fn new(matrix: Diagonals<T>, slots: usize) -> Self {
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
            is_transient: false,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Tells this from every other schedule. An address would not, as it can be reused.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// Every giant step, run by run.
    pub fn giants(&self) -> impl Iterator<Item = &Giant<T>> + Clone {
        self.runs.iter().flatten()
    }

    /// Every diagonal, in the order of the steps.
    pub fn diagonals(&self) -> impl Iterator<Item = &Periodic<T>> {
        (self.giants()).flat_map(|giant| giant.terms.iter().map(|term| &term.1))
    }

    /// Every rotation that is carried out: the baby steps', then the giant steps'.
    pub fn rotations(&self) -> impl Iterator<Item = usize> {
        let giants = self.giants().map(|giant| giant.rotation);
        (self.babies.iter().copied().chain(giants)).filter(|&steps| steps != 0)
    }

    /// The same as maps, which name their keys.
    pub fn maps(&self) -> Vec<SlotMap> {
        (self
            .rotations()
            .map(|steps| SlotMap::Rotation(steps as isize)))
        .collect()
    }

    /// The slots of the subring in which to encode every diagonal, out of the ring's N/2 `slots`.
    /// One that is less than eight times smaller costs the kernel a shuffle, and is used only for
    /// packed matrices, which are the large ones.
    pub fn period(&self, slots: usize) -> usize {
        let periods = self.diagonals().map(Periodic::period);
        let period = periods.fold(1 << (LOG_DEGREES.start() - 1), usize::max);
        match 8 * period <= slots || self.diagonals().all(Periodic::is_packed) {
            true => period.min(slots),
            false => slots,
        }
    }

    /// The product with each input, rounded to `to`. It takes a key for each of [`Self::maps`],
    /// and each of [`Self::diagonals`] as a polynomial modulo [`Steps::modulus`].
    pub fn apply(
        &self,
        chain: &Chain,
        (keys, polys): (&[&GaloisKey], &[Poly]),
        inputs: &[&Ciphertext],
        to: &Basis,
    ) -> Result<Vec<Ciphertext>> {
        let (mut keys, mut polys) = (keys.iter().copied(), polys.iter());
        let mut key = |steps: usize| (steps != 0).then(|| keys.next())?;
        let babies = self.babies.iter().map(|&steps| key(steps)).collect();
        let runs = self.runs.iter().map(|run| {
            let steps = run.iter().map(|giant| GiantStep {
                terms: (giant.terms.iter().map(|term| term.0).zip(&mut polys)).collect(),
                key: key(giant.rotation),
            });
            steps.collect()
        });
        let runs = runs.collect();
        Steps { babies, runs }.apply(chain, inputs, to)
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
