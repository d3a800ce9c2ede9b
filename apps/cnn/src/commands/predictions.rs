//! The result in the clear. A flagged image has no class: its logits are NaN, or its label is −1.

use std::path::Path;

use chimera_apps_common::Progress;
use chimera_apps_common::output::{Output, Staged};
use chimera_cnn::Result;
use chimera_cnn::compile::{Prediction, Reveal};
use chimera_cnn::fitted::{self, Simulation};
use chimera_cnn::images::{Images, write_npy};
use chimera_cnn::network::Network;
use rayon::prelude::*;

/// One for each image.
pub struct Predictions(pub Vec<Prediction>);

impl Predictions {
    /// What decryption would show of these simulations.
    pub fn simulated(network: &Network, all: Vec<Simulation>, reveal: Reveal) -> Self {
        let prediction = |one: Simulation| Prediction {
            label: one.label(),
            flagged: one.flagged(),
            logits: (reveal == Reveal::Logits).then(|| shown(network, one.logits)),
        };
        Self(all.into_iter().map(prediction).collect())
    }

    /// What the trained network says.
    pub fn plain(network: &Network, images: &Images) -> Self {
        let prediction = |i| {
            let logits = network.evaluate(images.get(i));
            Prediction {
                label: fitted::label(&logits),
                flagged: false,
                logits: Some(shown(network, logits)),
            }
        };
        Self((0..images.len()).into_par_iter().map(prediction).collect())
    }

    /// Each image's class, unless it is flagged.
    pub fn classes(&self) -> impl Iterator<Item = Option<usize>> {
        self.0.iter().map(|one| (!one.flagged).then_some(one.label))
    }

    /// On one line. A flagged image counts as wrong and as changed.
    pub fn accuracy(&self, plain: &Self, labels: &[usize]) -> String {
        let percent = |found: &Self, wanted: &[usize]| {
            let same = (found.classes().zip(wanted)).filter(|&(a, &b)| a == Some(b));
            100.0 * same.count() as f64 / wanted.len() as f64
        };
        format!(
            "{:.2}% of {} images are right, and {:.2}% in the clear; {:.2}% keep their label",
            percent(self, labels),
            labels.len(),
            percent(plain, labels),
            percent(self, &Vec::from_iter(plain.classes().flatten())),
        )
    }

    /// Writes the `.npy` array.
    pub fn stage(&self, output: Output) -> Result<Staged> {
        let rows = self.0.len();
        let width = self
            .0
            .iter()
            .find_map(|one| Some(one.logits.as_ref()?.len()));
        Ok(output.stage(|out| match width {
            Some(width) => {
                let logits = self.0.iter().flat_map(|one| {
                    let logits = one.logits.iter().flatten();
                    logits.map(|&x| if one.flagged { f32::NAN } else { x })
                });
                write_npy(out, &[rows, width], &Vec::from_iter(logits))
            }
            None => {
                let labels = self.classes().map(|class| class.map_or(-1, |k| k as i64));
                write_npy(out, &[rows], &Vec::from_iter(labels))
            }
        })?)
    }

    /// Names the flagged images, and the file.
    pub fn note_written(&self, path: &Path, progress: &Progress) {
        let flagged = self.0.iter().enumerate().filter(|(_, one)| one.flagged);
        let flagged: Vec<String> = flagged.map(|(i, _)| format!("image {i}")).collect();
        if !flagged.is_empty() {
            progress.note(format_args!(
                "warning: flagged, counting from 0: {}. Each drove a layer out of its calibrated \
                 range, so its logits are NaN or its label is -1; check the normalisation, or \
                 calibrate on images like it",
                flagged.join(", ")
            ));
        }
        let (path, images, flagged) = (path.display(), self.0.len(), flagged.len());
        progress.note(format_args!(
            "wrote {path}: {images} images, {flagged} flagged"
        ));
    }
}

/// Applies the model's softmax, if it has one.
fn shown(network: &Network, mut logits: Vec<f32>) -> Vec<f32> {
    if network.softmax {
        fitted::softmax(&mut logits);
    }
    logits
}
