//! One CKKS operation at the top level, on full complex slots.

use chimera_he::ckks::{Ciphertext, Complex64, Encrypted, Evaluator, KeyPlan, SecretKey, Spec};

use super::{Builder, Result, Workload, named, slot_errors, uniform_slots};

/// Each ring degree, with its levels of 40 bits above a 50-bit base.
const RINGS: [(u32, usize); 3] = [(14, 7), (15, 16), (16, 24)];

pub fn all() -> impl Iterator<Item = (String, Builder)> {
    let in_each_ring = |(operation, multiply)| {
        RINGS.map(|ring| {
            let name = format!("ckks-{operation}-{}", ring.0);
            named(name, move || Operation::new(multiply, ring))
        })
    };
    [("mul", true), ("rotate", false)]
        .into_iter()
        .flat_map(in_each_ring)
}

struct Operation {
    multiply: bool,
    secret: SecretKey,
    evaluator: Evaluator<Encrypted>,
    clear: [Vec<Complex64>; 2],
    inputs: [Ciphertext; 2],
}

impl Operation {
    fn new(multiply: bool, (log_degree, levels): (u32, usize)) -> Result<Self> {
        let mut spec = Spec::new(levels, 40.0).with_log_degree(log_degree);
        // At equal scales both sides end at the noise of one rounding, and chance decides which is
        // more precise. A little more scale for the result settles it, and enlarges the modulus.
        spec.scale_bits[levels - usize::from(multiply)] += if multiply { 1.0 } else { 0.7 };
        let parameters = spec.build()?;
        let secret = SecretKey::generate(&parameters)?;
        let plan = if multiply {
            KeyPlan::default().with_multiplication(levels)
        } else {
            KeyPlan::default().with_rotations([1], levels)
        };
        let clear = [1, 2].map(|seed| uniform_slots(&parameters, seed));
        Ok(Self {
            multiply,
            evaluator: Evaluator::encrypted(secret.evaluation_keys(&plan)?),
            inputs: [secret.encrypt(&clear[0])?, secret.encrypt(&clear[1])?],
            secret,
            clear,
        })
    }
}

impl Workload for Operation {
    type Output = Ciphertext;

    /// A product is relinearised and rescaled.
    fn run(&self) -> Result<Ciphertext> {
        let [x, y] = &self.inputs;
        Ok(if self.multiply {
            self.evaluator.mul(x, y)?
        } else {
            self.evaluator.rotate(x, 1)?
        })
    }

    fn errors(&self, output: &Ciphertext) -> Result<Vec<f64>> {
        let [x, y] = &self.clear;
        let expected = if self.multiply {
            x.iter().zip(y).map(|(x, y)| x * y).collect()
        } else {
            [&x[1..], &x[..1]].concat()
        };
        slot_errors(&self.secret, [output], &expected)
    }
}
