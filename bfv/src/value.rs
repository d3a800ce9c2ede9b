//! An evaluator's values: an engine's data, with a bound on its noise.

use crate::ledger::Ledger;
use crate::{Encoding, Encrypted, Engine, Parameters};

/// A vector of integers modulo t under an [`Engine`].
#[derive(Debug)]
pub struct Value<E: Engine> {
    pub(crate) parameters: Parameters,
    pub(crate) encoding: Encoding,
    pub(crate) ledger: Ledger,
    pub(crate) data: E::Data,
}

/// An encrypted vector.
pub type Ciphertext = Value<Encrypted>;

impl<E: Engine> Value<E> {
    pub(crate) fn fresh(parameters: &Parameters, encoding: Encoding, data: E::Data) -> Self {
        Self {
            parameters: parameters.clone(),
            encoding,
            ledger: parameters.rules().fresh(),
            data,
        }
    }

    /// Other data in the same encoding, under any engine.
    pub(crate) fn with<F: Engine>(&self, data: F::Data, ledger: Ledger) -> Value<F> {
        Value {
            parameters: self.parameters.clone(),
            encoding: self.encoding,
            ledger,
            data,
        }
    }

    /// By how many bits the noise may still grow. It comes from a bound that holds except with
    /// probability 2^-128, so the real noise is smaller.
    pub fn budget(&self) -> f64 {
        self.ledger.budget()
    }

    /// How many more multiplications in a row this can take, each by itself or a fresh value.
    pub fn multiplications_left(&self) -> usize {
        self.parameters.multiplications_left(self.ledger)
    }

    /// The size of the modulus, which falls as the noise grows.
    pub fn modulus_bits(&self) -> f64 {
        self.parameters.bits(self.ledger.words)
    }

    /// Whether a relinearisation is still to come.
    pub fn is_lazy(&self) -> bool {
        self.ledger.lazy
    }

    /// Where the values are.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The engine's form: an RLWE ciphertext, simulated slots, or nothing.
    pub fn data(&self) -> &E::Data {
        &self.data
    }
}

impl<E: Engine> Clone for Value<E> {
    fn clone(&self) -> Self {
        self.with(self.data.clone(), self.ledger)
    }
}
