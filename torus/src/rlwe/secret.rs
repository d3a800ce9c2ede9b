//! The secret key: a uniform ternary polynomial.

use std::fmt;

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{Ciphertext, SeededSample};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Poly};
use crate::{Chain, Error, Result, Sampler};

/// The random public name of a secret key, which its ciphertexts and other keys carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyId(pub(crate) [u8; 16]);

impl KeyId {
    /// A new name.
    pub fn random(sampler: &mut Sampler) -> Self {
        Self(sampler.bytes())
    }

    /// Refuses an object that belongs to another key.
    pub fn check(self, given: KeyId) -> Result<()> {
        if self == given {
            Ok(())
        } else {
            Err(Error::ForeignKey {
                given,
                needed: self,
            })
        }
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0[..6]
            .iter()
            .try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

/// Wiped on drop, and never printed.
pub struct SecretKey {
    chain: Chain,
    id: KeyId,
    coefficients: Zeroizing<Vec<i8>>,
}

impl SecretKey {
    /// A new secret for a chain, which has passed the security check by existing.
    pub fn generate(chain: &Chain, sampler: &mut Sampler) -> Self {
        Self {
            chain: chain.clone(),
            id: KeyId::random(sampler),
            coefficients: sampler.ternary(chain.ring().degree()),
        }
    }

    /// The chain that this key was made for.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The key's public name.
    pub fn id(&self) -> KeyId {
        self.id
    }

    pub(crate) fn coefficients(&self) -> &[i8] {
        &self.coefficients
    }

    pub(crate) fn poly(&self, basis: &Basis) -> Zeroizing<Poly> {
        Zeroizing::new(Poly::from_small(
            self.chain.ring(),
            basis,
            &self.coefficients,
        ))
    }

    /// Encrypts at the message's modulus. A file stores half of the result as a seed.
    pub fn encrypt(&self, message: &Poly, sampler: &mut Sampler) -> Result<Ciphertext> {
        self.chain.check_message(message)?;
        let sample = SeededSample::new(&self.poly(message.basis()), Some(message), sampler);
        Ok(Ciphertext::from_sample(self.id, sample))
    }

    /// The message plus its noise, modulo a divisor `basis` of the ciphertext's modulus.
    ///
    /// Together with the ciphertext this gives the key away, so it must not be published.
    pub fn phase(&self, ciphertext: &Ciphertext, basis: &Basis) -> Result<Zeroizing<Poly>> {
        self.id.check(ciphertext.key())?;
        ciphertext.check_divisor(basis)?;
        let secret = self.poly(basis);
        let (last, others) = ciphertext
            .parts()
            .split_last()
            .expect("a ciphertext has parts");
        let horner = |sum: Zeroizing<Poly>, part| Zeroizing::new(sum.mul_add(&secret, part));
        Ok(others
            .iter()
            .rfold(Zeroizing::new(last.restrict(basis)), horner))
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.bytes(bytemuck::cast_slice(&self.coefficients))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        let mut coefficients = Zeroizing::new(vec![0i8; chain.ring().degree()]);
        reader.bytes(bytemuck::cast_slice_mut(&mut coefficients))?;
        if coefficients
            .iter()
            .fold(false, |bad, c| bad | (c.wrapping_add(1) as u8 > 2))
        {
            return Err(Error::Corrupt("the secret is not ternary"));
        }
        let (chain, id) = (chain.clone(), reader.key());
        Ok(Self {
            chain,
            id,
            coefficients,
        })
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "SecretKey({})", self.id)
    }
}
