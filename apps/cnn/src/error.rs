//! What can go wrong.

use chimera_apps_common::exit::Failure;
use chimera_apps_common::flags::FlagError;
use chimera_apps_common::input::InputError;
use chimera_apps_common::output::OutputError;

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
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(transparent)]
    Flag(#[from] FlagError),
    #[error("cannot {0}: {1}")]
    System(&'static str, std::io::Error),
}

impl Failure for Error {
    fn is_bad_input(&self) -> bool {
        use chimera_he::Error::{Memory, Node, OutOfRange, Precision};
        match self {
            Self::Input(_) | Self::Node { .. } | Self::Usage(_) => true,
            Self::Library(error) => {
                matches!(
                    error,
                    Node { .. } | Precision { .. } | Memory { .. } | OutOfRange { .. }
                )
            }
            Self::Output(error) => error.is_bad_input(),
            Self::Flag(error) => error.is_bad_input(),
            Self::System(..) => false,
        }
    }
}
