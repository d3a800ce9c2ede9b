//! Crossings between the schemes, and comparisons that go there and back.

use chimera_he::bfv;
use chimera_he::ckks::{Ciphertext, Complex64};
use chimera_he::tfhe_bridge::{
    self, Grid, Hub, HubSecrets, HubSpec, IntegerTable, Route, TfheIntegers, Width,
};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{Builder, Result, Workload, named, slot_errors};

/// The count of 17-bit values.
pub const WIDE: i64 = 1 << 17;
const ALL: usize = HubSpec::MAX_SLOTS;

pub fn all() -> Vec<(String, Builder)> {
    let mut all = vec![
        named("tfhe-to-ckks-1024".into(), || {
            bits_to_ckks(&shallow(1024, 0), true)
        }),
        named("tfhe-to-ckks-1024-deep".into(), || {
            bits_to_ckks(&HubSpec::new(1024), true)
        }),
        named("pack-32768".into(), || {
            bits_to_ckks(&HubSpec::default(), false)
        }),
        named("compare-16".into(), compare),
        named("argmin-16-tournament".into(), argmin),
        named("ckks-to-radix-1024".into(), || {
            crossing(Route::CkksToTfhe, 1024, 1024)
        }),
    ];
    let bridges = [
        ("ckks-to-tfhe", Route::CkksToTfhe, 4096),
        ("tfhe-to-ckks", Route::TfheToCkks, 4096),
        ("bfv-to-tfhe", Route::BfvToTfhe, 4096),
        ("tfhe-to-bfv", Route::TfheToBfv, 4096),
        ("ckks-to-bfv", Route::CkksToBfv, ALL),
        ("bfv-to-ckks", Route::BfvToCkks, ALL),
        ("bfv-to-bfv", Route::BfvLookups, ALL),
    ];
    for (name, route, count) in bridges {
        all.push(named(format!("bridge-{name}"), move || {
            crossing(route, ALL, count)
        }));
    }
    all
}

enum Output {
    Reals(Ciphertext),
    Integers(bfv::Ciphertext),
    Blocks(TfheIntegers),
}

type Step = Box<dyn Fn(&Hub) -> tfhe_bridge::Result<Output>>;

struct Job {
    secrets: HubSecrets,
    hub: Hub,
    key_bytes: usize,
    step: Step,
    expected: Vec<i64>,
    route: Option<&'static str>,
}

impl Job {
    /// `inputs` encrypts, and gives the timed step and what it should yield.
    fn new(
        spec: &HubSpec,
        routes: &[Route],
        inputs: impl FnOnce(&HubSecrets, &Hub) -> Result<(Step, Vec<i64>)>,
    ) -> Result<Self> {
        let parameters = spec.build()?;
        let secrets = HubSecrets::generate(&parameters)?;
        let hub = Hub::new(&parameters, secrets.keys(routes)?)?;
        let (step, expected) = inputs(&secrets, &hub)?;
        Ok(Self {
            key_bytes: parameters.key_bytes(routes)?,
            route: None,
            secrets,
            hub,
            step,
            expected,
        })
    }
}

impl Workload for Job {
    type Output = Output;

    fn run(&self) -> Result<Output> {
        Ok((self.step)(&self.hub)?)
    }

    fn errors(&self, output: &Output) -> Result<Vec<f64>> {
        let expected = self.expected.iter().map(|&m| m as f64);
        let found: Vec<f64> = match output {
            Output::Reals(x) => {
                let expected: Vec<Complex64> = expected.map(Complex64::from).collect();
                return slot_errors(self.secrets.ckks(), [x], &expected);
            }
            Output::Integers(x) => self
                .secrets
                .bfv()
                .decrypt(x)?
                .iter()
                .map(|&m| m as f64)
                .collect(),
            Output::Blocks(x) => self
                .secrets
                .tfhe()
                .decrypt(x)?
                .iter()
                .map(|&m| m as f64)
                .collect(),
        };
        Ok(found.iter().zip(expected).map(|(x, y)| x - y).collect())
    }

    fn figures(&self) -> Vec<(&'static str, f64)> {
        vec![("key_bytes", self.key_bytes as f64)]
    }

    fn route(&self) -> Option<String> {
        self.route.map(String::from)
    }
}

pub fn random(count: usize, below: i64, seed: u64) -> Vec<i64> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(0..below)).collect()
}

fn encrypt(secrets: &HubSecrets, values: &[i64]) -> Result<Ciphertext> {
    Ok(secrets
        .ckks()
        .encrypt(&values.iter().map(|&m| m as f64).collect::<Vec<_>>())?)
}

/// A bit in each slot. If `noisy`, they are the outputs of lookups.
fn bits_to_ckks(spec: &HubSpec, noisy: bool) -> Result<Job> {
    let count = spec.slots;
    Job::new(spec, &[Route::TfheToCkks], |secrets, hub| {
        let (mut bits, slots) = (random(count, 2, 1), Vec::from_iter(0..count));
        let mut x = secrets.tfhe().encrypt(&bits, Width::BOOL)?;
        if noisy {
            x = hub
                .tfhe()?
                .look_up(&IntegerTable::new(0..=1, |bit| 1 - bit)?, &x)?;
            bits.iter_mut().for_each(|bit| *bit = 1 - *bit);
        }
        let step: Step = Box::new(move |hub| hub.tfhe_to_ckks(&x, &slots, 1.0).map(Output::Reals));
        Ok((step, bits))
    })
}

/// As in the peer, the parameters have only the levels that the workload takes.
fn shallow(slots: usize, ckks_levels: usize) -> HubSpec {
    HubSpec {
        ckks_levels,
        ..HubSpec::new(slots)
    }
}

fn compare() -> Result<Job> {
    let job = Job::new(&shallow(16, 0), &[Route::CkksLookups], |secrets, _| {
        let [a, b] = [1, 2].map(|seed| random(16, WIDE, seed));
        let (x, y, grid) = (
            encrypt(secrets, &a)?,
            encrypt(secrets, &b)?,
            Grid::integers(0..=WIDE - 1)?,
        );
        let slots = Vec::from_iter(0..16);
        let step: Step = Box::new(move |hub| hub.compare(&x, &y, &slots, &grid).map(Output::Reals));
        Ok((
            step,
            a.iter().zip(b).map(|(&a, b)| i64::from(a > b)).collect(),
        ))
    })?;
    let route = Some("signs in TFHE, six lookups each, and one way up into CKKS");
    Ok(Job { route, ..job })
}

fn argmin() -> Result<Job> {
    let job = Job::new(&shallow(16, 6), &[Route::CkksLookups], |secrets, _| {
        let values = random(16, WIDE, 1);
        let (x, grid) = (encrypt(secrets, &values)?, Grid::integers(0..=WIDE - 1)?);
        let slots = Vec::from_iter(0..16);
        let index = (0..16)
            .min_by_key(|&j| values[j as usize])
            .ok_or("no values")?;
        let step: Step =
            Box::new(move |hub| Ok(Output::Reals(hub.minimum(&x, &slots, &grid)?.index)));
        Ok((step, vec![index]))
    })?;
    let route = Some("a tournament of four rounds, with signs in TFHE and selection in CKKS");
    Ok(Job { route, ..job })
}

/// `count` unsigned 16-bit integers over one bridge of a hub with so many `slots`, which holds the
/// keys of every route.
fn crossing(route: Route, slots: usize, count: usize) -> Result<Job> {
    Job::new(&HubSpec::new(slots), &Route::ALL, |secrets, _| {
        let (values, slots) = (random(count, 1 << 16, 1), Vec::from_iter(0..count));
        let (grid, reals) = (
            Grid::integers(Width::U16.range())?,
            encrypt(secrets, &values)?,
        );
        let integers = secrets
            .bfv()
            .encrypt(&values.iter().map(|&m| m as u16).collect::<Vec<_>>())?;
        let from_tfhe = matches!(route, Route::TfheToCkks | Route::TfheToBfv);
        let blocks =
            (secrets.tfhe()).encrypt(&values[..count * usize::from(from_tfhe)], Width::U16)?;
        let step: Step = Box::new(move |hub| match route {
            Route::CkksToTfhe => hub.ckks_to_tfhe(&reals, &slots, &grid).map(Output::Blocks),
            Route::TfheToCkks => hub.tfhe_to_ckks(&blocks, &slots, 1.0).map(Output::Reals),
            Route::BfvToTfhe => hub
                .bfv_to_tfhe(&integers, &slots, &grid)
                .map(Output::Blocks),
            Route::TfheToBfv => hub.tfhe_to_bfv(&blocks, &slots).map(Output::Integers),
            Route::CkksToBfv => hub.ckks_to_bfv(&reals, &slots, &grid).map(Output::Integers),
            Route::BfvToCkks => hub.bfv_to_ckks(&integers, &slots, &grid).map(Output::Reals),
            _ => (hub.torus_to_bfv(&hub.bfv_to_torus(&integers, &slots)?)).map(Output::Integers),
        });
        Ok((step, values))
    })
}
