//! The public key of the bridge: switches between the RLWE secret and the TFHE one, and the keys
//! for lookups.

use std::fmt;

use chimera_ckks::Parameters;
use chimera_torus::Sampler;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::lwe::{ExportKey, ImportKey};
use chimera_torus::rlwe::KeyId;
use tfhe::Tag;
use tfhe::prelude::Tagged;
use tfhe::shortint::CompressedServerKey;

use super::{read_tag, server};
use crate::parameter_set::SECURITY_BITS;
use crate::{Error, Result, TfheSecretKey};

/// What a server makes a [`crate::Bridge`] from: about 56 MB, and public.
#[derive(Clone)]
pub struct BridgeKey {
    pub(crate) parameters: Parameters,
    pub(crate) from: KeyId,
    pub(crate) to: KeyId,
    pub(crate) tag: Tag,
    pub(crate) export: ExportKey,
    pub(crate) import: ImportKey,
    pub(crate) server: CompressedServerKey,
}

impl BridgeKey {
    /// The memory of the [`crate::Bridge`] that this expands to, rounded up.
    pub const BYTES: usize = 200 << 20;

    pub(super) fn generate(from: &chimera_ckks::SecretKey, to: &TfheSecretKey) -> Result<Self> {
        let bits = from.parameters().chain().security().bits();
        if bits > SECURITY_BITS {
            return Err(Error::SecurityTooHigh {
                bits,
                most: SECURITY_BITS,
            });
        }
        let (lwe, sampler) = (to.lwe(), &mut Sampler::from_os()?);
        Ok(Self {
            parameters: from.parameters().clone(),
            from: from.rlwe().id(),
            to: to.id(),
            tag: to.client_key().tag().clone(),
            export: ExportKey::generate(from.rlwe(), &lwe, sampler)?,
            import: ImportKey::generate(&lwe, from.rlwe(), sampler)?,
            server: CompressedServerKey::new(to.shortint_key()),
        })
    }

    /// The CKKS parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl fmt::Debug for BridgeKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "BridgeKey({} to {})", self.from, self.to)
    }
}

impl Stored for BridgeKey {
    const KIND: Kind = Kind::TfheBridgeKey;
    type Context = Parameters;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.parameters.fingerprint(), self.from)
    }

    fn expected(parameters: &Parameters) -> Option<Fingerprint> {
        Some(parameters.fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&self.to)?;
        writer.metadata(&self.tag.data())?;
        self.export.write(writer)?;
        self.import.write(writer)?;
        server::write(writer, &self.server)
    }

    fn read_content(reader: &mut Reader, parameters: &Parameters) -> chimera_torus::Result<Self> {
        Ok(Self {
            parameters: parameters.clone(),
            from: reader.key(),
            to: reader.metadata()?,
            tag: read_tag(reader)?,
            export: ExportKey::read(reader, parameters.ring())?,
            import: ImportKey::read(reader, parameters.chain())?,
            server: server::read(reader)?,
        })
    }
}
