//! The one interface that algorithms are written against. This file keeps levels and scales
//! matched; its neighbours hold the operations.

mod arithmetic;
mod batch;
mod rotations;

use std::borrow::Cow;

use crate::ring_switch::shared_level;
use crate::value::Pending;
use crate::{Engine, Error, KeyPlan, Parameters, Result, Value};

/// Computes on vectors, slot by slot unless a method says otherwise. Share it between threads.
///
/// Operands may be at any levels, lazy or not: the evaluator brings them together. A
/// multiplication takes one level from its lowest operand, and nothing else takes any.
#[derive(Debug)]
pub struct Evaluator<E: Engine> {
    pub(crate) engine: E,
}

impl<E: Engine> Evaluator<E> {
    pub(crate) fn new(engine: E) -> Self {
        Self { engine }
    }

    /// The parameters in use.
    pub fn parameters(&self) -> &Parameters {
        self.engine.parameters()
    }

    /// Refuses if any key of a plan is missing, so that a long job can fail before it starts.
    pub fn require_keys(&self, plan: &KeyPlan) -> Result<()> {
        self.engine.require(plan)
    }

    /// The same engine and keys on another ladder of the same chain.
    pub(crate) fn on(&self, parameters: &Parameters) -> Self {
        Self::new(self.engine.on(parameters))
    }

    /// Finishes a lazy value: relinearises it if need be, and rescales it.
    pub fn rescale(&self, x: &Value<E>) -> Result<Value<E>> {
        Ok(self.settled(x)?.into_owned())
    }

    /// The same value at a level no higher, where it is smaller and faster to work on.
    pub fn lower(&self, x: &Value<E>, level: usize) -> Result<Value<E>> {
        Ok(self.at_level(x, level)?.into_owned())
    }

    /// Takes a value from the ring of other parameters, at the level that the two sets share (see
    /// [`Parameters::in_other_ring`]). A larger ring repeats the slots. A smaller one averages
    /// the slots that lie its own slot count apart, and so keeps a vector of that period.
    pub fn import(&self, from: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        let level = shared_level(from.parameters(), self.parameters())?;
        let data = self
            .engine
            .import(&from.at_level(x, level)?.data, from.parameters(), level)?;
        Ok(self.value(data, level))
    }

    pub(crate) fn value(&self, data: E::Data, level: usize) -> Value<E> {
        Value::settled(self.parameters(), data, level)
    }

    fn lazy(&self, data: E::Data, level: usize, pending: Pending) -> Value<E> {
        Value {
            pending,
            ..self.value(data, level)
        }
    }

    pub(crate) fn accept<'a>(&self, x: &'a Value<E>) -> Result<&'a E::Data> {
        self.parameters().check_same(x.parameters())?;
        self.engine.accept(&x.data).map(|()| &x.data)
    }

    fn settled<'a>(&self, x: &'a Value<E>) -> Result<Cow<'a, Value<E>>> {
        let data = self.accept(x)?;
        if !x.is_lazy() {
            return Ok(Cow::Borrowed(x));
        }
        let data = if x.pending == Pending::Relinearization {
            (self.engine.relinearize(&[(data, Vec::new())], x.rung)?).remove(0)
        } else {
            self.engine.rescale(data, x.rung)?
        };
        Ok(Cow::Owned(self.value(data, x.level())))
    }

    fn at_level<'a>(&self, x: &'a Value<E>, level: usize) -> Result<Cow<'a, Value<E>>> {
        require_levels(level, x.level())?;
        let x = self.settled(x)?;
        if x.rung == level {
            return Ok(x);
        }
        let data = self.engine.combine(&[(&x.data, x.rung, 1.0)], level)?;
        Ok(Cow::Owned(self.value(data, level)))
    }

    /// `x` with the modulus and scale of `model`, whose level is no higher.
    fn matched<'a>(&self, x: &'a Value<E>, model: &Value<E>) -> Result<Cow<'a, Value<E>>> {
        self.accept(x)?;
        if !model.is_lazy() {
            self.at_level(x, model.rung)
        } else if x.level() == model.level() {
            Ok(Cow::Borrowed(x))
        } else {
            // Raising the scale lets the sum stay lazy.
            self.scaled(&*self.at_level(x, model.rung)?, 1.0)
                .map(Cow::Owned)
        }
    }

    /// A lazy x·factor, for a settled x.
    fn scaled(&self, x: &Value<E>, factor: f64) -> Result<Value<E>> {
        require_levels(1, x.rung)?;
        let data = self.engine.mul_constant(&x.data, factor, x.scale());
        Ok(self.lazy(data, x.rung, Pending::Rescale))
    }
}

/// Refuses fewer levels than are needed.
pub fn require_levels(needed: usize, available: usize) -> Result<()> {
    (needed <= available)
        .then_some(())
        .ok_or(Error::TooFewLevels { needed, available })
}
