//! What a caller can get wrong in BFV.

use crate::Encoding;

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
    #[error("{slots} slots were asked for; choose a power of two from 2 to the degree, {degree}")]
    UnsuitableSlots { slots: usize, degree: usize },
    #[error(
        "the plaintext modulus {modulus} is not a prime below 2^49 that is 1 modulo twice the \
         {slots} slots; choose another, such as 65537 for up to 32768 slots or 786433 for more"
    )]
    UnsuitablePlaintextModulus { modulus: u64, slots: usize },
    #[error("the plaintext modulus {modulus} is one of the chain's primes; choose another")]
    PlaintextModulusInChain { modulus: u64 },
    #[error("this needs a modulus of {needed:.0} bits, but has {available:.0}; use a larger one")]
    ModulusTooSmall { needed: f64, available: f64 },
    #[error("{given} values do not fit in {slots} slots; split them, or use a larger ring")]
    TooManyValues { given: usize, slots: usize },
    #[error(
        "value {index} is outside {least} to {most}, the range of the plaintext modulus; reduce \
         it, or use a larger modulus"
    )]
    OutOfRange { index: usize, least: i64, most: i64 },
    #[error("an operand is encoded in {given}, but this needs {needed}; encode it that way")]
    WrongEncoding { given: Encoding, needed: Encoding },
    #[error("the operand was made with other parameters than those in use")]
    ForeignParameters,
    #[error(
        "this needs {needed:.1} bits of noise budget, but {available:.1} are left; refresh \
         earlier, or use parameters for a greater depth"
    )]
    NoiseBudget { needed: f64, available: f64 },
    #[error(
        "the way up into BFV takes a plaintext modulus from {least} to {most}, not {modulus}; use \
         one such as 65537 or 786433"
    )]
    UnsuitedToAscent { modulus: u64, least: u64, most: u64 },
    #[error(
        "the chain's first word has {word_bits:.1} bits, too few to resolve 1/t² on the way up into \
         BFV; use a chain of the size that `Ascent::modulus_bits` gives"
    )]
    WordTooSmall { word_bits: f64 },
    #[error(
        "an error of {given:e} on the torus is outside the 0 to {most:e} that the way up into BFV \
         can remove; use a smaller plaintext modulus, or a more precise input"
    )]
    TorusErrorTooLarge { given: f64, most: f64 },
}
