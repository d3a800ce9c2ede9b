//! Hybrid key switching (Han and Ki).
//!
//! A polynomial c modulo Q is cut into digits, its residues modulo groups of words. For digit j,
//! the key encrypts P·s′ modulo that digit's words and zero modulo the rest, where P is the product
//! of the special primes. Σ digit·key then has phase P·c·s′ modulo P·Q: the torus point c·s′/Q.

use zeroize::Zeroizing;

use super::{Ciphertext, KeyId, SecretKey, SeededSample};
use crate::backend::Row;
use crate::envelope::{Reader, Writer};
use crate::ring::{Automorphism, Basis, Conversion, Poly, Term, switch_modulus};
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
        Ok(self.finish(&[self.raise(mask)?], &[body], body.basis(), None))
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

    pub(super) fn raise(&self, poly: &Poly) -> Result<[Poly; 2]> {
        Ok(Self::raise_with_each(&[self], poly)?.remove(0))
    }

    /// For each of some keys that share digits, (b, a) modulo P·Q with the torus phase `poly`·s′/Q.
    pub(super) fn raise_with_each(keys: &[&Self], poly: &Poly) -> Result<Vec<[Poly; 2]>> {
        let Self { chain, shape, .. } = keys[0];
        chain.check_message(poly)?;
        let (ring, words) = (chain.ring(), chain.words_covering(poly.basis()));
        if let Some(key) = keys.iter().find(|key| key.shape.words < words.len()) {
            let key_bits = chain.primes().prefix(key.shape.words).bits();
            return Err(Error::KeyTooSmall {
                bits: poly.basis().bits(),
                key_bits,
            });
        }
        let lifted =
            (*poly.basis() != words).then(|| switch_modulus(&[Term::new(poly)], &words, None));
        let poly = lifted.as_ref().unwrap_or(poly);
        let raised: Basis = words.iter().chain(&*chain.specials(*shape)).collect();
        let digits: Vec<_> = (words.chunks(shape.digit))
            .map(|own| {
                (
                    own,
                    Conversion::new(ring, own, |prime| vec![(poly.row(prime), 1)]),
                )
            })
            .collect();

        // Each prime's rows go from conversion to key product while they are in cache.
        let rows: Vec<Vec<[Row; 2]>> = ring.map_row_groups(raised.len(), |group| {
            let primes = &raised[group];
            let mut converted: Vec<_> = (digits.iter())
                .map(|(own, digit)| {
                    let others = primes.iter().filter(|prime| !own.contains(prime));
                    digit.convert(others.map(|prime| (prime, 1))).into_iter()
                })
                .collect();
            let products = primes.iter().map(|prime| {
                let extended: Vec<Option<Row>> = (digits.iter().zip(&mut converted))
                    .map(|((own, _), rows)| {
                        let mut row = (!own.contains(prime)).then(|| rows.next())??;
                        ring.path().forward(prime, &mut row);
                        Some(row)
                    })
                    .collect();
                let product = |key: &&Self| {
                    let terms = extended.iter().zip(&key.digits).map(|(row, sample)| {
                        let row = row.as_deref().unwrap_or_else(|| poly.row(prime));
                        [row, sample.body.row(prime), sample.mask.row(prime)]
                    });
                    ring.pair_products(prime, &terms.collect::<Vec<_>>())
                };
                keys.iter().map(product).collect()
            });
            products.collect()
        });
        let mut rows: Vec<_> = rows.into_iter().map(Vec::into_iter).collect();
        let next_key = |_| Poly::transpose(ring, &raised, rows.iter_mut().flat_map(Iterator::next));
        Ok(keys.iter().map(next_key).collect())
    }

    /// Adds raised products to the parts that needed no switch, and rounds once to `to`.
    pub(super) fn finish(
        &self,
        raised: &[[Poly; 2]],
        kept: &[&Poly],
        to: &Basis,
        then: Option<&Automorphism>,
    ) -> Ciphertext {
        let part = |i: usize| {
            let polys = raised
                .iter()
                .map(|pair| &pair[i])
                .chain(kept.get(i).copied());
            switch_modulus(&polys.map(Term::new).collect::<Vec<_>>(), to, then)
        };
        Ciphertext::from_parts(self.to, vec![part(0), part(1)])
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
