//! One CKKS operation at the top level, on full complex slots.

use chimera_he::ckks::{
    Ciphertext, Complex64, Encrypted, EncryptedFactor, Evaluator, KeyPlan, SecretKey, Spec, Stored,
};

use super::{Builder, Result, Workload, named, slot_errors, uniform_slots};

/// Each ring degree, with its levels of 40 bits above a 50-bit base.
const RINGS: [(u32, usize); 3] = [(14, 7), (15, 16), (16, 24)];

pub fn all() -> impl Iterator<Item = (String, Builder)> {
    let in_each_ring = |(name, kind)| {
        RINGS.map(|ring| {
            named(format!("{name}-{}", ring.0), move || {
                Operation::new(kind, ring)
            })
        })
    };
    let kinds = [
        ("ckks-mul", Kind::Product),
        ("rgsw-mul", Kind::ExternalProduct),
        ("ckks-rotate", Kind::Rotation),
    ];
    kinds.into_iter().flat_map(in_each_ring)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Product,
    ExternalProduct,
    Rotation,
}

/// What the input meets. Both products are rescaled, and the first is relinearised.
enum Operand {
    Ciphertext(Ciphertext),
    Factor(Box<EncryptedFactor>),
    Steps(isize),
}

struct Operation {
    secret: SecretKey,
    evaluator: Evaluator<Encrypted>,
    input: Ciphertext,
    operand: Operand,
    expected: Vec<Complex64>,
}

impl Operation {
    fn new(kind: Kind, (log_degree, levels): (u32, usize)) -> Result<Self> {
        let multiply = kind != Kind::Rotation;
        let mut spec = Spec::new(levels, 40.0).with_log_degree(log_degree);
        // At equal scales both sides end at the noise of one rounding, and chance decides which is
        // more precise. A little more scale for the result settles it, and enlarges the modulus.
        spec.scale_bits[levels - usize::from(multiply)] += if multiply { 1.0 } else { 0.7 };
        let parameters = spec.build()?;
        let (secret, no_keys) = (SecretKey::generate(&parameters)?, KeyPlan::default());
        let [x, y] = [1, 2].map(|seed| uniform_slots(&parameters, seed));
        let (plan, operand) = match kind {
            Kind::Product => (
                no_keys.with_multiplication(levels),
                Operand::Ciphertext(secret.encrypt(&y)?),
            ),
            Kind::ExternalProduct => (
                no_keys,
                Operand::Factor(secret.encrypt_factor(&y, levels)?.into()),
            ),
            Kind::Rotation => (no_keys.with_rotations([1], levels), Operand::Steps(1)),
        };
        let expected = if multiply {
            x.iter().zip(y).map(|(x, y)| x * y).collect()
        } else {
            [&x[1..], &x[..1]].concat()
        };
        Ok(Self {
            evaluator: Evaluator::encrypted(secret.evaluation_keys(&plan)?),
            input: secret.encrypt(&x)?,
            secret,
            operand,
            expected,
        })
    }
}

impl Workload for Operation {
    type Output = Ciphertext;

    fn run(&self) -> Result<Ciphertext> {
        Ok(match &self.operand {
            Operand::Ciphertext(y) => self.evaluator.mul(&self.input, y)?,
            Operand::Factor(y) => self.evaluator.mul_factor(&self.input, y)?,
            Operand::Steps(steps) => self.evaluator.rotate(&self.input, *steps)?,
        })
    }

    fn errors(&self, output: &Ciphertext) -> Result<Vec<f64>> {
        slot_errors(&self.secret, [output], &self.expected)
    }

    /// The size of a product's second factor in a file.
    fn figures(&self) -> Vec<(&'static str, f64)> {
        let bytes = match &self.operand {
            Operand::Ciphertext(y) => y.stored_len().ok(),
            Operand::Factor(y) => y.stored_len().ok(),
            Operand::Steps(_) => None,
        };
        Vec::from_iter(bytes.map(|bytes| ("factor_bytes", bytes as f64)))
    }
}
