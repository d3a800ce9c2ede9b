//! The way up from the torus form: a raise, coefficients to slots, and a periodic function.

use std::fmt;

use chimera_torus::ring::Basis;

use super::design::{Design, Periodic};
use super::fitted::Fitted;
use super::{BootstrapSpec, MAX_BATCH, Values, joined, refs, transforms};
use crate::linear::fourier::Stages;
use crate::polynomial::Batch;
use crate::{
    Engine, Error, Evaluator, KeyPlan, LinearTransform, Parameters, Result, SlotMap, Value,
};

/// The upper half of a [`crate::Bootstrap`], for bridges from other schemes.
///
/// Its inputs are at level 0, with one torus point for each value in the coefficients that
/// [`crate::SlotsToCoefficients::side_by_side`] fills. Other coefficients may hold anything.
pub struct Ascent {
    pub(super) parameters: Parameters,
    /// Levels 0 to the result's, and then the ascent's own.
    pub(super) ladder: Parameters,
    pub(super) design: Design,
    output_level: usize,
    /// The modulus that is raised.
    base: Basis,
    up: Stages,
    join: Option<LinearTransform>,
}

impl Ascent {
    /// The spec must come from [`BootstrapSpec::side_by_side`], and take one pass.
    pub fn new(parameters: &Parameters, spec: &BootstrapSpec) -> Result<Self> {
        let ascent = Self::of(parameters, Fitted::new(parameters, spec)?);
        if !spec.side_by_side || ascent.design.shrink.is_some() {
            let message = "an ascent takes one pass, and leaves its values side by side";
            return Err(Error::Invalid(message.into()));
        }
        Ok(ascent)
    }

    pub(super) fn of(parameters: &Parameters, fitted: Fitted) -> Self {
        let Fitted {
            design,
            ladder,
            output_level,
            base,
            ..
        } = fitted;
        Self {
            parameters: parameters.clone(),
            up: transforms::up(&ladder, &design, &base),
            join: (design.joins_parts()).then(|| transforms::join(&ladder, design.slots)),
            ladder,
            design,
            output_level,
            base,
        }
    }

    pub(super) fn matrices(&mut self) -> impl Iterator<Item = &mut LinearTransform> {
        self.up.0.iter_mut().chain(&mut self.join)
    }

    /// The torus point at which an input of 1 is expected, in turns.
    pub fn gain(&self) -> f64 {
        self.design.gain
    }

    /// The deviation of noise in a point, in turns, that the precision allows for.
    pub fn tolerance(&self) -> f64 {
        self.design.tolerance
    }

    /// The level of a result.
    pub fn output_level(&self) -> usize {
        self.output_level
    }

    /// The keys that this needs.
    pub fn keys(&self) -> Result<KeyPlan> {
        let tracer = Evaluator::traced(&self.parameters);
        self.run(&tracer, &[tracer.input(0)?], 1)?;
        Ok(tracer.trace().keys)
    }

    /// Encodes the matrices, which the first use otherwise does.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>) -> Result<()> {
        self.parameters.check_same(evaluator.parameters())?;
        let inner = evaluator.on(&self.ladder);
        self.up.prepare(&inner, self.ladder.levels())?;
        (self.join.iter()).try_for_each(|join| join.prepare(&inner, self.output_level + 1))
    }

    /// For each input, each function of its points, repeated through the slots.
    pub fn apply_batch<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        points: &[Value<E>],
    ) -> Result<Vec<Values<E>>> {
        for x in points {
            evaluator.accept(x)?;
            if x.rung != 0 {
                return Err(Error::Invalid("an ascent starts from level 0".into()));
            }
        }
        self.prepare(evaluator)?;
        let mut results = Vec::new();
        for batch in points.chunks(MAX_BATCH) {
            results.extend(rayon::scope(|_| self.run(evaluator, batch, batch.len()))?);
        }
        Ok(results)
    }

    /// Each function of each of the `count` inputs that the points came from.
    pub(super) fn run<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        points: &[Value<E>],
        count: usize,
    ) -> Result<Vec<Values<E>>> {
        let inner = &evaluator.on(&self.ladder);
        let slots = self.up.apply_batch(inner, self.raised(inner, points)?)?;
        // Where one part is enough, the other is not made.
        let parts = count << usize::from(self.design.splits_parts());
        let by_function = self.functions(inner, self.split(inner, &slots, parts)?)?;

        let mut results = vec![Vec::new(); count];
        for values in by_function {
            for (results, value) in results.iter_mut().zip(values) {
                results.push(evaluator.value(value.data, self.output_level));
            }
        }
        Ok(results)
    }

    /// At the top of the ladder, with only the coefficients of the kept slots' subring.
    fn raised<E: Engine>(&self, inner: &Evaluator<E>, points: &[Value<E>]) -> Result<Values<E>> {
        let data: Vec<_> = points.iter().map(Value::data).collect();
        let (mut sums, top) = (inner.engine.raise(&data, &self.base)?, self.ladder.levels());
        // Four copies at a time, or two if no more are left.
        for done in (0..self.design.copies().ilog2())
            .step_by(2)
            .map(|log| 1 << log)
        {
            let rotation = |copy| SlotMap::Rotation((copy * done * self.design.slots) as isize);
            let maps: Vec<_> = (1..(self.design.copies() / done).min(4))
                .map(rotation)
                .collect();
            sums = inner.engine.add_maps(&Vec::from_iter(&sums), &maps, top)?;
        }
        Ok(sums
            .into_iter()
            .map(|data| inner.value(data, top))
            .collect())
    }

    /// The first `count` of each value's parts, doubled: real and imaginary, unless they are packed.
    fn split<E: Engine>(
        &self,
        inner: &Evaluator<E>,
        slots: &[Value<E>],
        count: usize,
    ) -> Result<Values<E>> {
        let conjugates = inner.map_batch(&refs(slots), SlotMap::Conjugation)?;
        let parts = if self.design.packs_parts() { 1 } else { 2 };
        let part = |i: usize| match (&slots[i / parts], &conjugates[i / parts], i % parts) {
            (x, conjugate, 0) => inner.add(x, conjugate),
            (x, conjugate, _) => inner.mul_i(&inner.sub(conjugate, x)?),
        };
        (0..count).map(part).collect()
    }

    /// For each function, its result for each input.
    fn functions<E: Engine>(
        &self,
        inner: &Evaluator<E>,
        parts: Values<E>,
    ) -> Result<Vec<Values<E>>> {
        let (batch, apart) = (Batch(inner), self.design.splits_parts());
        let join = |parts: Values<E>| {
            if apart {
                joined(inner, &parts)
            } else {
                Ok(parts)
            }
        };
        let results = match &self.design.periodic {
            Periodic::Sine(sine) => vec![sine.evaluate(&batch, &parts, apart)?],
            Periodic::Parity(parity) => vec![join(parity.evaluate(&batch, &parts)?)?],
            Periodic::Circle(circle) => {
                (circle.evaluate(&batch, parts)?.into_iter().map(join)).collect::<Result<_>>()?
            }
        };
        match &self.join {
            Some(join) => results
                .iter()
                .map(|values| join.apply_batch(inner, &refs(values)))
                .collect(),
            None => Ok(results),
        }
    }
}

impl fmt::Debug for Ascent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "Ascent(to level {}, through {:?})",
            self.output_level, self.ladder
        )
    }
}
