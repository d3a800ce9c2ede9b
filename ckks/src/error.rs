//! What a caller can get wrong in CKKS.

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Each message says what was given, what was needed and what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error(transparent)]
    Torus(#[from] chimera_torus::Error),
    #[error("invalid argument: {0}")]
    Invalid(String),
    #[error(
        "this needs {needed} levels, but {available} are left; use parameters with more levels"
    )]
    TooFewLevels { needed: usize, available: usize },
    #[error(
        "the factor is for level {factor}, but the operand is at level {operand}; encrypt the \
         factor for that level or a lower one"
    )]
    FactorAboveOperand { factor: usize, operand: usize },
    #[error("{given} values do not fit in {slots} slots; split them, or use a larger ring")]
    TooManyValues { given: usize, slots: usize },
    #[error("the shapes do not match: the number of {what} is {given}, but must be {needed}")]
    ShapeMismatch {
        what: &'static str,
        given: usize,
        needed: usize,
    },
    #[error("the matrix has more {what} than the limit of {most}; split it into blocks")]
    MatrixTooLarge { what: &'static str, most: usize },
    #[error("value {index} is not a finite number")]
    NotFinite { index: usize },
    #[error("the values are too large for level {level}; scale them down, or add headroom")]
    Overflow { level: usize },
    #[error("the operand was made with other parameters than those in use")]
    ForeignParameters,
    #[error("there is no key for {operation} at level {level}; add it to the key plan")]
    MissingKey { operation: String, level: usize },
    #[error("the bootstrap has no key for {operation}; add `Bootstrap::keys` to the key plan")]
    MissingBootstrapKey { operation: String },
    #[error("a table of {given} entries is outside the limits of 2 to {most}")]
    TableSize { given: usize, most: usize },
    #[error(
        "these parameters do not suit the bootstrap, which needs {needed:.1} bits of {what} and \
         has {available:.1}; build them with `Spec::for_bootstraps`"
    )]
    UnsuitedToBootstrap {
        what: &'static str,
        needed: f64,
        available: f64,
    },
    #[error(
        "{asked} bits of precision were asked for, but the result has {available}; ask for fewer, \
         or use a larger scale. A result that is complex has none as reals"
    )]
    PrecisionUnavailable { asked: i32, available: i32 },
    #[error(
        "{bits} bits of precision are out of reach on this range, as {reason}; ask for fewer, or \
         narrow the range"
    )]
    PrecisionOutOfReach { bits: i32, reason: &'static str },
    #[error(
        "noise would spoil {bits} bits of precision: in this ring they need a scale of {needed} \
         bits, but the parameters have {available}; use a larger scale (60 is the most), ask for \
         fewer bits, or narrow the range"
    )]
    ScaleTooSmall {
        bits: i32,
        needed: u32,
        available: u32,
    },
}
