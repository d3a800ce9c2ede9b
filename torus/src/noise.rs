//! The noise model: the variance that each operation adds to one coefficient of the phase, in
//! units of 1/Q for the modulus Q of its result. Variances of independent steps add.

use crate::chain::DIGIT_MARGIN_BITS;
use crate::ring::Basis;
use crate::{Chain, KeyShape};

/// An error sample: a centred binomial over 21 pairs of bits, whose deviation is 3.24.
pub const ERROR_VARIANCE: f64 = 10.5;
/// A coefficient of a uniform ternary secret.
pub const SECRET_VARIANCE: f64 = 2.0 / 3.0;

/// Encryption under the secret key.
pub fn secret_key_encryption() -> f64 {
    ERROR_VARIANCE
}

/// Rounding both parts of a ciphertext, as any modulus switch does.
pub fn rounding(degree: usize) -> f64 {
    (1.0 + degree as f64 * SECRET_VARIANCE) / 12.0
}

/// Encryption under the public key, which works at a larger modulus and switches down.
pub fn public_key_encryption(chain: &Chain, basis: &Basis) -> f64 {
    let degree = chain.ring().degree();
    let fresh = ERROR_VARIANCE * (1.0 + 2.0 * degree as f64 * SECRET_VARIANCE);
    fresh * basis.ratio(&chain.encryption_basis(basis)).powi(2) + rounding(degree)
}

/// The most that a key's errors add at so many words, however the key splits them into digits.
pub fn key_errors(degree: usize, words: usize) -> f64 {
    let digit = (-2.0 * DIGIT_MARGIN_BITS).exp2() / 12.0;
    words as f64 * digit * degree as f64 * ERROR_VARIANCE
}

/// A key switch of a ciphertext modulo `from` that ends at the modulus `to`.
pub fn key_switch(chain: &Chain, shape: KeyShape, from: &Basis, to: &Basis) -> f64 {
    let (degree, words) = (chain.ring().degree(), chain.words_covering(from));
    switch_at(chain, shape, degree, rounding(degree), [from, &words, to])
}

/// The same for a product. Rounding a tail to whole words costs more here, as s² multiplies it.
pub fn relinearization(chain: &Chain, shape: KeyShape, from: &Basis, to: &Basis) -> f64 {
    let (degree, words) = (chain.ring().degree(), chain.words_covering(from));
    // A coefficient of s² is a sum of N/2 products, each taken twice.
    let lifting = 2.0 * (degree as f64 * SECRET_VARIANCE).powi(2) / 12.0;
    switch_at(chain, shape, degree, lifting, [from, &words, to])
}

/// An external product with a polynomial whose squared coefficients sum to `square_norm`. The
/// operand's own variance is multiplied by that sum, and by (`to`/`from`)².
pub fn external_product(
    chain: &Chain,
    shape: KeyShape,
    square_norm: f64,
    from: &Basis,
    to: &Basis,
) -> f64 {
    let (degree, words) = (chain.ring().degree(), chain.words_covering(from));
    // Both parts are cut into digits, and the polynomial multiplies their rounding to whole words.
    let lifting = square_norm * rounding(degree);
    switch_at(chain, shape, 2 * degree, lifting, [from, &words, to])
}

/// A hoisted baby step modulo `basis`. It is not rounded, unless a tail must become whole words.
pub fn baby_step(chain: &Chain, shape: KeyShape, basis: &Basis) -> f64 {
    key_switch(chain, shape, basis, basis) - rounding(chain.ring().degree())
}

/// A ring switch from `degree` and the modulus `from` to the modulus `to` on `chain`. Going up,
/// the coefficients that hold no message get less.
pub fn ring_switch(degree: usize, chain: &Chain, shape: KeyShape, from: &Basis, to: &Basis) -> f64 {
    let words = chain.words_covering(to);
    switch_at(chain, shape, degree, rounding(degree), [from, &words, to])
}

/// Cuts `coefficients` values into digits at `words`. Rounding them to there adds `lifting`.
fn switch_at(
    chain: &Chain,
    shape: KeyShape,
    coefficients: usize,
    lifting: f64,
    [from, words, to]: [&Basis; 3],
) -> f64 {
    let specials = chain.specials(shape);
    let digit_variance = |digit: &[_]| Basis::from_iter(digit).ratio(&specials).powi(2) / 12.0;
    let digits: f64 = words.chunks(shape.digit).map(digit_variance).sum();
    let lifting = if words == from { 0.0 } else { lifting };
    let at_words = digits * coefficients as f64 * ERROR_VARIANCE + lifting;
    at_words * to.ratio(words).powi(2) + rounding(chain.ring().degree())
}
