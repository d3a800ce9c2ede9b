//! What a caller can get wrong at a bridge.

use crate::{Route, Scheme, Width};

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
    #[error(transparent)]
    Bfv(chimera_bfv::Error),
    #[error("the bound {bound} is not a positive, finite number")]
    InvalidBound { bound: f64 },
    #[error("a sign has 1 to {most} bits of precision, but {asked} were asked for")]
    UnsupportedPrecision { asked: i32, most: i32 },
    #[error(
        "the noise is {excess_bits:.1} bits too large to read {precision} bits from the torus; \
         use a larger scale or step, or ask for less precision"
    )]
    TooNoisy { precision: i32, excess_bits: f64 },
    #[error("slot {slot} was asked for, but there are only {slots}, counted from 0")]
    SlotOutOfRange { slot: usize, slots: usize },
    #[error("slot {slot} is chosen twice, but can take only one value")]
    RepeatedSlot { slot: usize },
    #[error("no slot is chosen; a result needs at least one")]
    NoSlots,
    #[error("there are {values} values for {slots} slots; choose one slot for each")]
    SlotCount { values: usize, slots: usize },
    #[error("a hub has 1 to {most} slots, not {given}; split longer vectors")]
    UnsupportedSlots { given: usize, most: usize },
    #[error("{start} to {end} is not a range of numbers within ±2^30")]
    InvalidRange { start: f64, end: f64 },
    #[error("the step {step:e} is not from 2^-20 to 2^20")]
    InvalidStep { step: f64 },
    #[error("the function is not finite at {x}; leave that value out of the grid")]
    NotFiniteAt { x: f64 },
    #[error(
        "the range {start}..={end} is too wide for BFV with t = {modulus}; narrow it, or use \
         t = 65537 or 786433"
    )]
    RangeTooWideForBfv { start: i64, end: i64, modulus: u64 },
    #[error(
        "values of type {width} cannot leave BFV with t = {modulus}, which must be 1 modulo 2^16 \
         or far above their range; narrow them, or use t = 65537 or 786433"
    )]
    UnsuitedModulus { modulus: u64, width: Width },
    #[error("bridges into BFV need t below 2^20, but it is {modulus}; use t = 65537 or 786433")]
    ModulusTooLargeToEnter { modulus: u64 },
    #[error("a key for {route} is missing; make the keys with `Route::{route:?}`")]
    MissingBridgeKey { route: Route },
    #[error("there is no such crossing from {from} to {to}")]
    UnsupportedCrossing { from: Scheme, to: Scheme },
    #[error("the values are in {given}, but the crossing starts from {needed}")]
    WrongScheme { given: Scheme, needed: Scheme },
    #[error("the crossing starts from BFV, so its rehearsal needs a traced input")]
    MissingStandIn,
    #[error("a sign within ±{bound} needs a gap of at least {least:e}, not {gap:e}")]
    GapTooSmall { gap: f64, bound: f64, least: f64 },
    #[error("there is no TFHE bridge key; make the keys for a route that uses TFHE")]
    MissingTfheKey,
    #[error("the torus form has its slots in other coefficients; make it with this hub")]
    ForeignLayout,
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

impl From<chimera_bfv::Error> for Error {
    fn from(error: chimera_bfv::Error) -> Self {
        match error {
            chimera_bfv::Error::Torus(error) => Self::Torus(error),
            error => Self::Bfv(error),
        }
    }
}
