//! Operations on several values at once, which share each read of a key.

use rayon::prelude::*;

use super::{Evaluator, require_levels};
use crate::{Engine, Result, SlotMap, Value};

/// Pairs of values to multiply, and values with constant factors.
pub(crate) type SumOfProducts<'a, E> =
    (Vec<(&'a Value<E>, &'a Value<E>)>, Vec<(&'a Value<E>, f64)>);

impl<E: Engine> Evaluator<E> {
    /// Brings the inputs to the level of the lowest, and runs an operation that takes `depth`.
    pub(crate) fn batch(
        &self,
        inputs: &[&Value<E>],
        depth: usize,
        operation: impl FnOnce(&[&E::Data], usize) -> Result<Vec<E::Data>>,
    ) -> Result<Vec<Value<E>>> {
        let Some(level) = inputs.iter().map(|x| x.level()).min() else {
            return Ok(Vec::new());
        };
        require_levels(depth, level)?;
        let inputs = inputs.par_iter().map(|x| self.at_level(x, level));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let results = operation(&inputs.iter().map(|x| &x.data).collect::<Vec<_>>(), level)?;
        Ok((results
            .into_iter()
            .map(|data| self.value(data, level - depth)))
        .collect())
    }

    /// One rotation, or the conjugation, of each input, at the level of the lowest.
    pub fn map_batch(&self, inputs: &[&Value<E>], map: SlotMap) -> Result<Vec<Value<E>>> {
        self.batch(inputs, 0, |data, level| {
            match map.normalised(self.parameters().ring()) {
                SlotMap::Rotation(0) => Ok(data.iter().copied().cloned().collect()),
                map => self.engine.map_batch(data, map, level),
            }
        })
    }

    /// Each Σ x·y + Σ z·factor, with one key switch and one rounding. Every sum has at least one
    /// product, all the products are at one level, and no z is below it.
    pub(crate) fn sums_of_products(&self, sums: &[SumOfProducts<E>]) -> Result<Vec<Value<E>>> {
        let products = sums.par_iter().map(|(pairs, _)| self.dot_lazy(pairs));
        let products = products.collect::<Result<Vec<_>>>()?;
        let Some(level) = products.first().map(|product| product.rung) else {
            return Ok(Vec::new());
        };
        let multiples = sums
            .iter()
            .map(|(_, terms)| self.multiples(terms, level - 1));
        let multiples = multiples.collect::<Result<Vec<_>>>()?;
        let sums = products.iter().zip(&multiples).map(|(product, multiples)| {
            let multiples = multiples
                .iter()
                .map(|(z, factor)| (&z.data, z.rung, *factor));
            (&product.data, multiples.collect())
        });
        let results = self.engine.relinearize(&sums.collect::<Vec<_>>(), level)?;
        Ok((results.into_iter().map(|data| self.value(data, level - 1))).collect())
    }
}
