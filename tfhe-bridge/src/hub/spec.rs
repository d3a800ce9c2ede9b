//! From what a hub is for to its parameters.

use chimera_bfv as bfv;
use chimera_ckks::{Bootstrap, BootstrapSpec, Spec};

use super::HubParameters;
use super::circuits::{Up, descent_depth};
use crate::{Error, Result};

const SCALE_BITS: f64 = 40.0;
/// Level 0 holds 17-bit values, and its rounding is far below a step of 1/t².
const HEADROOM_BITS: f64 = 19.0;
/// Far beyond any secure chain, so that an absurd request is refused like any other.
const MAX_LEVELS: usize = 100;
/// Enough for a fresh BFV value to decrypt, whatever t is.
const UNUSED_BFV_BITS: f64 = 90.0;

/// What to build [`HubParameters`] for. The default holds 32,768 values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HubSpec {
    /// How many values a ciphertext takes across, from 1 to [`Self::MAX_SLOTS`]. It is rounded up
    /// to a power of two, and to at least 16. Fewer are faster and need smaller keys.
    pub slots: usize,
    /// The multiplications that a value can take after it arrives in CKKS, and still leave again.
    pub ckks_levels: usize,
    /// The same in BFV.
    pub bfv_multiplications: usize,
    /// BFV's t.
    pub plaintext_modulus: u64,
    /// Whether to make room for BFV. Without it, every bridge that touches BFV is refused.
    pub uses_bfv: bool,
}

impl Default for HubSpec {
    fn default() -> Self {
        Self {
            slots: Self::MAX_SLOTS,
            ckks_levels: 8,
            bfv_multiplications: 4,
            plaintext_modulus: bfv::Spec::DEFAULT_PLAINTEXT_MODULUS,
            uses_bfv: true,
        }
    }
}

impl HubSpec {
    /// The slots of t = 65537, and the real slots of CKKS at N = 2^16.
    pub const MAX_SLOTS: usize = 1 << 15;
    const LOG_DEGREE: u32 = 16;

    /// The default for so many values.
    pub fn new(slots: usize) -> Self {
        Self {
            slots,
            ..Self::default()
        }
    }

    pub(super) fn rounded_slots(&self) -> usize {
        self.slots.clamp(16, Self::MAX_SLOTS).next_power_of_two()
    }

    /// The least level from which a CKKS value can leave: a mask, and the way down.
    pub fn departure_level(&self) -> usize {
        descent_depth(self.rounded_slots()) + 1
    }

    /// The level at which a value arrives in CKKS. Its mask takes the one above, which is the top.
    pub fn arrival_level(&self) -> usize {
        self.departure_level() + self.ckks_levels.min(MAX_LEVELS)
    }

    /// Chooses the primes at 128-bit security, in the ring of degree 2^16.
    pub fn build(&self) -> Result<HubParameters> {
        self.build_for(&[], 0.0, &[])
    }

    /// The same with at least so many bits of scale at each level from 0 up, at least so much
    /// headroom, and room for further bootstraps on the same keys.
    pub fn build_for(
        &self,
        scale_bits: &[f64],
        headroom_bits: f64,
        bootstraps: &[&BootstrapSpec],
    ) -> Result<HubParameters> {
        let (given, most) = (self.slots, Self::MAX_SLOTS);
        if !(1..=most).contains(&given) {
            return Err(Error::UnsupportedSlots { given, most });
        }
        let (slots, t, top) = (
            self.rounded_slots(),
            self.plaintext_modulus,
            self.arrival_level() + 1,
        );
        // The lowest levels share a scale, and an arrival's mask is as precise as its result.
        let scale = |level: usize| {
            let first = match level {
                ..=Bootstrap::INPUT_LEVEL => 0,
                _ => level - usize::from(level == top),
            };
            let wanted = scale_bits
                .iter()
                .take(level.max(Bootstrap::INPUT_LEVEL) + 1)
                .skip(first);
            wanted.copied().fold(SCALE_BITS, f64::max)
        };
        let bfv_bits = match self.uses_bfv {
            true => {
                let multiplications = self.bfv_multiplications.min(MAX_LEVELS);
                super::bfv::modulus_bits(Self::LOG_DEGREE, t, slots, multiplications)?
            }
            false => UNUSED_BFV_BITS,
        };
        let ladder_bits = scale(top) + (1..=top).map(scale).sum::<f64>();
        let spec = Spec {
            scale_bits: (Bootstrap::INPUT_LEVEL..=top).map(scale).collect(),
            headroom_bits: headroom_bits.max(HEADROOM_BITS),
            reserve_bits: (bfv_bits - ladder_bits).max(0.0),
            ..Spec::new(0, SCALE_BITS).with_log_degree(Self::LOG_DEGREE)
        };
        let own = Up::ALL.map(|up| up.spec(slots));
        let own = own.into_iter().collect::<Result<Vec<_>>>()?;
        let all: Vec<_> = own.iter().chain(bootstraps.iter().copied()).collect();
        let ckks = spec.for_bootstraps(&all)?.build()?;
        let bfv = bfv::Parameters::on_chain(ckks.chain(), t, slots, bfv_bits)?;
        Ok(HubParameters::new(ckks, bfv))
    }
}
