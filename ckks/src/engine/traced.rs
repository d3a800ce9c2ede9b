//! The engine that computes nothing, and records the levels, keys and work of an algorithm.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chimera_torus::cost::{Counts, Meter, Size, Work};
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
}

/// A dry run. A value holds only the number of rows that its ciphertext would have.
#[derive(Debug)]
pub struct Traced {
    parameters: Parameters,
    record: Arc<Mutex<Record>>,
}

#[derive(Debug)]
struct Record {
    trace: Trace,
    meter: Meter,
}

impl Evaluator<Traced> {
    /// An evaluator that only records.
    pub fn traced(parameters: &Parameters) -> Self {
        let trace = Trace {
            lowest_level: parameters.levels(),
            ..Trace::default()
        };
        let meter = Meter::new(parameters.chain());
        Self::new(Traced {
            parameters: parameters.clone(),
            record: Arc::new(Mutex::new(Record { trace, meter })),
        })
    }

    /// Stands for a value encrypted at `level`.
    pub fn input(&self, level: usize) -> Result<Value<Traced>> {
        self.parameters().check_level(level)?;
        drop(self.engine.reaching(level));
        Ok(self.value(self.engine.rows(level), level))
    }

    /// Everything recorded so far.
    pub fn trace(&self) -> Trace {
        self.engine.record().trace.clone()
    }

    /// The predicted cost of everything so far.
    pub fn work(&self) -> Work {
        self.engine.record().meter.work()
    }
}

impl Traced {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The record, for an operation whose result is at `level`.
    fn reaching(&self, level: usize) -> MutexGuard<'_, Record> {
        let mut record = self.record();
        record.trace.lowest_level = record.trace.lowest_level.min(level);
        record
    }

    fn size(&self, level: usize) -> Size {
        self.parameters.size(level)
    }

    fn rows(&self, level: usize) -> usize {
        2 * self.size(level).primes()
    }

    /// The part of each term's modulus that is read, for a sum at level `to`.
    fn lowered(&self, terms: &[Multiple<usize>], to: usize) -> Vec<Size> {
        let kept = |from| (self.size(from)).prefix(self.parameters.primes_kept(from, to));
        terms.iter().map(|term| kept(term.1)).collect()
    }

    /// Records a result of so many rows, for which so many are read or written.
    fn pointwise(&self, rows: usize, passes: usize) -> usize {
        self.record().meter.count(Counts::passes(passes));
        rows
    }

    fn rounded(&self, terms: &[Size], to: usize) -> Result<usize> {
        let mut record = self.reaching(to);
        record.trace.rescales += 1;
        (record.meter).count(Counts::rounding(terms, self.size(to)) * 2);
        Ok(self.rows(to))
    }

    /// Records a use of a key on each of `count` values at `level`.
    fn use_key(&self, operation: Operation, level: usize, count: usize) {
        let trace = &mut self.reaching(level).trace;
        *match operation {
            Operation::Multiplication => &mut trace.relinearizations,
            Operation::Map(_) => &mut trace.slot_maps,
            Operation::Raise => &mut trace.raises,
        } += count;
        (trace.keys.needs).insert((operation, Reach::Words(self.parameters.words(level))));
    }

    fn use_maps(&self, maps: &[SlotMap], level: usize, count: usize) {
        for &map in maps {
            self.use_key(Operation::Map(map), level, count);
        }
    }
}

impl Engine for Traced {
    type Data = usize;

    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn on(&self, parameters: &Parameters) -> Self {
        Self {
            parameters: parameters.clone(),
            record: Arc::clone(&self.record),
        }
    }

    fn add(&self, &x: &usize, &y: &usize) -> Result<usize> {
        Ok(self.pointwise(x.max(y), 3 * x.min(y)))
    }

    fn sub(&self, x: &usize, y: &usize) -> Result<usize> {
        self.add(x, y)
    }

    fn add_constant(&self, &x: &usize, _: f64, _: f64) -> usize {
        self.pointwise(x, x)
    }

    fn add_plain(&self, &x: &usize, _: &Plaintext, _: usize) -> Result<usize> {
        Ok(self.pointwise(x, 3 * x / 2))
    }

    fn mul_constant(&self, &x: &usize, _: f64, _: f64) -> usize {
        self.pointwise(x, 2 * x)
    }

    fn mul_i(&self, &x: &usize) -> usize {
        self.pointwise(x, 2 * x)
    }

    fn plain_products(&self, terms: &[(&usize, &Plaintext)], level: usize) -> Result<usize> {
        let (mut record, primes) = (self.reaching(level - 1), self.size(level).primes());
        record.trace.plain_products += terms.len();
        (record.meter).count(Counts::plain_products(primes, terms.len()));
        Ok(2 * primes)
    }

    fn products(&self, terms: &[(&usize, &usize)], level: usize) -> Result<usize> {
        let (mut record, primes) = (self.reaching(level - 1), self.size(level).primes());
        record.trace.products += terms.len();
        record.meter.count(Counts::tensor(primes, terms.len()));
        Ok(3 * primes)
    }

    fn rescale(&self, _: &usize, level: usize) -> Result<usize> {
        self.rounded(&[self.size(level)], level - 1)
    }

    fn relinearize(&self, sums: &[Sum<usize>], level: usize) -> Result<Vec<usize>> {
        self.use_key(Operation::Multiplication, level, sums.len());
        let (mut record, at) = (self.reaching(level - 1), self.size(level));
        record.trace.rescales += sums.len();
        let addends = sums.iter().map(|(_, terms)| {
            let mut addends = self.lowered(terms, level - 1);
            addends.push(at);
            addends
        });
        (record.meter).key_switches(at, addends, self.size(level - 1))?;
        Ok(vec![self.rows(level - 1); sums.len()])
    }

    fn combine(&self, terms: &[Multiple<usize>], to: usize) -> Result<usize> {
        self.rounded(&self.lowered(terms, to), to)
    }

    fn map_slots(&self, &x: &usize, maps: &[SlotMap], level: usize) -> Result<Vec<usize>> {
        self.use_maps(maps, level, 1);
        (self.record().meter).maps(self.size(level), maps.len(), 1)?;
        Ok(vec![x; maps.len()])
    }

    fn map_batch(&self, inputs: &[&usize], map: SlotMap, level: usize) -> Result<Vec<usize>> {
        self.use_maps(&[map], level, inputs.len());
        (self.record().meter).maps(self.size(level), 1, inputs.len())?;
        Ok(vec![self.rows(level); inputs.len()])
    }

    fn add_maps(&self, inputs: &[&usize], maps: &[SlotMap], level: usize) -> Result<Vec<usize>> {
        self.use_maps(maps, level, inputs.len());
        (self.record().meter).add_images(self.size(level), maps.len(), inputs.len())?;
        Ok(vec![self.rows(level); inputs.len()])
    }

    fn transform(
        &self,
        inputs: &[&usize],
        matrix: &LinearTransform,
        level: usize,
    ) -> Result<Vec<usize>> {
        let (schedule, count) = (&matrix.schedule, inputs.len());
        self.use_maps(&schedule.maps(), level, count);
        let mut record = self.reaching(level - 1);
        record.trace.plain_products += count * schedule.diagonals().count();
        record.trace.rescales += count;
        let sizes = [self.size(level), self.size(level - 1)];
        record.meter.transform(schedule, level, sizes, count)?;
        Ok(vec![self.rows(level - 1); count])
    }

    fn raise(&self, inputs: &[&usize], _: &Basis) -> Result<Vec<usize>> {
        let top = self.parameters.levels();
        self.use_key(Operation::Raise, top, inputs.len());
        self.record().meter.raise(self.size(top), inputs.len())?;
        Ok(vec![self.rows(top); inputs.len()])
    }

    fn import(&self, _: &usize, _: &Parameters, level: usize) -> Result<usize> {
        let mut record = self.reaching(level);
        record.trace.imports += 1;
        record.meter.maps(self.size(level), 1, 1)?;
        Ok(self.rows(level))
    }
}
