//! The torus form: one value in each coefficient, at the smallest modulus.

use std::fmt;
use std::sync::Arc;

use chimera_ckks::{Engine, Simulated, Value};

use super::Noise;
use crate::parameter_set::point;
use crate::{Error, Result};

/// A vector on its way into TFHE, from which any slots can be taken any number of times.
pub struct TorusForm<E: Engine> {
    pub(super) value: Value<E>,
    pub(super) coefficients: Arc<[usize]>,
    pub(crate) bound: f64,
    pub(super) reach: f64,
    pub(crate) noise: Noise,
}

impl<E: Engine> TorusForm<E> {
    /// How many slots there are to choose from.
    pub fn slots(&self) -> usize {
        self.coefficients.len()
    }

    /// A slot that held x is the point x·factor, in fractions of the torus.
    pub fn factor(&self) -> f64 {
        self.reach / self.bound
    }

    /// The deviation of an extracted sample's noise, in fractions of the torus, if the input was
    /// freshly encrypted or rescaled and every slot is as large as the bound.
    pub fn noise(&self) -> f64 {
        self.noise.variance().sqrt()
    }

    pub(crate) fn value(&self) -> &Value<E> {
        &self.value
    }

    pub(crate) fn coefficients_of(&self, slots: &[usize]) -> Result<Vec<usize>> {
        let coefficient = |&slot: &usize| {
            let slots = self.slots();
            (self.coefficients.get(slot).copied()).ok_or(Error::SlotOutOfRange { slot, slots })
        };
        slots.iter().map(coefficient).collect()
    }
}

impl TorusForm<Simulated> {
    /// The torus points of `slots`, still without [`Noise::unsimulated_variance`].
    pub(crate) fn points(&self, slots: &[usize]) -> Result<Vec<u64>> {
        let (parameters, chosen) = (self.value.parameters(), self.coefficients_of(slots)?);
        let all = (parameters.encoder())
            .to_coefficients(self.value.data(), parameters.capacity(0).recip())?;
        Ok(chosen.into_iter().map(|i| point(all[i].fract())).collect())
    }
}

impl<E: Engine> Clone for TorusForm<E> {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
            coefficients: Arc::clone(&self.coefficients),
            ..*self
        }
    }
}

impl<E: Engine> fmt::Debug for TorusForm<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (slots, bound) = (self.slots(), self.bound);
        write!(formatter, "TorusForm({slots} slots within ±{bound})")
    }
}
