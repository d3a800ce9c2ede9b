//! What lookups need from a scheme with slots, and how CKKS gives it. BFV's is in its spoke.

use std::ops::RangeInclusive;

use chimera_ckks::{Bits, Ciphertext, require_levels};

use super::{Hub, Route};
use crate::sign::booleans;
use crate::sign::windows::{REACH, Windows};
use crate::{Grid, Result, TfheIntegers};

/// A CKKS or a BFV ciphertext.
pub trait Vector: Operations {}

impl<V: Operations> Vector for V {}

/// Not exported, so that only this crate can implement or call it.
pub trait Operations: Clone {
    const ROUTE: Route;

    /// Refuses, before any work, integers in a range that could not arrive, or not with room for
    /// so many `products`.
    fn check_arrival(hub: &Hub, range: RangeInclusive<i64>, products: usize) -> Result<()>;
    fn to_tfhe(&self, hub: &Hub, slots: &[usize], grid: &Grid) -> Result<TfheIntegers>;
    fn from_tfhe(hub: &Hub, x: &TfheIntegers, slots: &[usize], step: f64) -> Result<Self>;
    fn exceeds(
        &self,
        hub: &Hub,
        other: &Self,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<TfheIntegers>;

    fn add(&self, hub: &Hub, other: &Self) -> Result<Self>;
    fn sub(&self, hub: &Hub, other: &Self) -> Result<Self>;
    /// Zero in every slot, with as much room as this has.
    fn zero(&self, hub: &Hub) -> Result<Self>;
    fn mul(&self, hub: &Hub, other: &Self) -> Result<Self>;
    /// With `count`·`step` added in some slots. In BFV every step is 1.
    fn shift(self, hub: &Hub, slots: &[usize], count: i64, step: f64) -> Result<Self>;
    /// Zero in all other slots.
    fn keep(&self, hub: &Hub, slots: &[usize]) -> Result<Self>;
    /// Each slot at a multiple of twice `distance`, a power of two, takes the one that far on.
    fn fetch(&self, hub: &Hub, distance: usize) -> Result<Self>;
    /// Refreshed, if one more product would leave it too little room to be refreshed. Only
    /// `slots` matter, and they are at most `bound` in size.
    fn with_room(self, hub: &Hub, slots: &[usize], bound: f64) -> Result<Self>;
    /// Slot 0 alone, at most `bound` in size, with room to leave again.
    fn first_alone(self, hub: &Hub, bound: f64) -> Result<Self>;
}

/// The windows for points within their reach that are at least `least` turns from zero.
pub(super) fn windows_down_to(least: f64) -> Result<Windows> {
    Windows::new(Bits((REACH / least).log2().ceil().max(1.0) as i32))
}

impl Operations for Ciphertext {
    const ROUTE: Route = Route::CkksLookups;

    fn check_arrival(hub: &Hub, _: RangeInclusive<i64>, products: usize) -> Result<()> {
        let parameters = &hub.parameters;
        Ok(require_levels(
            parameters.departure_level() + products,
            parameters.arrival_level(),
        )?)
    }

    fn to_tfhe(&self, hub: &Hub, slots: &[usize], grid: &Grid) -> Result<TfheIntegers> {
        hub.ckks_to_tfhe(self, slots, grid)
    }

    fn from_tfhe(hub: &Hub, x: &TfheIntegers, slots: &[usize], step: f64) -> Result<Self> {
        hub.tfhe_to_ckks(x, slots, step)
    }

    /// The sign of the difference less half a step, so that equal values are on one side.
    fn exceeds(
        &self,
        hub: &Hub,
        other: &Self,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<TfheIntegers> {
        // Each real may be half a step beyond the grid, and the windows reach 1.4 times further
        // down than their precision says, which leaves room for a spread of exactly 2^18.
        let (steps, bridge) = ((grid.spread() + 2) as f64, hub.tfhe()?);
        let (bound, windows) = (
            steps * grid.step(),
            windows_down_to(REACH / (steps - 2.0) / 4.0)?,
        );
        let form = hub.ckks_to_torus(&hub.ckks.sub(self, other)?, slots, bound / REACH, bound)?;
        let form = form.add_constant(-0.5 * REACH / steps)?;
        Ok(booleans(bridge, windows.signs(bridge, &form, slots)?))
    }

    fn add(&self, hub: &Hub, other: &Self) -> Result<Self> {
        Ok(hub.ckks.add(self, other)?)
    }

    fn sub(&self, hub: &Hub, other: &Self) -> Result<Self> {
        Ok(hub.ckks.sub(self, other)?)
    }

    fn zero(&self, hub: &Hub) -> Result<Self> {
        Ok(hub.ckks.mul_integer(self, 0)?)
    }

    fn mul(&self, hub: &Hub, other: &Self) -> Result<Self> {
        Ok(hub.ckks.mul(self, other)?)
    }

    fn shift(self, hub: &Hub, slots: &[usize], count: i64, step: f64) -> Result<Self> {
        hub.offset(self, slots, count as f64 * step)
    }

    fn keep(&self, hub: &Hub, slots: &[usize]) -> Result<Self> {
        hub.place(self, slots, 1.0, 0.0)
    }

    fn fetch(&self, hub: &Hub, distance: usize) -> Result<Self> {
        Ok(hub.ckks.rotate(self, distance as isize)?)
    }

    fn with_room(self, hub: &Hub, slots: &[usize], bound: f64) -> Result<Self> {
        if self.level() > hub.parameters.departure_level() {
            return Ok(self);
        }
        hub.refresh_ckks(&self, slots, bound)
    }

    /// One mask would leave the other slots a few bits above the noise. A refresh has two too.
    fn first_alone(self, hub: &Hub, bound: f64) -> Result<Self> {
        if self.level() < hub.parameters.departure_level() + 2 {
            return hub.refresh_ckks(&self, &[0], bound);
        }
        self.keep(hub, &[0])?.keep(hub, &[0])
    }
}
