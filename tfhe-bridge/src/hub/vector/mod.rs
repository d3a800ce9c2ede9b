//! What lookups need from a scheme with slots.

mod bfv;
mod ckks;

use std::ops::RangeInclusive;

use chimera_ckks::Bits;

use super::{Hub, Route};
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
fn windows_down_to(least: f64) -> Result<Windows> {
    Windows::new(Bits((REACH / least).log2().ceil().max(1.0) as i32))
}
