//! Encrypted answers: one boolean `tfhe` block each.

use std::fmt;

use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::KeyId;
use tfhe::core_crypto::prelude::LweCiphertextOwned;
use tfhe::shortint::Ciphertext;

use crate::parameter_set::{self, DIMENSION};
use crate::{TFHE_PARAMETERS, words};

/// Encrypted booleans, with the name of the key that decrypts them.
#[derive(Clone, PartialEq, Eq)]
pub struct TfheBits {
    key: KeyId,
    ciphertexts: Vec<Ciphertext>,
}

impl TfheBits {
    /// Each sample must be a lookup's output, and encode 0 or 1.
    pub(crate) fn new(key: KeyId, samples: Vec<LweCiphertextOwned<u64>>) -> Self {
        let boolean = |sample| parameter_set::block(sample, 1);
        Self {
            key,
            ciphertexts: samples.into_iter().map(boolean).collect(),
        }
    }

    /// How many booleans there are.
    pub fn len(&self) -> usize {
        self.ciphertexts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ciphertexts.is_empty()
    }

    /// The name of the [`crate::TfheSecretKey`].
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// Ordinary blocks of 0 or 1 with nominal noise, for [`crate::Bridge::server_key`].
    pub fn ciphertexts(&self) -> &[Ciphertext] {
        &self.ciphertexts
    }
}

impl fmt::Debug for TfheBits {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "TfheBits({} under {})", self.len(), self.key)
    }
}

impl Stored for TfheBits {
    const KIND: Kind = Kind::TfheBits;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        (parameter_set::fingerprint(), self.key)
    }

    fn expected((): &()) -> Option<Fingerprint> {
        Some(parameter_set::fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&self.len())?;
        (self.ciphertexts.iter()).try_for_each(|bit| words::write(writer, bit.ct.as_ref()))
    }

    fn read_content(reader: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        let len: usize = reader.metadata()?;
        // The list grows as samples arrive, so a false length allocates nothing.
        let mut samples = Vec::new();
        for _ in 0..len {
            samples.push(LweCiphertextOwned::from_container(
                words::read(reader, DIMENSION + 1)?,
                TFHE_PARAMETERS.ciphertext_modulus,
            ));
        }
        Ok(Self::new(reader.key(), samples))
    }
}
