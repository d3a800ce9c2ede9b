//! What the planner makes of a circuit: instructions on encrypted vectors, with every choice fixed.
//!
//! This is the form that plan files hold. An instruction's result is the *register* of its index.

mod layout;
mod schedule;
mod table;

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::layout::{Block, Layout};
pub(crate) use self::schedule::waves;
pub(crate) use self::table::Table;
use crate::Scheme;
use crate::circuit::{Id, Interval, LinearMap, Pattern};
use crate::ckks::{Bits, BootstrapSpec, Series, Stage};
use crate::tfhe_bridge::Crossing;
use crate::values::Type;

pub(crate) type Register = usize;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Program {
    pub inputs: Vec<InputPort>,
    pub outputs: Vec<OutputPort>,
    pub instructions: Vec<Instruction>,
    pub maps: Vec<Arc<LinearMap>>,
    pub stages: Vec<Arc<Stage>>,
    pub bootstraps: Vec<Bootstrapping>,
    pub tables: Vec<Arc<Table>>,
}

/// A value is `offset` + `unit`·stored. Stored reals are about 1 in size, whatever the values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Units {
    pub offset: f64,
    pub unit: f64,
}

impl Units {
    pub const PLAIN: Self = Self::new(0.0, 1.0);

    pub const fn new(offset: f64, unit: f64) -> Self {
        Self { offset, unit }
    }

    /// Those in which the range is from −1 to 1.
    pub fn spanning(range: Interval) -> Self {
        let half = range.width() / 2.0;
        Self::new(range.middle(), if half > 0.0 { half } else { 1.0 })
    }

    pub fn value(self, stored: f64) -> f64 {
        self.offset + self.unit * stored
    }

    pub fn stored(self, value: f64) -> f64 {
        (value - self.offset) / self.unit
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct InputPort {
    pub name: String,
    pub kind: Type,
    pub len: usize,
    pub range: Interval,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OutputPort {
    pub name: String,
    pub kind: Type,
    pub len: usize,
    pub range: Interval,
    /// What a real is promised to be within.
    pub tolerance: f64,
    pub source: Source,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Source {
    Register(Register, Units),
    /// It does not depend on the inputs.
    Public(Arc<[f64]>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Instruction {
    pub action: Action,
    pub operands: Vec<Register>,
    pub scheme: Scheme,
    pub len: usize,
    /// That of a result in CKKS.
    pub level: usize,
    /// The node of the circuit that this is part of.
    pub node: Id,
}

/// An index is into the program's list of that kind.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Action {
    /// An input may be encrypted several times: in other schemes or units, or rearranged by a map.
    Input(Encoding),
    /// A multiple of each operand, plus one public value or one for each element.
    Combine(Vec<f64>, Vec<f64>),
    Product,
    /// A map, times a factor.
    Linear(usize, f64),
    Stage(usize),
    Bootstrap(usize),
    /// A bootstrap of a sum that its first stage makes: a map of each operand, times a factor, plus
    /// public values. The result is one tile.
    Fused(usize, Vec<(usize, f64)>, Vec<f64>),
    Cross(Crossing),
    /// In BFV a polynomial, and in TFHE a tree of lookups.
    Table(usize),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub port: usize,
    pub map: Option<usize>,
    pub units: Units,
}

/// A refresh, or a lookup of a series.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Bootstrapping {
    pub series: Option<Arc<Series>>,
    pub precision: i32,
    /// The longest vector that it serves.
    pub len: usize,
    pub level: usize,
}

impl Bootstrapping {
    /// The largest size that is refreshed.
    pub const BOUND: f64 = 1.25;
    /// The slots of the smallest ring that has bootstraps.
    pub const LEAST_SLOTS: usize = 1 << 14;

    pub fn takes_two_passes(&self) -> bool {
        self.series.is_none() && self.precision >= BootstrapSpec::ONE_PASS_BITS
    }

    pub fn spec(&self) -> BootstrapSpec {
        let precision = Bits(self.precision);
        let spec = match &self.series {
            Some(series) => BootstrapSpec::lookup(&[Series::clone(series)], precision),
            None => BootstrapSpec::refresh(Self::BOUND, precision).real(),
        };
        let spec = spec.with_output_level(self.level);
        match self.len.next_power_of_two() {
            period if period <= Self::LEAST_SLOTS && !self.takes_two_passes() => {
                spec.with_slots(period.max(2))
            }
            _ => spec,
        }
    }
}

/// Whether a product with this takes no level.
pub(crate) fn is_integer(factor: f64) -> bool {
    factor == f64::from(factor as i32)
}

impl Action {
    /// The place of the bootstrap that this runs.
    pub fn bootstrap(&self) -> Option<usize> {
        match *self {
            Self::Bootstrap(place) | Self::Fused(place, ..) => Some(place),
            _ => None,
        }
    }

    /// The public values that this adds.
    pub fn addend(&self) -> Option<&[f64]> {
        match self {
            Self::Combine(_, public) | Self::Fused(_, _, public) => Some(public),
            _ => None,
        }
    }
}

impl Instruction {
    pub fn is_bootstrap_or_bridge(&self) -> bool {
        self.action.bootstrap().is_some() || matches!(self.action, Action::Cross(_))
    }
}

impl Program {
    pub fn without_instructions(&self) -> Self {
        Self {
            inputs: self.inputs.clone(),
            outputs: self.outputs.clone(),
            instructions: Vec::new(),
            maps: self.maps.clone(),
            stages: self.stages.clone(),
            bootstraps: self.bootstraps.clone(),
            tables: self.tables.clone(),
        }
    }

    /// The same shape with no public vector or matrix, but for those that rearrange an input.
    pub fn blanked(&self) -> Self {
        let mut blank = self.clone();
        for instruction in &mut blank.instructions {
            match &mut instruction.action {
                Action::Combine(factors, public) => {
                    (*factors, *public) = (vec![1.0; factors.len()], vec![0.0])
                }
                Action::Linear(_, factor) => *factor = 1.0,
                Action::Fused(_, terms, public) => {
                    terms.iter_mut().for_each(|term| term.1 = 1.0);
                    *public = vec![0.0];
                }
                _ => {}
            }
        }
        let kept: HashSet<_> = self
            .encodings()
            .filter_map(|(_, encoding)| encoding.map)
            .collect();
        for (_, map) in blank
            .maps
            .iter_mut()
            .enumerate()
            .filter(|(place, _)| !kept.contains(place))
        {
            *map = Arc::new(LinearMap::new(map.rows, map.columns, Pattern::Total));
        }
        blank
    }

    /// The levels from an operand in CKKS to the result, unless that starts afresh.
    pub fn depth(&self, instruction: &Instruction, operand: usize) -> Option<usize> {
        match &instruction.action {
            Action::Combine(factors, _) => Some((!is_integer(factors[operand])).into()),
            Action::Product => Some(1),
            Action::Linear(map, _) => Some((!Layout::WIDEST.moves_whole(&self.maps[*map])).into()),
            Action::Stage(stage) => Some(self.stages[*stage].depth()),
            _ => None,
        }
    }

    /// The place of a bootstrap that serves for this one too. Each has matrices of its own, so
    /// there are as few as can be.
    pub fn join(&mut self, wanted: Bootstrapping) -> usize {
        let serves = |known: &Bootstrapping| {
            known.series == wanted.series && known.takes_two_passes() == wanted.takes_two_passes()
        };
        let Some(place) = self.bootstraps.iter().position(serves) else {
            self.bootstraps.push(wanted);
            return self.bootstraps.len() - 1;
        };
        let known = &mut self.bootstraps[place];
        (known.precision, known.len) = (
            known.precision.max(wanted.precision),
            known.len.max(wanted.len),
        );
        place
    }

    pub fn crossings(&self) -> impl Iterator<Item = (&Crossing, usize)> {
        (self.instructions.iter()).filter_map(|instruction| match &instruction.action {
            Action::Cross(crossing) => Some((crossing, instruction.len)),
            _ => None,
        })
    }

    pub fn uses(&self, scheme: Scheme) -> bool {
        (self.instructions.iter()).any(|instruction| instruction.scheme == scheme)
    }

    /// Signs into TFHE need no hub, if nothing else crosses.
    pub fn needs_hub(&self) -> bool {
        (self.crossings()).any(|(crossing, _)| {
            !matches!(
                crossing,
                Crossing::Sign {
                    to: Scheme::Tfhe,
                    ..
                }
            )
        })
    }

    pub fn output_registers(&self) -> impl Iterator<Item = Register> {
        self.outputs
            .iter()
            .filter_map(|output| match output.source {
                Source::Register(register, _) => Some(register),
                Source::Public(_) => None,
            })
    }

    /// How often each register is read, by instructions and outputs.
    pub fn readers(&self) -> Vec<usize> {
        let mut readers = vec![0; self.instructions.len()];
        let operands = self
            .instructions
            .iter()
            .flat_map(|instruction| &instruction.operands);
        (operands.copied().chain(self.output_registers())).for_each(|x| readers[x] += 1);
        readers
    }

    /// Each encryption of an input, with its register.
    pub fn encodings(&self) -> impl Iterator<Item = (Register, Encoding)> {
        let instructions = self.instructions.iter().enumerate();
        instructions.filter_map(|(register, instruction)| match instruction.action {
            Action::Input(encoding) => Some((register, encoding)),
            _ => None,
        })
    }
}
