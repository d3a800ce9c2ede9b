//! What each operation of [`crate::rlwe`] does to rows.

use std::iter::Sum;
use std::ops::{Add, Mul};

use crate::ring::Basis;
use crate::{Chain, KeyShape};

/// A modulus, as far as cost goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub(super) whole: usize,
    pub(super) tail: usize,
    /// The words at which it is key-switched.
    pub(super) words: usize,
}

impl Size {
    /// That of a modulus on a chain.
    pub fn of(chain: &Chain, basis: &Basis) -> Self {
        let shared = basis.iter().zip(chain.primes().iter());
        let whole = shared.take_while(|(own, word)| own == word).count();
        Self {
            whole,
            tail: basis.len() - whole,
            words: chain.words_covering(basis).len(),
        }
    }

    /// That of whole words.
    pub fn words(words: usize) -> Self {
        Self {
            whole: words,
            tail: 0,
            words,
        }
    }

    /// That of a modulus whose last word is replaced by a smaller prime.
    pub(super) fn with_tail(words: usize) -> Self {
        Self {
            whole: words - 1,
            tail: 1,
            words,
        }
    }

    /// The rows of a polynomial.
    pub fn primes(self) -> usize {
        self.whole + self.tail
    }

    /// The words at which it is key-switched.
    pub fn covering_words(self) -> usize {
        self.words
    }

    /// What is left when only the first `primes` are kept.
    pub fn prefix(self, primes: usize) -> Self {
        match primes <= self.whole {
            true => Self::words(primes),
            false => self,
        }
    }

    /// The modulus of a product with a key. Special primes count as words, as no result has them.
    pub(super) fn raised(self, shape: KeyShape) -> Self {
        Self::words(self.words + shape.specials)
    }
}

/// Work on rows, by what bounds its speed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub(super) transforms: f64,
    /// Products that are accumulated in cache.
    pub(super) products: f64,
    /// Reads and writes of a ciphertext's rows.
    pub(super) passes: f64,
    /// Rows that are added to a sum. They were mostly made long before, and have left the cache.
    pub(super) addends: f64,
    /// Rows of keys, read from memory or expanded from a seed.
    pub(super) keys: f64,
    /// Rows of diagonals. Many are read side by side, which defeats prefetching.
    pub(super) diagonals: f64,
}

impl Counts {
    /// So many rows read or written, with little arithmetic.
    pub fn passes(rows: usize) -> Self {
        Self::new(0, 0, rows, 0)
    }

    /// So many rows transformed.
    pub fn transforms(rows: usize) -> Self {
        Self::new(rows, 0, 0, 0)
    }

    pub(super) fn new(transforms: usize, products: usize, passes: usize, keys: usize) -> Self {
        Self {
            transforms: transforms as f64,
            products: products as f64,
            passes: passes as f64,
            keys: keys as f64,
            ..Self::default()
        }
    }

    /// Σ ciphertext·polynomial.
    pub fn plain_products(primes: usize, terms: usize) -> Self {
        Self::new(0, 2 * terms, 3 * terms + 2, 0) * primes
    }

    /// Σ x·y in three parts.
    pub fn tensor(primes: usize, terms: usize) -> Self {
        Self::new(0, 4 * terms, 4 * terms + 3, 0) * primes
    }

    /// The same on the torus, for factors of `words` at the moduli Q and P of so many primes.
    pub fn torus_tensor(words: [usize; 2], [q, p]: [usize; 2], square: bool) -> Self {
        let first = match words[0] == q {
            true => Self::transforms(q + p),
            false => Self::transforms(words[0] + q + p) + Self::conversion(words[0] - q, q),
        };
        let inverses = if square { 0 } else { words[1] };
        let second = Self::transforms(inverses + q + p) + Self::conversion(words[1], p);
        let extensions = Self::conversion(q, p) + Self::conversion(p, q) + Self::passes(2 * p);
        (first + second + extensions) * 2 + Self::tensor(q + p, 1)
    }

    fn conversion(from: usize, to: usize) -> Self {
        Self::new(0, (from + 1) * to + from, 0, 0)
    }

    /// One polynomial: a sum of terms, rounded to `to`.
    pub fn rounding(terms: &[Size], to: Size) -> Self {
        let whole = terms.iter().map(|term| term.whole).max().unwrap_or(0);
        let is_new = |&(i, term): &(usize, &Size)| *term != to && !terms[..i].contains(term);
        let tails = terms.iter().enumerate().filter(is_new);
        let tails: usize = tails.map(|(_, term)| term.tail).sum();
        let (dropped, kept) = (whole.saturating_sub(to.whole) + tails, to.primes());
        let mut rows = terms.iter().rev().map(|term| term.primes());
        let last = rows.next().unwrap_or(0);
        let sum = Self {
            addends: rows.sum::<usize>() as f64,
            ..Self::passes(last + kept)
        };
        match dropped {
            0 => sum,
            _ => sum + Self::transforms(dropped + kept) + Self::conversion(dropped, kept),
        }
    }

    /// Cutting a polynomial into digits, and extending each to the key's modulus.
    pub(super) fn digits(shape: KeyShape, at: Size) -> Self {
        let (words, rows) = (at.words, at.raised(shape).primes());
        let (full, rest) = (words / shape.digit, words % shape.digit);
        let digit = |width| Self::transforms(rows) + Self::conversion(width, rows - width);
        let digits = digit(shape.digit) * full + digit(rest) * rest.min(1);
        digits + Self::to_words(at)
    }

    /// Rounding a polynomial's tail up, if it has one.
    pub(super) fn to_words(at: Size) -> Self {
        Self::rounding(&[at], Size::words(at.words)) * at.tail.min(1)
    }

    /// The digits of some inputs times one key. They share its read, but lose as much in cache.
    pub(super) fn key_products(shape: KeyShape, at: Size, inputs: usize) -> Self {
        let rows = 2 * at.words.div_ceil(shape.digit) * at.raised(shape).primes();
        Self::new(0, rows, 0, rows) * inputs
    }

    /// The end of a key switch, which adds some ciphertexts and rounds both parts.
    pub(super) fn finish(shape: KeyShape, at: Size, addends: &[Size], to: Size) -> Self {
        Self::rounding(&[addends, &[at.raised(shape)]].concat(), to) * 2
    }

    /// Whole switches with one key, of inputs that each bring their addends.
    pub(super) fn key_switches(
        shape: KeyShape,
        at: Size,
        inputs: impl IntoIterator<Item = impl AsRef<[Size]>>,
        to: Size,
    ) -> Self {
        let mut count = 0;
        let inputs = inputs.into_iter().inspect(|_| count += 1);
        let ends: Self =
            (inputs.map(|addends| Self::finish(shape, at, addends.as_ref(), to))).sum();
        Self::digits(shape, at) * count + Self::key_products(shape, at, count) + ends
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            transforms: self.transforms + other.transforms,
            products: self.products + other.products,
            passes: self.passes + other.passes,
            addends: self.addends + other.addends,
            keys: self.keys + other.keys,
            diagonals: self.diagonals + other.diagonals,
        }
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

impl Mul<usize> for Counts {
    type Output = Self;

    fn mul(self, times: usize) -> Self {
        let times = times as f64;
        Self {
            transforms: self.transforms * times,
            products: self.products * times,
            passes: self.passes * times,
            addends: self.addends * times,
            keys: self.keys * times,
            diagonals: self.diagonals * times,
        }
    }
}
