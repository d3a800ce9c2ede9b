//! The spokes of the hub. Each is built when it is first wanted, and encoded when it is first used.

use std::sync::OnceLock;

use chimera_bfv as bfv;
use chimera_ckks::{self as ckks, Ascent, Bits, BootstrapSpec, Series};

use super::stages::Costs;
use crate::Result;
use crate::descent::{Shape, Transform};

/// The way down takes 1 to this many turns: few enough to shrink the roundings before it, and
/// enough to leave its diagonals 32 bits.
const DESCENT_TURNS: f64 = 1.0 / (1 << 22) as f64;
const LAYERS_PER_LEVEL: u32 = 5;
/// The precision of a block in the slots. The top one of eight counts 2^14 times.
pub(super) const BLOCK_PRECISION: Bits = Bits(20);

pub(super) fn descent_depth(slots: usize) -> usize {
    (slots / 2).ilog2().div_ceil(LAYERS_PER_LEVEL) as usize
}

/// A way up into CKKS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Up {
    /// From the point d/16 to the two blocks of d, just high enough to come down again.
    Digits,
    /// From a noisy point b/4 to b, at the top level.
    Blocks,
    /// The same from b/2, for a bit, in half the time.
    Bits,
    /// From a small point to a real in [−1, 1], at the top level.
    Reals,
}

impl Up {
    pub const ALL: [Self; 4] = [Self::Digits, Self::Blocks, Self::Bits, Self::Reals];

    pub fn spec(self, slots: usize) -> Result<BootstrapSpec> {
        let table = |f: fn(u8) -> u8| Series::table(&(0..16).map(f).collect::<Vec<_>>());
        let spec = match self {
            Self::Digits => {
                let blocks = [table(|digit| digit % 4)?, table(|digit| digit / 4)?];
                BootstrapSpec::lookup(&blocks, BLOCK_PRECISION)
                    .with_output_level(descent_depth(slots) + 1)
            }
            Self::Blocks => {
                BootstrapSpec::lookup(&[Series::flatter_table(&[0, 1, 2, 3])?], BLOCK_PRECISION)
            }
            Self::Bits => BootstrapSpec::parity(BLOCK_PRECISION),
            Self::Reals => BootstrapSpec::refresh(1.0, Bits(BootstrapSpec::ONE_PASS_BITS)),
        };
        Ok(spec.side_by_side(slots))
    }
}

pub(super) struct Circuits {
    pub ckks: ckks::Parameters,
    pub bfv: bfv::Parameters,
    /// That of the way down from CKKS.
    pub shape: Shape,
    pub costs: Costs,
    descent: OnceLock<Transform>,
    ascents: [OnceLock<Ascent>; Up::ALL.len()],
    bfv_descent: OnceLock<bfv::Descent>,
    bfv_ascent: OnceLock<bfv::Ascent>,
}

impl Circuits {
    pub fn new(ckks: ckks::Parameters, bfv: bfv::Parameters) -> Self {
        Self {
            shape: Shape {
                parameters: ckks.clone(),
                depth: descent_depth(bfv.slots()),
                gain: DESCENT_TURNS * ckks.capacity(0),
                side_by_side: Some(bfv.slots()),
            },
            ckks,
            bfv,
            costs: Costs::default(),
            descent: OnceLock::new(),
            ascents: Default::default(),
            bfv_descent: OnceLock::new(),
            bfv_ascent: OnceLock::new(),
        }
    }

    pub fn slots(&self) -> usize {
        self.bfv.slots()
    }

    pub fn departure_level(&self) -> usize {
        self.shape.depth + 1
    }

    pub fn descent(&self) -> Result<&Transform> {
        built(&self.descent, || Transform::new(self.shape.clone()))
    }

    pub fn ascent(&self, up: Up) -> Result<&Ascent> {
        built(&self.ascents[up as usize], || {
            Ok(Ascent::new(&self.ckks, &up.spec(self.slots())?)?)
        })
    }

    pub fn bfv_descent(&self) -> Result<&bfv::Descent> {
        built(&self.bfv_descent, || Ok(bfv::Descent::new(&self.bfv)?))
    }

    pub fn bfv_ascent(&self) -> Result<&bfv::Ascent> {
        built(&self.bfv_ascent, || super::bfv::ascent(&self.bfv))
    }
}

/// The cell is not held while building, which may run other tasks on this thread.
fn built<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => build().map(|new| cell.get_or_init(|| new)),
    }
}
