//! A data owner.

use std::fmt;

use super::{Upload, belongs_to_plan};
use crate::run::{Encrypted, Sealer, present};
use crate::torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use crate::torus::{self, rlwe::KeyId};
use crate::{Inputs, Plan, Result, bfv, ckks};

/// The public keys of a plan. They encrypt, and cannot decrypt.
#[derive(Clone)]
pub struct Encryptor {
    pub(super) plan: Plan,
    pub(super) id: KeyId,
    pub(super) ckks: Option<ckks::PublicKey>,
    pub(super) bfv: Option<bfv::PublicKey>,
}

impl Encryptor {
    /// As [`crate::Client::encrypt`].
    pub fn encrypt(&self, inputs: &Inputs) -> Result<Upload> {
        Upload::seal(&self.plan, self.id, self, inputs)
    }
}

impl Sealer<Encrypted> for Encryptor {
    fn reals(&self, slots: &[f64], level: usize) -> Result<ckks::Ciphertext> {
        Ok(present(&self.ckks)?.encrypt_at(slots, level)?)
    }

    fn integers(&self, slots: &[i64]) -> Result<bfv::Ciphertext> {
        Ok(present(&self.bfv)?.encrypt(slots)?)
    }
}

impl Stored for Encryptor {
    belongs_to_plan!(Encryptor);

    fn write_content(&self, writer: &mut Writer) -> torus::Result<()> {
        writer.optional(self.ckks.as_ref())?;
        writer.optional(self.bfv.as_ref())
    }

    fn read_content(reader: &mut Reader, plan: &Plan) -> torus::Result<Self> {
        let parameters = &plan.context().parameters;
        Ok(Self {
            plan: plan.clone(),
            id: reader.key(),
            ckks: reader.optional(parameters.ckks.as_ref())?,
            bfv: reader.optional(parameters.bfv.as_ref())?,
        })
    }
}

impl fmt::Debug for Encryptor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Encryptor({})", self.id)
    }
}
