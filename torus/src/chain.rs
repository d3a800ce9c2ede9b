//! The modulus chain: word-size primes for keys, and a tail that fits a modulus to any size.
//!
//! A ciphertext's modulus is a prefix of the words times at most two tail primes, so a level of
//! 30 bits takes 30 bits of storage and not a word (after "grafting", Cheon et al.). Keys exist
//! for words alone: a key switch first rounds a modulus with a tail up to whole words.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use crate::ring::{Basis, MAX_PRIME_BITS, Poly, Prime, Ring};
use crate::{Error, Result, Security};

pub(crate) const WORD_BITS: f64 = MAX_PRIME_BITS as f64;
/// A chain may take this many more words than it must, so that smaller special primes will do.
pub(crate) const EXTRA_WORDS: usize = 2;
/// The special primes exceed each digit by this much, which puts a key's errors well below the
/// rounding that ends a key switch.
pub(crate) const DIGIT_MARGIN_BITS: f64 = 3.5;
/// Public-key encryption works this far above its result, for the same reason.
const ENCRYPTION_MARGIN_BITS: f64 = 6.0;
/// Sizes that differ by less than this count as equal.
const SLACK_BITS: f64 = 0.01;

/// How a switching key splits its modulus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyShape {
    /// The key serves moduli of up to this many words.
    pub words: usize,
    /// Special primes, taken from the top of the chain.
    pub specials: usize,
    /// Words in each digit.
    pub digit: usize,
}

impl KeyShape {
    /// How many digits, and so how many ciphertexts, the key has.
    pub fn digits(self) -> usize {
        self.words.div_ceil(self.digit)
    }

    /// Whether one decomposition into digits serves keys of both shapes.
    pub fn splits_like(self, other: Self) -> bool {
        (self.specials, self.digit) == (other.specials, other.digit)
    }

    /// The work of one key switch, in transforms of a row.
    fn cost(self) -> f64 {
        let (rows, digits) = (self.words + self.specials, self.digits());
        let conversions =
            (digits * rows - self.words) * self.digit + 2 * self.words * self.specials;
        let key_rows = 2 * digits * rows;
        ((digits + 2) * rows) as f64 + 0.06 * conversions as f64 + 0.35 * key_rows as f64
    }

    /// The same for comparing layouts of one modulus. Smaller words also slow every other operation.
    pub(crate) fn layout_cost(self) -> f64 {
        self.cost() * (self.words as f64).sqrt()
    }

    /// The cheapest shape for the first `words` of a chain with primes of these sizes.
    fn cheapest(sizes: &[f64], words: usize) -> Option<Self> {
        let shapes = (1..=sizes.len().checked_sub(words)?).filter_map(|specials| {
            let room = sizes.iter().rev().take(specials).sum::<f64>() - DIGIT_MARGIN_BITS;
            let fits = |digit: &[f64]| digit.iter().sum::<f64>() <= room + SLACK_BITS;
            let digit = (1..=words).rfind(|&digit| sizes[..words].chunks(digit).all(fits))?;
            let digit = words.div_ceil(words.div_ceil(digit));
            Some(Self {
                words,
                specials,
                digit,
            })
        });
        shapes.min_by(|a, b| a.cost().total_cmp(&b.cost()))
    }
}

/// A chain as files store it: the primes themselves, so that no release need choose them alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChainDescription {
    /// log₂ N.
    pub log_degree: u32,
    /// The level that the primes were checked against.
    pub security: Security,
    /// The words, then the special primes.
    pub primes: Vec<u64>,
    /// How many of the primes are words.
    pub words: usize,
}

/// A ring and its primes, checked against a security level. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Chain {
    ring: Ring,
    security: Security,
    primes: Basis,
    words: usize,
    /// Tail primes met so far, so that each builds its transform table once.
    tails: Arc<Mutex<Vec<Prime>>>,
    /// The cheapest shape for each count of words, once it has been looked for.
    shapes: Arc<[OnceLock<Option<KeyShape>>]>,
}

impl Chain {
    /// The chain with the cheapest key switch whose top modulus has `modulus_bits` bits.
    pub fn new(ring: &Ring, modulus_bits: f64, security: Security) -> Result<Self> {
        let log_degree = ring.log_degree();
        let least = least_prime_bits(log_degree);
        if modulus_bits.is_nan() || modulus_bits < least {
            return Err(Error::NoPrime {
                bits: modulus_bits,
                log_degree,
            });
        }
        let spare = f64::from(security.max_modulus_bits(log_degree)) - modulus_bits;
        let insecure = || security.check(log_degree, modulus_bits + WORD_BITS + DIGIT_MARGIN_BITS);
        if spare < 0.0 {
            insecure()?;
        }
        let fewest = (modulus_bits / WORD_BITS).ceil() as usize;
        let layouts = (fewest..=fewest + EXTRA_WORDS).flat_map(|words| {
            // Full words in a short last digit leave the other digits smaller.
            let splits = (1..=words + 1).flat_map(move |specials| {
                (0..specials.min(words).min(3)).map(move |full| (specials, full))
            });
            splits.filter_map(move |(specials, full)| {
                let rest = modulus_bits - WORD_BITS * full as f64;
                let mut sizes = vec![rest / (words - full) as f64; words - full];
                sizes.resize(words, WORD_BITS);
                sizes.resize(words + specials, WORD_BITS.min(spare / specials as f64));
                let shape = KeyShape::cheapest(&sizes, words)?;
                let cost = shape.layout_cost();
                sizes
                    .iter()
                    .all(|&size| size >= least)
                    .then_some((cost, words, sizes))
            })
        });
        let mut layouts: Vec<_> = layouts.collect();
        layouts.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Small primes are sparse, so those found may miss a layout that fits on paper.
        let found = (layouts.iter())
            .find_map(|(_, words, sizes)| Self::with_sizes(ring, security, sizes, *words).ok());
        let Some(chain) = found else {
            insecure()?;
            return Err(Error::InvalidParameters(
                "no special primes fit this modulus",
            ));
        };
        Ok(chain)
    }

    fn with_sizes(ring: &Ring, security: Security, sizes: &[f64], words: usize) -> Result<Self> {
        // Each word makes up for what the earlier ones fell short by.
        let (mut primes, mut shortfall) = (Vec::new(), 0.0);
        for size in sizes {
            let prime = Prime::below(size + shortfall, ring.log_degree(), &primes)?;
            shortfall += size - prime.bits();
            primes.push(prime);
        }
        Self::checked(ring, security, primes.iter().collect(), words)
    }

    /// Rebuilds a stored chain, and checks it again.
    pub fn from_description(description: &ChainDescription) -> Result<Self> {
        let ChainDescription {
            log_degree,
            security,
            ref primes,
            words,
        } = *description;
        let ring = Ring::new(log_degree)?;
        security.check(log_degree, primes.iter().map(|&q| (q as f64).log2()).sum())?;
        let primes = primes.iter().map(|&value| Prime::new(value, log_degree));
        let primes: Basis = primes.collect::<Result<Vec<_>>>()?.iter().collect();
        if primes.len() != description.primes.len() {
            return Err(Error::InvalidParameters("a chain needs distinct primes"));
        }
        Self::checked(&ring, security, primes, words)
    }

    fn checked(ring: &Ring, security: Security, primes: Basis, words: usize) -> Result<Self> {
        security.check(ring.log_degree(), primes.bits())?;
        let (ring, tails) = (ring.clone(), Arc::default());
        let chain = Self {
            shapes: (0..=primes.len()).map(|_| OnceLock::new()).collect(),
            ring,
            security,
            primes,
            words,
            tails,
        };
        chain.shape_for_words(words)?;
        Ok(chain)
    }

    /// What [`Self::from_description`] needs.
    pub fn description(&self) -> ChainDescription {
        ChainDescription {
            log_degree: self.ring.log_degree(),
            security: self.security,
            primes: self.primes.iter().map(Prime::value).collect(),
            words: self.words,
        }
    }

    /// The ring.
    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    /// The level that every key on this chain meets.
    pub fn security(&self) -> Security {
        self.security
    }

    /// Every prime that a key may use: the words, then the special primes.
    pub fn primes(&self) -> &Basis {
        &self.primes
    }

    /// The largest modulus of a ciphertext.
    pub fn top(&self) -> Basis {
        self.primes.prefix(self.words)
    }

    /// A modulus of `bits` bits or slightly fewer, and no more than the top: words, then a tail.
    pub fn modulus(&self, bits: f64) -> Result<Basis> {
        let log_degree = self.ring.log_degree();
        if bits.is_nan() {
            return Err(Error::NoPrime { bits, log_degree });
        }
        let mut primes = self.top().prefix_of_bits(bits - SLACK_BITS).to_vec();
        let mut missing = bits - Basis::from_iter(&primes).bits();
        if missing < -SLACK_BITS {
            while missing < least_prime_bits(log_degree)
                && let Some(word) = primes.pop()
            {
                missing += word.bits();
            }
            for tails_left in (1..=(missing / WORD_BITS).ceil().max(1.0) as u32).rev() {
                let taken = [&self.primes[..], &primes[..]].concat();
                let tail = Prime::below(missing / f64::from(tails_left), log_degree, &taken)?;
                missing -= tail.bits();
                primes.push(self.prime(tail.value())?);
            }
        }
        Ok(primes.iter().collect())
    }

    /// The modulus with these primes, which must be distinct and no larger in all than the top.
    pub fn basis(&self, values: &[u64]) -> Result<Basis> {
        if values.iter().map(|&q| (q as f64).log2()).sum::<f64>() > self.top().bits() + SLACK_BITS {
            return Err(Error::InvalidParameters(
                "a modulus exceeds the top of its chain",
            ));
        }
        let primes = values.iter().map(|&value| self.prime(value));
        let basis: Basis = primes.collect::<Result<Vec<_>>>()?.iter().collect();
        if basis.is_empty() || basis.len() != values.len() {
            return Err(Error::InvalidParameters("a modulus needs distinct primes"));
        }
        Ok(basis)
    }

    fn prime(&self, value: u64) -> Result<Prime> {
        let mut tails = self.tails.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = self
            .primes
            .iter()
            .chain(&*tails)
            .find(|p| p.value() == value)
        {
            return Ok(known.clone());
        }
        let tail = Prime::new(value, self.ring.log_degree())?;
        tails.push(tail.clone());
        Ok(tail)
    }

    /// Refuses to encrypt in another ring, or above the modulus that passed the security check.
    pub(crate) fn check_message(&self, message: &Poly) -> Result<()> {
        if message.ring().degree() != self.ring.degree() {
            return Err(Error::Mismatch(
                "the message is in another ring than the key",
            ));
        }
        self.check_modulus(message.basis())
    }

    /// Refuses a modulus that does not suit the ring, or is above the top.
    pub(crate) fn check_modulus(&self, basis: &Basis) -> Result<()> {
        self.ring.check_modulus(basis)?;
        let (bits, key_bits) = (basis.bits(), self.top().bits());
        if bits > key_bits + SLACK_BITS {
            return Err(Error::KeyTooSmall { bits, key_bits });
        }
        Ok(())
    }

    /// The whole words at which a ciphertext modulo `basis` is key-switched.
    pub fn words_covering(&self, basis: &Basis) -> Basis {
        self.top().prefix_of_bits(basis.bits() - SLACK_BITS)
    }

    /// The modulus at which the public key encrypts for a result modulo `basis`.
    pub(crate) fn encryption_basis(&self, basis: &Basis) -> Basis {
        self.primes
            .prefix_of_bits(basis.bits() + ENCRYPTION_MARGIN_BITS)
    }

    /// The key that serves ciphertexts modulo `basis` and below.
    ///
    /// Sizes fall into classes that about halve from the top, and a class splits its keys as suits its
    /// largest. So nearby levels can share a key, and keys of one class can share digits.
    pub fn key_shape(&self, basis: &Basis) -> Result<KeyShape> {
        self.shape_for_words(self.words_covering(basis).len())
    }

    pub(crate) fn shape_for_words(&self, words: usize) -> Result<KeyShape> {
        let shape = class_ceiling(self.words, words).and_then(|ceiling| {
            *self.shapes.get(ceiling)?.get_or_init(|| {
                let sizes: Vec<f64> = self.primes.iter().map(Prime::bits).collect();
                KeyShape::cheapest(&sizes, ceiling)
            })
        });
        (shape.map(|shape| KeyShape { words, ..shape })).ok_or(Error::InvalidParameters(
            "the special primes are smaller than a word",
        ))
    }

    pub(crate) fn specials(&self, shape: KeyShape) -> Basis {
        self.primes[self.primes.len() - shape.specials..]
            .iter()
            .collect()
    }

    /// A key's whole modulus, once its shape is found to fit the chain and its security level.
    pub(crate) fn key_basis(&self, shape: KeyShape) -> Result<Basis> {
        if !(1..=self.words).contains(&shape.words)
            || !(1..=self.primes.len() - shape.words).contains(&shape.specials)
            || !(1..=self.words).contains(&shape.digit)
        {
            return Err(Error::InvalidParameters(
                "a key's shape does not fit its chain",
            ));
        }
        let specials = self.specials(shape);
        let basis: Basis = self.primes[..shape.words]
            .iter()
            .chain(&*specials)
            .collect();
        self.security.check(self.ring.log_degree(), basis.bits())?;
        Ok(basis)
    }
}

/// The largest size in the class of `words`, on a chain of `top` words.
pub(crate) fn class_ceiling(top: usize, words: usize) -> Option<usize> {
    let ceilings = std::iter::successors(Some(top), |&ceiling| {
        // Small keys cost little memory, so their classes are finer.
        Some(if ceiling > 16 {
            ceiling / 2
        } else {
            2 * ceiling / 3
        })
    });
    ceilings
        .take_while(|&ceiling| ceiling >= words.max(1))
        .last()
}

/// Below this size, primes that are 1 modulo 2N are too sparse to choose from. It is at most half
/// a word, so that anything above one word splits into two primes.
fn least_prime_bits(log_degree: u32) -> f64 {
    f64::from(log_degree + 8).min(WORD_BITS / 2.0)
}
