//! Streaming an envelope's content: postcard metadata and bit-packed residues.

use std::io::{Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use super::Stored;
use crate::ring::{Basis, Poly, Prime, Ring};
use crate::rlwe::KeyId;
use crate::{Error, Result};

const MAX_METADATA_BYTES: u32 = 1 << 20;
const UNREADABLE: Error = Error::Corrupt("its metadata cannot be read");

fn width(prime: &Prime) -> usize {
    prime.value().ilog2() as usize + 1
}

/// Takes an object's content.
pub struct Writer<'a> {
    /// Without a sink, the content is only measured.
    sink: Option<&'a mut dyn Write>,
    hasher: Zeroizing<blake3::Hasher>,
    len: u64,
}

impl<'a> Writer<'a> {
    pub(super) fn new(sink: Option<&'a mut dyn Write>) -> Self {
        Self {
            sink,
            hasher: Zeroizing::default(),
            len: 0,
        }
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn hash(self) -> blake3::Hash {
        self.hasher.finalize()
    }

    /// Raw bytes, whose count the reader must know.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.write_all(bytes)?)
    }

    /// A value of up to 1 MiB: its length in four bytes, then its postcard encoding.
    pub fn metadata(&mut self, value: &impl Serialize) -> Result<()> {
        let bytes = postcard::to_stdvec(value).map_err(std::io::Error::other)?;
        if bytes.len() > MAX_METADATA_BYTES as usize {
            return Err(Error::InvalidParameters(
                "metadata above 1 MiB could not be read back; write it as bytes",
            ));
        }
        self.bytes(&(bytes.len() as u32).to_le_bytes())?;
        self.bytes(&bytes)
    }

    /// A value of any size: its length in eight bytes, then its postcard encoding.
    pub fn document(&mut self, value: &impl Serialize) -> Result<()> {
        let bytes = postcard::to_stdvec(value).map_err(std::io::Error::other)?;
        self.bytes(&(bytes.len() as u64).to_le_bytes())?;
        self.bytes(&bytes)
    }

    /// Whether there is an object, and then the object in an envelope of its own.
    pub fn optional(&mut self, object: Option<&impl Stored>) -> Result<()> {
        self.metadata(&object.is_some())?;
        object.map_or(Ok(()), |object| object.write_to(self))
    }

    /// A polynomial's evaluations, prime by prime, each in as many bits as its prime has.
    pub fn poly(&mut self, poly: &Poly) -> Result<()> {
        let mut packed = Vec::new();
        for prime in poly.basis().iter() {
            let (row, width) = (poly.row(prime), width(prime));
            let len = row.len() * width / 8;
            if self.sink.is_none() {
                self.len += len as u64;
                continue;
            }
            packed.resize(len + 8, 0);
            let mut pending = 0;
            for (i, residue) in row.iter().enumerate() {
                let (at, used) = (i * width / 8, i * width % 8);
                pending |= residue << used;
                packed[at..at + 8].copy_from_slice(&pending.to_le_bytes());
                pending >>= (used + width) & !7;
            }
            self.bytes(&packed[..len])?;
        }
        Ok(())
    }
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.len += bytes.len() as u64;
        if let Some(sink) = &mut self.sink {
            self.hasher.update(bytes);
            sink.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Gives an object's content back, and never reads past it.
pub struct Reader<'a> {
    source: &'a mut dyn Read,
    hasher: Zeroizing<blake3::Hasher>,
    key: KeyId,
    remaining: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(source: &'a mut dyn Read, key: KeyId, remaining: u64) -> Self {
        Self {
            source,
            hasher: Zeroizing::default(),
            key,
            remaining,
        }
    }

    /// Checks the hash, and says whether all of the content had been read.
    pub(super) fn finish(mut self) -> Result<bool> {
        self.hasher
            .update_reader((&mut self.source).take(self.remaining))?;
        let mut hash = [0; blake3::OUT_LEN];
        self.source.read_exact(&mut hash)?;
        if self.hasher.finalize() != hash {
            return Err(Error::Corrupt("its content fails its checksum"));
        }
        Ok(self.remaining == 0)
    }

    /// The key that the header names.
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// Fills `bytes`.
    pub fn bytes(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.remaining = (self.remaining.checked_sub(bytes.len() as u64))
            .ok_or(Error::Corrupt("its content is shorter than it should be"))?;
        self.source.read_exact(bytes)?;
        self.hasher.update(bytes);
        Ok(())
    }

    /// Reads what [`Writer::metadata`] wrote.
    pub fn metadata<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut len = [0; 4];
        self.bytes(&mut len)?;
        let len = u32::from_le_bytes(len);
        if len > MAX_METADATA_BYTES {
            return Err(UNREADABLE);
        }
        let mut bytes = vec![0; len as usize];
        self.bytes(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(|_| UNREADABLE)
    }

    /// Reads what [`Writer::document`] wrote.
    pub fn document<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (mut len, mut bytes) = ([0; 8], Vec::new());
        self.bytes(&mut len)?;
        // The buffer grows as bytes arrive, so a false length allocates nothing.
        self.take(u64::from_le_bytes(len)).read_to_end(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(|_| UNREADABLE)
    }

    /// Reads what [`Writer::optional`] wrote. With no context, there must be no object.
    pub fn optional<T: Stored>(&mut self, context: Option<&T::Context>) -> Result<Option<T>> {
        match (self.metadata()?, context) {
            (false, _) => Ok(None),
            (true, Some(context)) => T::read_from(self, context).map(Some),
            (true, None) => Err(Error::Corrupt("it has a part that it should not")),
        }
    }

    /// Reads what [`Writer::poly`] wrote.
    pub fn poly(&mut self, ring: &Ring, basis: &Basis) -> Result<Poly> {
        let mut packed = Vec::new();
        let rows = basis.iter().map(|prime| {
            let (q, width) = (prime.value(), width(prime));
            let len = ring.degree() * width / 8;
            packed.resize(len + 8, 0);
            self.bytes(&mut packed[..len])?;
            let mut reduced = true;
            let row = ring.row(|row| {
                for (i, residue) in row.iter_mut().enumerate() {
                    let word = packed[i * width / 8..]
                        .first_chunk()
                        .expect("eight spare bytes");
                    *residue = (u64::from_le_bytes(*word) >> (i * width % 8)) & ((1 << width) - 1);
                    reduced &= *residue < q;
                }
            });
            reduced
                .then_some(row)
                .ok_or(Error::Corrupt("a residue exceeds its prime"))
        });
        Ok(Poly::from_rows(ring, basis, rows.collect::<Result<_>>()?))
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        let count = (&mut self.source).take(self.remaining).read(bytes)?;
        self.hasher.update(&bytes[..count]);
        self.remaining -= count as u64;
        Ok(count)
    }
}
