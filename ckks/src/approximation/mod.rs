//! Functions of encrypted reals, each from a range and a precision.
//!
//! `functions` offers candidate circuits, which `polynomial`, `sign`, `inverse` and `root` build.
//! `sensitivity` finds what each costs and how it magnifies noise. This file picks and runs one.

mod argmin;
mod circuit;
mod comparison;
mod functions;
mod inverse;
mod polynomial;
mod request;
mod root;
mod sensitivity;
mod sign;
mod stages;

pub use argmin::Argmin;
use chimera_torus::noise;
use chimera_torus::ring::LOG_DEGREES;
pub use comparison::Comparison;
pub use stages::Stage;

use self::circuit::{Candidate, Circuit};
use self::request::{NOISE_SHARE, Request};
use self::sensitivity::Profile;
use crate::evaluator::require_levels;
use crate::spec::keep_apart;
use crate::{Bits, Engine, Error, Evaluator, KeyPlan, Parameters, Result, Value};

/// The deviations of noise that are allowed for. A slot's noise has a Laplace tail, and passes k
/// deviations with probability exp(−√2·k), which is 2^-40 here.
const TAIL: f64 = 20.0;

/// A function to within 2^-bits, on a range that every slot must lie in.
///
/// ```
/// use chimera_ckks::{Approximation, Bits, Evaluator, Spec};
///
/// let sigmoid = Approximation::sigmoid(-8.0..=8.0, Bits(12))?;
/// let parameters = Spec::new(sigmoid.depth(), 40.0).build()?;
///
/// let server = Evaluator::simulated(&parameters, 0);
/// let y = sigmoid.evaluate(&server, &server.input(&[2.0], sigmoid.depth())?)?;
/// assert!((server.output(&y, Bits(12))?[0] - 0.8808).abs() < 6e-4);
/// # Ok::<(), chimera_ckks::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Approximation {
    circuit: Circuit,
    profile: Profile,
    precision: Bits,
    error: f64,
}

impl Approximation {
    /// The candidate of least depth, and then of least work.
    fn choose(request: &Request, candidates: impl IntoIterator<Item = Candidate>) -> Result<Self> {
        let probes = request.probes();
        let mut reason = request::DEGREE;
        let mut usable = Vec::new();
        for Candidate { circuit, error } in candidates {
            let profile = Profile::of(&circuit, &probes)?;
            // The constants are doubles, and the circuit magnifies their rounding like noise.
            let rounding = 4.0 * f64::EPSILON * profile.deviation(|_| 1.0);
            if rounding <= request.goal() / 32.0 {
                let (precision, error) = (request.precision, error + rounding);
                usable.push(Self {
                    circuit,
                    profile,
                    precision,
                    error,
                });
            }
            reason = request::DOUBLES;
        }
        let cost = |candidate: &Self| (candidate.depth(), candidate.multiplications());
        usable
            .into_iter()
            .min_by_key(cost)
            .ok_or_else(|| request.out_of_reach(reason))
    }

    /// The levels that [`Self::evaluate`] takes.
    pub fn depth(&self) -> usize {
        self.profile.depth()
    }

    /// The key switches that [`Self::evaluate`] takes, which are most of its time.
    pub fn multiplications(&self) -> usize {
        self.profile.multiplications
    }

    /// The largest error of [`Self::at`] on the range. The rest of 2^-bits is left for noise.
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The value in the clear, without noise.
    pub fn at(&self, x: f64) -> f64 {
        self.circuit.at(x)
    }

    /// The function of every slot, exactly [`Self::depth`] levels lower. Refuses before any work
    /// what [`Self::check`] refuses.
    ///
    /// Unused slots hold 0, and count too: one slot far out of range spoils them all. Any error
    /// that `x` has beyond that of a fresh encryption is passed on by the function's slope.
    pub fn evaluate<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        self.run(evaluator, x, None)
    }

    /// The function of x, or of x − y. All evaluation goes through here.
    fn run<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        y: Option<&Value<E>>,
    ) -> Result<Value<E>> {
        let (parameters, other) = (evaluator.parameters(), y.unwrap_or(x));
        parameters.check_same(x.parameters())?;
        parameters.check_same(other.parameters())?;
        let level = x.level().min(other.level());
        self.check(parameters, level)?;
        if let Some(depth) = self.profile.first_product {
            evaluator.require_keys(&KeyPlan::default().with_multiplication(level - depth))?;
        }
        let input = match y {
            Some(y) => evaluator.rescale(&evaluator.sub(x, y)?)?,
            None => evaluator.rescale(x)?,
        };
        self.circuit.evaluate(evaluator, &input)
    }

    /// The deviation that noise may have in the result.
    fn allowed_noise(&self) -> f64 {
        let tolerance = request::tolerance(self.precision);
        (NOISE_SHARE * tolerance).min(tolerance - self.error) / TAIL
    }

    /// Scales that are just enough in the ring of degree 2^`log_degree`, from the result's level
    /// up to the input's, for [`crate::Spec::scale_bits`]. They fall as the function flattens.
    pub fn scale_bits(&self, log_degree: u32) -> Vec<f64> {
        let degree = 1usize << log_degree.min(*LOG_DEGREES.end());
        // Each level has an equal share, and a product has up to twice a rounding's variance.
        let variance = noise::rounding(degree) * (degree * self.profile.gains.len()) as f64;
        let bits = |gain: &f64| ((variance * gain).sqrt() / self.allowed_noise()).log2() + 0.25;
        let mut scales: Vec<f64> = self.profile.gains.iter().rev().map(bits).collect();
        keep_apart(0.0, &mut scales);
        scales
    }

    /// Whether an input at `level` can be evaluated to the precision promised. If not, the error
    /// is [`Error::TooFewLevels`], [`Error::Overflow`] or [`Error::ScaleTooSmall`].
    pub fn check(&self, parameters: &Parameters, level: usize) -> Result<()> {
        parameters.check_level(level)?;
        require_levels(self.depth(), level)?;
        let last = level - self.depth();
        if self.profile.size >= parameters.capacity(last) / 2.0 {
            return Err(Error::Overflow { level: last });
        }
        let steps = (last..=level)
            .rev()
            .map(|at| step_noise(parameters, at, at == level));
        let steps = steps.collect::<Result<Vec<_>>>()?;
        let allowed = self.allowed_noise();
        if self.profile.deviation(|depth| steps[depth]) <= allowed {
            return Ok(());
        }
        let unscaled = |depth: usize| steps[depth] * parameters.scale(level - depth);
        let scales = (last..=level).map(|at| parameters.scale(at));
        let available = scales.fold(f64::INFINITY, f64::min).log2().round() as u32;
        // A level's scale misses its target a little, so the advice leaves room for that.
        let needed = ((self.profile.deviation(unscaled) / allowed).log2() + 0.25).ceil() as u32;
        Err(Error::ScaleTooSmall {
            bits: self.precision.0,
            needed: needed.max(available + 1),
            available,
        })
    }
}

/// The deviation in a slot from an encryption at `level`, or else from the noisiest product that
/// ends there, whatever level its key was made for.
fn step_noise(parameters: &Parameters, level: usize, input: bool) -> Result<f64> {
    let (chain, to) = (parameters.chain(), parameters.modulus(level));
    if input {
        return Ok(parameters.slot_noise(noise::public_key_encryption(chain, to), level));
    }
    let (from, mut variance) = (parameters.modulus(level + 1), 0.0);
    let shapes =
        (level + 1..=parameters.levels()).map(|at| chain.key_shape(parameters.modulus(at)));
    let mut shapes = shapes.collect::<chimera_torus::Result<Vec<_>>>()?;
    shapes.dedup_by(|a, b| a.splits_like(*b));
    for shape in shapes {
        variance = noise::relinearization(chain, shape, from, to).max(variance);
    }
    Ok(parameters.slot_noise(variance, level))
}
