//! Reading a user's file, and saying what is wrong with it.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

/// A fault in an input file: where it is and what it is.
#[derive(Debug, thiserror::Error)]
pub struct InputError {
    /// The file, as the user named it.
    pub path: PathBuf,
    /// The line, from 1, if the fault has one.
    pub line: Option<usize>,
    /// What was found, what was needed and what to do.
    pub cause: String,
}

impl InputError {
    /// A fault of the whole file.
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self {
            path: path.to_owned(),
            line: None,
            cause: cause.to_string(),
        }
    }

    /// A fault on one line.
    pub fn at(path: &Path, line: usize, cause: impl fmt::Display) -> Self {
        Self {
            line: Some(line),
            ..Self::new(path, cause)
        }
    }

    /// The file could not be opened or read.
    pub fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::new(path, format!("cannot be read: {error}"))
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

/// Reads UTF-8 text, without its byte-order mark and with `\n` for every kind of line end.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    let mut text = fs::read_to_string(path).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => InputError::new(
            path,
            "is not UTF-8 text; save it uncompressed, as plain text in UTF-8",
        ),
        _ => InputError::unreadable(path, &error),
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(text)
}

/// The lines that are not blank, each with its number from 1.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty())
}

/// Lists the first few names, for a message.
pub fn some_of<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
