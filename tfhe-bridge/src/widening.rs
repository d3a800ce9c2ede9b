//! Integers as a wider type.

use std::slice::from_ref;

use rayon::prelude::*;
use tfhe::shortint::Ciphertext;

use crate::parameter_set::{self, MARGIN, STEP, Sample};
use crate::table::Table;
use crate::{Bridge, Error, Result, TfheIntegers, Width};

impl Bridge {
    /// The same values in a type that holds all of theirs. A signed value that gains blocks costs
    /// one lookup, and anything else none.
    pub fn widen(&self, values: &TfheIntegers, to: Width) -> Result<TfheIntegers> {
        self.key().check(values.key())?;
        let given = values.width();
        if !to.holds(given) {
            return Err(Error::Narrowing { given, needed: to });
        }
        Ok(self.recast(values, to))
    }

    /// Values that are known to fit another type, as that type.
    pub(crate) fn recast(&self, values: &TfheIntegers, to: Width) -> TfheIntegers {
        let samples = (values.par_iter()).map(|blocks| self.extend(blocks, values.width(), to));
        TfheIntegers::from_samples(values.key(), to, samples.collect())
    }

    /// One value's samples, and then zeros or copies of its sign. `to` must hold the value.
    pub(crate) fn extend(&self, blocks: &[Ciphertext], from: Width, to: Width) -> Vec<Sample> {
        let mut samples: Vec<Sample> = blocks.iter().map(|block| block.ct.clone()).collect();
        let filling = match samples.last() {
            Some(top) if from.is_signed() && to.blocks() > from.blocks() => {
                // The last entries serve a message of 0 whose noise is negative.
                let negative = 2.0 * STEP - MARGIN..0.5 - MARGIN;
                let sign = |x| {
                    if negative.contains(&x) {
                        3.0 * STEP
                    } else {
                        0.0
                    }
                };
                self.bootstrap(&Table::new(0.0, sign), 1, from_ref(top))
            }
            _ => parameter_set::trivial(0),
        };
        samples.resize(to.blocks(), filling);
        samples
    }
}
