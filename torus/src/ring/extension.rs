//! Tensor products on the torus (Kim, Polyakov and Zucca).
//!
//! Torus points have no product, but their representatives do. One factor is written over a
//! modulus Q and the other over a coprime P, so the product of the numerators is needed only modulo
//! Q·P: each factor is extended to the other's primes, and nothing overflows.

use super::{Basis, Conversion, Poly, Prime, Ring};
use crate::backend::Row;

/// The numerator nearest to zero of a torus point, ready to be reduced modulo any prime.
struct Extension<'a> {
    ring: &'a Ring,
    own: &'a [Prime],
    /// The numerator modulo its own primes, if it did not have to be rounded.
    evaluations: Option<&'a Poly>,
    conversion: Conversion<'a>,
}

/// (Q/q)⁻¹ modulo a prime q of Q.
fn cofactor_inverse(modulus: &[Prime], prime: &Prime) -> u64 {
    prime.invert(cofactor(modulus, prime))
}

fn cofactor(modulus: &[Prime], prime: &Prime) -> u64 {
    prime.product(modulus.iter().filter(|other| *other != prime))
}

impl<'a> Extension<'a> {
    /// x/Q over the denominator `onto`, which is Q or lacks one of its primes. `twin` may be the
    /// same point over Q, whose inverse transforms then serve again.
    fn new(poly: &'a Poly, onto: &'a Basis, twin: Option<&Self>) -> Self {
        let (ring, from) = (poly.ring(), poly.basis());
        // x/Q = Σ aᵢ/qᵢ modulo 1. Over P, a term is whole if qᵢ divides P, and leaves the fraction
        // [aᵢ·P mod qᵢ]/qᵢ otherwise.
        let numerators = ring.map_rows(from.len(), |i| {
            let prime = &from[i];
            let factor = if onto.contains(prime) {
                1
            } else {
                prime.product(onto.iter())
            };
            match twin {
                Some(twin) => ring.weighted_sum(prime, &[(twin.conversion.prepared(i), factor)]),
                None => Conversion::prepare(ring, from, prime, &[(poly.row(prime), factor)]),
            }
        });
        let numerators = if from == onto {
            numerators
        } else {
            Self::rounded(ring, from, numerators, onto)
        };
        Self {
            ring,
            own: onto,
            evaluations: (from == onto).then_some(poly),
            conversion: Conversion::new(ring, onto, numerators),
        }
    }

    /// The partial fractions of the nearest multiple of 1/P. Rounding subtracts the sum r/D of the
    /// fractions left, which is −r·D⁻¹ modulo P. All of it stays in the coefficients.
    fn rounded(ring: &Ring, from: &Basis, numerators: Vec<Row>, onto: &Basis) -> Vec<Row> {
        let (whole, left): (Vec<_>, Vec<_>) =
            (from.iter().zip(numerators)).partition(|(prime, _)| onto.contains(prime));
        let (dropped, left): (Vec<&Prime>, _) = left.into_iter().unzip();
        let dropped = Basis::from_iter(dropped);
        let remainder = Conversion::new(ring, &dropped, left);
        ring.map_row_groups(onto.len(), |group| {
            let targets = onto[group.clone()].iter().map(|prime| {
                let inverse = prime.invert(prime.product(dropped.iter()));
                let factor = prime.mul(inverse, cofactor_inverse(onto, prime));
                (prime, prime.neg(factor))
            });
            let rows = onto[group.clone()].iter().zip(remainder.convert(targets));
            let with_whole =
                |(prime, row): (&Prime, Row)| match whole.iter().find(|(own, _)| *own == prime) {
                    Some((_, whole)) => ring.weighted_sum(prime, &[(&row, 1), (whole, 1)]),
                    None => row,
                };
            rows.map(with_whole).collect()
        })
    }

    /// The evaluations modulo each of a few primes in turn, or `None` where the polynomial has them.
    fn rows<'b>(&'b self, primes: &'b [Prime]) -> impl Iterator<Item = Option<Row>> + 'b {
        let others = primes.iter().filter(|prime| !self.own.contains(prime));
        let mut converted = (self.conversion.convert(others.map(|prime| (prime, 1)))).into_iter();
        primes.iter().map(move |prime| {
            let mut row = match self.own.iter().position(|own| own == prime) {
                None => converted.next()?,
                Some(_) if self.evaluations.is_some() => return None,
                Some(i) => {
                    let term = (self.conversion.prepared(i), cofactor(self.own, prime));
                    self.ring.weighted_sum(prime, &[term])
                }
            };
            self.ring.path.forward(prime, &mut row);
            Some(row)
        })
    }
}

/// (b + a·S)(d + c·S) modulo Q·P as the coefficients of 1, S and S², with (b, a) written over Q and
/// (d, c) over P. Q must divide the factors' moduli, and be prime to P.
pub(crate) fn torus_tensor([b, a, d, c]: [&Poly; 4], [q, p]: [&Basis; 2]) -> Vec<Poly> {
    let (ring, both) = (b.ring(), q.iter().chain(p.iter()).collect::<Basis>());
    let [first, second] = [(b, d), (a, c)].map(|(left, right)| {
        let square = std::ptr::eq(left, right) && left.basis() == q;
        let left = Extension::new(left, q, None);
        let right = Extension::new(right, p, square.then_some(&left));
        (left, right)
    });
    let factors = [first.0, second.0, first.1, second.1];
    let rows = ring.map_row_groups(both.len(), |group| {
        let primes = &both[group];
        let mut rows = factors.each_ref().map(|factor| factor.rows(primes));
        let at_prime = |prime| {
            let made = rows.each_mut().map(|rows| rows.next().flatten());
            let term = std::array::from_fn(|i| match &made[i] {
                Some(row) => &**row,
                None => [b, a, d, c][i].row(prime),
            });
            ring.rows(|outs| ring.path.tensor_products(prime, outs, &[term]))
        };
        primes.iter().map(at_prime).collect()
    });
    Poly::transpose(ring, &both, rows)
}
