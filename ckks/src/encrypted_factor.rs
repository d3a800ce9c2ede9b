//! Vectors that are encrypted only to multiply others: RGSW encryptions of their encodings.

use chimera_torus::Sampler;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::{KeyId, Rgsw};
use num_complex::Complex64;
use zeroize::Zeroizing;

use crate::evaluator::require_levels;
use crate::{Ciphertext, Encrypted, Error, Evaluator, Parameters, Result, SecretKey, plaintext};

/// An encrypted vector that multiplies as a plaintext does: with no key, and with no noise of its
/// own. It is as large as two switching keys, and serves one level.
#[derive(Clone, Debug)]
pub struct EncryptedFactor {
    parameters: Parameters,
    level: usize,
    rgsw: Rgsw,
}

impl SecretKey {
    /// Encrypts reals or complex numbers for products at `level`, which must be at least 1.
    pub fn encrypt_factor<T: Copy + Into<Complex64>>(
        &self,
        values: &[T],
        level: usize,
    ) -> Result<EncryptedFactor> {
        require_levels(1, level)?;
        let message = Zeroizing::new(plaintext::encode(self.parameters(), values, level)?);
        Ok(EncryptedFactor {
            parameters: self.parameters().clone(),
            level,
            rgsw: Rgsw::encrypt(self.rlwe(), &message, &mut Sampler::from_os()?)?,
        })
    }
}

impl EncryptedFactor {
    /// The level at which it multiplies.
    pub fn level(&self) -> usize {
        self.level
    }

    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl Evaluator<Encrypted> {
    /// x·factor, one level below the factor's. `x` may be at that level or above it: below, the
    /// product's scale would not be on the ladder.
    pub fn mul_factor(&self, x: &Ciphertext, factor: &EncryptedFactor) -> Result<Ciphertext> {
        self.parameters().check_same(&factor.parameters)?;
        self.accept(x)?;
        let level = factor.level;
        if x.level() < level {
            return Err(Error::FactorAboveOperand {
                factor: level,
                operand: x.level(),
            });
        }
        let below = self.parameters().modulus(level - 1);
        let product = factor.rgsw.multiply(self.lower(x, level)?.data(), below)?;
        Ok(self.value(product, level - 1))
    }
}

impl Stored for EncryptedFactor {
    const KIND: Kind = Kind::CkksFactor;
    type Context = Parameters;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.parameters.fingerprint(), self.rgsw.key())
    }

    fn expected(parameters: &Parameters) -> Option<Fingerprint> {
        Some(parameters.fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&self.level)?;
        self.rgsw.write(writer)
    }

    fn read_content(reader: &mut Reader, parameters: &Parameters) -> chimera_torus::Result<Self> {
        let level = reader.metadata()?;
        if !(1..=parameters.levels()).contains(&level) {
            return Err(chimera_torus::Error::Corrupt(
                "its level is not on the ladder",
            ));
        }
        Ok(Self {
            parameters: parameters.clone(),
            level,
            rgsw: Rgsw::read(reader, parameters.chain())?,
        })
    }
}
