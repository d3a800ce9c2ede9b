//! The engine that computes nothing, and records the levels, keys and work of an algorithm.

use std::sync::{Mutex, PoisonError};

use super::Engine;
use crate::{Evaluator, KeyPlan, Parameters, Plaintext, Result, SlotMap, Value};

/// What an algorithm needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// Exactly the keys that were used.
    pub keys: KeyPlan,
    /// The lowest level that any value had.
    pub lowest_level: usize,
    /// Products of two encrypted values.
    pub products: usize,
    /// Products with a plaintext vector.
    pub plain_products: usize,
    /// Modulus switches: rescales, and changes of level.
    pub rescales: usize,
    /// Key switches from s².
    pub relinearizations: usize,
    /// Rotations and conjugations.
    pub slot_maps: usize,
    /// Values taken from another ring.
    pub imports: usize,
    /// The primes of every key-switched value, summed: running time is about proportional.
    pub key_switched_primes: usize,
}

/// A dry run.
#[derive(Debug)]
pub struct Traced {
    parameters: Parameters,
    trace: Mutex<Trace>,
}

impl Evaluator<Traced> {
    /// An evaluator that only records.
    pub fn traced(parameters: &Parameters) -> Self {
        let trace = Mutex::new(Trace {
            lowest_level: parameters.levels(),
            ..Trace::default()
        });
        Self::new(Traced {
            parameters: parameters.clone(),
            trace,
        })
    }

    /// Stands for a value encrypted at `level`.
    pub fn input(&self, level: usize) -> Result<Value<Traced>> {
        self.parameters().check_level(level)?;
        self.engine.record(level, |_| ())?;
        Ok(Value::settled(self.parameters(), (), level))
    }

    /// Everything recorded so far.
    pub fn trace(&self) -> Trace {
        self.engine
            .trace
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

impl Traced {
    fn record(&self, level: usize, update: impl FnOnce(&mut Trace)) -> Result<()> {
        let mut trace = self.trace.lock().unwrap_or_else(PoisonError::into_inner);
        trace.lowest_level = trace.lowest_level.min(level);
        update(&mut trace);
        Ok(())
    }

    fn primes(&self, level: usize) -> usize {
        self.parameters.modulus(level).len()
    }
}

impl Engine for Traced {
    type Data = ();

    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn add(&self, (): &(), (): &()) -> Result<()> {
        Ok(())
    }

    fn sub(&self, (): &(), (): &()) -> Result<()> {
        Ok(())
    }

    fn add_constant(&self, (): &(), _: f64, _: f64) {}

    fn add_plain(&self, (): &(), _: &Plaintext, _: usize) -> Result<()> {
        Ok(())
    }

    fn mul_constant(&self, (): &(), _: f64, _: f64) {}

    fn mul_i(&self, (): &()) {}

    fn plain_products(&self, terms: &[(&(), &Plaintext)], level: usize) -> Result<()> {
        self.record(level - 1, |trace| trace.plain_products += terms.len())
    }

    fn products(&self, terms: &[(&(), &())], level: usize) -> Result<()> {
        self.record(level - 1, |trace| trace.products += terms.len())
    }

    fn rescale(&self, (): &(), level: usize, relinearize: bool) -> Result<()> {
        self.record(level - 1, |trace| {
            trace.rescales += 1;
            if relinearize {
                trace.relinearizations += 1;
                trace.key_switched_primes += self.primes(level);
                trace.keys = std::mem::take(&mut trace.keys).with_multiplication(level);
            }
        })
    }

    fn combine(&self, _: &[(&(), usize, f64)], to: usize) -> Result<()> {
        self.record(to, |trace| trace.rescales += 1)
    }

    fn map_slots(&self, (): &(), maps: &[SlotMap], level: usize) -> Result<Vec<()>> {
        let record = |&map| {
            self.record(level, |trace| {
                trace.slot_maps += 1;
                trace.key_switched_primes += self.primes(level);
                trace.keys = std::mem::take(&mut trace.keys).with(map, level);
            })
        };
        maps.iter().map(record).collect()
    }

    fn import(&self, (): &(), _: &Parameters, level: usize) -> Result<()> {
        self.record(level, |trace| {
            trace.imports += 1;
            trace.key_switched_primes += self.primes(level);
        })
    }
}
