//! The flags that several commands take.

use std::path::{Path, PathBuf};

use chimera_apps_common::Progress;
use chimera_apps_common::flags::MachineFlags;
use chimera_apps_common::input::InputError;
use chimera_cnn::Result;
use chimera_cnn::compile::{self, CompileOptions, Compiled, Reveal};
use chimera_cnn::files::{Holder, Part};
use chimera_cnn::fitted::{Fitted, Pins};
use chimera_cnn::images::{Images, Normalisation, read_labels};
use chimera_cnn::network::Network;
use chimera_he::{Options, Security};

use super::outputs::Files;

/// The model and its calibration.
#[derive(clap::Args)]
pub struct ModelFlags {
    /// The trained network, as an ONNX file
    #[arg(long, value_name = "FILE")]
    pub model: PathBuf,

    /// Training images, which give each channel its range: .npy arrays, pictures or folders
    #[arg(long, value_name = "INPUTS", num_args = 1.., required = true)]
    pub calibrate: Vec<PathBuf>,
}

impl ModelFlags {
    pub fn paths(&self) -> Vec<PathBuf> {
        [std::slice::from_ref(&self.model), &self.calibrate].concat()
    }
}

/// How a picture's pixel p becomes (p / 255 − mean) / std.
#[derive(clap::Args)]
pub struct PixelFlags {
    /// For pictures: the mean of each channel in training, on a scale of 0 to 1
    #[arg(
        long,
        value_name = "R,G,B",
        value_delimiter = ',',
        num_args = 1..,
        allow_negative_numbers = true,
        requires = "std"
    )]
    mean: Vec<f32>,

    /// For pictures: the standard deviation of each channel
    #[arg(long, value_name = "R,G,B", value_delimiter = ',', num_args = 1.., requires = "mean")]
    std: Vec<f32>,
}

impl PixelFlags {
    pub fn normalisation(&self) -> Option<Normalisation> {
        (!self.mean.is_empty()).then(|| Normalisation {
            mean: self.mean.clone(),
            std: self.std.clone(),
        })
    }
}

/// How the network is computed under encryption.
#[derive(clap::Args)]
pub struct MethodFlags {
    /// Pin the activations, or one layer's, to polynomial, composite, fourier or tfhe; may repeat
    #[arg(long, value_name = "[LAYER=]METHOD[:DEGREE]")]
    activation: Vec<String>,

    /// What decryption reveals about each image
    #[arg(long, value_enum, default_value_t = RevealFlag::Logits)]
    reveal: RevealFlag,

    /// Hide the weights from the server too
    #[arg(long)]
    pub encrypt_weights: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RevealFlag {
    /// The score of every class
    Logits,
    /// Only the class with the highest score
    Label,
}

impl MethodFlags {
    pub fn reveal(&self) -> Reveal {
        match self.reveal {
            RevealFlag::Logits => Reveal::Logits,
            RevealFlag::Label => Reveal::Label,
        }
    }

    pub fn fit(
        &self,
        network: &Network,
        calibration: &Images,
        progress: &Progress,
    ) -> Result<Fitted> {
        let _stage = progress.stage("calibrating and fitting", 1).ticking();
        Fitted::new(network, calibration, &Pins::parse(&self.activation)?)
    }

    pub fn compile(
        &self,
        fitted: &Fitted,
        security_bits: u32,
        progress: &Progress,
    ) -> Result<Compiled> {
        let _stage = progress.stage("planning", 1).ticking();
        let options = CompileOptions {
            reveal: self.reveal(),
            encrypt_weights: self.encrypt_weights,
            library: Options {
                security: Security::from_bits(security_bits).map_err(chimera_he::Error::from)?,
                ..Options::default()
            },
        };
        compile::compile(fitted, &options)
    }
}

/// Reads `--labels`, which must give one of the network's classes for each image.
pub fn labels_of(
    path: Option<&Path>,
    images: &Images,
    network: &Network,
) -> Result<Option<Vec<usize>>> {
    let Some(path) = path else { return Ok(None) };
    let labels = read_labels(path)?;
    let classes = network.layers.last().map_or(0, |last| last.shape.values());
    let cause = if labels.len() != images.len() {
        format!("has {} labels for {} images", labels.len(), images.len())
    } else if let Some(label) = labels.iter().find(|&&label| label >= classes) {
        format!("has the label {label}, but the model's {classes} classes count from 0")
    } else {
        return Ok(Some(labels));
    };
    Err(InputError::new(path, cause).into())
}

/// What each of the four roles takes.
#[derive(clap::Args)]
pub struct RoleFlags {
    /// This role's part of the plan: plan/server for `compute`, and otherwise plan/client
    #[arg(long, value_name = "DIR")]
    pub plan: PathBuf,

    /// Write this role's time and the sizes of keys and input, as JSON
    #[arg(long, value_name = "FILE")]
    timings: Option<PathBuf>,

    #[command(flatten)]
    machine: MachineFlags,
}

impl RoleFlags {
    /// Starts the threads and reads the plan. No result may replace it or any of `inputs`.
    pub fn start(&self, inputs: &[&[PathBuf]]) -> Result<(Part, Files)> {
        self.machine.apply()?;
        let plan = Holder::Owner.files().iter().map(|f| self.plan.join(f));
        let files = Files::new(plan.chain(inputs.concat()), self.timings.as_deref())?;
        Ok((Part::load(&self.plan)?, files))
    }
}
