//! Hybrid key switching (Han and Ki).
//!
//! A polynomial c modulo Q is cut into digits, its residues modulo groups of words. For digit j,
//! the key encrypts P·s′ modulo that digit's words and zero modulo the rest, where P is the product
//! of the special primes. Σ digit·key then has phase P·c·s′ modulo P·Q: the torus point c·s′/Q.

use rayon::prelude::*;
use zeroize::Zeroizing;

use super::digits::KeyProducts;
use super::{Ciphertext, KeyId, SecretKey, SeededSample};
use crate::backend::KeyRow;
use crate::envelope::{Reader, Writer};
use crate::ring::{Automorphism, Basis, Poly, Prime, Streamed, Term, switch_each};
use crate::{Chain, Error, KeyShape, Result, Sampler};

/// Turns a ciphertext under one secret into one under another of the same ring.
#[derive(Clone, Debug)]
pub struct SwitchingKey {
    chain: Chain,
    from: KeyId,
    to: KeyId,
    shape: KeyShape,
    digits: Vec<SeededSample>,
    /// The uniform halves, unless the key is too large to stay in cache.
    masks: Vec<Poly>,
}

/// Past this size a key comes from main memory, and expanding its seeds is as quick as reading.
const MAX_HELD_BYTES: usize = 12 << 20;
/// Larger rings have many keys in use, which evict each other whatever their size.
const MAX_HELD_LOG_DEGREE: u32 = 14;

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
    pub(crate) fn between(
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
        Ok(Self::assemble(chain, [from, to], shape, digits.collect()))
    }

    fn assemble(
        chain: &Chain,
        [from, to]: [KeyId; 2],
        shape: KeyShape,
        digits: Vec<SeededSample>,
    ) -> Self {
        let rows = 2 * digits.len() * (shape.words + shape.specials);
        let held = rows * chain.ring().degree() * size_of::<u64>() <= MAX_HELD_BYTES
            && chain.ring().log_degree() <= MAX_HELD_LOG_DEGREE;
        Self {
            chain: chain.clone(),
            from,
            to,
            shape,
            masks: (digits.iter().filter(|_| held).map(SeededSample::mask)).collect(),
            digits,
        }
    }

    /// How the key splits its modulus.
    pub fn shape(&self) -> KeyShape {
        self.shape
    }

    /// The ciphertext under the other secret, at the same modulus.
    pub fn switch(&self, ciphertext: &Ciphertext) -> Result<Ciphertext> {
        let [body, mask] = self.accept(ciphertext)?.linear_parts()?;
        let words = self.words_for(mask)?;
        Ok((self.switch_pairs(&[[body, mask]], &words, body.basis(), None)).remove(0))
    }

    pub(crate) fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The secrets that it switches from and to.
    pub(super) fn ends(&self) -> [KeyId; 2] {
        [self.from, self.to]
    }

    pub(super) fn accept<'a>(&self, ciphertext: &'a Ciphertext) -> Result<&'a Ciphertext> {
        self.from.check(ciphertext.key()).map(|()| ciphertext)
    }

    /// Whether one decomposition into digits serves both keys.
    pub(super) fn shares_digits_with(&self, other: &Self) -> bool {
        self.shape.splits_like(other.shape)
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

    /// The same for ciphertexts that must share this key and one modulus, if there are any.
    pub(super) fn words_for_batch(&self, batch: &[&Ciphertext]) -> Result<Option<Basis>> {
        let Some(first) = batch.first() else {
            return Ok(None);
        };
        let words = self.words_for(&self.accept(first)?.parts()[0])?;
        batch.iter().try_for_each(|x| first.check_operand(x))?;
        Ok(Some(words))
    }

    /// The modulus of a product with this key: `words`, then the special primes.
    pub(super) fn raised(&self, words: &Basis) -> Basis {
        words
            .iter()
            .chain(&*self.chain.specials(self.shape))
            .collect()
    }

    /// The key's first `digits` samples modulo one prime.
    pub(super) fn rows(&self, prime: &Prime, digits: usize) -> Vec<KeyRow<'_>> {
        let row = |j: usize| self.digits[j].row(prime, self.masks.get(j));
        (0..digits).map(row).collect()
    }

    /// Switches pairs (b, a) whose phase is under the source secret. See [`Self::switch_polys`].
    pub(crate) fn switch_pairs(
        &self,
        pairs: &[[&Poly; 2]],
        words: &Basis,
        to: &Basis,
        then: Option<&Automorphism>,
    ) -> Vec<Ciphertext> {
        let inputs = pairs
            .iter()
            .map(|[b, a]| (*a, [vec![Term::new(b)], Vec::new()]));
        self.switch_polys(inputs.collect(), words, to, then)
    }

    /// For each input (polynomial, terms of a body and a mask): the terms plus the switch of the
    /// polynomial at `words`, rounded once to `to` and then mapped by `then`. The inputs share one
    /// read of the key, and the products with it are consumed row by row.
    pub(super) fn switch_polys(
        &self,
        inputs: Vec<(&Poly, [Vec<Term>; 2])>,
        words: &Basis,
        to: &Basis,
        then: Option<&Automorphism>,
    ) -> Vec<Ciphertext> {
        let (polys, sums): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        let switch = |(polys, sums): (&[&Poly], &[[Vec<Term>; 2]])| {
            let products = KeyProducts::new(self, polys, words);
            self.finish(sums.as_flattened(), Some(&products), to, then)
        };
        let threads = rayon::current_num_threads();
        if threads == 1 || !polys.len().is_multiple_of(threads) {
            return (self.chain.ring()).among_workers(words.len(), || switch((&polys, &sums)));
        }
        // Threads with equal shares of the inputs never wait for each other. They go through the
        // key side by side.
        let share = polys.len() / threads;
        let shares = polys.par_chunks(share).zip(sums.par_chunks(share));
        shares.flat_map_iter(switch).collect()
    }

    /// Adds whole products with the key to a body, rounds once to `to` and then maps by `then`.
    pub(super) fn sum(
        &self,
        raised: &[[Poly; 2]],
        body: &Poly,
        to: &Basis,
        then: Option<&Automorphism>,
    ) -> Ciphertext {
        let mut sums: [Vec<_>; 2] =
            [0, 1].map(|part| raised.iter().map(|pair| Term::new(&pair[part])).collect());
        sums[0].push(Term::new(body));
        self.finish(&sums, None, to, then).remove(0)
    }

    /// Rounds sums, each with its share of a streamed term, and pairs them into ciphertexts.
    pub(super) fn finish(
        &self,
        sums: &[Vec<Term>],
        streamed: Option<&dyn Streamed>,
        to: &Basis,
        then: Option<&Automorphism>,
    ) -> Vec<Ciphertext> {
        let parts = Poly::in_pairs(switch_each(self.chain.ring(), sums, streamed, to, then));
        let ciphertext = |pair: [Poly; 2]| Ciphertext::from_parts(self.to, pair.into());
        parts.into_iter().map(ciphertext).collect()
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
        let digits = digits.collect::<Result<_>>()?;
        Ok(Self::assemble(chain, [from, to], shape, digits))
    }
}
