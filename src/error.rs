//! What a user can get wrong.

use std::fmt;

use bytesize::ByteSize;

use crate::{bfv, ckks, tfhe_bridge, torus};

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Each message says what was given, what was needed and what to do.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// A step that is malformed, or that no route and no parameters can meet.
    #[error("{node}: {cause}")]
    Node { node: String, cause: String },
    #[error("the circuit has no output; name one with `Circuit::output`")]
    NoOutputs,
    #[error(
        "{asked} bits of precision are out of reach for the output {output:?}, but {reachable} \
         would work, as may narrower ranges. The limit is at {node}: {cause}"
    )]
    Precision {
        output: String,
        asked: i32,
        reachable: i32,
        node: String,
        cause: String,
    },
    #[error(
        "the plan needs {} of memory, but there are {}; the most is taken by {largest}. Use a \
         machine with more and set `Options::memory_bytes`, or {cure}",
        ByteSize(*needed), ByteSize(*available)
    )]
    Memory {
        needed: u64,
        available: u64,
        largest: String,
        cure: &'static str,
    },
    #[error("there is no {role} named {name:?}; the circuit has {known}")]
    UnknownName {
        role: &'static str,
        name: String,
        known: String,
    },
    #[error("{name:?} holds {declared}, not {given}")]
    WrongType {
        name: String,
        declared: &'static str,
        given: &'static str,
    },
    #[error("the input {name:?} has {given} values, but is declared with {declared}")]
    WrongLength {
        name: String,
        given: usize,
        declared: usize,
    },
    #[error(
        "the input {name:?} is {value} at index {index}, outside its declared range of {low} to {high}"
    )]
    OutOfRange {
        name: String,
        index: usize,
        value: f64,
        low: f64,
        high: f64,
    },
    #[error("the input {name:?} is given twice")]
    RepeatedInput { name: String },
    #[error("the input {name:?} is missing")]
    MissingInput { name: String },
    #[error("this was made for another plan than the one in use")]
    ForeignPlan,
    #[error("this is the client's part of a plan, which cannot be run; load the whole plan")]
    ClientsPlan,
    #[error("TFHE does not hold {what}; pin a value there with `in_scheme(Scheme::Tfhe)`")]
    NotInTfhe { what: String },
    #[error(transparent)]
    Torus(#[from] torus::Error),
    #[error(transparent)]
    Ckks(#[from] ckks::Error),
    #[error(transparent)]
    Bfv(#[from] bfv::Error),
    #[error(transparent)]
    Bridge(#[from] tfhe_bridge::Error),
}

impl Error {
    pub(crate) fn not_in_tfhe(what: &str) -> Self {
        Self::NotInTfhe { what: what.into() }
    }

    pub(crate) fn unknown<'a>(
        role: &'static str,
        name: &str,
        known: impl Iterator<Item = &'a String>,
    ) -> Self {
        const LISTED: usize = 20;
        let mut known: Vec<_> = known
            .take(LISTED + 1)
            .map(|name| format!("{name:?}"))
            .collect();
        if let Some(last) = known.get_mut(LISTED) {
            *last = "and more".into();
        }
        Self::UnknownName {
            role,
            name: name.into(),
            known: if known.is_empty() {
                "none".into()
            } else {
                known.join(", ")
            },
        }
    }
}

/// The message, since that is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
