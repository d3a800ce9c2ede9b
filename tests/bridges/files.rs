//! A hub whose every part went through a file.

use chimera_he::tfhe_bridge::{
    Grid, Hub, HubKeys, HubParameters, HubSecrets, HubSpec, Route, Stored, Width,
};

fn copy<S: Stored>(object: &S, context: &S::Context) -> S {
    let mut bytes = Vec::new();
    object.write_to(&mut bytes).unwrap();
    S::read_from(&bytes[..], context).unwrap()
}

#[test]
fn loaded_parameters_keys_and_values_work_together() {
    let made = HubSpec::new(16).build().unwrap();
    let secrets = HubSecrets::generate(&made).unwrap();
    let keys = secrets.keys(&[Route::BfvToTfhe]).unwrap();

    let parameters: HubParameters = copy(&made, &());
    let keys = HubKeys {
        evaluation: copy(&keys.evaluation, parameters.ckks()),
        bridge: keys.bridge.map(|key| copy(&key, parameters.ckks())),
    };
    let (ckks, tfhe) = (
        copy(secrets.ckks(), parameters.ckks()),
        copy(secrets.tfhe(), &()),
    );
    let secrets = HubSecrets::new(&parameters, ckks, tfhe).unwrap();
    let hub = Hub::new(&parameters, keys).unwrap();

    let x = copy(
        &secrets.bfv().encrypt(&[3, 0, 2]).unwrap(),
        parameters.bfv(),
    );
    let y = copy(
        &hub.bfv_to_tfhe(&x, &[2, 0], &Grid::integers(0..=3).unwrap())
            .unwrap(),
        &(),
    );
    assert_eq!(y.width(), Width::unsigned(2).unwrap());
    assert_eq!(secrets.tfhe().decrypt(&y).unwrap(), [2, 3]);
}
