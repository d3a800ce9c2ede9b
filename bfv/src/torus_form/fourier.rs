//! Between slots and coefficients, modulo t or t².
//!
//! A column's two slots act as a complex number and its conjugate, with (ζ^k, ζ^−k) for a root of
//! unity, so CKKS's butterflies carry over. With I² = −1 and h = n/2, they pair the coefficients
//! u = m_k and v = m_(k+h) with the column (u + I·v, u − I·v). To get between that and (u, v), take
//! b·x ± a·swap(x) where a = I·b: both can be near the root of the modulus. What remains is a
//! constant for each row, which a stage absorbs.

use chimera_torus::linear::fourier::{self, Direction};
use chimera_torus::ring::Ring;

use crate::encoder::Encoder;
use crate::matrix::{Column, Matrix};
use crate::{Engine, Evaluator, Result, Value};

/// Up to 2^15 columns then take three stages, each of at most 63 diagonals.
const LAYERS_PER_STAGE: u32 = 5;
const MAX_STAGES: u32 = 3;

#[derive(Debug)]
pub(super) struct Fourier {
    /// The factors of x and of swap(x).
    mixing: [i64; 2],
    pub stages: Vec<Matrix>,
}

impl Fourier {
    /// Towards the slots, it also divides by the N/n that a trace to the subring brings.
    pub fn new(ring: &Ring, encoder: &Encoder, direction: Direction) -> Self {
        let (modulus, columns, unit) = (encoder.modulus(), encoder.slots() / 2, encoder.root(1, 4));
        let (a, b) = short_ratio(unit, modulus.value());
        let column = |rows| Column { rows, modulus };
        let over = |divisor: u64| column([encoder.invert(divisor); 2]);
        let over_b = over(modulus.wrap(b));
        let (mixing, mut gain) = match direction {
            // b·(u, v) + a·(v, u) = (b·(u + I·v), b·I·(u − I·v)).
            Direction::ToCoefficients => ([b, a], column([1, modulus.sub(0, unit)]) * over_b),
            // That inverted is b·x − a·swap(x) over 2·b², and the layers multiply by n/2.
            Direction::ToSlots => {
                let degree = ring.degree() as u64 % modulus.value();
                ([b, -a], column([1, unit]) * over_b * over(degree))
            }
        };
        let root = |power, order| column([power, order - power].map(|k| encoder.root(k, order)));
        let count = (columns.ilog2().div_ceil(LAYERS_PER_STAGE)).clamp(1, MAX_STAGES);
        let layers = fourier::stage_layers(columns.ilog2(), count as usize, direction);
        let stages = layers.into_iter().map(|layers| {
            let gain = std::mem::replace(&mut gain, column([1, 1]));
            let diagonals = fourier::stage(columns, layers, direction, gain, root);
            Matrix::new(ring, encoder, diagonals)
        });
        let stages = stages.collect();
        Self { mixing, stages }
    }

    /// Encodes each stage for an input of its words.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>, words: &[usize]) -> Result<()> {
        (self.stages.iter().zip(words))
            .try_for_each(|(stage, &words)| evaluator.engine.prepare(stage, words))
    }

    /// The most that mixing enlarges noise.
    pub fn mixing_gain(&self) -> f64 {
        (self.mixing[0].abs() + self.mixing[1].abs()) as f64
    }

    /// Mixes the rows, at so many words or else at the fewest that fit.
    pub fn mix<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        words: Option<usize>,
    ) -> Result<Value<E>> {
        let swapped = evaluator.swap_rows(x)?;
        evaluator.sum(&[(x, self.mixing[0]), (&swapped, self.mixing[1])], words)
    }
}

/// (a, b) with a ≡ unit·b and both below the root of the modulus, by Euclid's algorithm. For a
/// square root of −1, a² + b² is the modulus (Cornacchia), and b has an inverse.
fn short_ratio(unit: u64, modulus: u64) -> (i64, i64) {
    let (mut last, mut next) = ((modulus as i64, 0), (unit as i64, 1));
    while next.0 > modulus.isqrt() as i64 {
        let quotient = last.0 / next.0;
        (last, next) = (next, (last.0 % next.0, last.1 - quotient * next.1));
    }
    next
}
