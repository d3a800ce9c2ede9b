//! The engine that computes on ciphertexts. It holds public keys alone.

use std::sync::Arc;

use chimera_torus::ring::Basis;
use chimera_torus::rlwe::{Ciphertext, GaloisKey, KeySet, Steps};
use rayon::prelude::*;

use super::{Engine, Multiple, Sum};
use crate::linear::Encoding;
use crate::{
    Error, EvaluationKeys, Evaluator, KeyPlan, LinearTransform, Parameters, Plaintext, Result,
    RingSwitchKey, SlotMap,
};

/// Real homomorphic evaluation.
#[derive(Debug)]
pub struct Encrypted {
    parameters: Parameters,
    keys: EvaluationKeys,
    imports: Vec<RingSwitchKey>,
}

impl Evaluator<Encrypted> {
    /// An evaluator for the ciphertexts that these keys belong with.
    pub fn encrypted(keys: EvaluationKeys) -> Self {
        Self::new(Encrypted {
            parameters: keys.parameters().clone(),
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

impl Encrypted {
    /// Runs a key lookup for `level`, which a missing key's error then names.
    fn key_at<'a, Key>(
        &'a self,
        level: usize,
        find: impl FnOnce(&'a KeySet, usize) -> chimera_torus::Result<Key>,
    ) -> Result<Key> {
        find(self.keys.rlwe(), self.parameters.words(level))
            .map_err(|error| self.keys.explain(error, Some(level)))
    }

    /// The part of each modulus that is kept, and each integer factor, for a sum at level `to`.
    fn lowered<'a>(
        &self,
        terms: &[Multiple<'a, Ciphertext>],
        to: usize,
    ) -> Vec<(&'a Ciphertext, Basis, f64)> {
        let lowered = terms.iter().map(|&(x, level, factor)| {
            let (kept, one) = self.parameters.lowering(level, to);
            (x, kept, factor * one)
        });
        lowered.collect()
    }

    /// A key for each of the matrix's rotations.
    fn keys_of(&self, matrix: &LinearTransform, level: usize) -> Result<Vec<&GaloisKey>> {
        let maps = matrix.schedule.maps();
        self.key_at(level, |keys, words| keys.galois_alike(&maps, words))
    }

    /// Those, and its diagonals at their modulus.
    fn prepared(
        &self,
        matrix: &LinearTransform,
        level: usize,
    ) -> Result<(Vec<&GaloisKey>, Arc<Encoding>)> {
        let keys = self.keys_of(matrix, level)?;
        let (chain, basis) = (self.parameters.chain(), self.parameters.modulus(level));
        let encoding =
            matrix.encoding(level, &Steps::modulus(chain, basis, keys.first().copied()))?;
        Ok((keys, encoding))
    }
}

fn borrowed<'a>(terms: &'a [(&Ciphertext, Basis, f64)]) -> Vec<(&'a Ciphertext, &'a Basis, f64)> {
    terms
        .iter()
        .map(|(x, kept, factor)| (*x, kept, *factor))
        .collect()
}

impl Engine for Encrypted {
    type Data = Ciphertext;

    fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    fn on(&self, parameters: &Parameters) -> Self {
        Self {
            parameters: parameters.clone(),
            keys: self.keys.clone(),
            imports: Vec::new(),
        }
    }

    fn require(&self, plan: &KeyPlan) -> Result<()> {
        let needs = plan.in_words(&self.parameters)?;
        (self.keys.rlwe().require(&needs)).map_err(|error| self.keys.explain(error, None))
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

    fn rescale(&self, x: &Ciphertext, level: usize) -> Result<Ciphertext> {
        Ok(x.switch_modulus(self.parameters.modulus(level - 1))?)
    }

    fn relinearize(&self, sums: &[Sum<Ciphertext>], level: usize) -> Result<Vec<Ciphertext>> {
        let key = self.key_at(level, KeySet::relinearization)?;
        let lowered: Vec<_> = sums
            .iter()
            .map(|sum| self.lowered(&sum.1, level - 1))
            .collect();
        let multiples: Vec<_> = lowered.iter().map(|terms| borrowed(terms)).collect();
        let sums: Vec<_> = sums
            .iter()
            .zip(&multiples)
            .map(|(sum, terms)| (sum.0, &terms[..]))
            .collect();
        Ok(key.relinearize_batch(&sums, self.parameters.modulus(level - 1))?)
    }

    fn combine(&self, terms: &[Multiple<Ciphertext>], to: usize) -> Result<Ciphertext> {
        let lowered = self.lowered(terms, to);
        Ok(Ciphertext::combine(
            &borrowed(&lowered),
            self.parameters.modulus(to),
        )?)
    }

    fn map_slots(&self, x: &Ciphertext, maps: &[SlotMap], level: usize) -> Result<Vec<Ciphertext>> {
        let keys =
            (maps.iter()).map(|&map| self.key_at(level, |keys, words| keys.galois(map, words)));
        Ok(GaloisKey::apply_each(
            &keys.collect::<Result<Vec<_>>>()?,
            x,
        )?)
    }

    fn map_batch(
        &self,
        inputs: &[&Ciphertext],
        map: SlotMap,
        level: usize,
    ) -> Result<Vec<Ciphertext>> {
        let key = self.key_at(level, |keys, words| keys.galois(map, words))?;
        Ok(key.apply_batch(inputs)?)
    }

    fn add_maps(
        &self,
        inputs: &[&Ciphertext],
        maps: &[SlotMap],
        level: usize,
    ) -> Result<Vec<Ciphertext>> {
        let keys = self.key_at(level, |keys, words| keys.galois_alike(maps, words))?;
        Ok(Steps::add_images(self.parameters.chain(), &keys, inputs)?)
    }

    fn prepare(&self, matrix: &LinearTransform, level: usize) -> Result<()> {
        match matrix.schedule.is_transient {
            true => self.keys_of(matrix, level).map(drop),
            false => self.prepared(matrix, level).map(drop),
        }
    }

    fn transform(
        &self,
        inputs: &[&Ciphertext],
        matrix: &LinearTransform,
        level: usize,
    ) -> Result<Vec<Ciphertext>> {
        let (keys, encoding) = self.prepared(matrix, level)?;
        let (chain, below) = (self.parameters.chain(), self.parameters.modulus(level - 1));
        Ok((matrix.schedule).apply(chain, (&keys, &encoding.polys), inputs, below)?)
    }

    fn raise(&self, inputs: &[&Ciphertext], base: &Basis) -> Result<Vec<Ciphertext>> {
        let top = self.parameters.levels();
        let key = self.key_at(top, KeySet::raise)?;
        Ok(key.raise(inputs, base, self.parameters.modulus(top))?)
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
