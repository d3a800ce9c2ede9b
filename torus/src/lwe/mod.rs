//! Learning with errors on the torus, in units of 2^-64: one message to a sample.
//!
//! The phase of (b, a) is b − ⟨a, s⟩, the sign that TFHE libraries use.

mod export;

use zeroize::Zeroizing;

pub use export::{ExportKey, Exported};

use crate::rlwe::{self, Ciphertext};
use crate::{Error, Result, Sampler, Security, noise};

/// One encrypted torus point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    /// a.
    pub mask: Vec<u64>,
    /// b.
    pub body: u64,
}

impl Sample {
    /// The samples of chosen coefficients of a ciphertext's phase, under [`SecretKey::of_ring`].
    pub fn extract(ciphertext: &Ciphertext, indices: &[usize]) -> Result<Vec<Self>> {
        let [body, mask] = ciphertext
            .linear_parts()?
            .map(|part| part.to_coefficients().to_torus());
        indices
            .iter()
            .map(|&index| Self::of_coefficient(&body, &mask, index, 1))
            .collect()
    }

    /// Coefficient `index` of b + a·z(X^`stride`), as a sample under z.
    fn of_coefficient(body: &[u64], mask: &[u64], index: usize, stride: usize) -> Result<Self> {
        let body = *body
            .get(index)
            .ok_or(Error::Mismatch("a coefficient is beyond the degree"))?;
        let term = |power: usize| match index.checked_sub(power) {
            Some(i) => mask[i].wrapping_neg(),
            None => mask[mask.len() + index - power],
        };
        let mask = (0..mask.len()).step_by(stride).map(term).collect();
        Ok(Self { mask, body })
    }
}

/// A vector of small integers. Wiped on drop, and never printed.
pub struct SecretKey {
    coefficients: Zeroizing<Vec<i8>>,
    /// The least deviation of noise, as a fraction of the torus, that keeps this key secure.
    least_noise: f64,
}

impl SecretKey {
    /// The coefficients of an RLWE secret.
    pub fn of_ring(secret: &rlwe::SecretKey) -> Self {
        let (chain, coefficients) = (secret.chain(), secret.coefficients().to_vec());
        let least_noise = least_noise(chain.security(), chain.ring().log_degree());
        Self::foreign(Zeroizing::new(coefficients), least_noise)
    }

    /// Another library's key, with the deviation of noise that its parameter set encrypts with.
    /// Nothing is encrypted under it with less.
    pub fn foreign(coefficients: Zeroizing<Vec<i8>>, least_noise: f64) -> Self {
        Self {
            coefficients,
            least_noise,
        }
    }

    /// The deviation of a fresh sample's noise, as a fraction of the torus.
    pub fn encryption_noise(&self) -> f64 {
        // Rounding to the 64-bit grid must not eat into the noise.
        self.least_noise
            .max(noise::ERROR_VARIANCE.sqrt() / TORUS_STEPS)
    }

    /// Encrypts a torus point.
    pub fn encrypt(&self, message: u64, sampler: &mut Sampler) -> Sample {
        let error = (sampler.normals(1)[0] * self.encryption_noise() * TORUS_STEPS).round() as i64;
        let mask = sampler.torus(self.coefficients.len());
        let body = self
            .dot(&mask)
            .wrapping_add(message)
            .wrapping_add_signed(error);
        Sample { mask, body }
    }

    /// The message plus its noise.
    pub fn phase(&self, sample: &Sample) -> Result<u64> {
        if sample.mask.len() != self.coefficients.len() {
            return Err(Error::Mismatch(
                "the sample and the key differ in dimension",
            ));
        }
        Ok(sample.body.wrapping_sub(self.dot(&sample.mask)))
    }

    fn dot(&self, mask: &[u64]) -> u64 {
        let products = mask.iter().zip(self.coefficients.iter());
        products.fold(0, |sum: u64, (a, &s)| {
            sum.wrapping_add(a.wrapping_mul(s as u64))
        })
    }
}

/// Points on the torus.
const TORUS_STEPS: f64 = (1u128 << 64) as f64;

fn least_noise(security: Security, log_dimension: u32) -> f64 {
    noise::ERROR_VARIANCE.sqrt() / f64::from(security.max_modulus_bits(log_dimension)).exp2()
}
