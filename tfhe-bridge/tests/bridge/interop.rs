//! Unmodified `tfhe` code between two conversions.

use std::sync::LazyLock;

use chimera_tfhe_bridge::tfhe::core_crypto::prelude::LweCiphertext;
use chimera_tfhe_bridge::tfhe::integer::{IntegerCiphertext, RadixCiphertext};
use chimera_tfhe_bridge::tfhe::prelude::*;
use chimera_tfhe_bridge::tfhe::shortint::parameters::{
    NoiseLevel, PARAM_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M128,
};
use chimera_tfhe_bridge::tfhe::{
    ClientKey, ConfigBuilder, FheBool, FheInt8, FheInt16, FheUint8, FheUint16, Seed, ServerKey,
    integer, set_server_key,
};
use chimera_tfhe_bridge::{
    Bridge, Error, FheInteger, IntegerTable, TfheIntegers, TfheSecretKey, Width,
};
use chimera_torus::Error::ForeignKey;

use crate::fixture::{KEYS, SIGN, TFHE_SECRET, assert_refused};

fn users_key(seed: u128) -> ClientKey {
    ClientKey::generate_with_seed(ConfigBuilder::default(), Seed(seed))
}

/// A user's own key, with no tag, and a bridge to it.
static LINKED: LazyLock<(ClientKey, TfheSecretKey, Bridge)> = LazyLock::new(|| {
    let key = users_key(1);
    let secret = TfheSecretKey::link(&key).unwrap();
    let bridge = Bridge::new(secret.bridge_key(&KEYS.secret).unwrap()).unwrap();
    (key, secret, bridge)
});

fn out<T: FheInteger>(values: &[i64], width: Width) -> Vec<T> {
    let integers = TFHE_SECRET.encrypt(values, width).unwrap();
    integers.to_fhe(&KEYS.bridge).unwrap()
}

fn back<T: FheInteger>(values: &[T]) -> Vec<i64> {
    let integers = TfheIntegers::from_fhe(&KEYS.bridge, values).unwrap();
    assert_eq!(integers.width(), T::WIDTH);
    TFHE_SECRET.decrypt(&integers).unwrap()
}

/// A value from the layer below, where nothing keeps it clean.
fn assemble(radix: RadixCiphertext) -> FheUint8 {
    let tag = TFHE_SECRET.client_key().tag().clone();
    FheUint8::from_raw_parts(radix, Default::default(), tag, Default::default())
}

#[test]
fn a_users_own_keys_take_a_ckks_sign_through_tfhe_and_a_table() {
    let (key, secret, bridge) = &*LINKED;
    set_server_key(ServerKey::new(key));
    let signs = SIGN.is_positive(bridge, &KEYS.form(&SIGN, &[0.5, -0.5]), &[0, 1]);
    let signs: Vec<FheBool> = signs.unwrap().to_fhe(bridge).unwrap();
    let [yes, no] = [200u8, 13].map(|value| FheUint8::encrypt(value, key));
    let chosen: Vec<FheUint8> = signs.iter().map(|sign| sign.select(&yes, &no)).collect();

    let table = IntegerTable::new(0..=255, |x| 100 - x).unwrap();
    let chosen = TfheIntegers::from_fhe(bridge, &chosen).unwrap();
    let results = bridge.look_up(&table, &chosen).unwrap();
    assert_eq!(secret.decrypt(&results).unwrap(), [-100, 87]);
    let results: Vec<FheInt16> = results.to_fhe(bridge).unwrap();
    let sum: i16 = (&results[0] + &results[1]).decrypt(key);
    assert_eq!(sum, -13);
}

#[test]
fn the_bridges_key_computes_on_every_type_from_a_worker_thread() {
    let server_key = KEYS.bridge.server_key();
    let worker = std::thread::spawn(|| {
        set_server_key(server_key);
        let x = out::<FheUint8>(&[255, 19], Width::U8);
        let own = FheUint8::encrypt(7u8, TFHE_SECRET.client_key());
        let trivial = FheUint8::encrypt_trivial(42u8);
        assert_eq!(back(&[&x[0] + &x[1], &x[1] * &own, trivial]), [18, 133, 42]);
        let flags = [x[0].gt(&x[1]), !&out::<FheBool>(&[1], Width::BOOL)[0]];
        assert_eq!(back(&flags), [1, 0]);
        let y = out::<FheUint16>(&[65_535, 5], Width::U16);
        assert_eq!(back(&[&y[0] - &y[1]]), [65_530]);
        let z = out::<FheInt16>(&[-16, 15], Width::signed(5).unwrap());
        assert_eq!(back(&[z[0].min(&z[1]), &z[1] - &z[0]]), [-16, 31]);
    });
    worker.join().unwrap();
}

#[test]
fn tfhe_decrypts_widened_values_and_narrowing_is_refused() {
    let key = TFHE_SECRET.client_key();
    let unsigned: i16 = out::<FheInt16>(&[255], Width::U8)[0].decrypt(key);
    let signed: i8 = out::<FheInt8>(&[-1], Width::signed(1).unwrap())[0].decrypt(key);
    let flag: u16 = out::<FheUint16>(&[1], Width::BOOL)[0].decrypt(key);
    assert_eq!((unsigned, signed, flag), (255, -1, 1));

    let (bridge, zero) = (&KEYS.bridge, |width| {
        TFHE_SECRET.encrypt(&[0], width).unwrap()
    });
    assert_refused!(
        zero(Width::U16).to_fhe::<FheInt16>(bridge),
        Error::Narrowing { .. }
    );
    assert_refused!(
        zero(Width::I8).to_fhe::<FheUint16>(bridge),
        Error::Narrowing { .. }
    );
    assert_refused!(
        zero(Width::U8).to_fhe::<FheBool>(bridge),
        Error::Narrowing { .. }
    );
}

#[test]
fn carries_and_noise_are_cleared_unless_they_have_overflowed() {
    let server_key = KEYS.bridge.server_key();
    let server: &integer::ServerKey = server_key.as_ref();
    let x = out::<FheUint8>(&[0b0011_1011], Width::U8)
        .remove(0)
        .into_raw_parts()
        .0;
    let times = |factor| assemble(server.unchecked_small_scalar_mul(&x, factor));
    assert_eq!(back(&[times(2), times(5)]), [118, 295 % 256]);

    let mut noisy = x.blocks().to_vec();
    noisy[2].set_noise_level(
        NoiseLevel::NOMINAL * 2u64,
        KEYS.bridge.shortint_key().max_noise_level,
    );
    let cleared = TfheIntegers::from_fhe(&KEYS.bridge, &[assemble(noisy.into())]).unwrap();
    let blocks = cleared.blocks(0).unwrap().iter().zip(x.blocks());
    let refreshed: Vec<bool> = blocks.map(|(new, old)| new.ct != old.ct).collect();
    assert_eq!(refreshed, [false, false, true, false]);

    for spoilt in [
        times(6),
        assemble(x.blocks()[..3].to_vec().into()),
        assemble(vec![].into()),
    ] {
        let taken = TfheIntegers::from_fhe(&KEYS.bridge, &[times(1), spoilt]);
        assert_refused!(taken, Error::UnusableFhe { index: 1, .. });
    }
}

#[test]
fn a_linked_key_has_one_name_and_keeps_its_tag() {
    let link = |key: &ClientKey| TfheSecretKey::link(key).unwrap();
    let mut tagged = users_key(1);
    tagged.tag_mut().set_u64(77);
    assert_eq!(link(&tagged).id(), link(&users_key(1)).id());
    assert_ne!(link(&tagged).id(), link(&users_key(2)).id());
    assert_eq!(link(&tagged).client_key().tag().as_u64(), 77);
    assert_eq!(link(TFHE_SECRET.client_key()).id(), TFHE_SECRET.id());
}

#[test]
fn foreign_keys_and_parameters_are_refused() {
    let gaussian = PARAM_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M128;
    let other = ClientKey::generate(ConfigBuilder::with_custom_parameters(gaussian));
    assert_refused!(TfheSecretKey::link(&other), Error::ForeignTfheParameters);

    let foreign = [FheUint16::encrypt(1u16, &users_key(2))];
    assert_refused!(
        TfheIntegers::from_fhe(&KEYS.bridge, &foreign),
        Error::ForeignTag { index: 0 }
    );
    // Without tags only decryption can tell. It misses eight blocks once in 2^24 runs.
    let (_, secret, bridge) = &*LINKED;
    let taken = TfheIntegers::from_fhe(bridge, &foreign).unwrap();
    assert_refused!(secret.decrypt(&taken), Error::Undecryptable { .. });
    assert_refused!(
        taken.to_fhe::<FheUint16>(&KEYS.bridge),
        Error::Torus(ForeignKey { .. })
    );

    let mut short = out::<FheUint8>(&[1], Width::U8)[0]
        .clone()
        .into_raw_parts()
        .0
        .blocks()
        .to_vec();
    let modulus = short[0].ct.ciphertext_modulus();
    short[3].ct = LweCiphertext::from_container(vec![0; 919], modulus);
    assert_refused!(
        TfheIntegers::from_fhe(&KEYS.bridge, &[assemble(short.into())]),
        Error::UnusableFhe { .. }
    );
}
