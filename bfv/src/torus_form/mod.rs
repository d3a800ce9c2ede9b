//! The way down to the torus form, where each value is one coefficient, and the way back up.

mod ascent;
mod descent;
mod digit;
mod fourier;

pub use ascent::Ascent;
pub use descent::Descent;

use crate::{Engine, Evaluator, KeyNeeds, Parameters, Result, Value};

/// The error of the torus form inside a refresh, times t². It keeps the low digit within ±15.
const REFRESH_ERROR: f64 = 1.0 / 32.0;

/// Restores a value's noise budget: a [`Descent`], then an [`Ascent`].
#[derive(Debug)]
pub struct Refresh {
    descent: Descent,
    ascent: Ascent,
}

impl Refresh {
    /// The modulus at which a refreshed value can take so many multiplications, a plaintext product
    /// and then another refresh.
    pub fn modulus_bits(
        log_degree: u32,
        t: u64,
        slots: usize,
        multiplications: usize,
    ) -> Result<f64> {
        Ascent::modulus_bits(log_degree, t, slots, max_error(t), multiplications)
    }

    /// Refuses parameters whose modulus is too small.
    pub fn new(parameters: &Parameters) -> Result<Self> {
        let ascent = Ascent::new(parameters, max_error(parameters.plaintext_modulus()))?;
        let descent = Descent::new(parameters)?;
        Ok(Self { descent, ascent })
    }

    /// The keys that this uses.
    pub fn keys(&self) -> KeyNeeds {
        &self.descent.keys() | &self.ascent.keys()
    }

    /// The noise budget that an input needs.
    pub fn budget(&self) -> f64 {
        self.descent.budget()
    }

    /// The same slots with a new budget.
    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        evaluator.require_keys(&self.keys())?;
        let to = evaluator.parameters().basis(2);
        let (torus, _) = self.descent.apply(evaluator, x, &to)?;
        self.ascent.apply(evaluator, &torus)
    }
}

fn max_error(t: u64) -> f64 {
    REFRESH_ERROR / (t as f64).powi(2)
}
