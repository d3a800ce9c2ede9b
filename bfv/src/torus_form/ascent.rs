//! From the torus form up to BFV's slots.

use std::ops::RangeInclusive;

use chimera_torus::linear::fourier::Direction;
use chimera_torus::ring::Ring;
use chimera_torus::rlwe::RaiseKey;

use super::Descent;
use super::digit::{DigitRemoval, MAX_DIGIT};
use super::fourier::Fourier;
use crate::encoder::Encoder;
use crate::ledger::Ledger;
use crate::{
    Encoding, Engine, Error, Evaluator, KeyNeeds, Outline, Parameters, Result, SlotMap, Spec,
    Traced, Value,
};

/// The least first word that [`Ascent::modulus_bits`] allows for: what one special prime can serve.
const LEAST_WORD_BITS: f64 = 45.5;
/// What another chain's words may cost beyond the trial's.
const PLANNING_MARGIN_BITS: f64 = 2.0;
/// A plaintext with scattered coefficients exceeds this many deviations at a root about once in 2^35.
const PLAINTEXT_DEVIATIONS: f64 = 6.0;

/// Brings the layout of a [`Descent`] back to the slots, and removes its error. Coefficients that
/// belong to no slot may hold anything.
///
/// It snaps the phase to multiples of 1/t², moves the coefficients to slots modulo t², and removes
/// the low digit there. It starts from the parameters' whole modulus.
#[derive(Debug)]
pub struct Ascent {
    parameters: Parameters,
    fourier: Fourier,
    removal: DigitRemoval,
    keys: KeyNeeds,
    result: Ledger,
}

impl Ascent {
    /// The plaintext moduli that can come up. A digit must be below t/2, and the first word of the
    /// chain must tell multiples of 1/t² apart.
    pub const PLAINTEXT_MODULI: RangeInclusive<u64> = 2 * MAX_DIGIT + 3..=1 << 21;

    /// The modulus that leaves a result with room for so many multiplications, then a product with
    /// a plaintext such as a mask, and then a [`Descent`].
    pub fn modulus_bits(
        log_degree: u32,
        t: u64,
        slots: usize,
        max_error: f64,
        multiplications: usize,
    ) -> Result<f64> {
        let spec = Spec::new(0).plaintext_modulus(t).slots(slots);
        let trial = spec.trial(&Ring::new(log_degree)?)?;
        let ascent = Self::unchecked(&trial, max_error, LEAST_WORD_BITS)?;
        let left = trial.rules().budget_after(ascent.result, multiplications);
        let plaintext = (t as f64 * (slots as f64 / 12.0).sqrt() * PLAINTEXT_DEVIATIONS).log2();
        let wanted = plaintext + Descent::unchecked(&trial)?.budget() + PLANNING_MARGIN_BITS;
        Ok((trial.modulus().bits() + wanted - left).ceil())
    }

    /// For torus forms whose phases are within `max_error` of m/t. A larger error gives wrong
    /// values, and no warning. Up to 0.1/t², the polynomials have depth five; beyond, six or more.
    pub fn new(parameters: &Parameters, max_error: f64) -> Result<Self> {
        let ascent = Self::unchecked(parameters, max_error, parameters.bits(1))?;
        RaiseKey::check(parameters.chain())?;
        parameters.require_spare(ascent.budget())?;
        Ok(ascent)
    }

    fn unchecked(parameters: &Parameters, max_error: f64, word_bits: f64) -> Result<Self> {
        let modulus = parameters.plaintext_modulus();
        if !Self::PLAINTEXT_MODULI.contains(&modulus) {
            let (least, most) = Self::PLAINTEXT_MODULI.into_inner();
            return Err(Error::UnsuitedToAscent {
                modulus,
                least,
                most,
            });
        }
        let encoder = Encoder::new(modulus, 2, parameters.slots())?;
        let mut ascent = Self {
            parameters: parameters.clone(),
            removal: DigitRemoval::new(parameters, encoder.modulus(), max_error, word_bits)?,
            fourier: Fourier::new(parameters.ring(), &encoder, Direction::ToSlots),
            keys: KeyNeeds::new(),
            result: parameters.rules().snapped(),
        };
        let rehearsal = Evaluator::<Traced>::rehearsal(parameters);
        ascent.result = ascent.apply(&rehearsal, &Outline::TORUS_FORM)?.ledger;
        ascent.keys = rehearsal.trace().keys;
        Ok(ascent)
    }

    /// The keys that this uses.
    pub fn keys(&self) -> KeyNeeds {
        self.keys.clone()
    }

    /// The noise budget of every result.
    pub fn budget(&self) -> f64 {
        self.result.budget()
    }

    /// Encodes the matrices, which the first use otherwise does.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>) -> Result<()> {
        self.parameters.check_same(evaluator.parameters())?;
        let rehearsal = Evaluator::rehearsal(&self.parameters);
        let (_, words) = self.stages(&rehearsal, &Outline::TORUS_FORM)?;
        self.fourier.prepare(evaluator, &words)
    }

    /// The slots of a torus form, which for [`crate::Encrypted`] is an RLWE ciphertext at any
    /// modulus of the chain.
    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, torus: &E::Data) -> Result<Value<E>> {
        self.parameters.check_same(evaluator.parameters())?;
        evaluator.engine.accept(torus)?;
        evaluator.require_keys(&self.keys)?;
        let (x, _) = self.stages(evaluator, torus)?;
        (self.removal).apply(evaluator, &self.fourier.mix(evaluator, &x, None)?)
    }

    /// The result of the last stage, and the words of each stage's input.
    fn stages<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        torus: &E::Data,
    ) -> Result<(Value<E>, Vec<usize>)> {
        let parameters = &self.parameters;
        let x = Value {
            parameters: parameters.clone(),
            encoding: Encoding::Slots,
            ledger: parameters.rules().snapped(),
            data: evaluator.engine.snap(torus)?,
        };
        // Rotations by whole rows fix the subring, and their sum cancels all else.
        let logs = parameters.slots().ilog2()..parameters.ring().log_degree();
        let x = evaluator.sum_over(&x, logs.map(|log| SlotMap::Rotation(1 << (log - 1))))?;
        let mut words = Vec::new();
        let x = self.fourier.stages.iter().try_fold(x, |x, stage| {
            words.push(x.ledger.words);
            evaluator.transform(&x, stage, None)
        })?;
        Ok((x, words))
    }
}
