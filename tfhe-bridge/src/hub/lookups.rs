//! Non-linear functions through TFHE, from slots and back to them.

use std::ops::RangeInclusive;

use super::{Hub, Vector};
use crate::{Function, Grid, IntegerTable, Result, TfheIntegers, Width};

impl Hub {
    /// The function of each chosen slot. BFV slots hold the integers of the function's grids.
    pub fn look_up<V: Vector>(&self, x: &V, slots: &[usize], function: &Function) -> Result<V> {
        self.accept::<V>(slots, function.table.output().range())?;
        let results =
            (self.tfhe()?).look_up(&function.table, &x.to_tfhe(self, slots, &function.input)?)?;
        V::from_tfhe(self, &results, slots, function.step)
    }

    /// Whether x > y in each of `slots`, as booleans in TFHE. Both are on a grid of up to 2^18
    /// steps. A real difference from a quarter to three quarters of a step may go either way.
    pub fn exceeds<V: Vector>(
        &self,
        x: &V,
        y: &V,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<TfheIntegers> {
        self.require(V::ROUTE)?;
        x.exceeds(self, y, slots, grid)
    }

    /// 1 where x > y, and otherwise 0, as by [`Self::exceeds`].
    pub fn compare<V: Vector>(&self, x: &V, y: &V, slots: &[usize], grid: &Grid) -> Result<V> {
        self.accept::<V>(slots, 0..=1)?;
        V::from_tfhe(self, &x.exceeds(self, y, slots, grid)?, slots, 1.0)
    }

    /// 1 where x is positive, 0 where it rounds to zero, and −1 where it is negative.
    pub fn sign<V: Vector>(&self, x: &V, slots: &[usize], grid: &Grid) -> Result<V> {
        self.accept::<V>(slots, -1..=1)?;
        let (zero, grid) = (x.zero(self)?, grid.with_zero());
        let above = x.exceeds(self, &zero, slots, &grid)?;
        let below = zero.exceeds(self, x, slots, &grid)?;
        // The two answers are the blocks of one integer, which a table turns into their difference.
        let pairs = above.iter().zip(below.iter());
        let pairs = pairs.map(|(above, below)| vec![above[0].ct.clone(), below[0].ct.clone()]);
        let pairs = TfheIntegers::from_samples(above.key(), Width::unsigned(3)?, pairs.collect());
        let table = IntegerTable::new(0..=4, |pair| pair % 2 - pair / 4)?;
        V::from_tfhe(self, &self.tfhe()?.look_up(&table, &pairs)?, slots, 1.0)
    }

    /// max(x, 0), as x times its sign from TFHE. A real is not rounded, and is taken for zero only
    /// below three quarters of a step. This takes one multiplication.
    pub fn relu<V: Vector>(&self, x: &V, slots: &[usize], grid: &Grid) -> Result<V> {
        self.compare(x, &x.zero(self)?, slots, &grid.with_zero())?
            .mul(self, x)
    }

    /// Refuses what would otherwise fail only after the lookups.
    pub(super) fn accept<V: Vector>(
        &self,
        slots: &[usize],
        results: RangeInclusive<i64>,
    ) -> Result<()> {
        self.require(V::ROUTE)?;
        V::check_arrival(self, results, 0)?;
        self.circuits().check_distinct(slots)
    }
}
