//! The shared plaintext space, and its noise against the model.

use chimera_he::tfhe_bridge::{Grid, HubSpec, Route, TorusForm, Width};

use crate::support::Scheme::{Bfv, Ckks, Tfhe};
use crate::support::{Carried, I16, Job, Parties, SLOTS, SMALL, T, assert_close, first};

/// The distance of each point from where it should be.
fn errors(form: &TorusForm, expected: impl Iterator<Item = f64>) -> Vec<f64> {
    let points = form.decrypt_raw(SMALL.secrets.ckks()).unwrap();
    let differences = points.iter().zip(expected).map(|(x, y)| x - y);
    differences.map(|turns| turns - turns.round()).collect()
}

fn deviation(errors: &[f64]) -> f64 {
    (errors.iter().map(|e| e * e).sum::<f64>() / errors.len() as f64).sqrt()
}

fn in_order(range: std::ops::RangeInclusive<i64>, seed: u64) -> Job {
    Job {
        slots: first(SLOTS),
        ..Job::random(range, SLOTS, SLOTS, seed)
    }
}

#[test]
fn forms_from_ckks_and_bfv_add_up_and_go_on_into_bfv() {
    let (hub, [a, b]) = (&SMALL.hub, [1, 2].map(|seed| in_order(-9000..=9000, seed)));
    let (Carried::Ckks(x), Carried::Bfv(y)) = (SMALL.encrypt(Ckks, &a), SMALL.encrypt(Bfv, &b))
    else {
        panic!()
    };
    let x = hub.ckks_to_torus(&x, &a.slots, T as f64, 9000.0).unwrap();
    let y = hub.bfv_to_torus(&y, &b.slots).unwrap();
    let sum = x
        .sub(&y.mul_integer(2).unwrap())
        .unwrap()
        .add_constant(5.0 / T as f64)
        .unwrap();
    let expected = a.with_values(a.values.iter().zip(&b.values).map(|(a, b)| a - 2 * b + 5));

    let turns = expected.values.iter().map(|&m| m as f64 / T as f64);
    assert_close(&errors(&sum, turns), &[0.0; SLOTS], sum.error());
    SMALL.check(&Carried::Bfv(hub.torus_to_bfv(&sum).unwrap()), &expected);
}

#[test]
fn a_tfhe_block_is_a_quarter_turn() {
    let (hub, job) = (&SMALL.hub, in_order(0..=15, 3));
    let Carried::Tfhe(x) = SMALL.encrypt(Tfhe, &job) else {
        panic!()
    };
    let forms = hub.tfhe_to_torus(&x, &job.slots).unwrap();
    let sum = forms[0].add(&forms[1]).unwrap();
    let found = hub
        .torus_to_tfhe(&sum, &job.slots, Width::unsigned(2).unwrap())
        .unwrap();
    let expected = job.with_values(job.values.iter().map(|m| (m + m / 4) % 4));
    SMALL.check(&Carried::Tfhe(found), &expected);
}

#[test]
fn the_noise_of_each_way_down_is_what_the_model_says() {
    let (hub, job) = (&SMALL.hub, in_order(I16, 4));
    let over = |period: f64| job.values.iter().map(move |&m| m as f64 / period);
    // The model takes every slot of the ring to be at the bound, and the input to be a product.
    let mut all: Vec<f64> = over(1.0).collect();
    let rest = hub.parameters().ckks().slots() - SLOTS;
    let signs = Job::random(0..=1, rest, rest, 5).values;
    all.extend(signs.iter().map(|&bit| 65536.0 * bit as f64 - 32768.0));
    let x = hub.ckks().mul_constant(&SMALL.reals(&all), 1.0).unwrap();
    let y = SMALL.integers(&job.values);
    for period in [65536.0, 1e9] {
        let form = hub.ckks_to_torus(&x, &job.slots, period, 32768.0).unwrap();
        let measured = deviation(&errors(&form, over(period))) / form.deviation();
        assert!(
            (0.25..1.3).contains(&measured),
            "{measured} of the model at {period}"
        );
    }
    let form = hub.bfv_to_torus(&y, &job.slots).unwrap();
    assert!(
        errors(&form, over(T as f64))
            .iter()
            .all(|e| e.abs() < form.error())
    );

    // These blocks are the outputs of lookups, as the model assumes.
    let signs = hub.exceeds(
        &SMALL.integers(&[0]),
        &SMALL.integers(&[1]),
        &job.slots,
        &Grid::integers(0..=1).unwrap(),
    );
    let form = hub
        .tfhe_to_torus(&signs.unwrap(), &job.slots)
        .unwrap()
        .remove(0);
    let measured = deviation(&errors(&form, [0.0; SLOTS].into_iter())) / form.deviation();
    assert!((0.6..1.35).contains(&measured), "{measured} of the model");
}

#[test]
fn the_larger_plaintext_modulus_crosses_both_ways() {
    let spec = HubSpec {
        plaintext_modulus: 786433,
        ..HubSpec::new(16)
    };
    let parties = Parties::new(&spec, &[Route::CkksToBfv, Route::BfvToCkks]);
    parties.travel(&[Ckks, Bfv, Ckks], &Job::random(I16, 16, 16, 5));
}
