//! The workloads that the benchmarks and the peer comparison share.

mod argmin;
mod bfv;
mod bootstrap;
mod bridge;
mod operation;
mod samples;

use std::error::Error;
use std::hint::black_box;

use chimera_he::ckks::{Ciphertext, Complex64, Parameters, SecretKey};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// A workload may mix schemes, and each has its own error type.
pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Keys and inputs, ready for one timed step.
pub trait Workload {
    /// The step's encrypted result.
    type Output;

    /// The timed step.
    fn run(&self) -> Result<Self::Output>;
    /// Decrypts `output`, and gives each value less what it should be. The unit is such that an
    /// integer or a bit is wrong once its error reaches one half.
    fn errors(&self, output: &Self::Output) -> Result<Vec<f64>>;
    /// Further numbers, such as `depth` or `key_bytes`. Each name is a request of the peer harness.
    fn figures(&self) -> Vec<(&'static str, f64)> {
        Vec::new()
    }
    /// How the step is done, in one line, where the workload leaves that open.
    fn route(&self) -> Option<String> {
        None
    }
}

/// A [`Workload`] with its output type hidden, so that all of them fit in one list.
pub trait Prepared {
    /// The timed step, with its result dropped.
    fn step(&self) -> Result<()>;
    /// The errors of a fresh run.
    fn fresh_errors(&self) -> Result<Vec<f64>>;
    /// The workload's figures and its route, as answers by name.
    fn details(&self) -> Vec<(&'static str, String)>;

    /// The correct bits in the worst value of a fresh run. An exact result counts as a double's 53.
    fn precision(&self) -> Result<f64> {
        let sizes = self.fresh_errors()?.into_iter().map(f64::abs);
        let worst = sizes.max_by(f64::total_cmp).ok_or("nothing was checked")?;
        Ok(-worst.clamp(f64::EPSILON / 2.0, f64::MAX).log2())
    }
}

impl<W: Workload> Prepared for W {
    fn step(&self) -> Result<()> {
        black_box(self.run()?);
        Ok(())
    }

    fn fresh_errors(&self) -> Result<Vec<f64>> {
        self.errors(&self.run()?)
    }

    fn details(&self) -> Vec<(&'static str, String)> {
        let figures = self.figures().into_iter();
        let figures = figures.map(|(name, value)| (name, value.to_string()));
        (figures.chain(self.route().map(|route| ("route", route)))).collect()
    }
}

/// Makes a workload's keys and inputs.
pub type Builder = Box<dyn Fn() -> Result<Box<dyn Prepared>>>;

/// Every workload, by name.
pub fn all() -> Vec<(String, Builder)> {
    let mut all = Vec::new();
    all.extend(operation::all());
    all.extend(bootstrap::all());
    all.extend(bfv::all());
    all.extend(samples::all());
    all.extend(argmin::all());
    all.extend(bridge::all());
    all
}

fn named<W: Workload + 'static>(
    name: String,
    build: impl Fn() -> Result<W> + 'static,
) -> (String, Builder) {
    (name, Box::new(move || Ok(Box::new(build()?))))
}

/// Every slot, with both parts uniform in [−1, 1].
fn uniform_slots(parameters: &Parameters, seed: u64) -> Vec<Complex64> {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut part = || random.random_range(-1.0..1.0);
    (0..parameters.slots())
        .map(|_| Complex64::new(part(), part()))
        .collect()
}

/// The error in both parts of the leading slots of `results`, laid end to end.
fn slot_errors<'a>(
    secret: &SecretKey,
    results: impl IntoIterator<Item = &'a Ciphertext>,
    expected: &[Complex64],
) -> Result<Vec<f64>> {
    let mut slots = Vec::new();
    for result in results {
        slots.extend(secret.decrypt_raw(result)?);
    }
    let slots = slots.get(..expected.len()).ok_or("slots are missing")?;
    let errors = slots.iter().zip(expected).map(|(x, y)| x - y);
    Ok(errors.flat_map(|error| [error.re, error.im]).collect())
}
