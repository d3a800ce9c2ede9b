//! Public vectors that meet encrypted ones.

use std::sync::{Arc, Mutex, PoisonError};

use chimera_torus::ring::{Basis, Coefficients, Poly, Ring};
use num_complex::Complex64;

use crate::{Error, Parameters, Result, encoder};

/// A vector in the clear. It is encoded for whichever level it meets, and keeps its last encoding.
#[derive(Debug)]
pub struct Plaintext {
    parameters: Parameters,
    slots: Vec<Complex64>,
    encoded: Mutex<Option<(usize, Arc<Poly>)>>,
}

impl Plaintext {
    /// Reals or complex numbers. Slots not given are zero.
    pub fn new<T: Copy + Into<Complex64>>(parameters: &Parameters, values: &[T]) -> Result<Self> {
        let slots = encoder::padded(values, parameters.slots())?;
        Ok(Self {
            parameters: parameters.clone(),
            slots,
            encoded: Mutex::default(),
        })
    }

    /// The values.
    pub fn slots(&self) -> &[Complex64] {
        &self.slots
    }

    pub(crate) fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    pub(crate) fn poly(&self, level: usize) -> Result<Arc<Poly>> {
        // The lock is not held while encoding, which may run other tasks on this thread.
        let cache = || self.encoded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, poly)) = cache().as_ref().filter(|(cached, _)| *cached == level) {
            return Ok(Arc::clone(poly));
        }
        let poly = Arc::new(encode(&self.parameters, &self.slots, level)?);
        *cache() = Some((level, Arc::clone(&poly)));
        Ok(poly)
    }
}

/// The polynomial that holds `values` at a level's scale and modulus.
pub(crate) fn encode<T>(parameters: &Parameters, values: &[T], level: usize) -> Result<Poly>
where
    T: Copy + Into<Complex64>,
{
    parameters.check_level(level)?;
    let coefficients = parameters
        .encoder()
        .to_coefficients(values, parameters.scale(level))?;
    to_poly(
        parameters.ring(),
        parameters.modulus(level),
        &coefficients,
        level,
    )
}

/// Rounds coefficients that are meant for `level`.
pub(crate) fn to_poly(
    ring: &Ring,
    basis: &Basis,
    coefficients: &[f64],
    level: usize,
) -> Result<Poly> {
    Coefficients::from_reals(ring, basis, coefficients)
        .map(Coefficients::into_poly)
        .map_err(|_| Error::Overflow { level })
}
