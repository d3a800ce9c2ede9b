//! Carrying out a [`Crossing`].

use super::ckks::Places;
use super::course::{Course, IntegerCourse};
use super::needs::Trip;
use super::{Crossing, Hub, Scheme};
use crate::{Error, Result, TfheIntegers};

/// Values in any of the schemes.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Carried {
    Ckks(chimera_ckks::Ciphertext),
    Bfv(chimera_bfv::Ciphertext),
    Tfhe(TfheIntegers),
}

impl Carried {
    /// The scheme that they are in.
    pub fn scheme(&self) -> Scheme {
        match self {
            Self::Ckks(_) => Scheme::Ckks,
            Self::Bfv(_) => Scheme::Bfv,
            Self::Tfhe(_) => Scheme::Tfhe,
        }
    }
}

impl Hub {
    /// Takes across the first `count` slots, or a TFHE list of that length, with only the keys of
    /// [`crate::HubParameters::needs`]. Other slots may hold anything within the same bound.
    ///
    /// A result in slots is zero from `count` to the hub's slots, except that BFV's refresh keeps
    /// them all. In CKKS it is at the arrival level, and **repeats** through all the ring's slots.
    pub fn cross(&self, crossing: &Crossing, x: &Carried, count: usize) -> Result<Carried> {
        let Trip { course, slots, .. } = self.accept_crossing(crossing, count)?;
        let places = Places {
            slots: &slots,
            repeated: true,
        };
        let (given, needed) = (x.scheme(), crossing.source());
        // The course allows for the noise of the departure level, whichever level x has.
        let departing = match x {
            Carried::Ckks(x) if given == needed => Some(Carried::Ckks(
                self.ckks.lower(x, self.parameters.departure_level())?,
            )),
            _ => None,
        };
        match (&course, departing.as_ref().unwrap_or(x)) {
            (Course::Sign(sign), Carried::Ckks(x)) => self.signs(sign, x, places),
            (Course::Refresh, Carried::Bfv(x)) => {
                (self.circuits().refresh_bfv(&self.bfv, x)).map(Carried::Bfv)
            }
            (Course::Integers(course), x) if given == needed => self.carry(course, x, places),
            _ => Err(Error::WrongScheme { given, needed }),
        }
    }

    /// Checks the keys of a crossing and encodes its matrices, which its first use otherwise does.
    pub fn prepare(&self, crossing: &Crossing, count: usize) -> Result<()> {
        let stages = self.accept_crossing(crossing, count)?.stages;
        stages.into_iter().try_for_each(|stage| self.encode(stage))
    }

    fn accept_crossing(&self, crossing: &Crossing, count: usize) -> Result<Trip> {
        let trip = self.circuits().trip(crossing, count)?;
        self.ckks
            .require_keys(&self.circuits().keys(&trip.stages)?)?;
        if [crossing.source(), crossing.target()].contains(&Scheme::Tfhe) {
            self.tfhe()?;
        }
        Ok(trip)
    }

    fn carry(&self, course: &IntegerCourse, x: &Carried, places: Places) -> Result<Carried> {
        use Carried::{Bfv, Ckks, Tfhe};
        let (grid, step, slots) = (&course.grid, course.to_step, places.slots);
        let recast = |x| self.tfhe().map(|bridge| bridge.recast(x, course.width));
        match (x, course.to) {
            (Ckks(x), Scheme::Ckks) => self.reals_to_ckks(x, places, grid, step).map(Ckks),
            (Ckks(x), Scheme::Bfv) => self.reals_to_bfv(x, slots, grid).map(Bfv),
            (Ckks(x), Scheme::Tfhe) => self.reals_to_tfhe(x, slots, grid).map(Tfhe),
            (Bfv(x), Scheme::Ckks) => self.integers_to_ckks(x, places, grid, step).map(Ckks),
            (Bfv(x), _) => self.integers_to_tfhe(x, slots, grid).map(Tfhe),
            (Tfhe(x), Scheme::Ckks) => self.join_blocks(&recast(x)?, places, step).map(Ckks),
            (Tfhe(x), _) => self.blocks_to_bfv(&recast(x)?, slots, grid).map(Bfv),
        }
    }
}
