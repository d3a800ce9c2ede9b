//! A crossing with every choice made that depends on the parameters, and the stages that it takes.

use super::bfv::check_fits;
use super::bridges::{Exit, scaling};
use super::circuits::Up;
use super::digits::{GUARD_BLOCKS, check_rounds, guard_under, radix};
use super::signs::{Reader, SignCourse};
use super::stages::Stage;
use super::{Circuits, Crossing, Scheme};
use crate::grid::checked_step;
use crate::noise::Noise;
use crate::{Error, Grid, Result, Width};

pub(super) enum Course {
    Sign(SignCourse),
    Integers(IntegerCourse),
    Refresh,
}

pub(super) struct IntegerCourse {
    pub from: Scheme,
    pub to: Scheme,
    /// With the step of a CKKS input, and otherwise 1.
    pub grid: Grid,
    pub width: Width,
    pub to_step: f64,
    /// For a BFV input.
    pub exit: Option<Exit>,
}

impl Course {
    /// On parameters with no noise, and the default t.
    pub fn ideal(crossing: &Crossing) -> Result<Self> {
        let t = chimera_bfv::Spec::DEFAULT_PLAINTEXT_MODULUS;
        Self::of(crossing, t, |_| Ok([Noise::default(); 2]))
    }

    /// For inputs at the departure level. Refuses parameters that do not suit.
    pub fn new(crossing: &Crossing, circuits: &Circuits) -> Result<Self> {
        Self::of(crossing, circuits.bfv.plaintext_modulus(), |scaling| {
            let noise = circuits.departure_noise(circuits.departure_level(), scaling)?;
            Ok([
                noise,
                noise.with_variance(crate::descent::export_variance(&circuits.ckks)),
            ])
        })
    }

    /// `noise` gives that of a CKKS input's form, and of its samples, for a factor and a bound.
    fn of(
        crossing: &Crossing,
        t: u64,
        noise: impl Fn((f64, f64)) -> Result<[Noise; 2]>,
    ) -> Result<Self> {
        use Scheme::{Bfv, Ckks, Tfhe};
        let (from, to) = (crossing.source(), crossing.target());
        match *crossing {
            Crossing::Sign { to: Bfv, .. }
            | Crossing::Integers {
                from: Tfhe,
                to: Tfhe,
                ..
            } => Err(Error::UnsupportedCrossing { from, to }),
            Crossing::Sign { bound, gap, .. } => {
                let error = |scaling| Ok(noise(scaling)?[usize::from(to == Tfhe)].bound());
                SignCourse::new(to, bound, gap, error).map(Self::Sign)
            }
            Crossing::Integers {
                from: Bfv, to: Bfv, ..
            } => Ok(Self::Refresh),
            Crossing::Integers {
                least,
                most,
                from_step,
                to_step,
                ..
            } => {
                let width = Width::covering(least..=most)?;
                let grid =
                    Grid::multiples(least..=most, if from == Ckks { from_step } else { 1.0 })?;
                let steps = match to {
                    Bfv => check_fits(t, grid.range())?,
                    _ => radix(width.blocks()),
                };
                if from == Ckks {
                    check_rounds(noise(scaling(&grid, steps))?[0].bound(), steps)?;
                }
                Ok(Self::Integers(IntegerCourse {
                    to_step: checked_step(if to == Ckks { to_step } else { 1.0 })?,
                    exit: (from == Bfv).then(|| Exit::new(t, &grid)).transpose()?,
                    from,
                    to,
                    grid,
                    width,
                }))
            }
        }
    }

    /// The `tfhe` lookups for each value.
    pub fn lookups(&self) -> usize {
        match self {
            Self::Sign(SignCourse {
                reader: Reader::Windows(windows),
                ..
            }) => windows.lookups(),
            _ => 0,
        }
    }

    /// The forms that are switched to the TFHE key.
    pub fn exports(&self) -> usize {
        match self {
            Self::Integers(course) if course.to == Scheme::Tfhe => course.width.blocks(),
            _ => self.lookups().min(1),
        }
    }

    /// All but those that bring a TFHE input into CKKS, which depend on the number of values.
    pub fn stages(&self) -> Vec<Stage> {
        match self {
            Self::Refresh => vec![Stage::LeaveBfv, Stage::EnterBfv],
            Self::Integers(course) => course.stages(),
            Self::Sign(sign) => match sign.reader {
                Reader::Windows(_) => vec![Stage::LeaveCkks],
                Reader::Digits(digits) => {
                    let arrival = vec![Stage::Up(Up::Bits), Stage::PLACE];
                    [
                        vec![Stage::LeaveCkks, Stage::Snap],
                        removal(2 * digits),
                        arrival,
                    ]
                    .concat()
                }
            },
        }
    }
}

impl IntegerCourse {
    fn stages(&self) -> Vec<Stage> {
        let (blocks, wide) = (self.width.blocks(), matches!(self.exit, Some(Exit::Wide)));
        let departure = match (self.from, self.to) {
            (Scheme::Tfhe, Scheme::Ckks) => return Vec::new(),
            (Scheme::Bfv, _) => Stage::LeaveBfv,
            _ => Stage::LeaveCkks,
        };
        let rounding = match self.to {
            Scheme::Bfv => removal(GUARD_BLOCKS),
            to if wide => {
                let second = cut(if to == Scheme::Tfhe { blocks } else { 2 });
                [removal(GUARD_BLOCKS), removal(blocks), second].concat()
            }
            _ => cut(guard_under(blocks) + blocks),
        };
        let arrival = match self.to {
            Scheme::Ckks => vec![Stage::Down, Stage::Up(Up::Reals), Stage::PLACE],
            Scheme::Bfv => vec![Stage::EnterBfv],
            Scheme::Tfhe => vec![Stage::Down; blocks],
        };
        [vec![departure, Stage::Snap], rounding, arrival].concat()
    }
}

/// Reading so many blocks, and taking them all down again.
fn removal(blocks: usize) -> Vec<Stage> {
    [Stage::Up(Up::Digits), Stage::Down].repeat(blocks / 2)
}

/// Reading so many blocks, of which the last two stay up.
fn cut(blocks: usize) -> Vec<Stage> {
    [removal(blocks - 2), vec![Stage::Up(Up::Digits)]].concat()
}
