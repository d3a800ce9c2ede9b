//! The engine that computes nothing, and records the keys and the work of an algorithm.

use std::sync::{Mutex, MutexGuard, PoisonError};

use chimera_torus::cost::{Counts, Meter, Size, Work};
use chimera_torus::ring::Basis;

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
    parameters: Parameters,
    record: Mutex<Record>,
}

#[derive(Debug)]
struct Record {
    trace: Trace,
    meter: Meter,
}

/// The dimensions of the ciphertext that a traced value stands for.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    words: usize,
    parts: usize,
}

impl Outline {
    /// Stands for the input of an ascent.
    pub const TORUS_FORM: Self = Self::new(1, false);

    const fn new(words: usize, lazy: bool) -> Self {
        let parts = 2 + lazy as usize;
        Self { words, parts }
    }

    fn size(self) -> Size {
        Size::words(self.words)
    }
}

impl Evaluator<Traced> {
    /// An evaluator that only records.
    pub fn traced(parameters: &Parameters) -> Self {
        let (trace, meter) = (Trace::default(), Meter::new(parameters.chain()));
        let engine = Traced {
            parameters: parameters.clone(),
            record: Mutex::new(Record { trace, meter }),
        };
        Self::new(parameters, engine)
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
        let outline = Outline::new(self.parameters.words(), false);
        Value::fresh(self.parameters(), encoding, outline)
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

impl<E: Engine> Value<E> {
    /// A stand-in with the same modulus and noise, on which to trace what may follow.
    pub fn traced(&self) -> Value<Traced> {
        let outline = Outline::new(self.ledger.words, self.ledger.lazy);
        self.with(outline, self.ledger)
    }
}

impl Traced {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, counts: Counts, result: Outline) -> Result<Outline> {
        self.record().meter.count(counts);
        Ok(result)
    }

    fn use_key(&self, operation: Operation, words: usize) {
        let trace = &mut self.record().trace;
        *match operation {
            Operation::Multiplication => &mut trace.relinearizations,
            Operation::Map(_) => &mut trace.slot_maps,
            Operation::Raise => &mut trace.raises,
        } += 1;
        trace.keys.insert((operation, words));
    }

    fn use_maps(&self, maps: &[SlotMap], words: usize) {
        for &map in maps {
            self.use_key(Operation::Map(map), words);
        }
    }

    fn relinearized(&self, terms: &[Size], words: usize) -> Result<Outline> {
        self.use_key(Operation::Multiplication, words);
        let to = Size::words(words);
        self.record().meter.key_switches(to, [terms], to)?;
        Ok(Outline::new(words, false))
    }
}

fn sizes(terms: &[Multiple<Outline>]) -> Vec<Size> {
    terms.iter().map(|term| term.0.size()).collect()
}

impl Engine for Traced {
    type Data = Outline;

    fn sum(&self, terms: &[Multiple<Outline>], to: usize) -> Result<Outline> {
        let sum = Outline::new(to, terms.iter().any(|term| term.0.parts == 3));
        self.count(Counts::rounding(&sizes(terms), sum.size()) * sum.parts, sum)
    }

    fn add_constant(&self, x: &Outline, _: u64, _: u64) -> Result<Outline> {
        self.count(Counts::passes(5 * x.words), *x)
    }

    fn add_plain(&self, x: &Outline, _: &Plaintext) -> Result<Outline> {
        self.count(Counts::passes(3 * x.words), *x)
    }

    fn plain_products(&self, terms: &[(&Outline, &Plaintext)]) -> Result<Outline> {
        self.record().trace.plain_products += terms.len();
        let x = *terms[0].0;
        self.count(Counts::plain_products(x.words, terms.len()), x)
    }

    fn products(&self, products: &Products<Outline>) -> Result<Outline> {
        let ([q, to], pairs) = (products.words, &products.pairs);
        self.record().trace.products += pairs.len();
        let p = self.parameters.auxiliary(q).len();
        let tensors = pairs
            .iter()
            .map(|[x, y]| Counts::torus_tensor([x.words, y.words], [q, p], std::ptr::eq(*x, *y)));
        let work = tensors.sum::<Counts>() + Counts::passes(9 * (q + p)) * (pairs.len() - 1);

        let (mut terms, sum) = (sizes(&products.addends), Outline::new(to, true));
        terms.push(Size::words(q + p));
        if products.lazy {
            return self.count(work + Counts::rounding(&terms, sum.size()) * 3, sum);
        }
        let square = Counts::rounding(&[Size::words(q + p)], sum.size());
        self.count(work + square, self.relinearized(&terms, to)?)
    }

    fn relinearize(&self, x: &Outline, words: usize) -> Result<Outline> {
        self.relinearized(&[x.size()], words)
    }

    fn map_slots(&self, x: &Outline, maps: &[SlotMap], words: usize) -> Result<Vec<Outline>> {
        self.use_maps(maps, words);
        self.record().meter.maps(x.size(), maps.len(), 1)?;
        Ok(vec![*x; maps.len()])
    }

    fn transform(&self, _: &Outline, matrix: &Matrix, words: [usize; 2]) -> Result<Outline> {
        let schedule = &matrix.schedule;
        self.use_maps(&schedule.maps(), words[0]);
        let mut record = self.record();
        record.trace.plain_products += schedule.diagonals().count();
        (record.meter).transform(schedule, words[0], words.map(Size::words), 1)?;
        Ok(Outline::new(words[1], false))
    }

    fn round(&self, x: &Outline, to: &Basis) -> Result<Outline> {
        let to = Size::of(self.parameters.chain(), to);
        let rounded = Outline::new(to.covering_words(), false);
        self.count(Counts::rounding(&[x.size()], to) * 2, rounded)
    }

    fn snap(&self, _: &Outline) -> Result<Outline> {
        let top = Outline::new(self.parameters.words(), false);
        self.use_key(Operation::Raise, top.words);
        self.record().meter.snap(top.size())?;
        Ok(top)
    }
}
