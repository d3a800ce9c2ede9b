//! The TFHE secret: a binary big key that ciphertexts are under, and a small one for lookups.

use std::fmt;

use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::KeyId;
use chimera_torus::{Sampler, lwe};
use tfhe::core_crypto::prelude::{GlweSecretKey, LweSecretKey};
use tfhe::shortint::ClientKey;
use tfhe::shortint::client_key::atomic_pattern::{
    AtomicPatternClientKey, StandardAtomicPatternClientKey,
};
use zeroize::{Zeroize, Zeroizing};

use crate::parameter_set::{self, DIMENSION};
use crate::{BridgeKey, Result, TFHE_PARAMETERS, TfheIntegers, Width};

/// The coefficients of both keys.
const COEFFICIENTS: usize = DIMENSION + TFHE_PARAMETERS.lwe_dimension.0;

/// Decrypts what crossed into TFHE. Never printed, and wiped on drop, though `tfhe` does not
/// wipe its own working copies.
///
/// Guard it like the CKKS secret: with a [`BridgeKey`], it gives that secret away.
pub struct TfheSecretKey {
    id: KeyId,
    /// The big key and then the small one, a bit to a byte.
    coefficients: Zeroizing<Vec<u8>>,
    /// Empty only during the drop: `tfhe` gives up its buffers by value alone.
    client: Option<ClientKey>,
}

impl TfheSecretKey {
    /// A new key from the operating system's randomness.
    pub fn generate() -> Result<Self> {
        let mut sampler = Sampler::from_os()?;
        let id = KeyId::random(&mut sampler);
        let words = Zeroizing::new(sampler.torus(COEFFICIENTS));
        let bits = words.iter().map(|word| (word & 1) as u8);
        Ok(Self::new(id, Zeroizing::new(bits.collect())))
    }

    fn new(id: KeyId, coefficients: Zeroizing<Vec<u8>>) -> Self {
        let widen = |bits: &[u8]| bits.iter().copied().map(u64::from).collect::<Vec<_>>();
        let (big, small) = coefficients.split_at(DIMENSION);
        let key = StandardAtomicPatternClientKey::from_raw_parts(
            GlweSecretKey::from_container(widen(big), TFHE_PARAMETERS.polynomial_size),
            LweSecretKey::from_container(widen(small)),
            TFHE_PARAMETERS.into(),
            None,
        );
        let atomic_pattern = AtomicPatternClientKey::Standard(key);
        Self {
            id,
            coefficients,
            client: Some(ClientKey { atomic_pattern }),
        }
    }

    /// The key's public name.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The same key for `tfhe`'s own API. That type prints itself, and its clones are not wiped.
    pub fn client_key(&self) -> &ClientKey {
        self.client.as_ref().expect("present until the drop")
    }

    /// What a server needs to take values under `from` into TFHE and look them up there.
    /// Parameters above 128-bit security are refused, since this key would weaken them.
    pub fn bridge_key(&self, from: &chimera_ckks::SecretKey) -> Result<BridgeKey> {
        BridgeKey::generate(from, self)
    }

    /// Encrypts values that all fit `width`.
    pub fn encrypt(&self, values: &[i64], width: Width) -> Result<TfheIntegers> {
        let block = |digit| self.client_key().encrypt(digit).ct;
        let value = |&value: &i64| Ok(width.digits(width.check(value)?).map(block).collect());
        let values = values.iter().map(value).collect::<Result<_>>()?;
        Ok(TfheIntegers::from_samples(self.id, width, values))
    }

    /// The values. A boolean is 0 or 1.
    pub fn decrypt(&self, integers: &TfheIntegers) -> Result<Vec<i64>> {
        self.id.check(integers.key())?;
        let digit = |block| self.client_key().decrypt(block);
        let values = integers.iter().map(|blocks| blocks.iter().map(digit));
        Ok(values.map(|digits| integers.width().join(digits)).collect())
    }

    /// The big key, with the least noise that its parameter set encrypts with.
    pub(super) fn lwe(&self) -> lwe::SecretKey {
        let big = self.coefficients[..DIMENSION].iter().map(|&bit| bit as i8);
        let least_noise = parameter_set::encryption_variance().sqrt();
        lwe::SecretKey::foreign(Zeroizing::new(big.collect()), least_noise)
    }
}

impl Drop for TfheSecretKey {
    fn drop(&mut self) {
        let key = self.client.take().map(|key| key.atomic_pattern);
        if let Some(AtomicPatternClientKey::Standard(key)) = key {
            let (big, small, ..) = key.into_raw_parts();
            big.into_container().zeroize();
            small.into_container().zeroize();
        }
    }
}

impl fmt::Debug for TfheSecretKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "TfheSecretKey({})", self.id)
    }
}

impl Stored for TfheSecretKey {
    const KIND: Kind = Kind::TfheSecretKey;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        (parameter_set::fingerprint(), self.id)
    }

    fn expected((): &()) -> Option<Fingerprint> {
        Some(parameter_set::fingerprint())
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.bytes(&self.coefficients)
    }

    fn read_content(reader: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        let mut coefficients = Zeroizing::new(vec![0; COEFFICIENTS]);
        reader.bytes(&mut coefficients)?;
        if coefficients.iter().fold(0, |all, bit| all | bit) > 1 {
            return Err(chimera_torus::Error::Corrupt("the secret is not binary"));
        }
        Ok(Self::new(reader.key(), coefficients))
    }
}
