//! Plans: everything about a computation that is known before any key exists.

mod drawing;
mod estimate;
mod report;
mod storage;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::estimate::Estimate;
use crate::run::{Context, Rehearsal, simulate};
use crate::torus::envelope::Fingerprint;
use crate::{Error, Inputs, Outputs, Result, Scheme, Security};

/// How a non-linear step is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// On all slots at once. It takes levels, and more of them for a wide range or a fine result.
    Polynomial,
    /// On all slots at once, inside one or more bootstraps.
    Lookup,
    /// On each value in turn, across a bridge.
    Tfhe,
}

impl Route {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Polynomial, Self::Lookup, Self::Tfhe];
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Polynomial => "polynomial",
            Self::Lookup => "batched lookup",
            Self::Tfhe => "TFHE",
        })
    }
}

/// For [`crate::Circuit::plan_with`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// 128 bits by default. Higher levels have no bootstraps and no bridges.
    pub security: Security,
    /// The server's memory. By default, that of this machine.
    pub memory_bytes: Option<u64>,
}

/// An encrypted node of the circuit. A call such as `argmax` makes several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The number by which errors name it.
    pub id: usize,
    /// The method or the operator that made it.
    pub name: String,
    /// The name of an input.
    pub input: Option<String>,
    /// The steps that it reads.
    pub operands: Vec<usize>,
    /// How many elements it has.
    pub len: usize,
    /// What they lie in.
    pub range: RangeInclusive<f64>,
    /// Where it is computed.
    pub scheme: Scheme,
    /// How, if it is not linear.
    pub route: Option<Route>,
}

/// A circuit with its schemes, routes and parameters chosen. It is public, and cheap to clone.
///
/// Print it for the routes and the predicted time, memory, key size and error.
#[derive(Clone)]
pub struct Plan(Arc<Planned>);

struct Planned {
    context: Context,
    rehearsal: Rehearsal,
    steps: Vec<Step>,
    /// For each output, its step and the bound on its error.
    errors: Vec<(usize, f64)>,
    fingerprint: OnceLock<Fingerprint>,
    /// Whether the program has its public vectors and matrices.
    is_whole: bool,
}

impl Plan {
    pub(crate) fn new(
        context: Context,
        rehearsal: Rehearsal,
        steps: Vec<Step>,
        errors: Vec<(usize, f64)>,
    ) -> Self {
        Self(Arc::new(Planned {
            context,
            rehearsal,
            steps,
            errors,
            fingerprint: OnceLock::new(),
            is_whole: true,
        }))
    }

    /// The plan without its public vectors and matrices, such as a model's weights. It makes the
    /// same keys, encrypts and decrypts, but cannot be run.
    pub fn for_client(&self) -> Self {
        let Planned {
            context,
            rehearsal,
            steps,
            errors,
            ..
        } = &*self.0;
        Self(Arc::new(Planned {
            context: Context::new(context.program.blanked().into(), context.parameters.clone()),
            rehearsal: rehearsal.clone(),
            steps: steps.clone(),
            errors: errors.clone(),
            fingerprint: self.fingerprint().into(),
            is_whole: false,
        }))
    }

    /// The context of a plan that can be run.
    pub(crate) fn whole(&self) -> Result<&Context> {
        self.0
            .is_whole
            .then_some(self.context())
            .ok_or(Error::ClientsPlan)
    }

    pub(crate) fn context(&self) -> &Context {
        &self.0.context
    }

    pub(crate) fn rehearsal(&self) -> &Rehearsal {
        &self.0.rehearsal
    }

    /// The steps that the outputs depend on, in order.
    pub fn steps(&self) -> &[Step] {
        &self.0.steps
    }

    /// A bound on the error of each element of an output. It is 0 for integers and bits.
    pub fn error(&self, output: &str) -> Result<f64> {
        Ok(self.0.errors[self.output(output)?].1)
    }

    pub(crate) fn output(&self, name: &str) -> Result<usize> {
        let names = || self.context().program.outputs.iter().map(|port| &port.name);
        (names().position(|own| own == name)).ok_or_else(|| Error::unknown("output", name, names()))
    }

    /// Runs the plan in the clear, with the same approximations and with modelled noise. Nothing
    /// is encrypted.
    pub fn simulate(&self, inputs: &Inputs) -> Result<Outputs> {
        simulate(self.whole()?, inputs)
    }

    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        (self == other).then_some(()).ok_or(Error::ForeignPlan)
    }
}

/// Equal plans take the same keys and files.
impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.fingerprint() == other.fingerprint()
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "Plan({} steps, {:?})",
            self.steps().len(),
            self.estimate()
        )
    }
}
