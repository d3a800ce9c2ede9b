//! The evaluation keys of one secret, each sized for the moduli that it serves. Schemes that share
//! a chain and a secret share these too.

use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;

use super::needs::{keys_for, normalised};
use super::{
    GaloisKey, KeyId, KeyName, KeyNeeds, Operation, RaiseKey, RelinearizationKey, SecretKey,
    SlotMap,
};
use crate::envelope::{Reader, Writer};
use crate::{Chain, Error, Result, Sampler};

enum Key {
    Relinearization(RelinearizationKey),
    Galois(GaloisKey),
    Raise(RaiseKey),
}

impl Key {
    fn generate(secret: &SecretKey, (operation, words): KeyName) -> Result<Self> {
        let (chain, sampler) = (secret.chain(), &mut Sampler::from_os()?);
        let basis = &chain.top().prefix(words);
        match operation {
            Operation::Multiplication => {
                RelinearizationKey::generate(secret, basis, sampler).map(Self::Relinearization)
            }
            Operation::Map(map) => {
                let element = map.galois_element(chain.ring());
                GaloisKey::generate(secret, element, basis, sampler).map(Self::Galois)
            }
            Operation::Raise => RaiseKey::generate(secret, basis, sampler).map(Self::Raise),
        }
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        match self {
            Self::Relinearization(key) => key.write(writer),
            Self::Galois(key) => key.write(writer),
            Self::Raise(key) => key.write(writer),
        }
    }

    fn read(reader: &mut Reader, chain: &Chain, operation: Operation) -> Result<Self> {
        match operation {
            Operation::Multiplication => {
                RelinearizationKey::read(reader, chain).map(Self::Relinearization)
            }
            Operation::Map(_) => GaloisKey::read(reader, chain).map(Self::Galois),
            Operation::Raise => RaiseKey::read(reader, chain).map(Self::Raise),
        }
    }
}

/// Public keys for multiplying, rotating, conjugating and raising. A lookup gives the smallest key
/// that reaches so many words, or [`Error::MissingKey`].
pub struct KeySet {
    chain: Chain,
    key: KeyId,
    keys: BTreeMap<KeyName, Key>,
}

impl KeySet {
    /// Makes the keys in parallel.
    pub fn generate(secret: &SecretKey, needs: &KeyNeeds) -> Result<Self> {
        let names = keys_for(secret.chain(), needs)?.into_par_iter();
        let keys = names.map(|name| Ok((name, Key::generate(secret, name)?)));
        Ok(Self {
            chain: secret.chain().clone(),
            key: secret.id(),
            keys: keys.collect::<Result<_>>()?,
        })
    }

    /// Writes what [`Self::read`] takes, with only one key for each thread in memory.
    pub fn generate_into(secret: &SecretKey, needs: &KeyNeeds, writer: &mut Writer) -> Result<()> {
        let names = keys_for(secret.chain(), needs)?;
        writer.metadata(&names)?;
        for names in names.chunks(rayon::current_num_threads()) {
            let keys = names.par_iter().map(|&name| Key::generate(secret, name));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            keys.iter().try_for_each(|key| key.write(writer))?;
        }
        Ok(())
    }

    /// The memory that the keys for `needs` take, in rings that hold uniform halves as seeds.
    pub fn bytes_for(chain: &Chain, needs: &KeyNeeds) -> Result<usize> {
        let rows = keys_for(chain, needs)?.into_iter().map(|(_, words)| {
            let shape = chain.key_shape(&chain.top().prefix(words))?;
            Ok(shape.digits() * (shape.words + shape.specials))
        });
        Ok(rows.sum::<Result<usize>>()? * chain.ring().degree() * size_of::<u64>())
    }

    /// The chain that these were made on.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The secret key's name.
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// What these keys can do.
    pub fn names(&self) -> KeyNeeds {
        self.keys.keys().copied().collect()
    }

    /// The keys that reach `words`, smallest first.
    fn reaching(&self, operation: Operation, words: usize) -> impl Iterator<Item = &Key> {
        let names = (operation, words)..=(operation, usize::MAX);
        self.keys.range(names).map(|(_, key)| key)
    }

    /// Refuses if a key is missing.
    pub fn require(&self, needs: &KeyNeeds) -> Result<()> {
        let lacks =
            |&(operation, words): &KeyName| self.reaching(operation, words).next().is_none();
        // The last of an operation's needs is its largest.
        match normalised(&self.chain, needs)?.into_iter().rfind(lacks) {
            Some((operation, words)) => Err(Error::MissingKey { operation, words }),
            None => Ok(()),
        }
    }

    /// The key for products.
    pub fn relinearization(&self, words: usize) -> Result<&RelinearizationKey> {
        let operation = Operation::Multiplication;
        match self.reaching(operation, words).next() {
            Some(Key::Relinearization(key)) => Ok(key),
            _ => Err(Error::MissingKey { operation, words }),
        }
    }

    /// The key for the way up from the torus form.
    pub fn raise(&self, words: usize) -> Result<&RaiseKey> {
        let operation = Operation::Raise;
        match self.reaching(operation, words).next() {
            Some(Key::Raise(key)) => Ok(key),
            _ => Err(Error::MissingKey { operation, words }),
        }
    }

    /// The key for a map other than the identity.
    pub fn galois(&self, map: SlotMap, words: usize) -> Result<&GaloisKey> {
        Ok(self.galois_alike(&[map], words)?[0])
    }

    /// The smallest keys for all of `maps` that can share digits.
    pub fn galois_alike(&self, maps: &[SlotMap], words: usize) -> Result<Vec<&GaloisKey>> {
        let name = |map: SlotMap| Operation::Map(map.normalised(self.chain.ring()));
        let reaching = |map: SlotMap| {
            self.reaching(name(map), words).filter_map(|key| match key {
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
        let operation = name(lacking);
        Err(Error::MissingKey { operation, words })
    }

    /// Writes the keys inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&self.keys.keys().collect::<Vec<_>>())?;
        self.keys.values().try_for_each(|key| key.write(writer))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        let names: Vec<KeyName> = reader.metadata()?;
        let keys = (names.into_iter()).map(|name| Ok((name, Key::read(reader, chain, name.0)?)));
        let keys = keys.collect::<Result<_>>()?;
        let (chain, key) = (chain.clone(), reader.key());
        Ok(Self { chain, key, keys })
    }
}

impl fmt::Debug for KeySet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "KeySet({}, {:?})", self.key, self.keys.keys())
    }
}
