//! The engine that computes nothing, and records the keys and the work of an algorithm.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Engine, Multiple, Products};
use crate::matrix::Matrix;
use crate::{
    Encoding, Evaluator, KeyNeeds, Operation, Parameters, Plaintext, Result, SlotMap, Value,
};

/// What an algorithm needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// Exactly the keys that were used.
    pub keys: KeyNeeds,
    /// Products of two encrypted values.
    pub products: usize,
    /// Products with a plaintext vector.
    pub plain_products: usize,
    /// Key switches from s².
    pub relinearizations: usize,
    /// Rotations and swaps of the rows.
    pub slot_maps: usize,
    /// Ascents from the torus form.
    pub raises: usize,
}

/// A dry run.
#[derive(Debug)]
pub struct Traced {
    words: usize,
    trace: Mutex<Trace>,
}

impl Evaluator<Traced> {
    /// An evaluator that only records.
    pub fn traced(parameters: &Parameters) -> Self {
        let (words, trace) = (parameters.words(), Mutex::default());
        Self::new(parameters, Traced { words, trace })
    }

    /// One that goes on past the end of the budget, to find how much is missing.
    pub(crate) fn rehearsal(parameters: &Parameters) -> Self {
        Self {
            strict: false,
            ..Self::traced(parameters)
        }
    }

    /// Stands for a fresh encryption.
    pub fn input(&self, encoding: Encoding) -> Value<Traced> {
        Value::fresh(self.parameters(), encoding, ())
    }

    /// Everything recorded so far.
    pub fn trace(&self) -> Trace {
        self.engine.trace().clone()
    }
}

impl<E: Engine> Value<E> {
    /// A stand-in with the same modulus and noise, on which to trace what may follow.
    pub fn traced(&self) -> Value<Traced> {
        self.with((), self.ledger)
    }
}

impl Traced {
    fn trace(&self) -> MutexGuard<'_, Trace> {
        self.trace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn switch(&self, operation: Operation, words: usize) -> Result<()> {
        let mut trace = self.trace();
        *match operation {
            Operation::Multiplication => &mut trace.relinearizations,
            Operation::Map(_) => &mut trace.slot_maps,
            Operation::Raise => &mut trace.raises,
        } += 1;
        trace.keys.insert((operation, words));
        Ok(())
    }
}

impl Engine for Traced {
    type Data = ();

    fn sum(&self, _: &[Multiple<()>], _: usize) -> Result<()> {
        Ok(())
    }

    fn add_constant(&self, (): &(), _: u64, _: u64) -> Result<()> {
        Ok(())
    }

    fn add_plain(&self, (): &(), _: &Plaintext) -> Result<()> {
        Ok(())
    }

    fn plain_products(&self, terms: &[(&(), &Plaintext)]) -> Result<()> {
        self.trace().plain_products += terms.len();
        Ok(())
    }

    fn products(&self, products: &Products<()>) -> Result<()> {
        self.trace().products += products.pairs.len();
        match products.lazy {
            true => Ok(()),
            false => self.relinearize(&(), products.words[1]),
        }
    }

    fn relinearize(&self, (): &(), words: usize) -> Result<()> {
        self.switch(Operation::Multiplication, words)
    }

    fn map_slots(&self, (): &(), maps: &[SlotMap], words: usize) -> Result<Vec<()>> {
        let record = |&map| self.switch(Operation::Map(map), words);
        maps.iter().map(record).collect()
    }

    fn transform(&self, (): &(), matrix: &Matrix, words: [usize; 2]) -> Result<()> {
        self.trace().plain_products += matrix.schedule.diagonals().count();
        (self.map_slots(&(), &matrix.schedule.maps(), words[0])).map(drop)
    }

    fn snap(&self, (): &()) -> Result<()> {
        self.switch(Operation::Raise, self.words)
    }
}
