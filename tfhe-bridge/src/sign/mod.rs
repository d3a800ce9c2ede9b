//! The sign of CKKS slots, taken in TFHE.

mod simulated;
mod windows;

use std::fmt;

use chimera_ckks::{Bits, Encrypted, Engine, Evaluator, Parameters, Simulated, Value};

use crate::descent::{self, Descent, Noise, Scaling};
use crate::{Bridge, Error, Result, TfheIntegers, TorusForm, Width};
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
    precision: Bits,
    descent: Descent,
    windows: Windows,
}

impl Sign {
    /// The most precision that one sum of lookups can give.
    pub const MAX_PRECISION: Bits = Bits(20);

    /// The levels that [`Self::to_torus`] takes in the ring of degree 2^`log_degree`: two up to
    /// 2^15, and three above.
    pub fn depth(log_degree: u32) -> usize {
        descent::depth(log_degree)
    }

    /// Prepares the transform and the tables, and refuses parameters whose noise is too large.
    /// Precision comes in steps: 4, 8, 12, 16 and 20 bits take two to six lookups.
    pub fn new(parameters: &Parameters, bound: f64, precision: Bits) -> Result<Self> {
        let windows = Windows::covering(precision.0).filter(|_| precision.0 >= 1);
        let windows = windows.ok_or(Error::UnsupportedPrecision {
            asked: precision.0,
            most: Self::MAX_PRECISION.0,
        })?;
        let scaling = Scaling::new(parameters, bound, REACH)?;
        check_noise(scaling.least_noise()?, &windows, precision)?;
        Ok(Self {
            precision,
            descent: Descent::new(scaling)?,
            windows,
        })
    }

    /// The lookups that each slot costs.
    pub fn lookups(&self) -> usize {
        self.windows.lookups()
    }

    /// Brings x to the torus form, from any level of at least [`Self::depth`]. This is the part
    /// that needs rotation keys, and its cost does not depend on how many slots are then chosen.
    pub fn to_torus<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
    ) -> Result<TorusForm<E>> {
        check_noise(self.descent.noise(x)?, &self.windows, self.precision)?;
        self.descent.apply(evaluator, x)
    }

    /// For each of `slots`, in their order, whether it is positive. Slots run in parallel.
    pub fn is_positive(
        &self,
        bridge: &Bridge,
        form: &TorusForm<Encrypted>,
        slots: &[usize],
    ) -> Result<TfheIntegers> {
        self.accept(form)?;
        let blocks = bridge.map_samples(form, slots, |sample| {
            (self.windows).is_positive(sample, |table, factor, terms| {
                bridge.bootstrap(table, factor, terms)
            })
        })?;
        let values = blocks.into_iter().map(|block| vec![block]).collect();
        Ok(TfheIntegers::from_samples(
            bridge.key(),
            Width::BOOL,
            values,
        ))
    }

    /// Stands for [`Self::is_positive`] and decryption: the same tables, with modelled noise.
    pub fn simulate(&self, form: &TorusForm<Simulated>, slots: &[usize]) -> Result<Vec<bool>> {
        self.accept(form)?;
        let (points, variance) = (form.points(slots)?, form.noise.unsimulated_variance());
        Ok(simulated::are_positive(&self.windows, &points, variance))
    }

    /// The noise model's bound on the chance that one slot's answer is wrong.
    pub fn failure_probability<E: Engine>(&self, form: &TorusForm<E>) -> Result<f64> {
        self.accept(form)?;
        Ok(self.windows.failure_probability(form.noise.tail_variance()))
    }

    /// Refuses a form from another sign, unless it suits this one too.
    fn accept<E: Engine>(&self, form: &TorusForm<E>) -> Result<()> {
        let (given, needed) = (form.bound, self.descent.bound());
        if given != needed {
            return Err(Error::ForeignBound { given, needed });
        }
        check_noise(form.noise, &self.windows, self.precision)
    }
}

fn check_noise(noise: Noise, windows: &Windows, Bits(precision): Bits) -> Result<()> {
    let excess_bits = (noise.tail_variance() / windows.max_variance()).log2() / 2.0;
    if excess_bits <= 0.0 {
        return Ok(());
    }
    Err(Error::TooNoisy {
        precision,
        // An absurd bound overflows the model, and `min` drops the NaN.
        excess_bits: excess_bits.min(f64::INFINITY),
    })
}

impl fmt::Debug for Sign {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Bits(bits), bound) = (self.precision, self.descent.bound());
        write!(formatter, "Sign({bits} bits within ±{bound})")
    }
}
