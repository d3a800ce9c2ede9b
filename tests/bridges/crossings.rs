//! Bridges as data: each with only the keys that it names, within the error that it states.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use chimera_he::ckks::{self, Bits, Bootstrap, BootstrapSpec};
use chimera_he::tfhe_bridge::Scheme::{Bfv, Ckks, Tfhe};
use chimera_he::tfhe_bridge::{
    BridgeKey, Carried, Crossing, Error, Hub, HubKeys, HubParameters, HubSecrets, HubSpec, Scheme,
    Width,
};
use chimera_he::{bfv, torus};

use crate::support::{I16, T, assert_close};

const SLOTS: usize = 16;
const FROM_STEP: f64 = 0.25;
const TO_STEP: f64 = 0.5;

static SHALLOW: LazyLock<Client> = LazyLock::new(|| Client::new(shallow().build().unwrap()));

fn shallow() -> HubSpec {
    HubSpec {
        ckks_levels: 0,
        bfv_multiplications: 0,
        ..HubSpec::new(SLOTS)
    }
}

fn integers(from: Scheme, to: Scheme, range: RangeInclusive<i64>) -> Crossing {
    let ((least, most), from_step, to_step) = (range.into_inner(), FROM_STEP, TO_STEP);
    Crossing::Integers {
        from,
        to,
        least,
        most,
        from_step,
        to_step,
    }
}

fn sign(to: Scheme, bound: f64, bits: f64) -> Crossing {
    let gap = bound / bits.exp2();
    Crossing::Sign { to, bound, gap }
}

struct Client {
    parameters: HubParameters,
    secrets: HubSecrets,
    bridge: BridgeKey,
}

impl Client {
    fn new(parameters: HubParameters) -> Self {
        let secrets = HubSecrets::generate(&parameters).unwrap();
        let bridge = secrets.tfhe().bridge_key(secrets.ckks()).unwrap();
        Self {
            parameters,
            secrets,
            bridge,
        }
    }

    /// A server with the keys of these crossings, and no others.
    fn hub(&self, crossings: &[Crossing], count: usize) -> Hub {
        let needs = crossings
            .iter()
            .map(|crossing| self.parameters.needs(crossing, count).unwrap());
        let plan = needs.fold(ckks::KeyPlan::default(), |all, needs| {
            all.with_all(&needs.keys)
        });
        let tfhe = crossings
            .iter()
            .any(|c| c.source() == Tfhe || c.target() == Tfhe);
        let keys = HubKeys {
            evaluation: self.secrets.ckks().evaluation_keys(&plan).unwrap(),
            bridge: tfhe.then(|| self.bridge.clone()),
        };
        Hub::new(&self.parameters, keys).unwrap()
    }

    /// Copies of the values fill all the ring's slots.
    fn reals(&self, values: impl Iterator<Item = f64> + Clone) -> Carried {
        let all: Vec<f64> = values.cycle().take(HubSpec::MAX_SLOTS).collect();
        Carried::Ckks(self.secrets.ckks().encrypt(&all).unwrap())
    }

    /// An input at the edges of what the crossing takes, and the integers that it should give.
    fn input(&self, crossing: &Crossing, count: usize) -> (Carried, Vec<i64>) {
        let (from, least, most) = match *crossing {
            Crossing::Sign { bound, gap, .. } => {
                let values = [gap, -gap, bound, -bound, -bound / 3.0].into_iter();
                let bits = values.clone().cycle().map(|x| i64::from(x > 0.0));
                return (self.reals(values), bits.take(count).collect());
            }
            Crossing::Integers {
                from, least, most, ..
            } => (from, least, most),
        };
        let edges = [most, least, most - 1, least + 1, least.midpoint(most)].into_iter();
        let all: Vec<i64> = edges.clone().cycle().take(SLOTS).collect();
        let x = match from {
            Ckks => {
                let off = [0.35, -0.35, -0.35, 0.35, 0.0];
                self.reals(edges.zip(off).map(|(k, off)| (k as f64 + off) * FROM_STEP))
            }
            Bfv => Carried::Bfv(self.secrets.bfv().encrypt(&all).unwrap()),
            Tfhe => {
                Carried::Tfhe((self.secrets.tfhe().encrypt(&all[..count], Width::I16)).unwrap())
            }
        };
        let kept = if (from, crossing.target()) == (Bfv, Bfv) {
            SLOTS
        } else {
            count
        };
        (x, all[..kept].to_vec())
    }

    /// Carries out each crossing on one server, and gives that.
    fn check(&self, crossings: &[Crossing], count: usize) -> Hub {
        let hub = self.hub(crossings, count);
        for crossing in crossings {
            let (x, mut expected) = self.input(crossing, count);
            hub.prepare(crossing, count).unwrap();
            let y = hub.cross(crossing, &x, count).unwrap();
            assert_eq!(y.scheme(), crossing.target());
            let traced = match &x {
                Carried::Bfv(x) => Some(x.traced()),
                _ => None,
            };
            let stand_in = (self.parameters.rehearse(crossing, count, traced.as_ref())).unwrap();
            assert_eq!(stand_in.is_some(), y.scheme() == Bfv);
            expected.resize(SLOTS, 0);
            match y {
                Carried::Ckks(y) => self.check_reals(crossing, &y, &expected),
                Carried::Bfv(y) => {
                    let residues: Vec<u64> =
                        expected.iter().map(|m| m.rem_euclid(T) as u64).collect();
                    assert_eq!(self.secrets.bfv().decrypt(&y).unwrap(), residues);
                    assert_eq!(stand_in.unwrap().budget(), y.budget());
                }
                Carried::Tfhe(y) => {
                    let (least, most) = (expected[..count].iter().min(), expected.iter().max());
                    assert_eq!(
                        y.width(),
                        Width::covering(*least.unwrap()..=*most.unwrap()).unwrap()
                    );
                    assert_eq!(self.secrets.tfhe().decrypt(&y).unwrap(), expected[..count]);
                }
            }
        }
        hub
    }

    fn check_reals(&self, crossing: &Crossing, y: &ckks::Ciphertext, period: &[i64]) {
        let step = if matches!(crossing, Crossing::Sign { .. }) {
            1.0
        } else {
            TO_STEP
        };
        let (parameters, level) = (self.parameters.ckks(), self.parameters.arrival_level());
        let rounding =
            parameters.slot_noise(torus::noise::rounding(parameters.ring().degree()), level);
        let deviation = crossing.deviation() * step + rounding;
        let slots = self.secrets.ckks().decrypt_raw(y).unwrap();
        let expected = period.iter().cycle().map(|&k| k as f64 * step);
        let expected: Vec<f64> = expected.take(slots.len()).collect();
        let reals: Vec<f64> = slots.iter().map(|slot| slot.re).collect();
        assert_close(&reals, &expected, 26.0 * deviation);
        let imaginary: f64 = slots.iter().map(|slot| slot.im.powi(2)).sum();
        assert!((imaginary / slots.len() as f64).sqrt() < deviation);
        assert_eq!(y.level(), level);
    }
}

#[test]
fn signs_into_tfhe_are_right_at_the_gap_and_at_the_bound() {
    SHALLOW.check(&[sign(Tfhe, 1.0, 18.0), sign(Tfhe, 1000.0, 20.0)], 5);
}

#[test]
fn signs_into_ckks_are_right_beyond_the_gap_and_clean_within_it() {
    let (fine, coarse) = (sign(Ckks, 1.0, 18.0), sign(Ckks, 9.0, 0.0));
    SHALLOW.parameters.needs(&sign(Ckks, 1e3, 23.5), 1).unwrap();
    let hub = SHALLOW.check(&[fine], 13);
    let x = SHALLOW.reals((0..SLOTS).map(|i| (i as f64 - 8.0) / 64.0));
    let Carried::Ckks(y) = hub.cross(&coarse, &x, SLOTS).unwrap() else {
        panic!("the target is CKKS");
    };
    let slots = SHALLOW.secrets.ckks().decrypt_raw(&y).unwrap();
    let bits = slots[..SLOTS].iter().map(|slot| i64::from(slot.re > 0.5));
    SHALLOW.check_reals(&coarse, &y, &bits.collect::<Vec<_>>());
}

#[test]
fn integers_reach_tfhe() {
    SHALLOW.check(
        &[integers(Ckks, Tfhe, 0..=5), integers(Bfv, Tfhe, -2..=1)],
        7,
    );
}

#[test]
fn integers_reach_ckks() {
    SHALLOW.check(
        &[integers(Ckks, Ckks, -8..=7), integers(Bfv, Ckks, 0..=3)],
        7,
    );
    SHALLOW.check(
        &[
            integers(Tfhe, Ckks, 0..=1),
            integers(Tfhe, Ckks, -2000..=2047),
        ],
        2,
    );
}

#[test]
fn integers_reach_bfv() {
    let crossings = [(Ckks, I16), (Bfv, I16), (Tfhe, 0..=1)];
    SHALLOW.check(
        &crossings.map(|(from, range)| integers(from, Bfv, range)),
        5,
    );
}

#[test]
fn larger_scales_and_further_bootstraps_fit() {
    let spec = HubSpec {
        ckks_levels: 1,
        ..shallow()
    };
    let refresh = BootstrapSpec::refresh(100.0, Bits(12)).with_slots(SLOTS);
    let parameters = spec.build_for(&[50.0; 9], 30.0, &[&refresh]).unwrap();
    let ckks = parameters.ckks();
    Bootstrap::new(ckks, &refresh).unwrap();
    assert!((0..=ckks.levels()).all(|level| ckks.scale(level).log2() > 49.0));
    assert!(ckks.capacity(0).log2() >= 30.0);
    assert_eq!(spec.departure_level(), parameters.departure_level());
    assert_eq!(spec.arrival_level(), parameters.arrival_level());
    Client::new(parameters).check(&[sign(Ckks, 1e-6, 3.0)], 5);
}

#[test]
fn what_cannot_cross_is_refused_before_any_work() {
    let (parameters, bytes) = (&SHALLOW.parameters, integers(Bfv, Ckks, 0..=255));
    let checked = |crossing: Crossing| crossing.check().unwrap_err();
    assert!(matches!(
        checked(integers(Tfhe, Tfhe, 0..=1)),
        Error::UnsupportedCrossing { .. }
    ));
    assert!(matches!(
        checked(integers(Ckks, Tfhe, 0..=1 << 16)),
        Error::RangeTooWide { .. }
    ));
    assert!(matches!(
        checked(sign(Tfhe, 1.0, 21.0)),
        Error::GapTooSmall { .. }
    ));
    assert!(matches!(
        checked(sign(Ckks, 1.0, f64::NAN)),
        Error::GapTooSmall { .. }
    ));
    assert!(matches!(
        checked(sign(Ckks, -1.0, 4.0)),
        Error::InvalidBound { .. }
    ));

    let needs = |crossing: &Crossing, count| parameters.needs(crossing, count).unwrap_err();
    assert!(matches!(
        needs(&sign(Ckks, 0.01, 18.0), 1),
        Error::TooNoisy { .. }
    ));
    assert!(matches!(needs(&bytes, 0), Error::NoSlots));
    assert!(matches!(
        needs(&bytes, usize::MAX),
        Error::SlotOutOfRange { .. }
    ));

    let tracer = bfv::Evaluator::traced(parameters.bfv());
    let spent = (tracer.switch_modulus(&tracer.input(bfv::Encoding::Slots), 40.0)).unwrap();
    let rehearsed = parameters.rehearse(&bytes, SLOTS, Some(&spent));
    assert!(matches!(
        rehearsed,
        Err(Error::Bfv(bfv::Error::NoiseBudget { .. }))
    ));
    assert!(SHALLOW.hub(&[], 1).prepare(&bytes, 1).is_err());

    let without = HubSpec {
        uses_bfv: false,
        ..shallow()
    }
    .build()
    .unwrap();
    assert!(
        without.needs(&bytes, 1).is_err() && without.needs(&integers(Ckks, Bfv, 0..=1), 1).is_err()
    );
    without.needs(&sign(Ckks, 1.0, 8.0), 1).unwrap();
}
