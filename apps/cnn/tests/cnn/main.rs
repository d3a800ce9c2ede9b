//! Tests that need no real data.

mod cli;
mod compile;
mod fitted;
mod images;
mod import;
mod support;
