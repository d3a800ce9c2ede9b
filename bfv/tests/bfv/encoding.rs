//! Slots and coefficients, signed and unsigned.

use chimera_bfv::{Encoding, Error, Plaintext, Spec};

use crate::support::{Party, T, refused, values, wide};

#[test]
fn the_ends_of_each_range_come_back_and_the_next_values_are_refused() {
    let party = Party::new(&Spec::new(0).build().unwrap(), &[]);
    let (secret, parameters) = (&party.secret, &party.parameters);
    let signed = secret.encrypt(&[-32768, 32768, -1]).unwrap();
    assert_eq!(
        secret.decrypt_signed(&signed).unwrap()[..4],
        [-32768, 32768, -1, 0]
    );
    assert_eq!(secret.decrypt(&signed).unwrap()[..3], [32769, 32768, 65536]);
    let unsigned = secret.encrypt(&[65536u32, 0]).unwrap();
    assert_eq!(secret.decrypt(&unsigned).unwrap()[..2], [65536, 0]);
    let mixed = secret.encrypt(&[40000, 65536, -2]).unwrap();
    assert_eq!(secret.decrypt(&mixed).unwrap()[..3], [40000, 65536, 65535]);

    refused!(
        secret.encrypt(&[-32769]),
        Error::OutOfRange { index: 0, .. }
    );
    refused!(secret.encrypt(&[i64::MIN]), Error::OutOfRange { .. });
    refused!(
        secret.encrypt(&[1, 2, T]),
        Error::OutOfRange {
            index: 2,
            least: -32768,
            most: 65536
        }
    );
    refused!(secret.encrypt(&[u64::MAX]), Error::OutOfRange { .. });
    refused!(
        Plaintext::new(parameters, &vec![0; parameters.slots() + 1]),
        Error::TooManyValues { .. }
    );
}

#[test]
fn coefficients_multiply_as_polynomials() {
    let party = Party::new(&Spec::new(1).slots(256).build().unwrap(), &[]);
    let [a, b] = [1, 2].map(|seed| values(&party.parameters, seed));
    let encode = |values| Plaintext::encode(&party.parameters, values, Encoding::Coefficients);
    let [p, q] = [&a, &b].map(|values| encode(values).unwrap());
    let [x, y] = [&p, &q].map(|plain| party.secret.encrypt_plaintext(plain).unwrap());
    let (a, b, server) = (wide(&a), wide(&b), &party.server);
    let product = |k: usize| {
        let term = |i: usize| a[i] * if i <= k { b[k - i] } else { -b[256 + k - i] };
        (0..256).map(term).sum()
    };
    party.check(&server.mul(&x, &y).unwrap(), product);
    party.check(&server.mul_plain(&x, &q).unwrap(), product);
    party.check(&server.add_constant(&x, 9).unwrap(), |k| {
        a[k] + 9 * i128::from(k == 0)
    });

    let slots = party.input(3).1;
    refused!(server.add(&x, &slots), Error::WrongEncoding { .. });
    refused!(server.mul(&slots, &x), Error::WrongEncoding { .. });
    refused!(server.mul_plain(&slots, &p), Error::WrongEncoding { .. });
    refused!(server.add_plain(&slots, &p), Error::WrongEncoding { .. });
    refused!(
        server.rotate_rows(&x, 1),
        Error::WrongEncoding {
            needed: Encoding::Slots,
            ..
        }
    );
}
