//! What a circuit is made of.

use std::panic::Location;
use std::sync::Arc;

use super::{Function, Interval, LinearMap};
use crate::{Route, Scheme};

/// A node's place in its circuit. Operands come before their users.
pub(crate) type Id = usize;

/// A call in the user's code.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub name: &'static str,
    pub location: &'static Location<'static>,
}

/// A vector. An operand of length 1 stands for every element.
pub(crate) struct Node {
    pub op: Op,
    pub len: usize,
    pub range: Interval,
    /// Whether it holds exact integers, as bits are too.
    pub whole: bool,
    pub call: Call,
    pub route: Option<Route>,
    pub scheme: Option<Scheme>,
}

pub(crate) enum Op {
    Input(String),
    /// Public: one value for every element, or a value for each.
    Constant(Arc<[f64]>),
    /// Σ x·factor.
    Combination(Vec<(Id, f64)>),
    Product(Id, Id),
    Linear(Id, Arc<LinearMap>),
    Select(Id, Pair),
    Max(Pair),
    /// 0 up to 0, and 1 from the gap on.
    Positive(Id, f64),
    Round(Id),
    /// An entry for each integer of the operand's range.
    Table(Id, Arc<[f64]>),
    Function(Id, Function),
    Assume {
        x: Id,
        error: f64,
        deviation: f64,
    },
}

/// Two values of which one is chosen.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub a: Id,
    pub b: Id,
    /// Both have the same bound on their error, which is then the result's too. Otherwise their
    /// errors are added, and a tournament would lose a bit in each round.
    pub twins: bool,
}

impl Op {
    pub fn operands(&self) -> Vec<Id> {
        match *self {
            Self::Input(_) | Self::Constant(_) => Vec::new(),
            Self::Combination(ref terms) => terms.iter().map(|term| term.0).collect(),
            Self::Product(a, b) | Self::Max(Pair { a, b, .. }) => vec![a, b],
            Self::Select(bit, Pair { a, b, .. }) => vec![bit, a, b],
            Self::Linear(x, _)
            | Self::Assume { x, .. }
            | Self::Positive(x, _)
            | Self::Round(x)
            | Self::Table(x, _)
            | Self::Function(x, _) => vec![x],
        }
    }

    /// The combination that a non-linear step works on.
    pub fn argument(&self) -> Option<Vec<(Id, f64)>> {
        match *self {
            Self::Max(Pair { a, b, .. }) => Some(vec![(a, 1.0), (b, -1.0)]),
            Self::Positive(x, _) | Self::Round(x) | Self::Table(x, _) | Self::Function(x, _) => {
                Some(vec![(x, 1.0)])
            }
            _ => None,
        }
    }

    pub fn is_nonlinear(&self) -> bool {
        matches!(
            self,
            Self::Max(_)
                | Self::Positive(..)
                | Self::Round(_)
                | Self::Table(..)
                | Self::Function(..)
        )
    }
}

impl Call {
    /// How an error names the node that this call makes.
    pub fn describe(self, id: Id) -> String {
        let (name, file, line) = (self.name, self.location.file(), self.location.line());
        format!("node {id} (`{name}` at {file}:{line})")
    }
}
