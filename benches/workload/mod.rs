//! The workloads that the benchmarks and the peer comparison share.

mod bootstrap;
mod operation;

use chimera_he::ckks::{Ciphertext, Complex64, Parameters, Result, SecretKey};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// Keys and inputs, ready for one timed step.
pub trait Workload {
    /// The timed step.
    fn run(&self) -> Result<Vec<Ciphertext>>;
    /// The key that decrypts its results.
    fn secret(&self) -> &SecretKey;
    /// What they should hold, end to end.
    fn expected(&self) -> Vec<Complex64>;
    /// The modulus that a bootstrap's result has over its input, in bits.
    fn usable_bits(&self) -> f64 {
        0.0
    }

    /// The error in each part of each slot of a fresh run.
    fn errors(&self) -> Result<Vec<f64>> {
        let mut slots = Vec::new();
        for result in self.run()? {
            slots.extend(self.secret().decrypt_raw(&result)?);
        }
        let errors = slots.into_iter().zip(self.expected()).map(|(x, y)| x - y);
        Ok(errors
            .flat_map(|error| [error.re.abs(), error.im.abs()])
            .collect())
    }

    /// The correct bits in the worst part of the worst slot.
    fn precision(&self) -> Result<f64> {
        let worst = self.errors()?.into_iter().max_by(f64::total_cmp);
        Ok(-worst.unwrap_or(f64::NAN).log2())
    }
}

/// Makes a workload's keys and inputs.
pub type Builder = Box<dyn Fn() -> Result<Box<dyn Workload>>>;

/// Every workload, by name.
pub fn all() -> Vec<(String, Builder)> {
    operation::all().chain(bootstrap::all()).collect()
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
