//! The one interface that algorithms are written against. This file checks operands and budgets;
//! its neighbours hold the operations.

mod linear;
mod products;
mod rotations;

use std::borrow::Cow;

use crate::ledger::Ledger;
use crate::{Engine, Error, KeyNeeds, Parameters, Result, Traced, Value};

/// Computes on vectors modulo t. Share it between threads.
///
/// Operands may have any moduli, and be lazy or not. Each result takes the smallest modulus that
/// its noise allows. An operation whose noise could spoil decryption is refused before any work.
#[derive(Debug)]
pub struct Evaluator<E: Engine> {
    pub(crate) parameters: Parameters,
    pub(crate) engine: E,
    /// Whether budgets are enforced, as they are everywhere but in a rehearsal.
    pub(crate) strict: bool,
}

impl<E: Engine> Evaluator<E> {
    pub(crate) fn new(parameters: &Parameters, engine: E) -> Self {
        Self {
            parameters: parameters.clone(),
            engine,
            strict: true,
        }
    }

    /// The parameters in use.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Refuses if any key is missing, so that a long job can fail before it starts.
    pub fn require_keys(&self, needs: &KeyNeeds) -> Result<()> {
        self.engine.require(needs)
    }

    /// Finishes a lazy value.
    pub fn relinearize(&self, x: &Value<E>) -> Result<Value<E>> {
        Ok(self.settled(x)?.into_owned())
    }

    pub(crate) fn settled<'a>(&self, x: &'a Value<E>) -> Result<Cow<'a, Value<E>>> {
        if !self.accept([x])?.is_lazy() {
            return Ok(Cow::Borrowed(x));
        }
        let ledger = self.parameters.rules().switched(x.ledger);
        let result = self.result([x], ledger, || {
            self.engine.relinearize(&x.data, ledger.words)
        });
        result.map(Cow::Owned)
    }

    /// The first of some operands that belong here and together.
    pub(crate) fn accept<'a>(
        &self,
        operands: impl IntoIterator<Item = &'a Value<E>>,
    ) -> Result<&'a Value<E>> {
        let mut first = None;
        for x in operands {
            self.parameters.check_same(&x.parameters)?;
            self.engine.accept(&x.data)?;
            first.get_or_insert(x).encoding.check(x.encoding)?;
        }
        first.ok_or_else(|| Error::Invalid("a sum needs at least one term".into()))
    }

    /// Refuses a result with no budget, in terms of the noisiest operand's.
    pub(crate) fn afford<'a>(
        &self,
        operands: impl IntoIterator<Item = &'a Value<E>>,
        result: Ledger,
    ) -> Result<()> {
        if !self.strict || result.budget() > 0.0 {
            return Ok(());
        }
        let available = (operands.into_iter().map(Value::budget)).fold(f64::INFINITY, f64::min);
        let needed = available - result.budget();
        Err(Error::NoiseBudget { needed, available })
    }

    /// Does an operation's work, once its operands and its budget pass.
    pub(crate) fn result<'a>(
        &self,
        operands: impl IntoIterator<Item = &'a Value<E>> + Clone,
        ledger: Ledger,
        work: impl FnOnce() -> Result<E::Data>,
    ) -> Result<Value<E>> {
        let first = self.accept(operands.clone())?;
        self.afford(operands, ledger)?;
        Ok(first.with(work()?, ledger))
    }

    /// Refuses a whole circuit on x if its budget or a key would be missing on the way.
    pub(crate) fn rehearse(
        &self,
        x: &Value<E>,
        circuit: impl FnOnce(&Evaluator<Traced>, &Value<Traced>) -> Result<Value<Traced>>,
    ) -> Result<()> {
        let rehearsal = Evaluator::rehearsal(&self.parameters);
        let result = circuit(&rehearsal, &self.accept([x])?.traced())?;
        self.afford([x], result.ledger)?;
        self.require_keys(&rehearsal.trace().keys)
    }
}
