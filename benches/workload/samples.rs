//! From CKKS slots to one wide LWE sample for each value, in the peer's ring.

use chimera_he::ckks::{Ciphertext, Encrypted, Evaluator, SecretKey, Spec};
use chimera_he::tfhe_bridge::tfhe::core_crypto::prelude::{
    LweCiphertextOwned, decrypt_lwe_ciphertext,
};
use chimera_he::tfhe_bridge::{Bridge, Descent, TfheSecretKey};

use super::bridge::{WIDE, random};
use super::{Builder, Result, Workload, named};

const COUNT: usize = 1024;
const LOG_DEGREE: u32 = 13;

pub fn all() -> [(String, Builder); 1] {
    [named("ckks-to-tfhe-1024".into(), WideSamples::new)]
}

struct WideSamples {
    secret: TfheSecretKey,
    evaluator: Evaluator<Encrypted>,
    descent: Descent,
    bridge: Bridge,
    values: Vec<i64>,
    input: Ciphertext,
}

impl WideSamples {
    /// As in the peer, the values are encrypted as fractions of their range, to save modulus.
    fn new() -> Result<Self> {
        let depth = Descent::depth(LOG_DEGREE);
        let mut spec = Spec::new(depth, 36.0).with_log_degree(LOG_DEGREE);
        spec.headroom_bits = 2.0;
        let parameters = spec.build()?;
        let (descent, tracer) = (
            Descent::new(&parameters, 1.0, 1.0)?,
            Evaluator::traced(&parameters),
        );
        descent.apply(&tracer, &tracer.input(depth)?)?;
        let (ckks, secret) = (
            SecretKey::generate(&parameters)?,
            TfheSecretKey::generate()?,
        );
        let values = random(COUNT, WIDE, 1);
        let fractions: Vec<f64> = values.iter().map(|&m| m as f64 / WIDE as f64).collect();
        Ok(Self {
            evaluator: Evaluator::encrypted(ckks.evaluation_keys(&tracer.trace().keys)?),
            bridge: Bridge::new(secret.bridge_key(&ckks)?)?,
            input: ckks.encrypt(&fractions)?,
            secret,
            descent,
            values,
        })
    }
}

impl Workload for WideSamples {
    type Output = Vec<LweCiphertextOwned<u64>>;

    fn run(&self) -> Result<Self::Output> {
        let form = self.descent.apply(&self.evaluator, &self.input)?;
        Ok(self.bridge.extract(&form, &Vec::from_iter(0..COUNT))?)
    }

    fn errors(&self, samples: &Self::Output) -> Result<Vec<f64>> {
        let (key, step) = (
            self.secret.shortint_key().encryption_key(),
            (1u128 << 64) / WIDE as u128,
        );
        let error = |(sample, &m): (_, &i64)| {
            let phase: u64 = decrypt_lwe_ciphertext(&key, sample).0;
            phase.wrapping_sub(m as u64 * step as u64) as i64 as f64 / step as f64
        };
        Ok(samples.iter().zip(&self.values).map(error).collect())
    }
}
