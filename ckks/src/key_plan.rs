//! Which keys a server needs.

use std::collections::BTreeSet;

use chimera_torus::rlwe::{KeyNeeds, KeySet, Operation, SlotMap};
use serde::{Deserialize, Serialize};

use crate::{Error, Parameters, Result};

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

    /// Adds what another scheme needs on the same chain.
    pub fn with_needs(mut self, needs: &KeyNeeds) -> Self {
        let in_words = |&(operation, words)| (operation, Reach::Words(words));
        self.needs.extend(needs.iter().map(in_words));
        self
    }

    /// The memory that the keys take, in rings from 2^15 up. Smaller rings take up to twice this.
    pub fn bytes(&self, parameters: &Parameters) -> Result<usize> {
        Ok(KeySet::bytes_for(
            parameters.chain(),
            &self.in_words(parameters)?,
        )?)
    }

    /// The same needs in words, which suit any ladder of the chain.
    pub(crate) fn in_words(&self, parameters: &Parameters) -> Result<KeyNeeds> {
        let words = |reach| match reach {
            Reach::Level(level) => {
                (parameters.check_level(level)).map(|()| parameters.words(level))
            }
            Reach::Words(words) if (1..=parameters.chain().top().len()).contains(&words) => {
                Ok(words)
            }
            Reach::Words(_) => Err(Error::ForeignParameters),
        };
        (self.needs.iter())
            .map(|&(operation, reach)| Ok((operation, words(reach)?)))
            .collect()
    }
}
