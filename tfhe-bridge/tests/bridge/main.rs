//! The bridge through its public API, at 128-bit parameters.

mod extraction;
mod files;
mod fixture;
mod integers;
mod interop;
mod refusals;
mod signs;
mod simulation;
mod tables;
