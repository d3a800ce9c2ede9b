//! `run`: the user's model on the user's images, with every role in one process.

use std::path::PathBuf;

use chimera_apps_common::Progress;
use chimera_apps_common::flags::ExecutionFlags;
use chimera_cnn::images::Images;
use chimera_cnn::{Result, onnx};

use super::flags::{MethodFlags, ModelFlags, PixelFlags, labels_of};
use super::inference::infer;
use super::outputs::Files;
use super::predictions::Predictions;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    model: ModelFlags,

    /// The images to classify: .npy arrays, pictures or folders
    #[arg(long, value_name = "INPUTS", num_args = 1.., required = true)]
    input: Vec<PathBuf>,

    /// The classes of --input, as .npy or text, to report the accuracy
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,

    /// Where to write a row of logits, or a label, for each image, as .npy
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    pixels: PixelFlags,

    #[command(flatten)]
    method: MethodFlags,

    #[command(flatten)]
    execution: ExecutionFlags,
}

impl Run {
    pub fn execute(&self) -> Result<()> {
        self.execution.apply()?;
        let inputs = [self.model.paths(), self.input.clone()].concat();
        let inputs = inputs.into_iter().chain(self.labels.clone());
        let mut files = Files::new(inputs, self.execution.timings.as_deref())?;
        let output = files.reserve(&self.out)?;

        let network = onnx::load(&self.model.model)?;
        let normalisation = self.pixels.normalisation();
        let read = |paths| Images::read(paths, network.layers[0].shape, normalisation.as_ref());
        let (calibration, images) = (read(&self.model.calibrate)?, read(&self.input)?);
        let labels = labels_of(self.labels.as_deref(), &images, &network)?;

        let progress = Progress::stderr();
        let fitted = self.method.fit(&network, &calibration, &progress)?;
        let (found, timings) = infer(&fitted, &images, &self.method, &self.execution, &progress)?;
        files.commit(&timings, found.stage(output)?)?;

        if self.execution.simulate {
            progress.note("simulated in the clear, without encryption");
        } else {
            progress.note(&timings);
        }
        if let Some(labels) = labels {
            let plain = Predictions::plain(&network, &images);
            progress.note(found.accuracy(&plain, &labels));
        }
        found.note_written(&self.out, &progress);
        Ok(())
    }
}
