//! Every key and ciphertext works as before once it has been through an envelope.

use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::lwe::ExportKey;
use chimera_torus::rlwe::{
    Ciphertext, GaloisKey, KeyId, PublicKey, RelinearizationKey, RingSwitchKey, SecretKey,
    SwitchingKey,
};
use chimera_torus::{Chain, Error, KeyShape, Result};

use crate::lwe::binary_key;
use crate::support::{assert_refused, chain, encrypt_uniform, sampler, tight_chain, uniform};

/// Content that a closure writes.
struct Outgoing<'a>(KeyId, &'a dyn Fn(&mut Writer) -> Result<()>);

impl Stored for Outgoing<'_> {
    const KIND: Kind = Kind::EvaluationKeys;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        (Fingerprint::default(), self.0)
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> Result<()> {
        self.1(writer)
    }

    fn read_content(_: &mut Reader, (): &()) -> Result<Self> {
        unreachable!("only written")
    }
}

/// Content that the context's closure reads.
struct Incoming<'a, T>(T, std::marker::PhantomData<&'a ()>);

impl<'a, T: 'a> Stored for Incoming<'a, T> {
    const KIND: Kind = Kind::EvaluationKeys;
    type Context = &'a dyn Fn(&mut Reader) -> Result<T>;

    fn owner(&self) -> (Fingerprint, KeyId) {
        unreachable!("only read")
    }

    fn expected(_: &Self::Context) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, _: &mut Writer) -> Result<()> {
        unreachable!("only read")
    }

    fn read_content(reader: &mut Reader, read: &Self::Context) -> Result<Self> {
        read(reader).map(|object| Self(object, std::marker::PhantomData))
    }
}

pub fn reload<T>(
    key: KeyId,
    write: impl Fn(&mut Writer) -> Result<()>,
    read: impl Fn(&mut Reader) -> Result<T>,
) -> Result<T> {
    let (outgoing, mut bytes) = (Outgoing(key, &write), Vec::new());
    outgoing.write_to(&mut bytes)?;
    assert_eq!(outgoing.stored_len()?, bytes.len() as u64);
    Incoming::read_from(&bytes[..], &(&read as _)).map(|incoming| incoming.0)
}

/// What `write` puts between the header and the hash.
pub fn content_of(write: &dyn Fn(&mut Writer) -> Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    Outgoing(KeyId::default(), write)
        .write_to(&mut bytes)
        .unwrap();
    bytes[60..bytes.len() - 32].to_vec()
}

/// A chain that shares nothing with `chain` but its description.
fn rebuilt(chain: &Chain) -> Chain {
    Chain::from_description(&chain.description()).unwrap()
}

#[test]
fn secret_and_public_keys() -> Result<()> {
    let (chain, sampler) = (tight_chain(), &mut sampler(1));
    let (secret, top) = (SecretKey::generate(&chain, sampler), chain.top());
    let (public, id, fresh) = (
        PublicKey::generate(&secret, sampler),
        secret.id(),
        rebuilt(&chain),
    );
    let message = uniform(chain.ring(), &top, sampler);
    let encrypt = |key: &PublicKey| key.encrypt(&message, &mut self::sampler(2));
    let ciphertext = encrypt(&public)?;

    let again = encrypt(&reload(
        id,
        |w| public.write(w),
        |r| PublicKey::read(r, &fresh),
    )?)?;
    assert_eq!((again.key(), again.parts()), (id, ciphertext.parts()));
    let loaded = reload(id, |w| secret.write(w), |r| SecretKey::read(r, &fresh))?;
    assert_eq!(
        *loaded.phase(&ciphertext, &top)?,
        *secret.phase(&ciphertext, &top)?
    );
    Ok(())
}

#[test]
fn ciphertexts_take_only_the_bits_that_they_need() -> Result<()> {
    let (chain, sampler) = (tight_chain(), &mut sampler(3));
    let (secret, basis) = (SecretKey::generate(&chain, sampler), chain.modulus(72.0)?);
    let seeded = encrypt_uniform(&secret, &basis, sampler);
    let (changed, product) = (
        seeded.mul_integer(3.0),
        Ciphertext::products(&[(&seeded, &seeded)])?,
    );
    for (ciphertext, polys) in [(seeded, 1), (changed, 2), (product, 3)] {
        let write = |writer: &mut Writer| ciphertext.write(writer);
        let loaded = reload(secret.id(), write, |r| {
            Ciphertext::read(r, chain.ring(), &basis)
        })?;
        assert_eq!(
            (loaded.key(), loaded.parts()),
            (secret.id(), ciphertext.parts())
        );
        // The envelope takes 92 bytes, and the metadata 38 with a seed.
        let overhead = Outgoing(secret.id(), &write).stored_len()? - polys * 8192 * 72 / 8;
        assert!(overhead <= 92 + 38);
    }
    Ok(())
}

#[test]
fn switching_keys() -> Result<()> {
    let (small, chain, sampler) = (chain(12, 60.0), tight_chain(), &mut sampler(4));
    let [secret, other] = [(); 2].map(|()| SecretKey::generate(&chain, sampler));
    let (id, fresh, basis) = (secret.id(), rebuilt(&chain), chain.modulus(110.0)?);
    let x = encrypt_uniform(&secret, &basis, sampler);
    let same =
        |a: Ciphertext, b: Ciphertext| assert_eq!((a.key(), a.parts()), (b.key(), b.parts()));

    let key = SwitchingKey::generate(&secret, &other, &basis, sampler)?;
    let loaded = reload(id, |w| key.write(w), |r| SwitchingKey::read(r, &fresh))?;
    same(loaded.switch(&x)?, key.switch(&x)?);

    let key = GaloisKey::generate(&secret, 5, &basis, sampler)?;
    let loaded = reload(id, |w| key.write(w), |r| GaloisKey::read(r, &fresh))?;
    same(loaded.apply(&x)?, key.apply(&x)?);

    let key = RelinearizationKey::generate(&secret, &basis, sampler)?;
    let loaded = reload(
        id,
        |w| key.write(w),
        |r| RelinearizationKey::read(r, &fresh),
    )?;
    let square = Ciphertext::products(&[(&x, &x)])?;
    same(
        loaded.relinearize(&square, &basis)?,
        key.relinearize(&square, &basis)?,
    );

    let (target, to) = (SecretKey::generate(&small, sampler), small.top());
    let key = RingSwitchKey::generate(&secret, &target, &to, sampler)?;
    let loaded = reload(
        id,
        |w| key.write(w),
        |r| RingSwitchKey::read(r, &fresh, &small),
    )?;
    same(loaded.switch(&x, &to)?, key.switch(&x, &to)?);
    let misread = reload(
        id,
        |w| key.write(w),
        |r| RingSwitchKey::read(r, &small, &small),
    );
    assert_refused!(misread, Error::ForeignParameters);

    let key = ExportKey::generate(&secret, &binary_key(1024, 4e-8, sampler), sampler)?;
    let loaded = reload(id, |w| key.write(w), |r| ExportKey::read(r, fresh.ring()))?;
    assert_eq!(loaded.export(&x)?.sample(77)?, key.export(&x)?.sample(77)?);
    Ok(())
}

#[test]
fn impossible_content_is_refused_despite_a_good_checksum() {
    let (chain, id) = (tight_chain(), KeyId::default());
    let (ring, top) = (chain.ring(), chain.top());
    for byte in [2, 0x7f, 0xfe] {
        let secret = reload(
            id,
            |w| w.bytes(&[byte; 8192]),
            |r| SecretKey::read(r, &chain),
        );
        assert_refused!(secret, Error::Corrupt("the secret is not ternary"));
    }
    let poly = reload(
        id,
        |w| w.bytes(&[0xff; 1024 * 42]),
        |r| r.poly(ring, &top.prefix(1)),
    );
    assert_refused!(poly, Error::Corrupt("a residue exceeds its prime"));
    for parts in [0, 1, 4, usize::MAX] {
        let write = |writer: &mut Writer| writer.metadata(&(parts, None::<()>));
        let ciphertext = reload(id, write, |r| Ciphertext::read(r, ring, &top));
        assert_refused!(ciphertext, Error::Corrupt(why) if why.contains("number of parts"));
    }
    for (words, specials, digit) in [
        (0, 1, 1),
        (5, 1, 1),
        (4, 0, 1),
        (4, 2, 1),
        (4, 1, 0),
        (4, 1, 5),
    ] {
        let shape = KeyShape {
            words,
            specials,
            digit,
        };
        let key = reload(
            id,
            |w| w.metadata(&(id, id, shape)),
            |r| SwitchingKey::read(r, &chain),
        );
        assert_refused!(key, Error::InvalidParameters(_));
    }
    let unread = reload(id, |w| w.bytes(&[0; 2]), |r| r.bytes(&mut [0]));
    assert_refused!(unread, Error::Corrupt(why) if why.contains("longer"));
    let overread = reload(id, |w| w.bytes(&[0]), |r| r.bytes(&mut [0; 2]));
    assert_refused!(overread, Error::Corrupt(why) if why.contains("shorter"));
}

#[test]
fn metadata_too_long_to_read_is_not_written() {
    let id = KeyId::default();
    // Postcard puts three bytes of length before these.
    let (longest, too_long) = (vec![7u8; (1 << 20) - 3], vec![7u8; (1 << 20) - 2]);
    let loaded = reload(id, |w| w.metadata(&longest), |r| r.metadata::<Vec<u8>>());
    assert!(loaded.unwrap() == longest);
    let written = Outgoing(id, &|w| w.metadata(&too_long)).write_to(Vec::new());
    assert_refused!(written, Error::InvalidParameters(_));
}
