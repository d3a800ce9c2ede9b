//! The untrusted machine that computes.

use std::fmt;

use super::{Answer, Upload, belongs_to_plan, unusable};
use crate::run::{Encrypted, ServerKeys, answers, execute};
use crate::tfhe_bridge::Bridge;
use crate::torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use crate::torus::{self, rlwe::KeyId};
use crate::{Error, Plan, Result};

/// The evaluation keys of a plan. It holds no secret, serves any number of runs, and can be shared
/// between threads.
pub struct Server {
    plan: Plan,
    id: KeyId,
    keys: ServerKeys,
    machine: Encrypted,
}

impl Server {
    pub(super) fn new(plan: &Plan, id: KeyId, keys: ServerKeys) -> Result<Self> {
        Ok(Self {
            plan: plan.clone(),
            id,
            machine: Encrypted::new(plan.context(), keys.clone())?,
            keys,
        })
    }

    /// Encodes the plan's matrices, which the first run otherwise does.
    pub fn prepare(&self) -> Result<()> {
        self.machine.prepare(self.plan.whole()?)
    }

    /// Computes the outputs, on the `rayon` pool. [`Upload::merge`] joins the inputs of several
    /// owners.
    pub fn run(&self, upload: Upload) -> Result<Answer> {
        let context = self.plan.whole()?;
        self.plan.check_same(&upload.plan)?;
        self.id.check(upload.id)?;
        if let Some(port) = upload.given.iter().position(|given| !given) {
            let name = context.program.inputs[port].name.clone();
            return Err(Error::MissingInput { name });
        }
        let registers = execute(context, &self.machine, upload.registers)?;
        Ok(Answer {
            plan: self.plan.clone(),
            id: self.id,
            outputs: answers(context, &self.machine, &registers)?,
        })
    }

    /// The keys with which `tfhe` code goes on from an [`Answer::tfhe`].
    pub fn tfhe(&self) -> Result<&Bridge> {
        self.machine
            .bridge()
            .ok_or_else(|| Error::not_in_tfhe("any step of the plan"))
    }
}

impl Stored for Server {
    belongs_to_plan!(Server);

    fn write_content(&self, writer: &mut Writer) -> torus::Result<()> {
        writer.optional(self.keys.ckks.as_ref())?;
        writer.optional(self.keys.bfv.as_ref())?;
        writer.optional(self.keys.bridge.as_ref())
    }

    fn read_content(reader: &mut Reader, plan: &Plan) -> torus::Result<Self> {
        let ckks = plan.context().parameters.ckks.as_ref();
        let keys = ServerKeys {
            ckks: reader.optional(ckks)?,
            bfv: reader.optional(plan.context().bfv_apart())?,
            bridge: reader.optional(ckks)?,
        };
        Self::new(plan, reader.key(), keys).map_err(unusable)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Server({})", self.id)
    }
}
