//! Circuits: what a user writes, as a graph of vectors with known ranges.

mod bit;
mod builder;
mod calibrated;
mod compound;
mod function;
mod int;
mod interval;
mod map;
mod matrix;
mod methods;
mod node;
mod real;
mod wire;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::bit::Bit;
pub use self::calibrated::Assumption;
pub(crate) use self::function::{Function, samples, steepest};
pub use self::int::Int;
pub(crate) use self::interval::Interval;
pub use self::map::Stencil;
pub(crate) use self::map::{LinearMap, Pattern};
pub(crate) use self::node::{Call, Id, Node, Op, Pair};
pub use self::real::Real;
pub(crate) use self::real::tolerance;
pub use self::wire::Operand;
use self::wire::{Side, Wire};
use crate::values::Type;
use crate::{Bits, Error, Options, Plan, Result, planner};

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub inputs: Vec<(Id, Type)>,
    pub outputs: Vec<Output>,
    /// The first call that failed, and why.
    fault: Option<(String, String)>,
    /// Those of the inputs, and of the outputs.
    names: [std::collections::HashSet<String>; 2],
}

pub(crate) struct Output {
    pub name: String,
    pub node: Id,
    pub kind: Type,
    /// Of a real.
    pub precision: Option<Bits>,
}

/// A computation on encrypted vectors. Declare its inputs, compute with them, name its outputs, and
/// [`plan`](Self::plan) it.
///
/// No call here or on a vector fails: `plan` reports the first fault, with the line that made it.
/// A clone is the same circuit.
#[derive(Clone, Default)]
pub struct Circuit(Arc<Mutex<Graph>>);

impl Circuit {
    /// An empty circuit.
    pub fn new() -> Self {
        Self::default()
    }

    fn graph(&self) -> MutexGuard<'_, Graph> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[track_caller]
    fn input(&self, name: &str, len: usize, range: Interval, kind: Type) -> Wire {
        let is_new = self.graph().names[0].insert(name.into());
        let wire = self.build("input", kind != Type::Real, |builder| {
            if !is_new {
                Err(format!("there is already an input named {name:?}"))
            } else if !range.contains(range.low) {
                Err(format!("the range of {name:?}, {range}, holds no number"))
            } else {
                builder.push(Op::Input(name.into()), len, range)
            }
        });
        self.graph().inputs.extend(wire.id.map(|id| (id, kind)));
        // A range of one value makes the input public.
        wire.arithmetic(
            ("input", kind != Type::Real),
            [],
            |builder, x, []| match range.width() {
                0.0 => builder.constant(vec![range.low], len),
                _ => Ok(x),
            },
        )
    }

    /// An input of `len` reals. The range is public, and the tighter it is, the faster the plan.
    #[track_caller]
    pub fn real(&self, name: &str, len: usize, range: RangeInclusive<f64>) -> Real {
        let range = Interval::new(*range.start(), *range.end());
        Real(self.input(name, len, range, Type::Real))
    }

    /// An input of `len` integers.
    #[track_caller]
    pub fn int(&self, name: &str, len: usize, range: RangeInclusive<i64>) -> Int {
        let range = Interval::new(*range.start() as f64, *range.end() as f64);
        Int(self.input(name, len, range, Type::Int))
    }

    /// An input of `len` bits.
    #[track_caller]
    pub fn bit(&self, name: &str, len: usize) -> Bit {
        Bit(self.input(name, len, Interval::BIT, Type::Bit))
    }

    /// A public vector, such as a model's weights. Whoever has the plan can read it.
    #[track_caller]
    pub fn public_real(&self, values: &[f64]) -> Real {
        Real(self.build("public_real", false, |b| {
            b.constant(values.to_vec(), values.len())
        }))
    }

    /// The same of integers.
    #[track_caller]
    pub fn public_int(&self, values: &[i64]) -> Int {
        let reals = values.iter().map(|&k| k as f64).collect();
        Int(self.build("public_int", true, |b| b.constant(reals, values.len())))
    }

    #[track_caller]
    fn add_output(&self, name: &str, value: Side, kind: Type, precision: Option<Bits>) {
        let is_new = self.graph().names[1].insert(name.into());
        let wire = self.build("output", kind != Type::Real, |builder| match is_new {
            true => value.node(self, builder),
            false => Err(format!("there is already an output named {name:?}")),
        });
        self.graph().outputs.extend(wire.id.map(|node| Output {
            name: name.into(),
            node,
            kind,
            precision,
        }));
    }

    /// An output whose every element will be within 2^-`precision` of the exact result.
    #[track_caller]
    pub fn output(&self, name: &str, value: impl Operand<Real>, precision: Bits) {
        self.add_output(name, value.side(), Type::Real, Some(precision));
    }

    /// An output of exact integers.
    #[track_caller]
    pub fn output_int(&self, name: &str, value: impl Operand<Int>) {
        self.add_output(name, value.side(), Type::Int, None);
    }

    /// An output of bits.
    #[track_caller]
    pub fn output_bit(&self, name: &str, value: impl Operand<Bit>) {
        self.add_output(name, value.side(), Type::Bit, None);
    }

    /// Chooses the schemes, routes and parameters, at 128-bit security. No key is made.
    pub fn plan(&self) -> Result<Plan> {
        self.plan_with(&Options::default())
    }

    /// The same with other options.
    pub fn plan_with(&self, options: &Options) -> Result<Plan> {
        let graph = self.graph();
        match graph.fault.clone() {
            Some((node, cause)) => Err(Error::Node { node, cause }),
            None if graph.outputs.is_empty() => Err(Error::NoOutputs),
            None => planner::plan(&graph, options),
        }
    }
}

impl Graph {
    pub fn describe(&self, id: Id) -> String {
        self.nodes[id].call.describe(id)
    }

    /// The range of a non-linear node, or for a maximum that of its excess over the second operand.
    pub fn kernel_range(&self, id: Id) -> Interval {
        match self.nodes[id].op {
            Op::Max(Pair { a, b, .. }) => {
                Interval::new(0.0, self.nodes[a].range.high - self.nodes[b].range.low)
            }
            _ => self.nodes[id].range,
        }
    }

    /// The range of Σ x·factor.
    pub fn range_of(&self, terms: &[(Id, f64)]) -> Interval {
        let ranges = terms
            .iter()
            .map(|&(x, factor)| self.nodes[x].range * factor);
        ranges.fold(Interval::point(0.0), |sum, term| sum + term)
    }
}

impl fmt::Debug for Circuit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Circuit({} nodes)", self.graph().nodes.len())
    }
}
