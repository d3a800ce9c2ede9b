//! Vectors that are encrypted only to multiply others: RGSW encryptions of their plaintexts.

use chimera_torus::Sampler;
use chimera_torus::rlwe::Rgsw;
use zeroize::Zeroizing;

use crate::{
    Ciphertext, Encoding, Encrypted, Evaluator, Integer, Parameters, Plaintext, Result, SecretKey,
    plaintext,
};

/// A factor exceeds this many times √n·t/2 at some root with probability below 2^-147: Hoeffding's
/// inequality gives exp(−(11·cos(π/16))²) for each of 16 directions at each of up to 2^16 roots.
const GAIN_DEVIATIONS: f64 = 11.0;

/// An encrypted vector that multiplies as a plaintext does: with no key, and with no noise of its
/// own. It is as large as two switching keys, and serves every modulus.
#[derive(Clone, Debug)]
pub struct EncryptedFactor {
    pub(crate) parameters: Parameters,
    pub(crate) encoding: Encoding,
    pub(crate) rgsw: Rgsw,
}

impl SecretKey {
    /// Encrypts one value in each slot, for [`Evaluator::mul_factor`].
    pub fn encrypt_factor<T: Integer>(&self, values: &[T]) -> Result<EncryptedFactor> {
        self.encrypt_plaintext_factor(&Plaintext::new(&self.parameters, values)?)
    }

    /// The same in either encoding.
    pub fn encrypt_plaintext_factor(&self, plain: &Plaintext) -> Result<EncryptedFactor> {
        let (parameters, mut sampler) = (&self.parameters, Sampler::from_os()?);
        parameters.check_same(&plain.parameters)?;
        let (ring, t) = (parameters.ring(), parameters.plaintext_modulus());
        let lift = |k| unbiased(k, t, u64::from_le_bytes(sampler.bytes()));
        let message = plaintext::lifted(ring, &parameters.modulus(), &plain.coefficients, lift)?;
        Ok(EncryptedFactor {
            parameters: parameters.clone(),
            encoding: plain.encoding(),
            rgsw: Rgsw::encrypt(&self.key, &Zeroizing::new(message), &mut sampler)?,
        })
    }
}

/// k − t with probability k/t, and otherwise k, with no branch. The mean is zero, so coefficients
/// cannot line up at a root, whatever the plaintext.
fn unbiased(k: u64, t: u64, random: u64) -> i64 {
    let (k, uniform) = (
        k as i64,
        ((u128::from(random) * u128::from(t)) >> 64) as i64,
    );
    k - (t as i64 & ((uniform - k) >> 63))
}

impl EncryptedFactor {
    /// Where the values are.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The parameters that this was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The most that any factor enlarges noise. Its own size would tell of its values.
    fn gain(&self) -> f64 {
        let slots = self.parameters.slots() as f64;
        self.parameters.plaintext_modulus() as f64 * slots.min(GAIN_DEVIATIONS * slots.sqrt() / 2.0)
    }
}

impl Evaluator<Encrypted> {
    /// x·factor, for less budget than [`Self::mul`]. Only a lazy x needs a key.
    pub fn mul_factor(&self, x: &Ciphertext, factor: &EncryptedFactor) -> Result<Ciphertext> {
        self.parameters.check_same(&factor.parameters)?;
        x.encoding.check(factor.encoding)?;
        let (x, rules) = (self.settled(x)?, self.parameters.rules());
        let ledger = rules.external_product(x.ledger, factor.gain(), factor.rgsw.shape());
        self.result([&*x], ledger, || {
            let to = self.parameters.basis(ledger.words);
            Ok(factor.rgsw.multiply(&x.data, &to)?)
        })
    }
}
