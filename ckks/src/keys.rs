//! The secret and public keys: encryption and decryption.

use std::sync::Arc;

use chimera_torus::Sampler;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::ring::Coefficients;
use chimera_torus::rlwe::{self, KeyId};
use num_complex::Complex64;
use zeroize::Zeroizing;

use crate::{Bits, Ciphertext, Parameters, Result, plaintext, release};

/// Decrypts, and makes every other key. Wiped on drop, and never printed.
#[derive(Debug)]
pub struct SecretKey {
    parameters: Parameters,
    key: Arc<rlwe::SecretKey>,
}

impl SecretKey {
    /// A new key from the operating system's randomness.
    pub fn generate(parameters: &Parameters) -> Result<Self> {
        let key = rlwe::SecretKey::generate(parameters.chain(), &mut Sampler::from_os()?);
        Ok(Self {
            parameters: parameters.clone(),
            key: key.into(),
        })
    }

    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The secret on the torus, which BFV can share and from which bridge keys are made.
    pub fn rlwe(&self) -> &Arc<rlwe::SecretKey> {
        &self.key
    }

    /// A key that lets anyone encrypt.
    pub fn public_key(&self) -> Result<PublicKey> {
        let key = rlwe::PublicKey::generate(&self.key, &mut Sampler::from_os()?);
        Ok(PublicKey {
            parameters: self.parameters.clone(),
            key,
        })
    }

    /// Encrypts reals or complex numbers at the top level, in half the file size of the public key.
    pub fn encrypt<T: Copy + Into<Complex64>>(&self, values: &[T]) -> Result<Ciphertext> {
        self.encrypt_at(values, self.parameters.levels())
    }

    /// The same with room for only `level` multiplications, which is smaller and faster.
    pub fn encrypt_at<T: Copy + Into<Complex64>>(
        &self,
        values: &[T],
        level: usize,
    ) -> Result<Ciphertext> {
        let message = Zeroizing::new(plaintext::encode(&self.parameters, values, level)?);
        let data = self.key.encrypt(&message, &mut Sampler::from_os()?)?;
        Ok(Ciphertext::settled(&self.parameters, data, level))
    }

    /// The real slots, flooded with fresh noise and rounded to `precision`. It is an error to ask
    /// for more precision than the ciphertext's noise leaves.
    ///
    /// A slot beyond half the level's [`Parameters::capacity`] is refused as an overflow. A vector
    /// with one value in every slot, or with a short period, can wrap around into range unseen:
    /// check such results with [`crate::Simulated`].
    pub fn decrypt(&self, ciphertext: &Ciphertext, precision: Bits) -> Result<Vec<f64>> {
        precision.release(|tolerance| self.decrypt_within(ciphertext, tolerance))
    }

    /// The same within any positive `tolerance` that is at least 64 deviations of the noise.
    pub fn decrypt_within(&self, ciphertext: &Ciphertext, tolerance: f64) -> Result<Vec<f64>> {
        let (slots, at) = (
            self.decrypt_raw(ciphertext)?,
            (&self.parameters, ciphertext.level()),
        );
        release::reals(&slots, at, tolerance, &mut Sampler::from_os()?)
    }

    /// The complex slots, flooded and rounded. Their noise cannot be measured, so `precision`
    /// should be at least six bits coarser than the error that a simulation shows.
    pub fn decrypt_complex(
        &self,
        ciphertext: &Ciphertext,
        precision: Bits,
    ) -> Result<Vec<Complex64>> {
        let (slots, at) = (
            self.decrypt_raw(ciphertext)?,
            (&self.parameters, ciphertext.level()),
        );
        precision
            .release(|tolerance| release::complex(&slots, at, tolerance, &mut Sampler::from_os()?))
    }

    /// The slots with their noise, for measuring it. **Anyone who sees both this result and the
    /// ciphertext can compute the secret key.**
    pub fn decrypt_raw(&self, ciphertext: &Ciphertext) -> Result<Vec<Complex64>> {
        self.parameters.check_same(ciphertext.parameters())?;
        // Nothing that was encoded reaches the higher primes.
        let bits = ciphertext.scale().log2() + Coefficients::MAX_BITS;
        let basis = ciphertext.data().basis().prefix_of_bits(bits);
        let phase = Zeroizing::new(self.key.phase(ciphertext.data(), &basis)?.to_coefficients());
        self.parameters
            .encoder()
            .to_slots(&Zeroizing::new(phase.to_reals()), ciphertext.scale())
    }
}

/// Lets anyone encrypt.
#[derive(Clone, Debug)]
pub struct PublicKey {
    parameters: Parameters,
    key: rlwe::PublicKey,
}

impl PublicKey {
    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Encrypts reals or complex numbers at the top level. Slots not given are zero.
    pub fn encrypt<T: Copy + Into<Complex64>>(&self, values: &[T]) -> Result<Ciphertext> {
        self.encrypt_at(values, self.parameters.levels())
    }

    /// The same with room for only `level` multiplications, which is smaller and faster.
    pub fn encrypt_at<T: Copy + Into<Complex64>>(
        &self,
        values: &[T],
        level: usize,
    ) -> Result<Ciphertext> {
        let message = Zeroizing::new(plaintext::encode(&self.parameters, values, level)?);
        let data = self.key.encrypt(&message, &mut Sampler::from_os()?)?;
        Ok(Ciphertext::settled(&self.parameters, data, level))
    }
}

/// Stores a key that is a torus key beside its parameters.
macro_rules! store_as_torus_key {
    ($key:ident, $id:ident) => {
        impl Stored for $key {
            const KIND: Kind = Kind::$key;
            type Context = Parameters;

            fn owner(&self) -> (Fingerprint, KeyId) {
                (self.parameters.fingerprint(), self.key.$id())
            }

            fn expected(parameters: &Parameters) -> Option<Fingerprint> {
                Some(parameters.fingerprint())
            }

            fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
                self.key.write(writer)
            }

            fn read_content(
                reader: &mut Reader,
                parameters: &Parameters,
            ) -> chimera_torus::Result<Self> {
                let key = rlwe::$key::read(reader, parameters.chain())?;
                Ok(Self {
                    parameters: parameters.clone(),
                    key: key.into(),
                })
            }
        }
    };
}

store_as_torus_key!(SecretKey, id);
store_as_torus_key!(PublicKey, key);
