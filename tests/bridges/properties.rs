//! Laws that every bridge keeps. Each slot is a seeded case, so one crossing tries dozens.

use chimera_he::tfhe_bridge::tfhe::{self, FheUint8};
use chimera_he::tfhe_bridge::{Grid, TfheIntegers, Width};

use crate::support::Scheme::{Bfv, Ckks, Tfhe};
use crate::support::{Carried, I16, Job, SLOTS, SMALL, Scheme, U16, assert_close, first};

const BRIDGES: [[Scheme; 2]; 6] = [
    [Ckks, Tfhe],
    [Tfhe, Ckks],
    [Bfv, Tfhe],
    [Tfhe, Bfv],
    [Ckks, Bfv],
    [Bfv, Ckks],
];

#[test]
fn every_round_trip_is_the_identity_on_any_slots() {
    let cases = [
        (-4..=3, 1),
        (0..=1, 3),
        (0..=255, 17),
        (-300..=300, 64),
        (-9..=100, 33),
        (0..=15, 5),
    ];
    for (seed, ([from, to], (range, count))) in BRIDGES.into_iter().zip(cases).enumerate() {
        SMALL.travel(
            &[from, to, from],
            &Job::random(range, count, SLOTS, seed as u64),
        );
    }
}

#[test]
fn unsigned_sixteen_bits_go_round_the_triangle() {
    SMALL.travel(&[Ckks, Bfv, Tfhe, Ckks], &Job::random(U16, 8, SLOTS, 1));
}

#[test]
fn signed_sixteen_bits_go_round_it_the_other_way() {
    SMALL.travel(&[Ckks, Tfhe, Bfv, Ckks], &Job::random(I16, 8, SLOTS, 2));
}

#[test]
fn the_ends_of_both_sixteen_bit_ranges_leave_bfv() {
    SMALL.travel(&[Bfv, Tfhe], &Job::random(I16, SLOTS, SLOTS, 3));
    SMALL.travel(&[Bfv, Ckks], &Job::random(U16, SLOTS, SLOTS, 4));
    // The widest grid that needs no correction, away from zero.
    SMALL.travel(&[Bfv, Ckks], &Job::random(26214..=65535, 40, SLOTS, 5));
}

/// x·y + z, slot by slot.
fn mul_add(operands: [&Carried; 3]) -> Carried {
    let hub = &SMALL.hub;
    match operands {
        [Carried::Ckks(x), Carried::Ckks(y), Carried::Ckks(z)] => {
            Carried::Ckks(hub.ckks().add(&hub.ckks().mul(x, y).unwrap(), z).unwrap())
        }
        [Carried::Bfv(x), Carried::Bfv(y), Carried::Bfv(z)] => {
            Carried::Bfv(hub.bfv().add(&hub.bfv().mul(x, y).unwrap(), z).unwrap())
        }
        [Carried::Tfhe(x), Carried::Tfhe(y), Carried::Tfhe(z)] => {
            let bridge = hub.tfhe().unwrap();
            tfhe::set_server_key(bridge.server_key());
            let [x, y, z]: [Vec<FheUint8>; 3] = [x, y, z].map(|x| x.to_fhe(bridge).unwrap());
            let results: Vec<_> = (0..x.len()).map(|i| &x[i] * &y[i] + &z[i]).collect();
            Carried::Tfhe(TfheIntegers::from_fhe(bridge, &results).unwrap())
        }
        _ => panic!("operands share a scheme"),
    }
}

/// The two values from `start` on, moved to the front.
fn pair(x: &Carried, start: usize) -> Carried {
    match x {
        Carried::Ckks(x) => Carried::Ckks(SMALL.hub.ckks().rotate(x, start as isize).unwrap()),
        Carried::Bfv(x) => Carried::Bfv(SMALL.hub.bfv().rotate_rows(x, start as isize).unwrap()),
        Carried::Tfhe(x) => Carried::Tfhe(TfheIntegers::select(x, &[start, start + 1]).unwrap()),
    }
}

fn front(x: &Carried) -> Vec<i64> {
    let secrets = &SMALL.secrets;
    match x {
        Carried::Ckks(x) => SMALL.raw(x)[..2].iter().map(|x| x.round() as i64).collect(),
        Carried::Bfv(x) => secrets.bfv().decrypt_signed(x).unwrap()[..2].to_vec(),
        Carried::Tfhe(x) => secrets.tfhe().decrypt(x).unwrap(),
    }
}

#[test]
fn sums_and_products_commute_with_each_bridge() {
    for (seed, [from, to]) in BRIDGES.into_iter().enumerate() {
        let drawn = Job::random(0..=15, 10, SLOTS, seed as u64).values;
        let (a, b) = ([15, drawn[8]], [15, drawn[9]]);
        let job = Job {
            grid: Grid::integers(0..=255).unwrap(),
            slots: first(6),
            values: Vec::new(),
        };
        // One crossing carries a·b + a, computed before it, and then a and b.
        let operands = [[a, a, b], [b, [1; 2], [1; 2]], [a, [0; 2], [0; 2]]];
        let operands = operands.map(|parts| SMALL.encrypt(from, &job.with_values(parts.concat())));
        let crossed = SMALL.cross(&mul_add(operands.each_ref()), to, &job);
        let [before, x, y] = [0, 2, 4].map(|start| pair(&crossed, start));
        let expected = [0, 1].map(|i| a[i] * b[i] + a[i]);
        assert_eq!(front(&before), expected, "{from:?} to {to:?}");
        assert_eq!(
            front(&mul_add([&x, &y, &x])),
            expected,
            "{from:?} to {to:?}"
        );
    }
}

#[test]
fn arrivals_take_their_multiplications_and_leave_again() {
    let (hub, job) = (&SMALL.hub, Job::random(-1..=1, 9, SLOTS, 5));
    let squares = job.with_values(job.values.iter().map(|m| m * m));
    let Carried::Bfv(x) = SMALL.travel(&[Tfhe, Bfv], &job) else {
        panic!()
    };
    let x = (0..4).fold(x, |x, _| hub.bfv().mul(&x, &x).unwrap());
    let Carried::Ckks(y) = SMALL.cross(&Carried::Bfv(x), Ckks, &job) else {
        panic!()
    };
    let y = (0..8).fold(y, |y, _| hub.ckks().mul(&y, &y).unwrap());
    SMALL.check(&SMALL.cross(&Carried::Ckks(y), Tfhe, &job), &squares);
}

#[test]
fn a_real_rounds_to_its_step_and_on_a_boundary_to_one_of_its_neighbours() {
    let (hub, step) = (&SMALL.hub, 1.0 / 16.0);
    let grid = Grid::new(-8.0..=7.9, step).unwrap();
    // Every block changes across the first of these boundaries.
    let boundaries = [-0.5, 63.5, -64.5, 15.5, 3.5, -127.5, 125.5, 0.5];
    let offsets = [0.0, 0.0, 1e-3, -0.01, Grid::DOUBT, -Grid::DOUBT, 0.3, -0.45];
    let counts: Vec<f64> = (boundaries.iter())
        .flat_map(|at| offsets.map(|by| at + by))
        .collect();
    let x = SMALL.reals(&counts.iter().map(|count| count * step).collect::<Vec<_>>());

    let blocks = hub.ckks_to_tfhe(&x, &first(SLOTS), &grid).unwrap();
    let in_tfhe = SMALL.secrets.tfhe().decrypt(&blocks).unwrap();
    let in_bfv = hub.ckks_to_bfv(&x, &first(SLOTS), &grid).unwrap();
    for found in [
        &in_tfhe,
        &SMALL.secrets.bfv().decrypt_signed(&in_bfv).unwrap(),
    ] {
        for (j, (&found, count)) in found.iter().zip(&counts).enumerate() {
            if offsets[j % offsets.len()].abs() < Grid::DOUBT {
                assert!((found as f64 - count).abs() < 0.52, "{count} gave {found}");
            } else {
                assert_eq!(found as f64, count.round(), "{count}");
            }
        }
    }
    let back = hub.tfhe_to_ckks(&blocks, &first(SLOTS), step).unwrap();
    let expected: Vec<f64> = in_tfhe.iter().map(|&k| k as f64 * step).collect();
    assert_close(&SMALL.raw(&back), &expected, step / 2048.0);
}

#[test]
fn the_largest_values_arrive_exactly_at_a_fine_step() {
    let (values, step) = ([65535, 60000, 1], 1.0 / 65536.0);
    let x = SMALL.secrets.tfhe().encrypt(&values, Width::U16).unwrap();
    let found = SMALL.raw(&SMALL.hub.tfhe_to_ckks(&x, &first(3), step).unwrap());
    let mut expected = values.map(|m| m as f64 * step).to_vec();
    expected.resize(found.len(), 0.0);
    assert_close(&found, &expected, step / 8.0);
}
