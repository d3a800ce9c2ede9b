//! RLWE ciphertexts, and the arithmetic on them that needs no key.

use super::{KeyId, SeededSample};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Poly, Ring, Term, switch_each};
use crate::{Error, Result, Seed};

/// (ciphertext, Q, factor) stands for round(factor)·phase/Q on the torus. Q must divide the
/// ciphertext's modulus.
pub type Multiple<'a> = (&'a Ciphertext, &'a Basis, f64);

/// The coefficients of 1 and s in the phase, and of s² after a product.
#[derive(Clone, Debug)]
pub struct Ciphertext {
    key: KeyId,
    parts: Vec<Poly>,
    /// Stands for the second part, until an operation changes it.
    seed: Option<Seed>,
}

impl Ciphertext {
    pub(super) fn from_parts(key: KeyId, parts: Vec<Poly>) -> Self {
        Self {
            key,
            parts,
            seed: None,
        }
    }

    pub(super) fn from_sample(key: KeyId, sample: SeededSample) -> Self {
        let mask = sample.mask();
        let (parts, seed) = (vec![sample.body, mask], Some(sample.seed));
        Self { key, parts, seed }
    }

    /// The name of the secret key that decrypts this.
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// Two polynomials, or three after a product.
    pub fn parts(&self) -> &[Poly] {
        &self.parts
    }

    /// The ring.
    pub fn ring(&self) -> &Ring {
        self.parts[0].ring()
    }

    /// The modulus.
    pub fn basis(&self) -> &Basis {
        self.parts[0].basis()
    }

    /// (b, a), or an error if this is a product that was not relinearised.
    pub(crate) fn linear_parts(&self) -> Result<[&Poly; 2]> {
        match &self.parts[..] {
            [body, mask] => Ok([body, mask]),
            _ => Err(Error::Mismatch("a product must be relinearised first")),
        }
    }

    pub(super) fn check_divisor(&self, basis: &Basis) -> Result<()> {
        if basis.is_empty() || basis.without(self.basis()).next().is_some() {
            return Err(Error::Mismatch(
                "a modulus does not divide the ciphertext's",
            ));
        }
        Ok(())
    }

    fn check_plain(&self, poly: &Poly) -> Result<()> {
        if poly.ring().degree() != self.ring().degree() || poly.basis() != self.basis() {
            return Err(Error::Mismatch("their rings or moduli differ"));
        }
        Ok(())
    }

    pub(super) fn check_operand(&self, other: &Self) -> Result<()> {
        self.key.check(other.key)?;
        self.check_plain(&other.parts[0])
    }

    fn map(&self, map: impl Fn(&Poly) -> Poly) -> Self {
        Self::from_parts(self.key, self.parts.iter().map(map).collect())
    }

    fn with_body(&self, body: Poly) -> Self {
        let parts = [body].into_iter().chain(self.parts[1..].iter().cloned());
        Self::from_parts(self.key, parts.collect())
    }

    /// The sum of the phases.
    pub fn add(&self, other: &Self) -> Result<Self> {
        self.zip(other, |x, y| x + y, Poly::clone)
    }

    /// The difference of the phases.
    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.zip(other, |x, y| x - y, |y| y.mul_integer(-1.0))
    }

    fn zip(
        &self,
        other: &Self,
        both: impl Fn(&Poly, &Poly) -> Poly,
        only_other: impl Fn(&Poly) -> Poly,
    ) -> Result<Self> {
        self.check_operand(other)?;
        let parts = (0..3).filter_map(|i| match (self.parts.get(i), other.parts.get(i)) {
            (Some(x), Some(y)) => Some(both(x, y)),
            (x, y) => x.cloned().or(y.map(&only_other)),
        });
        Ok(Self::from_parts(self.key, parts.collect()))
    }

    /// Adds a polynomial to the phase.
    pub fn add_plain(&self, poly: &Poly) -> Result<Self> {
        self.check_plain(poly)?;
        Ok(self.with_body(&self.parts[0] + poly))
    }

    /// Adds the integer nearest to a finite `constant` to the phase.
    pub fn add_integer(&self, constant: f64) -> Self {
        self.with_body(self.parts[0].add_integer(constant))
    }

    /// Multiplies the phase by the integer nearest to a finite `factor`.
    pub fn mul_integer(&self, factor: f64) -> Self {
        self.map(|part| part.mul_integer(factor))
    }

    /// Multiplies the phase by X^(N/2).
    pub fn mul_imaginary_unit(&self) -> Self {
        self.map(Poly::mul_imaginary_unit)
    }

    /// Σ ciphertext·polynomial.
    pub fn plain_products(terms: &[(&Self, &Poly)]) -> Result<Self> {
        let first = terms.first().ok_or(NO_TERMS)?.0;
        let polys = terms.iter().map(|&(ciphertext, poly)| {
            first.check_operand(ciphertext)?;
            first.check_plain(poly)?;
            let [body, mask] = ciphertext.linear_parts()?;
            Ok([poly, body, mask])
        });
        let parts = Poly::pair_products(&polys.collect::<Result<Vec<_>>>()?);
        Ok(Self::from_parts(first.key, parts.into()))
    }

    /// Σ x·y, as three parts that one relinearisation brings back to two.
    pub fn products(terms: &[(&Self, &Self)]) -> Result<Self> {
        let first = terms.first().ok_or(NO_TERMS)?.0;
        let polys = terms.iter().map(|&(x, y)| {
            first.check_operand(x)?;
            first.check_operand(y)?;
            let ([b, a], [d, c]) = (x.linear_parts()?, y.linear_parts()?);
            Ok([b, a, d, c])
        });
        let parts = Poly::tensor_products(&polys.collect::<Result<Vec<_>>>()?);
        Ok(Self::from_parts(first.key, parts.into()))
    }

    /// The same torus point at another modulus: the phase is scaled by the ratio of the two.
    pub fn switch_modulus(&self, to: &Basis) -> Result<Self> {
        Self::combine(&[(self, self.basis(), 1.0)], to)
    }

    /// The sum of at least one term on the torus, rounded once to the modulus `to`.
    pub fn combine(terms: &[Multiple], to: &Basis) -> Result<Self> {
        let first = terms.first().ok_or(NO_TERMS)?.0;
        first.ring().check_modulus(to)?;
        let parts = switch_each(first.ring(), &first.terms_beside(terms)?, None, to, None);
        Ok(Self::from_parts(first.key, parts))
    }

    /// The bodies and the masks of multiples that can be added to this ciphertext.
    pub(super) fn terms_beside<'a>(
        &self,
        multiples: &[Multiple<'a>],
    ) -> Result<[Vec<Term<'a>>; 2]> {
        let (mut bodies, mut masks) = (Vec::new(), Vec::new());
        for &(ciphertext, basis, factor) in multiples {
            self.key.check(ciphertext.key)?;
            ciphertext.check_divisor(basis)?;
            check_factor(factor)?;
            let [body, mask] = ciphertext.linear_parts()?;
            bodies.push(Term::scaled(body, basis, factor));
            masks.push(Term::scaled(mask, basis, factor));
        }
        Ok([bodies, masks])
    }

    /// Writes the ciphertext inside an envelope. The caller records its modulus.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&(self.parts.len(), self.seed))?;
        let stored = if self.seed.is_some() {
            1
        } else {
            self.parts.len()
        };
        self.parts[..stored]
            .iter()
            .try_for_each(|part| writer.poly(part))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, ring: &Ring, basis: &Basis) -> Result<Self> {
        let (count, seed): (usize, Option<Seed>) = reader.metadata()?;
        let parts = match (count, seed) {
            (2, Some(seed)) => vec![reader.poly(ring, basis)?, seed.expand(ring, basis)],
            (2 | 3, None) => (0..count)
                .map(|_| reader.poly(ring, basis))
                .collect::<Result<_>>()?,
            _ => return Err(Error::Corrupt("a ciphertext has the wrong number of parts")),
        };
        let key = reader.key();
        Ok(Self { key, parts, seed })
    }
}

pub(super) fn check_factor(factor: f64) -> Result<()> {
    let limit_bits = f64::MAX_EXP.into();
    (factor.is_finite().then_some(())).ok_or(Error::CoefficientTooLarge { limit_bits })
}

pub(super) const NO_TERMS: Error = Error::Mismatch("a sum needs at least one term");
