//! The engine that computes on ciphertexts. It holds public keys alone.

use std::sync::Arc;

use chimera_torus::ring::{Basis, Poly};
use chimera_torus::rlwe::{Addend, Ciphertext, GaloisKey, KeySet, Steps};

use super::{Engine, Multiple, Products};
use crate::matrix::Matrix;
use crate::{
    EvaluationKeys, Evaluator, KeyNeeds, Parameters, Plaintext, Result, SlotMap, plaintext,
};

/// Real homomorphic evaluation.
#[derive(Debug)]
pub struct Encrypted {
    parameters: Parameters,
    keys: Arc<KeySet>,
}

impl Evaluator<Encrypted> {
    /// An evaluator for the ciphertexts that these keys belong with.
    pub fn encrypted(keys: EvaluationKeys) -> Self {
        let (parameters, keys) = (keys.parameters, keys.key);
        Self::new(&parameters.clone(), Encrypted { parameters, keys })
    }
}

impl Encrypted {
    /// A matrix's keys and diagonals, for inputs of so many words.
    fn encoded(&self, matrix: &Matrix, words: usize) -> Result<(Vec<&GaloisKey>, Vec<Poly>)> {
        let (chain, basis) = (self.parameters.chain(), self.parameters.basis(words));
        let keys = self.keys.galois_alike(&matrix.schedule.maps(), words)?;
        let raised = Steps::modulus(chain, &basis, keys.first().copied());
        Ok((keys, matrix.polys(chain.ring(), &raised)?))
    }
}

fn addends<'a>(terms: &[Multiple<'a, Ciphertext>]) -> Vec<Addend<'a>> {
    (terms.iter().map(|&(x, factor)| (x, factor as f64))).collect()
}

impl Engine for Encrypted {
    type Data = Ciphertext;

    fn require(&self, needs: &KeyNeeds) -> Result<()> {
        Ok(self.keys.require(needs)?)
    }

    fn accept(&self, x: &Ciphertext) -> Result<()> {
        Ok(self.keys.key().check(x.key())?)
    }

    fn sum(&self, terms: &[Multiple<Ciphertext>], to: usize) -> Result<Ciphertext> {
        Ok(Ciphertext::sum(
            &addends(terms),
            &self.parameters.basis(to),
        )?)
    }

    fn add_constant(&self, x: &Ciphertext, constant: u64, modulus: u64) -> Result<Ciphertext> {
        let constant = plaintext::fractions(x.ring(), x.basis(), &[constant], modulus)?;
        Ok(x.add_plain(&constant)?)
    }

    fn add_plain(&self, x: &Ciphertext, plain: &Plaintext) -> Result<Ciphertext> {
        Ok(x.add_plain(&plain.addend(x.basis())?)?)
    }

    fn plain_products(&self, terms: &[(&Ciphertext, &Plaintext)]) -> Result<Ciphertext> {
        let polys = terms.iter().map(|(x, plain)| plain.factor(x.basis()));
        let polys: Vec<_> = polys.collect::<Result<_>>()?;
        let terms: Vec<_> = terms.iter().map(|term| term.0).zip(&polys).collect();
        Ok(Ciphertext::plain_products(&terms)?)
    }

    fn products(&self, products: &Products<Ciphertext>) -> Result<Ciphertext> {
        let [words, to] = products.words;
        let key = (!products.lazy).then(|| self.keys.relinearization(to));
        let (key, to) = (key.transpose()?, self.parameters.basis(to));
        let (q, p) = (
            self.parameters.basis(words),
            self.parameters.auxiliary(words),
        );
        let tensor = |[x, y]: &[&Ciphertext; 2]| x.tensor(y, &q, p);
        let first = tensor(&products.pairs[0])?;
        let sum =
            (products.pairs[1..].iter()).try_fold(first, |sum, pair| sum.add(&tensor(pair)?))?;
        let mut terms = addends(&products.addends);
        terms.push((&sum, products.modulus as f64));
        Ok(match key {
            Some(key) => key.relinearize_sum(&terms, &to)?,
            None => Ciphertext::sum(&terms, &to)?,
        })
    }

    fn relinearize(&self, x: &Ciphertext, words: usize) -> Result<Ciphertext> {
        let key = self.keys.relinearization(words)?;
        Ok(key.relinearize(x, x.basis())?)
    }

    fn map_slots(&self, x: &Ciphertext, maps: &[SlotMap], words: usize) -> Result<Vec<Ciphertext>> {
        let keys = maps.iter().map(|&map| self.keys.galois(map, words));
        let keys: Vec<_> = keys.collect::<chimera_torus::Result<_>>()?;
        Ok(GaloisKey::apply_each(&keys, x)?)
    }

    fn prepare(&self, matrix: &Matrix, words: usize) -> Result<()> {
        self.encoded(matrix, words).map(drop)
    }

    fn transform(&self, x: &Ciphertext, matrix: &Matrix, words: [usize; 2]) -> Result<Ciphertext> {
        let (chain, to) = (self.parameters.chain(), self.parameters.basis(words[1]));
        let (keys, polys) = self.encoded(matrix, words[0])?;
        Ok((matrix.schedule.apply(chain, (&keys, &polys), &[x], &to)?).remove(0))
    }

    fn round(&self, x: &Ciphertext, to: &Basis) -> Result<Ciphertext> {
        Ok(x.switch_modulus(to)?)
    }

    fn snap(&self, x: &Ciphertext) -> Result<Ciphertext> {
        let key = self.keys.raise(self.parameters.words())?;
        let square = self.parameters.plaintext_modulus().pow(2);
        Ok((key.snap(&[x], square, &self.parameters.modulus())?).remove(0))
    }
}
