//! Removing the small low digit of t·m + e modulo t² (after Ma, Huang, Wang and Wang).
//!
//! If |e| ≤ B, then V(x) = Π (x − k) over |k| ≤ B takes the value t·m·V′(e). That is a multiple of
//! t, and so m·V′(e) modulo t at no cost. It remains to multiply by W(x) = 1/V′(e) modulo t. V is odd
//! and W is even, and W borrows V's repeated squares.

use std::f64::consts::LOG2_E;

use chimera_torus::noise;
use chimera_torus::ring::Modulus;
use chimera_torus::rlwe::RaiseKey;

use crate::encoder::Encoder;
use crate::ledger::Ledger;
use crate::noise::log_factorial;
use crate::polynomial::Powers;
use crate::{Engine, Error, Evaluator, Parameters, Result, Value};

/// The largest B, for which V has depth eight.
pub(super) const MAX_DIGIT: u64 = 127;

#[derive(Debug)]
pub(super) struct DigitRemoval {
    vanishing: Vec<i64>,
    weights: Vec<i64>,
}

impl DigitRemoval {
    /// For a torus form within `max_error`, on a chain whose first word has `word_bits`.
    pub fn new(
        parameters: &Parameters,
        square: Modulus,
        max_error: f64,
        word_bits: f64,
    ) -> Result<Self> {
        let (degree, square_value) = (parameters.ring().degree(), square.value() as f64);
        // The switch to the sparse secret rounds under both secrets, and adds a key's errors.
        let variance = (degree + RaiseKey::WEIGHT + 2) as f64 / 12.0 + noise::key_errors(degree, 1);
        let deviation = variance.sqrt() * square_value / word_bits.exp2();
        // One digit out of range spoils every slot.
        let allowed = -128.0 - (parameters.slots() as f64).log2();
        let holds =
            |bound: u64, error: f64| log_tail((bound + 1) as f64 - error, deviation) <= allowed;
        let bound = (1..=MAX_DIGIT).find(|&bound| holds(bound, max_error * square_value));
        let Some(bound) = bound.filter(|_| max_error >= 0.0) else {
            let most = (0..MAX_DIGIT).rfind(|&error| holds(MAX_DIGIT, error as f64));
            let most = most.ok_or(Error::WordTooSmall { word_bits })?;
            let (given, most) = (max_error, most as f64 / square_value);
            return Err(Error::TorusErrorTooLarge { given, most });
        };
        let digits = -(bound as i64)..=bound as i64;
        let signed = |coefficients: Vec<u64>| coefficients.into_iter().map(|c| c as i64).collect();
        Ok(Self {
            vanishing: signed(with_roots(square, digits.clone())),
            weights: signed(weights(parameters.encoder(), digits)),
        })
    }

    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        let modulus = evaluator.parameters().plaintext_modulus();
        let divided = |x: Value<E>| {
            let data = evaluator.engine.divide(x.data.clone());
            x.with(
                data,
                Ledger {
                    modulus,
                    ..x.ledger
                },
            )
        };
        let mut powers = Powers::new(evaluator, x)?;
        let scaled = divided(powers.evaluate(&self.vanishing)?);
        let reduce = |x: &Value<E>| evaluator.mul_constant(x, modulus as i64).map(divided);
        evaluator.mul(&scaled, &powers.mapped(reduce)?.evaluate(&self.weights)?)
    }
}

/// log₂ of a bound on P(|u + g| ≥ `size`), for a sum u of n = 33 roundings and a sub-Gaussian g.
///
/// Given g, that is at most 2·(d + g)₊ⁿ/n! with d = n/2 − `size`, the volume of two simplices.
/// For any λ > 0, y₊ⁿ ≤ λⁿ·exp(n·(y/λ − 1)), whose mean is known.
fn log_tail(size: f64, deviation: f64) -> f64 {
    let (n, d) = (2.0 * RaiseKey::BOUND, RaiseKey::BOUND - size);
    let spread = n * deviation * deviation;
    let best = ((d + (d * d + 4.0 * spread).sqrt()) / 2.0).max(1e-9);
    let exponent = d / best - 1.0 + spread / (2.0 * best * best);
    1.0 + n * (best.log2() + exponent * LOG2_E) - log_factorial(n as u32)
}

/// Π (x − root), from the constant up.
fn with_roots(modulus: Modulus, roots: impl Iterator<Item = i64>) -> Vec<u64> {
    roots.fold(vec![1], |product, root| {
        let shifted = [0].iter().chain(&product);
        (shifted.zip(product.iter().chain(&[0])))
            .map(|(&high, &low)| modulus.sub(high, modulus.mul(low, modulus.wrap(root))))
            .collect()
    })
}

/// W by Lagrange's formula: Σ V(x)/((x − e)·V′(e)²).
fn weights(encoder: &Encoder, digits: std::ops::RangeInclusive<i64>) -> Vec<u64> {
    let t = encoder.modulus();
    let mut sum = vec![0; digits.clone().count()];
    for digit in digits.clone() {
        let others = digits.clone().filter(|&other| other != digit);
        let slope = (others.clone()).fold(1, |slope, other| t.mul(slope, t.wrap(digit - other)));
        let weight = encoder.invert(t.mul(slope, slope));
        for (sum, coefficient) in sum.iter_mut().zip(with_roots(t, others)) {
            *sum = t.add(*sum, t.mul(coefficient, weight));
        }
    }
    sum
}
