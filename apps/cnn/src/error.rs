//! What can go wrong.

use chimera_apps_common::input::InputError;

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the file, the node or the flag that is at fault.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    /// A node of the model that cannot be run.
    #[error("node {node:?}: {cause}")]
    Node { node: String, cause: String },
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Library(#[from] chimera_he::Error),
}
