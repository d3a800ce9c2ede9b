//! The keys that a server needs, tied to their parameters.

use std::path::Path;
use std::sync::Arc;

use chimera_torus::envelope::{self, Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::{KeyId, KeySet};

use crate::{Error, KeyPlan, Parameters, Result, SecretKey};

/// Public keys for multiplying, rotating, conjugating and bootstrapping. Cheap to clone.
#[derive(Clone, Debug)]
pub struct EvaluationKeys {
    parameters: Parameters,
    set: Arc<KeySet>,
}

impl SecretKey {
    /// Makes the keys of a plan, in parallel.
    pub fn evaluation_keys(&self, plan: &KeyPlan) -> Result<EvaluationKeys> {
        let set = KeySet::generate(self.rlwe(), &plan.in_words(self.parameters())?)?;
        Ok(EvaluationKeys {
            parameters: self.parameters().clone(),
            set: Arc::new(set),
        })
    }

    /// Writes the file that [`EvaluationKeys`] loads, with only one key for each thread in memory.
    pub fn save_evaluation_keys(&self, plan: &KeyPlan, path: impl AsRef<Path>) -> Result<()> {
        let needs = plan.in_words(self.parameters())?;
        let owner = (self.parameters().fingerprint(), self.rlwe().id());
        envelope::save(path.as_ref(), EvaluationKeys::KIND, owner, |writer| {
            KeySet::generate_into(self.rlwe(), &needs, writer)
        })?;
        Ok(())
    }
}

impl EvaluationKeys {
    /// The parameters that these were made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The secret key's name.
    pub fn key(&self) -> KeyId {
        self.set.key()
    }

    /// What these keys can do.
    pub fn plan(&self) -> KeyPlan {
        KeyPlan::default().with_needs(&self.set.names())
    }

    /// The keys on the torus, which BFV on the same chain and secret can use too.
    pub fn rlwe(&self) -> &Arc<KeySet> {
        &self.set
    }

    /// Names a missing key by `level`, or else by the lowest level that it would serve.
    pub(crate) fn explain(&self, error: chimera_torus::Error, level: Option<usize>) -> Error {
        let chimera_torus::Error::MissingKey { operation, words } = error else {
            return error.into();
        };
        let (operation, mut levels) = (operation.to_string(), 0..=self.parameters.levels());
        match levels.find(|&level| self.parameters.words(level) >= words) {
            Some(lowest) => Error::MissingKey {
                operation,
                level: level.unwrap_or(lowest),
            },
            None => Error::MissingBootstrapKey { operation },
        }
    }
}

impl Stored for EvaluationKeys {
    const KIND: Kind = Kind::EvaluationKeys;
    type Context = Parameters;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.parameters.fingerprint(), self.key())
    }

    fn expected(parameters: &Parameters) -> Option<Fingerprint> {
        Some(parameters.fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        self.set.write(writer)
    }

    fn read_content(reader: &mut Reader, parameters: &Parameters) -> chimera_torus::Result<Self> {
        Ok(Self {
            parameters: parameters.clone(),
            set: Arc::new(KeySet::read(reader, parameters.chain())?),
        })
    }
}
