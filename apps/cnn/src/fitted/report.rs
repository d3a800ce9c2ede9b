//! How close a fitted network stays to the trained one, layer by layer and in its labels.

use std::fmt;

use rayon::prelude::*;

use super::calibration::check_images;
use super::pass::{Exact, Pass};
use super::simulation::Simulator;
use super::{Fitted, Method, label};
use crate::images::Images;
use crate::network::{Network, Operation};
use crate::{Error, Result};

/// One layer of a [`Report`].
#[derive(Clone, Debug)]
pub struct LayerReport {
    /// That of the model's node.
    pub name: String,
    /// Such as "fourier 31".
    pub method: String,
    /// The root mean square of its results' error, over that of the exact results. It includes
    /// noise, and what earlier layers have passed on.
    pub error: f64,
}

/// A simulation with noise, beside the trained network. Shares are from 0 to 1.
#[derive(Clone, Debug)]
pub struct Report {
    /// One for each of the network's.
    pub layers: Vec<LayerReport>,
    /// How many were run.
    pub images: usize,
    /// The share that have the same label in both.
    pub agreement: f64,
    /// The share that the check flags.
    pub flagged: f64,
    /// The share whose label has changed with no flag.
    pub missed: f64,
    /// The shares that the trained network and the simulation label rightly, if labels were given.
    pub accuracy: Option<[f64; 2]>,
}

/// What one image adds.
struct Comparison {
    /// For each layer, the sums of the squares of the errors and of the exact results.
    squares: Vec<[f64; 2]>,
    /// Exact, and simulated.
    labels: [usize; 2],
    flagged: bool,
}

impl Fitted {
    /// Compares this with the network that it was fitted to.
    pub fn report(
        &self,
        network: &Network,
        images: &Images,
        labels: Option<&[usize]>,
    ) -> Result<Report> {
        check_images(network, images)?;
        if let Some(labels) = labels {
            check_labels(network, images, labels)?;
        }
        let simulator = Simulator::new(self);
        let compare = |i| {
            self.compare(
                Exact.run(network, images.get(i)),
                simulator.results(images.get(i), Some(i as u64)),
            )
        };
        let all: Vec<Comparison> = (0..images.len()).into_par_iter().map(compare).collect();
        let share = |holds: &dyn Fn(usize) -> bool| {
            (0..all.len()).filter(|&i| holds(i)).count() as f64 / all.len() as f64
        };
        let agrees = |i: usize| all[i].labels[0] == all[i].labels[1];
        let layers = self.network.layers.iter().enumerate().map(|(id, layer)| {
            let [errors, exact] =
                [0, 1].map(|k| all.iter().map(|one| one.squares[id][k]).sum::<f64>());
            LayerReport {
                name: layer.name.clone(),
                method: match (&self.fits[id].method, &layer.operation) {
                    (Some(method), _) => method.to_string(),
                    (None, Operation::Input) => "input".into(),
                    (None, Operation::Product(..)) => "product".into(),
                    (None, _) => "linear".into(),
                },
                error: if exact > 0.0 {
                    (errors / exact).sqrt()
                } else {
                    0.0
                },
            }
        });
        Ok(Report {
            layers: layers.collect(),
            images: images.len(),
            agreement: share(&agrees),
            flagged: share(&|i| all[i].flagged),
            missed: share(&|i| !agrees(i) && !all[i].flagged),
            accuracy: labels
                .map(|labels| [0, 1].map(|k| share(&|i| all[i].labels[k] == labels[i]))),
        })
    }

    fn compare(&self, exact: Vec<Vec<f32>>, stored: Vec<Vec<f32>>) -> Comparison {
        let layers = exact.iter().zip(&stored).zip(&self.fits);
        let squares = layers.map(|((exact, stored), fit)| {
            let values = exact.iter().zip(stored).zip(fit.units.iter().cycle());
            values.fold([0.0; 2], |[errors, sizes], ((&y, x), unit)| {
                [
                    errors + f64::from(x * unit - y).powi(2),
                    sizes + f64::from(y).powi(2),
                ]
            })
        });
        let squares = squares.collect();
        let simulation = self.conclude(stored);
        Comparison {
            squares,
            labels: [
                exact.last().map_or(0, |logits| label(logits)),
                simulation.label(),
            ],
            flagged: simulation.flagged(),
        }
    }
}

fn check_labels(network: &Network, images: &Images, labels: &[usize]) -> Result<()> {
    let classes = network
        .layers
        .last()
        .map_or(0, |output| output.shape.values());
    if labels.len() != images.len() {
        let (labels, images) = (labels.len(), images.len());
        return Err(Error::Usage(format!(
            "there are {labels} labels for {images} images"
        )));
    }
    match labels.iter().position(|&label| label >= classes) {
        Some(i) => Err(Error::Usage(format!(
            "image {i} has label {}, and the model has {classes} classes",
            labels[i]
        ))),
        None => Ok(()),
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fourier(series) => write!(f, "fourier {}", series.degree()),
            Self::Polynomial(polynomial) => write!(f, "polynomial {}", polynomial.degree()),
            Self::Composite { error } => write!(f, "composite 2^{:.0}", error.log2()),
            Self::Tfhe { error, .. } => write!(f, "tfhe 2^{:.0}", error.log2()),
        }
    }
}

/// The summary, on one line.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (agreement, flagged) = (100.0 * self.agreement, 100.0 * self.flagged);
        write!(
            f,
            "{} images: {agreement:.2}% keep their label, {flagged:.2}% are flagged",
            self.images
        )?;
        if let Some([exact, simulated]) = self.accuracy.map(|shares| shares.map(|x| 100.0 * x)) {
            write!(
                f,
                "; {simulated:.2}% are right, and {exact:.2}% in the clear"
            )?;
        }
        Ok(())
    }
}
