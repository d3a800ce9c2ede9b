//! Sums and products.

use std::borrow::Cow;

use super::{Evaluator, require_levels};
use crate::value::Pending;
use crate::{Engine, Error, Plaintext, Result, Value};

/// Constants are far below this, and their products with scales stay finite.
const MAX_CONSTANT: f64 = 1e30;

impl<E: Engine> Evaluator<E> {
    /// x + y. The sum of lazy values of one level stays lazy.
    pub fn add(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.zip(x, y, E::add)
    }

    /// x − y.
    pub fn sub(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.zip(x, y, E::sub)
    }

    fn zip(
        &self,
        x: &Value<E>,
        y: &Value<E>,
        operation: impl Fn(&E, &E::Data, &E::Data) -> Result<E::Data>,
    ) -> Result<Value<E>> {
        let model = std::cmp::min_by_key(x, y, |value| (value.level(), value.is_lazy()));
        let (x, y) = (self.matched(x, model)?, self.matched(y, model)?);
        let data = operation(&self.engine, &x.data, &y.data)?;
        Ok(self.lazy(data, model.rung, x.pending.max(y.pending)))
    }

    /// x + constant.
    pub fn add_constant(&self, x: &Value<E>, constant: f64) -> Result<Value<E>> {
        let (data, level) = (self.accept(x)?, x.level());
        // A constant is one coefficient, whose wrapping no decryption could see.
        if checked(constant)?.abs() >= self.parameters().capacity(level) / 2.0 {
            return Err(Error::Overflow { level });
        }
        Ok(x.with(self.engine.add_constant(data, constant, x.scale())))
    }

    /// x + plain.
    pub fn add_plain(&self, x: &Value<E>, plain: &Plaintext) -> Result<Value<E>> {
        self.parameters().check_same(plain.parameters())?;
        let x = self.settled(x)?;
        Ok(x.with(self.engine.add_plain(&x.data, plain, x.rung)?))
    }

    /// x·factor, which takes no level.
    pub fn mul_integer(&self, x: &Value<E>, factor: i32) -> Result<Value<E>> {
        Ok(x.with(
            self.engine
                .mul_constant(self.accept(x)?, factor.into(), 1.0),
        ))
    }

    /// x·i, which takes no level.
    pub fn mul_i(&self, x: &Value<E>) -> Result<Value<E>> {
        Ok(x.with(self.engine.mul_i(self.accept(x)?)))
    }

    /// x·factor.
    pub fn mul_constant(&self, x: &Value<E>, factor: f64) -> Result<Value<E>> {
        require_levels(1, x.level())?;
        self.combination(&[(x, factor)], x.level() - 1)
    }

    /// Σ x·factor at `level`, which must be below that of every term. Rounds once.
    pub fn combination(&self, terms: &[(&Value<E>, f64)], level: usize) -> Result<Value<E>> {
        lowest_level(terms.iter().map(|term| term.0))?;
        let settled = self.multiples(terms, level)?;
        let terms: Vec<_> = settled
            .iter()
            .map(|(x, factor)| (&x.data, x.rung, *factor))
            .collect();
        Ok(self.value(self.engine.combine(&terms, level)?, level))
    }

    /// Terms that are checked and settled, for a sum at `level`.
    pub(super) fn multiples<'a>(
        &self,
        terms: &[(&'a Value<E>, f64)],
        level: usize,
    ) -> Result<Vec<(Cow<'a, Value<E>>, f64)>> {
        if let Some(lowest) = terms.iter().map(|term| term.0.level()).min() {
            require_levels(level.saturating_add(1), lowest)?;
        }
        let settled = |&(x, factor): &(&'a Value<E>, f64)| Ok((self.settled(x)?, checked(factor)?));
        terms.iter().map(settled).collect()
    }

    /// x·y.
    pub fn mul(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.dot(&[(x, y)])
    }

    /// x·y, not yet relinearised or rescaled. Add such products first, and they share that work.
    pub fn mul_lazy(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.dot_lazy(&[(x, y)])
    }

    /// Σ x·y over pairs of vectors, with one relinearisation.
    pub fn dot(&self, pairs: &[(&Value<E>, &Value<E>)]) -> Result<Value<E>> {
        self.rescale(&self.dot_lazy(pairs)?)
    }

    /// Σ x·y, lazily.
    pub fn dot_lazy(&self, pairs: &[(&Value<E>, &Value<E>)]) -> Result<Value<E>> {
        let level = lowest_level(pairs.iter().flat_map(|&(x, y)| [x, y]))?;
        require_levels(1, level)?;
        let matched = pairs
            .iter()
            .map(|&(x, y)| Ok([self.at_level(x, level)?, self.at_level(y, level)?]));
        let matched = matched.collect::<Result<Vec<_>>>()?;
        let terms: Vec<_> = matched.iter().map(|[x, y]| (&x.data, &y.data)).collect();
        Ok(self.lazy(
            self.engine.products(&terms, level)?,
            level,
            Pending::Relinearization,
        ))
    }

    /// x·plain.
    pub fn mul_plain(&self, x: &Value<E>, plain: &Plaintext) -> Result<Value<E>> {
        self.rescale(&self.dot_plain_lazy(&[(x, plain)])?)
    }

    /// Σ x·plain, not yet rescaled.
    pub fn dot_plain_lazy(&self, pairs: &[(&Value<E>, &Plaintext)]) -> Result<Value<E>> {
        let level = lowest_level(pairs.iter().map(|pair| pair.0))?;
        require_levels(1, level)?;
        let matched = pairs.iter().map(|&(x, plain)| {
            self.parameters().check_same(plain.parameters())?;
            Ok((self.at_level(x, level)?, plain))
        });
        let matched = matched.collect::<Result<Vec<_>>>()?;
        let terms: Vec<_> = matched.iter().map(|(x, plain)| (&x.data, *plain)).collect();
        Ok(self.lazy(
            self.engine.plain_products(&terms, level)?,
            level,
            Pending::Rescale,
        ))
    }

    /// The sum of at least one vector.
    pub fn add_all(&self, terms: impl IntoIterator<Item = Value<E>>) -> Result<Value<E>> {
        let mut terms = terms.into_iter();
        let first = terms.next().ok_or_else(no_terms)?;
        self.accept(&first)?;
        terms.try_fold(first, |sum, term| self.add(&sum, &term))
    }
}

fn no_terms() -> Error {
    Error::Invalid("a sum needs at least one term".into())
}

fn lowest_level<'a, E: Engine>(values: impl Iterator<Item = &'a Value<E>>) -> Result<usize> {
    values.map(Value::level).min().ok_or_else(no_terms)
}

fn checked(constant: f64) -> Result<f64> {
    if constant.abs() < MAX_CONSTANT {
        Ok(constant)
    } else {
        Err(Error::Invalid(format!(
            "the constant {constant:e} is not a number below 1e30 in size"
        )))
    }
}
