//! Lookups on BFV slots.

use std::ops::RangeInclusive;

use chimera_bfv::{Ciphertext, Evaluator, Plaintext, SlotMap};
use tfhe::core_crypto::prelude::{
    Cleartext, Plaintext as Point, lwe_ciphertext_cleartext_mul_assign,
    lwe_ciphertext_plaintext_sub_assign,
};

use super::{Operations, windows_down_to};
use crate::hub::bfv::fetching;
use crate::parameter_set::{MARGIN, Sample, point};
use crate::sign::booleans;
use crate::sign::windows::{REACH, Windows};
use crate::{Grid, Hub, Result, Route, TfheIntegers};

impl Hub {
    /// Whether (x·`multiple` − `offset`)/t is in (0, ½), for each of `slots`.
    fn bfv_signs(
        &self,
        windows: &Windows,
        x: &Ciphertext,
        slots: &[usize],
        (multiple, offset): (f64, f64),
    ) -> Result<Vec<Sample>> {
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
        // 2·own − 2·other + difference − ½ has the sign that is wanted.
        let decide = |((mut own, mut other), mut difference)| {
            lwe_ciphertext_cleartext_mul_assign(&mut own, Cleartext(2));
            lwe_ciphertext_cleartext_mul_assign(&mut other, Cleartext(2u64.wrapping_neg()));
            lwe_ciphertext_plaintext_sub_assign(&mut difference, Point(point(MARGIN)));
            bridge.bootstrap(&windows.verdict, 1, &[own, other, difference])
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
        hub.circuits().bfv_mask(&hub.bfv, self, slots, 1)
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
        let needed = hub.circuits().bfv_descent()?.budget();
        if after.is_ok_and(|x| x.budget() >= needed) {
            return Ok(self);
        }
        let all: Vec<usize> = (0..parameters.slots()).collect();
        hub.torus_to_bfv(&hub.bfv_to_torus(&self, &all)?)
    }

    fn first_alone(self, hub: &Hub, bound: f64) -> Result<Self> {
        self.with_room(hub, &[0], bound)?.keep(hub, &[0])
    }
}
