//! Moving values between two rings, so that each stage of a job runs in the smallest it can.

use chimera_torus::Sampler;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::{self, KeyId};

use crate::{Error, Parameters, Result, SecretKey};

/// Lets [`crate::Evaluator::import`] take values from another ring and secret.
#[derive(Clone, Debug)]
pub struct RingSwitchKey {
    pub(crate) from: Parameters,
    pub(crate) to: Parameters,
    pub(crate) source: KeyId,
    pub(crate) target: KeyId,
    pub(crate) key: rlwe::RingSwitchKey,
}

impl RingSwitchKey {
    /// One parameter set must come from the other's [`Parameters::in_other_ring`].
    pub fn generate(from: &SecretKey, to: &SecretKey) -> Result<Self> {
        let basis = to
            .parameters()
            .modulus(shared_level(from.parameters(), to.parameters())?);
        let key =
            rlwe::RingSwitchKey::generate(from.rlwe(), to.rlwe(), basis, &mut Sampler::from_os()?)?;
        let (source, target) = (from.rlwe().id(), to.rlwe().id());
        let (from, to) = (from.parameters().clone(), to.parameters().clone());
        Ok(Self {
            from,
            to,
            source,
            target,
            key,
        })
    }
}

/// The level at which both ladders put a value at the same point of the torus.
pub(crate) fn shared_level(from: &Parameters, to: &Parameters) -> Result<usize> {
    let level = from.levels().min(to.levels());
    let scale = from.scale(level) * to.modulus(level).ratio(from.modulus(level));
    if (scale / to.scale(level) - 1.0).abs() > 1e-13 {
        return Err(Error::ForeignParameters);
    }
    Ok(level)
}

impl Stored for RingSwitchKey {
    const KIND: Kind = Kind::RingSwitchKey;
    /// The parameters to switch from and to.
    type Context = (Parameters, Parameters);

    fn owner(&self) -> (Fingerprint, KeyId) {
        (joint_fingerprint(&self.from, &self.to), self.target)
    }

    fn expected((from, to): &Self::Context) -> Option<Fingerprint> {
        Some(joint_fingerprint(from, to))
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&self.source)?;
        self.key.write(writer)
    }

    fn read_content(
        reader: &mut Reader,
        (from, to): &Self::Context,
    ) -> chimera_torus::Result<Self> {
        let source = reader.metadata()?;
        let key = rlwe::RingSwitchKey::read(reader, from.chain(), to.chain())?;
        Ok(Self {
            from: from.clone(),
            to: to.clone(),
            source,
            target: reader.key(),
            key,
        })
    }
}

fn joint_fingerprint(from: &Parameters, to: &Parameters) -> Fingerprint {
    Fingerprint::of(&(from.fingerprint(), to.fingerprint()))
}
