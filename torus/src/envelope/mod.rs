//! The one envelope around every stored object.
//!
//! | Bytes | Field |
//! | --- | --- |
//! | 8 | the magic `CHIMERA\0` |
//! | 2 | format version |
//! | 2 | [`Kind`] |
//! | 16 | [`Fingerprint`] of the parameters |
//! | 16 | [`KeyId`] |
//! | 8 | length of the content |
//! | 8 | the start of the BLAKE3 hash of the above |
//! | length | content |
//! | 32 | the BLAKE3 hash of the content |
//!
//! Numbers are little-endian. The header is checked before anything is allocated, the content is
//! streamed, and no object is returned until its hash matches. The hashes find damage; they do
//! not authenticate.

mod content;
mod header;

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

pub use content::{Reader, Writer};
use header::Header;
pub use header::{Fingerprint, Kind};

use crate::rlwe::KeyId;
use crate::{Error, Result};

/// An object that can be saved and loaded.
pub trait Stored: Sized {
    /// What the header calls it.
    const KIND: Kind;
    /// What a reader must already have: the parameters.
    type Context;

    /// The parameters and the key that this object belongs to.
    fn owner(&self) -> (Fingerprint, KeyId);
    /// The fingerprint that a file must have to be read in `context`, if any.
    fn expected(context: &Self::Context) -> Option<Fingerprint>;
    /// Writes what goes inside the envelope.
    fn write_content(&self, writer: &mut Writer) -> Result<()>;
    /// Reads what `write_content` wrote.
    fn read_content(reader: &mut Reader, context: &Self::Context) -> Result<Self>;

    /// The size of the stored object in bytes.
    fn stored_len(&self) -> Result<u64> {
        Ok(content_len(self)? + (Header::LEN + blake3::OUT_LEN) as u64)
    }

    /// Streams the object.
    fn write_to(&self, mut sink: impl Write) -> Result<()> {
        let ((fingerprint, key), len) = (self.owner(), content_len(self)?);
        Header {
            kind: Self::KIND,
            fingerprint,
            key,
            len,
        }
        .write(&mut sink)?;
        write_hashed(&mut sink, |writer| self.write_content(writer))?;
        Ok(sink.flush()?)
    }

    /// Reads one object from a stream, and leaves the stream just after it.
    fn read_from(mut source: impl Read, context: &Self::Context) -> Result<Self> {
        let header = Header::read(&mut source, Self::KIND)?;
        if Self::expected(context).is_some_and(|expected| expected != header.fingerprint) {
            return Err(Error::ForeignParameters);
        }
        let mut reader = Reader::new(&mut source, header.key, header.len);
        let object = Self::read_content(&mut reader, context);
        // Damage explains any other complaint about the content, so it is reported first.
        let whole = reader.finish()?;
        let object = object?;
        whole
            .then_some(object)
            .ok_or(Error::Corrupt("its content is longer than it should be"))
    }

    /// Writes a file under a temporary name and renames it, so that a failure leaves any earlier
    /// file whole. A secret key gets mode 0600; it replaces no file, and no file replaces it.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), Self::KIND, self.owner(), |writer| {
            self.write_content(writer)
        })
    }

    /// Reads a file that holds this one object. Errors name the file.
    fn load(path: impl AsRef<Path>, context: &Self::Context) -> Result<Self> {
        naming(path.as_ref(), || {
            let buffer = if Self::KIND.is_secret() { 0 } else { 1 << 16 };
            let mut file = BufReader::with_capacity(buffer, File::open(&path)?);
            let object = Self::read_from(&mut file, context)?;
            match file.read(&mut [0])? {
                0 => Ok(object),
                _ => Err(Error::Corrupt("other data follows the object")),
            }
        })
    }
}

/// [`Stored::save`] for content that is made as it is written, and is never in memory whole.
pub fn save(
    path: &Path,
    kind: Kind,
    (fingerprint, key): (Fingerprint, KeyId),
    content: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<()> {
    naming(path, || {
        let secret = kind.is_secret();
        // A file that cannot be opened may be another user's secret.
        if path.exists() && (secret || Header::announces_secret(File::open(path)?)) {
            return Err(Error::WouldOverwriteSecret);
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if secret {
            0o600
        } else {
            0o666
        }));
        let mut file = builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        // A buffer would keep an unwiped copy of a secret.
        let mut sink = BufWriter::with_capacity(if secret { 0 } else { 1 << 16 }, &mut file);
        // The header comes last, once the length is known.
        sink.write_all(&[0; Header::LEN])?;
        let len = write_hashed(&mut sink, content)?;
        sink.rewind()?;
        Header {
            kind,
            fingerprint,
            key,
            len,
        }
        .write(&mut sink)?;
        sink.flush()?;
        drop(sink);
        file.as_file().sync_all()?;
        let renamed = if secret {
            file.persist_noclobber(path)
        } else {
            file.persist(path)
        };
        renamed.map(drop).map_err(|failure| failure.error.into())
    })
}

/// Writes content and its hash, and returns the content's length.
fn write_hashed(
    sink: &mut impl Write,
    content: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<u64> {
    let mut writer = Writer::new(Some(sink));
    content(&mut writer)?;
    let (len, hash) = (writer.len(), writer.hash());
    sink.write_all(hash.as_bytes())?;
    Ok(len)
}

fn content_len(object: &impl Stored) -> Result<u64> {
    let mut counter = Writer::new(None);
    object.write_content(&mut counter)?;
    Ok(counter.len())
}

fn naming<T>(path: &Path, action: impl FnOnce() -> Result<T>) -> Result<T> {
    action().map_err(|cause| Error::File {
        path: path.into(),
        cause: cause.into(),
    })
}
