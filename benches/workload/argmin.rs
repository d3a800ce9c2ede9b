//! The least of sixteen 17-bit values, by polynomials.

use chimera_he::ckks::{Argmin, Bits, Ciphertext, Complex64, Encrypted, Evaluator, SecretKey};

use super::bridge::{WIDE, random};
use super::{Builder, Result, Workload, named, slot_errors};

const COUNT: usize = 16;
/// More than the peer's result has.
const PRECISION: Bits = Bits(11);

pub fn all() -> [(String, Builder); 1] {
    [named("argmin-16".into(), AllPairs::new)]
}

struct AllPairs {
    secret: SecretKey,
    evaluator: Evaluator<Encrypted>,
    argmin: Argmin,
    input: Ciphertext,
    marks: Vec<Complex64>,
}

impl AllPairs {
    fn new() -> Result<Self> {
        let argmin = Argmin::new(COUNT, 0.0..=(WIDE - 1) as f64, 1.0, PRECISION)?;
        let parameters = argmin.spec().build()?;
        let (secret, tracer) = (
            SecretKey::generate(&parameters)?,
            Evaluator::traced(&parameters),
        );
        argmin.evaluate(&tracer, &tracer.input(argmin.depth())?)?;
        let values = random(COUNT, WIDE, 1);
        let least = values.iter().min();
        Ok(Self {
            evaluator: Evaluator::encrypted(secret.evaluation_keys(&tracer.trace().keys)?),
            input: secret.encrypt(&values.iter().map(|&m| m as f64).collect::<Vec<_>>())?,
            marks: values
                .iter()
                .map(|m| f64::from(Some(m) == least).into())
                .collect(),
            secret,
            argmin,
        })
    }
}

impl Workload for AllPairs {
    type Output = Ciphertext;

    fn run(&self) -> Result<Ciphertext> {
        Ok(self.argmin.evaluate(&self.evaluator, &self.input)?)
    }

    fn errors(&self, marks: &Ciphertext) -> Result<Vec<f64>> {
        slot_errors(&self.secret, [marks], &self.marks)
    }

    fn route(&self) -> Option<String> {
        Some("every pair at once, by a composite polynomial in CKKS".into())
    }
}
