//! The one bootstrap: down to the torus form, a raise, up into the slots, and a periodic function.
//!
//! With a sine it refreshes, and with a Fourier series it is a lookup on every slot at once. It
//! runs on a ladder of its own, which shares the caller's levels up to the result's and continues
//! into the chain's reserve. So any number of bootstraps can share parameters and keys.

mod ascent;
mod budget;
mod circle;
mod circuit;
mod design;
mod fitted;
mod fusion;
mod parity;
mod series;
mod sine;
mod spec;
mod toeplitz;
mod transforms;

use std::fmt;

pub use ascent::Ascent;
pub use series::Series;
pub use spec::BootstrapSpec;

use self::fitted::Fitted;
use self::fusion::Opening;
use crate::evaluator::require_levels;
use crate::linear::fourier::Stages;
use crate::{Bits, Engine, Error, Evaluator, KeyPlan, LinearTransform, Parameters, Result, Value};

type Values<E> = Vec<Value<E>>;

/// Taking a real part doubles one rounding and adds another: 2² + 1 in variance.
const SPLIT_ROUNDINGS: f64 = 5.0;
/// At most this many ciphertexts are raised together. More would only use memory.
const MAX_BATCH: usize = 4;

/// Restores the levels of ciphertexts, and can apply tables on the way. Share it between threads.
///
/// ```no_run
/// use chimera_ckks::{Bits, Bootstrap, BootstrapSpec, Evaluator, SecretKey, Series, Spec};
///
/// let squares: Vec<u8> = (0..16).map(|m| m * m).collect();
/// let lookup = BootstrapSpec::lookup(&[Series::table(&squares)?], Bits(10));
/// let parameters = Spec::new(2, 35.0).for_bootstraps(&[&lookup])?.build()?;
/// let lookup = Bootstrap::new(&parameters, &lookup)?;
///
/// let secret = SecretKey::generate(&parameters)?;
/// let server = Evaluator::encrypted(secret.evaluation_keys(lookup.keys())?);
/// let y = lookup.apply(&server, &secret.encrypt(&[3.0, 15.0])?)?;
/// assert_eq!(secret.decrypt(&y, Bits(2))?[1].round(), 225.0);
/// # Ok::<(), chimera_ckks::Error>(())
/// ```
pub struct Bootstrap {
    ascent: Ascent,
    precision: Bits,
    /// The integer by which an input is first multiplied, which costs no level.
    boost: f64,
    down: Stages,
    /// The first stage of those, if it can take in a matrix.
    opening: Option<Opening>,
    keys: KeyPlan,
}

impl Bootstrap {
    /// No bootstrap needs an input above this level.
    pub const INPUT_LEVEL: usize = 3;

    /// Chooses the circuit, and refuses parameters in which it would miss its precision. Those from
    /// [`crate::Spec::for_bootstraps`] always suit.
    pub fn new(parameters: &Parameters, spec: &BootstrapSpec) -> Result<Self> {
        let fitted = Fitted::new(parameters, spec)?;
        let input_level = fitted.design.input_level();
        let down = transforms::down(parameters, &fitted.design, &fitted.path_down);
        let mut bootstrap = Self {
            opening: Opening::new(&fitted, &down[0]),
            down: Stages::of(parameters, down),
            boost: fitted.boost,
            ascent: Ascent::of(parameters, fitted),
            keys: KeyPlan::default(),
            precision: spec.precision,
        };
        let tracer = Evaluator::traced(parameters);
        bootstrap.apply_batch(&tracer, &[&tracer.input(input_level)?])?;
        bootstrap.keys = tracer.trace().keys;
        Ok(bootstrap)
    }

    /// As [`LinearTransform::make_transient`], for each of its matrices.
    pub fn make_transient(&mut self) {
        (self.down.0.iter_mut().chain(self.ascent.matrices()))
            .for_each(LinearTransform::make_transient);
    }

    /// The least level of an input.
    pub fn input_level(&self) -> usize {
        self.down.0.len()
    }

    /// The level of a result.
    pub fn output_level(&self) -> usize {
        self.ascent.output_level()
    }

    /// The keys that this needs. [`KeyPlan::with_all`] joins them to others.
    pub fn keys(&self) -> &KeyPlan {
        &self.keys
    }

    /// Checks the keys and encodes the matrices, which the first use otherwise does.
    pub fn prepare<E: Engine>(&self, evaluator: &Evaluator<E>) -> Result<()> {
        self.ascent.parameters.check_same(evaluator.parameters())?;
        let prepared = evaluator.require_keys(&self.keys).and_then(|()| {
            self.down.prepare(evaluator, self.input_level())?;
            self.ascent.prepare(evaluator)
        });
        prepared.map_err(|error| match error {
            Error::MissingKey { operation, .. } => Error::MissingBootstrapKey { operation },
            other => other,
        })
    }

    /// x refreshed, or the first table of x.
    pub fn apply<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        Ok(self.apply_batch(evaluator, &[x])?.remove(0).remove(0))
    }

    /// For each input, its refresh or each table of it. The inputs share each read of a key.
    pub fn apply_batch<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        inputs: &[&Value<E>],
    ) -> Result<Vec<Vec<Value<E>>>> {
        for x in inputs {
            evaluator.accept(x)?;
            require_levels(self.input_level(), x.level())?;
            let (needed, available) = (
                self.ascent.design.input_scale_bits(),
                x.parameters().scale(x.level()).log2(),
            );
            if available < needed {
                return Err(Error::ScaleTooSmall {
                    bits: self.precision.0,
                    needed: needed.ceil() as u32,
                    available: available.round() as u32,
                });
            }
        }
        self.prepare(evaluator)?;
        let batches = inputs.chunks(MAX_BATCH << usize::from(self.ascent.design.real));
        // From inside the thread pool, no one sleeps between the many parallel steps.
        let results = batches.map(|batch| rayon::scope(|_| self.run(evaluator, batch)));
        Ok(results
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }
}

/// The shortest start of a Chebyshev series whose rest sums to at most `allowed`, unless that
/// would take more digits than a double has.
fn truncated(coefficients: &[f64], allowed: f64) -> Option<&[f64]> {
    let mut rest = 1e-14;
    let dropped = coefficients.iter().rev().take_while(|c| {
        rest += c.abs();
        rest <= allowed
    });
    let dropped = dropped.count();
    (dropped > 0).then(|| &coefficients[..(coefficients.len() - dropped).max(3)])
}

fn refs<E: Engine>(values: &[Value<E>]) -> Vec<&Value<E>> {
    values.iter().collect()
}

/// Neighbours as the two parts of one complex value. A last one on its own is a real part.
fn joined<E: Engine>(evaluator: &Evaluator<E>, parts: &[Value<E>]) -> Result<Vec<Value<E>>> {
    let join = |parts: &[Value<E>]| match parts {
        [real, imaginary] => evaluator.add(real, &evaluator.mul_i(imaginary)?),
        _ => Ok(parts[0].clone()),
    };
    parts.chunks(2).map(join).collect()
}

impl fmt::Debug for Bootstrap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (input, output) = (self.input_level(), self.output_level());
        write!(
            formatter,
            "Bootstrap(level {input} to {output}, through {:?})",
            self.ascent.ladder
        )
    }
}
