//! Minima and maxima by a tournament. Signs are taken in TFHE, one for each pair, and choices are
//! made in the slots.

use super::{Hub, Vector};
use crate::parameter_set::trivial;
use crate::sign::booleans;
use crate::{Error, Grid, Result};

/// The least or greatest of some slots. Both vectors are zero beyond slot 0.
#[derive(Clone, Debug)]
pub struct Extremum<V> {
    /// The value.
    pub value: V,
    /// The first of the chosen slots that has it.
    pub index: V,
}

struct Tournament<'a> {
    hub: &'a Hub,
    /// Values are counted from the middle of their grid, as a choice's error grows with them.
    grid: Grid,
    greatest: bool,
    /// More than any index.
    indices: f64,
}

impl Hub {
    /// The least of the chosen slots, and where it is.
    pub fn minimum<V: Vector>(&self, x: &V, slots: &[usize], grid: &Grid) -> Result<Extremum<V>> {
        self.extremum(&[(x, slots)], grid, false)
    }

    /// The greatest of the chosen slots, and where it is.
    pub fn maximum<V: Vector>(&self, x: &V, slots: &[usize], grid: &Grid) -> Result<Extremum<V>> {
        self.extremum(&[(x, slots)], grid, true)
    }

    /// The least over several ciphertexts, each with its chosen slots. The index counts their
    /// [`crate::HubParameters::slots`] end to end.
    pub fn minimum_across<V: Vector>(
        &self,
        parts: &[(&V, &[usize])],
        grid: &Grid,
    ) -> Result<Extremum<V>> {
        self.extremum(parts, grid, false)
    }

    /// The same for the greatest.
    pub fn maximum_across<V: Vector>(
        &self,
        parts: &[(&V, &[usize])],
        grid: &Grid,
    ) -> Result<Extremum<V>> {
        self.extremum(parts, grid, true)
    }

    fn extremum<V: Vector>(
        &self,
        parts: &[(&V, &[usize])],
        grid: &Grid,
        greatest: bool,
    ) -> Result<Extremum<V>> {
        let ((middle, grid), slots) = (grid.centred(), self.parameters.slots());
        let indices = (parts.len() * slots) as i64;
        for (_, chosen) in parts {
            self.accept::<V>(chosen, grid.range())?;
            V::check_arrival(self, 0..=indices - 1, 1)?;
        }
        let (step, indices) = (grid.step(), indices as f64);
        let tournament = Tournament {
            hub: self,
            grid,
            greatest,
            indices,
        };
        let mut best: Option<Extremum<V>> = None;
        for (part, &(x, chosen)) in parts.iter().enumerate() {
            let centred = x.clone().shift(self, chosen, -middle, step)?;
            let winner = tournament.within(centred.keep(self, chosen)?, chosen)?;
            best = Some(match best {
                None => winner,
                Some(best) => {
                    let [best, winner] = [best, winner].map(|x| tournament.with_room(x, &[0]));
                    tournament.round(best?, winner?, part * slots, &[0], &[])?
                }
            });
        }
        let Extremum { value, index } = best.ok_or(Error::NoSlots)?;
        Ok(Extremum {
            value: (value.first_alone(self, tournament.bound())?).shift(
                self,
                &[0],
                middle,
                step,
            )?,
            index: index.first_alone(self, indices)?,
        })
    }
}

impl Tournament<'_> {
    fn bound(&self) -> f64 {
        (self.grid.size() + 1) as f64 * self.grid.step()
    }

    fn with_room<V: Vector>(&self, x: Extremum<V>, slots: &[usize]) -> Result<Extremum<V>> {
        Ok(Extremum {
            value: x.value.with_room(self.hub, slots, self.bound())?,
            index: x.index.with_room(self.hub, slots, self.indices)?,
        })
    }

    /// The winner of one ciphertext, in slot 0. In round r each slot meets the one 2^r further.
    fn within<V: Vector>(&self, value: V, slots: &[usize]) -> Result<Extremum<V>> {
        let (hub, mut present) = (self.hub, self.hub.circuits().spread(slots, true)?);
        let index = value.zero(hub)?;
        let mut own = Extremum { value, index };
        for distance in (0..present.len().ilog2()).map(|round| 1 << round) {
            let alive = (0..present.len()).step_by(distance).filter(|&j| present[j]);
            let alive: Vec<usize> = alive.collect();
            let challenged = alive
                .iter()
                .filter(|&j| j & distance != 0)
                .map(|j| j - distance);
            let (contested, conceded): (Vec<_>, Vec<_>) = challenged.partition(|&j| present[j]);
            if contested.is_empty() && conceded.is_empty() {
                continue;
            }
            own = self.with_room(own, &alive)?;
            let rival = Extremum {
                value: own.value.fetch(hub, distance)?,
                index: own.index.fetch(hub, distance)?,
            };
            own = self.round(own, rival, distance, &contested, &conceded)?;
            conceded.iter().for_each(|&j| present[j] = true);
        }
        Ok(own)
    }

    /// `own` takes the rival, whose index is `distance` further, in the `contested` slots where
    /// that is strictly better, and in the `conceded` ones.
    fn round<V: Vector>(
        &self,
        own: Extremum<V>,
        rival: Extremum<V>,
        distance: usize,
        contested: &[usize],
        conceded: &[usize],
    ) -> Result<Extremum<V>> {
        let (hub, changing) = (self.hub, [contested, conceded].concat());
        let losses = match self.greatest {
            true => (rival.value).exceeds(hub, &own.value, contested, &self.grid)?,
            false => (own.value).exceeds(hub, &rival.value, contested, &self.grid)?,
        };
        let ones = booleans(hub.tfhe()?, vec![trivial(1); conceded.len()]);
        let losses = V::from_tfhe(hub, &losses.concat(ones)?, &changing, 1.0)?;
        let choose = |own: V, rival: V| own.add(hub, &losses.mul(hub, &rival.sub(hub, &own)?)?);
        Ok(Extremum {
            value: choose(own.value, rival.value)?,
            index: choose(
                own.index,
                rival.index.shift(hub, &changing, distance as i64, 1.0)?,
            )?,
        })
    }
}
