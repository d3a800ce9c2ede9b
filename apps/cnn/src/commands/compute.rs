//! `compute`: the server's work, with no secret.

use std::path::{Path, PathBuf};
use std::slice;

use chimera_apps_common::input::InputError;
use chimera_apps_common::{Progress, Timings};
use chimera_cnn::files::{self, Holder, ListReader, ListWriter, Part, kind_of};
use chimera_cnn::roles::{Host, timed};
use chimera_cnn::{Error, Result};
use chimera_he::torus::envelope::{Kind, Stored};
use chimera_he::{Server, Upload};

use super::flags::RoleFlags;
use super::inference::{Pace, estimate};

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

#[derive(clap::Args)]
pub struct Compute {
    /// The evaluation keys
    #[arg(long, value_name = "FILE")]
    key: PathBuf,

    /// Where to write the encrypted result, which has the images in the order given
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// What `encrypt` wrote: any number of uploads of images, and the weights if they are encrypted
    #[arg(value_name = "UPLOAD", required = true)]
    uploads: Vec<PathBuf>,

    #[command(flatten)]
    role: RoleFlags,
}

impl Compute {
    pub fn execute(&self) -> Result<()> {
        let (part, mut files) = (self.role).start(&[slice::from_ref(&self.key), &self.uploads])?;
        if part.holder != Holder::Server {
            let cause = "is not the server's part of the plan; give plan/server";
            return Err(InputError::new(&self.role.plan, cause).into());
        }
        let output = files.reserve(&self.out)?;
        let (weights, images) = self.weights_and_images(&part)?;
        let open = |path: &&PathBuf| ListReader::<Upload>::open(path, &part.plan);
        let lists: Vec<_> = images.iter().map(open).collect::<Result<_>>()?;
        let count = lists.iter().map(ExactSizeIterator::len).sum();

        let (progress, mut timings) = (Progress::stderr(), Timings::default());
        progress.note(estimate(&part.plan));
        let server: Server = timed(&mut timings.setup_s, || files::load(&self.key, &part.plan))?;
        let key = server.owner().1;
        lists.iter().try_for_each(|list| list.check_key(key))?;
        let load_weights = |path: &PathBuf| {
            let weights: Upload = files::load(path, &part.plan)?;
            (key.check(weights.owner().1)).map_err(|error| InputError::new(path, error))?;
            Ok(weights)
        };
        let weights = timed(&mut timings.setup_s, || {
            weights.map(load_weights).transpose()
        })?;
        let host = Host::new(server, weights, &progress, &mut timings)?;

        let mut result = ListWriter::new(output, &part.plan, key, count)?;
        let mut pace = Pace::new(&progress, count);
        for upload in lists.into_iter().flatten() {
            result.push(&host.compute(upload?, &mut timings)?)?;
            pace.advance(1);
        }
        drop(pace);
        timings.key_bytes = size(&self.key);
        timings.input_bytes = self.uploads.iter().map(|path| size(path)).sum();
        files.commit(&timings, result.finish()?)?;
        progress.note(format_args!(
            "wrote {}: {count} images in {:.2} s, after {:.2} s of setup",
            self.out.display(),
            timings.compute_s,
            timings.setup_s
        ));
        Ok(())
    }

    /// Tells the uploads apart by their kind.
    fn weights_and_images(&self, part: &Part) -> Result<(Option<&PathBuf>, Vec<&PathBuf>)> {
        let (weights, images): (Vec<_>, Vec<_>) =
            (self.uploads.iter()).partition(|path| kind_of(path) == Some(Kind::Upload));
        let needed = usize::from(part.encrypts_weights);
        if let Some(extra) = weights.get(needed) {
            let cause =
                format!("holds encrypted weights, of which this plan takes {needed} uploads");
            return Err(InputError::new(extra, cause).into());
        }
        let misuse = if weights.len() < needed {
            "this plan's weights are encrypted: also give the upload that `encrypt --plan \
             plan/owner` writes"
        } else if images.is_empty() {
            "there is no upload of images beside the weights"
        } else {
            return Ok((weights.first().copied(), images));
        };
        Err(Error::Usage(misuse.into()))
    }
}
