//! The public key: an encryption of zero that anyone can re-randomise.

use zeroize::Zeroizing;

use super::{Ciphertext, KeyId, SecretKey, SeededSample};
use crate::envelope::{Reader, Writer};
use crate::ring::{Poly, Term, switch_modulus};
use crate::{Chain, Result, Sampler};

/// Encrypts at any modulus of its chain.
#[derive(Clone, Debug)]
pub struct PublicKey {
    chain: Chain,
    key: KeyId,
    zero: SeededSample,
}

impl PublicKey {
    /// The public key of `secret`.
    pub fn generate(secret: &SecretKey, sampler: &mut Sampler) -> Self {
        let (chain, key) = (secret.chain().clone(), secret.id());
        let basis = chain.encryption_basis(&chain.top());
        let zero = SeededSample::new(&secret.poly(&basis), None, sampler);
        Self { chain, key, zero }
    }

    /// The secret key's name.
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// Encrypts at the message's modulus. Working at a larger one and switching down leaves
    /// little more noise than a rounding.
    pub fn encrypt(&self, message: &Poly, sampler: &mut Sampler) -> Result<Ciphertext> {
        self.chain.check_message(message)?;
        let (ring, to) = (self.chain.ring(), message.basis());
        let basis = self.chain.encryption_basis(to);
        let blind = Zeroizing::new(Poly::from_small(
            ring,
            &basis,
            &sampler.ternary(ring.degree()),
        ));
        let [body, mask] = [&self.zero.body, &self.zero.seed.expand(ring, &basis)]
            .map(|part| blind.mul_add(part, &sampler.error_poly(ring, &basis)));
        let body = Zeroizing::new(body);
        let parts = vec![
            switch_modulus(&[Term::new(&body), Term::new(message)], to, None),
            switch_modulus(&[Term::new(&mask)], to, None),
        ];
        Ok(Ciphertext::from_parts(self.key, parts))
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        self.zero.write(writer)
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        let basis = chain.encryption_basis(&chain.top());
        let zero = SeededSample::read(reader, chain.ring(), &basis)?;
        let (chain, key) = (chain.clone(), reader.key());
        Ok(Self { chain, key, zero })
    }
}
