//! Widths, and lists of integers.

use std::ops::RangeInclusive;

use chimera_tfhe_bridge::{Error, Stored, TfheIntegers, TfheSecretKey, Width};
use chimera_torus::Error::ForeignKey;

use crate::fixture::{KEYS, TFHE_SECRET, assert_refused};

fn every_width() -> impl Iterator<Item = Width> {
    (1..=16).flat_map(|bits| [Width::unsigned(bits), Width::signed(bits)].map(Result::unwrap))
}

fn ends(width: Width) -> [i64; 4] {
    let (least, most) = width.range().into_inner();
    [least, most, 0, least / 3 + most / 5]
}

#[test]
fn a_range_gets_the_narrowest_width() {
    for width in every_width() {
        assert_eq!(Width::covering(width.range()).unwrap(), width);
    }
    let named = [
        (0..=0, "u1"),
        (256..=256, "u9"),
        (-1..=1, "i2"),
        (-129..=-5, "i9"),
    ];
    for (range, name) in named {
        assert_eq!(Width::covering(range).unwrap().to_string(), name);
    }
    assert_eq!(Width::I16.range(), i16::MIN.into()..=i16::MAX.into());
    assert_eq!(Width::U8.range(), 0..=u8::MAX.into());
    for range in [0..=65_536, -1..=32_768, -32_769..=0, i64::MIN..=i64::MAX] {
        assert_refused!(Width::covering(range), Error::RangeTooWide { .. });
    }
    assert_refused!(
        Width::covering(RangeInclusive::new(1, 0)),
        Error::EmptyRange { .. }
    );
    for bits in [0, 17, u32::MAX] {
        assert_refused!(Width::signed(bits), Error::UnsupportedWidth { .. });
    }
}

#[test]
fn every_width_holds_its_ends_and_no_more_even_in_a_file() {
    for width in every_width() {
        let values = ends(width);
        let (integers, mut file) = (TFHE_SECRET.encrypt(&values, width).unwrap(), Vec::new());
        integers.write_to(&mut file).unwrap();
        let loaded = TfheIntegers::read_from(&file[..], &()).unwrap();
        assert_eq!(loaded, integers);
        assert_eq!(TFHE_SECRET.decrypt(&loaded).unwrap(), values);
        for beyond in [values[0] - 1, values[1] + 1] {
            assert_refused!(
                TFHE_SECRET.encrypt(&[beyond], width),
                Error::ValueOutOfRange { .. }
            );
        }
    }
}

#[test]
fn blocks_are_twos_complement_from_the_least_significant() {
    let integers = TFHE_SECRET
        .encrypt(&[-10], Width::signed(5).unwrap())
        .unwrap();
    let blocks = integers.blocks(0).unwrap().iter();
    let digits = blocks.map(|block| TFHE_SECRET.shortint_key().decrypt_message_and_carry(block));
    assert_eq!(digits.collect::<Vec<_>>(), [0b10, 0b01, 0b11]);
}

#[test]
fn widening_keeps_every_value() {
    for from in every_width().filter(|width| [1, 2, 3, 15].contains(&width.bits())) {
        let integers = TFHE_SECRET.encrypt(&ends(from), from).unwrap();
        let widened = KEYS.bridge.widen(&integers, Width::I16).unwrap();
        assert_eq!(widened.width(), Width::I16);
        assert_eq!(TFHE_SECRET.decrypt(&widened).unwrap(), ends(from));
    }
}

#[test]
fn selecting_and_joining() {
    let list = |values: &[i64], width| TFHE_SECRET.encrypt(values, width).unwrap();
    let (first, empty) = (list(&[5, 6, 7], Width::U8), list(&[], Width::U8));
    let joined = first.select(&[2, 0, 2]).unwrap().concat(empty).unwrap();
    let joined = joined.concat(list(&[255], Width::U8)).unwrap();
    assert_eq!(TFHE_SECRET.decrypt(&joined).unwrap(), [7, 5, 7, 255]);

    assert_refused!(
        first.select(&[3]),
        Error::IndexOutOfRange { index: 3, len: 3 }
    );
    assert_refused!(
        joined.concat(list(&[1], Width::I8)),
        Error::MixedWidths { .. }
    );
    let foreign = TfheSecretKey::generate().unwrap().encrypt(&[1], Width::U8);
    assert_refused!(
        first.concat(foreign.unwrap()),
        Error::Torus(ForeignKey { .. })
    );
}
