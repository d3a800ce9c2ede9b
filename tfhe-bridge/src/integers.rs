//! Lists of encrypted integers, each a few `tfhe` blocks.

use std::fmt;

use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::KeyId;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::LweCiphertextOwned;
use tfhe::shortint::Ciphertext;

use crate::parameter_set::{self, DIMENSION};
use crate::{Error, Result, Width, words};

/// Encrypted integers of one [`Width`], with the name of the key that decrypts them.
///
/// A value is [`Width::blocks`] blocks of two bits, least significant first, in two's complement
/// with the sign extended to whole blocks. Carries are empty, and noise is at most nominal.
#[derive(Clone, PartialEq, Eq)]
pub struct TfheIntegers {
    key: KeyId,
    width: Width,
    values: Vec<Vec<Ciphertext>>,
}

impl TfheIntegers {
    /// Each value is a sample at m/32 for each block, with no more noise than a lookup's output.
    pub(crate) fn from_samples(
        key: KeyId,
        width: Width,
        values: Vec<Vec<LweCiphertextOwned<u64>>>,
    ) -> Self {
        debug_assert!(values.iter().all(|value| value.len() == width.blocks()));
        let block = |(i, sample)| parameter_set::block(sample, width.degree(i));
        let value = |samples: Vec<_>| samples.into_iter().enumerate().map(block).collect();
        let values = values.into_iter().map(value).collect();
        Self { key, width, values }
    }

    /// How many values there are.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The name of the [`crate::TfheSecretKey`].
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// The type of every value.
    pub fn width(&self) -> Width {
        self.width
    }

    /// The blocks of one value, as ordinary `tfhe::shortint` ciphertexts.
    pub fn blocks(&self, index: usize) -> Result<&[Ciphertext]> {
        let len = self.len();
        (self.values.get(index).map(Vec::as_slice)).ok_or(Error::IndexOutOfRange { index, len })
    }

    /// The blocks of each value in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Ciphertext]> {
        self.values.iter().map(Vec::as_slice)
    }

    pub(crate) fn par_iter(&self) -> impl IndexedParallelIterator<Item = &[Ciphertext]> {
        self.values.par_iter().map(Vec::as_slice)
    }

    pub(crate) fn into_blocks(self) -> impl Iterator<Item = Vec<Ciphertext>> {
        self.values.into_iter()
    }

    /// The values at `indices`, in their order. An index may repeat.
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        let values = indices.iter().map(|&i| Ok(self.blocks(i)?.to_vec()));
        Ok(Self {
            values: values.collect::<Result<_>>()?,
            ..*self
        })
    }

    /// These values and then those of `other`, which must have the same key and width.
    pub fn concat(mut self, other: Self) -> Result<Self> {
        self.key.check(other.key)?;
        if self.width != other.width {
            let (given, needed) = (other.width, self.width);
            return Err(Error::MixedWidths { given, needed });
        }
        self.values.extend(other.values);
        Ok(self)
    }
}

impl fmt::Debug for TfheIntegers {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (len, Self { width, key, .. }) = (self.len(), self);
        write!(formatter, "TfheIntegers({len} of {width} under {key})")
    }
}

impl Stored for TfheIntegers {
    const KIND: Kind = Kind::TfheIntegers;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        (parameter_set::fingerprint(), self.key)
    }

    fn expected((): &()) -> Option<Fingerprint> {
        Some(parameter_set::fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&(self.len(), self.width.bits(), self.width.is_signed()))?;
        (self.iter().flatten()).try_for_each(|block| words::write(writer, block.ct.as_ref()))
    }

    fn read_content(reader: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        let (len, bits, signed): (usize, _, _) = reader.metadata()?;
        let width = Width::new(bits, signed)
            .map_err(|_| chimera_torus::Error::Corrupt("its integers have no valid width"))?;
        // The list grows as samples arrive, so a false length allocates nothing.
        let mut values = Vec::new();
        for _ in 0..len {
            let block = |_| words::read(reader, DIMENSION + 1).map(parameter_set::sample);
            let blocks = (0..width.blocks()).map(block);
            values.push(blocks.collect::<chimera_torus::Result<_>>()?);
        }
        Ok(Self::from_samples(reader.key(), width, values))
    }
}
