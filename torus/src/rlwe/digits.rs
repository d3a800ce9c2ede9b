//! A polynomial cut into digits, and their products with switching keys.

use std::borrow::Cow;

use super::SwitchingKey;
use crate::backend::{Digit, Row};
use crate::ring::{Basis, Conversion, Poly, Prime, Streamed, Term, switch_modulus};

/// The digits of c modulo Q. With a key, they give (b, a) modulo P·Q whose torus phase is c·s′/Q.
pub(super) struct Digits<'a> {
    key: &'a SwitchingKey,
    poly: Cow<'a, Poly>,
    /// The words, then the special primes.
    raised: Basis,
    digits: Vec<(&'a [Prime], Conversion<'a>)>,
}

impl<'a> Digits<'a> {
    /// Cuts `poly` as `key` needs, at the `words` that the key gave for it.
    pub fn new(key: &'a SwitchingKey, poly: &'a Poly, words: &'a Basis) -> Self {
        let (chain, shape) = (key.chain(), key.shape());
        let poly = if poly.basis() == words {
            Cow::Borrowed(poly)
        } else {
            Cow::Owned(switch_modulus(&[Term::new(poly)], words, None))
        };
        let (ring, groups): (_, Vec<&[Prime]>) =
            (chain.ring(), words.chunks(shape.digit).collect());
        let prepare = |i: usize| {
            let (own, prime) = (groups[i / shape.digit], &words[i]);
            Conversion::prepare(ring, own, prime, &[(poly.row(prime), 1)])
        };
        let mut rows = ring.map_rows(words.len(), prepare).into_iter();
        let digit = |own: &'a [Prime]| {
            (
                own,
                Conversion::new(ring, own, rows.by_ref().take(own.len()).collect()),
            )
        };
        let digits = groups.into_iter().map(digit).collect();
        let raised = words.iter().chain(&*chain.specials(shape)).collect();
        Self {
            key,
            poly,
            raised,
            digits,
        }
    }

    /// The whole product with each of some keys that share these digits.
    pub fn raise(&self, keys: &[&SwitchingKey]) -> Vec<[Poly; 2]> {
        let ring = self.poly.ring();
        let mut rows = ring.map_row_groups(self.raised.len(), |group| {
            let primes: Vec<&Prime> = self.raised[group].iter().collect();
            self.products(&primes, keys.to_vec())
                .map(Vec::into_iter)
                .collect()
        });
        let next_key =
            |_| Poly::transpose(ring, &self.raised, rows.iter_mut().flat_map(Iterator::next));
        keys.iter().map(next_key).collect()
    }

    /// For each prime in turn, its rows of the product with each key.
    fn products<'b>(
        &'b self,
        primes: &'b [&Prime],
        keys: Vec<&'b SwitchingKey>,
    ) -> impl Iterator<Item = Vec<[Row; 2]>> + 'b {
        let convert = |(own, digit): &(&[Prime], Conversion)| {
            let others = primes.iter().filter(|prime| !own.contains(prime));
            digit.convert(others.map(|&prime| (prime, 1))).into_iter()
        };
        let mut converted: Vec<_> = self.digits.iter().map(convert).collect();
        primes.iter().map(move |prime| {
            // Modulo its own primes, a digit is the polynomial itself.
            let mut extended: Vec<Option<Row>> = (self.digits.iter().zip(&mut converted))
                .map(|((own, _), rows)| (!own.contains(prime)).then(|| rows.next())?)
                .collect();
            let products = keys.iter().enumerate().map(|(index, key)| {
                let terms = extended.iter_mut().zip(key.samples()).map(|(row, sample)| {
                    let digit = match (row, index) {
                        (Some(row), 0) => Digit::Coefficients(row),
                        (Some(row), _) => Digit::Evaluations(row),
                        (None, _) => Digit::Evaluations(self.poly.row(prime)),
                    };
                    (digit, [sample.body.row(prime), sample.mask.row(prime)])
                });
                let (ring, mut terms) = (self.poly.ring(), terms.collect::<Vec<_>>());
                ring.rows(|outs| ring.path().key_product(prime, outs, &mut terms))
            });
            products.collect()
        })
    }
}

impl Streamed<2> for Digits<'_> {
    fn basis(&self) -> &Basis {
        &self.raised
    }

    fn rows<'a>(&'a self, primes: &'a [&'a Prime]) -> Box<dyn Iterator<Item = [Row; 2]> + 'a> {
        Box::new(self.products(primes, vec![self.key]).flatten())
    }
}
