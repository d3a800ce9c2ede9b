//! What the applications share: tables, result files, flags, progress, timings and exit codes.

#![forbid(unsafe_code)]

pub mod exit;
pub mod flags;
pub mod input;
pub mod output;
pub mod progress;
pub mod table;
pub mod timings;

pub use progress::{Progress, Stage};
pub use timings::Timings;
