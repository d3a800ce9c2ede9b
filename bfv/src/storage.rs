//! What each object puts inside the file envelope.

use chimera_torus::Error::Corrupt;
use chimera_torus::Result;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::rlwe::{self, KeyId, KeySet, Rgsw};
use zeroize::Zeroizing;

use crate::ledger::Ledger;
use crate::{
    Ciphertext, EncryptedFactor, EvaluationKeys, Parameters, Plaintext, PublicKey, SecretKey,
};

impl Stored for Parameters {
    const KIND: Kind = Kind::BfvParameters;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.fingerprint(), KeyId::default())
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(self.description())
    }

    fn read_content(reader: &mut Reader, (): &()) -> Result<Self> {
        Self::from_description(&reader.metadata()?).map_err(|error| match error {
            crate::Error::Torus(error) => error,
            _ => Corrupt("its plaintext modulus or its slots do not suit its chain"),
        })
    }
}

/// Stores an object that belongs to a parameter set, given how to name its key, write and read it.
macro_rules! stored {
    ($type:ty as $kind:ident, $key:expr, $write:expr, $read:expr) => {
        impl Stored for $type {
            const KIND: Kind = Kind::$kind;
            type Context = Parameters;

            fn owner(&self) -> (Fingerprint, KeyId) {
                let key: fn(&Self) -> KeyId = $key;
                (self.parameters.fingerprint(), key(self))
            }

            fn expected(parameters: &Parameters) -> Option<Fingerprint> {
                Some(parameters.fingerprint())
            }

            fn write_content(&self, writer: &mut Writer) -> Result<()> {
                let write: fn(&Self, &mut Writer) -> Result<()> = $write;
                write(self, writer)
            }

            fn read_content(reader: &mut Reader, parameters: &Parameters) -> Result<Self> {
                let read: fn(&mut Reader, Parameters) -> Result<Self> = $read;
                read(reader, parameters.clone())
            }
        }
    };
    ($type:ident holding $torus:ty, $id:ident) => {
        stored!(
            $type as $type,
            |this| this.key.$id(),
            |this, writer| this.key.write(writer),
            |reader, parameters| {
                let key = <$torus>::read(reader, parameters.chain())?.into();
                Ok(Self { parameters, key })
            }
        );
    };
}

stored!(SecretKey holding rlwe::SecretKey, id);
stored!(PublicKey holding rlwe::PublicKey, key);
stored!(EvaluationKeys holding KeySet, key);

stored!(
    Ciphertext as BfvCiphertext,
    |this| this.data.key(),
    |this, writer| {
        writer.metadata(&(this.encoding, this.ledger))?;
        this.data.write(writer)
    },
    |reader, parameters| {
        let (encoding, ledger): (_, Ledger) = reader.metadata()?;
        if !(1..=parameters.words()).contains(&ledger.words)
            || ledger.modulus != parameters.plaintext_modulus()
            || !(ledger.noise.is_valid() && ledger.budget() > 0.0)
        {
            return Err(Corrupt("its modulus or its noise bound is out of range"));
        }
        let basis = parameters.basis(ledger.words);
        let data = rlwe::Ciphertext::read(reader, parameters.ring(), &basis)?;
        if (data.parts().len() == 3) != ledger.lazy {
            return Err(Corrupt("a ciphertext has the wrong number of parts"));
        }
        Ok(Self {
            parameters,
            encoding,
            ledger,
            data,
        })
    }
);

stored!(
    EncryptedFactor as BfvFactor,
    |this| this.rgsw.key(),
    |this, writer| {
        writer.metadata(&this.encoding)?;
        this.rgsw.write(writer)
    },
    |reader, parameters| {
        Ok(Self {
            encoding: reader.metadata()?,
            rgsw: Rgsw::read(reader, parameters.chain())?,
            parameters,
        })
    }
);

stored!(
    Plaintext as BfvPlaintext,
    |_| KeyId::default(),
    |this, writer| {
        writer.metadata(&this.encoding())?;
        let bytes = this.coefficients.iter().flat_map(|c| c.to_le_bytes());
        writer.bytes(&Zeroizing::new(bytes.collect::<Vec<u8>>()))
    },
    |reader, parameters| {
        let encoding = reader.metadata()?;
        let mut bytes = Zeroizing::new(vec![0; parameters.slots() * size_of::<u64>()]);
        reader.bytes(&mut bytes)?;
        let words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        if words.clone().any(|c| c >= parameters.plaintext_modulus()) {
            return Err(Corrupt("a value exceeds the plaintext modulus"));
        }
        Ok(Self::of(&parameters, encoding, words.collect()))
    }
);
