//! Sums of automorphisms times public polynomials, by double-hoisted baby and giant steps (Bossuat,
//! Mouchet, Troncoso-Pastoriza and Hubaux).
//!
//! The baby steps share one decomposition, and stay at the key's larger modulus while the
//! polynomials multiply them. So do the giant steps, and the whole sum is rounded once.

use std::borrow::Cow;

use super::digits::Digits;
use super::{Ciphertext, GaloisKey, SwitchingKey};
use crate::backend::Hoisted;
use crate::ring::{Basis, LOG_DEGREES, Poly, Prime, Ring};
use crate::{Chain, Error, Result};

/// One step of Horner's rule: add Σ polynomial·baby to the sum so far, then apply a key to it.
pub struct GiantStep<'a> {
    /// The index of a baby step, and its polynomial modulo [`Steps::modulus`]. If every polynomial
    /// lies in a subring, they may all be given in that ring.
    pub terms: Vec<(usize, &'a Poly)>,
    /// The automorphism, if any.
    pub key: Option<&'a GaloisKey>,
}

/// A matrix product, as its steps. All the keys must split their moduli alike.
pub struct Steps<'a> {
    /// The automorphisms of the input, where `None` is the input itself.
    pub babies: Vec<Option<&'a GaloisKey>>,
    /// Runs of Horner's rule, whose results are added. Even steps need one key for a whole run.
    pub runs: Vec<Vec<GiantStep<'a>>>,
}

impl Steps<'_> {
    /// The modulus of the polynomials, for inputs modulo `basis` and keys shaped like `key`.
    pub fn modulus(chain: &Chain, basis: &Basis, key: Option<&GaloisKey>) -> Basis {
        let words = chain.words_covering(basis);
        key.map_or(words.clone(), |key| key.switching().raised(&words))
    }

    /// The product with each of some ciphertexts of one modulus, rounded to the modulus `to`.
    /// They share each read of a key.
    pub fn apply(
        &self,
        chain: &Chain,
        inputs: &[&Ciphertext],
        to: &Basis,
    ) -> Result<Vec<Ciphertext>> {
        let Some(first) = inputs.first() else {
            return Ok(Vec::new());
        };
        let (words, raised) = self.check(chain, inputs)?;
        let at_words = inputs.iter().map(|&input| {
            Ok(if *first.basis() == words {
                Cow::Borrowed(input)
            } else {
                Cow::Owned(input.switch_modulus(&words)?)
            })
        });
        let at_words = at_words.collect::<Result<Vec<_>>>()?;
        let parts = at_words.iter().map(|input| input.linear_parts());
        let sums = self.baby_sums(&parts.collect::<Result<Vec<_>>>()?, &words, &raised);
        drop(at_words);

        // By input, and then by giant step.
        let mut sums = sums
            .into_iter()
            .map(|pair| Ciphertext::from_parts(first.key(), pair.into()));
        let giants = self.runs.iter().map(Vec::len).sum();
        let mut sums: Vec<_> = (inputs.iter())
            .map(|_| sums.by_ref().take(giants).collect::<Vec<_>>().into_iter())
            .collect();
        // For each input, the terms of its sum: first of one run so far, and then of all the runs.
        let mut ends = vec![Vec::new(); inputs.len()];
        for run in &self.runs {
            let mut so_far = vec![Vec::new(); inputs.len()];
            for step in run {
                for (terms, sums) in so_far.iter_mut().zip(&mut sums) {
                    terms.extend(sums.next());
                }
                if let Some(key) = step.key {
                    let results = key.apply_to_sums(&so_far, &words, &raised).into_iter();
                    so_far = results.map(|result| vec![result]).collect();
                }
            }
            ends.iter_mut()
                .zip(so_far)
                .for_each(|(end, terms)| end.extend(terms));
        }
        let finish = |terms: &Vec<Ciphertext>| {
            Ciphertext::combine(
                &terms.iter().map(|x| (x, &raised, 1.0)).collect::<Vec<_>>(),
                to,
            )
        };
        ends.iter().map(finish).collect()
    }

    /// Each input plus its image under each key, with one decomposition and one rounding. Three
    /// keys take little more than half the time of two doublings.
    pub fn add_images(
        chain: &Chain,
        keys: &[&GaloisKey],
        inputs: &[&Ciphertext],
    ) -> Result<Vec<Ciphertext>> {
        let Some(basis) = inputs.first().map(|x| x.basis()) else {
            return Ok(Vec::new());
        };
        let (ring, least) = (chain.ring(), *LOG_DEGREES.start());
        let log_degree = if ring.log_degree() >= least + 3 {
            least
        } else {
            ring.log_degree()
        };
        let subring = Ring::on(ring.path(), log_degree)?;
        let modulus = Self::modulus(chain, basis, keys.first().copied());
        let one = Poly::build(&subring, &modulus, |_| subring.row(|row| row.fill(1)));
        let terms = (0..=keys.len()).map(|baby| (baby, &one)).collect();
        let steps = Steps {
            babies: [None]
                .into_iter()
                .chain(keys.iter().copied().map(Some))
                .collect(),
            runs: vec![vec![GiantStep { terms, key: None }]],
        };
        steps.apply(chain, inputs, basis)
    }

    /// The words at which the inputs are switched, and the keys' modulus there.
    fn check(&self, chain: &Chain, inputs: &[&Ciphertext]) -> Result<(Basis, Basis)> {
        let giants = || self.runs.iter().flatten();
        let keys = (self.babies.iter().copied()).chain(giants().map(|step| step.key));
        let keys: Vec<&GaloisKey> = keys.flatten().collect();
        chain.check_message(&inputs[0].parts()[0])?;
        for input in inputs {
            inputs[0].check_operand(input)?;
        }
        for key in keys.iter().map(|key| key.switching()) {
            key.words_for(&key.accept(inputs[0])?.parts()[0])?;
            if !key.shares_digits_with(keys[0].switching()) {
                return Err(Error::Mismatch("the keys split their moduli differently"));
            }
        }
        let raised = Self::modulus(chain, inputs[0].basis(), keys.first().copied());
        let (degree, mut terms) = (chain.ring().degree(), giants().flat_map(|step| &step.terms));
        let small = terms
            .clone()
            .next()
            .map_or(0, |term| term.1.ring().degree());
        let fits = |&(baby, poly): &(usize, &Poly)| {
            baby < self.babies.len() && poly.ring().degree() == small && *poly.basis() == raised
        };
        let whole =
            |run: &Vec<GiantStep>| !run.is_empty() && run.iter().all(|s| !s.terms.is_empty());
        if !(1..=degree).contains(&small) || !terms.all(fits) || !self.runs.iter().all(whole) {
            return Err(Error::Mismatch(
                "a matrix's polynomials do not fit its steps",
            ));
        }
        Ok((chain.words_covering(inputs[0].basis()), raised))
    }

    /// Σ polynomial·baby for each input and giant step, modulo `raised`.
    fn baby_sums(&self, inputs: &[[&Poly; 2]], words: &Basis, raised: &Basis) -> Vec<[Poly; 2]> {
        let (ring, specials) = (inputs[0][0].ring(), &raised[words.len()..]);
        let key: Option<&SwitchingKey> = self.babies.iter().flatten().next().map(|k| k.switching());
        let masks: Vec<&Poly> = inputs.iter().map(|parts| parts[1]).collect();
        let digits = key.map_or_else(Vec::new, |key| Digits::each(key, &masks, words));
        let digit_count = key.map_or(0, |key| words.len().div_ceil(key.shape().digit));
        let giants: Vec<&GiantStep> = self.runs.iter().flatten().collect();
        let zero = ring.row(|row| row.fill(0));

        let rows = ring.map_row_groups(raised.len(), |group| {
            let primes: Vec<&Prime> = raised[group].iter().collect();
            let mut extended: Vec<_> = digits.iter().map(|x| x.extend(&primes)).collect();
            let at_prime = |&prime: &&Prime| {
                let lift = |part: &Poly| {
                    let row = part.find_row(prime)?;
                    Some(ring.weighted_sum(prime, &[(row, prime.product(specials))]))
                };
                let lifted: Vec<_> = inputs.iter().map(|parts| parts.map(lift)).collect();
                let mut digits: Vec<_> = extended.iter_mut().flat_map(Iterator::next).collect();
                let mut digits = digits.iter_mut().map(|digits| digits.evaluations());
                let mut outs = ring.fresh_rows(2 * giants.len() * inputs.len());
                let hoisted = lifted.iter().zip(outs.chunks_mut(2 * giants.len()));
                let hoisted = hoisted.map(|(lifted, outs)| Hoisted {
                    digits: digits.next().unwrap_or_default(),
                    lifted: lifted
                        .each_ref()
                        .map(|row| &**row.as_ref().unwrap_or(&zero)),
                    outs: (outs.as_chunks_mut().0.iter_mut())
                        .map(|pair| pair.each_mut().map(|row| &mut **row))
                        .collect(),
                });
                let babies = self.babies.iter().map(|baby| {
                    baby.map(|key| (key.switching().rows(prime, digit_count), key.automorphism()))
                });
                let sums = giants.iter().map(|step| {
                    let terms = step.terms.iter();
                    terms.map(|&(baby, poly)| (baby, poly.row(prime))).collect()
                });
                ring.path().diagonal_sums(
                    prime,
                    &mut hoisted.collect::<Vec<_>>(),
                    &babies.collect::<Vec<_>>(),
                    &sums.collect::<Vec<_>>(),
                );
                outs
            };
            primes.iter().map(at_prime).collect()
        });
        Poly::in_pairs(Poly::transpose(ring, raised, rows))
    }
}
