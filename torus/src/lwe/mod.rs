//! Learning with errors on the torus, in units of 2^-64: one message to a sample.
//!
//! The phase of (b, a) is b − ⟨a, s⟩, the sign that TFHE libraries use.

mod columns;
mod export;
mod import;
mod packing;

use zeroize::Zeroizing;

pub use export::{ExportKey, Exported};
pub use import::ImportKey;
pub use packing::{Packed, PackingKey};

use crate::ring::{Basis, Poly, Prime, Ring};
use crate::rlwe::{self, Ciphertext};
use crate::{Error, Result, Sampler, Security, noise};

const BEYOND_DEGREE: Error = Error::Mismatch("a coefficient is beyond the degree");
const OTHER_DIMENSION: Error = Error::Mismatch("the sample and the key differ in dimension");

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
            .map(|&index| {
                Ok(Self::of_entry(
                    *body.get(index).ok_or(BEYOND_DEGREE)?,
                    &mask,
                    index,
                ))
            })
            .collect()
    }

    /// Coefficient `index` of b + a·z, as a sample under z, given that coefficient of b.
    fn of_entry(body: u64, a: &[u64], index: usize) -> Self {
        let (direct, wrapped) = a.split_at(index + 1);
        // The spare word lets a caller append the body without a copy.
        let mut mask = Vec::with_capacity(a.len() + 1);
        mask.extend(direct.iter().rev().map(|word| word.wrapping_neg()));
        mask.extend(wrapped.iter().rev());
        Self { mask, body }
    }

    /// This sample, on its way to a coefficient.
    pub fn at(&self, coefficient: usize) -> Placed<'_> {
        Placed {
            coefficient,
            mask: &self.mask,
            body: self.body,
        }
    }
}

/// A borrowed sample, and the coefficient that it is to be packed into.
#[derive(Clone, Copy, Debug)]
pub struct Placed<'a> {
    /// The power of X.
    pub coefficient: usize,
    /// a.
    pub mask: &'a [u64],
    /// b.
    pub body: u64,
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
            return Err(OTHER_DIMENSION);
        }
        Ok(sample.body.wrapping_sub(self.dot(&sample.mask)))
    }

    /// The largest prime at which the usual errors keep this key's noise-to-modulus ratio.
    fn modulus(&self, log_degree: u32) -> Result<Basis> {
        if self.least_noise.is_nan() || self.least_noise < 0.0 {
            return Err(Error::InvalidParameters(
                "an LWE key's least noise is negative or not a number",
            ));
        }
        let bits = (noise::ERROR_VARIANCE.sqrt() / self.least_noise).log2();
        Ok(Basis::from_iter([&Prime::below(bits, log_degree, &[])?]))
    }

    /// z(X^r), in a ring whose degree is r times the dimension.
    fn poly(&self, ring: &Ring, basis: &Basis) -> Zeroizing<Poly> {
        let mut spread = Zeroizing::new(vec![0; ring.degree()]);
        let places = (spread.iter_mut()).step_by(ring.degree() / self.coefficients.len());
        (places.zip(self.coefficients.iter())).for_each(|(to, from)| *to = *from);
        Zeroizing::new(Poly::from_small(ring, basis, &spread))
    }

    fn dot(&self, mask: &[u64]) -> u64 {
        let products = mask.iter().zip(self.coefficients.iter());
        products.fold(0, |sum: u64, (a, &s)| {
            sum.wrapping_add(a.wrapping_mul(s as u64))
        })
    }
}

fn check_dimension(ring: &Ring, dimension: usize) -> Result<()> {
    if ring.degree().is_multiple_of(dimension) {
        Ok(())
    } else {
        Err(Error::Mismatch(
            "the LWE dimension does not divide the ring degree",
        ))
    }
}

/// Points on the torus.
const TORUS_STEPS: f64 = (1u128 << 64) as f64;

fn least_noise(security: Security, log_dimension: u32) -> f64 {
    noise::ERROR_VARIANCE.sqrt() / f64::from(security.max_modulus_bits(log_dimension)).exp2()
}
