//! The six bridges between CKKS, BFV and TFHE, as a hub with spokes.
//!
//! Each scheme has a way down to the torus form and a way up from it. A bridge composes two of
//! those, with a rounding between them where the points must become exact.

mod bfv;
mod bridges;
mod circuits;
mod ckks;
mod course;
mod cross;
mod crossing;
mod digits;
mod keys;
mod lookups;
mod needs;
mod parameters;
mod signs;
mod spec;
mod stages;
mod tfhe;
mod tournament;
mod vector;

use std::fmt;
use std::sync::Arc;

use chimera_ckks::{Ciphertext, Encrypted, EvaluationKeys, Evaluator};
use chimera_torus::rlwe;

use self::circuits::Circuits;
pub use self::cross::Carried;
pub use self::crossing::{Crossing, Scheme};
pub use self::keys::{HubKeys, HubSecrets, Route};
pub use self::needs::CrossingNeeds;
pub use self::parameters::HubParameters;
pub use self::spec::HubSpec;
pub use self::tournament::Extremum;
pub use self::vector::Vector;
use crate::noise::Noise;
use crate::{Bridge, Error, Result, TorusForm};

/// A server for all three schemes, and every bridge between them. It holds no secret. Share it
/// between threads.
///
/// Each call takes the slots that it works on. Values that stay in slots keep their places, and
/// the other slots of a result are zero. A list in TFHE is in the order of the slots.
pub struct Hub {
    parameters: HubParameters,
    keys: EvaluationKeys,
    ckks: Evaluator<Encrypted>,
    bfv: chimera_bfv::Evaluator<chimera_bfv::Encrypted>,
    tfhe: Option<Bridge>,
}

impl Hub {
    /// Refuses keys that are for other parameters, or not all from one secret.
    pub fn new(parameters: &HubParameters, keys: HubKeys) -> Result<Self> {
        let HubKeys { evaluation, bridge } = keys;
        parameters.ckks().check_same(evaluation.parameters())?;
        if let Some(bridge) = &bridge {
            parameters.ckks().check_same(bridge.parameters())?;
            evaluation.key().check(bridge.from)?;
        }
        let shared =
            chimera_bfv::EvaluationKeys::sharing(parameters.bfv(), Arc::clone(evaluation.rlwe()))?;
        Ok(Self {
            parameters: parameters.clone(),
            bfv: chimera_bfv::Evaluator::encrypted(shared),
            ckks: Evaluator::encrypted(evaluation.clone()),
            keys: evaluation,
            tfhe: bridge.map(Bridge::new).transpose()?,
        })
    }

    /// The parameters in use.
    pub fn parameters(&self) -> &HubParameters {
        &self.parameters
    }

    /// Computes in CKKS.
    pub fn ckks(&self) -> &Evaluator<Encrypted> {
        &self.ckks
    }

    /// Computes in BFV.
    pub fn bfv(&self) -> &chimera_bfv::Evaluator<chimera_bfv::Encrypted> {
        &self.bfv
    }

    /// Computes in TFHE, if the keys were made for a route that uses it.
    pub fn tfhe(&self) -> Result<&Bridge> {
        self.tfhe.as_ref().ok_or(Error::MissingTfheKey)
    }

    /// Refuses, before any work, if a key of the route is missing.
    pub fn require(&self, route: Route) -> Result<()> {
        let whole = self
            .ckks
            .require_keys(&self.circuits().route_keys(route)?)
            .is_ok()
            && (self.tfhe.is_some() || !route.uses_tfhe());
        whole.then_some(()).ok_or(Error::MissingBridgeKey { route })
    }

    fn circuits(&self) -> &Circuits {
        &self.parameters.circuits
    }

    /// A ciphertext whose slots are in this hub's coefficients.
    fn form(&self, data: &rlwe::Ciphertext, factor: f64, noise: Noise) -> Result<TorusForm> {
        Ok(TorusForm {
            value: Ciphertext::on_torus(self.parameters.ckks(), data)?,
            coefficients: Arc::clone(&self.circuits().descent()?.coefficients),
            factor,
            noise,
            exact_in_bfv: false,
        })
    }
}

impl Circuits {
    /// A value in each of some slots, and the default in the others.
    fn spread<T: Copy + Default>(&self, chosen: &[usize], value: T) -> Result<Vec<T>> {
        let slots = self.slots();
        let mut values = vec![T::default(); slots];
        for &slot in chosen {
            *values
                .get_mut(slot)
                .ok_or(Error::SlotOutOfRange { slot, slots })? = value;
        }
        Ok(values)
    }

    /// Refuses slots that cannot each take a result.
    fn check_distinct(&self, slots: &[usize]) -> Result<()> {
        let mut free = self.spread(slots, true)?;
        match slots.iter().find(|&&slot| !std::mem::take(&mut free[slot])) {
            Some(&slot) => Err(Error::RepeatedSlot { slot }),
            None if slots.is_empty() => Err(Error::NoSlots),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Hub({}, {:?})", self.keys.key(), self.parameters)
    }
}
