//! `plan`: what a model will cost and how well it will do, before any key exists.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chimera_apps_common::Progress;
use chimera_apps_common::flags::{MachineFlags, security_bits};
use chimera_cnn::compile::Compiled;
use chimera_cnn::files::{Holder, Part};
use chimera_cnn::fitted::Report;
use chimera_cnn::images::Images;
use chimera_cnn::{Result, onnx};

use super::flags::{MethodFlags, ModelFlags, PixelFlags, labels_of};
use super::inference::estimate;
use super::outputs::{Files, show};

#[derive(clap::Args)]
pub struct Plan {
    #[command(flatten)]
    model: ModelFlags,

    /// The classes of --calibrate, as .npy or text, to report the accuracy
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,

    /// The folder for client, server and, with --encrypt-weights, owner
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    pixels: PixelFlags,

    #[command(flatten)]
    method: MethodFlags,

    /// Security level in bits: 128, 192 or 256
    #[arg(long, value_name = "BITS", default_value_t = 128, value_parser = security_bits)]
    security: u32,

    #[command(flatten)]
    machine: MachineFlags,
}

impl Plan {
    pub fn execute(&self) -> Result<()> {
        self.machine.apply()?;
        let mut holders = vec![Holder::Client, Holder::Server];
        holders.extend(self.method.encrypt_weights.then_some(Holder::Owner));
        let names = holders.iter().flat_map(|holder| {
            let folder = Path::new(holder.folder());
            holder.files().iter().map(|file| folder.join(file))
        });
        let inputs = self.model.paths().into_iter().chain(self.labels.clone());
        let folder = Files::new(inputs, None)?.reserve_folder(&self.out, names.collect())?;

        let network = onnx::load(&self.model.model)?;
        let (shape, normalisation) = (network.layers[0].shape, self.pixels.normalisation());
        let calibration = Images::read(&self.model.calibrate, shape, normalisation.as_ref())?;
        let labels = labels_of(self.labels.as_deref(), &calibration, &network)?;

        let progress = Progress::stderr();
        let fitted = self.method.fit(&network, &calibration, &progress)?;
        let compiled = self.method.compile(&fitted, self.security, &progress)?;
        let stage = progress.stage("simulating", 1).ticking();
        let report = fitted.report(&network, &calibration, labels.as_deref())?;
        drop(stage);
        show(|out| describe(out, &compiled, &report))?;

        for &holder in &holders {
            let part = Part::of(&compiled, normalisation.as_ref(), holder);
            part.save(&folder.draft().join(holder.folder()))?;
        }
        folder.commit()?;
        let name = |holder: &Holder| self.out.join(holder.folder()).display().to_string();
        let names: Vec<_> = holders.iter().map(name).collect();
        progress.note(format_args!("wrote {}", names.join(", ")));
        Ok(())
    }
}

fn describe(out: &mut dyn Write, compiled: &Compiled, report: &Report) -> io::Result<()> {
    let names = compiled.layers.iter().map(|cost| cost.name.chars().count());
    let width = names.fold("Layer".len(), usize::max);
    let mut row = |name: &str, method: &str, error: &str, time: &str| {
        writeln!(out, "{name:width$}  {method:16}  {error:>8}  {time:>10}")
    };
    row("Layer", "Method", "Error", "Time")?;
    for (i, cost) in compiled.layers.iter().enumerate() {
        // The argmax and the check follow the network's own layers.
        let (method, error) = report.layers.get(i).map_or(("", String::new()), |layer| {
            (&layer.method, format!("{:.2}%", 100.0 * layer.error))
        });
        row(
            &cost.name,
            method,
            &error,
            &format!("{:.3} s", cost.seconds),
        )?;
    }
    let counts = compiled.plan.estimate();
    writeln!(
        out,
        "\nbootstraps: {}; bridges: {}; TFHE lookups: {}",
        counts.bootstraps, counts.bridges, counts.lookups
    )?;
    writeln!(out, "{}", estimate(&compiled.plan))?;
    writeln!(out, "simulated on the calibration's {report}")
}
