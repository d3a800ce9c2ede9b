//! Hybrid key switching (Han and Ki).
//!
//! A polynomial c modulo Q is cut into digits, its residues modulo groups of words. For digit j,
//! the key encrypts P·s′ modulo that digit's words and zero modulo the rest, where P is the product
//! of the special primes. Σ digit·key then has phase P·c·s′ modulo P·Q: the torus point c·s′/Q.

use zeroize::Zeroizing;

use super::digits::Digits;
use super::{Ciphertext, KeyId, SecretKey, SeededSample};
use crate::envelope::{Reader, Writer};
use crate::ring::{Automorphism, Basis, Poly, Streamed, Term, switch_each};
use crate::{Chain, Error, KeyShape, Result, Sampler};

/// Turns a ciphertext under one secret into one under another of the same ring.
#[derive(Clone, Debug)]
pub struct SwitchingKey {
    chain: Chain,
    from: KeyId,
    to: KeyId,
    shape: KeyShape,
    digits: Vec<SeededSample>,
}

impl SwitchingKey {
    /// A key for ciphertexts modulo `basis` and below, on the chain of `to`.
    pub fn generate(
        from: &SecretKey,
        to: &SecretKey,
        basis: &Basis,
        sampler: &mut Sampler,
    ) -> Result<Self> {
        if from.chain().ring().degree() != to.chain().ring().degree() {
            return Err(Error::Mismatch("the secrets are in different rings"));
        }
        let secrets = |basis: &Basis| [from.poly(basis), to.poly(basis)];
        Self::between(to.chain(), [from.id(), to.id()], basis, secrets, sampler)
    }

    /// `secrets` gives the polynomials to switch from and to, modulo the key's modulus.
    pub(super) fn between(
        chain: &Chain,
        [from, to]: [KeyId; 2],
        basis: &Basis,
        secrets: impl FnOnce(&Basis) -> [Zeroizing<Poly>; 2],
        sampler: &mut Sampler,
    ) -> Result<Self> {
        let (ring, shape) = (chain.ring(), chain.key_shape(basis)?);
        let basis = chain.key_basis(shape)?;
        let (words, specials) = basis.split_at(shape.words);
        let [source, target] = secrets(&basis);
        let digits = words.chunks(shape.digit).map(|digit| {
            let message = Zeroizing::new(Poly::build(ring, &digit.iter().collect(), |prime| {
                ring.weighted_sum(prime, &[(source.row(prime), prime.product(specials))])
            }));
            SeededSample::new(&target, Some(&message), sampler)
        });
        let (chain, digits) = (chain.clone(), digits.collect());
        Ok(Self {
            chain,
            from,
            to,
            shape,
            digits,
        })
    }

    /// How the key splits its modulus.
    pub fn shape(&self) -> KeyShape {
        self.shape
    }

    /// The ciphertext under the other secret, at the same modulus.
    pub fn switch(&self, ciphertext: &Ciphertext) -> Result<Ciphertext> {
        let [body, mask] = self.accept(ciphertext)?.linear_parts()?;
        self.switch_poly(mask, &[body], body.basis(), None)
    }

    pub(super) fn chain(&self) -> &Chain {
        &self.chain
    }

    pub(super) fn accept<'a>(&self, ciphertext: &'a Ciphertext) -> Result<&'a Ciphertext> {
        self.from.check(ciphertext.key()).map(|()| ciphertext)
    }

    /// Whether one decomposition into digits serves both keys.
    pub(super) fn shares_digits_with(&self, other: &Self) -> bool {
        (self.shape.specials, self.shape.digit) == (other.shape.specials, other.shape.digit)
    }

    /// The words at which `poly` is switched, once the key is found to reach them.
    pub(super) fn words_for(&self, poly: &Poly) -> Result<Basis> {
        self.chain.check_message(poly)?;
        let words = self.chain.words_covering(poly.basis());
        if words.len() > self.shape.words {
            let key_bits = self.chain.primes().prefix(self.shape.words).bits();
            return Err(Error::KeyTooSmall {
                bits: poly.basis().bits(),
                key_bits,
            });
        }
        Ok(words)
    }

    pub(super) fn samples(&self) -> &[SeededSample] {
        &self.digits
    }

    /// `kept` plus the switch of `poly`, rounded once to `to` and then mapped by `then`. The
    /// product with the key is consumed row by row.
    pub(super) fn switch_poly(
        &self,
        poly: &Poly,
        kept: &[&Poly],
        to: &Basis,
        then: Option<&Automorphism>,
    ) -> Result<Ciphertext> {
        let words = self.words_for(poly)?;
        Ok(self.sum(&[], Some(&Digits::new(self, poly, &words)), kept, to, then))
    }

    /// Adds products with the key to the parts that needed no switch, and rounds once to `to`.
    pub(super) fn sum(
        &self,
        raised: &[[Poly; 2]],
        streamed: Option<&dyn Streamed<2>>,
        kept: &[&Poly],
        to: &Basis,
        then: Option<&Automorphism>,
    ) -> Ciphertext {
        let terms = [0, 1].map(|part| {
            let polys = raised
                .iter()
                .map(|pair| &pair[part])
                .chain(kept.get(part).copied());
            polys.map(Term::new).collect::<Vec<_>>()
        });
        let parts = switch_each(
            self.chain.ring(),
            [&terms[0], &terms[1]],
            streamed,
            to,
            then,
        );
        Ciphertext::from_parts(self.to, parts.into())
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&(self.from, self.to, self.shape))?;
        self.digits
            .iter()
            .try_for_each(|sample| sample.write(writer))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        let (from, to, shape): (KeyId, KeyId, KeyShape) = reader.metadata()?;
        let basis = chain.key_basis(shape)?;
        let digits = (0..shape.digits()).map(|_| SeededSample::read(reader, chain.ring(), &basis));
        let (chain, digits) = (chain.clone(), digits.collect::<Result<_>>()?);
        Ok(Self {
            chain,
            from,
            to,
            shape,
            digits,
        })
    }
}
