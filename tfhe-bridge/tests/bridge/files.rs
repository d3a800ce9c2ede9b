//! Saving and loading the three kinds of object.

use chimera_ckks::Spec;
use chimera_tfhe_bridge::tfhe::prelude::Tagged;
use chimera_tfhe_bridge::{Bridge, BridgeKey, IntegerTable, Stored, TfheIntegers, TfheSecretKey};
use chimera_torus::Error;
use chimera_torus::envelope::{Fingerprint, Kind, Reader, Writer};
use chimera_torus::rlwe::KeyId;

use crate::fixture::{KEYS, PARAMETERS, SIGN, TFHE_SECRET};

fn bytes(object: &impl Stored) -> Vec<u8> {
    let mut bytes = Vec::new();
    object.write_to(&mut bytes).unwrap();
    bytes
}

#[test]
fn loaded_keys_and_bits_work_together() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    TFHE_SECRET.save(path("secret")).unwrap();
    KEYS.bridge_key.save(path("bridge")).unwrap();

    let bridge = Bridge::new(BridgeKey::load(path("bridge"), &PARAMETERS).unwrap()).unwrap();
    assert!(bridge.shortint_key() == KEYS.bridge.shortint_key());
    let form = KEYS.form(&SIGN, &[-1e-4, 1e-4]);
    let bits = SIGN.is_positive(&bridge, &form, &[0, 1]).unwrap();
    bits.save(path("bits")).unwrap();

    let secret = TfheSecretKey::load(path("secret"), &()).unwrap();
    let loaded = TfheIntegers::load(path("bits"), &()).unwrap();
    assert_eq!(loaded, bits);
    assert!(secret.shortint_key() == TFHE_SECRET.shortint_key());
    assert_eq!(secret.client_key().tag(), TFHE_SECRET.client_key().tag());
    assert_eq!(bridge.server_key().tag(), TFHE_SECRET.client_key().tag());
    assert_eq!(secret.decrypt(&loaded).unwrap(), [0, 1]);
    // A table of two digits needs the packing key.
    let table = IntegerTable::new(0..=255, |x| i64::from(x > 100)).unwrap();
    let large = bridge.look_up(&table, &secret.encrypt(&[100, 101], table.input()).unwrap());
    assert_eq!(secret.decrypt(&large.unwrap()).unwrap(), [0, 1]);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = path("secret").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn damaged_and_foreign_files_are_refused() {
    let mut key = bytes(&KEYS.bridge_key);
    let read = |bytes: &[u8]| BridgeKey::read_from(bytes, &PARAMETERS).unwrap_err();
    assert!(matches!(read(&key[..key.len() / 2]), Error::Truncated));
    let secret = bytes(&*TFHE_SECRET);
    assert!(matches!(read(&secret), Error::WrongKind { .. }));
    let other = BridgeKey::read_from(&key[..], &Spec::new(2, 40.0).build().unwrap());
    assert!(matches!(other, Err(Error::ForeignParameters)));
    key[5_000_000] ^= 1;
    assert!(matches!(read(&key), Error::Corrupt(_)));
}

/// A sound envelope around a list that claims more bits than any memory holds.
struct EndlessBits;

impl Stored for EndlessBits {
    const KIND: Kind = Kind::TfheIntegers;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        TFHE_SECRET.owner()
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> chimera_torus::Result<()> {
        writer.metadata(&(usize::MAX, 8u32, false))
    }

    fn read_content(_: &mut Reader, (): &()) -> chimera_torus::Result<Self> {
        Ok(Self)
    }
}

#[test]
fn a_false_length_is_refused_and_not_allocated() {
    let bits = TfheIntegers::read_from(&bytes(&EndlessBits)[..], &());
    assert!(matches!(bits, Err(Error::Corrupt(_))));
}

#[test]
fn a_secret_prints_only_its_name() {
    let name = TFHE_SECRET.id();
    assert_eq!(
        format!("{:?}", *TFHE_SECRET),
        format!("TfheSecretKey({name})")
    );
}
