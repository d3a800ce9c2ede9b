//! The engine that computes on ciphertexts. It holds public keys alone.

use chimera_torus::rlwe::{Ciphertext, GaloisKey};
use rayon::prelude::*;

use super::Engine;
use crate::{
    Error, EvaluationKeys, Evaluator, Parameters, Plaintext, Result, RingSwitchKey, SlotMap,
};

/// Real homomorphic evaluation.
#[derive(Debug)]
pub struct Encrypted {
    keys: EvaluationKeys,
    imports: Vec<RingSwitchKey>,
}

impl Evaluator<Encrypted> {
    /// An evaluator for the ciphertexts that these keys belong with.
    pub fn encrypted(keys: EvaluationKeys) -> Self {
        Self::new(Encrypted {
            keys,
            imports: Vec::new(),
        })
    }

    /// Lets [`Self::import`] take values from the ring that `key` switches from.
    pub fn with_ring_switch(mut self, key: RingSwitchKey) -> Result<Self> {
        self.parameters().check_same(&key.to)?;
        self.engine.keys.key().check(key.target)?;
        self.engine.imports.push(key);
        Ok(self)
    }
}

impl Engine for Encrypted {
    type Data = Ciphertext;

    fn parameters(&self) -> &Parameters {
        self.keys.parameters()
    }

    fn accept(&self, x: &Ciphertext) -> Result<()> {
        Ok(self.keys.key().check(x.key())?)
    }

    fn add(&self, x: &Ciphertext, y: &Ciphertext) -> Result<Ciphertext> {
        Ok(x.add(y)?)
    }

    fn sub(&self, x: &Ciphertext, y: &Ciphertext) -> Result<Ciphertext> {
        Ok(x.sub(y)?)
    }

    fn add_constant(&self, x: &Ciphertext, constant: f64, scale: f64) -> Ciphertext {
        x.add_integer(constant * scale)
    }

    fn add_plain(&self, x: &Ciphertext, plain: &Plaintext, level: usize) -> Result<Ciphertext> {
        Ok(x.add_plain(&*plain.poly(level)?)?)
    }

    fn mul_constant(&self, x: &Ciphertext, factor: f64, scale: f64) -> Ciphertext {
        x.mul_integer(factor * scale)
    }

    fn mul_i(&self, x: &Ciphertext) -> Ciphertext {
        x.mul_imaginary_unit()
    }

    fn plain_products(
        &self,
        terms: &[(&Ciphertext, &Plaintext)],
        level: usize,
    ) -> Result<Ciphertext> {
        let polys = terms.par_iter().map(|(_, plain)| plain.poly(level));
        let polys: Vec<_> = polys.collect::<Result<_>>()?;
        let terms: Vec<_> = terms
            .iter()
            .zip(&polys)
            .map(|(term, poly)| (term.0, &**poly))
            .collect();
        Ok(Ciphertext::plain_products(&terms)?)
    }

    fn products(&self, terms: &[(&Ciphertext, &Ciphertext)], _: usize) -> Result<Ciphertext> {
        Ok(Ciphertext::products(terms)?)
    }

    fn rescale(&self, x: &Ciphertext, level: usize, relinearize: bool) -> Result<Ciphertext> {
        let below = self.parameters().modulus(level - 1);
        Ok(if relinearize {
            self.keys.relinearization(level)?.relinearize(x, below)?
        } else {
            x.switch_modulus(below)?
        })
    }

    fn combine(&self, terms: &[(&Ciphertext, usize, f64)], to: usize) -> Result<Ciphertext> {
        let parameters = self.parameters();
        let lowerings: Vec<_> =
            (terms.iter().map(|term| parameters.lowering(term.1, to))).collect();
        let scaled = (terms.iter().zip(&lowerings))
            .map(|(&(x, _, factor), (basis, one))| (x, basis, factor * one));
        Ok(Ciphertext::combine(
            &scaled.collect::<Vec<_>>(),
            parameters.modulus(to),
        )?)
    }

    fn map_slots(&self, x: &Ciphertext, maps: &[SlotMap], level: usize) -> Result<Vec<Ciphertext>> {
        let keys = maps.iter().map(|&map| self.keys.galois(map, level));
        Ok(GaloisKey::apply_each(
            &keys.collect::<Result<Vec<_>>>()?,
            x,
        )?)
    }

    fn import(&self, x: &Ciphertext, from: &Parameters, level: usize) -> Result<Ciphertext> {
        let missing = || Error::MissingKey {
            operation: "ring switching".into(),
            level,
        };
        let keys = self.imports.iter().filter(|key| key.from == *from);
        // Without a key from this secret, one from another gives the error that names both.
        let key = keys
            .max_by_key(|key| key.source == x.key())
            .ok_or_else(missing)?;
        Ok(key.key.switch(x, self.parameters().modulus(level))?)
    }
}
