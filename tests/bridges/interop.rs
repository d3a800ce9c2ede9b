//! Unmodified `tfhe` code between two bridges, under a user's own keys.

use chimera_he::tfhe_bridge::tfhe::prelude::*;
use chimera_he::tfhe_bridge::tfhe::{self, FheBool, FheInt16, FheUint16, ServerKey};
use chimera_he::tfhe_bridge::{Grid, TfheIntegers};

use crate::support::{CLIENT_KEY, I16, SMALL, assert_close};

#[test]
fn bridged_values_are_ordinary_tfhe_integers_and_their_results_come_back() {
    let (hub, grid) = (&SMALL.hub, Grid::integers(I16).unwrap());
    let (bridge, x) = (hub.tfhe().unwrap(), SMALL.reals(&[-32768.0, 1234.0]));
    let values = hub.ckks_to_tfhe(&x, &[0, 1], &grid).unwrap();
    let signs = hub.exceeds(&x, &SMALL.reals(&[0.0]), &[1], &grid).unwrap();

    let on_a_worker = || {
        tfhe::set_server_key(ServerKey::new(&CLIENT_KEY));
        let values: Vec<FheInt16> = values.to_fhe(bridge).unwrap();
        let positive: Vec<FheBool> = signs.to_fhe(bridge).unwrap();
        assert_eq!(FheDecrypt::<i16>::decrypt(&values[0], &CLIENT_KEY), -32768);
        let chosen = positive[0].select(&(&values[0] + &values[1]), &values[0]);
        let own = FheUint16::encrypt(7u16, &*CLIENT_KEY);
        TfheIntegers::from_fhe(bridge, &[FheUint16::cast_from(chosen) ^ own]).unwrap()
    };
    let result = std::thread::scope(|scope| scope.spawn(on_a_worker).join().unwrap());
    let expected = (-32768i16 + 1234) as u16 ^ 7;
    let back = hub.tfhe_to_ckks(&result, &[1], 1.0).unwrap();
    assert_close(&SMALL.raw(&back), &[0.0, expected.into()], 0.125);
}
