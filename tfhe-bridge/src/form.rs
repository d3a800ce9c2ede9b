//! The torus form: one value in each coefficient, at the smallest modulus.

use std::fmt;
use std::sync::Arc;

use chimera_ckks::{Ciphertext, Encrypted, Engine, SecretKey, Simulated, Value};
use chimera_torus::ring::Coefficients;
use chimera_torus::rlwe;
use zeroize::Zeroizing;

use crate::descent::export_variance;
use crate::noise::Noise;
use crate::parameter_set::{TORUS_STEPS, point};
use crate::{Error, Result};

/// Constants are added as multiples of 2^-this.
const CONSTANT_BITS: u32 = 52;

/// Encrypted points of the torus R/Z, one for each slot: the plaintext space that every scheme
/// shares. Points are in *turns*, so 1.25 is the same as 0.25.
///
/// Forms from any scheme can be added, and taken on into any scheme by a [`crate::Hub`].
pub struct TorusForm<E: Engine = Encrypted> {
    pub(crate) value: Value<E>,
    /// The coefficient of each slot.
    pub(crate) coefficients: Arc<[usize]>,
    pub(crate) factor: f64,
    pub(crate) noise: Noise,
    /// Whether the points are known to be multiples of 1/t, but for their noise.
    pub(crate) exact_in_bfv: bool,
}

impl<E: Engine> TorusForm<E> {
    /// How many slots there are to choose from.
    pub fn slots(&self) -> usize {
        self.coefficients.len()
    }

    /// The point that stands for 1: a slot that held x came down as x·factor. Arithmetic on the
    /// form changes the points and keeps this.
    pub fn factor(&self) -> f64 {
        self.factor
    }

    /// The deviation of an extracted sample's noise, in turns. A CKKS input counts as freshly
    /// encrypted or rescaled, with every slot as large as its bound.
    pub fn noise(&self) -> f64 {
        self.sample_noise().variance().sqrt()
    }

    /// The same before the switch to the TFHE key.
    pub fn deviation(&self) -> f64 {
        self.noise.variance().sqrt()
    }

    /// The most by which a point is off, in turns, except with probability 2^-128. Any error
    /// that a CKKS input had beyond one rounding counts as part of its value.
    pub fn error(&self) -> f64 {
        self.noise.bound()
    }

    /// The noise after the switch to the TFHE key.
    pub(crate) fn sample_noise(&self) -> Noise {
        (self.noise).with_variance(export_variance(self.value.parameters()))
    }

    /// The coefficients of the phase that hold `slots`.
    pub fn coefficients_of(&self, slots: &[usize]) -> Result<Vec<usize>> {
        let coefficient = |&slot: &usize| {
            let slots = self.slots();
            (self.coefficients.get(slot).copied()).ok_or(Error::SlotOutOfRange { slot, slots })
        };
        slots.iter().map(coefficient).collect()
    }
}

impl TorusForm {
    /// The RLWE ciphertext. Coefficients that hold no slot hold mixtures of the slots.
    pub fn rlwe(&self) -> &rlwe::Ciphertext {
        self.value.data()
    }

    /// The form with other points, in the same places.
    pub(crate) fn with(&self, data: &rlwe::Ciphertext, noise: Noise) -> Result<Self> {
        Ok(Self {
            value: Ciphertext::on_torus(self.value.parameters(), data)?,
            coefficients: Arc::clone(&self.coefficients),
            factor: self.factor,
            noise,
            exact_in_bfv: false,
        })
    }

    /// Refuses a form whose slots are in other coefficients.
    pub(crate) fn check_layout(&self, coefficients: &[usize]) -> Result<()> {
        (*self.coefficients == *coefficients)
            .then_some(())
            .ok_or(Error::ForeignLayout)
    }

    /// The sum of the points.
    pub fn add(&self, other: &Self) -> Result<Self> {
        other.check_layout(&self.coefficients)?;
        Ok(Self {
            exact_in_bfv: self.exact_in_bfv && other.exact_in_bfv,
            ..self.with(
                &self.rlwe().add(other.rlwe())?,
                self.noise.plus(other.noise),
            )?
        })
    }

    /// The difference of the points.
    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.add(&other.mul_integer(-1)?)
    }

    /// A multiple of each point. The torus has no other product.
    pub fn mul_integer(&self, factor: i32) -> Result<Self> {
        let factor = f64::from(factor);
        Ok(Self {
            exact_in_bfv: self.exact_in_bfv,
            ..self.with(&self.rlwe().mul_integer(factor), self.noise.times(factor))?
        })
    }

    /// Every point moved by so many turns.
    pub fn add_constant(&self, turns: f64) -> Result<Self> {
        self.moved(&self.coefficients, turns)
    }

    pub(crate) fn moved(&self, coefficients: &[usize], turns: f64) -> Result<Self> {
        if !turns.is_finite() {
            return Err(chimera_ckks::Error::NotFinite { index: 0 }.into());
        }
        let (ring, basis) = (self.rlwe().ring(), self.rlwe().basis());
        let mut numerators = vec![0; ring.degree()];
        for &coefficient in coefficients {
            numerators[coefficient] = point(turns.fract()) >> (u64::BITS - CONSTANT_BITS);
        }
        let constant = Coefficients::from_fractions(ring, basis, &numerators, 1 << CONSTANT_BITS)?;
        self.with(&self.rlwe().add_plain(&constant.into_poly())?, self.noise)
    }

    /// The points in [0, 1], with their noise. **Anyone who sees both this result and the form can
    /// compute the secret key.** To publish values, take them into a scheme and decrypt them there.
    pub fn decrypt_raw(&self, secret: &SecretKey) -> Result<Vec<f64>> {
        let phase = secret.rlwe().phase(self.rlwe(), self.rlwe().basis())?;
        let points = Zeroizing::new(Zeroizing::new(phase.to_coefficients()).to_torus());
        let turns = |&coefficient: &usize| points[coefficient] as f64 / TORUS_STEPS;
        Ok(self.coefficients.iter().map(turns).collect())
    }
}

impl TorusForm<Simulated> {
    /// The torus points of `slots`, with only the noise of roundings.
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
        let (slots, error) = (self.slots(), self.error().log2());
        write!(formatter, "TorusForm({slots} slots, within 2^{error:.1})")
    }
}
