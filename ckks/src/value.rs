//! An evaluator's values: an engine's data, at a level of the ladder.

use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::{self, KeyId};
use serde::{Deserialize, Serialize};

use crate::{Encrypted, Engine, Parameters};

/// What a lazy operation has left undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Pending {
    Nothing,
    /// The scale is the square of the level's.
    Rescale,
    /// The same, and the ciphertext has three parts.
    Relinearization,
}

/// A vector of N/2 slots under an [`Engine`].
#[derive(Debug)]
pub struct Value<E: Engine> {
    pub(crate) parameters: Parameters,
    pub(crate) data: E::Data,
    /// The level whose modulus the data has.
    pub(crate) rung: usize,
    pub(crate) pending: Pending,
}

/// An encrypted vector.
pub type Ciphertext = Value<Encrypted>;

impl<E: Engine> Value<E> {
    pub(crate) fn settled(parameters: &Parameters, data: E::Data, rung: usize) -> Self {
        Self {
            parameters: parameters.clone(),
            data,
            rung,
            pending: Pending::Nothing,
        }
    }

    pub(crate) fn with(&self, data: E::Data) -> Self {
        Self {
            parameters: self.parameters.clone(),
            data,
            ..*self
        }
    }

    /// How many more multiplications in a row this can take.
    pub fn level(&self) -> usize {
        self.rung - usize::from(self.is_lazy())
    }

    /// Whether a rescale, and perhaps a relinearisation, is still to come.
    pub fn is_lazy(&self) -> bool {
        self.pending != Pending::Nothing
    }

    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The exact factor between the slots and the phase.
    pub fn scale(&self) -> f64 {
        self.parameters
            .scale(self.rung)
            .powi(1 + i32::from(self.is_lazy()))
    }

    /// The engine's form: an RLWE ciphertext, simulated slots, or a count of rows.
    pub fn data(&self) -> &E::Data {
        &self.data
    }
}

impl Ciphertext {
    /// Any ciphertext of this ring, as the same point of the torus at level 0.
    pub fn on_torus(parameters: &Parameters, data: &rlwe::Ciphertext) -> crate::Result<Self> {
        if data.ring().degree() != parameters.ring().degree() {
            return Err(crate::Error::ForeignParameters);
        }
        let data = data.switch_modulus(parameters.modulus(0))?;
        Ok(Self::settled(parameters, data, 0))
    }
}

impl<E: Engine> Clone for Value<E> {
    fn clone(&self) -> Self {
        self.with(self.data.clone())
    }
}

impl Stored for Ciphertext {
    const KIND: Kind = Kind::CkksCiphertext;
    type Context = Parameters;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.parameters.fingerprint(), self.data.key())
    }

    fn expected(parameters: &Parameters) -> Option<Fingerprint> {
        Some(parameters.fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&(self.rung, self.pending))?;
        self.data.write(writer)
    }

    fn read_content(reader: &mut Reader, parameters: &Parameters) -> chimera_torus::Result<Self> {
        use chimera_torus::Error::Corrupt;
        let (rung, pending): (usize, Pending) = reader.metadata()?;
        if rung > parameters.levels() || (rung == 0 && pending != Pending::Nothing) {
            return Err(Corrupt("its level is not on the ladder"));
        }
        let data = rlwe::Ciphertext::read(reader, parameters.ring(), parameters.modulus(rung))?;
        if (data.parts().len() == 3) != (pending == Pending::Relinearization) {
            return Err(Corrupt("a ciphertext has the wrong number of parts"));
        }
        Ok(Self {
            parameters: parameters.clone(),
            data,
            rung,
            pending,
        })
    }
}
