//! Products of encrypted values.

use super::Evaluator;
use super::linear::multiples;
use crate::engine::Products;
use crate::ledger::Rules;
use crate::{Engine, Result, Value};

impl<E: Engine> Evaluator<E> {
    /// x·y.
    pub fn mul(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.sum_of_products(&[(x, y)])
    }

    /// x², which is a little faster than another product.
    pub fn square(&self, x: &Value<E>) -> Result<Value<E>> {
        let x = self.settled(x)?;
        self.mul(&x, &x)
    }

    /// x·y, not relinearised. It can be added to others, scaled, stored and decrypted as it is;
    /// anything else relinearises it first.
    pub fn mul_lazy(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.products(&[(x, y)], &[], true)
    }

    /// Σ x·y over at least one pair, with one rounding and one relinearisation.
    pub fn sum_of_products(&self, pairs: &[(&Value<E>, &Value<E>)]) -> Result<Value<E>> {
        self.products(pairs, &[], false)
    }

    /// Σ x·y + Σ z·factor over at least one pair.
    pub(crate) fn products(
        &self,
        pairs: &[(&Value<E>, &Value<E>)],
        addends: &[(&Value<E>, i64)],
        lazy: bool,
    ) -> Result<Value<E>> {
        let factors = pairs.iter().flat_map(|&(x, y)| [x, y]);
        let operands = factors.clone().chain(addends.iter().map(|term| term.0));
        self.accept(operands.clone())?;
        let mut factors = factors
            .map(|x| self.settled(x))
            .collect::<Result<Vec<_>>>()?;
        let pairs = factors.as_chunks_mut::<2>().0;
        // The second factor is rounded in any case, so its larger modulus costs little.
        (pairs.iter_mut()).for_each(|pair| pair.sort_by_key(|x| x.ledger.words));
        let (ledgers, data): (Vec<_>, Vec<_>) = (pairs.iter())
            .map(|[x, y]| ([x.ledger, y.ledger], [&x.data, &y.data]))
            .unzip();
        let (rules, (addend_ledgers, addends)) = (self.parameters.rules(), multiples(addends));
        let product = rules.products(&ledgers, &addend_ledgers);
        let ledger = if lazy {
            product
        } else {
            rules.switched(product)
        };
        self.result(operands, ledger, || {
            self.engine.products(&Products {
                pairs: data,
                addends,
                modulus: ledger.modulus,
                words: [Rules::product_words(&ledgers), ledger.words],
                lazy,
            })
        })
    }
}
