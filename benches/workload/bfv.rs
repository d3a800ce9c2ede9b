//! BFV at N = 2^15 and t = 65537, on fresh ciphertexts with every slot full.

use chimera_he::bfv::{
    Ciphertext, Encrypted, EncryptedFactor, Evaluator, KeyNeeds, Operation, Refresh, SecretKey,
    SlotMap, Spec, Stored,
};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{Builder, Result, Workload, named};

const T: u64 = Spec::DEFAULT_PLAINTEXT_MODULUS;
/// The greatest depth at which the 868 secure bits leave two special primes. The largest modulus
/// adds one level, and has one special prime and more than twice the digits.
const DEPTH: usize = 21;

pub fn all() -> impl Iterator<Item = (String, Builder)> {
    let (deep, largest) = (Spec::new(DEPTH).log_degree(15), Spec::largest(15));
    let workloads = [
        ("bfv-mul-15", Kind::Product, deep.clone()),
        ("bfv-rgsw-mul-15", Kind::ExternalProduct, deep.clone()),
        ("bfv-square-15", Kind::Square, deep.clone()),
        ("bfv-rotate-15", Kind::Rotation, deep.clone()),
        ("bfv-refresh-15", Kind::Refresh, deep),
        ("bfv-mul-15-largest", Kind::Product, largest.clone()),
        ("bfv-rotate-15-largest", Kind::Rotation, largest),
    ];
    (workloads.into_iter())
        .map(|(name, kind, spec)| named(name.into(), move || Bfv::new(kind, &spec)))
}

#[derive(Clone, Copy)]
enum Kind {
    Product,
    ExternalProduct,
    Square,
    Rotation,
    Refresh,
}

enum Step {
    Product(Box<Ciphertext>),
    Factor(Box<EncryptedFactor>),
    Square,
    Rotation,
    Refresh(Box<Refresh>),
}

struct Bfv {
    secret: SecretKey,
    evaluator: Evaluator<Encrypted>,
    input: Ciphertext,
    step: Step,
    expected: Vec<u64>,
}

impl Bfv {
    fn new(kind: Kind, spec: &Spec) -> Result<Self> {
        let parameters = spec.build()?;
        let (secret, row) = (SecretKey::generate(&parameters)?, parameters.slots() / 2);
        let mut random = SmallRng::seed_from_u64(1);
        let mut slots = || Vec::from_iter((0..2 * row).map(|_| random.random_range(0..T)));
        let (x, y) = (slots(), slots());
        let times = |y: &[u64]| x.iter().zip(y).map(|(x, y)| x * y % T).collect();
        let (step, expected) = match kind {
            Kind::Product => (Step::Product(secret.encrypt(&y)?.into()), times(&y)),
            Kind::ExternalProduct => (Step::Factor(secret.encrypt_factor(&y)?.into()), times(&y)),
            Kind::Square => (Step::Square, times(&x)),
            Kind::Rotation => {
                let turned = x.chunks(row).map(|row| [&row[1..], &row[..1]].concat());
                (Step::Rotation, turned.flatten().collect())
            }
            Kind::Refresh => (Step::Refresh(Refresh::new(&parameters)?.into()), x.clone()),
        };
        let keys = match &step {
            Step::Product(_) | Step::Square => parameters.keys_for([Operation::Multiplication]),
            Step::Factor(_) => KeyNeeds::new(),
            Step::Rotation => parameters.keys_for([Operation::Map(SlotMap::Rotation(1))]),
            Step::Refresh(refresh) => refresh.keys(),
        };
        Ok(Self {
            evaluator: Evaluator::encrypted(secret.evaluation_keys(&keys)?),
            input: secret.encrypt(&x)?,
            secret,
            step,
            expected,
        })
    }
}

impl Workload for Bfv {
    type Output = Ciphertext;

    fn run(&self) -> Result<Ciphertext> {
        let (evaluator, x) = (&self.evaluator, &self.input);
        Ok(match &self.step {
            Step::Product(y) => evaluator.mul(x, y)?,
            Step::Factor(y) => evaluator.mul_factor(x, y)?,
            Step::Square => evaluator.square(x)?,
            Step::Rotation => evaluator.rotate_rows(x, 1)?,
            Step::Refresh(refresh) => refresh.apply(evaluator, x)?,
        })
    }

    fn errors(&self, output: &Ciphertext) -> Result<Vec<f64>> {
        let slots = self.secret.decrypt(output)?.into_iter().zip(&self.expected);
        Ok(slots.map(|(x, &y)| x as f64 - y as f64).collect())
    }

    /// The multiplications in a row that the noise bound guarantees, and the size of a product's
    /// second factor in a file.
    fn figures(&self) -> Vec<(&'static str, f64)> {
        let bytes = match &self.step {
            Step::Product(y) => y.stored_len().ok(),
            Step::Factor(y) => y.stored_len().ok(),
            _ => None,
        };
        let mut figures = vec![("depth", self.secret.parameters().depth() as f64)];
        figures.extend(bytes.map(|bytes| ("factor_bytes", bytes as f64)));
        figures
    }
}
