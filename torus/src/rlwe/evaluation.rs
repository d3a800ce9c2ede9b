//! The key switches that evaluation needs: from s², and from an automorphism of s.

use zeroize::Zeroizing;

use super::digits::Digits;
use super::{Ciphertext, Multiple, SecretKey, SwitchingKey};
use crate::envelope::{Reader, Writer};
use crate::ring::{Automorphism, Basis, Term, switch_modulus};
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

    pub(super) fn switching(&self) -> &SwitchingKey {
        &self.0
    }

    /// Relinearises and switches to the modulus `to`, with one rounding for both.
    pub fn relinearize(&self, product: &Ciphertext, to: &Basis) -> Result<Ciphertext> {
        Ok(self.relinearize_batch(&[(product, &[])], to)?.remove(0))
    }

    /// The same for products of one modulus, which share one read of the key. Each may bring
    /// multiples of other ciphertexts, which are added before the rounding at almost no cost.
    pub fn relinearize_batch(
        &self,
        sums: &[(&Ciphertext, &[Multiple])],
        to: &Basis,
    ) -> Result<Vec<Ciphertext>> {
        let products: Vec<_> = sums.iter().map(|sum| sum.0).collect();
        let Some(words) = self.0.words_for_batch(&products)? else {
            return Ok(Vec::new());
        };
        products[0].ring().check_modulus(to)?;
        let inputs = sums.iter().map(|&(product, multiples)| {
            let [body, mask, square] = product.parts() else {
                return Err(Error::Mismatch("only a product can be relinearised"));
            };
            let mut terms = product.terms_beside(multiples)?;
            terms[0].push(Term::new(body));
            terms[1].push(Term::new(mask));
            Ok((square, terms))
        });
        Ok((self.0).switch_polys(inputs.collect::<Result<_>>()?, &words, to, None))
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

    pub(super) fn switching(&self) -> &SwitchingKey {
        &self.key
    }

    pub(super) fn automorphism(&self) -> &Automorphism {
        &self.automorphism
    }

    /// A ciphertext of p(X^g) from one of p(X).
    pub fn apply(&self, ciphertext: &Ciphertext) -> Result<Ciphertext> {
        Ok(self.apply_batch(&[ciphertext])?.remove(0))
    }

    /// The same for ciphertexts of one modulus, which share one read of the key.
    pub fn apply_batch(&self, ciphertexts: &[&Ciphertext]) -> Result<Vec<Ciphertext>> {
        let Some(words) = self.key.words_for_batch(ciphertexts)? else {
            return Ok(Vec::new());
        };
        let parts = ciphertexts.iter().map(|x| x.linear_parts());
        let (parts, to) = (parts.collect::<Result<Vec<_>>>()?, ciphertexts[0].basis());
        Ok((self.key).switch_pairs(&parts, &words, to, Some(&self.automorphism)))
    }

    /// The map of each sum of two-part ciphertexts, modulo `to`. The masks are added as they are
    /// rounded to `words`, which the key must reach.
    pub(super) fn apply_to_sums(
        &self,
        sums: &[Vec<Ciphertext>],
        words: &Basis,
        to: &Basis,
    ) -> Vec<Ciphertext> {
        fn terms(sum: &[Ciphertext], part: usize) -> Vec<Term<'_>> {
            sum.iter().map(|x| Term::new(&x.parts()[part])).collect()
        }
        let masks: Vec<_> = sums
            .iter()
            .map(|sum| switch_modulus(&terms(sum, 1), words, None))
            .collect();
        let inputs = masks
            .iter()
            .zip(sums)
            .map(|(mask, sum)| (mask, [terms(sum, 0), Vec::new()]));
        (self.key).switch_polys(inputs.collect(), words, to, Some(&self.automorphism))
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
                    results.push(key.sum(&[raised], body, body.basis(), Some(automorphism)));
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
