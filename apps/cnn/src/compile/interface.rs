//! The client's end: from an image to a plan's inputs, and from its outputs to a prediction.

use chimera_he::{Answer, Client, Inputs, Outputs, ckks};
use serde::{Deserialize, Serialize};

use super::Reveal;
use crate::network::Shape;
use crate::{Error, Result, fitted};

/// The names of the outputs.
pub(super) const LOGITS: &str = "logits";
pub(super) const LABEL: &str = "label";
pub(super) const CHECK: &str = "check";

/// The check is a sum of even powers, so one that is below this has wrapped around.
const LEAST_CHECK: f64 = -0.5;
/// The library's longest vector.
const MAX_FEED: usize = 1 << 26;

/// One input of the circuit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Feed {
    pub name: String,
    pub len: usize,
    /// An element, and a value of the image that is added to it.
    pub sums: Vec<(u32, u32)>,
}

impl Feed {
    /// None if it points outside itself or the image, as one from a damaged file may.
    fn filled(&self, image: &[f32]) -> Option<Vec<f64>> {
        let mut elements = (self.len <= MAX_FEED).then(|| vec![0.0; self.len])?;
        for &(element, value) in &self.sums {
            *elements.get_mut(element as usize)? += f64::from(*image.get(value as usize)?);
        }
        Some(elements)
    }
}

/// What a client needs beside its plan. It holds no weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    pub(super) shape: Shape,
    /// The largest size of a value of the image.
    pub(super) limit: f64,
    pub(super) feeds: Vec<Feed>,
    pub(super) reveal: Reveal,
    pub(super) classes: usize,
    pub(super) softmax: bool,
}

/// What the network says of one image.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// After the model's softmax, if it has one. None if only the label is revealed.
    pub logits: Option<Vec<f32>>,
    /// The index of the largest logit.
    pub label: usize,
    /// Whether the image drove a layer out of its range. The logits and the label then mean nothing.
    pub flagged: bool,
}

impl Interface {
    /// That of an image.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// What decryption shows.
    pub fn reveal(&self) -> Reveal {
        self.reveal
    }

    /// How many logits the model has.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// The plan's inputs for an image, whose channels are innermost.
    pub fn inputs(&self, image: &[f32]) -> Result<Inputs> {
        let (given, needed, limit) = (image.len(), self.shape.values(), self.limit);
        let is_refused = |x: &f32| !(-limit..=limit).contains(&f64::from(*x));
        if given != needed {
            return Err(Error::Usage(format!(
                "the image has {given} values, but the model takes {needed}"
            )));
        } else if let Some(index) = image.iter().position(is_refused) {
            return Err(Error::Usage(format!(
                "value {index} of the image is {}, but the plan takes at most ±{limit}; normalise \
                 it as the calibration images were",
                image[index]
            )));
        }
        self.feeds.iter().try_fold(Inputs::new(), |inputs, feed| {
            let damaged = || Error::Usage("the plan's layout of the image is damaged".into());
            Ok(inputs.real(&feed.name, &feed.filled(image).ok_or_else(damaged)?))
        })
    }

    /// Decrypts and reads an answer. One whose values overflowed is flagged, and its logits are NaN.
    pub fn decrypt(&self, client: &Client, answer: &Answer) -> Result<Prediction> {
        match client.decrypt(answer) {
            Ok(outputs) => self.read(&outputs),
            // Noise grows with the values, and may be what gives them away.
            Err(chimera_he::Error::Ckks(
                ckks::Error::Overflow { .. } | ckks::Error::PrecisionUnavailable { .. },
            )) => Ok(Prediction {
                logits: (self.reveal == Reveal::Logits).then(|| vec![f32::NAN; self.classes]),
                label: 0,
                flagged: true,
            }),
            Err(error) => Err(error.into()),
        }
    }

    /// The prediction in outputs that were decrypted or simulated.
    pub fn read(&self, outputs: &Outputs) -> Result<Prediction> {
        let check = outputs.real(CHECK)?;
        let flagged = !check.iter().all(|x| (LEAST_CHECK..=1.0).contains(x));
        if self.reveal == Reveal::Label {
            return Ok(Prediction {
                logits: None,
                label: outputs.int(LABEL)?[0] as usize,
                flagged,
            });
        }
        let logits = outputs.real(LOGITS)?.into_iter().take(self.classes);
        let mut logits: Vec<f32> = logits.map(|x| x as f32).collect();
        let label = fitted::label(&logits);
        if self.softmax {
            fitted::softmax(&mut logits);
        }
        Ok(Prediction {
            logits: Some(logits),
            label,
            flagged,
        })
    }
}
