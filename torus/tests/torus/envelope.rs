//! The file envelope: whatever happens to a file, loading gives the object or a clear error.

use std::fs;
use std::path::{Path, PathBuf};

use chimera_torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use chimera_torus::ring::{Basis, Poly, Prime, Ring};
use chimera_torus::rlwe::{KeyId, SecretKey};
use chimera_torus::{Error, Result};
use tempfile::TempDir;

use crate::support::{assert_refused, chain, primes, sampler, uniform};

const HEADER_LEN: usize = 60;

#[derive(Debug, PartialEq)]
struct Note<const SECRET: bool> {
    key: KeyId,
    label: String,
    poly: Poly,
}

type Public = Note<false>;
type Secret = Note<true>;

fn fingerprint(basis: &Basis) -> Fingerprint {
    Fingerprint::of(&basis.iter().map(Prime::value).collect::<Vec<_>>())
}

impl<const SECRET: bool> Stored for Note<SECRET> {
    const KIND: Kind = if SECRET {
        Kind::SecretKey
    } else {
        Kind::PublicKey
    };
    type Context = Basis;

    fn owner(&self) -> (Fingerprint, KeyId) {
        (fingerprint(self.poly.basis()), self.key)
    }

    fn expected(basis: &Basis) -> Option<Fingerprint> {
        Some(fingerprint(basis))
    }

    fn write_content(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&self.label)?;
        writer.poly(&self.poly)
    }

    fn read_content(reader: &mut Reader, basis: &Basis) -> Result<Self> {
        let (key, label) = (reader.key(), reader.metadata()?);
        let poly = reader.poly(&Ring::new(7)?, basis)?;
        Ok(Self { key, label, poly })
    }
}

fn basis() -> Basis {
    primes(7, &[49.0, 14.0])
}

fn note<const SECRET: bool>(label: &str) -> Note<SECRET> {
    let sampler = &mut sampler(1);
    Note {
        key: SecretKey::generate(&chain(11, 22.0), sampler).id(),
        label: label.into(),
        poly: uniform(&Ring::new(7).unwrap(), &basis(), sampler),
    }
}

fn bytes_of(object: &impl Stored) -> Vec<u8> {
    let mut bytes = Vec::new();
    object.write_to(&mut bytes).unwrap();
    bytes
}

fn scratch() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("note.bin");
    (folder, path)
}

/// The cause of an error, once its message is found to name the file first.
#[track_caller]
fn named<T>(result: Result<T>, path: &Path) -> Result<T> {
    result.map_err(|error| {
        let message = error.to_string();
        let Error::File { cause, .. } = error else {
            panic!("{message:?} names no file");
        };
        assert_eq!(message, format!("{}: {cause}", path.display()));
        *cause
    })
}

#[test]
fn a_file_round_trips_and_can_be_replaced() {
    let (folder, path) = scratch();
    for note in ["first", "second"].map(note::<false>) {
        note.save(&path).unwrap();
        assert_eq!(Public::load(&path, &basis()).unwrap(), note);
        assert_eq!(
            fs::metadata(&path).unwrap().len(),
            note.stored_len().unwrap()
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn residues_of_every_width_round_trip() {
    let sizes: Vec<f64> = (14..=49).map(f64::from).collect();
    let (ring, basis) = (Ring::new(7).unwrap(), primes(7, &sizes));
    let random = uniform(&ring, &basis, &mut sampler(2));
    let largest = random.mul_integer(0.0).add_integer(-1.0);
    for poly in [random, largest] {
        let note = Public { poly, ..note("") };
        assert_eq!(
            Public::read_from(&bytes_of(&note)[..], &basis).unwrap(),
            note
        );
    }
}

#[test]
fn the_layout_is_the_documented_one() {
    let bytes = bytes_of(&note::<false>("abc"));
    let content_len = 4 + 4 + 128 * (49 + 14) / 8;
    let (header, rest) = bytes.split_at(HEADER_LEN);
    let (content, hash) = rest.split_at(content_len);
    assert_eq!(&header[..12], b"CHIMERA\0\x01\0\x03\0");
    assert_eq!(header[44..52], (content_len as u64).to_le_bytes());
    assert_eq!(header[52..], blake3::hash(&header[..52]).as_bytes()[..8]);
    assert_eq!(&content[..8], b"\x04\0\0\0\x03abc");
    assert_eq!(hash, blake3::hash(content).as_bytes());
}

#[test]
fn a_stream_holds_objects_back_to_back_but_a_file_holds_one() {
    let notes = ["first", "second"].map(note::<false>);
    let bytes = notes.each_ref().map(bytes_of).concat();
    let mut stream = &bytes[..];
    for note in notes {
        assert_eq!(Public::read_from(&mut stream, &basis()).unwrap(), note);
    }
    assert!(stream.is_empty());
    let (_folder, path) = scratch();
    fs::write(&path, &bytes).unwrap();
    assert_refused!(
        named(Public::load(&path, &basis()), &path),
        Error::Corrupt(_)
    );
}

#[test]
fn every_truncation_is_called_one() {
    let (bytes, basis) = (bytes_of(&note::<false>("label")), basis());
    let _keeps_the_pool = Ring::new(7).unwrap();
    for len in 0..bytes.len() {
        assert_refused!(Public::read_from(&bytes[..len], &basis), Error::Truncated);
    }
}

#[test]
fn every_flipped_bit_fails_a_checksum() {
    let (bytes, basis) = (bytes_of(&note::<false>("label")), basis());
    let _keeps_the_pool = Ring::new(7).unwrap();
    for bit in 0..8 * bytes.len() {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        let result = Public::read_from(&damaged[..], &basis);
        if bit < 64 {
            assert_refused!(result, Error::NotOurFile);
        } else {
            assert_refused!(result, Error::Corrupt(why) if why.contains("checksum"));
        }
    }
}

#[test]
fn the_wrong_file_is_named_with_its_cause() {
    let (_folder, path) = scratch();
    let load = || named(Public::load(&path, &basis()), &path);
    assert_refused!(load(), Error::Io(error) if error.kind() == std::io::ErrorKind::NotFound);
    fs::write(&path, "id,age\n").unwrap();
    assert_refused!(load(), Error::NotOurFile);

    fs::write(&path, bytes_of(&note::<true>(""))).unwrap();
    let message = load().unwrap_err().to_string();
    assert_eq!(message, "it holds a secret key, but a public key is needed");

    let bytes = bytes_of(&note::<false>(""));
    fs::write(&path, &bytes).unwrap();
    let foreign = Public::load(&path, &primes(7, &[48.0, 14.0]));
    assert_refused!(named(foreign, &path), Error::ForeignParameters);

    // A later release would write these fields under a valid checksum.
    let with_field = |at: usize, field: &[u8]| {
        let mut bytes = bytes.clone();
        bytes[at..][..field.len()].copy_from_slice(field);
        let check = blake3::hash(&bytes[..52]);
        bytes[52..HEADER_LEN].copy_from_slice(&check.as_bytes()[..8]);
        fs::write(&path, bytes).unwrap();
        load()
    };
    assert_refused!(
        with_field(8, &[2, 0]),
        Error::UnknownVersion {
            found: 2,
            newest: 1
        }
    );
    assert_refused!(
        with_field(10, &[0xff; 2]),
        Error::WrongKind { found: None, .. }
    );
    assert_refused!(with_field(44, &[0xff; 8]), Error::Truncated);
}

#[cfg(unix)]
#[test]
fn a_secret_is_readable_by_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let (_folder, path) = scratch();
    note::<true>("").save(&path).unwrap();
    assert_eq!(mode(&path), 0o600);

    let [public, ordinary] = ["public", "ordinary"].map(|name| path.with_file_name(name));
    note::<false>("").save(&public).unwrap();
    fs::write(&ordinary, "").unwrap();
    assert_eq!(mode(&public), mode(&ordinary));
}

#[test]
fn a_secret_replaces_nothing_and_nothing_replaces_it() {
    let (_folder, path) = scratch();
    note::<true>("first").save(&path).unwrap();
    for result in [
        note::<true>("second").save(&path),
        note::<false>("").save(&path),
    ] {
        assert_refused!(named(result, &path), Error::WouldOverwriteSecret);
    }
    assert_eq!(Secret::load(&path, &basis()).unwrap(), note("first"));

    fs::write(&path, "other data").unwrap();
    assert_refused!(
        named(note::<true>("").save(&path), &path),
        Error::WouldOverwriteSecret
    );
    assert_eq!(fs::read(&path).unwrap(), b"other data");
}

/// Fills the disk part of the way through.
struct Interrupted;

impl Stored for Interrupted {
    const KIND: Kind = Kind::PublicKey;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        Default::default()
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> Result<()> {
        writer.bytes(&vec![0; 1 << 18])?;
        Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into())
    }

    fn read_content(_: &mut Reader, (): &()) -> Result<Self> {
        unreachable!("never written whole")
    }
}

#[test]
fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
    let (folder, path) = scratch();
    note::<false>("earlier").save(&path).unwrap();
    assert_refused!(named(Interrupted.save(&path), &path), Error::Io(_));
    assert_eq!(Public::load(&path, &basis()).unwrap(), note("earlier"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    let homeless = folder.path().join("missing/note.bin");
    assert_refused!(
        named(note::<false>("").save(&homeless), &homeless),
        Error::Io(_)
    );
}
