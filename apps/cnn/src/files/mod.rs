//! What the roles send each other: the parts of a plan, and lists of encrypted images and results.

mod list;
mod part;

use std::fmt::Display;
use std::fs::File;
use std::path::Path;

use chimera_apps_common::input::InputError;
use chimera_he::torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_he::torus::{self, rlwe::KeyId};
use chimera_he::{Plan, Upload};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::list::{Item, ListReader, ListWriter};
pub use self::part::{Holder, Part};
use crate::Result;

/// Reads a key or an upload that was made for `plan`.
pub fn load<T: Stored<Context = Plan>>(path: &Path, plan: &Plan) -> Result<T> {
    Ok(T::load(path, plan).map_err(|error| fault(path, error))?)
}

/// What a file says that it holds, if it is one of the library's.
pub fn kind_of(path: &Path) -> Option<Kind> {
    // Any kind that has no context serves to read the header.
    type Probe = chimera_he::ckks::Parameters;
    match Probe::read_from(File::open(path).ok()?, &()) {
        Ok(_) => Some(Probe::KIND),
        Err(torus::Error::WrongKind { found, .. }) => found,
        Err(_) => None,
    }
}

/// Blames the file, in the words of the command line.
fn fault(path: &Path, error: torus::Error) -> InputError {
    let cause: &dyn Display = match error {
        torus::Error::File { cause, .. } => return fault(path, *cause),
        torus::Error::Io(error) => return InputError::unreadable(path, &error),
        torus::Error::ForeignParameters => &"it was made for another plan than the one in use",
        _ => &error,
    };
    InputError::new(path, cause)
}

/// Plain data with a kind of its own.
trait Document: Serialize + DeserializeOwned {
    const KIND: Kind;
}

/// A document that belongs to a plan, and perhaps to a set of keys.
struct Sealed<T> {
    plan: Fingerprint,
    key: KeyId,
    content: T,
}

impl<T: Document> Sealed<T> {
    fn new(plan: &Plan, key: KeyId, content: T) -> Self {
        Self {
            plan: Self::expected(plan).unwrap_or_default(),
            key,
            content,
        }
    }
}

impl<T: Document> Stored for Sealed<T> {
    const KIND: Kind = T::KIND;
    type Context = Plan;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.plan, self.key)
    }

    fn expected(plan: &Plan) -> Option<Fingerprint> {
        Upload::expected(plan)
    }

    fn write_content(&self, writer: &mut Writer) -> torus::Result<()> {
        writer.document(&self.content)
    }

    fn read_content(reader: &mut Reader, plan: &Plan) -> torus::Result<Self> {
        Ok(Self::new(plan, reader.key(), reader.document()?))
    }
}
