//! Modulus switching: sums on the torus, rounded once.
//!
//! A polynomial x modulo Q is the torus point x/Q. Rescaling by any ratio, the division that ends
//! a key switch, both at once, and linear combinations across levels are all this one operation.

use super::{Automorphism, Basis, Conversion, Poly, Prime};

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

/// The sum of at least one term, rounded to the nearest multiple of 1/Q for the modulus `to`, and
/// then mapped by `then` while each row is still in cache.
pub fn switch_modulus(terms: &[Term], to: &Basis, then: Option<&Automorphism>) -> Poly {
    let ring = terms[0].poly.ring();
    let all_primes = terms.iter().flat_map(|term| term.basis.iter());
    let common: Basis = to.iter().chain(all_primes).collect();
    // The numerator over the common denominator, times `factor`, modulo one prime.
    let numerator = |prime: &Prime, factor: u64| -> Vec<(&[u64], u64)> {
        let present = terms.iter().filter(|term| term.basis.contains(prime));
        let weighted = present.map(|term| {
            let weight = prime.mul(prime.product(common.without(&term.basis)), factor);
            (
                term.poly.row(prime),
                prime.mul(prime.reduce_real(term.factor), weight),
            )
        });
        weighted.collect()
    };

    // round(x/D) = (x − [x mod D])/D, where D is the product of the dropped primes.
    let dropped = &common[to.len()..];
    let remainder = Conversion::new(ring, dropped, |prime| numerator(prime, 1));
    let rows = ring.map_row_groups(to.len(), |group| {
        let inverses = to[group].iter().map(|q| (q, q.invert(q.product(dropped))));
        let inverses: Vec<(&Prime, u64)> = inverses.collect();
        let corrections = remainder.convert(inverses.iter().map(|&(q, x)| (q, q.neg(x))));
        let quotients = inverses
            .iter()
            .zip(corrections)
            .map(|(&(prime, inverse), mut row)| {
                ring.path.forward(prime, &mut row);
                let mut sum = numerator(prime, inverse);
                sum.push((&row, 1));
                let quotient = ring.weighted_sum(prime, &sum);
                if let Some(automorphism) = then {
                    ring.path.permute(&mut row, &quotient, automorphism);
                    row
                } else {
                    quotient
                }
            });
        quotients.collect()
    });
    Poly::from_rows(ring, to, rows)
}
