//! Parameters: a ring, and a ladder of levels, each a modulus with an exact scale.
//!
//! A product at level l has scale Δₗ², and rescaling switches it from Qₗ to Qₗ₋₁. Defining
//! Δₗ₋₁ = Δₗ²·Qₗ₋₁/Qₗ gives every value of a level the same scale, so sums never need a
//! correction. The chain's tail primes let Qₗ₋₁ take whatever size puts Δₗ₋₁ on target.

use std::fmt;
use std::sync::{Arc, OnceLock};

use chimera_torus::cost::Size;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::ring::{Basis, Prime, Ring};
use chimera_torus::rlwe::KeyId;
use chimera_torus::{Chain, ChainDescription};
use serde::{Deserialize, Serialize};

use crate::spec::chain_for;
use crate::{Encoder, Error, Result};

/// A level of an extended ladder grows by up to this much to reach whole words.
pub(crate) const WORD_SNAP_BITS: f64 = 3.0;

#[derive(Clone)]
struct Level {
    basis: Basis,
    scale: f64,
}

/// The form that files hold, and that the fingerprint covers.
#[derive(Serialize, Deserialize)]
struct Description {
    chain: ChainDescription,
    top_scale: f64,
    /// Each level's primes, from the top down.
    moduli: Vec<Vec<u64>>,
}

/// A checked parameter set. Cheap to clone.
///
/// [`Self::modulus`], [`Self::scale`], [`Self::capacity`] and [`Self::slot_noise`] index the ladder
/// and panic above its top. Pass a level that comes from a user through [`Self::check_level`].
#[derive(Clone)]
pub struct Parameters(Arc<Ladder>);

struct Ladder {
    chain: Chain,
    levels: Vec<Level>,
    sizes: Vec<Size>,
    description: Description,
    fingerprint: Fingerprint,
    encoder: OnceLock<Encoder>,
}

impl Parameters {
    /// Finds the moduli that bring the lower levels closest to their `scale_bits`.
    pub(crate) fn descend(
        chain: Chain,
        top: &Basis,
        top_scale: f64,
        scale_bits: &[f64],
    ) -> Result<Self> {
        let mut level = Level {
            basis: top.clone(),
            scale: top_scale,
        };
        let mut moduli = vec![level.basis.clone()];
        for target in scale_bits.iter().rev() {
            let dropped = 2.0 * level.scale.log2() - target;
            level = level.rescaled(chain.modulus(level.basis.bits() - dropped)?);
            moduli.push(level.basis.clone());
        }
        Self::assemble(chain, top_scale, moduli)
    }

    fn assemble(chain: Chain, top_scale: f64, moduli: Vec<Basis>) -> Result<Self> {
        let mut levels: Vec<Level> = Vec::new();
        for basis in moduli {
            levels.push(match levels.last() {
                Some(above) => above.rescaled(basis),
                None => Level {
                    basis,
                    scale: top_scale,
                },
            });
        }
        levels.reverse();
        Self::of_levels(chain, levels)
    }

    fn of_levels(chain: Chain, levels: Vec<Level>) -> Result<Self> {
        // Lowering a value multiplies it by an integer of about the ratio of two moduli.
        let steep = |pair: &[Level]| pair[1].basis.ratio(&pair[0].basis) >= 1024.0;
        let usable = |level: &Level| level.scale > 1.0 && level.scale.log2() < level.basis.bits();
        if levels.is_empty() || !levels.windows(2).all(steep) || !levels.iter().all(usable) {
            return Err(Error::Invalid(
                "the scales change too fast between levels".into(),
            ));
        }
        let values = |level: &Level| level.basis.iter().map(Prime::value).collect();
        let description = Description {
            chain: chain.description(),
            top_scale: levels[levels.len() - 1].scale,
            moduli: levels.iter().rev().map(values).collect(),
        };
        let (fingerprint, encoder) = (Fingerprint::of(&description), OnceLock::new());
        Ok(Self(Arc::new(Ladder {
            sizes: (levels.iter().map(|level| Size::of(&chain, &level.basis))).collect(),
            chain,
            levels,
            description,
            fingerprint,
            encoder,
        })))
    }

    /// Levels 0 to `level` in another ring, by default the smallest secure one. A
    /// [`crate::RingSwitchKey`] joins the two sets at that level.
    pub fn in_other_ring(&self, level: usize, log_degree: Option<u32>) -> Result<Self> {
        self.check_level(level)?;
        let basis = self.modulus(level);
        let chain = chain_for(basis.bits(), log_degree, self.chain().security())?;
        let top_scale = self.scale(level) * chain.top().ratio(basis);
        let scale_bits: Vec<f64> = (0..level).map(|level| self.scale(level).log2()).collect();
        Self::descend(chain.clone(), &chain.top(), top_scale, &scale_bits)
    }

    /// Levels 0 to `level`, and above them new ones with scales near `scale_bits`. The chain must
    /// have the room.
    pub(crate) fn extended(&self, level: usize, scale_bits: &[f64]) -> Result<Self> {
        let (chain, mut levels) = (self.chain(), self.0.levels[..=level].to_vec());
        for (i, target) in scale_bits.iter().enumerate() {
            let below = &levels[level + i];
            let bits = below.basis.bits() + 2.0 * target - below.scale.log2();
            let words = chain.top().prefix_of_bits(bits);
            // Whole words spare every key switch a step, which is worth a few bits. At the top
            // they cost nothing, as no level stands on them.
            let basis = if i + 1 == scale_bits.len() || words.bits() < bits + WORD_SNAP_BITS {
                words
            } else {
                chain.modulus(bits)?
            };
            let scale = (below.scale * basis.ratio(&below.basis)).sqrt();
            levels.push(Level { basis, scale });
        }
        Self::of_levels(chain.clone(), levels)
    }

    /// The ring and its primes.
    pub fn chain(&self) -> &Chain {
        &self.0.chain
    }

    /// The ring.
    pub fn ring(&self) -> &Ring {
        self.chain().ring()
    }

    /// How many values a ciphertext holds: N/2.
    pub fn slots(&self) -> usize {
        self.ring().degree() / 2
    }

    /// The top level, which is how many multiplications fit in a row.
    pub fn levels(&self) -> usize {
        self.0.levels.len() - 1
    }

    /// The modulus of a level up to [`Self::levels`].
    pub fn modulus(&self, level: usize) -> &Basis {
        &self.0.levels[level].basis
    }

    /// The words at which a level is key-switched.
    pub(crate) fn words(&self, level: usize) -> usize {
        self.size(level).covering_words()
    }

    pub(crate) fn size(&self, level: usize) -> Size {
        self.0.sizes[level]
    }

    /// The exact scale of a level up to [`Self::levels`].
    pub fn scale(&self, level: usize) -> f64 {
        self.0.levels[level].scale
    }

    /// The value that a level's modulus stands for: Q/Δ.
    pub fn capacity(&self, level: usize) -> f64 {
        self.modulus(level).ratio(&Basis::from_iter([])) / self.scale(level)
    }

    /// The deviation in a slot's real or imaginary part, for a variance from the noise model.
    pub fn slot_noise(&self, variance: f64, level: usize) -> f64 {
        (variance * self.slots() as f64).sqrt() / self.scale(level)
    }

    /// The encoder for this ring.
    pub fn encoder(&self) -> &Encoder {
        self.0.encoder.get_or_init(|| Encoder::new(self.ring()))
    }

    /// The hash that files carry.
    pub fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }

    /// How a value goes from level `from` down to `to`: the divisor of its modulus that is kept,
    /// and the multiplier that stands for 1. Dropping primes is free, so only enough are kept for
    /// a multiplier to round to a large integer.
    pub(crate) fn lowering(&self, from: usize, to: usize) -> (Basis, f64) {
        let kept = self.modulus(from).prefix(self.primes_kept(from, to));
        let one = self.scale(to) / self.scale(from) * kept.ratio(self.modulus(to));
        (kept, one)
    }

    /// How many primes [`Self::lowering`] keeps.
    pub(crate) fn primes_kept(&self, from: usize, to: usize) -> usize {
        let needed = self.modulus(to).bits() + self.scale(from).log2() - 1.0;
        self.modulus(from).len_of_bits(needed)
    }

    /// Refuses a level above [`Self::levels`].
    pub fn check_level(&self, level: usize) -> Result<()> {
        let available = self.levels();
        (level <= available)
            .then_some(())
            .ok_or(Error::TooFewLevels {
                needed: level,
                available,
            })
    }

    /// Refuses an object made with other parameters.
    pub fn check_same(&self, other: &Self) -> Result<()> {
        (self == other)
            .then_some(())
            .ok_or(Error::ForeignParameters)
    }
}

impl Level {
    fn rescaled(&self, basis: Basis) -> Self {
        let scale = self.scale * self.scale * basis.ratio(&self.basis);
        Self { basis, scale }
    }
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
            "N = 2^{}, {} levels, {:.0} bits of modulus ({:.0} in keys), {}-bit security",
            self.ring().log_degree(),
            self.levels(),
            self.modulus(self.levels()).bits(),
            self.chain().primes().bits(),
            self.chain().security().bits(),
        )
    }
}

impl Stored for Parameters {
    const KIND: Kind = Kind::CkksParameters;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.fingerprint(), KeyId::default())
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&self.0.description)
    }

    fn read_content(reader: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        let Description {
            chain,
            top_scale,
            moduli,
        } = reader.metadata()?;
        let chain = Chain::from_description(&chain)?;
        let moduli = moduli.iter().map(|primes| chain.basis(primes));
        let moduli = moduli.collect::<chimera_torus::Result<_>>()?;
        Self::assemble(chain, top_scale, moduli)
            .map_err(|_| chimera_torus::Error::Corrupt("its levels do not form a ladder"))
    }
}
