//! The engine that computes nothing, and records the levels, keys and work of an algorithm.

use std::sync::{Arc, Mutex, PoisonError};

use chimera_torus::ring::Basis;

use super::{Engine, Multiple, Sum};
use crate::{
    Evaluator, KeyPlan, LinearTransform, Operation, Parameters, Plaintext, Reach, Result, SlotMap,
    Value,
};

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
    /// Raises of the modulus, one for each ciphertext that a bootstrap refreshes.
    pub raises: usize,
    /// The primes of every key-switched value, summed: running time is about proportional.
    pub key_switched_primes: usize,
}

/// A dry run.
#[derive(Debug)]
pub struct Traced {
    parameters: Parameters,
    trace: Arc<Mutex<Trace>>,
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
            trace: Arc::new(trace),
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

    /// Records a key switch of each of `count` values at `level`.
    fn switch(&self, operation: Operation, level: usize, count: usize) -> Result<Vec<()>> {
        self.record(level, |trace| {
            *match operation {
                Operation::Multiplication => &mut trace.relinearizations,
                Operation::Map(_) => &mut trace.slot_maps,
                Operation::Raise => &mut trace.raises,
            } += count;
            trace.key_switched_primes += count * self.primes(level);
            (trace.keys.needs).insert((operation, Reach::Words(self.parameters.words(level))));
        })?;
        Ok(vec![(); count])
    }
}

impl Engine for Traced {
    type Data = ();

    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn on(&self, parameters: &Parameters) -> Self {
        Self {
            parameters: parameters.clone(),
            trace: Arc::clone(&self.trace),
        }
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

    fn rescale(&self, (): &(), level: usize) -> Result<()> {
        self.record(level - 1, |trace| trace.rescales += 1)
    }

    fn relinearize(&self, sums: &[Sum<()>], level: usize) -> Result<Vec<()>> {
        self.record(level - 1, |trace| trace.rescales += sums.len())?;
        self.switch(Operation::Multiplication, level, sums.len())
    }

    fn combine(&self, _: &[Multiple<()>], to: usize) -> Result<()> {
        self.record(to, |trace| trace.rescales += 1)
    }

    fn map_slots(&self, (): &(), maps: &[SlotMap], level: usize) -> Result<Vec<()>> {
        let record = |&map| self.switch(Operation::Map(map), level, 1).map(drop);
        maps.iter().map(record).collect()
    }

    fn map_batch(&self, inputs: &[&()], map: SlotMap, level: usize) -> Result<Vec<()>> {
        self.switch(Operation::Map(map), level, inputs.len())
    }

    fn add_maps(&self, inputs: &[&()], maps: &[SlotMap], level: usize) -> Result<Vec<()>> {
        for &map in maps {
            self.map_batch(inputs, map, level)?;
        }
        Ok(vec![(); inputs.len()])
    }

    fn transform(&self, inputs: &[&()], matrix: &LinearTransform, level: usize) -> Result<Vec<()>> {
        for steps in matrix.schedule.rotations() {
            self.map_batch(inputs, SlotMap::Rotation(steps as isize), level)?;
        }
        self.record(level - 1, |trace| {
            trace.plain_products += inputs.len() * matrix.schedule.diagonals().count();
            trace.rescales += inputs.len();
        })?;
        Ok(vec![(); inputs.len()])
    }

    fn raise(&self, inputs: &[&()], _: &Basis) -> Result<Vec<()>> {
        self.switch(Operation::Raise, self.parameters.levels(), inputs.len())
    }

    fn import(&self, (): &(), _: &Parameters, level: usize) -> Result<()> {
        self.record(level, |trace| {
            trace.imports += 1;
            trace.key_switched_primes += self.primes(level);
        })
    }
}
