//! `keygen`: the key holder's keys for a plan.

use std::path::PathBuf;

use bytesize::ByteSize;
use chimera_apps_common::input::InputError;
use chimera_apps_common::{Progress, Timings};
use chimera_cnn::{Result, roles};
use chimera_he::torus;

use super::flags::RoleFlags;
use super::inference::estimate;

const SECRET: &str = "secret.key";
const PUBLIC: &str = "public.key";
const EVALUATION: &str = "eval.key";

#[derive(clap::Args)]
pub struct Keygen {
    /// The folder for secret.key, public.key and eval.key
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    role: RoleFlags,
}

impl Keygen {
    pub fn execute(&self) -> Result<()> {
        let (part, mut files) = self.role.start(&[])?;
        let secret = self.out.join(SECRET);
        if secret.exists() {
            return Err(InputError::new(&secret, torus::Error::WouldOverwriteSecret).into());
        }
        let names = [SECRET, PUBLIC, EVALUATION].map(PathBuf::from);
        let folder = files.reserve_folder(&self.out, names.into())?;

        let (progress, mut timings) = (Progress::stderr(), Timings::default());
        progress.note(estimate(&part.plan));
        let (client, encryptor, server) = roles::keygen(&part.plan, &progress, &mut timings)?;
        client.save(folder.draft().join(SECRET))?;
        encryptor.save(folder.draft().join(PUBLIC))?;
        server.save(folder.draft().join(EVALUATION))?;
        files.finish(&timings, || folder.commit())?;
        progress.note(format_args!(
            "wrote {}: keep {SECRET}, encrypt with {PUBLIC}, and send the server {EVALUATION} ({})",
            self.out.display(),
            ByteSize(timings.key_bytes)
        ));
        Ok(())
    }
}
