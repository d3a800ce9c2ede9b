//! The stages that bridges are made of, with the keys and the work of each from a dry run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use chimera_bfv as bfv;
use chimera_ckks::{Evaluator, KeyPlan};
use chimera_torus::cost::{Meter, Size, Work};

use super::circuits::Up;
use super::ckks::Places;
use super::{Circuits, Hub};
use crate::Result;
use crate::noise::Noise;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// A mask, and the way down.
    LeaveCkks,
    /// The way down for blocks that were cut.
    Down,
    /// The rounding before a cut. It uses the key of the way up that follows.
    Snap,
    Up(Up),
    /// The masks of so many of the lanes that came up side by side.
    Gather {
        lanes: usize,
        used: usize,
    },
    LeaveBfv,
    EnterBfv,
}

impl Stage {
    /// The mask of an arrival that is not in lanes.
    pub const PLACE: Self = Self::Gather { lanes: 1, used: 1 };

    /// The stage whose matrices this uses.
    fn matrices(self) -> Self {
        match self {
            Self::LeaveCkks => Self::Down,
            other => other,
        }
    }
}

type Cost = Arc<(KeyPlan, Work)>;

/// The stages that have been traced.
#[derive(Default)]
pub(super) struct Costs(Mutex<BTreeMap<Stage, Cost>>);

impl Circuits {
    /// The keys of some stages.
    pub fn keys(&self, stages: &[Stage]) -> Result<KeyPlan> {
        (BTreeSet::from_iter(stages).into_iter()).try_fold(KeyPlan::default(), |all, &stage| {
            Ok(all.with_all(&self.cost(stage)?.0))
        })
    }

    /// The work of some stages in a row, in which each matrix is encoded once.
    pub fn work(&self, stages: &[Stage]) -> Result<Work> {
        let (mut work, mut encoded) = (Work::default(), BTreeSet::new());
        for &stage in stages {
            let own = &self.cost(stage)?.1;
            work.seconds += own.seconds;
            if encoded.insert(stage.matrices()) {
                work.prepared_bytes += own.prepared_bytes;
            }
        }
        Ok(work)
    }

    fn cost(&self, stage: Stage) -> Result<Cost> {
        let costs = || self.costs.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = costs().get(&stage) {
            return Ok(Arc::clone(known));
        }
        let cost = Arc::new(self.trace(stage)?);
        costs().insert(stage, Arc::clone(&cost));
        Ok(cost)
    }

    fn trace(&self, stage: Stage) -> Result<(KeyPlan, Work)> {
        let (reals, integers) = (
            Evaluator::traced(&self.ckks),
            bfv::Evaluator::traced(&self.bfv),
        );
        let departing = reals.input(self.departure_level())?;
        match stage {
            Stage::LeaveCkks => drop(self.masked_descent(&reals, &departing, &[], (1.0, 1.0))?),
            Stage::Down => {
                drop((self.descent()?).apply(&reals, &departing, 1.0, Noise::default())?)
            }
            Stage::Snap => {
                let (chain, basis) = (self.ckks.chain(), self.ckks.modulus(0));
                let mut meter = Meter::new(chain);
                meter.snap(Size::words(chain.words_covering(basis).len()))?;
                return Ok((KeyPlan::default(), meter.work()));
            }
            Stage::Up(up) => drop(self.ascent(up)?.apply_batch(&reals, &[reals.input(0)?])?),
            Stage::Gather { lanes, used } => {
                let (x, weights) = (
                    reals.input(self.ckks.levels())?,
                    std::iter::repeat_n(1.0, used),
                );
                reals.rescale(&self.gather(&reals, &x, (Places::once(&[]), lanes), weights)?)?;
            }
            Stage::LeaveBfv => {
                let x = integers.input(bfv::Encoding::Slots);
                self.leave_bfv(&integers, &x, &[0], 1)?;
            }
            Stage::EnterBfv => drop(
                self.bfv_ascent()?
                    .apply(&integers, &bfv::Outline::TORUS_FORM)?,
            ),
        }
        let work = match stage {
            Stage::LeaveBfv | Stage::EnterBfv => integers.work(),
            _ => reals.work(),
        };
        Ok((reals.trace().keys.with_needs(&integers.trace().keys), work))
    }
}

impl Hub {
    /// Encodes a stage's matrices, unless that has been done.
    pub(super) fn encode(&self, stage: Stage) -> Result<()> {
        let circuits = self.circuits();
        match stage {
            Stage::LeaveCkks | Stage::Down => circuits.descent()?.prepare(&self.ckks),
            Stage::Up(up) => Ok(circuits.ascent(up)?.prepare(&self.ckks)?),
            Stage::LeaveBfv => Ok(circuits.bfv_descent()?.prepare(&self.bfv)?),
            Stage::EnterBfv => Ok(circuits.bfv_ascent()?.prepare(&self.bfv)?),
            Stage::Snap | Stage::Gather { .. } => Ok(()),
        }
    }
}
