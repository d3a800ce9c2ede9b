//! `compute`: the server's work, with no secret.

use std::path::{Path, PathBuf};
use std::slice;

use chimera_apps_common::input::InputError;
use chimera_apps_common::{Progress, Timings};
use chimera_cnn::Result;
use chimera_cnn::files::{self, Holder, ListReader, ListWriter};
use chimera_cnn::roles::{Host, timed};
use chimera_he::torus::envelope::Stored;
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

    /// What `encrypt` wrote: any number of uploads of images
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
        let open = |path: &PathBuf| ListReader::<Upload>::open(path, &part.plan);
        let lists: Vec<_> = self.uploads.iter().map(open).collect::<Result<_>>()?;
        let count = lists.iter().map(ExactSizeIterator::len).sum();

        let (progress, mut timings) = (Progress::stderr(), Timings::default());
        progress.note(estimate(&part.plan));
        let server: Server = timed(&mut timings.setup_s, || files::load(&self.key, &part.plan))?;
        let key = server.owner().1;
        lists.iter().try_for_each(|list| list.check_key(key))?;
        let host = Host::new(server, None, &progress, &mut timings)?;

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
}
