//! The key switches that evaluation needs: from s², and from an automorphism of s.

use zeroize::Zeroizing;

use super::digits::Digits;
use super::{Ciphertext, SecretKey, SwitchingKey};
use crate::envelope::{Reader, Writer};
use crate::ring::{Automorphism, Basis};
use crate::{Chain, Error, KeyShape, Result, Sampler};

/// Brings a product back to two parts.
#[derive(Clone, Debug)]
pub struct RelinearizationKey(SwitchingKey);

impl RelinearizationKey {
    /// A key for ciphertexts modulo `basis` and below.
    pub fn generate(secret: &SecretKey, basis: &Basis, sampler: &mut Sampler) -> Result<Self> {
        let secrets = |basis: &Basis| {
            let poly = secret.poly(basis);
            [Zeroizing::new(poly.mul(&poly)), poly]
        };
        SwitchingKey::between(secret.chain(), [secret.id(); 2], basis, secrets, sampler).map(Self)
    }

    /// Relinearises and switches to the modulus `to`, with one rounding for both.
    pub fn relinearize(&self, product: &Ciphertext, to: &Basis) -> Result<Ciphertext> {
        let [body, mask, square] = self.0.accept(product)?.parts() else {
            return Err(Error::Mismatch("only a product can be relinearised"));
        };
        product.ring().check_modulus(to)?;
        self.0.switch_poly(square, &[body, mask], to, None)
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        self.0.write(writer)
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        SwitchingKey::read(reader, chain).map(Self)
    }
}

/// Applies X ↦ X^g to a phase.
///
/// It switches to the secret that the automorphism maps to s, and permutes last. The digits then
/// do not depend on g, and several automorphisms can share them ("hoisting").
#[derive(Clone)]
pub struct GaloisKey {
    automorphism: Automorphism,
    key: SwitchingKey,
}

impl GaloisKey {
    /// A key for the Galois element `element`, for ciphertexts modulo `basis` and below.
    pub fn generate(
        secret: &SecretKey,
        element: usize,
        basis: &Basis,
        sampler: &mut Sampler,
    ) -> Result<Self> {
        let automorphism = Automorphism::new(secret.chain().ring(), element)?;
        let secrets = |basis: &Basis| {
            let poly = secret.poly(basis);
            let preimage = Zeroizing::new(poly.apply(&automorphism.inverse()));
            [poly, preimage]
        };
        let key = SwitchingKey::between(secret.chain(), [secret.id(); 2], basis, secrets, sampler)?;
        Ok(Self { automorphism, key })
    }

    /// g, modulo 2N.
    pub fn element(&self) -> usize {
        self.automorphism.element()
    }

    /// How the key splits its modulus.
    pub fn shape(&self) -> KeyShape {
        self.key.shape()
    }

    /// A ciphertext of p(X^g) from one of p(X).
    pub fn apply(&self, ciphertext: &Ciphertext) -> Result<Ciphertext> {
        let [body, mask] = self.key.accept(ciphertext)?.linear_parts()?;
        self.key
            .switch_poly(mask, &[body], body.basis(), Some(&self.automorphism))
    }

    /// Applies each key to one ciphertext. Neighbouring keys of one shape share a decomposition.
    pub fn apply_each(keys: &[&Self], ciphertext: &Ciphertext) -> Result<Vec<Ciphertext>> {
        // Raised results are larger than finished ones, so few are held at once.
        const BATCH: usize = 16;
        let [body, mask] = ciphertext.linear_parts()?;
        let mut results = Vec::new();
        for alike in keys.chunk_by(|a, b| a.key.shares_digits_with(&b.key)) {
            if let [alone] = alike {
                results.push(alone.apply(ciphertext)?);
                continue;
            }
            let mut words = mask.basis().clone();
            for Self { key, .. } in alike {
                words = key.words_for(&key.accept(ciphertext)?.parts()[1])?;
            }
            let digits = Digits::new(&alike[0].key, mask, &words);
            for batch in alike.chunks(BATCH) {
                let keys: Vec<_> = batch.iter().map(|galois| &galois.key).collect();
                for (Self { automorphism, key }, raised) in batch.iter().zip(digits.raise(&keys)) {
                    results.push(key.sum(
                        &[raised],
                        None,
                        &[body],
                        body.basis(),
                        Some(automorphism),
                    ));
                }
            }
        }
        Ok(results)
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&self.element())?;
        self.key.write(writer)
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        let automorphism = Automorphism::new(chain.ring(), reader.metadata()?)?;
        let key = SwitchingKey::read(reader, chain)?;
        Ok(Self { automorphism, key })
    }
}
