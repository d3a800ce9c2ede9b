//! The BFV spoke: down to the torus form, up from it, and what lookups need.

use std::ops::RangeInclusive;

use chimera_bfv::{
    Ascent, Ciphertext, Descent, Evaluator, KeyNeeds, Operation, Parameters, Plaintext, SlotMap,
};
use tfhe::core_crypto::prelude::{
    Cleartext, LweCiphertextOwned, Plaintext as Point, lwe_ciphertext_cleartext_mul_assign,
    lwe_ciphertext_plaintext_sub_assign,
};

use super::digits::block_error;
use super::parameters::Circuits;
use super::vector::{Operations, windows_down_to};
use super::{Hub, Route, TorusForm};
use crate::noise::Noise;
use crate::parameter_set::{MARGIN, point};
use crate::sign::booleans;
use crate::sign::windows::{REACH, Windows};
use crate::table::Table;
use crate::{Error, Grid, Result, TfheIntegers};

/// Above this, a rounded point is still too far from its multiple of 1/t to come up.
const MAX_MODULUS_TO_ENTER: u64 = 1 << 20;
/// More than the way down from CKKS adds to a rounded point, in turns.
const DESCENT_ERROR: f64 = 1.0 / (1u64 << 40) as f64;

/// The error of a point that was rounded to a multiple of 1/t: mostly that of the guard's blocks.
fn max_error(t: u64) -> f64 {
    block_error() / 3.0 / t as f64 + DESCENT_ERROR
}

/// The modulus at which a value that arrives, or else a fresh one, has room for so many
/// multiplications and can then leave.
pub(super) fn modulus_bits(
    log_degree: u32,
    t: u64,
    slots: usize,
    multiplications: usize,
) -> Result<f64> {
    if t < MAX_MODULUS_TO_ENTER {
        return Ok(Ascent::modulus_bits(
            log_degree,
            t,
            slots,
            max_error(t),
            multiplications,
        )?);
    }
    // No product adds more bits of noise than t and N have, and leaving is like six of them.
    Ok(((t as f64).log2() + f64::from(log_degree) + 4.0) * (multiplications + 7) as f64)
}

/// The way up, unless t is too large.
pub(super) fn ascent(parameters: &Parameters) -> Result<Option<Ascent>> {
    let t = parameters.plaintext_modulus();
    Ok(((t < MAX_MODULUS_TO_ENTER).then(|| Ascent::new(parameters, max_error(t)))).transpose()?)
}

/// The map that brings each slot the one `distance` further on. The rows are half the slots apart.
fn fetching(parameters: &Parameters, distance: usize) -> SlotMap {
    if 2 * distance == parameters.slots() {
        SlotMap::Conjugation
    } else {
        SlotMap::Rotation(distance as isize)
    }
}

impl Circuits {
    /// The keys for the way down; for the way up and products; and for a tournament.
    pub(super) fn bfv_keys(&self) -> [KeyNeeds; 3] {
        let up = self
            .bfv_ascent
            .as_ref()
            .map(Ascent::keys)
            .unwrap_or_default();
        let maps =
            (0..self.bfv.slots().ilog2()).map(|log| Operation::Map(fetching(&self.bfv, 1 << log)));
        [
            Descent::keys(&self.bfv_descent),
            &up | &self.bfv.keys_for([Operation::Multiplication]),
            self.bfv.keys_for(maps),
        ]
    }
}

impl Hub {
    /// Each chosen slot m as the point m/t, and zero in the other slots.
    pub fn bfv_to_torus(&self, x: &Ciphertext, slots: &[usize]) -> Result<TorusForm> {
        self.bfv_multiple_to_torus(x, slots, 1)
    }

    pub(super) fn bfv_multiple_to_torus(
        &self,
        x: &Ciphertext,
        slots: &[usize],
        multiple: i64,
    ) -> Result<TorusForm> {
        let (circuits, t) = (self.circuits(), self.parameters.bfv().plaintext_modulus());
        let masked = self.bfv_mask(x, slots, multiple)?;
        let (data, bounded) =
            (circuits.bfv_descent).apply(&self.bfv, &masked, circuits.ckks.modulus(0))?;
        let noise = Noise {
            bounded,
            ..Noise::default()
        };
        Ok(TorusForm {
            exact_in_bfv: true,
            ..self.form(&data, multiple as f64 / t as f64, noise)?
        })
    }

    /// x·factor in the chosen slots, and zero in the others.
    fn bfv_mask(&self, x: &Ciphertext, slots: &[usize], factor: i64) -> Result<Ciphertext> {
        let mask = self.circuits().spread(slots, factor)?;
        if mask.iter().all(|&entry| entry == factor) {
            return Ok(self.bfv.mul_constant(x, factor)?);
        }
        Ok(self
            .bfv
            .mul_plain(x, &Plaintext::new(self.parameters.bfv(), &mask)?)?)
    }

    /// Rounds each point to a multiple m of 1/t, and gives m with a new noise budget. After
    /// [`Self::bfv_to_torus`], this is BFV's refresh.
    pub fn torus_to_bfv(&self, form: &TorusForm) -> Result<Ciphertext> {
        let (ascent, t) = (
            self.bfv_ascent()?,
            self.parameters.bfv().plaintext_modulus(),
        );
        form.check_layout(&self.circuits().descent.coefficients)?;
        if form.exact_in_bfv && form.error() <= max_error(t) {
            return Ok(ascent.apply(&self.bfv, form.rlwe())?);
        }
        self.bfv.require_keys(&ascent.keys())?;
        let rounded = self.round(form, t as f64)?;
        debug_assert!(rounded.error() <= max_error(t));
        Ok(ascent.apply(&self.bfv, rounded.rlwe())?)
    }

    fn bfv_ascent(&self) -> Result<&Ascent> {
        let modulus = self.parameters.bfv().plaintext_modulus();
        (self.circuits().bfv_ascent.as_ref()).ok_or(Error::ModulusTooLargeToEnter { modulus })
    }

    /// Refuses a t that cannot be entered, or a range whose integers it cannot tell apart.
    pub(super) fn check_enters_bfv(&self, range: RangeInclusive<i64>) -> Result<f64> {
        self.bfv_ascent()?;
        self.check_fits_bfv(range)
    }

    pub(super) fn check_fits_bfv(&self, range: RangeInclusive<i64>) -> Result<f64> {
        let (modulus, (start, end)) = (
            self.parameters.bfv().plaintext_modulus(),
            range.into_inner(),
        );
        (end.abs_diff(start) < modulus)
            .then_some(modulus as f64)
            .ok_or(Error::RangeTooWideForBfv {
                start,
                end,
                modulus,
            })
    }

    /// Whether (x·`multiple` − `offset`)/t is in (0, ½), for each of `slots`.
    fn bfv_signs(
        &self,
        windows: &Windows,
        x: &Ciphertext,
        slots: &[usize],
        (multiple, offset): (f64, f64),
    ) -> Result<Vec<LweCiphertextOwned<u64>>> {
        let t = self.parameters.bfv().plaintext_modulus() as f64;
        let form = self.bfv_multiple_to_torus(x, slots, multiple as i64)?;
        windows.signs(self.tfhe()?, &form.add_constant(-offset / t)?, slots)
    }
}

impl Operations for Ciphertext {
    const ROUTE: Route = Route::BfvLookups;

    fn check_arrival(hub: &Hub, range: RangeInclusive<i64>, _: usize) -> Result<()> {
        hub.check_enters_bfv(range).map(drop)
    }

    fn to_tfhe(&self, hub: &Hub, slots: &[usize], grid: &Grid) -> Result<TfheIntegers> {
        hub.bfv_to_tfhe(self, slots, grid)
    }

    fn from_tfhe(hub: &Hub, x: &TfheIntegers, slots: &[usize], _: f64) -> Result<Self> {
        hub.tfhe_to_bfv(x, slots)
    }

    fn exceeds(
        &self,
        hub: &Hub,
        other: &Self,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<TfheIntegers> {
        let (t, bridge) = (hub.check_fits_bfv(grid.range())?, hub.tfhe()?);
        let difference = hub.bfv.sub(self, other)?;
        // The largest multiple that keeps the difference, less a half, within the windows' reach.
        let multiple = (REACH * t / (grid.spread() as f64 + 0.5))
            .floor()
            .min((t / 2.0).floor());
        if multiple >= 1.0 {
            let windows = windows_down_to(multiple / 2.0 / t)?;
            let signs = hub.bfv_signs(&windows, &difference, slots, (multiple, multiple / 2.0))?;
            return Ok(booleans(bridge, signs));
        }
        // A difference may wrap around t, but only if the values are in different halves of it.
        // No multiple of 1/t, less a quarter of that, is nearer than the quarter to 0 or ½.
        let windows = windows_down_to(0.25 / t)?;
        let middle = *grid.range().start() as f64 + (t - 1.0) / 2.0;
        let half = |x, middle: f64| hub.bfv_signs(&windows, x, slots, (1.0, middle % t + 0.25));
        let signs = [
            half(self, middle)?,
            half(other, middle)?,
            half(&difference, 0.0)?,
        ];
        let [own, others, differences] = signs.map(Vec::into_iter);
        let positive = Table::new(MARGIN, |_| MARGIN);
        // 2·own − 2·other + difference − ½ has the sign that is wanted.
        let decide = |((mut own, mut other), mut difference)| {
            lwe_ciphertext_cleartext_mul_assign(&mut own, Cleartext(2));
            lwe_ciphertext_cleartext_mul_assign(&mut other, Cleartext(2u64.wrapping_neg()));
            lwe_ciphertext_plaintext_sub_assign(&mut difference, Point(point(MARGIN)));
            bridge.bootstrap(&positive, 1, &[own, other, difference])
        };
        Ok(booleans(
            bridge,
            own.zip(others).zip(differences).map(decide).collect(),
        ))
    }

    fn add(&self, hub: &Hub, other: &Self) -> Result<Self> {
        Ok(hub.bfv.add(self, other)?)
    }

    fn sub(&self, hub: &Hub, other: &Self) -> Result<Self> {
        Ok(hub.bfv.sub(self, other)?)
    }

    fn zero(&self, hub: &Hub) -> Result<Self> {
        Ok(hub.bfv.mul_constant(self, 0)?)
    }

    fn mul(&self, hub: &Hub, other: &Self) -> Result<Self> {
        Ok(hub.bfv.mul(self, other)?)
    }

    fn shift(self, hub: &Hub, slots: &[usize], count: i64, _: f64) -> Result<Self> {
        let residue = count.rem_euclid(self.parameters().plaintext_modulus() as i64) as u64;
        let plain = Plaintext::new(self.parameters(), &hub.circuits().spread(slots, residue)?)?;
        Ok(hub.bfv.add_plain(&self, &plain)?)
    }

    fn keep(&self, hub: &Hub, slots: &[usize]) -> Result<Self> {
        hub.bfv_mask(self, slots, 1)
    }

    fn fetch(&self, hub: &Hub, distance: usize) -> Result<Self> {
        Ok(match fetching(self.parameters(), distance) {
            SlotMap::Rotation(steps) => hub.bfv.rotate_rows(self, steps)?,
            SlotMap::Conjugation => hub.bfv.swap_rows(self)?,
        })
    }

    fn with_room(self, hub: &Hub, _: &[usize], _: f64) -> Result<Self> {
        // A round is a product with a sum of a few terms, and the next round's way down has a mask.
        let (parameters, tracer) = (self.parameters(), Evaluator::traced(self.parameters()));
        let after = (tracer.mul_constant(&self.traced(), 4))
            .and_then(|sum| tracer.square(&sum))
            .and_then(|product| tracer.mul_plain(&product, &Plaintext::new(parameters, &[1])?));
        if after.is_ok_and(|x| x.budget() >= hub.circuits().bfv_descent.budget()) {
            return Ok(self);
        }
        let all: Vec<usize> = (0..parameters.slots()).collect();
        hub.torus_to_bfv(&hub.bfv_to_torus(&self, &all)?)
    }

    fn first_alone(self, hub: &Hub, bound: f64) -> Result<Self> {
        self.with_room(hub, &[0], bound)?.keep(hub, &[0])
    }
}
