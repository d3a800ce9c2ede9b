//! The TFHE secret: a binary big key that ciphertexts are under, and a small one for lookups.

use std::fmt;

use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::KeyId;
use chimera_torus::{Sampler, lwe};
use tfhe::core_crypto::prelude::{GlweSecretKey, LweSecretKey};
use tfhe::prelude::Tagged;
use tfhe::shortint::client_key::atomic_pattern::{
    AtomicPatternClientKey, StandardAtomicPatternClientKey,
};
use tfhe::{ClientKey, Tag, integer, shortint};
use zeroize::{Zeroize, Zeroizing};

use super::{read_tag, tag_of};
use crate::parameter_set::{self, DIMENSION};
use crate::{BridgeKey, Error, Result, TFHE_PARAMETERS, TfheIntegers, Width};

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
    /// A new key from the operating system's randomness. Its `tfhe` tag is its name.
    pub fn generate() -> Result<Self> {
        let words = Zeroizing::new(Sampler::from_os()?.torus(COEFFICIENTS));
        let bits = Zeroizing::new(
            words
                .iter()
                .map(|word| (word & 1) as u8)
                .collect::<Vec<_>>(),
        );
        let tag = tag_of(name(&bits).to_string().as_bytes());
        Ok(Self::new(bits, tag))
    }

    /// A copy of the user's own key, which must have [`TFHE_PARAMETERS`], as those of
    /// `ConfigBuilder::default()` do. The same key always gets the same name, and keeps its tag.
    ///
    /// **Whoever holds `key` and a [`BridgeKey`] made from it can recover the CKKS or BFV secret.**
    pub fn link(key: &ClientKey) -> Result<Self> {
        let AtomicPatternClientKey::Standard(inner) = &shortint_of(key).atomic_pattern else {
            return Err(Error::ForeignTfheParameters);
        };
        let (big, small) = (inner.large_lwe_secret_key(), inner.small_lwe_secret_key());
        let words = || big.as_ref().iter().chain(small.as_ref());
        if inner.parameters != TFHE_PARAMETERS.into()
            || (big.as_ref().len(), words().count()) != (DIMENSION, COEFFICIENTS)
            || words().fold(0, |all, word| all | word) > 1
        {
            return Err(Error::ForeignTfheParameters);
        }
        let bits = Zeroizing::new(words().map(|&word| word as u8).collect());
        Ok(Self::new(bits, key.tag().clone()))
    }

    fn new(coefficients: Zeroizing<Vec<u8>>, tag: Tag) -> Self {
        let widen = |bits: &[u8]| bits.iter().copied().map(u64::from).collect::<Vec<_>>();
        let (big, small) = coefficients.split_at(DIMENSION);
        let key = StandardAtomicPatternClientKey::from_raw_parts(
            GlweSecretKey::from_container(widen(big), TFHE_PARAMETERS.polynomial_size),
            LweSecretKey::from_container(widen(small)),
            TFHE_PARAMETERS.into(),
            None,
        );
        let atomic_pattern = AtomicPatternClientKey::Standard(key);
        let key = integer::ClientKey::from(shortint::ClientKey { atomic_pattern });
        let client = ClientKey::from_raw_parts(key, None, None, None, None, None, None, None, tag);
        Self {
            id: name(&coefficients),
            coefficients,
            client: Some(client),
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

    /// The same for [`TfheIntegers::blocks`].
    pub fn shortint_key(&self) -> &shortint::ClientKey {
        shortint_of(self.client_key())
    }

    /// What a server needs to take values under `from` into TFHE and look them up there.
    /// Parameters above 128-bit security are refused, since this key would weaken them.
    pub fn bridge_key(&self, from: &chimera_ckks::SecretKey) -> Result<BridgeKey> {
        BridgeKey::generate(from, self)
    }

    /// Encrypts values that all fit `width`.
    pub fn encrypt(&self, values: &[i64], width: Width) -> Result<TfheIntegers> {
        let block = |digit| self.shortint_key().encrypt(digit).ct;
        let value = |&value: &i64| Ok(width.digits(width.check(value)?).map(block).collect());
        let values = values.iter().map(value).collect::<Result<_>>()?;
        Ok(TfheIntegers::from_samples(self.id, width, values))
    }

    /// The values. A boolean is 0 or 1.
    pub fn decrypt(&self, integers: &TfheIntegers) -> Result<Vec<i64>> {
        self.id.check(integers.key())?;
        let width = integers.width();
        let value = |(index, blocks): (usize, &[shortint::Ciphertext])| {
            let digit = |block| self.shortint_key().decrypt_message_and_carry(block);
            let digits: Vec<u64> = blocks.iter().map(digit).collect();
            let value = width.join(digits.iter().copied());
            // A block under another key has a carry seven times in eight.
            (width.range().contains(&value) && width.digits(value).eq(digits))
                .then_some(value)
                .ok_or(Error::Undecryptable { index, width })
        };
        integers.iter().enumerate().map(value).collect()
    }

    /// The big key, with the least noise that its parameter set encrypts with.
    pub(super) fn lwe(&self) -> lwe::SecretKey {
        let big = self.coefficients[..DIMENSION].iter().map(|&bit| bit as i8);
        let least_noise = parameter_set::encryption_variance().sqrt();
        lwe::SecretKey::foreign(Zeroizing::new(big.collect()), least_noise)
    }
}

fn shortint_of(key: &ClientKey) -> &shortint::ClientKey {
    AsRef::<integer::ClientKey>::as_ref(key).as_ref()
}

/// A hash, which gives away nothing of thousands of random bits.
fn name(coefficients: &[u8]) -> KeyId {
    let context = "chimera-he: the name of a TFHE secret key";
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key(context));
    let hash = hasher.update(coefficients).finalize();
    KeyId::random(&mut Sampler::from_seed(hash.into()))
}

impl Drop for TfheSecretKey {
    fn drop(&mut self) {
        let pattern = |key: ClientKey| key.into_raw_parts().0.into_raw_parts().atomic_pattern;
        let key = self.client.take().map(pattern);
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
        writer.bytes(&self.coefficients)?;
        writer.metadata(&self.client_key().tag().data())
    }

    fn read_content(reader: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        let mut coefficients = Zeroizing::new(vec![0; COEFFICIENTS]);
        reader.bytes(&mut coefficients)?;
        if coefficients.iter().fold(0, |all, bit| all | bit) > 1 {
            return Err(chimera_torus::Error::Corrupt("the secret is not binary"));
        }
        Ok(Self::new(coefficients, read_tag(reader)?))
    }
}
