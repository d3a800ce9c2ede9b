//! The keys that a server needs, each sized for the highest level that uses it.

use std::collections::BTreeMap;
use std::fmt;

use chimera_torus::Sampler;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::{GaloisKey, KeyId, RelinearizationKey};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::encoder::powers_of_five;
use crate::{Error, Parameters, Result, SecretKey};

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

    fn galois_element(self, parameters: &Parameters) -> usize {
        let order = 2 * parameters.ring().degree();
        match self.normalised(parameters) {
            Self::Rotation(steps) => powers_of_five(order).nth(steps as usize).unwrap_or(1),
            Self::Conjugation => order - 1,
        }
    }
}

impl fmt::Display for SlotMap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rotation(steps) => write!(formatter, "rotation by {steps}"),
            Self::Conjugation => write!(formatter, "conjugation"),
        }
    }
}

/// Which keys to make, with the highest level of each. [`crate::Traced`] writes one for you.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyPlan {
    /// For products of two encrypted values.
    pub multiplication: Option<usize>,
    /// For rotations and conjugation.
    pub slot_maps: BTreeMap<SlotMap, usize>,
}

impl KeyPlan {
    /// Adds products of encrypted values at up to `level`.
    pub fn with_multiplication(mut self, level: usize) -> Self {
        self.multiplication = self.multiplication.max(Some(level));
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
        let highest = self.slot_maps.entry(map).or_default();
        *highest = level.max(*highest);
        self
    }
}

/// Public keys for multiplying, rotating and conjugating.
pub struct EvaluationKeys {
    parameters: Parameters,
    key: KeyId,
    plan: KeyPlan,
    relinearization: Option<RelinearizationKey>,
    galois: BTreeMap<SlotMap, GaloisKey>,
}

impl SecretKey {
    /// Makes the keys of a plan, in parallel.
    pub fn evaluation_keys(&self, plan: &KeyPlan) -> Result<EvaluationKeys> {
        let parameters = self.parameters();
        let mut levels = plan.multiplication.iter().chain(plan.slot_maps.values());
        levels.try_for_each(|&level| parameters.check_level(level))?;
        let mut normal = KeyPlan {
            multiplication: plan.multiplication,
            ..KeyPlan::default()
        };
        for (map, &level) in &plan.slot_maps {
            normal = normal.with(map.normalised(parameters), level);
        }
        normal.slot_maps.remove(&SlotMap::Rotation(0));

        let relinearization = |level| {
            let basis = parameters.modulus(level);
            RelinearizationKey::generate(self.rlwe(), basis, &mut Sampler::from_os()?)
        };
        let galois = |(&map, &level): (&SlotMap, &usize)| -> Result<_> {
            let (element, basis) = (map.galois_element(parameters), parameters.modulus(level));
            Ok((
                map,
                GaloisKey::generate(self.rlwe(), element, basis, &mut Sampler::from_os()?)?,
            ))
        };
        Ok(EvaluationKeys {
            parameters: parameters.clone(),
            key: self.rlwe().id(),
            relinearization: normal.multiplication.map(relinearization).transpose()?,
            galois: normal
                .slot_maps
                .par_iter()
                .map(galois)
                .collect::<Result<_>>()?,
            plan: normal,
        })
    }
}

impl EvaluationKeys {
    /// The parameters that these were made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The secret key's name.
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// What these keys can do.
    pub fn plan(&self) -> &KeyPlan {
        &self.plan
    }

    pub(crate) fn relinearization(&self, level: usize) -> Result<&RelinearizationKey> {
        let key = self
            .relinearization
            .as_ref()
            .filter(|_| self.plan.multiplication >= Some(level));
        key.ok_or_else(|| Error::MissingKey {
            operation: "multiplication".into(),
            level,
        })
    }

    pub(crate) fn galois(&self, map: SlotMap, level: usize) -> Result<&GaloisKey> {
        let key = self
            .galois
            .get(&map)
            .filter(|_| self.plan.slot_maps.get(&map) >= Some(&level));
        key.ok_or_else(|| Error::MissingKey {
            operation: map.to_string(),
            level,
        })
    }
}

impl fmt::Debug for EvaluationKeys {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "EvaluationKeys({}, {:?})", self.key, self.plan)
    }
}

impl Stored for EvaluationKeys {
    const KIND: Kind = Kind::EvaluationKeys;
    type Context = Parameters;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.parameters.fingerprint(), self.key)
    }

    fn expected(parameters: &Parameters) -> Option<Fingerprint> {
        Some(parameters.fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&self.plan)?;
        self.relinearization
            .iter()
            .try_for_each(|key| key.write(writer))?;
        self.galois.values().try_for_each(|key| key.write(writer))
    }

    fn read_content(reader: &mut Reader, parameters: &Parameters) -> chimera_torus::Result<Self> {
        let (plan, chain): (KeyPlan, _) = (reader.metadata()?, parameters.chain());
        let relinearization = plan
            .multiplication
            .map(|_| RelinearizationKey::read(reader, chain));
        let relinearization = relinearization.transpose()?;
        let mut galois = BTreeMap::new();
        for &map in plan.slot_maps.keys() {
            galois.insert(map, GaloisKey::read(reader, chain)?);
        }
        let (parameters, key) = (parameters.clone(), reader.key());
        Ok(Self {
            parameters,
            key,
            plan,
            relinearization,
            galois,
        })
    }
}
