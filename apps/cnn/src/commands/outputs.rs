//! What a command writes. It appears only if the whole command succeeds, and never in place of an
//! input or a secret key.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chimera_apps_common::Timings;
use chimera_apps_common::input::InputError;
use chimera_apps_common::output::{Output, OutputError, Outputs, Staged};
use chimera_cnn::files::kind_of;
use chimera_cnn::{Error, Result};
use chimera_he::torus::{self, envelope::Kind};
use tempfile::TempDir;

fn refuse_secret(path: &Path) -> Result<()> {
    let is_secret = |kind| matches!(kind, Kind::Client | Kind::SecretKey | Kind::TfheSecretKey);
    // A file that cannot be opened may be another user's secret.
    if path.is_file() && (fs::File::open(path).is_err() || kind_of(path).is_some_and(is_secret)) {
        return Err(InputError::new(path, torus::Error::WouldOverwriteSecret).into());
    }
    Ok(())
}

/// The files that a command will write, each checked before it starts work.
pub struct Files {
    outputs: Outputs,
    timings: Option<Output>,
}

impl Files {
    pub fn new(inputs: impl IntoIterator<Item = PathBuf>, timings: Option<&Path>) -> Result<Self> {
        let mut files = Self {
            outputs: Outputs::protecting(inputs),
            timings: None,
        };
        files.timings = timings.map(|path| files.reserve(path)).transpose()?;
        Ok(files)
    }

    pub fn reserve(&mut self, path: &Path) -> Result<Output> {
        refuse_secret(path)?;
        Ok(self.outputs.reserve(path)?)
    }

    /// A folder that need not exist yet, and the files that it is to have.
    pub fn reserve_folder(&mut self, path: &Path, names: Vec<PathBuf>) -> Result<Folder> {
        let unwritable = |error: io::Error| OutputError::Unwritable(path.into(), error.kind());
        let target = std::path::absolute(path).map_err(unwritable)?;
        // A rename is atomic only within one file system.
        let nearest = target.ancestors().find(|folder| folder.exists());
        let draft = TempDir::new_in(nearest.unwrap_or(&target)).map_err(unwritable)?;
        for name in &names {
            let file = path.join(name);
            if file.parent().is_some_and(Path::exists) {
                self.reserve(&file)?;
            }
            create_parent(&draft.path().join(name)).map_err(unwritable)?;
        }
        Ok(Folder {
            draft,
            target,
            names,
        })
    }

    /// Writes the timings, and then gives the result its name.
    pub fn finish(self, timings: &Timings, commit: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Some(file) = self.timings {
            file.stage(|out| timings.write_json(out))?.commit()?;
        }
        commit()
    }

    /// [`Self::finish`] for a result of one file.
    pub fn commit(self, timings: &Timings, result: Staged) -> Result<()> {
        self.finish(timings, || Ok(result.commit()?))
    }
}

/// Files that are written out of sight, and then moved into place together.
pub struct Folder {
    draft: TempDir,
    target: PathBuf,
    names: Vec<PathBuf>,
}

impl Folder {
    /// Where to write for now.
    pub fn draft(&self) -> &Path {
        self.draft.path()
    }

    pub fn commit(self) -> Result<()> {
        // Another process may have made keys here in the meantime.
        (self.names.iter()).try_for_each(|name| refuse_secret(&self.target.join(name)))?;
        for name in &self.names {
            let file = self.target.join(name);
            create_parent(&file)
                .and_then(|()| fs::rename(self.draft().join(name), &file))
                .map_err(|error| OutputError::Write(file, error))?;
        }
        Ok(())
    }
}

fn create_parent(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Writes to standard output, whose reader may stop early, as `head` does.
pub fn show(text: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match text(&mut io::stdout().lock()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::System("write to standard output", error))
        }
        _ => Ok(()),
    }
}
