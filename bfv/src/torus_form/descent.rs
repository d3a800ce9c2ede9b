//! From BFV's slots down to the torus form.

use chimera_torus::linear::fourier::{self, Direction};
use chimera_torus::ring::Basis;

use super::fourier::Fourier;
use crate::noise::gaussian_tail;
use crate::{Encoding, Engine, Error, Evaluator, KeyNeeds, Parameters, Result, Value};

/// An input's noise ends this far below 1/t², where an ascent hardly sees it.
const MARGIN_BITS: f64 = 7.0;
/// But no smaller than this, for a t too large to come back up.
const FINEST_BITS: f64 = 50.0;
/// The descent's own roundings stay this much further down, each.
const ROUNDING_MARGIN_BITS: f64 = 5.0;

/// Moves slot j to the coefficient [`Self::coefficient_of`], as the torus point m/t. The other
/// coefficients are zero.
#[derive(Debug)]
pub struct Descent {
    parameters: Parameters,
    fourier: Fourier,
    /// The words before the mixing, after it, and after each stage.
    words: Vec<usize>,
    budget: f64,
    keys: KeyNeeds,
}

impl Descent {
    /// Refuses parameters on which not even a fresh ciphertext could descend.
    pub fn new(parameters: &Parameters) -> Result<Self> {
        let descent = Self::unchecked(parameters)?;
        parameters.require_spare(parameters.rules().fresh().budget() - descent.budget)?;
        Ok(descent)
    }

    pub(super) fn unchecked(parameters: &Parameters) -> Result<Self> {
        let (ring, rules) = (parameters.ring(), parameters.rules());
        let fourier = Fourier::new(ring, parameters.encoder(), Direction::ToCoefficients);
        let t = (parameters.plaintext_modulus() as f64).log2();
        let precision = (2.0 * t + MARGIN_BITS).min(FINEST_BITS.max(t + MARGIN_BITS));
        // The bits by which noise grows from each step on.
        let mut growth = vec![0.0];
        let gains = fourier.stages.iter().rev().map(|stage| stage.gain());
        for gain in gains.chain([fourier.mixing_gain()]) {
            growth.insert(0, growth[0] + gain.log2());
        }
        let words = growth.iter().map(|growth| {
            let most = -precision.max(FINEST_BITS) - ROUNDING_MARGIN_BITS - growth;
            let serves = |&words: &usize| rules.key_switch(words).bound() <= most;
            ((1..parameters.words()).find(serves)).unwrap_or(parameters.words())
        });
        let mut descent = Self {
            parameters: parameters.clone(),
            words: words.collect(),
            budget: growth[0] + precision - t - 1.0,
            fourier,
            keys: KeyNeeds::new(),
        };
        let rehearsal = Evaluator::rehearsal(parameters);
        descent.stages(&rehearsal, &rehearsal.input(Encoding::Slots))?;
        descent.keys = rehearsal.trace().keys;
        Ok(descent)
    }

    /// The keys that this uses, whatever the input's modulus. A lazy input also needs its own.
    pub fn keys(&self) -> KeyNeeds {
        self.keys.clone()
    }

    /// The noise budget that an input needs. With that much, its noise ends below 2^-7/t².
    pub fn budget(&self) -> f64 {
        self.budget
    }

    /// The coefficient of a slot, which is taken modulo the number of slots: with h columns,
    /// (N/slots)·(reverse(slot mod h) + h·(slot div h)).
    pub fn coefficient_of(&self, slot: usize) -> usize {
        let slots = self.parameters.slots();
        let (columns, stride) = (slots / 2, self.parameters.ring().degree() / slots);
        stride * (fourier::coefficient_of(slot % columns, slots) + (slot & columns))
    }

    /// Encodes the matrices, which the first use otherwise does.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>) -> Result<()> {
        self.parameters.check_same(evaluator.parameters())?;
        self.fourier.prepare(evaluator, &self.words[1..])
    }

    /// The torus form modulo `to`, which for [`crate::Encrypted`] is an RLWE ciphertext. No
    /// coefficient's error exceeds the second result, in fractions of the torus, except with
    /// probability 2^-128.
    pub fn apply<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        to: &Basis,
    ) -> Result<(E::Data, f64)> {
        self.parameters.check_same(evaluator.parameters())?;
        Encoding::Slots.check(evaluator.accept([x])?.encoding)?;
        let (needed, available) = (self.budget, x.budget());
        if available < needed {
            return Err(Error::NoiseBudget { needed, available });
        }
        // Given the secret, the last rounding is a sum of at most N + 1 uniform terms.
        let degree = self.parameters.ring().degree() as f64;
        let rounding = gaussian_tail() * ((degree + 1.0) / 12.0).sqrt();
        let t = self.parameters.plaintext_modulus() as f64;
        let (needed, available) = ((4.0 * t * rounding).log2(), to.bits());
        if available < needed {
            return Err(Error::ModulusTooSmall { needed, available });
        }
        evaluator.require_keys(&self.keys)?;
        let y = self.stages(evaluator, x)?;
        let error = y.ledger.noise.bound().exp2() + rounding * (-available).exp2();
        Ok((evaluator.engine.round(&y.data, to)?, error))
    }

    fn stages<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        let x = evaluator.settled(x)?;
        let x = evaluator.at_words(&x, self.words[0])?;
        let mixed = self.fourier.mix(evaluator, &x, Some(self.words[1]))?;
        let mut stages = self.fourier.stages.iter().zip(&self.words[2..]);
        stages.try_fold(mixed, |x, (stage, &words)| {
            evaluator.transform(&x, stage, Some(words))
        })
    }
}
