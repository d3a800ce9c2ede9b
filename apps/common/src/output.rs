//! Result files that appear whole or not at all, and never replace an input.
//!
//! [`Outputs::reserve`] runs before the long work, [`Output::stage`] writes under a temporary name
//! after it, and [`Staged::commit`] renames once every file of the command is staged.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::exit::Failure;

/// A result file cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// The command also reads or writes that file.
    #[error("{0}: is already an input or output of this command; choose another name")]
    Taken(PathBuf),
    /// Renaming over a folder fails, and renaming over a device would destroy it.
    #[error("{0}: is a folder or a device; name a file")]
    NotAFile(PathBuf),
    /// No file can be made there.
    #[error("{0}: cannot be created ({1}); check that its folder exists and is writable")]
    Unwritable(PathBuf, io::ErrorKind),
    /// Writing failed after the place had been checked, as on a full disk.
    #[error("{0}: writing failed: {1}")]
    Write(PathBuf, io::Error),
}

impl Failure for OutputError {
    fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Write(..))
    }
}

/// The files that one command reads and writes.
#[derive(Debug)]
pub struct Outputs {
    taken: Vec<PathBuf>,
}

impl Outputs {
    /// Starts from the command's inputs, which no output may replace.
    pub fn protecting(inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        // An input that does not resolve is reported by its reader.
        let taken = inputs
            .into_iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        Self { taken }
    }

    /// Checks that `path` can be written. Nothing is left on disk, so an interrupted run is clean.
    pub fn reserve(&mut self, path: &Path) -> Result<Output, OutputError> {
        let unwritable = |error: io::Error| OutputError::Unwritable(path.into(), error.kind());
        let ends_as_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        if ends_as_folder || (path.exists() && !path.is_file()) {
            return Err(OutputError::NotAFile(path.into()));
        }
        let target = resolve(path).map_err(unwritable)?;
        if self.taken.contains(&target) {
            return Err(OutputError::Taken(path.into()));
        }
        temporary_beside(&target).map_err(unwritable)?;
        self.taken.push(target.clone());
        Ok(Output { target })
    }
}

/// A checked place for a result.
#[derive(Debug)]
pub struct Output {
    target: PathBuf,
}

impl Output {
    /// Writes the content under a temporary name, which is removed unless committed.
    pub fn stage(
        self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Staged, OutputError> {
        let mut draft = self.open()?;
        draft.append(content)?;
        draft.finish()
    }

    /// Starts a file that is written piece by piece, between other work.
    pub fn open(self) -> Result<Draft, OutputError> {
        match temporary_beside(&self.target) {
            Ok(file) => Ok(Draft {
                writer: BufWriter::new(file),
                target: self.target,
            }),
            Err(error) => Err(OutputError::Write(self.target, error)),
        }
    }
}

/// A result that is being written under a temporary name. Dropping it removes the file.
#[derive(Debug)]
pub struct Draft {
    writer: BufWriter<NamedTempFile>,
    target: PathBuf,
}

impl Draft {
    /// Writes the next piece.
    pub fn append(
        &mut self,
        piece: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), OutputError> {
        piece(&mut self.writer).map_err(|error| OutputError::Write(self.target.clone(), error))
    }

    /// Ends the file.
    pub fn finish(self) -> Result<Staged, OutputError> {
        match self.writer.into_inner() {
            Ok(file) => Ok(Staged {
                file,
                target: self.target,
            }),
            Err(error) => Err(OutputError::Write(self.target, error.into())),
        }
    }
}

/// A complete result that does not have its name yet.
#[derive(Debug)]
#[must_use = "the file is removed unless it is committed"]
pub struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    /// Gives the result its name, replacing any earlier result.
    pub fn commit(self) -> Result<(), OutputError> {
        match self.file.persist(&self.target) {
            Ok(_) => Ok(()),
            Err(failure) => Err(OutputError::Write(self.target, failure.error)),
        }
    }
}

/// Follows links and `..`, so that two spellings of one file compare equal.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            return Err(error);
        }
        let path = std::path::absolute(path)?;
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => Ok(folder.canonicalize()?.join(name)),
            _ => Err(error),
        }
    })
}

/// A rename is atomic only within one file system, hence the same folder.
fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // Leave the mode to the umask, as for any other file that the user makes.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(target.parent().unwrap_or(target))
}
