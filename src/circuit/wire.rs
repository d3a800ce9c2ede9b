//! What [`Real`], [`Int`] and [`Bit`] have in common: a place in a circuit.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

use super::builder::{Builder, Built};
use super::{Bit, Call, Circuit, Id, Int, Interval, Real};
use crate::Route;

#[derive(Clone)]
pub struct Wire {
    pub(super) circuit: Circuit,
    /// None once the circuit has a fault.
    pub(super) id: Option<Id>,
    /// Copies of the node's, which a closure can read while the circuit is locked.
    pub(super) len: usize,
    pub(super) range: Interval,
    /// The nodes that a route would be pinned on.
    pub(super) steps: Option<Range<Id>>,
}

/// The other side of an operation.
pub enum Side {
    Wire(Wire),
    Number(f64),
}

/// What an operation on a `T` takes: another `T`, a reference to one, or a public number.
pub trait Operand<T> {
    #[doc(hidden)]
    fn side(self) -> Side;
}

macro_rules! operands {
    ($($vector:ident: $number:ty, $value:ident => $real:expr;)*) => {$(
        impl Operand<$vector> for $vector {
            fn side(self) -> Side {
                Side::Wire(self.0)
            }
        }

        impl Operand<$vector> for &$vector {
            fn side(self) -> Side {
                Side::Wire(self.0.clone())
            }
        }

        impl Operand<$vector> for $number {
            fn side(self) -> Side {
                let $value = self;
                Side::Number($real)
            }
        }
    )*};
}

operands! {
    Real: f64, x => x;
    Int: i64, k => k as f64;
    Bit: bool, bit => bit.into();
}

impl Circuit {
    /// Adds the nodes of a call. The first fault is kept for [`Circuit::plan`] to report.
    #[track_caller]
    pub(super) fn build(
        &self,
        name: &'static str,
        whole: bool,
        nodes: impl FnOnce(&mut Builder) -> Built,
    ) -> Wire {
        let (location, mut graph) = (Location::caller(), self.graph());
        let (call, first) = (Call { name, location }, graph.nodes.len());
        let mut id = None;
        if graph.fault.is_none() {
            match nodes(&mut Builder {
                nodes: &mut graph.nodes,
                call,
                whole,
            }) {
                Ok(built) => id = Some(built),
                Err(cause) => graph.fault = Some((call.describe(graph.nodes.len()), cause)),
            }
        }
        let node = id.map(|id| &graph.nodes[id]);
        Wire {
            circuit: self.clone(),
            id,
            len: node.map_or(1, |node| node.len),
            range: node.map_or(Interval::BIT, |node| node.range),
            steps: Some(first..graph.nodes.len()),
        }
    }
}

impl Side {
    pub(super) fn node(self, circuit: &Circuit, builder: &mut Builder) -> Built {
        match self {
            Self::Number(value) => builder.scalar(value),
            Self::Wire(wire) => (wire.id)
                .filter(|_| Arc::ptr_eq(&wire.circuit.0, &circuit.0))
                .ok_or_else(|| "an operand belongs to another circuit".into()),
        }
    }
}

impl Wire {
    /// A call on this and some other operands, which may hold non-linear steps.
    #[track_caller]
    pub(super) fn step<const N: usize>(
        &self,
        (name, whole): (&'static str, bool),
        others: [Side; N],
        nodes: impl FnOnce(&mut Builder, Id, [Id; N]) -> Built,
    ) -> Self {
        self.circuit.build(name, whole, |builder| {
            let mut ids = [0; N];
            for (id, other) in ids.iter_mut().zip(others) {
                *id = other.node(&self.circuit, builder)?;
            }
            let x = Side::Wire(self.clone()).node(&self.circuit, builder)?;
            nodes(builder, x, ids)
        })
    }

    /// The same for a call that has no route to choose.
    #[track_caller]
    pub(super) fn arithmetic<const N: usize>(
        &self,
        call: (&'static str, bool),
        others: [Side; N],
        nodes: impl FnOnce(&mut Builder, Id, [Id; N]) -> Built,
    ) -> Self {
        Self {
            steps: None,
            ..self.step(call, others, nodes)
        }
    }

    #[track_caller]
    pub(super) fn via(self, route: Route) -> Self {
        self.step(("via", false), [], |builder, x, []| {
            let steps = self.steps.clone().ok_or(
                "it follows arithmetic, which has no route; put it straight after a non-linear \
                 step such as `relu`",
            )?;
            (builder.nodes[steps].iter_mut()).for_each(|node| node.route = Some(route));
            Ok(x)
        });
        self
    }
}

impl fmt::Debug for Wire {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} from {}", self.len, self.range)
    }
}
