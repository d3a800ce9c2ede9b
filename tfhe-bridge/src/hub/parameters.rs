//! One chain under CKKS and BFV, with every way down to the torus form and up from it.

use std::fmt;
use std::sync::Arc;

use chimera_bfv as bfv;
use chimera_ckks::{self as ckks, Ascent, Bits, BootstrapSpec, KeyPlan, Series, Spec};
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::KeyId;

use crate::descent::{Shape, Transform};
use crate::{Error, Result, Route};

const SCALE_BITS: f64 = 40.0;
/// Level 0 holds 17-bit values, and its rounding is far below a step of 1/t².
const HEADROOM_BITS: f64 = 19.0;
/// The way down takes 1 to this many turns: few enough to shrink the roundings before it, and
/// enough to leave its diagonals 32 bits.
const DESCENT_TURNS: f64 = 1.0 / (1 << 22) as f64;
/// Far beyond any secure chain, so that an absurd request is refused like any other.
const MAX_LEVELS: usize = 100;
const LAYERS_PER_LEVEL: u32 = 5;
/// The precision of a block in the slots. The top one of eight counts 2^14 times.
pub(super) const BLOCK_PRECISION: Bits = Bits(20);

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
}

impl Default for HubSpec {
    fn default() -> Self {
        Self {
            slots: Self::MAX_SLOTS,
            ckks_levels: 8,
            bfv_multiplications: 4,
            plaintext_modulus: 65537,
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

    /// Chooses the primes at 128-bit security, in the ring of degree 2^16.
    pub fn build(&self) -> Result<HubParameters> {
        let (given, most) = (self.slots, Self::MAX_SLOTS);
        if !(1..=most).contains(&given) {
            return Err(Error::UnsupportedSlots { given, most });
        }
        let (slots, t) = (given.next_power_of_two().max(16), self.plaintext_modulus);
        // Beside the user's levels and the way down, a mask takes one on each side of the torus.
        let top = self.ckks_levels.min(MAX_LEVELS) + descent_depth(slots) + 2;
        let mut spec = Spec::new(top - ckks::Bootstrap::INPUT_LEVEL, SCALE_BITS)
            .with_log_degree(Self::LOG_DEGREE);
        spec.headroom_bits = HEADROOM_BITS;
        let bfv_bits = super::bfv::modulus_bits(
            Self::LOG_DEGREE,
            t,
            slots,
            self.bfv_multiplications.min(MAX_LEVELS),
        )?;
        spec.reserve_bits = (bfv_bits - SCALE_BITS * (top + 1) as f64).max(0.0);
        let ckks = (spec.for_bootstraps(&ascent_specs(slots)?.each_ref())?).build()?;
        let bfv = bfv::Parameters::on_chain(ckks.chain(), t, slots, bfv_bits)?;
        HubParameters::new(ckks, bfv)
    }
}

fn descent_depth(slots: usize) -> usize {
    (slots / 2).ilog2().div_ceil(LAYERS_PER_LEVEL) as usize
}

/// In the order of the fields of [`Circuits`].
fn ascent_specs(slots: usize) -> Result<[BootstrapSpec; 4]> {
    let table = |f: fn(u8) -> u8| Series::table(&(0..16).map(f).collect::<Vec<_>>());
    let blocks_of_digit = [table(|digit| digit % 4)?, table(|digit| digit / 4)?];
    let specs = [
        BootstrapSpec::lookup(&blocks_of_digit, BLOCK_PRECISION)
            .with_output_level(descent_depth(slots) + 1),
        BootstrapSpec::lookup(&[Series::flatter_table(&[0, 1, 2, 3])?], BLOCK_PRECISION),
        BootstrapSpec::parity(BLOCK_PRECISION),
        BootstrapSpec::refresh(1.0, Bits(BootstrapSpec::ONE_PASS_BITS)),
    ];
    Ok(specs.map(|spec| spec.side_by_side(slots)))
}

/// The spokes of the hub. Their diagonals are encoded when they are first used.
pub(super) struct Circuits {
    pub ckks: ckks::Parameters,
    pub bfv: bfv::Parameters,
    pub descent: Transform,
    /// From the point d/16 to the two blocks of d, just high enough to come down again.
    pub digits: Ascent,
    /// From a noisy point b/4 to b, at the top level.
    pub blocks: Ascent,
    /// The same from b/2, for a bit, in half the time.
    pub bits: Ascent,
    /// From a small point to a real in [−1, 1], at the top level.
    pub reals: Ascent,
    pub bfv_descent: bfv::Descent,
    /// None if t is too large to come up.
    pub bfv_ascent: Option<bfv::Ascent>,
}

/// CKKS and BFV parameters on one chain, and the circuits that join them. Cheap to clone.
#[derive(Clone)]
pub struct HubParameters {
    pub(super) circuits: Arc<Circuits>,
    pub(super) routes: Arc<[KeyPlan; Route::ALL.len()]>,
}

impl HubParameters {
    fn new(ckks: ckks::Parameters, bfv: bfv::Parameters) -> Result<Self> {
        let slots = bfv.slots();
        let [digits, blocks, bits, reals] =
            ascent_specs(slots)?.map(|spec| Ascent::new(&ckks, &spec));
        let shape = Shape {
            parameters: ckks.clone(),
            depth: descent_depth(slots),
            gain: DESCENT_TURNS * ckks.capacity(0),
            side_by_side: Some(slots),
        };
        let circuits = Circuits {
            descent: Transform::new(shape)?,
            digits: digits?,
            blocks: blocks?,
            bits: bits?,
            reals: reals?,
            bfv_descent: bfv::Descent::new(&bfv)?,
            bfv_ascent: super::bfv::ascent(&bfv)?,
            ckks,
            bfv,
        };
        Ok(Self {
            routes: Arc::new(circuits.route_keys()?),
            circuits: Arc::new(circuits),
        })
    }

    /// The CKKS side, at a scale of 40 bits. Only its first [`Self::slots`] cross.
    pub fn ckks(&self) -> &ckks::Parameters {
        &self.circuits.ckks
    }

    /// The BFV side.
    pub fn bfv(&self) -> &bfv::Parameters {
        &self.circuits.bfv
    }

    /// How many values a ciphertext takes across.
    pub fn slots(&self) -> usize {
        self.circuits.descent.coefficients.len()
    }

    /// The least level from which a CKKS value can leave.
    pub fn departure_level(&self) -> usize {
        self.circuits.descent.shape.depth + 1
    }

    /// The level at which a value arrives in CKKS.
    pub fn arrival_level(&self) -> usize {
        self.ckks().levels() - 1
    }
}

impl fmt::Debug for HubParameters {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (slots, ckks, bfv) = (self.slots(), self.ckks(), self.bfv());
        write!(formatter, "{slots} slots; CKKS: {ckks:?}; BFV: {bfv:?}")
    }
}

impl Stored for HubParameters {
    const KIND: Kind = Kind::HubParameters;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        let both = (self.ckks().fingerprint(), self.bfv().fingerprint());
        (Fingerprint::of(&both), KeyId::default())
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        self.ckks().write_content(writer)?;
        self.bfv().write_content(writer)
    }

    fn read_content(reader: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        let ckks = ckks::Parameters::read_content(reader, &())?;
        let bfv = bfv::Parameters::read_content(reader, &())?;
        let shared = ckks.chain().description() == bfv.chain().description() && bfv.slots() >= 16;
        let parameters = shared.then(|| Self::new(ckks, bfv).ok()).flatten();
        parameters.ok_or(chimera_torus::Error::Corrupt(
            "its schemes do not form a hub",
        ))
    }
}
