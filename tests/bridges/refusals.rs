//! What a caller can get wrong at a hub.

use chimera_he::tfhe_bridge::{
    Error, Function, Grid, Hub, HubKeys, HubSecrets, HubSpec, Route, TfheSecretKey, Width,
};
use chimera_he::{bfv, ckks, torus};

use crate::support::{Parties, SLOTS, SMALL};

macro_rules! assert_refused {
    ($result:expr, $error:pat $(if $guard:expr)?) => {
        match $result.map(drop) {
            Err($error) $(if $guard)? => {}
            other => panic!("{other:?}"),
        }
    };
}

fn bytes() -> Grid {
    Grid::integers(0..=255).unwrap()
}

#[test]
fn a_missing_bridge_key_names_its_route() {
    let parties = Parties::new(&HubSpec::new(16), &[]);
    let (hub, x, y) = (&parties.hub, parties.reals(&[1.0]), parties.integers(&[1]));
    let z = parties.secrets.tfhe().encrypt(&[1], Width::U8).unwrap();
    let missing = |route| move |error: Error| matches!(error, Error::MissingBridgeKey { route: named } if named == route);
    assert!(
        hub.ckks_to_tfhe(&x, &[0], &bytes())
            .is_err_and(missing(Route::CkksToTfhe))
    );
    assert!(
        hub.ckks_to_bfv(&x, &[0], &bytes())
            .is_err_and(missing(Route::CkksToBfv))
    );
    assert!(
        hub.bfv_to_tfhe(&y, &[0], &bytes())
            .is_err_and(missing(Route::BfvToTfhe))
    );
    assert!(
        hub.bfv_to_ckks(&y, &[0], &bytes())
            .is_err_and(missing(Route::BfvToCkks))
    );
    assert!(
        hub.tfhe_to_ckks(&z, &[0], 1.0)
            .is_err_and(missing(Route::TfheToCkks))
    );
    assert!(
        hub.tfhe_to_bfv(&z, &[0])
            .is_err_and(missing(Route::TfheToBfv))
    );
    assert!(
        hub.relu(&x, &[0], &bytes())
            .is_err_and(missing(Route::CkksLookups))
    );
    assert!(
        hub.minimum(&y, &[0], &bytes())
            .is_err_and(missing(Route::BfvLookups))
    );
    assert_refused!(hub.tfhe(), Error::MissingTfheKey);
}

#[test]
fn foreign_keys_and_parameters_are_named() {
    let (hub, parameters) = (&SMALL.hub, SMALL.hub.parameters());
    let other = HubSecrets::generate(parameters).unwrap();
    let (x, y) = (
        other.ckks().encrypt(&[1.0]).unwrap(),
        other.bfv().encrypt(&[1]).unwrap(),
    );
    let z = other.tfhe().encrypt(&[1], Width::U8).unwrap();
    use torus::Error::ForeignKey;
    assert_refused!(
        hub.ckks_to_bfv(&x, &[0], &bytes()),
        Error::Torus(ForeignKey { .. })
    );
    assert_refused!(
        hub.bfv_to_tfhe(&y, &[0], &bytes()),
        Error::Torus(ForeignKey { .. })
    );
    assert_refused!(
        hub.tfhe_to_ckks(&z, &[0], 1.0),
        Error::Torus(ForeignKey { .. })
    );

    let evaluation = SMALL.secrets.keys(&[]).unwrap().evaluation;
    let bridge = Some(other.tfhe().bridge_key(other.ckks()).unwrap());
    assert_refused!(
        Hub::new(parameters, HubKeys { evaluation, bridge }),
        Error::Torus(ForeignKey { .. })
    );

    let small = ckks::SecretKey::generate(&ckks::Spec::new(5, 40.0).build().unwrap()).unwrap();
    let x = small.encrypt(&[1.0]).unwrap();
    assert_refused!(
        hub.ckks_to_tfhe(&x, &[0], &bytes()),
        Error::Ckks(ckks::Error::ForeignParameters)
    );
    let joined = HubSecrets::new(parameters, small, TfheSecretKey::generate().unwrap());
    assert_refused!(joined, Error::Ckks(ckks::Error::ForeignParameters));
}

#[test]
fn ranges_that_are_too_wide_for_their_target_are_refused() {
    let (hub, x, y) = (&SMALL.hub, SMALL.reals(&[1.0]), SMALL.integers(&[1]));
    for wide in [
        Grid::integers(0..=65536),
        Grid::integers(-1..=40000),
        Grid::new(0.0..=1.0, 1e-5),
    ] {
        let wide = wide.unwrap();
        assert_refused!(
            hub.ckks_to_tfhe(&x, &[0], &wide),
            Error::RangeTooWide { .. }
        );
        assert_refused!(hub.bfv_to_ckks(&y, &[0], &wide), Error::RangeTooWide { .. });
        assert_refused!(
            hub.ckks_to_bfv(&x, &[0], &wide),
            Error::RangeTooWide { .. } | Error::RangeTooWideForBfv { .. }
        );
        assert_refused!(Function::sigmoid(&wide, 0.1), Error::RangeTooWide { .. });
    }
    let wide = Grid::integers(0..=1 << 19).unwrap();
    assert_refused!(
        hub.compare(&x, &x, &[0], &wide),
        Error::UnsupportedPrecision { .. }
    );
    assert_refused!(
        hub.compare(&y, &y, &[0], &wide),
        Error::RangeTooWideForBfv { .. }
    );
    assert_refused!(
        Function::of_integers(|m| m * m * m, 0..=255),
        Error::RangeTooWide { .. }
    );
    assert_refused!(Function::ln(&bytes(), 0.1), Error::NotFiniteAt { x } if x == 0.0);
}

#[test]
fn a_large_plaintext_modulus_can_leave_bfv_but_not_enter() {
    let spec = HubSpec {
        plaintext_modulus: 7340033,
        ..HubSpec::new(16)
    };
    let parties = Parties::new(&spec, &[Route::BfvToTfhe]);
    let entered = parties
        .hub
        .ckks_to_bfv(&parties.reals(&[1.0]), &[0], &bytes());
    assert_refused!(entered, Error::ModulusTooLargeToEnter { modulus: 7340033 });
    let left = parties
        .hub
        .bfv_to_tfhe(&parties.integers(&[255, 0]), &[1, 0], &bytes());
    assert_eq!(
        parties.secrets.tfhe().decrypt(&left.unwrap()).unwrap(),
        [0, 255]
    );
}

#[test]
fn bad_slots_levels_grids_and_specs_are_refused() {
    let (hub, x) = (&SMALL.hub, SMALL.reals(&[1.0]));
    let z = SMALL.secrets.tfhe().encrypt(&[1, 2], Width::U8).unwrap();
    assert_refused!(
        hub.ckks_to_tfhe(&x, &[SLOTS], &bytes()),
        Error::SlotOutOfRange { slot: SLOTS, .. }
    );
    assert_refused!(
        hub.tfhe_to_ckks(&z, &[3, 3], 1.0),
        Error::RepeatedSlot { slot: 3 }
    );
    assert_refused!(
        hub.tfhe_to_bfv(&z, &[3]),
        Error::SlotCount {
            values: 2,
            slots: 1
        }
    );
    assert_refused!(
        hub.tfhe_to_ckks(&z, &[0, 1], f64::NAN),
        Error::InvalidStep { .. }
    );
    assert_refused!(hub.minimum(&x, &[], &bytes()), Error::NoSlots);

    let low = hub
        .ckks()
        .lower(&x, hub.parameters().departure_level() - 1)
        .unwrap();
    assert_refused!(
        hub.ckks_to_bfv(&low, &[0], &bytes()),
        Error::Ckks(ckks::Error::TooFewLevels { .. })
    );
    let mut spent = hub
        .bfv()
        .switch_modulus(&SMALL.integers(&[1]), 100.0)
        .unwrap();
    while let Ok(square) = hub.bfv().mul(&spent, &spent) {
        spent = square;
    }
    assert_refused!(
        hub.bfv_to_ckks(&spent, &[0], &bytes()),
        Error::Bfv(bfv::Error::NoiseBudget { .. })
    );
    let fine = Grid::new(0.0..=0.01, 1e-6).unwrap();
    assert_refused!(hub.ckks_to_tfhe(&x, &[0], &fine), Error::TooNoisy { .. });

    assert_refused!(Grid::new(1.0..=0.0, 0.1), Error::InvalidRange { .. });
    assert_refused!(
        Grid::new(0.0..=f64::INFINITY, 0.1),
        Error::InvalidRange { .. }
    );
    assert_refused!(Grid::new(0.0..=1.0, 0.0), Error::InvalidStep { .. });
    for slots in [0, HubSpec::MAX_SLOTS + 1] {
        assert_refused!(HubSpec::new(slots).build(), Error::UnsupportedSlots { .. });
    }
    let deep = HubSpec {
        ckks_levels: usize::MAX,
        ..HubSpec::default()
    };
    assert_refused!(deep.build(), Error::Torus(torus::Error::Insecure { .. }));
}

#[test]
fn a_small_plaintext_modulus_takes_only_what_it_can_tell_apart() {
    let spec = HubSpec {
        plaintext_modulus: 257,
        ckks_levels: 0,
        ..HubSpec::new(16)
    };
    let parties = Parties::new(&spec, &[Route::BfvLookups, Route::CkksLookups]);
    let (hub, x, y) = (&parties.hub, parties.reals(&[1.0]), parties.integers(&[1]));
    assert_refused!(
        hub.bfv_to_tfhe(&y, &[0], &bytes()),
        Error::UnsuitedModulus { modulus: 257, .. }
    );
    let cubes = Function::of_integers(|m| m * m * m, 0..=15).unwrap();
    assert_refused!(
        hub.look_up(&y, &[0], &cubes),
        Error::RangeTooWideForBfv { .. }
    );
    assert_refused!(
        hub.minimum(&x, &[0, 1], &bytes()),
        Error::Ckks(ckks::Error::TooFewLevels { .. })
    );
}
