//! Which evaluation keys a job needs, in terms that every scheme on a chain shares.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ring::{Ring, powers_of_five};
use crate::{Chain, Error, Result};

/// A rearrangement of slots, which takes one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SlotMap {
    /// Slot j takes the value of slot j + this, cyclically.
    Rotation(isize),
    /// Each slot's complex conjugate in CKKS, and the exchange of the two rows in BFV.
    Conjugation,
}

impl SlotMap {
    /// The one name for this map: a rotation in [0, N/2).
    pub fn normalised(self, ring: &Ring) -> Self {
        match self {
            Self::Rotation(steps) => Self::Rotation(steps.rem_euclid(ring.degree() as isize / 2)),
            Self::Conjugation => self,
        }
    }

    pub(super) fn galois_element(self, ring: &Ring) -> usize {
        let order = 2 * ring.degree();
        match self.normalised(ring) {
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

/// An operation, and the words of the chain at which it is used.
pub type KeyName = (Operation, usize);
/// Each use of a key.
pub type KeyNeeds = BTreeSet<KeyName>;

/// The needs with the one name for each map, and without the rotation that takes no key.
pub(super) fn normalised(chain: &Chain, needs: &KeyNeeds) -> Result<KeyNeeds> {
    let mut normalised = KeyNeeds::new();
    for &(operation, words) in needs {
        if !(1..=chain.top().len()).contains(&words) {
            return Err(Error::ForeignParameters);
        }
        let operation = match operation {
            Operation::Map(map) => Operation::Map(map.normalised(chain.ring())),
            other => other,
        };
        if operation != Operation::Map(SlotMap::Rotation(0)) {
            normalised.insert((operation, words));
        }
    }
    Ok(normalised)
}

/// The keys to make.
///
/// An operation gets one key for each class of sizes in which it is used. The classes shrink fast,
/// so the lower keys take little room, and they make the lower levels much faster.
pub(super) fn keys_for(chain: &Chain, needs: &KeyNeeds) -> Result<Vec<KeyName>> {
    let shapes = (normalised(chain, needs)?.into_iter())
        .map(|(operation, words)| Ok((operation, chain.key_shape(&chain.top().prefix(words))?)));
    let mut shapes = shapes.collect::<Result<Vec<_>>>()?;
    shapes.sort_by_key(|&(operation, shape)| (operation, std::cmp::Reverse(shape.words)));
    shapes.dedup_by(|lower, upper| lower.0 == upper.0 && lower.1.splits_like(upper.1));
    let keys = shapes.into_iter();
    Ok(keys
        .map(|(operation, shape)| (operation, shape.words))
        .collect())
}
