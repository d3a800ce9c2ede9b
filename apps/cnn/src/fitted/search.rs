//! Finds the cheapest methods and the coarsest noise that keep the logits close.
//!
//! A trained network is surer of its training images than of new ones, so their labels survive
//! errors that would change others'. Candidates are judged by their logits instead: by the root
//! mean square of the error, over the median lead of the top class.

use rayon::prelude::*;

use super::Fitted;
use super::approximation::Choice;
use super::calibration::Calibration;
use super::folding::fold;
use super::pins::{Family, Pin, activations};
use super::simulation::Simulator;
use super::statistics::median;
use crate::network::{Activation, Network, Operation};
use crate::{Error, Result};

/// The error allowed to the approximations, and to noise.
const TOLERANCE: f64 = 0.01;
const NOISE_TOLERANCE: f64 = 0.015;
/// Where pins rule the tolerance out, how far above the least error to settle.
const COMPROMISE: f64 = 1.25;
/// How many images a candidate is tried on.
const TRIAL_IMAGES: usize = 96;
/// The deviation of noise is 2 to the minus one of these.
const NOISE_BITS: [f64; 2] = [10.0, 24.0];
/// Polynomials are cheaper than bootstraps up to this degree, and this many levels in all.
const SHALLOW_DEGREE: usize = 31;
const SHALLOW_LEVELS: usize = 16;

/// Each layer's choices, from the cheapest. It has none unless it is an activation.
type Ladders = Vec<Vec<Choice>>;

pub(super) struct Search<'a> {
    calibration: &'a Calibration<'a>,
    trial: Vec<usize>,
    exact: Vec<Vec<f32>>,
    lead: f64,
}

impl<'a> Search<'a> {
    pub fn new(calibration: &'a Calibration<'a>) -> Self {
        let images = calibration.images.len();
        let count = images.min(TRIAL_IMAGES);
        let trial: Vec<usize> = (0..count).map(|i| i * images / count).collect();
        let exact = trial
            .iter()
            .map(|&i| calibration.logits[i].clone())
            .collect();
        let lead = median(
            calibration
                .logits
                .iter()
                .map(|logits| lead(logits))
                .collect(),
        );
        Self {
            calibration,
            trial,
            exact,
            lead,
        }
    }

    /// Polynomials if the network can do without bootstraps, and otherwise Fourier series.
    pub fn methods(&self, pins: &[Option<&Pin>]) -> Result<Fitted> {
        let network = self.calibration.network;
        let shallow = ladders(network, pins, Family::Polynomial);
        let fits_levels =
            |rungs: &Vec<usize>| levels(network, &choices(&shallow, rungs)) <= SHALLOW_LEVELS;
        let candidates: Vec<_> = ascent(&shallow)
            .into_iter()
            .take_while(fits_levels)
            .collect();
        if !candidates.is_empty() {
            let (fitted, error) = self.cheapest(&shallow, &candidates)?;
            if error <= TOLERANCE {
                return Ok(fitted);
            }
        }
        let deep = ladders(network, pins, Family::Fourier);
        match self.cheapest(&deep, &ascent(&deep))? {
            (fitted, error) if error.is_finite() => Ok(fitted),
            _ => Err(Error::Usage(
                "the activations' polynomials diverge on the calibration images: \
                 give --activation a higher degree, or fourier"
                    .into(),
            )),
        }
    }

    /// Gives every layer the same noise for its size.
    pub fn set_noise(&self, fitted: &mut Fitted) {
        let quiet = self.logits(fitted, false);
        let [mut bits, most] = NOISE_BITS;
        loop {
            let deviation = (-bits).exp2();
            let last = fitted.fits.len() - 1;
            for (id, fit) in fitted.fits.iter_mut().enumerate() {
                let size = if id == 0 || id == last {
                    fit.size()
                } else {
                    1.0
                };
                fit.noise = [deviation * size; 2];
            }
            let excess = self.distance(&self.logits(fitted, true), &quiet) / NOISE_TOLERANCE;
            if excess <= 1.0 || bits >= most {
                return;
            }
            // Small noise acts in proportion. Large noise may do worse, so steps are short.
            bits = most.min(bits + excess.log2().ceil().min(2.0));
        }
    }

    /// The first candidate that is close enough, by bisection, with its error.
    fn cheapest(&self, ladders: &Ladders, candidates: &[Vec<usize>]) -> Result<(Fitted, f64)> {
        let attempt = |index: usize| -> Result<_> {
            let fitted = fold(self.calibration, &choices(ladders, &candidates[index]))?;
            let error = self.distance(&self.logits(&fitted, false), &self.exact);
            Ok((fitted, error))
        };
        let (mut low, mut high) = (0, candidates.len() - 1);
        let mut best = attempt(high)?;
        let goal = if best.1 <= TOLERANCE {
            TOLERANCE
        } else {
            COMPROMISE * best.1
        };
        while low < high {
            let middle = low.midpoint(high);
            match attempt(middle)? {
                found if found.1 <= goal => (best, high) = (found, middle),
                _ => low = middle + 1,
            }
        }
        Ok(best)
    }

    fn logits(&self, fitted: &Fitted, noisy: bool) -> Vec<Vec<f32>> {
        let simulator = Simulator::new(fitted);
        let one = |&i: &usize| {
            simulator.simulate(self.calibration.images.get(i), noisy.then_some(i as u64))
        };
        self.trial
            .par_iter()
            .map(one)
            .map(|simulation| simulation.logits)
            .collect()
    }

    fn distance(&self, found: &[Vec<f32>], wanted: &[Vec<f32>]) -> f64 {
        let pairs = found.iter().flatten().zip(wanted.iter().flatten());
        let squares: f64 = pairs.map(|(x, y)| f64::from(x - y).powi(2)).sum();
        let distance = (squares / wanted.iter().flatten().count() as f64).sqrt() / self.lead;
        if distance.is_nan() {
            f64::INFINITY
        } else {
            distance
        }
    }
}

/// How far the top class is ahead. A lone logit is compared with zero, and a tie counts as a
/// slight lead.
fn lead(logits: &[f32]) -> f64 {
    let mut sorted: Vec<f64> = logits.iter().map(|&x| x.into()).collect();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let (first, second) = (sorted[0], sorted.get(1).copied().unwrap_or(0.0));
    (first - second)
        .abs()
        .max(1e-3 * first.abs())
        .max(f32::MIN_POSITIVE.into())
}

/// The rung of each layer, in candidates of rising cost. All layers take a rung before any
/// takes the next, since the highest degree sets the ring. Early layers go first, as their errors
/// have the furthest to grow.
fn ascent(ladders: &Ladders) -> Vec<Vec<usize>> {
    let mut rungs = vec![0; ladders.len()];
    let mut candidates = vec![rungs.clone()];
    for rung in 1..ladders.iter().map(Vec::len).max().unwrap_or(0) {
        for id in (0..ladders.len()).filter(|&id| rung < ladders[id].len()) {
            rungs[id] = rung;
            candidates.push(rungs.clone());
        }
    }
    candidates
}

/// `default` is for the activations that are neither pinned nor powers.
fn ladders(network: &Network, pins: &[Option<&Pin>], default: Family) -> Ladders {
    let mut ladders = vec![Vec::new(); pins.len()];
    for (id, activation) in activations(network) {
        let (family, sizes) = match (pins[id].map(|pin| (pin.family, pin.degree)), activation) {
            (Some((family, Some(degree))), _) => (family, vec![degree]),
            (None | Some((Family::Polynomial, None)), Activation::Power(power)) => {
                (Family::Polynomial, vec![power as usize])
            }
            (Some((family, None)), _) => (family, sizes(family)),
            (None, _) => {
                let is_cheap = |&size: &usize| default == Family::Fourier || size <= SHALLOW_DEGREE;
                (
                    default,
                    sizes(default).into_iter().filter(is_cheap).collect(),
                )
            }
        };
        ladders[id] = sizes
            .into_iter()
            .map(|size| Choice { family, size })
            .collect();
    }
    ladders
}

/// Each degree is the highest for its number of levels.
fn sizes(family: Family) -> Vec<usize> {
    match family {
        Family::Polynomial => vec![3, 7, 15, 31, 63, 127],
        Family::Fourier => vec![15, 31, 63, 127],
        Family::Composite | Family::Tfhe => (6..=11).collect(),
    }
}

fn choices(ladders: &Ladders, rungs: &[usize]) -> Vec<Option<Choice>> {
    ladders
        .iter()
        .zip(rungs)
        .map(|(ladder, &rung)| ladder.get(rung).copied())
        .collect()
}

/// The levels of the longest path. Any method but a polynomial is taken to use them all.
fn levels(network: &Network, choices: &[Option<Choice>]) -> usize {
    let mut levels: Vec<usize> = Vec::new();
    for (layer, choice) in network.layers.iter().zip(choices) {
        let (affines, own) = match &layer.operation {
            Operation::Input => (vec![], 0),
            Operation::Activation(_, affine) => match choice {
                Some(Choice {
                    family: Family::Polynomial,
                    size,
                }) => (vec![affine], size.ilog2() as usize + 1),
                _ => (vec![affine], SHALLOW_LEVELS),
            },
            Operation::Product(left, right) => (vec![left, right], 1),
            Operation::Output(affine) => (vec![affine], 0),
        };
        let terms = affines.into_iter().flat_map(|affine| &affine.terms);
        levels.push(own + terms.map(|term| levels[term.source] + 1).max().unwrap_or(0));
    }
    levels.into_iter().max().unwrap_or(0)
}
