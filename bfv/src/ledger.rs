//! What every engine knows about a value without looking at it: its modulus and its noise, and
//! what each operation makes of them.

use chimera_torus::KeyShape;
use chimera_torus::noise::{self, SECRET_VARIANCE};
use serde::{Deserialize, Serialize};

use crate::Parameters;
use crate::matrix::Matrix;
use crate::noise::Noise;

/// A word is dropped once rounding would add less than this share of the noise, in bits.
const DROP_MARGIN_BITS: f64 = 4.0;
/// Covers what is negligible: the product of two noises, and the rounding in decryption.
const SLACK_BITS: f64 = 0.01;
/// No secure modulus has room for so many products, so counting stops here.
const MAX_DEPTH: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// The plaintext modulus: t, or t² inside an ascent.
    pub modulus: u64,
    /// The ciphertext's modulus is so many words of the chain.
    pub words: usize,
    /// Whether the ciphertext has a third part.
    pub lazy: bool,
    pub noise: Noise,
}

impl Ledger {
    /// By how many bits the noise may still grow.
    pub fn budget(self) -> f64 {
        -(2.0 * self.modulus as f64).log2() - self.noise.bound() - SLACK_BITS
    }

    fn with(self, more: Noise) -> Self {
        let noise = self.noise.plus(more);
        Self { noise, ..self }
    }
}

/// The rules, for one parameter set.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a>(pub &'a Parameters);

impl Rules<'_> {
    fn degree(self) -> usize {
        self.0.ring().degree()
    }

    fn source(self, variance: f64, words: usize) -> Noise {
        Noise::source(variance.log2() / 2.0 - self.0.bits(words))
    }

    /// Rounding two parts, or three.
    fn rounding(self, words: usize, lazy: bool) -> Noise {
        let linear = self.source(noise::rounding(self.degree()), words);
        let square = self.degree() as f64 * SECRET_VARIANCE / 12f64.sqrt();
        match lazy {
            true => linear.plus(Noise::squared_source(square.log2() - self.0.bits(words))),
            false => linear,
        }
    }

    fn key_errors(self, words: usize) -> Noise {
        self.source(noise::key_errors(self.degree(), words), words)
    }

    pub fn key_switch(self, words: usize) -> Noise {
        let variance = noise::rounding(self.degree()) + noise::key_errors(self.degree(), words);
        self.source(variance, words)
    }

    /// The fewest words, up to `most`, at which a rounding is small beside `noise`.
    fn fitting(self, noise: Noise, most: usize, lazy: bool) -> usize {
        let rounding = self.rounding(most, lazy).deviation() + self.0.bits(most);
        let needed = rounding + DROP_MARGIN_BITS - noise.deviation();
        let fewer = (1..most).find(|&words| self.0.bits(words) >= needed);
        fewer.unwrap_or(most)
    }

    /// An encryption. The secret key's has less noise, but counts the same so that one trace
    /// serves both.
    pub fn fresh(self) -> Ledger {
        let (chain, words) = (self.0.chain(), self.0.words());
        let variance = noise::public_key_encryption(chain, &self.0.modulus());
        self.plus_plaintext(Ledger {
            modulus: self.0.plaintext_modulus(),
            words,
            lazy: false,
            noise: self.source(variance, words),
        })
    }

    /// What the raising key makes of a torus form.
    pub fn snapped(self) -> Ledger {
        let words = self.0.words();
        self.plus_plaintext(Ledger {
            modulus: self.0.plaintext_modulus().pow(2),
            words,
            lazy: false,
            noise: self.key_switch(words),
        })
    }

    /// Rounding m/t is not random. This deviation has a bound above its whole length, √N/2.
    pub fn plus_plaintext(self, x: Ledger) -> Ledger {
        x.with(self.source(self.degree() as f64 / 1024.0, x.words))
    }

    /// Σ gain·x over at least one term, rounded to `words`, or else to the fewest that fit.
    pub fn sum(self, terms: &[(Ledger, f64)], words: Option<usize>) -> Ledger {
        let most = terms.iter().map(|term| term.0.words).fold(1, usize::max);
        let lazy = terms.iter().any(|term| term.0.lazy);
        // An exact zero counts as rounded, so that every budget is finite.
        let noise = Some(total(terms)).filter(|&noise| noise != Noise::NONE);
        let noise = noise.unwrap_or_else(|| self.rounding(most, lazy));
        let words = words.unwrap_or_else(|| self.fitting(noise, most, lazy));
        let sum = Ledger {
            words,
            lazy,
            noise,
            ..terms[0].0
        };
        match words < most {
            true => sum.with(self.rounding(words, lazy)),
            false => sum,
        }
    }

    /// After a key switch that keeps the modulus.
    pub fn switched(self, x: Ledger) -> Ledger {
        Ledger { lazy: false, ..x }.with(self.key_switch(x.words))
    }

    /// The words at which some pairs are multiplied.
    pub fn product_words(pairs: &[[Ledger; 2]]) -> usize {
        (pairs.as_flattened().iter()).fold(usize::MAX, |words, x| words.min(x.words))
    }

    /// Σ x·y + Σ gain·z over at least one pair, in three parts. The second of a pair is the one
    /// that is rounded to the auxiliary modulus.
    ///
    /// With phases X and Y as reals, t·X·Y has the noise t·(X·noise(y) + Y·noise(x)).
    pub fn products(self, pairs: &[[Ledger; 2]], addends: &[(Ledger, f64)]) -> Ledger {
        let (words, modulus, n) = (
            Self::product_words(pairs),
            pairs[0][0].modulus,
            self.degree() as f64,
        );
        let gain = modulus as f64 * (n / 12.0).sqrt() * (1.0 + (n * SECRET_VARIANCE).sqrt());
        let ratio = self.0.basis(words).ratio(self.0.auxiliary(words));
        let auxiliary = self.rounding(words, false).times(ratio);
        let noise = pairs.iter().fold(total(addends), |sum, &[x, y]| {
            let (x, y) = (
                self.sum(&[(x, 1.0)], Some(words)).noise,
                y.noise.plus(auxiliary),
            );
            sum.plus(x.times_mask_of(y).plus(y.times_mask_of(x)).times(gain))
        });
        let words = self.fitting(noise, words, true);
        Ledger {
            modulus,
            words,
            lazy: true,
            noise: noise.plus(self.rounding(words, true)).with_new_mask(),
        }
    }

    /// x·y, relinearised.
    pub fn product(self, x: Ledger, y: Ledger) -> Ledger {
        self.switched(self.products(&[[x, y]], &[]))
    }

    /// x times an RGSW encryption whose size at any root is at most `gain`.
    pub fn external_product(self, x: Ledger, gain: f64, shape: KeyShape) -> Ledger {
        let noise = x.noise.times(gain);
        let words = self.fitting(noise, x.words, false);
        let [from, to] = [x.words, words].map(|words| self.0.basis(words));
        let variance = noise::external_product(self.0.chain(), shape, gain * gain, &from, &to);
        Ledger { words, noise, ..x }.with(self.source(variance, words))
    }

    /// A matrix times x, rounded to `words`, or else to the fewest that fit. Baby steps are not
    /// rounded, and giant steps come after the diagonals.
    pub fn transformed(self, x: Ledger, matrix: &Matrix, words: Option<usize>) -> Ledger {
        let giants = self.key_switch(x.words).times(matrix.giant_steps() as f64);
        let noise = (x.noise.plus(self.key_errors(x.words)).times(matrix.gain())).plus(giants);
        let words = words.unwrap_or_else(|| self.fitting(noise, x.words, false));
        Ledger { words, noise, ..x }.with(self.rounding(words, false))
    }

    /// The worse budget after 0, 1, 2, … products in a row: of x with itself, or with one fresh
    /// value. The second has less noise to multiply, but repeats a mask.
    pub fn budgets(self, x: Ledger) -> impl Iterator<Item = f64> {
        let (x, fresh) = (if x.lazy { self.switched(x) } else { x }, self.fresh());
        let next = move |&[x, y]: &[Ledger; 2]| Some([self.product(x, x), self.product(y, fresh)]);
        std::iter::successors(Some([x, x]), next).map(|[x, y]| x.budget().min(y.budget()))
    }

    /// One of those.
    pub fn budget_after(self, x: Ledger, products: usize) -> f64 {
        (self.budgets(x).nth(products.min(MAX_DEPTH))).unwrap_or_default()
    }
}

/// A term with no gain is gone, and must not make the sum's mask pass for a deeper value's.
fn total(terms: &[(Ledger, f64)]) -> Noise {
    let present = terms.iter().filter(|term| term.1 > 0.0);
    let terms = present.map(|(x, gain)| x.noise.times(*gain));
    terms.reduce(Noise::beside).unwrap_or(Noise::NONE)
}
