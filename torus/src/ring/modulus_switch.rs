//! Modulus switching: sums on the torus, rounded once.
//!
//! A polynomial x modulo Q is the torus point x/Q. Rescaling by any ratio, the division that ends
//! a key switch, both at once, and linear combinations across levels are all this one operation.

use super::{Automorphism, Basis, Conversion, Poly, Prime, Ring, unzip};
use crate::backend::Row;

/// An integer multiple of the torus point x/Q.
#[derive(Clone)]
pub struct Term<'a> {
    poly: &'a Poly,
    basis: Basis,
    factor: f64,
}

impl<'a> Term<'a> {
    /// x/Q.
    pub fn new(poly: &'a Poly) -> Self {
        Self::scaled(poly, poly.basis(), 1.0)
    }

    /// round(`factor`)·x/Q, with x first reduced modulo a divisor Q of its modulus.
    pub fn scaled(poly: &'a Poly, basis: &Basis, factor: f64) -> Self {
        let basis = basis.clone();
        Self {
            poly,
            basis,
            factor,
        }
    }
}

/// A term for each of several sums, whose rows are made on demand and never all held at once.
pub(crate) trait Streamed: Sync {
    /// The terms' modulus.
    fn basis(&self) -> &Basis;
    /// The terms' rows for a few of its primes.
    fn rows<'a>(&'a self, primes: &'a [&'a Prime]) -> Box<dyn Iterator<Item = Vec<Row>> + 'a>;
}

/// The sum of at least one term, rounded to the nearest multiple of 1/Q for the modulus `to`, and
/// then mapped by `then` while each row is still in cache.
pub fn switch_modulus(terms: &[Term], to: &Basis, then: Option<&Automorphism>) -> Poly {
    switch_each(terms[0].poly.ring(), &[terms.to_vec()], None, to, then).remove(0)
}

/// The same for several sums at once, each with its share of a streamed term.
pub(crate) fn switch_each(
    ring: &Ring,
    sums: &[Vec<Term>],
    streamed: Option<&dyn Streamed>,
    to: &Basis,
    then: Option<&Automorphism>,
) -> Vec<Poly> {
    let bases = sums
        .iter()
        .flat_map(|sum| sum.iter())
        .map(|term| &term.basis);
    let bases = [to]
        .into_iter()
        .chain(bases)
        .chain(streamed.map(Streamed::basis));
    let common: Basis = bases.flat_map(|basis| basis.iter()).collect();
    let numerators = Numerators {
        sums,
        streamed,
        common,
    };

    // round(x/D) = (x − [x mod D])/D, where D is the product of the dropped primes.
    let dropped = &numerators.common[to.len()..];
    let prepared = ring.map_row_groups(dropped.len(), |group| {
        numerators.map(&dropped[group], |prime, _, terms| match terms[..] {
            [] => ring.row(|row| row.fill(0)),
            _ => Conversion::prepare(ring, dropped, prime, &terms),
        })
    });
    let prepared = unzip(prepared).into_iter().map(|rows| (dropped, rows));
    let remainders = Conversion::each(ring, prepared.collect());
    let rows = ring.map_row_groups(to.len(), |group| {
        let inverse = |prime: &Prime| prime.invert(prime.product(dropped));
        let targets = || to[group.clone()].iter().map(|q| (q, q.neg(inverse(q))));
        let mut corrections: Vec<_> = (remainders.iter())
            .map(|part| part.convert(targets()).into_iter())
            .collect();
        numerators.map(&to[group.clone()], |prime, part, mut terms| {
            let inverse = inverse(prime);
            terms
                .iter_mut()
                .for_each(|term| term.1 = prime.mul(term.1, inverse));
            // With no prime dropped, the sum is exact.
            let row = match corrections.get_mut(part).and_then(Iterator::next) {
                Some(mut row) => {
                    ring.path.forward_and_add(prime, &mut row, &terms);
                    row
                }
                None if terms.is_empty() => ring.row(|row| row.fill(0)),
                None => ring.weighted_sum(prime, &terms),
            };
            match then {
                Some(automorphism) => ring.row(|out| ring.path.permute(out, &row, automorphism)),
                None => row,
            }
        })
    });
    Poly::transpose(ring, to, rows)
}

/// Sums of torus points, over their common denominator.
struct Numerators<'a> {
    sums: &'a [Vec<Term<'a>>],
    streamed: Option<&'a dyn Streamed>,
    common: Basis,
}

impl Numerators<'_> {
    /// Maps (prime, which sum, its numerator as weighted rows), prime by prime.
    fn map(
        &self,
        primes: &[Prime],
        mut map: impl FnMut(&Prime, usize, Vec<(&[u64], u64)>) -> Row,
    ) -> Vec<Vec<Row>> {
        let streamed_at = |prime| self.streamed.filter(|terms| terms.basis().contains(prime));
        let wanted: Vec<&Prime> = primes
            .iter()
            .filter(|&prime| streamed_at(prime).is_some())
            .collect();
        let mut stream = self.streamed.map(|terms| terms.rows(&wanted));
        let rows = primes.iter().map(|prime| {
            let cofactor = |basis: &Basis| prime.product(self.common.without(basis));
            let made = streamed_at(prime)
                .and_then(|terms| Some((stream.as_mut()?.next()?, cofactor(terms.basis()))));
            let parts = (0..self.sums.len()).map(|part| {
                let present = self.sums[part]
                    .iter()
                    .filter(|term| term.basis.contains(prime));
                let held = present.map(|term| {
                    let weight = prime.mul(prime.reduce_real(term.factor), cofactor(&term.basis));
                    (term.poly.row(prime), weight)
                });
                let made = made.iter().map(|(rows, weight)| (&*rows[part], *weight));
                map(prime, part, held.chain(made).collect())
            });
            parts.collect()
        });
        rows.collect()
    }
}
