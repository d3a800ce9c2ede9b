//! Products of ciphertexts as torus points, whatever their moduli: BFV's multiplication.

use super::{Ciphertext, RelinearizationKey};
use crate::ring::{Basis, Term, switch_each, switch_modulus, torus_tensor};
use crate::{Error, Result};

/// (ciphertext, factor) stands for round(factor) times the phase on the torus.
pub type Addend<'a> = (&'a Ciphertext, f64);

impl Ciphertext {
    /// Three parts modulo Q·P, whose torus phase is the product of the two phases, each taken as a
    /// real with the parts nearest to zero. This ciphertext is first rounded to Q, which must
    /// divide both moduli, and the other to P, which must be prime to Q.
    pub fn tensor(&self, other: &Self, q: &Basis, p: &Basis) -> Result<Self> {
        self.check_beside(other)?;
        self.check_divisor(q)?;
        other.check_divisor(q)?;
        self.ring().check_modulus(p)?;
        if p.iter().any(|prime| q.contains(prime)) {
            return Err(Error::Mismatch("a product needs two coprime moduli"));
        }
        let ([b, a], [d, c]) = (self.linear_parts()?, other.linear_parts()?);
        let parts = (self.ring()).among_workers(q.len(), || torus_tensor([b, a, d, c], [q, p]));
        Ok(Self::from_parts(self.key(), parts))
    }

    /// The sum of at least one addend of two or three parts, rounded once to `to`.
    pub fn sum(addends: &[Addend], to: &Basis) -> Result<Self> {
        let (first, mut terms) = terms_by_part(addends, to)?;
        terms.retain(|part| !part.is_empty());
        let parts = switch_each(first.ring(), &terms, None, to, None);
        Ok(Self::from_parts(first.key(), parts))
    }

    fn check_beside(&self, other: &Self) -> Result<()> {
        if self.ring().degree() != other.ring().degree() {
            return Err(Error::Mismatch("their rings differ"));
        }
        self.key().check(other.key())
    }
}

impl RelinearizationKey {
    /// The same sum in two parts. Only the coefficient of s² is rounded on its way to the key: the
    /// others wait for the rounding that ends the key switch.
    pub fn relinearize_sum(&self, addends: &[Addend], to: &Basis) -> Result<Ciphertext> {
        let (first, mut terms) = terms_by_part(addends, to)?;
        let squares = terms.pop().filter(|squares| !squares.is_empty());
        let squares = squares.ok_or(Error::Mismatch("only a product can be relinearised"))?;
        let key = self.switching();
        key.accept(first)?;
        let square = switch_modulus(&squares, &key.chain().words_covering(to), None);
        let (words, rest) = (key.words_for(&square)?, [terms.remove(0), terms.remove(0)]);
        Ok((key.switch_polys(vec![(&square, rest)], &words, to, None)).remove(0))
    }
}

/// The first ciphertext, and the terms of 1, s and s².
fn terms_by_part<'a>(
    addends: &[Addend<'a>],
    to: &Basis,
) -> Result<(&'a Ciphertext, Vec<Vec<Term<'a>>>)> {
    let first = addends.first().ok_or(super::ciphertext::NO_TERMS)?.0;
    first.ring().check_modulus(to)?;
    let mut terms = vec![Vec::new(); 3];
    for &(ciphertext, factor) in addends {
        first.check_beside(ciphertext)?;
        super::ciphertext::check_factor(factor)?;
        for (terms, part) in terms.iter_mut().zip(ciphertext.parts()) {
            terms.push(Term::scaled(part, part.basis(), factor));
        }
    }
    Ok((first, terms))
}
