//! What a polynomial can be evaluated on.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::evaluator::require_levels;
use crate::{Engine, Error, Evaluator, KeyPlan, Result, Value};

/// Slot-wise vectors, or a caller's own matrices.
pub trait Algebra {
    /// The things that are multiplied.
    type Element: Clone;

    /// The multiplications that `x` can still take.
    fn level(&self, x: &Self::Element) -> usize;
    /// Refuses, before any work, if products at `level` lack a key.
    fn require_products(&self, _level: usize) -> Result<()> {
        Ok(())
    }
    /// `x` at a level no higher.
    fn lower(&self, x: &Self::Element, level: usize) -> Result<Self::Element>;
    /// x + constant·1.
    fn add_constant(&self, x: &Self::Element, constant: f64) -> Result<Self::Element>;
    /// x·factor, at the same level.
    fn mul_integer(&self, x: &Self::Element, factor: i32) -> Result<Self::Element>;
    /// x·i, at the same level. Only complex coefficients need it.
    fn mul_i(&self, _x: &Self::Element) -> Result<Self::Element> {
        Err(Error::Invalid("this algebra has no imaginary unit".into()))
    }
    /// Σ x·y + Σ z·factor at `level`, with at least one term. Every x and y is one level higher,
    /// and every z at least one.
    fn sum(
        &self,
        pairs: &[(&Self::Element, &Self::Element)],
        terms: &[(&Self::Element, f64)],
        level: usize,
    ) -> Result<Self::Element>;

    /// x·y, one level below the lower of them.
    fn mul(&self, x: &Self::Element, y: &Self::Element) -> Result<Self::Element> {
        let level = self.level(x).min(self.level(y));
        require_levels(1, level)?;
        let at_level = |x| match self.level(x) == level {
            true => Ok(Cow::Borrowed(x)),
            false => self.lower(x, level).map(Cow::Owned),
        };
        self.sum(&[(&*at_level(x)?, &*at_level(y)?)], &[], level - 1)
    }
}

impl<E: Engine> Algebra for Evaluator<E> {
    type Element = Value<E>;

    fn level(&self, x: &Value<E>) -> usize {
        x.level()
    }

    fn require_products(&self, level: usize) -> Result<()> {
        self.require_keys(&KeyPlan::default().with_multiplication(level))
    }

    fn lower(&self, x: &Value<E>, level: usize) -> Result<Value<E>> {
        self.lower(x, level)
    }

    fn add_constant(&self, x: &Value<E>, constant: f64) -> Result<Value<E>> {
        self.add_constant(x, constant)
    }

    fn mul_integer(&self, x: &Value<E>, factor: i32) -> Result<Value<E>> {
        self.mul_integer(x, factor)
    }

    fn mul_i(&self, x: &Value<E>) -> Result<Value<E>> {
        self.mul_i(x)
    }

    fn sum(
        &self,
        pairs: &[(&Value<E>, &Value<E>)],
        terms: &[(&Value<E>, f64)],
        level: usize,
    ) -> Result<Value<E>> {
        if pairs.is_empty() {
            return self.combination(terms, level);
        }
        let sum = self
            .sums_of_products(&[(pairs.to_vec(), terms.to_vec())])?
            .remove(0);
        if sum.level() == level {
            Ok(sum)
        } else {
            self.lower(&sum, level)
        }
    }
}

/// Several values of one level that go through the same steps, and share each read of a key.
pub(crate) struct Batch<'a, E: Engine>(pub &'a Evaluator<E>);

impl<E: Engine> Batch<'_, E> {
    pub fn map(
        &self,
        x: &[Value<E>],
        map: impl Fn(&Value<E>) -> Result<Value<E>> + Sync,
    ) -> Result<Vec<Value<E>>> {
        x.par_iter().map(&map).collect()
    }
}

impl<E: Engine> Algebra for Batch<'_, E> {
    type Element = Vec<Value<E>>;

    fn level(&self, x: &Self::Element) -> usize {
        x[0].level()
    }

    fn lower(&self, x: &Self::Element, level: usize) -> Result<Self::Element> {
        self.map(x, |x| self.0.lower(x, level))
    }

    fn add_constant(&self, x: &Self::Element, constant: f64) -> Result<Self::Element> {
        // The constant may pass the headroom, as long as the sum does not.
        let engine = &self.0.engine;
        self.map(x, |x| {
            Ok(x.with(engine.add_constant(x.data(), constant, x.scale())))
        })
    }

    fn mul_integer(&self, x: &Self::Element, factor: i32) -> Result<Self::Element> {
        self.map(x, |x| self.0.mul_integer(x, factor))
    }

    fn mul_i(&self, x: &Self::Element) -> Result<Self::Element> {
        self.map(x, |x| self.0.mul_i(x))
    }

    fn sum(
        &self,
        pairs: &[(&Self::Element, &Self::Element)],
        terms: &[(&Self::Element, f64)],
        level: usize,
    ) -> Result<Self::Element> {
        let count = pairs
            .first()
            .map_or_else(|| terms[0].0.len(), |pair| pair.0.len());
        let sums = (0..count).map(|i| {
            let pairs = pairs.iter().map(|(x, y)| (&x[i], &y[i]));
            let terms = terms.iter().map(|&(z, factor)| (&z[i], factor));
            (pairs.collect(), terms.collect::<Vec<_>>())
        });
        let sums: Vec<_> = sums.collect();
        if pairs.is_empty() {
            (sums.par_iter().map(|sum| self.0.combination(&sum.1, level))).collect()
        } else {
            self.0.sums_of_products(&sums)
        }
    }
}
