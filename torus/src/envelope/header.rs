//! The envelope's fixed-size header.

use std::io::{Read, Write};

use serde::{Deserialize, Serialize};

use crate::rlwe::KeyId;
use crate::{Error, Result};

const MAGIC: [u8; 8] = *b"CHIMERA\0";
const VERSION: u16 = 1;
const CHECKED_LEN: usize = 52;

macro_rules! kinds {
    ($($kind:ident = $code:literal, $name:literal;)*) => {
        /// What a file holds. The codes are part of the format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Kind {$(#[doc = $name] $kind = $code,)*}

        impl Kind {
            /// The kind in words.
            pub fn name(self) -> &'static str {
                match self {$(Self::$kind => $name,)*}
            }

            fn from_code(code: u16) -> Option<Self> {
                match code {$($code => Some(Self::$kind),)* _ => None}
            }
        }
    };
}

kinds! {
    CkksParameters = 1, "a CKKS parameter set";
    SecretKey = 2, "a secret key";
    PublicKey = 3, "a public key";
    EvaluationKeys = 4, "an evaluation key";
    CkksCiphertext = 5, "a CKKS ciphertext";
    RingSwitchKey = 6, "a ring-switching key";
    TfheSecretKey = 7, "a TFHE secret key";
    TfheBridgeKey = 8, "a TFHE bridge key";
    TfheIntegers = 9, "a list of TFHE integers";
    BfvParameters = 10, "a BFV parameter set";
    BfvCiphertext = 11, "a BFV ciphertext";
    BfvPlaintext = 12, "a BFV plaintext";
    BfvFactor = 13, "an encrypted BFV factor";
    CkksFactor = 14, "an encrypted CKKS factor";
    HubParameters = 15, "a hub's parameter set";
    Plan = 16, "a plan";
    Client = 17, "a client's secret keys";
    Encryptor = 18, "a plan's public keys";
    Server = 19, "a server's keys";
    Upload = 20, "a set of encrypted inputs";
    Answer = 21, "a set of encrypted outputs";
    NetworkInterface = 22, "a network's interface";
    NetworkWeights = 23, "a network's weights";
    Uploads = 24, "a network's encrypted input";
    Answers = 25, "a network's encrypted result";
}

impl Kind {
    pub(super) fn is_secret(self) -> bool {
        matches!(self, Self::SecretKey | Self::TfheSecretKey | Self::Client)
    }
}

/// A short hash of a parameter set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint([u8; 16]);

impl Fingerprint {
    /// The fingerprint of a description of parameters.
    pub fn of(description: &impl Serialize) -> Self {
        let bytes = postcard::to_stdvec(description).expect("descriptions are plain data");
        Self(array(blake3::hash(&bytes).as_bytes(), 0))
    }
}

pub(super) struct Header {
    pub kind: Kind,
    pub fingerprint: Fingerprint,
    pub key: KeyId,
    pub len: u64,
}

impl Header {
    pub const LEN: usize = CHECKED_LEN + 8;

    pub fn write(&self, sink: &mut impl Write) -> Result<()> {
        let mut bytes = [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &(self.kind as u16).to_le_bytes(),
            &self.fingerprint.0,
            &self.key.0,
            &self.len.to_le_bytes(),
        ]
        .concat();
        bytes.extend(check(&bytes));
        Ok(sink.write_all(&bytes)?)
    }

    pub fn read(source: &mut impl Read, needed: Kind) -> Result<Self> {
        let mut bytes = Vec::new();
        source.take(Self::LEN as u64).read_to_end(&mut bytes)?;
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(Error::NotOurFile);
        } else if bytes.len() < Self::LEN {
            return Err(Error::Truncated);
        } else if bytes[CHECKED_LEN..] != check(&bytes[..CHECKED_LEN]) {
            return Err(Error::Corrupt("its header fails its checksum"));
        }
        let version = u16::from_le_bytes(array(&bytes, 8));
        let found = Kind::from_code(u16::from_le_bytes(array(&bytes, 10)));
        if version != VERSION {
            return Err(Error::UnknownVersion {
                found: version,
                newest: VERSION,
            });
        } else if found != Some(needed) {
            return Err(Error::WrongKind { found, needed });
        }
        Ok(Self {
            kind: needed,
            fingerprint: Fingerprint(array(&bytes, 12)),
            key: KeyId(array(&bytes, 28)),
            len: u64::from_le_bytes(array(&bytes, 44)),
        })
    }

    /// Whether a stream starts like a secret key of any version.
    pub fn announces_secret(mut source: impl Read) -> bool {
        let mut start = [0; 12];
        source.read_exact(&mut start).is_ok()
            && start.starts_with(&MAGIC)
            && Kind::from_code(u16::from_le_bytes(array(&start, 10))).is_some_and(Kind::is_secret)
    }
}

fn check(bytes: &[u8]) -> [u8; 8] {
    array(blake3::hash(bytes).as_bytes(), 0)
}

fn array<const LEN: usize>(bytes: &[u8], start: usize) -> [u8; LEN] {
    std::array::from_fn(|i| bytes[start + i])
}
