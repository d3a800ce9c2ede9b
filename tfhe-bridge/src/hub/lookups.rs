//! Non-linear functions through TFHE, from slots and back to them.

use super::{Hub, Vector};
use crate::parameter_set::{self, DIMENSION, MARGIN, point};
use crate::{Function, Grid, IntegerTable, Result, TfheIntegers, Width};

/// The least or greatest of some slots. Both vectors are zero beyond slot 0.
#[derive(Clone, Debug)]
pub struct Extremum<V> {
    /// The value.
    pub value: V,
    /// The first of the chosen slots that has it.
    pub index: V,
}

impl Hub {
    /// The function of each chosen slot. BFV slots hold the integers of the function's grids.
    pub fn look_up<V: Vector>(&self, x: &V, slots: &[usize], function: &Function) -> Result<V> {
        self.accept::<V>(slots)?;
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
        self.accept::<V>(slots)?;
        V::from_tfhe(self, &x.exceeds(self, y, slots, grid)?, slots, 1.0)
    }

    /// 1 where x is positive, 0 where it rounds to zero, and −1 where it is negative.
    pub fn sign<V: Vector>(&self, x: &V, slots: &[usize], grid: &Grid) -> Result<V> {
        self.accept::<V>(slots)?;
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

    /// The least of the chosen slots, and where it is.
    pub fn minimum<V: Vector>(&self, x: &V, slots: &[usize], grid: &Grid) -> Result<Extremum<V>> {
        self.tournament(x, slots, grid, |own, rival| [own, rival])
    }

    /// The greatest of the chosen slots, and where it is.
    pub fn maximum<V: Vector>(&self, x: &V, slots: &[usize], grid: &Grid) -> Result<Extremum<V>> {
        self.tournament(x, slots, grid, |own, rival| [rival, own])
    }

    fn accept<V: Vector>(&self, slots: &[usize]) -> Result<()> {
        self.require(V::ROUTE)?;
        self.circuits().check_distinct(slots)
    }

    /// In round r each slot meets the one 2^r further, and takes its value if the first of `order`
    /// exceeds the second. Signs are taken in TFHE, one for each pair, and choices in the slots.
    fn tournament<V: Vector>(
        &self,
        x: &V,
        slots: &[usize],
        grid: &Grid,
        order: impl for<'a> Fn(&'a V, &'a V) -> [&'a V; 2],
    ) -> Result<Extremum<V>> {
        self.accept::<V>(slots)?;
        let mut value = x.keep(self, slots)?;
        let (mut index, mut present) = (value.zero(self)?, self.circuits().spread(slots, true)?);
        let (sizes, key) = (
            [(grid.size() + 1) as f64 * grid.step(), present.len() as f64],
            self.tfhe()?.key(),
        );
        for distance in (0..present.len().ilog2()).map(|round| 1 << round) {
            let owners = (0..present.len()).step_by(2 * distance);
            let (contested, conceded): (Vec<_>, Vec<_>) =
                (owners.clone().filter(|own| present[own + distance]))
                    .partition(|&own| present[own]);
            let changing = [&contested[..], &conceded].concat();
            if changing.is_empty() {
                continue;
            }
            let alive: Vec<usize> = (0..present.len())
                .step_by(distance)
                .filter(|&j| present[j])
                .collect();
            value = value.with_room(self, &alive, sizes[0])?;
            index = index.with_room(self, &alive, sizes[1])?;

            let rival = value.fetch(self, distance)?;
            let [x, y] = order(&value, &rival);
            let ones =
                TfheIntegers::from_samples(key, Width::BOOL, vec![vec![one()]; conceded.len()]);
            let losses = x.exceeds(self, y, &contested, grid)?.concat(ones)?;
            let losses = V::from_tfhe(self, &losses, &changing, 1.0)?;
            let choose =
                |own: &V, rival: V| own.add(self, &losses.mul(self, &rival.sub(self, own)?)?);
            index = choose(
                &index,
                index
                    .fetch(self, distance)?
                    .add_integer(self, distance as i64)?,
            )?;
            value = choose(&value, rival)?;
            changing.iter().for_each(|&own| present[own] = true);
        }
        // One CKKS mask would leave the losers a few bits above the noise.
        let winner = |x: V| x.keep(self, &[0])?.keep(self, &[0]);
        Ok(Extremum {
            value: winner(value)?,
            index: winner(index)?,
        })
    }
}

/// The block 1, in the clear.
fn one() -> tfhe::core_crypto::prelude::LweCiphertextOwned<u64> {
    let words = std::iter::repeat_n(0, DIMENSION).chain([point(2.0 * MARGIN)]);
    parameter_set::sample(words.collect())
}
