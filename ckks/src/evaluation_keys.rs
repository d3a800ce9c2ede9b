//! The keys that a server needs, each sized for the moduli that it serves.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use chimera_torus::Sampler;
use chimera_torus::envelope::{self, Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::{GaloisKey, KeyId, RaiseKey, RelinearizationKey};
use rayon::prelude::*;

use crate::{Error, KeyPlan, Operation, Parameters, Reach, Result, SecretKey, SlotMap};

/// A key's operation, and the most words that it serves.
type Name = (Operation, usize);

enum Key {
    Relinearization(RelinearizationKey),
    Galois(GaloisKey),
    Raise(RaiseKey),
}

impl Key {
    fn generate(secret: &SecretKey, (operation, words): Name) -> chimera_torus::Result<Self> {
        let (parameters, sampler) = (secret.parameters(), &mut Sampler::from_os()?);
        let (secret, basis) = (secret.rlwe(), &parameters.chain().top().prefix(words));
        match operation {
            Operation::Multiplication => {
                RelinearizationKey::generate(secret, basis, sampler).map(Self::Relinearization)
            }
            Operation::Map(map) => {
                let element = map.galois_element(parameters);
                GaloisKey::generate(secret, element, basis, sampler).map(Self::Galois)
            }
            Operation::Raise => RaiseKey::generate(secret, basis, sampler).map(Self::Raise),
        }
    }

    fn write(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        match self {
            Self::Relinearization(key) => key.write(writer),
            Self::Galois(key) => key.write(writer),
            Self::Raise(key) => key.write(writer),
        }
    }
}

/// Public keys for multiplying, rotating, conjugating and bootstrapping.
pub struct EvaluationKeys {
    parameters: Parameters,
    key: KeyId,
    keys: BTreeMap<Name, Key>,
}

impl SecretKey {
    /// Makes the keys of a plan, in parallel.
    pub fn evaluation_keys(&self, plan: &KeyPlan) -> Result<EvaluationKeys> {
        let names = plan.keys(self.parameters())?.into_par_iter();
        let keys = names.map(|name| Ok((name, Key::generate(self, name)?)));
        Ok(EvaluationKeys {
            parameters: self.parameters().clone(),
            key: self.rlwe().id(),
            keys: keys.collect::<Result<_>>()?,
        })
    }

    /// Writes the file that [`EvaluationKeys`] loads, with only one key for each thread in memory.
    pub fn save_evaluation_keys(&self, plan: &KeyPlan, path: impl AsRef<Path>) -> Result<()> {
        let names = plan.keys(self.parameters())?;
        let owner = (self.parameters().fingerprint(), self.rlwe().id());
        envelope::save(path.as_ref(), EvaluationKeys::KIND, owner, |writer| {
            writer.metadata(&names)?;
            for names in names.chunks(rayon::current_num_threads()) {
                let keys = names.par_iter().map(|&name| Key::generate(self, name));
                let keys = keys.collect::<chimera_torus::Result<Vec<_>>>()?;
                keys.iter().try_for_each(|key| key.write(writer))?;
            }
            Ok(())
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
        self.key
    }

    /// What these keys can do.
    pub fn plan(&self) -> KeyPlan {
        let names = self.keys.keys();
        let needs = names.map(|&(operation, words)| (operation, Reach::Words(words)));
        KeyPlan {
            needs: needs.collect(),
        }
    }

    /// The keys that reach `words`, smallest first.
    fn reaching(&self, operation: Operation, words: usize) -> impl Iterator<Item = &Key> {
        let names = (operation, words)..=(operation, usize::MAX);
        self.keys.range(names).map(|(_, key)| key)
    }

    fn missing(&self, operation: Operation, words: usize) -> Error {
        let mut levels = 0..=self.parameters.levels();
        let operation = operation.to_string();
        match levels.find(|&level| self.parameters.words(level) >= words) {
            Some(level) => Error::MissingKey { operation, level },
            None => Error::MissingBootstrapKey { operation },
        }
    }

    pub(crate) fn require(&self, needs: &[Name]) -> Result<()> {
        let lacks = |&&(operation, words): &&Name| self.reaching(operation, words).next().is_none();
        // The last of an operation's needs is its largest.
        match needs.iter().rfind(lacks) {
            Some(&(operation, words)) => Err(self.missing(operation, words)),
            None => Ok(()),
        }
    }

    pub(crate) fn relinearization(&self, words: usize) -> Result<&RelinearizationKey> {
        match self.reaching(Operation::Multiplication, words).next() {
            Some(Key::Relinearization(key)) => Ok(key),
            _ => Err(self.missing(Operation::Multiplication, words)),
        }
    }

    pub(crate) fn raise(&self, words: usize) -> Result<&RaiseKey> {
        match self.reaching(Operation::Raise, words).next() {
            Some(Key::Raise(key)) => Ok(key),
            _ => Err(self.missing(Operation::Raise, words)),
        }
    }

    pub(crate) fn galois(&self, map: SlotMap, words: usize) -> Result<&GaloisKey> {
        Ok(self.galois_alike(&[map], words)?[0])
    }

    /// The smallest keys for all of `maps` that can share digits.
    pub(crate) fn galois_alike(&self, maps: &[SlotMap], words: usize) -> Result<Vec<&GaloisKey>> {
        let reaching = |map: SlotMap| {
            (self.reaching(Operation::Map(map), words)).filter_map(|key| match key {
                Key::Galois(key) => Some(key),
                _ => None,
            })
        };
        let Some(&first) = maps.first() else {
            return Ok(Vec::new());
        };
        let mut lacking = first;
        for model in reaching(first).map(GaloisKey::shape) {
            let alike = |&map| {
                reaching(map)
                    .find(|key| key.shape().splits_like(model))
                    .ok_or(map)
            };
            match maps.iter().map(alike).collect() {
                Ok(keys) => return Ok(keys),
                Err(map) => lacking = map,
            }
        }
        Err(self.missing(Operation::Map(lacking), words))
    }
}

impl fmt::Debug for EvaluationKeys {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "EvaluationKeys({}, {:?})",
            self.key,
            self.keys.keys()
        )
    }
}

impl Stored for EvaluationKeys {
    const KIND: Kind = Kind::EvaluationKeys;
    type Context = Parameters;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.parameters.fingerprint(), self.key)
    }

    fn expected(parameters: &Parameters) -> Option<Fingerprint> {
        Some(parameters.fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&self.keys.keys().collect::<Vec<_>>())?;
        self.keys.values().try_for_each(|key| key.write(writer))
    }

    fn read_content(reader: &mut Reader, parameters: &Parameters) -> chimera_torus::Result<Self> {
        let (names, chain): (Vec<Name>, _) = (reader.metadata()?, parameters.chain());
        let mut keys = BTreeMap::new();
        for name in names {
            let key = match name.0 {
                Operation::Multiplication => {
                    Key::Relinearization(RelinearizationKey::read(reader, chain)?)
                }
                Operation::Map(_) => Key::Galois(GaloisKey::read(reader, chain)?),
                Operation::Raise => Key::Raise(RaiseKey::read(reader, chain)?),
            };
            keys.insert(name, key);
        }
        Ok(Self {
            parameters: parameters.clone(),
            key: reader.key(),
            keys,
        })
    }
}
