//! Bounds each channel, and folds the scalings into the weights.

use super::approximation::{Choice, Target};
use super::calibration::{Calibration, Spread};
use super::pins::Family;
use super::statistics::{extremes, median};
use super::{Fit, Fitted};
use crate::network::{Activation, Affine, LayerId, Operation};
use crate::{Error, Result};

/// Room above a channel's reach. A series stays bounded past ±1, so a stray value does little harm,
/// and room costs it resolution.
const SERIES_MARGIN: f64 = 1.15;
/// For the other methods, which fail at once outside ±1.
const MARGIN: f64 = 1.25;
/// Room for the image's values and the logits.
const OUTER_MARGIN: f64 = 1.5;
/// The largest norm of a folded row of weights. It bounds a channel that the calibration hardly
/// stirred, and how much a row amplifies noise.
const MAX_GAIN: f64 = 32.0;
/// With this many values, a channel adds half of the usual reach to its own.
const FEW_VALUES: f64 = 4.0;
/// The least bound, as a share of the layer's largest, for channels that are always zero.
const MIN_SHARE: f64 = 1e-6;

/// The network with these methods for its activations, as yet with no noise and no check.
pub(super) fn fold(calibration: &Calibration, choices: &[Option<Choice>]) -> Result<Fitted> {
    let mut network = calibration.network.clone();
    let mut fits: Vec<Fit> = Vec::with_capacity(choices.len());
    for (id, layer) in network.layers.iter_mut().enumerate() {
        let folder = Folder {
            calibration,
            earlier: &fits,
            id,
        };
        let fault = |cause: String| Error::Node {
            node: layer.name.clone(),
            cause,
        };
        let own_units = vec![1.0; layer.shape.channels];
        let (method, range, units) = match &mut layer.operation {
            Operation::Input => (None, outer_range(&calibration.images.values), own_units),
            Operation::Activation(activation, affine) => {
                let choice = choices[id].expect("every activation has a choice");
                let is_series = choice.family == Family::Fourier;
                let margin = if is_series { SERIES_MARGIN } else { MARGIN };
                let mut bounds = folder.bounds(affine, 0, margin);
                let (target, units) = share_function(*activation, &mut bounds);
                folder.rescale(affine, &bounds);
                let samples = calibration.spreads[id][0].samples.iter();
                let samples = samples.map(|&(channel, x)| f64::from(x) / bounds[channel as usize]);
                let method = target.fit(choice, &samples.collect::<Vec<_>>());
                let method = method.map_err(|error| fault(error.to_string()))?;
                let range = target.range(&method);
                (Some(method), range, units)
            }
            Operation::Product(left, right) => {
                let mut units = own_units;
                for (side, affine) in [left, right].into_iter().enumerate() {
                    let bounds = folder.bounds(affine, side, MARGIN);
                    folder.rescale(affine, &bounds);
                    units
                        .iter_mut()
                        .zip(bounds)
                        .for_each(|(unit, bound)| *unit *= bound);
                }
                (None, [-1.0, 1.0], units)
            }
            Operation::Output(affine) => {
                folder.rescale(affine, &own_units);
                (None, outer_range(&calibration.logits.concat()), own_units)
            }
        };
        let units: Vec<f32> = units.iter().map(|&unit| unit as f32).collect();
        if units.iter().any(|unit| !unit.is_finite()) {
            return Err(fault(
                "the range of its results is too large for 32-bit floats".into(),
            ));
        }
        fits.push(Fit {
            method,
            range,
            noise: [0.0; 2],
            check_weight: 0.0,
            units,
        });
    }
    Ok(Fitted { network, fits })
}

/// The one function that serves a layer, and each channel's unit. Only a homogeneous activation
/// lets the channels keep bounds of their own.
fn share_function(activation: Activation, bounds: &mut [f64]) -> (Target, Vec<f64>) {
    if let Activation::Relu | Activation::Power(_) = activation {
        let units = bounds.iter().map(|&bound| activation.at(bound));
        return (Target::new(activation, 1.0), units.collect());
    }
    let target = Target::new(activation, extremes(bounds.iter().copied())[1]);
    bounds.fill(target.bound);
    (target, vec![target.unit; bounds.len()])
}

fn outer_range(values: &[f32]) -> [f64; 2] {
    let [low, high] = extremes(values.iter().map(|&x| x.into()));
    let width = if high > low {
        high - low
    } else {
        high.abs().max(1.0)
    };
    let room = (OUTER_MARGIN - 1.0) / 2.0 * width;
    [low - room, high + room]
}

/// Works on one layer, once the earlier ones have their units.
struct Folder<'a> {
    calibration: &'a Calibration<'a>,
    earlier: &'a [Fit],
    id: LayerId,
}

impl Folder<'_> {
    fn bounds(&self, affine: &Affine, side: usize, margin: f64) -> Vec<f64> {
        let Spread { channels, .. } = &self.calibration.spreads[self.id][side];
        let margin = margin * self.calibration.doubt();
        let norms = self.row_norms(affine);
        let pairs = || channels.iter().zip(&norms);
        // A few values say little of a channel, so it borrows from the others, by its row's norm.
        let ratios = pairs()
            .filter(|(_, norm)| **norm > 0.0)
            .map(|(channel, norm)| channel.reach() / norm);
        let usual = median(ratios.collect());
        let bounds = pairs().map(|(channel, norm)| {
            let borrowed = usual * norm / (1.0 + channel.count / FEW_VALUES);
            (margin * (channel.reach() + borrowed)).max(norm / MAX_GAIN)
        });
        let bounds: Vec<f64> = bounds.collect();
        let [_, largest] = extremes(bounds.iter().copied());
        let least = MIN_SHARE * if largest > 0.0 { largest } else { 1.0 };
        bounds.into_iter().map(|bound| bound.max(least)).collect()
    }

    /// For each channel, the largest norm of a row once its sources are in stored units.
    fn row_norms(&self, affine: &Affine) -> Vec<f64> {
        let shape = self.calibration.network.layers[self.id].shape;
        let mut squares = vec![0.0; shape.values()];
        for term in &affine.terms {
            let source = &self.earlier[term.source];
            let square = |row: &[f32]| -> f64 {
                let weights = row.iter().zip(&source.units);
                weights
                    .map(|(&w, &unit)| (f64::from(w) * f64::from(unit) * source.size()).powi(2))
                    .sum()
            };
            for tap in &term.taps {
                let rows: Vec<f64> = tap
                    .weights
                    .chunks_exact(source.units.len())
                    .map(square)
                    .collect();
                for &(position, _) in &tap.pairs {
                    let sums = &mut squares[position as usize * shape.channels..];
                    sums.iter_mut()
                        .zip(&rows)
                        .for_each(|(sum, row)| *sum += row);
                }
            }
        }
        let largest = |c: usize| extremes(squares[c..].iter().step_by(shape.channels).copied())[1];
        (0..shape.channels).map(|c| largest(c).sqrt()).collect()
    }

    /// Makes the map take stored values, and give its results over their bounds.
    fn rescale(&self, affine: &mut Affine, bounds: &[f64]) {
        for term in &mut affine.terms {
            let units = &self.earlier[term.source].units;
            for tap in &mut term.taps {
                for (row, bound) in tap.weights.chunks_exact_mut(units.len()).zip(bounds) {
                    for (weight, &unit) in row.iter_mut().zip(units) {
                        *weight = (f64::from(*weight) * f64::from(unit) / bound) as f32;
                    }
                }
            }
        }
        for (bias, bound) in affine.bias.iter_mut().zip(bounds.iter().cycle()) {
            *bias = (f64::from(*bias) / bound) as f32;
        }
    }
}
