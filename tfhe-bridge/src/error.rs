//! What a caller can get wrong at a bridge.

use crate::Width;

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Each message says what was given, what was needed and what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error(transparent)]
    Torus(#[from] chimera_torus::Error),
    #[error(transparent)]
    Ckks(chimera_ckks::Error),
    #[error("the bound {bound} is not a positive, finite number")]
    InvalidBound { bound: f64 },
    #[error("a sign has 1 to {most} bits of precision, but {asked} were asked for")]
    UnsupportedPrecision { asked: i32, most: i32 },
    #[error(
        "the noise is {excess_bits:.1} bits too large for a sign of {precision} bits; use a \
         larger scale, or ask for less precision"
    )]
    TooNoisy { precision: i32, excess_bits: f64 },
    #[error("slot {slot} was asked for, but there are only {slots}, counted from 0")]
    SlotOutOfRange { slot: usize, slots: usize },
    #[error("the torus form was made for the bound {given}, but this sign is for {needed}")]
    ForeignBound { given: f64, needed: f64 },
    #[error(
        "the parameters have {bits}-bit security, which a bridge key would lower to {most}; use \
         {most}-bit parameters"
    )]
    SecurityTooHigh { bits: u32, most: u32 },
    #[error(
        "a TFHE integer has 1 to {} bits, but {bits} were asked for",
        Width::MAX_BITS
    )]
    UnsupportedWidth { bits: u32 },
    #[error("the range {start}..={end} is empty; give its least value first")]
    EmptyRange { start: i64, end: i64 },
    #[error(
        "the range {start}..={end} needs {bits} bits, but a TFHE integer has at most {}; shift, \
         scale or clamp the values",
        Width::MAX_BITS
    )]
    RangeTooWide { start: i64, end: i64, bits: u32 },
    #[error("{value} does not fit {width}, which holds {:?}; choose a wider type", width.range())]
    ValueOutOfRange { value: i64, width: Width },
    #[error("value {index} was asked for, but there are only {len}, counted from 0")]
    IndexOutOfRange { index: usize, len: usize },
    #[error(
        "the values are {given}, and {needed} does not hold them all; choose a type that does, \
         or narrow them with a table"
    )]
    Narrowing { given: Width, needed: Width },
    #[error("a list of {given} cannot join one of {needed}; widen both to one type first")]
    MixedWidths { given: Width, needed: Width },
    #[error(
        "the values are {given}, but the table takes {input}; make it for the range {:?}",
        given.range()
    )]
    TableTooNarrow { given: Width, input: Width },
    #[error(
        "the tfhe key is not a sound key of {}; make it with \
         `ConfigBuilder::with_custom_parameters(TFHE_PARAMETERS)`",
        crate::parameter_set::NAME
    )]
    ForeignTfheParameters,
    #[error("tfhe value {index} cannot be taken: {fault}")]
    UnusableFhe { index: usize, fault: &'static str },
    #[error(
        "tfhe value {index} does not have the tag of the bridge's client key; encrypt and compute \
         with that key and its server key, and set any tag before linking"
    )]
    ForeignTag { index: usize },
    #[error(
        "value {index} does not decrypt to {width}; check that it stayed within its range, and \
         that every tfhe value in it was encrypted with this key"
    )]
    Undecryptable { index: usize, width: Width },
}

impl From<chimera_ckks::Error> for Error {
    /// A foreign key is the same variant whichever layer finds it.
    fn from(error: chimera_ckks::Error) -> Self {
        match error {
            chimera_ckks::Error::Torus(error) => Self::Torus(error),
            error => Self::Ckks(error),
        }
    }
}
