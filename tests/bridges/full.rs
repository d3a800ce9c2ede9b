//! The default parameters, with every slot full.

use chimera_he::tfhe_bridge::{HubSpec, Route};

use crate::support::Scheme::{Bfv, Ckks, Tfhe};
use crate::support::{Carried, I16, Job, Parties};

/// One test, so that the keys are made once and then freed.
#[test]
fn each_bridge_takes_every_slot() {
    let (parties, all) = (
        Parties::new(&HubSpec::default(), &Route::ALL),
        HubSpec::MAX_SLOTS,
    );
    let job = Job::random(I16, all, all, 1);
    let Carried::Bfv(x) = parties.travel(&[Ckks, Bfv], &job) else {
        panic!()
    };
    let refreshed = parties
        .hub
        .torus_to_bfv(&parties.hub.bfv_to_torus(&x, &job.slots).unwrap());
    parties.check(
        &parties.cross(&Carried::Bfv(refreshed.unwrap()), Ckks, &job),
        &job,
    );

    // A block takes 16 KiB, so these have two to a value.
    parties.travel(
        &[Ckks, Tfhe, Bfv, Tfhe, Ckks],
        &Job::random(-8..=7, all, all, 2),
    );
    for (count, seed) in [(1000, 3), (2048, 4)] {
        parties.travel(&[Tfhe, Ckks], &Job::random(I16, count, all, seed));
    }
}

#[test]
fn the_keys_of_every_route_fit_in_six_gibibytes() {
    let bytes = HubSpec::default()
        .build()
        .unwrap()
        .key_bytes(&Route::ALL)
        .unwrap();
    assert!((1 << 30..6 << 30).contains(&bytes), "{bytes}");
}
