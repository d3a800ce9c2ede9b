//! Parameters: a chain, how much of it BFV uses, a plaintext modulus and a number of slots.

use std::fmt;
use std::sync::Arc;

use chimera_torus::envelope::Fingerprint;
use chimera_torus::ring::{Basis, MAX_PRIME_BITS, Prime, Ring};
use chimera_torus::rlwe::{KeyNeeds, Operation, SlotMap};
use chimera_torus::{Chain, ChainDescription};
use serde::{Deserialize, Serialize};

use crate::encoder::Encoder;
use crate::ledger::{Ledger, Rules};
use crate::{Error, Result};

/// Primes only come near the sizes asked of them.
const PRIME_SHORTFALL_BITS: f64 = 0.01;
/// A product's second modulus may be this much smaller than its first, if that saves a prime.
const AUXILIARY_SHORTFALL_BITS: f64 = 0.5;

/// The form that files hold, and that the fingerprint covers.
#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    chain: ChainDescription,
    plaintext_modulus: u64,
    slots: usize,
    words: usize,
}

/// A checked parameter set. Cheap to clone.
#[derive(Clone)]
pub struct Parameters(Arc<Shared>);

struct Shared {
    chain: Chain,
    description: Description,
    fingerprint: Fingerprint,
    encoder: Encoder,
    /// For products at one word, at two, and so on.
    auxiliaries: Vec<Basis>,
}

impl Parameters {
    /// BFV on an existing chain, such as a CKKS parameter set's, so that the two can share a secret
    /// and its keys. Ciphertexts start at the fewest words that hold `modulus_bits`.
    ///
    /// `slots` is a power of two up to N, and the plaintext modulus t a prime that is 1 modulo
    /// twice that. With fewer than N slots, plaintexts lie in the subring of that degree.
    pub fn on_chain(chain: &Chain, t: u64, slots: usize, modulus_bits: f64) -> Result<Self> {
        let (needed, available) = (modulus_bits, chain.top().bits());
        if needed.is_nan() || needed > available + PRIME_SHORTFALL_BITS {
            return Err(Error::ModulusTooSmall { needed, available });
        }
        let modulus = chain.top().prefix_of_bits(needed - PRIME_SHORTFALL_BITS);
        Self::unchecked(chain, t, slots, modulus.len())?.usable()
    }

    pub(crate) fn from_description(description: &Description) -> Result<Self> {
        let chain = Chain::from_description(&description.chain)?;
        let (t, words) = (description.plaintext_modulus, description.words);
        if !(1..=chain.top().len()).contains(&words) {
            return Err(Error::ForeignParameters);
        }
        Self::unchecked(&chain, t, description.slots, words)?.usable()
    }

    /// Valid, but perhaps with no room for a ciphertext's noise.
    pub(crate) fn unchecked(chain: &Chain, t: u64, slots: usize, words: usize) -> Result<Self> {
        let degree = chain.ring().degree();
        if !slots.is_power_of_two() || !(2..=degree).contains(&slots) {
            return Err(Error::UnsuitableSlots { slots, degree });
        } else if t >> MAX_PRIME_BITS != 0
            || t % (2 * slots as u64) != 1
            || !primal_check::miller_rabin(t)
        {
            return Err(Error::UnsuitablePlaintextModulus { modulus: t, slots });
        } else if chain.top()[..words].iter().any(|word| word.value() == t) {
            return Err(Error::PlaintextModulusInChain { modulus: t });
        }
        let description = Description {
            chain: chain.description(),
            plaintext_modulus: t,
            slots,
            words,
        };
        Ok(Self(Arc::new(Shared {
            chain: chain.clone(),
            fingerprint: Fingerprint::of(&description),
            description,
            encoder: Encoder::new(t, 1, slots)?,
            auxiliaries: auxiliaries(chain, words)?,
        })))
    }

    fn usable(self) -> Result<Self> {
        self.require_spare(self.rules().fresh().budget())?;
        Ok(self)
    }

    /// Refuses if a computation that starts from the whole modulus ends with a negative budget.
    pub(crate) fn require_spare(&self, budget: f64) -> Result<()> {
        let available = self.bits(self.words());
        let needed = available - budget;
        ((budget > 0.0).then_some(())).ok_or(Error::ModulusTooSmall { needed, available })
    }

    /// The ring and its primes.
    pub fn chain(&self) -> &Chain {
        &self.0.chain
    }

    /// The ring.
    pub fn ring(&self) -> &Ring {
        self.chain().ring()
    }

    /// t.
    pub fn plaintext_modulus(&self) -> u64 {
        self.0.description.plaintext_modulus
    }

    /// How many values a ciphertext holds, in two rows of half as many.
    pub fn slots(&self) -> usize {
        self.0.description.slots
    }

    /// The modulus of a fresh ciphertext.
    pub fn modulus(&self) -> Basis {
        self.basis(self.words())
    }

    /// How many multiplications in a row a fresh ciphertext can take.
    pub fn depth(&self) -> usize {
        self.multiplications_left(self.rules().fresh())
    }

    /// The keys for some operations on any ciphertext. [`crate::Traced`] finds a smaller set.
    pub fn keys_for(&self, operations: impl IntoIterator<Item = Operation>) -> KeyNeeds {
        let operations = operations.into_iter().map(|operation| match operation {
            Operation::Map(SlotMap::Rotation(steps)) => Operation::Map(self.rotation(steps)),
            other => other,
        });
        let at_each_size = |operation| (1..=self.words()).map(move |words| (operation, words));
        operations.flat_map(at_each_size).collect()
    }

    /// The hash that files carry.
    pub fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }

    /// Refuses an object made with other parameters.
    pub fn check_same(&self, other: &Self) -> Result<()> {
        ((self == other).then_some(())).ok_or(Error::ForeignParameters)
    }

    pub(crate) fn multiplications_left(&self, x: Ledger) -> usize {
        let budgets = self.rules().budgets(x).skip(1);
        budgets.take_while(|&budget| budget > 0.0).count()
    }

    /// The one map for a rotation of the rows, which in a subring many maps would give.
    pub(crate) fn rotation(&self, steps: isize) -> SlotMap {
        let row = self.slots() as isize / 2;
        let steps = steps.rem_euclid(row);
        SlotMap::Rotation(steps - if steps > row / 2 { row } else { 0 }).normalised(self.ring())
    }

    pub(crate) fn description(&self) -> &Description {
        &self.0.description
    }

    pub(crate) fn encoder(&self) -> &Encoder {
        &self.0.encoder
    }

    pub(crate) fn rules(&self) -> Rules<'_> {
        Rules(self)
    }

    pub(crate) fn words(&self) -> usize {
        self.0.description.words
    }

    pub(crate) fn basis(&self, words: usize) -> Basis {
        self.chain().primes().prefix(words)
    }

    pub(crate) fn bits(&self, words: usize) -> f64 {
        self.chain().primes()[..words].iter().map(Prime::bits).sum()
    }

    /// The second modulus of a product at `words`.
    pub(crate) fn auxiliary(&self, words: usize) -> &Basis {
        &self.0.auxiliaries[words - 1]
    }
}

/// Moduli about as large as each prefix of the chain, and prime to it. They start with the special
/// primes, which the rounding that ends a key switch divides by in any case. They may go beyond the
/// secure size, as they only ever hold what was computed from a ciphertext.
fn auxiliaries(chain: &Chain, words: usize) -> Result<Vec<Basis>> {
    let (own, log_degree) = (chain.primes(), chain.ring().log_degree());
    let mut primes = own.to_vec();
    for _ in 0..words {
        primes.push(Prime::below(MAX_PRIME_BITS.into(), log_degree, &primes)?);
    }
    let at = |words: usize| {
        let others = own[words..].iter().rev().chain(&primes[own.len()..]);
        Basis::from_iter(others).prefix_of_bits(own.prefix(words).bits() - AUXILIARY_SHORTFALL_BITS)
    };
    Ok((1..=words).map(at).collect())
}

impl PartialEq for Parameters {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "N = 2^{}, {} slots modulo {}, depth {}, {:.0} bits of modulus ({:.0} in keys), \
             {}-bit security",
            self.ring().log_degree(),
            self.slots(),
            self.plaintext_modulus(),
            self.depth(),
            self.bits(self.words()),
            self.chain().primes().bits(),
            self.chain().security().bits(),
        )
    }
}
