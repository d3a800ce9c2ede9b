//! Both parties, and one type for a vector in any scheme.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use chimera_he::tfhe_bridge::tfhe::{ClientKey, ConfigBuilder};
pub use chimera_he::tfhe_bridge::{Carried, Scheme};
use chimera_he::tfhe_bridge::{Grid, Hub, HubSecrets, HubSpec, Route, TfheSecretKey};
use chimera_he::{bfv, ckks};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub const SLOTS: usize = 64;
pub const T: i64 = 65537;
pub const U16: RangeInclusive<i64> = 0..=65535;
pub const I16: RangeInclusive<i64> = -32768..=32767;

/// A user's own key, which every hub here is linked to.
pub static CLIENT_KEY: LazyLock<ClientKey> =
    LazyLock::new(|| ClientKey::generate(ConfigBuilder::default()));
/// Few slots make each crossing quick. The ring, the levels and the security are the default's.
pub static SMALL: LazyLock<Parties> =
    LazyLock::new(|| Parties::new(&HubSpec::new(SLOTS), &Route::ALL));

pub struct Parties {
    pub secrets: HubSecrets,
    pub hub: Hub,
}

impl Parties {
    pub fn new(spec: &HubSpec, routes: &[Route]) -> Self {
        let parameters = spec.build().unwrap();
        let ckks = ckks::SecretKey::generate(parameters.ckks()).unwrap();
        let secrets =
            HubSecrets::new(&parameters, ckks, TfheSecretKey::link(&CLIENT_KEY).unwrap()).unwrap();
        let hub = Hub::new(&parameters, secrets.keys(routes).unwrap()).unwrap();
        Self { secrets, hub }
    }

    pub fn reals(&self, values: &[f64]) -> ckks::Ciphertext {
        self.secrets.ckks().encrypt(values).unwrap()
    }

    pub fn integers(&self, values: &[i64]) -> bfv::Ciphertext {
        let t = self.hub.parameters().bfv().plaintext_modulus() as i64;
        let residues: Vec<u64> = values.iter().map(|m| m.rem_euclid(t) as u64).collect();
        self.secrets.bfv().encrypt(&residues).unwrap()
    }

    /// Every slot of the ring, with its noise.
    pub fn raw(&self, x: &ckks::Ciphertext) -> Vec<f64> {
        let slots = self.secrets.ckks().decrypt_raw(x).unwrap();
        slots.iter().map(|slot| slot.re).collect()
    }

    /// `values` in `slots`. Other slots hold something else, which no result may show.
    pub fn encrypt(&self, scheme: Scheme, job: &Job) -> Carried {
        let mut all = vec![12345; self.hub.parameters().slots()];
        (job.slots.iter().zip(&job.values)).for_each(|(&slot, &value)| all[slot] = value);
        match scheme {
            Scheme::Ckks => {
                Carried::Ckks(self.reals(&all.iter().map(|&m| m as f64).collect::<Vec<_>>()))
            }
            Scheme::Bfv => Carried::Bfv(self.integers(&all)),
            Scheme::Tfhe => {
                let width = job.grid.width().unwrap();
                Carried::Tfhe(self.secrets.tfhe().encrypt(&job.values, width).unwrap())
            }
        }
    }

    /// Crosses one bridge, and checks the room that the result has.
    pub fn cross(&self, x: &Carried, to: Scheme, Job { slots, grid, .. }: &Job) -> Carried {
        let hub = &self.hub;
        let result = match (x, to) {
            (Carried::Ckks(x), Scheme::Tfhe) => hub.ckks_to_tfhe(x, slots, grid).map(Carried::Tfhe),
            (Carried::Ckks(x), Scheme::Bfv) => hub.ckks_to_bfv(x, slots, grid).map(Carried::Bfv),
            (Carried::Bfv(x), Scheme::Tfhe) => hub.bfv_to_tfhe(x, slots, grid).map(Carried::Tfhe),
            (Carried::Bfv(x), Scheme::Ckks) => hub.bfv_to_ckks(x, slots, grid).map(Carried::Ckks),
            (Carried::Tfhe(x), Scheme::Ckks) => hub.tfhe_to_ckks(x, slots, 1.0).map(Carried::Ckks),
            (Carried::Tfhe(x), Scheme::Bfv) => hub.tfhe_to_bfv(x, slots).map(Carried::Bfv),
            _ => panic!("a bridge joins two schemes"),
        };
        let result = result.unwrap();
        match &result {
            Carried::Ckks(x) => assert!(x.level() >= 8 + hub.parameters().departure_level()),
            Carried::Bfv(x) => assert!(x.multiplications_left() >= 4),
            Carried::Tfhe(x) => assert_eq!(x.width(), grid.width().unwrap()),
        }
        result
    }

    /// Encrypts in the first scheme, crosses to each of the others, and checks every stop.
    #[track_caller]
    pub fn travel(&self, path: &[Scheme], job: &Job) -> Carried {
        path[1..].iter().fold(self.encrypt(path[0], job), |x, &to| {
            let y = self.cross(&x, to, job);
            self.check(&y, job);
            y
        })
    }

    /// The job's values are in its slots, and every other slot is zero.
    #[track_caller]
    pub fn check(&self, x: &Carried, job: &Job) {
        let mut expected = vec![0; self.hub.parameters().ckks().slots()];
        (job.slots.iter().zip(&job.values)).for_each(|(&slot, &value)| expected[slot] = value);
        match x {
            Carried::Tfhe(x) => assert_eq!(self.secrets.tfhe().decrypt(x).unwrap(), job.values),
            Carried::Bfv(x) => {
                let t = self.hub.parameters().bfv().plaintext_modulus() as i64;
                let found = self.secrets.bfv().decrypt_signed(x).unwrap();
                assert_eq!(found.len(), self.hub.parameters().slots());
                for (slot, (found, expected)) in found.iter().zip(expected).enumerate() {
                    assert_eq!((found - expected) % t, 0, "slot {slot} of {:?}", job.grid);
                }
            }
            Carried::Ckks(x) => {
                let expected: Vec<f64> = expected.iter().map(|&m| m as f64).collect();
                assert_close(&self.raw(x), &expected, stated_error(&job.grid));
            }
        }
    }
}

/// The usual error that docs/bridges.md states for an integer that arrives in CKKS.
pub fn stated_error(grid: &Grid) -> f64 {
    f64::from(2 * grid.width().unwrap().blocks() as i32 - 19).exp2()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert!(found.len() >= expected.len());
    for (slot, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance,
            "slot {slot}: {found}, not {expected}"
        );
    }
}

/// Integers on a grid, and the slots that they are in.
#[derive(Clone)]
pub struct Job {
    pub grid: Grid,
    pub slots: Vec<usize>,
    pub values: Vec<i64>,
}

impl Job {
    /// The ends of the range and their neighbours, its middle, and then random values, in `count`
    /// random slots out of `all`.
    pub fn random(range: RangeInclusive<i64>, count: usize, all: usize, seed: u64) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        let (start, end) = (*range.start(), *range.end());
        let middle = (start + end).div_euclid(2);
        let edges = [end, start, end - 1, start + 1, middle, middle + 1];
        let slots = rand::seq::index::sample(&mut random, all, count).into_vec();
        let others = std::iter::repeat_with(|| random.random_range(range.clone()));
        Self {
            values: edges.into_iter().chain(others).take(count).collect(),
            grid: Grid::integers(range.clone()).unwrap(),
            slots,
        }
    }

    pub fn with_values(&self, values: impl IntoIterator<Item = i64>) -> Self {
        Self {
            values: values.into_iter().collect(),
            ..self.clone()
        }
    }
}

pub fn first(count: usize) -> Vec<usize> {
    (0..count).collect()
}
