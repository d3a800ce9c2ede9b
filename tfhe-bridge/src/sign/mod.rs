//! The sign of CKKS slots, taken in TFHE.

mod simulated;
pub(crate) mod windows;

use std::fmt;

use chimera_ckks::{Bits, Encrypted, Engine, Evaluator, Parameters, Simulated, Value};

use crate::descent::{Descent, Scaling, export_variance};
use crate::parameter_set::Sample;
use crate::{Bridge, Error, Result, TfheIntegers, TorusForm, Width, seconds};
use windows::{REACH, Windows};

/// Whether slots are positive, for values within a declared bound. Share it between threads.
///
/// The answer is right, except with probability 2^-128, for every real part x with
/// bound·2^-precision ≤ |x| ≤ bound. A smaller x gives either answer, always as a valid boolean.
/// **A larger x wraps around the torus and may give a wrong answer with no error.**
///
/// The noise of one encryption or rescale is allowed for. Any error beyond it counts as part of
/// x, so leave room for it in the bound. Slots that are not chosen should also stay near the
/// bound, since a small part of every slot becomes noise in the others.
pub struct Sign {
    descent: Descent,
    windows: Windows,
}

impl Sign {
    /// The most precision that one sum of lookups can give.
    pub const MAX_PRECISION: Bits = Bits(20);

    /// The levels that [`Self::to_torus`] takes in the ring of degree 2^`log_degree`: two up to
    /// 2^15, and three above.
    pub fn depth(log_degree: u32) -> usize {
        Descent::depth(log_degree)
    }

    /// Prepares the transform and the tables, and refuses parameters whose noise is too large.
    /// Precision comes in steps: 4, 8, 12, 16 and 20 bits take two to six lookups.
    pub fn new(parameters: &Parameters, bound: f64, precision: Bits) -> Result<Self> {
        let (windows, scaling) = (
            Windows::new(precision)?,
            Scaling::new(parameters, REACH / bound, bound)?,
        );
        let mut least = f64::INFINITY;
        for level in Self::depth(parameters.ring().log_degree())..=parameters.levels() {
            least = least.min(scaling.noise(level)?.tail_variance());
        }
        windows.check(least + export_variance(parameters))?;
        let descent = Descent::of(scaling)?;
        Ok(Self { descent, windows })
    }

    /// The lookups that each slot costs.
    pub fn lookups(&self) -> usize {
        self.windows.lookups()
    }

    /// The time on one thread that [`Self::is_positive`] takes beside its lookups.
    pub fn export_seconds(&self) -> f64 {
        seconds::export(self.descent.scaling().parameters())
    }

    /// Brings x to the torus form, from any level of at least [`Self::depth`]. This is the part
    /// that needs rotation keys, and its cost does not depend on how many slots are then chosen.
    pub fn to_torus<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
    ) -> Result<TorusForm<E>> {
        let form = self.descent.apply(evaluator, x)?;
        self.accept(&form).map(|()| form)
    }

    /// For each of `slots`, in their order, whether it is positive. Slots run in parallel, and
    /// so do the windows of one slot.
    pub fn is_positive(
        &self,
        bridge: &Bridge,
        form: &TorusForm<Encrypted>,
        slots: &[usize],
    ) -> Result<TfheIntegers> {
        self.accept(form)?;
        Ok(booleans(bridge, self.windows.signs(bridge, form, slots)?))
    }

    /// Stands for [`Self::is_positive`] and decryption: the same tables, with modelled noise.
    pub fn simulate(&self, form: &TorusForm<Simulated>, slots: &[usize]) -> Result<Vec<bool>> {
        self.accept(form)?;
        let (points, variance) = (form.points(slots)?, form.sample_noise().gaussian);
        Ok(simulated::are_positive(&self.windows, &points, variance))
    }

    /// The noise model's bound on the chance that one slot's answer is wrong.
    pub fn failure_probability<E: Engine>(&self, form: &TorusForm<E>) -> Result<f64> {
        self.accept(form)?;
        Ok(self
            .windows
            .failure_probability(form.sample_noise().tail_variance()))
    }

    /// Refuses a form from another sign, unless it suits this one too.
    fn accept<E: Engine>(&self, form: &TorusForm<E>) -> Result<()> {
        let scaling = self.descent.scaling();
        if form.factor != scaling.factor {
            let (given, needed) = (REACH / form.factor, scaling.bound);
            return Err(Error::ForeignBound { given, needed });
        }
        self.windows.check(form.sample_noise().tail_variance())
    }
}

/// Samples of 0 or 1 as a list.
pub(crate) fn booleans(bridge: &Bridge, samples: Vec<Sample>) -> TfheIntegers {
    let values = samples.into_iter().map(|sample| vec![sample]).collect();
    TfheIntegers::from_samples(bridge.key(), Width::BOOL, values)
}

impl fmt::Debug for Sign {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Bits(bits), bound) = (self.windows.precision, self.descent.scaling().bound);
        write!(formatter, "Sign({bits} bits within ±{bound})")
    }
}
