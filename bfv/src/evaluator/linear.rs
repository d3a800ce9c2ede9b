//! Sums, and products with what is public.

use std::borrow::Cow;

use super::Evaluator;
use crate::ledger::Ledger;
use crate::matrix::Matrix;
use crate::{Engine, Error, Plaintext, Result, Value};

/// Splits multiples into the ledger's part and the engine's, with each factor nearest to zero.
#[allow(clippy::type_complexity)]
pub(super) fn multiples<'a, E: Engine>(
    terms: &[(&'a Value<E>, i64)],
) -> (Vec<(Ledger, f64)>, Vec<(&'a E::Data, i64)>) {
    let split = |&(x, factor): &(&'a Value<E>, i64)| {
        let t = x.ledger.modulus as i64;
        let factor = (factor.rem_euclid(t) + t / 2) % t - t / 2;
        ((x.ledger, factor.abs() as f64), (&x.data, factor))
    };
    terms.iter().map(split).unzip()
}

impl<E: Engine> Evaluator<E> {
    /// x + y.
    pub fn add(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.linear_combination(&[(x, 1), (y, 1)])
    }

    /// x − y.
    pub fn sub(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.linear_combination(&[(x, 1), (y, -1)])
    }

    /// −x.
    pub fn negate(&self, x: &Value<E>) -> Result<Value<E>> {
        self.mul_constant(x, -1)
    }

    /// x·factor. It takes as many bits of budget as the factor has, modulo t.
    pub fn mul_constant(&self, x: &Value<E>, factor: i64) -> Result<Value<E>> {
        self.linear_combination(&[(x, factor)])
    }

    /// Σ x·factor over at least one term, in one pass.
    pub fn linear_combination(&self, terms: &[(&Value<E>, i64)]) -> Result<Value<E>> {
        self.sum(terms, None)
    }

    /// The same at so many words, or else at the fewest that fit.
    pub(crate) fn sum(&self, terms: &[(&Value<E>, i64)], words: Option<usize>) -> Result<Value<E>> {
        let operands = terms.iter().map(|term| term.0);
        self.accept(operands.clone())?;
        let (ledgers, data) = multiples(terms);
        let ledger = self.parameters.rules().sum(&ledgers, words);
        self.result(operands, ledger, || self.engine.sum(&data, ledger.words))
    }

    /// x at the fewest words that hold `bits`, if that is fewer than it has. A smaller modulus
    /// saves time and space, and caps the budget.
    pub fn switch_modulus(&self, x: &Value<E>, bits: f64) -> Result<Value<E>> {
        if bits.is_nan() {
            return Err(Error::Invalid("a modulus's size is not a number".into()));
        }
        let x = self.settled(x)?;
        let words = self.parameters.modulus().prefix_of_bits(bits).len();
        self.at_words(&x, words.min(x.ledger.words))
            .map(Cow::into_owned)
    }

    /// x at the smallest modulus that still decrypts, for sending back.
    pub fn compact(&self, x: &Value<E>) -> Result<Value<E>> {
        let (x, rules) = (self.settled(x)?, self.parameters.rules());
        let decrypts = |&words: &usize| rules.sum(&[(x.ledger, 1.0)], Some(words)).budget() > 0.0;
        let words = (1..x.ledger.words).find(decrypts);
        self.at_words(&x, words.unwrap_or(x.ledger.words))
            .map(Cow::into_owned)
    }

    pub(crate) fn at_words<'a>(&self, x: &'a Value<E>, words: usize) -> Result<Cow<'a, Value<E>>> {
        Ok(match x.ledger.words == words {
            true => Cow::Borrowed(x),
            false => Cow::Owned(self.sum(&[(x, 1)], Some(words))?),
        })
    }

    /// x + constant, modulo t: in every slot, or in the constant coefficient.
    pub fn add_constant(&self, x: &Value<E>, constant: i64) -> Result<Value<E>> {
        let (t, ledger) = (x.ledger.modulus, self.plus_plaintext(x)?);
        let constant = constant.rem_euclid(t as i64) as u64;
        self.result([x], ledger, || {
            self.engine.add_constant(&x.data, constant, t)
        })
    }

    /// x + plain.
    pub fn add_plain(&self, x: &Value<E>, plain: &Plaintext) -> Result<Value<E>> {
        let ledger = self.plus_plaintext(x)?;
        self.accept_plain(x, plain)?;
        self.result([x], ledger, || self.engine.add_plain(&x.data, plain))
    }

    fn plus_plaintext(&self, x: &Value<E>) -> Result<Ledger> {
        Ok((self.parameters.rules()).plus_plaintext(self.accept([x])?.ledger))
    }

    /// x·plain. With zeros and ones, this masks slots.
    pub fn mul_plain(&self, x: &Value<E>, plain: &Plaintext) -> Result<Value<E>> {
        self.plain_products(&[(x, plain)])
    }

    /// Σ x·plain over at least one term, in one pass.
    pub fn plain_products(&self, terms: &[(&Value<E>, &Plaintext)]) -> Result<Value<E>> {
        let operands = terms.iter().map(|term| term.0);
        let words = self.accept(operands.clone())?.ledger.words;
        let words = operands.clone().fold(words, |w, x| w.min(x.ledger.words));
        let matched = terms.iter().map(|&(x, plain)| {
            self.accept_plain(x, plain)?;
            let x = self.at_words(&*self.settled(x)?, words)?.into_owned();
            Ok((x, plain))
        });
        let terms = matched.collect::<Result<Vec<_>>>()?;
        let (ledgers, data): (Vec<_>, Vec<_>) = (terms.iter())
            .map(|(x, plain)| ((x.ledger, plain.norm()), (&x.data, *plain)))
            .unzip();
        let ledger = self.parameters.rules().sum(&ledgers, None);
        self.result(operands, ledger, || {
            let sum = self.engine.plain_products(&data)?;
            match ledger.words < words {
                true => self.engine.sum(&[(&sum, 1)], ledger.words),
                false => Ok(sum),
            }
        })
    }

    fn accept_plain(&self, x: &Value<E>, plain: &Plaintext) -> Result<()> {
        self.parameters.check_same(&plain.parameters)?;
        x.encoding.check(plain.encoding())
    }

    /// The matrix times a settled x, at so many words or else at the fewest that fit.
    pub(crate) fn transform(
        &self,
        x: &Value<E>,
        matrix: &Matrix,
        words: Option<usize>,
    ) -> Result<Value<E>> {
        let ledger = (self.parameters.rules()).transformed(x.ledger, matrix, words);
        self.result([x], ledger, || {
            (self.engine).transform(&x.data, matrix, [x.ledger.words, ledger.words])
        })
    }
}
