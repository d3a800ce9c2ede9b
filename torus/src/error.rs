//! What a caller can get wrong at this layer.

use std::path::PathBuf;

use crate::envelope::Kind;
use crate::rlwe::{KeyId, Operation};

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Each message says what was given, what was needed and, where it helps, what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error("CHIMERA_CPU is {given:?}, but this CPU can run only: {}", available.join(", "))]
    UnavailableCpuPath {
        given: String,
        available: Vec<&'static str>,
    },
    #[error("ring degree 2^{log_degree} is outside the supported 2^7 to 2^17")]
    UnsupportedDegree { log_degree: u32 },
    #[error("{value} is not a prime between 2^13 and 2^49 that is 1 modulo 2^{}", log_degree + 1)]
    UnsuitablePrime { value: u64, log_degree: u32 },
    #[error("no prime below 2^{bits:.1} suits ring degree 2^{log_degree}; use a larger modulus")]
    NoPrime { bits: f64, log_degree: u32 },
    #[error(
        "insecure parameters: {:.0} bits of modulus, counting key switching, but ring degree \
         2^{log_degree} allows {limit} at {security}-bit security; use a larger ring or less modulus",
        bits.ceil()
    )]
    Insecure {
        bits: f64,
        limit: u32,
        log_degree: u32,
        security: u32,
    },
    #[error(
        "insecure parameters: a bootstrap's sparse secret would encrypt at {bits:.0} bits of \
         modulus, but ring degree 2^{log_degree} allows {limit} at {security}-bit security; \
         bootstrap at 128 bits, in a ring of degree 2^15 or more"
    )]
    InsecureSparseSecret {
        bits: f64,
        limit: u32,
        log_degree: u32,
        security: u32,
    },
    #[error("insecure parameters: {bits}-bit security was asked for; choose 128, 192 or 256")]
    UnsupportedSecurity { bits: u32 },
    #[error("invalid parameters: {0}")]
    InvalidParameters(&'static str),
    #[error("Galois element {element} is even; it must be odd")]
    EvenGaloisElement { element: usize },
    #[error("a coefficient is not finite or not below 2^{limit_bits:.0}, the most that fits")]
    CoefficientTooLarge { limit_bits: f64 },
    #[error("foreign key: this belongs to key {given}, but key {needed} is in use")]
    ForeignKey { given: KeyId, needed: KeyId },
    #[error("the operands do not match: {0}")]
    Mismatch(&'static str),
    #[error("the key was made for {key_bits:.2} bits of modulus, but the operand has {bits:.2}")]
    KeyTooSmall { bits: f64, key_bits: f64 },
    #[error("there is no key for {operation} at {words} words of modulus; add it to the key plan")]
    MissingKey { operation: Operation, words: usize },
    #[error("the operating system gave no randomness: {0}")]
    NoRandomness(String),
    #[error("not a chimera-he file")]
    NotOurFile,
    #[error("format version {found} is not one that this release reads (up to {newest}); upgrade")]
    UnknownVersion { found: u16, newest: u16 },
    #[error("it holds {}, but {} is needed", found.map_or("an unknown object", Kind::name), needed.name())]
    WrongKind { found: Option<Kind>, needed: Kind },
    #[error("it was made with other parameters than those in use")]
    ForeignParameters,
    #[error("it ends early: the file is truncated")]
    Truncated,
    #[error("it is damaged: {0}")]
    Corrupt(&'static str),
    #[error("it already exists, and a secret key is never overwritten")]
    WouldOverwriteSecret,
    #[error(transparent)]
    Io(std::io::Error),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: Box<Error> },
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self::Truncated,
            _ => Self::Io(error),
        }
    }
}
