//! Lookup tables from the torus to the torus, free of `tfhe`'s message encoding.

use tfhe::core_crypto::prelude::GlweCiphertext;
use tfhe::shortint::parameters::Degree;
use tfhe::shortint::server_key::LookupTableOwned;

use crate::TFHE_PARAMETERS;
use crate::parameter_set::{DIMENSION, point};

const ENTRIES: usize = TFHE_PARAMETERS.polynomial_size.0;

/// The function offset + f(x), where f(x + ½) = −f(x) as a blind rotation demands.
pub(crate) struct Table {
    pub accumulator: LookupTableOwned,
    pub offset: u64,
}

impl Table {
    /// Tabulates f on [0, ½). The centred modulus switch rounds down, so entry i serves the
    /// interval from i/4096, and a step in f needs no offset.
    pub fn new(offset: f64, f: impl Fn(f64) -> f64) -> Self {
        let entries = (0..ENTRIES).map(|i| point(f((i as f64 + 0.5) / (2 * ENTRIES) as f64)));
        Self {
            offset: point(offset),
            ..Self::encrypted(std::iter::repeat_n(0, DIMENSION).chain(entries).collect())
        }
    }

    /// The table whose entries are the phase of a ring ciphertext: its mask, and then its body.
    pub fn encrypted(words: Vec<u64>) -> Self {
        let acc = GlweCiphertext::from_container(
            words,
            TFHE_PARAMETERS.polynomial_size,
            TFHE_PARAMETERS.ciphertext_modulus,
        );
        // Outputs are raw samples, so nothing reads the degree.
        let degree = Degree::new(0);
        Self {
            accumulator: LookupTableOwned { acc, degree },
            offset: 0,
        }
    }

    /// What a lookup in a public table gives without noise.
    pub fn at(&self, x: u64) -> u64 {
        let index = (x >> (63 - ENTRIES.ilog2())) as usize;
        let entry = self.accumulator.acc.as_ref()[DIMENSION + index % ENTRIES];
        if index < ENTRIES {
            self.offset.wrapping_add(entry)
        } else {
            self.offset.wrapping_sub(entry)
        }
    }
}
