//! Why a study stopped.

use chimera_apps_common::exit::Failure;
use chimera_apps_common::flags::FlagError;
use chimera_apps_common::input::InputError;
use chimera_apps_common::output::OutputError;

/// The result of a step of the study.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a study stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An input file is at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A result file cannot be written.
    #[error(transparent)]
    Output(#[from] OutputError),
    /// The execution flags cannot be honoured.
    #[error(transparent)]
    Flag(#[from] FlagError),
    /// Standard output cannot be written.
    #[error("cannot write to standard output: {0}")]
    Stdout(std::io::Error),
    /// The covariates leave no freedom to test a variant.
    #[error(
        "{people} people are too few for {covariates} covariates; choose fewer with --covar-name"
    )]
    TooFewPeople {
        /// People analysed.
        people: usize,
        /// Covariates, counting each indicator of a text column.
        covariates: usize,
    },
    /// The covariate model has no usable fit. The text gives the cause and the remedy.
    #[error("the covariate model did not converge, so there are no p-values: {0}")]
    NotConverged(String),
    /// The request is outside what the analysis can do. The text is the whole message.
    #[error("{0}")]
    Unsupported(String),
    /// The cryptography failed.
    #[error("the encrypted computation failed: {0}")]
    Crypto(Box<dyn std::error::Error + Send + Sync>),
}

impl From<chimera_ckks::Error> for Error {
    fn from(error: chimera_ckks::Error) -> Self {
        Self::Crypto(error.into())
    }
}

impl From<chimera_tfhe_bridge::Error> for Error {
    fn from(error: chimera_tfhe_bridge::Error) -> Self {
        Self::Crypto(error.into())
    }
}

impl Failure for Error {
    fn is_bad_input(&self) -> bool {
        match self {
            Self::Output(error) => error.is_bad_input(),
            Self::Flag(error) => error.is_bad_input(),
            Self::Stdout(_) | Self::Crypto(_) => false,
            Self::Input(_)
            | Self::TooFewPeople { .. }
            | Self::NotConverged(_)
            | Self::Unsupported(_) => true,
        }
    }
}
