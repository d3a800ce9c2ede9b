//! The range check: one number that is above 1 when an image has driven a layer out of its range.

use rayon::prelude::*;

use super::calibration::Calibration;
use super::simulation::Simulator;
use super::statistics::highest;
use super::{Fit, Fitted, Simulation};

/// The share of the calibration images that may lie above the threshold, before the margin.
const OUTLIERS: f64 = 0.002;
/// Layer k counts for 1/k, down to one over this. Early layers show an outsized image best, since
/// what they clip never reaches the later ones.
const EARLY_LAYERS: usize = 8;
/// The least typical size of a stored value, in deviations of its noise, that counts as a signal.
const MIN_SIGNAL: f64 = 16.0;

impl Fit {
    fn energy(&self, stored: &[f32]) -> f64 {
        let squares = stored.iter().map(|&x| f64::from(x).powi(2));
        match self.check_power() {
            2 => squares.sum(),
            _ => squares.map(|square| square * square).sum(),
        }
    }
}

impl Fitted {
    /// From every layer's stored result.
    pub(super) fn conclude(&self, mut results: Vec<Vec<f32>>) -> Simulation {
        let checked = self
            .fits
            .iter()
            .zip(&results)
            .filter(|(fit, _)| fit.check_weight > 0.0);
        let check: f64 = checked
            .map(|(fit, stored)| fit.check_weight * fit.energy(stored))
            .sum();
        Simulation {
            logits: results.pop().unwrap_or_default(),
            check: if check.is_nan() { f64::INFINITY } else { check },
        }
    }

    /// Weights each hidden layer by the most energy that the calibration gives it, and then all
    /// of them so that the calibration just passes.
    pub(super) fn calibrate_check(&mut self, calibration: &Calibration) {
        let simulator = Simulator::new(self);
        let of_image = |index: usize| -> Vec<f64> {
            let results = simulator.results(calibration.images.get(index), Some(index as u64));
            self.fits
                .iter()
                .zip(&results)
                .map(|(fit, stored)| fit.energy(stored))
                .collect()
        };
        let energies: Vec<_> = (0..calibration.images.len())
            .into_par_iter()
            .map(of_image)
            .collect();
        let mut weights = vec![0.0; self.fits.len()];
        for id in 1..weights.len() - 1 {
            let (fit, count) = (&self.fits[id], self.network.layers[id].shape.values());
            let faint = fit.energy(&[(MIN_SIGNAL * fit.noise[1]) as f32]) * count as f64;
            let most = highest(energies.iter().map(|image| image[id]).collect(), OUTLIERS);
            weights[id] = 1.0 / id.min(EARLY_LAYERS) as f64 / most.max(faint);
        }
        let total = |image: &Vec<f64>| image.iter().zip(&weights).map(|(e, w)| e * w).sum();
        let threshold = highest(energies.iter().map(total).collect(), OUTLIERS).max(1.0);
        for (fit, weight) in self.fits.iter_mut().zip(weights) {
            fit.check_weight = weight / threshold / calibration.doubt().powi(4);
        }
    }
}
