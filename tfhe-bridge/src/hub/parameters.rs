//! One chain under CKKS and BFV, with every way down to the torus form and up from it.

use std::fmt;
use std::sync::Arc;

use chimera_bfv as bfv;
use chimera_ckks as ckks;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::KeyId;

use super::{Circuits, HubSpec};

/// CKKS and BFV parameters on one chain, and the circuits that join them. Cheap to clone.
#[derive(Clone)]
pub struct HubParameters {
    pub(super) circuits: Arc<Circuits>,
}

impl HubParameters {
    pub(super) fn new(ckks: ckks::Parameters, bfv: bfv::Parameters) -> Self {
        Self {
            circuits: Arc::new(Circuits::new(ckks, bfv)),
        }
    }

    /// The CKKS side. Only its first [`Self::slots`] cross.
    pub fn ckks(&self) -> &ckks::Parameters {
        &self.circuits.ckks
    }

    /// The BFV side.
    pub fn bfv(&self) -> &bfv::Parameters {
        &self.circuits.bfv
    }

    /// How many values a ciphertext takes across.
    pub fn slots(&self) -> usize {
        self.circuits.slots()
    }

    /// The least level from which a CKKS value can leave.
    pub fn departure_level(&self) -> usize {
        self.circuits.departure_level()
    }

    /// The level at which a value arrives in CKKS.
    pub fn arrival_level(&self) -> usize {
        self.ckks().levels() - 1
    }
}

impl fmt::Debug for HubParameters {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (slots, ckks, bfv) = (self.slots(), self.ckks(), self.bfv());
        write!(formatter, "{slots} slots; CKKS: {ckks:?}; BFV: {bfv:?}")
    }
}

impl Stored for HubParameters {
    const KIND: Kind = Kind::HubParameters;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        let both = (self.ckks().fingerprint(), self.bfv().fingerprint());
        (Fingerprint::of(&both), KeyId::default())
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        self.ckks().write_content(writer)?;
        self.bfv().write_content(writer)
    }

    fn read_content(reader: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        let ckks = ckks::Parameters::read_content(reader, &())?;
        let bfv = bfv::Parameters::read_content(reader, &())?;
        let least = HubSpec {
            ckks_levels: 0,
            ..HubSpec::new(bfv.slots())
        };
        // Each circuit checks the rest when it is built.
        let suits = ckks.chain().description() == bfv.chain().description()
            && ckks.slots() == HubSpec::MAX_SLOTS
            && least.rounded_slots() == bfv.slots()
            && ckks.levels() > least.arrival_level();
        let parameters = suits.then(|| Self::new(ckks, bfv));
        parameters.ok_or(chimera_torus::Error::Corrupt(
            "its schemes do not form a hub",
        ))
    }
}
