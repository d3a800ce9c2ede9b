//! Lookups on CKKS slots.

use std::ops::RangeInclusive;

use chimera_ckks::{Ciphertext, require_levels};

use super::{Operations, windows_down_to};
use crate::hub::ckks::Places;
use crate::sign::booleans;
use crate::sign::windows::REACH;
use crate::{Grid, Hub, Result, Route, TfheIntegers};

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
        hub.offset(self, Places::once(slots), count as f64 * step)
    }

    fn keep(&self, hub: &Hub, slots: &[usize]) -> Result<Self> {
        hub.place(self, Places::once(slots), 1.0, 0.0)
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
