//! `decrypt`: the key holder reads a result.

use std::path::PathBuf;

use chimera_apps_common::{Progress, Timings};
use chimera_cnn::files::{self, ListReader};
use chimera_cnn::{Result, roles};
use chimera_he::torus::envelope::Stored;
use chimera_he::{Answer, Client};

use super::flags::RoleFlags;
use super::predictions::Predictions;

#[derive(clap::Args)]
pub struct Decrypt {
    /// The secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,

    /// Where to write a row of logits, or a label, for each image, as .npy
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// What `compute` wrote
    #[arg(value_name = "RESULT")]
    result: PathBuf,

    #[command(flatten)]
    role: RoleFlags,
}

impl Decrypt {
    pub fn execute(&self) -> Result<()> {
        let (part, mut files) = (self.role).start(&[&[self.key.clone(), self.result.clone()]])?;
        let output = files.reserve(&self.out)?;
        let key: Client = files::load(&self.key, &part.plan)?;
        let answers = ListReader::<Answer>::open(&self.result, &part.plan)?;
        answers.check_key(key.owner().1)?;

        let (progress, mut timings) = (Progress::stderr(), Timings::default());
        let stage = progress.stage("decrypting", answers.len());
        let predictions = answers.map(|answer| {
            stage.advance(1);
            roles::decrypt(&key, &part.interface, &answer?, &mut timings)
        });
        let predictions = Predictions(predictions.collect::<Result<_>>()?);
        drop(stage);
        files.commit(&timings, predictions.stage(output)?)?;
        predictions.note_written(&self.out, &progress);
        Ok(())
    }
}
