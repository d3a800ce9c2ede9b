//! Which keys a server needs.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::encoder::powers_of_five;
use crate::{Error, Parameters, Result};

/// A rearrangement of slots, which takes one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SlotMap {
    /// Slot j takes the value of slot j + this, cyclically.
    Rotation(isize),
    /// Each slot's complex conjugate.
    Conjugation,
}

impl SlotMap {
    /// The one name for this map: a rotation in [0, slots).
    pub(crate) fn normalised(self, parameters: &Parameters) -> Self {
        match self {
            Self::Rotation(steps) => Self::Rotation(steps.rem_euclid(parameters.slots() as isize)),
            Self::Conjugation => self,
        }
    }

    pub(crate) fn galois_element(self, parameters: &Parameters) -> usize {
        let order = 2 * parameters.ring().degree();
        match self.normalised(parameters) {
            Self::Rotation(steps) => powers_of_five(order).nth(steps as usize).unwrap_or(1),
            Self::Conjugation => order - 1,
        }
    }
}

/// Something that takes a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operation {
    /// A product of two encrypted values.
    Multiplication,
    /// A rotation or the conjugation.
    Map(SlotMap),
    /// The step of a bootstrap that enlarges the modulus.
    Raise,
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Multiplication => write!(formatter, "multiplication"),
            Self::Map(SlotMap::Rotation(steps)) => write!(formatter, "rotation by {steps}"),
            Self::Map(SlotMap::Conjugation) => write!(formatter, "conjugation"),
            Self::Raise => write!(formatter, "raising the modulus"),
        }
    }
}

/// The largest modulus that a key must serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    /// That of a level.
    Level(usize),
    /// So many words of the chain. A bootstrap works above the top level.
    Words(usize),
}

/// Which keys to make. [`crate::Traced`] writes one for you.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyPlan {
    /// Each use of a key.
    pub needs: BTreeSet<(Operation, Reach)>,
}

impl KeyPlan {
    /// Adds products of encrypted values at up to `level`.
    pub fn with_multiplication(mut self, level: usize) -> Self {
        (self.needs).insert((Operation::Multiplication, Reach::Level(level)));
        self
    }

    /// Adds rotations at up to `level`.
    pub fn with_rotations(self, steps: impl IntoIterator<Item = isize>, level: usize) -> Self {
        (steps.into_iter()).fold(self, |plan, steps| {
            plan.with(SlotMap::Rotation(steps), level)
        })
    }

    /// Adds a rotation or the conjugation at up to `level`.
    pub fn with(mut self, map: SlotMap, level: usize) -> Self {
        (self.needs).insert((Operation::Map(map), Reach::Level(level)));
        self
    }

    /// Adds everything in another plan for the same parameters.
    pub fn with_all(mut self, other: &Self) -> Self {
        self.needs.extend(&other.needs);
        self
    }

    /// The same needs in words and with the one name for each map, which suits any ladder.
    pub(crate) fn in_words(&self, parameters: &Parameters) -> Result<Vec<(Operation, usize)>> {
        let mut needs = Vec::new();
        for &(operation, reach) in &self.needs {
            let words = match reach {
                Reach::Level(level) => parameters
                    .check_level(level)
                    .map(|()| parameters.words(level))?,
                Reach::Words(words) if (1..=parameters.chain().top().len()).contains(&words) => {
                    words
                }
                Reach::Words(_) => return Err(Error::ForeignParameters),
            };
            let operation = match operation {
                Operation::Map(map) => Operation::Map(map.normalised(parameters)),
                other => other,
            };
            if operation != Operation::Map(SlotMap::Rotation(0)) {
                needs.push((operation, words));
            }
        }
        Ok(needs)
    }

    /// The keys to make, each as its operation and its words.
    ///
    /// An operation gets one key for each class of sizes in which it is used. The classes shrink fast,
    /// so the lower keys take little room, and they make the lower levels much faster.
    pub(crate) fn keys(&self, parameters: &Parameters) -> Result<Vec<(Operation, usize)>> {
        let chain = parameters.chain();
        let shapes = (self.in_words(parameters)?.into_iter()).map(|(operation, words)| {
            Ok((operation, chain.key_shape(&chain.top().prefix(words))?))
        });
        let mut shapes = shapes.collect::<Result<Vec<_>>>()?;
        shapes.sort_by_key(|&(operation, shape)| (operation, std::cmp::Reverse(shape.words)));
        shapes.dedup_by(|lower, upper| lower.0 == upper.0 && lower.1.splits_like(upper.1));
        let keys = shapes.into_iter();
        Ok(keys
            .map(|(operation, shape)| (operation, shape.words))
            .collect())
    }
}
