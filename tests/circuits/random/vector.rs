//! One interface to reals, integers and bits, for the generator.

use chimera_he::{Bit, Circuit, Inputs, Int, Real, Route};

use super::oracle::Span;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Real,
    Int,
    Bit,
}

#[derive(Clone)]
pub enum Wire {
    Real(Real),
    Int(Int),
    Bit(Bit),
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub len: usize,
    pub range: Span,
}

pub trait Vector: Clone {
    const KIND: Kind;

    fn wire(self) -> Wire;
    fn of(wire: &Wire) -> Option<Self>;
    fn pinned(self, route: Route) -> Self;

    fn shape(&self) -> Shape {
        self.clone().wire().shape()
    }
}

macro_rules! vectors {
    ($($vector:ident),*) => {$(
        impl Vector for $vector {
            const KIND: Kind = Kind::$vector;

            fn wire(self) -> Wire {
                Wire::$vector(self)
            }

            fn of(wire: &Wire) -> Option<Self> {
                match wire {
                    Wire::$vector(x) => Some(x.clone()),
                    _ => None,
                }
            }

            fn pinned(self, route: Route) -> Self {
                self.via(route)
            }
        }
    )*};
}

vectors!(Real, Int, Bit);

fn integers(values: &[f64]) -> Vec<i64> {
    values.iter().map(|&x| x as i64).collect()
}

impl Wire {
    /// Declares an input, and gives it its values.
    pub fn input(
        circuit: &Circuit,
        inputs: &mut Inputs,
        name: &str,
        kind: Kind,
        Span { low, high }: Span,
        values: &[f64],
    ) -> Self {
        let (len, given) = (values.len(), std::mem::take(inputs));
        let wire;
        (wire, *inputs) = match kind {
            Kind::Real => (
                circuit.real(name, len, low..=high).wire(),
                given.real(name, values),
            ),
            Kind::Int => (
                circuit.int(name, len, low as i64..=high as i64).wire(),
                given.int(name, &integers(values)),
            ),
            Kind::Bit => {
                let bits = Vec::from_iter(values.iter().map(|&x| x == 1.0));
                (circuit.bit(name, len).wire(), given.bit(name, &bits))
            }
        };
        wire
    }

    pub fn public(circuit: &Circuit, kind: Kind, values: &[f64]) -> Self {
        match kind {
            Kind::Real => circuit.public_real(values).wire(),
            Kind::Int => circuit.public_int(&integers(values)).wire(),
            Kind::Bit => circuit.public_int(&integers(values)).gt(0).wire(),
        }
    }

    pub fn shape(&self) -> Shape {
        let real = match self {
            Self::Real(x) => x.clone(),
            Self::Int(x) => x.to_real(),
            Self::Bit(x) => x.to_real(),
        };
        let (low, high) = real.range().into_inner();
        Shape {
            len: real.length(),
            range: Span { low, high },
        }
    }
}
