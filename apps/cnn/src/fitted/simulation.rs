//! The fitted network in the clear, with modelled noise.

use chimera_he::ckks::Series;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;

use super::approximation::Target;
use super::pass::Pass;
use super::{Fitted, Method};
use crate::images::Images;
use crate::network::{Activation, LayerId};

/// That of a series on [−1, 1].
const PERIOD: f64 = 2.6;
/// Interpolating between this many points to a turn of the highest frequency errs by 0.01% of that
/// frequency's coefficient.
const POINTS_PER_TURN: usize = 256;

/// What decryption would give.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulation {
    /// Before any softmax.
    pub logits: Vec<f32>,
    /// Above 1 if the image drove a layer out of its range. It is never NaN.
    pub check: f64,
}

impl Simulation {
    /// The class with the largest logit.
    pub fn label(&self) -> usize {
        label(&self.logits)
    }

    /// Whether the logits are not to be trusted.
    pub fn flagged(&self) -> bool {
        self.check > 1.0
    }
}

/// The first of the largest logits.
pub fn label(logits: &[f32]) -> usize {
    let classes = 0..logits.len();
    classes
        .min_by(|&a, &b| logits[b].total_cmp(&logits[a]))
        .unwrap_or(0)
}

/// Turns logits into probabilities.
pub fn softmax(logits: &mut [f32]) {
    let largest = logits[label(logits)];
    let total: f32 = logits.iter().map(|x| (x - largest).exp()).sum();
    (logits.iter_mut()).for_each(|x| *x = (*x - largest).exp() / total);
}

impl Fitted {
    /// Runs one image, of the input's shape. There is noise only if there is a seed.
    pub fn simulate(&self, image: &[f32], seed: Option<u64>) -> Simulation {
        Simulator::new(self).simulate(image, seed)
    }

    /// The same for many, which is faster. Image i has the seed `seed` + i.
    pub fn simulate_all(&self, images: &Images, seed: Option<u64>) -> Vec<Simulation> {
        let simulator = Simulator::new(self);
        let one =
            |i| simulator.simulate(images.get(i), seed.map(|seed| seed.wrapping_add(i as u64)));
        (0..images.len()).into_par_iter().map(one).collect()
    }
}

/// A fitted network with its series tabulated.
pub(super) struct Simulator<'a> {
    fitted: &'a Fitted,
    tables: Vec<Vec<f32>>,
}

impl<'a> Simulator<'a> {
    pub fn new(fitted: &'a Fitted) -> Self {
        let tables = fitted.fits.iter().map(|fit| match &fit.method {
            Some(Method::Fourier(series)) => tabulate(series),
            _ => Vec::new(),
        });
        Self {
            fitted,
            tables: tables.collect(),
        }
    }

    /// Every layer's stored result.
    pub fn results(&self, image: &[f32], seed: Option<u64>) -> Vec<Vec<f32>> {
        let random = seed.map(SmallRng::seed_from_u64);
        Run {
            simulator: self,
            random,
        }
        .run(&self.fitted.network, image)
    }

    pub fn simulate(&self, image: &[f32], seed: Option<u64>) -> Simulation {
        self.fitted.conclude(self.results(image, seed))
    }
}

/// One period, with a power of two of steps and the first point again at the end.
fn tabulate(series: &Series) -> Vec<f32> {
    let steps = (POINTS_PER_TURN * series.degree()).next_power_of_two();
    let point = |i| series.at(PERIOD * i as f64 / steps as f64) as f32;
    (0..=steps).map(point).collect()
}

fn look_up(table: &[f32], values: &mut [f32]) {
    let steps = table.len() - 1;
    let density = steps as f64 / PERIOD;
    // Whole periods, which make the place positive so that a cast rounds it down.
    let offset = (steps << 20) as f64;
    for x in values {
        let place = f64::from(*x) * density + offset;
        let whole = place as i64;
        let (index, part) = (whole as usize & (steps - 1), (place - whole as f64) as f32);
        *x = table[index] + part * (table[index + 1] - table[index]);
    }
}

struct Run<'a> {
    simulator: &'a Simulator<'a>,
    random: Option<SmallRng>,
}

impl Run<'_> {
    fn disturb(&mut self, layer: LayerId, stage: usize, values: &mut [f32]) {
        let Some(random) = &mut self.random else {
            return;
        };
        let deviation = self.simulator.fitted.fits[layer].noise[stage] as f32;
        for x in values {
            let normal: f32 = StandardNormal.sample(random);
            *x += deviation * normal;
        }
    }
}

impl Pass for Run<'_> {
    fn affine(&mut self, layer: LayerId, _side: usize, values: &mut [f32]) {
        self.disturb(layer, 0, values);
    }

    /// The planner chooses a composite polynomial and a table, so those two are models: the error
    /// is that of rounding, and outside ±1 the first explodes and the second wraps round.
    fn activate(&mut self, layer: LayerId, activation: Activation, values: &mut [f32]) {
        let round = |x: f64, error: f64| (x / error).round() * error;
        let mut map =
            |f: &dyn Fn(f64) -> f64| values.iter_mut().for_each(|x| *x = f((*x).into()) as f32);
        match self.simulator.fitted.fits[layer].method {
            Some(Method::Fourier(_)) => look_up(&self.simulator.tables[layer], values),
            Some(Method::Polynomial(ref polynomial)) => map(&|t| polynomial.at(t)),
            Some(Method::Composite { error }) => map(&|t| match t.abs() <= 1.0 {
                true => round(activation.at(t), error),
                false => f64::INFINITY,
            }),
            Some(Method::Tfhe {
                activation,
                bound,
                unit,
                error,
            }) => {
                let target = Target {
                    activation,
                    bound,
                    unit,
                };
                map(&|t| target.at(round((t + 1.0).rem_euclid(2.0) - 1.0, error)));
            }
            None => map(&|t| activation.at(t)),
        }
    }

    fn result(&mut self, layer: LayerId, values: &mut [f32]) {
        self.disturb(layer, 1, values);
    }
}
