//! What the exact network's values are on the calibration images.

use rayon::prelude::*;

use super::pass::Pass;
use crate::images::Images;
use crate::network::{LayerId, Network};
use crate::{Error, Result};

/// About how many values of each affine map are kept, to weight its fit.
const SAMPLES: usize = 1 << 16;
/// Images that a thread takes at once. It is fixed, so that sums do not depend on the threads.
const BATCH: usize = 16;
/// A channel with few values is taken to reach this many deviations from its mean.
const DEVIATIONS: f64 = 4.0;
/// A prime above any layer's size, so that steps of it visit every value.
const STRIDE: u64 = 2_654_435_761;

/// The values of one channel.
#[derive(Clone, Copy, Default)]
pub(super) struct Channel {
    pub count: f64,
    sum: f64,
    squares: f64,
    peak: f32,
}

impl Channel {
    fn of(x: f32) -> Self {
        Self {
            count: 1.0,
            sum: x.into(),
            squares: f64::from(x).powi(2),
            peak: x.abs(),
        }
    }

    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
        self.peak = self.peak.max(other.peak);
    }

    /// The largest size to expect.
    pub fn reach(&self) -> f64 {
        let mean = self.sum / self.count;
        let deviation = (self.squares / self.count - mean * mean).max(0.0).sqrt();
        f64::from(self.peak).max(mean.abs() + DEVIATIONS * deviation)
    }
}

/// The results of one affine map.
#[derive(Clone, Default)]
pub(super) struct Spread {
    pub channels: Vec<Channel>,
    /// Values, each after its channel.
    pub samples: Vec<(u32, f32)>,
}

impl Spread {
    fn add(&mut self, other: Self) {
        self.channels
            .resize(other.channels.len(), Channel::default());
        self.channels
            .iter_mut()
            .zip(other.channels)
            .for_each(|(x, y)| x.add(y));
        self.samples.extend(other.samples);
    }
}

pub(super) struct Calibration<'a> {
    pub network: &'a Network,
    pub images: &'a Images,
    /// For each layer and side.
    pub spreads: Vec<[Spread; 2]>,
    /// For each image.
    pub logits: Vec<Vec<f32>>,
}

impl<'a> Calibration<'a> {
    pub fn new(network: &'a Network, images: &'a Images) -> Result<Self> {
        check_images(network, images)?;
        let indices: Vec<usize> = (0..images.len()).collect();
        let mut whole = Self::empty(network, images);
        // A few batches at a time bound the memory.
        for round in indices.chunks(BATCH * rayon::current_num_threads()) {
            let batch = |indices: &[usize]| {
                let mut part = Self::empty(network, images);
                for &index in indices {
                    let mut observer = Observer {
                        part: &mut part,
                        index,
                    };
                    let logits = observer.run(network, images.get(index)).pop();
                    part.logits.extend(logits);
                }
                part
            };
            for part in round.par_chunks(BATCH).map(batch).collect::<Vec<_>>() {
                let pairs = whole
                    .spreads
                    .iter_mut()
                    .flatten()
                    .zip(part.spreads.into_iter().flatten());
                pairs.for_each(|(whole, part)| whole.add(part));
                whole.logits.extend(part.logits);
            }
        }
        for (layer, spreads) in network.layers.iter().zip(&whole.spreads) {
            let mut channels = spreads.iter().flat_map(|spread| &spread.channels);
            if channels.any(|channel| !channel.squares.is_finite()) {
                return Err(Error::Node {
                    node: layer.name.clone(),
                    cause: "its values are not finite on the calibration images".into(),
                });
            }
        }
        Ok(whole)
    }

    fn empty(network: &'a Network, images: &'a Images) -> Self {
        Self {
            network,
            images,
            spreads: vec![Default::default(); network.layers.len()],
            logits: Vec::new(),
        }
    }

    /// How much further than on these images a value may go on others. It falls towards 1 as
    /// there are more of them.
    pub fn doubt(&self) -> f64 {
        1.0 + 2.0 / (self.images.len() as f64).powf(0.75)
    }
}

/// Refuses images that the network cannot be judged on.
pub(super) fn check_images(network: &Network, images: &Images) -> Result<()> {
    let wanted = network.layers.first().map(|input| input.shape);
    let fault = match wanted {
        None => "the model has no layers".into(),
        Some(wanted) if wanted != images.shape => {
            format!(
                "the model takes {wanted:?}, and the images have {:?}",
                images.shape
            )
        }
        _ if images.values.is_empty() => "at least one image is needed".into(),
        _ => match images.values.iter().position(|x| !x.is_finite()) {
            Some(at) => format!(
                "image {} has a value that is not finite",
                at / images.shape.values()
            ),
            None => return Ok(()),
        },
    };
    Err(Error::Usage(fault))
}

struct Observer<'a, 'b> {
    part: &'b mut Calibration<'a>,
    index: usize,
}

impl Pass for Observer<'_, '_> {
    fn affine(&mut self, layer: LayerId, side: usize, values: &mut [f32]) {
        let channels = self.part.network.layers[layer].shape.channels;
        let spread = &mut self.part.spreads[layer][side];
        spread.channels.resize(channels, Channel::default());
        for position in values.chunks_exact(channels) {
            let pairs = spread.channels.iter_mut().zip(position);
            pairs.for_each(|(channel, &x)| channel.add(Channel::of(x)));
        }
        let count = SAMPLES.div_ceil(self.part.images.len()).min(values.len());
        spread.samples.extend((0..count).map(|k| {
            let at = ((self.index * count + k) as u64 * STRIDE % values.len() as u64) as usize;
            ((at % channels) as u32, values[at])
        }));
    }
}
