//! A polynomial cut into digits, and their products with switching keys.

use std::borrow::Cow;

use rayon::prelude::*;

use super::SwitchingKey;
use crate::backend::{Digit, KeyProduct, KeyRow, Row};
use crate::ring::{Basis, Conversion, Poly, Prime, Ring, Streamed, Term, switch_modulus};

/// The digits of c modulo Q. With a key, they give (b, a) modulo P·Q whose torus phase is c·s′/Q.
pub(super) struct Digits<'a> {
    poly: Cow<'a, Poly>,
    digits: Vec<(&'a [Prime], Conversion<'a>)>,
}

/// Every digit modulo one prime.
pub(super) struct Extended<'a> {
    poly: &'a Poly,
    prime: &'a Prime,
    /// Modulo its own primes, a digit is the polynomial itself and has no row here.
    rows: Vec<Option<Row>>,
    transformed: bool,
}

impl<'a> Digits<'a> {
    /// Rounds `poly` to `words` if it is at another modulus, and cuts it as `key` needs.
    pub fn new(key: &'a SwitchingKey, poly: &'a Poly, words: &'a Basis) -> Self {
        let (ring, width) = (key.chain().ring(), key.shape().digit);
        let poly = if poly.basis() == words {
            Cow::Borrowed(poly)
        } else {
            Cow::Owned(switch_modulus(&[Term::new(poly)], words, None))
        };
        let groups: Vec<&[Prime]> = words.chunks(width).collect();
        let prepare = |i: usize| {
            let (own, prime) = (groups[i / width], &words[i]);
            Conversion::prepare(ring, own, prime, &[(poly.row(prime), 1)])
        };
        let mut rows = ring.map_rows(words.len(), prepare).into_iter();
        let prepared = (groups.iter()).map(|own| (*own, rows.by_ref().take(own.len()).collect()));
        let conversions = Conversion::each(ring, prepared.collect());
        let digits = groups.into_iter().zip(conversions).collect();
        Self { poly, digits }
    }

    /// The digits of each polynomial.
    pub fn each(key: &'a SwitchingKey, polys: &[&'a Poly], words: &'a Basis) -> Vec<Self> {
        match polys {
            [poly] => vec![Self::new(key, poly, words)],
            _ => (polys.par_iter().map(|poly| Self::new(key, poly, words))).collect(),
        }
    }

    /// The digits modulo each of a few primes in turn.
    pub fn extend<'b>(&'b self, primes: &'b [&Prime]) -> impl Iterator<Item = Extended<'b>> {
        let convert = |(own, digit): &(&[Prime], Conversion)| {
            let others = primes.iter().filter(|prime| !own.contains(prime));
            digit.convert(others.map(|&prime| (prime, 1))).into_iter()
        };
        let mut converted: Vec<_> = self.digits.iter().map(convert).collect();
        primes.iter().map(move |prime| Extended {
            poly: &self.poly,
            prime,
            rows: (self.digits.iter().zip(&mut converted))
                .map(|((own, _), rows)| (!own.contains(prime)).then(|| rows.next())?)
                .collect(),
            transformed: false,
        })
    }

    /// The whole product with each of some keys that share these digits.
    pub fn raise(&self, keys: &[&SwitchingKey]) -> Vec<[Poly; 2]> {
        let (ring, raised) = (self.poly.ring(), keys[0].raised(self.poly.basis()));
        let rows = ring.map_row_groups(raised.len(), |group| {
            let primes: Vec<&Prime> = raised[group].iter().collect();
            let with_each_key = |mut digits| {
                let digits = std::slice::from_mut(&mut digits);
                (keys.iter().flat_map(|key| products(key, digits))).collect::<Vec<_>>()
            };
            self.extend(&primes).map(with_each_key).collect()
        });
        Poly::in_pairs(Poly::transpose(ring, &raised, rows))
    }
}

impl Extended<'_> {
    /// For a kernel that transforms them on the way.
    fn digits(&mut self) -> Vec<Digit<'_>> {
        let transformed = std::mem::replace(&mut self.transformed, true);
        let digits = self.rows.iter_mut().map(|row| match (row, transformed) {
            (Some(row), true) => Digit::Evaluations(row),
            (Some(row), false) => Digit::Coefficients(row),
            (None, _) => Digit::Evaluations(self.poly.row(self.prime)),
        });
        digits.collect()
    }

    /// Transformed now.
    pub fn evaluations(&mut self) -> Vec<&[u64]> {
        let (path, prime) = (self.poly.ring().path(), self.prime);
        let digits = self.digits().into_iter().map(|digit| match digit {
            Digit::Evaluations(row) => row,
            Digit::Coefficients(row) => {
                path.forward(prime, row);
                row
            }
        });
        digits.collect()
    }
}

/// The rows (b, a) of each input's product with one key, over one read of the key.
fn products(key: &SwitchingKey, inputs: &mut [Extended]) -> Vec<Row> {
    let (ring, prime) = (key.chain().ring(), inputs[0].prime);
    let key = key.rows(prime, inputs[0].rows.len());
    let inputs = inputs.iter_mut().map(Extended::digits).collect();
    row_products(ring, prime, &key, inputs)
}

/// The rows (b, a) of Σ digit·key row, for each input.
fn row_products(ring: &Ring, prime: &Prime, key: &[KeyRow], inputs: Vec<Vec<Digit>>) -> Vec<Row> {
    let mut outs = ring.fresh_rows(2 * inputs.len());
    let products =
        (inputs.into_iter().zip(outs.as_chunks_mut().0)).map(|(digits, outs)| KeyProduct {
            digits,
            outs: outs.each_mut().map(|row| &mut **row),
        });
    (ring.path()).key_products(prime, key, &mut products.collect::<Vec<_>>());
    outs
}

/// The products of several polynomials with one key, made row by row as they are wanted.
pub(super) struct KeyProducts<'a> {
    key: &'a SwitchingKey,
    inputs: Vec<Digits<'a>>,
    raised: Basis,
}

impl<'a> KeyProducts<'a> {
    pub fn new(key: &'a SwitchingKey, polys: &[&'a Poly], words: &'a Basis) -> Self {
        Self {
            key,
            inputs: Digits::each(key, polys, words),
            raised: key.raised(words),
        }
    }
}

impl Streamed for KeyProducts<'_> {
    fn basis(&self) -> &Basis {
        &self.raised
    }

    fn rows<'a>(&'a self, primes: &'a [&'a Prime]) -> Box<dyn Iterator<Item = Vec<Row>> + 'a> {
        let mut inputs: Vec<_> = self.inputs.iter().map(|x| x.extend(primes)).collect();
        Box::new(primes.iter().map(move |_| {
            let mut digits: Vec<_> = inputs.iter_mut().flat_map(Iterator::next).collect();
            products(self.key, &mut digits)
        }))
    }
}

/// Σ polynomial·key over keys of one shape, made row by row. It is one product with a key that has
/// the digits of them all, so the sum is reduced only once.
pub(super) struct SummedProducts<'a> {
    keys: Vec<&'a SwitchingKey>,
    inputs: Vec<Digits<'a>>,
    raised: Basis,
}

impl<'a> SummedProducts<'a> {
    pub fn new(terms: &[(&'a SwitchingKey, &'a Poly)], words: &'a Basis) -> Self {
        let (keys, polys): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        Self {
            inputs: Digits::each(keys[0], &polys, words),
            raised: keys[0].raised(words),
            keys,
        }
    }
}

impl Streamed for SummedProducts<'_> {
    fn basis(&self) -> &Basis {
        &self.raised
    }

    fn rows<'a>(&'a self, primes: &'a [&'a Prime]) -> Box<dyn Iterator<Item = Vec<Row>> + 'a> {
        let (ring, digits) = (self.keys[0].chain().ring(), self.inputs[0].digits.len());
        let mut inputs: Vec<_> = self.inputs.iter().map(|x| x.extend(primes)).collect();
        Box::new(primes.iter().map(move |prime| {
            let key: Vec<_> = (self.keys.iter().flat_map(|key| key.rows(prime, digits))).collect();
            let mut extended: Vec<_> = inputs.iter_mut().flat_map(Iterator::next).collect();
            let digits = extended.iter_mut().flat_map(Extended::digits).collect();
            row_products(ring, prime, &key, vec![digits])
        }))
    }
}
