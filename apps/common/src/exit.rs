//! Exit statuses: 0 done, 2 bad usage or input, 1 anything else.

use std::process::ExitCode;

/// An error that can end a command.
pub trait Failure: std::error::Error {
    /// Whether the remedy is a different command line or different input.
    fn is_bad_input(&self) -> bool;
}

/// Prints a command's error, if any, and gives its exit status.
pub fn finish(result: Result<(), impl Failure>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(if error.is_bad_input() { 2 } else { 1 })
        }
    }
}
