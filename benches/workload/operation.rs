//! The CKKS workloads that the benchmarks and the peer comparison share.

use chimera_he::ckks::{
    Ciphertext, Complex64, Encrypted, Evaluator, KeyPlan, Result, SecretKey, Spec,
};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// Each ring degree, with its levels of 40 bits above a 50-bit base.
const RINGS: [(u32, usize); 3] = [(14, 7), (15, 16), (16, 24)];

/// One operation at the top level, on full complex slots.
pub struct Workload {
    multiply: bool,
    secret: SecretKey,
    evaluator: Evaluator<Encrypted>,
    clear: [Vec<Complex64>; 2],
    inputs: [Ciphertext; 2],
}

impl Workload {
    /// Every workload's name, with whether it multiplies and its ring.
    pub fn all() -> impl Iterator<Item = (String, bool, (u32, usize))> {
        let named = |(operation, multiply)| {
            RINGS.map(|ring| (format!("ckks-{operation}-{}", ring.0), multiply, ring))
        };
        [("mul", true), ("rotate", false)]
            .into_iter()
            .flat_map(named)
    }

    /// Makes the keys and inputs.
    pub fn new(multiply: bool, (log_degree, levels): (u32, usize)) -> Result<Self> {
        let mut spec = Spec::new(levels, 40.0).with_log_degree(log_degree);
        // At equal scales both sides end at the noise of one rounding, and chance decides which is
        // more precise. One more bit for the result settles it, at the cost of a larger modulus.
        spec.scale_bits[levels - usize::from(multiply)] += 1.0;
        let parameters = spec.build()?;
        let secret = SecretKey::generate(&parameters)?;
        let plan = if multiply {
            KeyPlan::default().with_multiplication(levels)
        } else {
            KeyPlan::default().with_rotations([1], levels)
        };
        let evaluator = Evaluator::encrypted(secret.evaluation_keys(&plan)?);
        let mut rng = SmallRng::seed_from_u64(1);
        let mut slot = |_| Complex64::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0));
        let clear: [Vec<_>; 2] = [(); 2].map(|()| (0..parameters.slots()).map(&mut slot).collect());
        let inputs = [secret.encrypt(&clear[0])?, secret.encrypt(&clear[1])?];
        Ok(Self {
            multiply,
            secret,
            evaluator,
            clear,
            inputs,
        })
    }

    /// The timed operation. A product is relinearised and rescaled.
    pub fn run(&self) -> Result<Ciphertext> {
        let [x, y] = &self.inputs;
        if self.multiply {
            self.evaluator.mul(x, y)
        } else {
            self.evaluator.rotate(x, 1)
        }
    }

    /// The correct bits in the worst part of the worst slot.
    pub fn precision(&self) -> Result<f64> {
        let [x, y] = &self.clear;
        let expected = |j: usize| {
            if self.multiply {
                x[j] * y[j]
            } else {
                x[(j + 1) % x.len()]
            }
        };
        let slots = self.secret.decrypt_raw(&self.run()?)?;
        let errors = slots.iter().enumerate().map(|(j, slot)| slot - expected(j));
        Ok(-errors
            .map(|error| error.re.abs().max(error.im.abs()))
            .fold(0.0, f64::max)
            .log2())
    }
}
