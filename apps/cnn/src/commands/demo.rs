//! `demo`: a small network on generated drawings, encrypted and in the clear. `models/make.py` makes
//! both.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{fs, slice};

use chimera_apps_common::flags::ExecutionFlags;
use chimera_apps_common::{Progress, Timings};
use chimera_cnn::compile::Prediction;
use chimera_cnn::images::Images;
use chimera_cnn::network::Network;
use chimera_cnn::{Error, Result, onnx};

use super::flags::MethodFlags;
use super::inference::infer;
use super::outputs::{Files, show};
use super::predictions::Predictions;

const MODEL: &[u8] = include_bytes!("../../models/shapes.onnx");
const CALIBRATION: &[u8] = include_bytes!("../../models/shapes-train.npy");
const DRAWINGS: &[u8] = include_bytes!("../../models/shapes-test.npy");
const CLASSES: [&str; 5] = ["disc", "ring", "frame", "cross", "triangle"];
const SHADES: [char; 5] = [' ', '.', '+', '#', '@'];

#[derive(clap::Args)]
pub struct Demo {
    /// Also write the result, as .npy
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    method: MethodFlags,

    #[command(flatten)]
    execution: ExecutionFlags,
}

impl Demo {
    pub fn execute(&self) -> Result<()> {
        self.execution.apply()?;
        let mut files = Files::new([], self.execution.timings.as_deref())?;
        let output = self.out.as_deref().map(|path| files.reserve(path));
        let output = output.transpose()?;

        let network = unpacked(MODEL, ".onnx", |path| onnx::load(path))?;
        let read =
            |path: &PathBuf| Images::read(slice::from_ref(path), network.layers[0].shape, None);
        let calibration = unpacked(CALIBRATION, ".npy", read)?;
        let images = unpacked(DRAWINGS, ".npy", read)?;

        let progress = Progress::stderr();
        let fitted = self.method.fit(&network, &calibration, &progress)?;
        let (found, timings) = infer(&fitted, &images, &self.method, &self.execution, &progress)?;
        show(|out| self.describe(out, &network, &images, &found, &timings))?;
        let staged = output.map(|output| found.stage(output)).transpose()?;
        files.finish(&timings, || {
            staged.map_or(Ok(()), |file| Ok(file.commit()?))
        })
    }

    fn describe(
        &self,
        out: &mut dyn Write,
        network: &Network,
        images: &Images,
        found: &Predictions,
        timings: &Timings,
    ) -> io::Result<()> {
        let width = images.shape.width;
        let mut row = |title: &str, cells: Vec<String>| {
            let cells: String = cells.iter().map(|c| format!("  {c:^width$}")).collect();
            writeln!(out, "{}", format!("{title:9}{cells}").trim_end())
        };
        // A character is twice as tall as it is wide.
        for pair in 0..images.shape.height / 2 {
            let line = |image: &[f32]| {
                let (upper, lower) = image[2 * pair * width..].split_at(width);
                let pixels = upper.iter().zip(lower);
                pixels.map(|(a, b)| shade((a + b) / 2.0)).collect()
            };
            row("", images.iter().map(line).collect())?;
        }
        let plain = Predictions::plain(network, images);
        let mode = if self.execution.simulate {
            "simulated"
        } else {
            "encrypted"
        };
        for (title, predictions) in [(mode, found), ("plaintext", &plain)] {
            let cell = |(class, one): (Option<usize>, &Prediction)| match (class, &one.logits) {
                (None, _) => "flagged".into(),
                (Some(k), None) => CLASSES[k].into(),
                (Some(k), Some(logits)) => format!("{} {:.2}", CLASSES[k], logits[k]),
            };
            let cells = predictions.classes().zip(&predictions.0);
            row(title, cells.map(cell).collect())?;
        }
        writeln!(out, "\n{timings}")
    }
}

fn shade(intensity: f32) -> char {
    SHADES[((intensity * SHADES.len() as f32) as usize).min(SHADES.len() - 1)]
}

/// Gives built-in bytes to a reader of files.
fn unpacked<T>(bytes: &[u8], suffix: &str, read: impl Fn(&PathBuf) -> Result<T>) -> Result<T> {
    let failed = |error| Error::System("write a temporary file", error);
    let file = tempfile::NamedTempFile::with_suffix(suffix).map_err(failed)?;
    fs::write(&file, bytes).map_err(failed)?;
    read(&file.path().into())
}
