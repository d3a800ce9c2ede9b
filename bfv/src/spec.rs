//! From what a computation needs to parameters.

use chimera_torus::ring::{LOG_DEGREES, MAX_PRIME_BITS, Prime, Ring};
use chimera_torus::{Chain, Security};

use crate::{Error, Parameters, Result};

/// Smaller rings have no room for a ciphertext's noise beside a special prime.
const LEAST_LOG_DEGREE: u32 = 12;
/// Some rings have too few primes below this size, which is more than a small t may need.
const LEAST_MODULUS_BITS: f64 = 25.0;

/// What parameters must allow.
#[derive(Clone, Debug)]
pub struct Spec {
    /// None asks for all that the ring allows.
    depth: Option<usize>,
    spare_bits: f64,
    plaintext_modulus: u64,
    slots: Option<usize>,
    log_degree: Option<u32>,
    security: Security,
}

impl Spec {
    /// The plaintext modulus unless another is asked for.
    pub const DEFAULT_PLAINTEXT_MODULUS: u64 = 65537;

    /// Room for `depth` multiplications in a row, in the smallest ring that is secure.
    pub fn new(depth: usize) -> Self {
        Self {
            depth: Some(depth),
            spare_bits: 0.0,
            plaintext_modulus: Self::DEFAULT_PLAINTEXT_MODULUS,
            slots: None,
            log_degree: None,
            security: Security::default(),
        }
    }

    /// The largest secure modulus of a ring. It leaves one special prime, so its keys are large
    /// and slow beside those for a slightly smaller depth.
    pub fn largest(log_degree: u32) -> Self {
        Self {
            depth: None,
            ..Self::new(0).log_degree(log_degree)
        }
    }

    /// Another prime t below 2^49. It fills a ring of degree N if it is 1 modulo 2N.
    pub fn plaintext_modulus(mut self, t: u64) -> Self {
        self.plaintext_modulus = t;
        self
    }

    /// So many slots, and not as many as the ring and t allow.
    pub fn slots(mut self, slots: usize) -> Self {
        self.slots = Some(slots);
        self
    }

    /// Noise budget beyond the multiplications', for sums, constants and plaintext products.
    pub fn spare_bits(mut self, bits: f64) -> Self {
        self.spare_bits = bits;
        self
    }

    /// A ring of degree 2^`log_degree`.
    pub fn log_degree(mut self, log_degree: u32) -> Self {
        self.log_degree = Some(log_degree);
        self
    }

    /// Another level than 128 bits.
    pub fn security(mut self, security: Security) -> Self {
        self.security = security;
        self
    }

    /// Chooses the ring and the primes, and refuses anything insecure.
    pub fn build(&self) -> Result<Parameters> {
        if !(self.spare_bits >= 0.0 && self.spare_bits.is_finite()) {
            let fault = "the spare bits must be a number from zero up";
            return Err(Error::Invalid(fault.into()));
        }
        let largest = *LOG_DEGREES.end();
        match self.log_degree {
            Some(log_degree) => self.in_ring(log_degree),
            None => (LEAST_LOG_DEGREE..largest)
                .find_map(|log_degree| self.in_ring(log_degree).ok())
                .map_or_else(|| self.in_ring(largest), Ok),
        }
    }

    fn in_ring(&self, log_degree: u32) -> Result<Parameters> {
        let ring = Ring::new(log_degree)?;
        let limit = f64::from(self.security.max_modulus_bits(log_degree));
        let Some(depth) = self.depth else {
            let special = f64::from(MAX_PRIME_BITS).min(limit / 3.0 + 3.0);
            let parameters = self.sized(&ring, limit - special)?;
            let budget = parameters.rules().fresh().budget() - self.spare_bits;
            return parameters.require_spare(budget).map(|()| parameters);
        };
        // The budget follows the modulus bit for bit, but for where the words happen to end.
        let needed = |parameters: &Parameters| {
            let (rules, bits) = (parameters.rules(), parameters.modulus().bits());
            bits - rules.budget_after(rules.fresh(), depth) + self.spare_bits
        };
        let mut bits = needed(&self.trial(&ring)?).max(LEAST_MODULUS_BITS);
        loop {
            let parameters = self.sized(&ring, bits.floor() + 1.0)?;
            let needed = needed(&parameters);
            if needed < parameters.modulus().bits() {
                return Ok(parameters);
            }
            bits = needed.max(bits + 1.0);
        }
    }

    /// Parameters of a typical shape, on which to find how large a modulus something needs.
    pub(crate) fn trial(&self, ring: &Ring) -> Result<Parameters> {
        let limit = self.security.max_modulus_bits(ring.log_degree());
        (self.sized(ring, f64::from(limit) / 2.0)).or_else(|_| self.sized(ring, LEAST_MODULUS_BITS))
    }

    fn sized(&self, ring: &Ring, bits: f64) -> Result<Parameters> {
        let (t, mut chain) = (
            self.plaintext_modulus,
            Chain::new(ring, bits, self.security)?,
        );
        if let Some(clash) = chain.top().iter().position(|word| word.value() == t) {
            let other = Prime::below((t as f64).log2(), ring.log_degree(), chain.primes())?;
            let mut description = chain.description();
            description.primes[clash] = other.value();
            chain = Chain::from_description(&description)?;
        }
        // The most slots are half the power of two in t − 1.
        let most = (t.wrapping_sub(1).trailing_zeros()).clamp(2, ring.log_degree() + 1) - 1;
        let slots = self.slots.unwrap_or(1 << most);
        Parameters::unchecked(&chain, t, slots, chain.top().len())
    }
}
