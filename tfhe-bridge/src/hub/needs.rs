//! What a crossing needs, from the parameters alone.

use chimera_bfv::{Evaluator, Outline, Traced, Value};
use chimera_ckks::KeyPlan;
use chimera_torus::cost::Work;

use super::course::Course;
use super::stages::Stage;
use super::{Circuits, Crossing, HubParameters, Scheme};
use crate::{Error, LOOKUP_SECONDS, Result, seconds};

/// The keys and the time of one crossing.
#[derive(Clone, Debug)]
pub struct CrossingNeeds {
    /// Exactly the evaluation keys that it uses. If it touches TFHE, it needs the bridge key too.
    pub keys: KeyPlan,
    /// Its ring work and packing on one thread, and the memory of its matrices.
    pub work: Work,
    /// Its `tfhe` lookups on one thread. Threads share this time evenly.
    pub lookup_seconds: f64,
}

/// A crossing of the first so many slots.
pub(super) struct Trip {
    pub course: Course,
    pub slots: Vec<usize>,
    pub stages: Vec<Stage>,
    /// The time of what is in no stage, apart from lookups.
    seconds: f64,
}

impl Circuits {
    pub fn trip(&self, crossing: &Crossing, count: usize) -> Result<Trip> {
        let course = Course::new(crossing, self)?;
        if count == 0 {
            return Err(Error::NoSlots);
        } else if count > self.slots() {
            let (slot, slots) = (count - 1, self.slots());
            return Err(Error::SlotOutOfRange { slot, slots });
        }
        let slots: Vec<usize> = (0..count).collect();
        let (mut stages, packing) = match &course {
            Course::Integers(course) if course.from == Scheme::Tfhe => {
                self.boarding(&slots, course.width)?
            }
            _ => (Vec::new(), 0.0),
        };
        stages.extend(course.stages());
        let export = seconds::export(&self.ckks) + seconds::SAMPLE * count as f64;
        Ok(Trip {
            seconds: packing + export * course.exports() as f64,
            course,
            slots,
            stages,
        })
    }
}

impl HubParameters {
    /// What [`crate::Hub::cross`] needs for `count` values. Refuses parameters that are too noisy
    /// for it. Only the first call that meets a circuit builds and traces it.
    pub fn needs(&self, crossing: &Crossing, count: usize) -> Result<CrossingNeeds> {
        let trip = self.circuits.trip(crossing, count)?;
        let mut work = self.circuits.work(&trip.stages)?;
        work.seconds += trip.seconds;
        Ok(CrossingNeeds {
            keys: self.circuits.keys(&trip.stages)?,
            work,
            lookup_seconds: (count * trip.course.lookups()) as f64 * LOOKUP_SECONDS,
        })
    }

    /// A dry run of a crossing's BFV side. It refuses an x with too little budget to leave, and
    /// stands in for a result in BFV. There is an x if and only if the source is BFV.
    pub fn rehearse(
        &self,
        crossing: &Crossing,
        count: usize,
        x: Option<&Value<Traced>>,
    ) -> Result<Option<Value<Traced>>> {
        let (circuits, tracer) = (&self.circuits, Evaluator::traced(self.bfv()));
        let (trip, needed) = (circuits.trip(crossing, count)?, crossing.source());
        match (&trip.course, x) {
            (_, Some(_)) if needed != Scheme::Bfv => {
                let given = Scheme::Bfv;
                Err(Error::WrongScheme { given, needed })
            }
            (_, None) if needed == Scheme::Bfv => Err(Error::MissingStandIn),
            (Course::Refresh, Some(x)) => circuits.refresh_bfv(&tracer, x).map(Some),
            (Course::Integers(course), Some(x)) => {
                let multiple = course.exit.map_or(1, |exit| exit.multiple());
                circuits.leave_bfv(&tracer, x, &trip.slots, multiple)?;
                Ok(None)
            }
            _ if crossing.target() == Scheme::Bfv => Ok(Some(
                circuits
                    .bfv_ascent()?
                    .apply(&tracer, &Outline::TORUS_FORM)?,
            )),
            _ => Ok(None),
        }
    }
}
