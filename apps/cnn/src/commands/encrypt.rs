//! `encrypt`: a data owner's images, or the weights of the model's owner.

use std::path::PathBuf;
use std::{io, slice};

use bytesize::ByteSize;
use chimera_apps_common::output::{Output, Staged};
use chimera_apps_common::{Progress, Timings};
use chimera_cnn::files::{self, ListWriter, Part};
use chimera_cnn::images::Images;
use chimera_cnn::{Error, Result, roles};
use chimera_he::Encryptor;
use chimera_he::torus::envelope::Stored;

use super::flags::{PixelFlags, RoleFlags};
use super::inference::inputs_of;

#[derive(clap::Args)]
pub struct Encrypt {
    /// The public key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,

    /// The images: .npy arrays, pictures or folders. With --plan plan/owner, leave it out to
    /// encrypt the weights
    #[arg(long, value_name = "INPUTS", num_args = 1..)]
    input: Vec<PathBuf>,

    /// Where to write the upload
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    pixels: PixelFlags,

    #[command(flatten)]
    role: RoleFlags,
}

impl Encrypt {
    pub fn execute(&self) -> Result<()> {
        let (part, mut files) = (self.role).start(&[slice::from_ref(&self.key), &self.input])?;
        let output = files.reserve(&self.out)?;
        let key: Encryptor = files::load(&self.key, &part.plan)?;

        let (progress, mut timings) = (Progress::stderr(), Timings::default());
        let (upload, holds) = if self.input.is_empty() {
            let weights = part.weights.as_ref().ok_or_else(|| {
                let remedy = "give the images with --input; only plan/owner has weights to encrypt";
                Error::Usage(remedy.into())
            })?;
            let upload = roles::encrypt(&key, weights, &mut timings)?;
            let staged = output.stage(|out| upload.write_to(out).map_err(io::Error::other))?;
            (staged, "the weights".into())
        } else {
            let normalisation = self.pixels.normalisation().or(part.normalisation.clone());
            let images = Images::read(&self.input, part.interface.shape(), normalisation.as_ref())?;
            let staged = encrypt_images(&part, &key, &images, output, &progress, &mut timings)?;
            (staged, format!("{} images", images.len()))
        };
        files.commit(&timings, upload)?;
        let (name, size) = (self.out.display(), ByteSize(timings.input_bytes));
        progress.note(format_args!("wrote {name}: {holds}, {size}"));
        Ok(())
    }
}

fn encrypt_images(
    part: &Part,
    key: &Encryptor,
    images: &Images,
    output: Output,
    progress: &Progress,
    timings: &mut Timings,
) -> Result<Staged> {
    let mut list = ListWriter::new(output, &part.plan, key.owner().1, images.len())?;
    let stage = progress.stage("encrypting", images.len());
    for inputs in inputs_of(&part.interface, images) {
        list.push(&roles::encrypt(key, &inputs?, timings)?)?;
        stage.advance(1);
    }
    list.finish()
}
