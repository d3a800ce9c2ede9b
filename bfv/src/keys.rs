//! The keys: the torus's own, beside the parameters that say what a phase means.

use std::path::Path;
use std::sync::Arc;

use chimera_torus::Sampler;
use chimera_torus::envelope::{self, Stored, Writer};
use chimera_torus::ring::Poly;
use chimera_torus::rlwe::{self, KeyId, KeyNeeds, KeySet};
use zeroize::Zeroizing;

use crate::{Ciphertext, Error, Integer, Parameters, Plaintext, Result, plaintext};

/// Decrypts, and makes every other key. Wiped on drop, and never printed.
#[derive(Debug)]
pub struct SecretKey {
    pub(crate) parameters: Parameters,
    pub(crate) key: Arc<rlwe::SecretKey>,
}

impl SecretKey {
    /// A new key from the operating system's randomness.
    pub fn generate(parameters: &Parameters) -> Result<Self> {
        let key = rlwe::SecretKey::generate(parameters.chain(), &mut Sampler::from_os()?);
        Self::sharing(parameters, key.into())
    }

    /// The secret of another scheme on the same chain.
    pub fn sharing(parameters: &Parameters, key: Arc<rlwe::SecretKey>) -> Result<Self> {
        let parameters = on_chain(parameters, key.chain())?;
        Ok(Self { parameters, key })
    }

    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The secret on the torus, from which bridge keys are made.
    pub fn rlwe(&self) -> &Arc<rlwe::SecretKey> {
        &self.key
    }

    /// A key that lets anyone encrypt.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(PublicKey {
            parameters: self.parameters.clone(),
            key: rlwe::PublicKey::generate(&self.key, &mut Sampler::from_os()?),
        })
    }

    /// Makes the keys that a server needs, in parallel.
    pub fn evaluation_keys(&self, needs: &KeyNeeds) -> Result<EvaluationKeys> {
        EvaluationKeys::sharing(&self.parameters, KeySet::generate(&self.key, needs)?.into())
    }

    /// Writes the file that [`EvaluationKeys`] loads, with only one key for each thread in memory.
    pub fn save_evaluation_keys(&self, needs: &KeyNeeds, path: impl AsRef<Path>) -> Result<()> {
        let content = |writer: &mut Writer| KeySet::generate_into(&self.key, needs, writer);
        Ok(envelope::save(
            path.as_ref(),
            EvaluationKeys::KIND,
            self.owner(),
            content,
        )?)
    }

    /// Encrypts one value in each slot, in half the file size of the public key.
    pub fn encrypt<T: Integer>(&self, values: &[T]) -> Result<Ciphertext> {
        self.encrypt_plaintext(&Plaintext::new(&self.parameters, values)?)
    }

    /// The same in either encoding.
    pub fn encrypt_plaintext(&self, plain: &Plaintext) -> Result<Ciphertext> {
        encrypt(&self.parameters, plain, |message, sampler| {
            self.key.encrypt(message, sampler)
        })
    }

    /// The values, from 0 to t − 1.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Vec<u64>> {
        Ok(self.decrypt_plaintext(ciphertext)?.unsigned())
    }

    /// The values, within ±(t − 1)/2.
    pub fn decrypt_signed(&self, ciphertext: &Ciphertext) -> Result<Vec<i64>> {
        Ok(self.decrypt_plaintext(ciphertext)?.signed())
    }

    /// The values, in the ciphertext's encoding.
    pub fn decrypt_plaintext(&self, ciphertext: &Ciphertext) -> Result<Plaintext> {
        let (parameters, phase) = (&self.parameters, self.phase(ciphertext)?);
        let points = Zeroizing::new(Zeroizing::new(phase.to_coefficients()).to_torus());
        let t = parameters.encoder().modulus();
        let nearest = |&point: &u64| {
            let scaled = i128::from(point as i64) * i128::from(t.value());
            t.wrap(((scaled + (1 << 63)) >> 64) as i64)
        };
        let subring = points.iter().step_by(points.len() / parameters.slots());
        let coefficients = subring.map(nearest).collect();
        Ok(Plaintext::of(parameters, ciphertext.encoding, coefficients))
    }

    /// The budget that the real noise leaves, to set beside [`crate::Value::budget`]. **It depends
    /// on the secret: never publish it, nor anything that was decided by it.**
    pub fn measure_budget(&self, ciphertext: &Ciphertext) -> Result<f64> {
        // t times the phase is t times the noise.
        let t = self.parameters.plaintext_modulus() as f64;
        let noise = Zeroizing::new(self.phase(ciphertext)?.mul_integer(t));
        let noise = Zeroizing::new(Zeroizing::new(noise.to_coefficients()).to_reals());
        let largest = noise.iter().fold(1.0, |largest, x| x.abs().max(largest));
        Ok(ciphertext.modulus_bits() - 1.0 - largest.log2())
    }

    fn phase(&self, ciphertext: &Ciphertext) -> Result<Zeroizing<Poly>> {
        self.parameters.check_same(&ciphertext.parameters)?;
        Ok(self.key.phase(&ciphertext.data, ciphertext.data.basis())?)
    }
}

/// Lets anyone encrypt.
#[derive(Clone, Debug)]
pub struct PublicKey {
    pub(crate) parameters: Parameters,
    pub(crate) key: rlwe::PublicKey,
}

impl PublicKey {
    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Encrypts one value in each slot. Those not given are zero.
    pub fn encrypt<T: Integer>(&self, values: &[T]) -> Result<Ciphertext> {
        self.encrypt_plaintext(&Plaintext::new(&self.parameters, values)?)
    }

    /// The same in either encoding.
    pub fn encrypt_plaintext(&self, plain: &Plaintext) -> Result<Ciphertext> {
        encrypt(&self.parameters, plain, |message, sampler| {
            self.key.encrypt(message, sampler)
        })
    }
}

/// Public keys for multiplying, rotating and refreshing. Cheap to clone.
#[derive(Clone, Debug)]
pub struct EvaluationKeys {
    pub(crate) parameters: Parameters,
    pub(crate) key: Arc<KeySet>,
}

impl EvaluationKeys {
    /// The keys of another scheme on the same chain.
    pub fn sharing(parameters: &Parameters, keys: Arc<KeySet>) -> Result<Self> {
        let (parameters, key) = (on_chain(parameters, keys.chain())?, keys);
        Ok(Self { parameters, key })
    }

    /// The parameters that these were made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The secret key's name.
    pub fn key(&self) -> KeyId {
        self.key.key()
    }

    /// The keys on the torus.
    pub fn rlwe(&self) -> &Arc<KeySet> {
        &self.key
    }
}

fn on_chain(parameters: &Parameters, chain: &chimera_torus::Chain) -> Result<Parameters> {
    let same = parameters.chain().description() == chain.description();
    (same.then(|| parameters.clone())).ok_or(Error::ForeignParameters)
}

fn encrypt(
    parameters: &Parameters,
    plain: &Plaintext,
    key: impl FnOnce(&Poly, &mut Sampler) -> chimera_torus::Result<rlwe::Ciphertext>,
) -> Result<Ciphertext> {
    parameters.check_same(&plain.parameters)?;
    let (ring, t) = (parameters.ring(), parameters.plaintext_modulus());
    let message = plaintext::fractions(ring, &parameters.modulus(), &plain.coefficients, t)?;
    let data = key(&Zeroizing::new(message), &mut Sampler::from_os()?)?;
    Ok(Ciphertext::fresh(parameters, plain.encoding(), data))
}
