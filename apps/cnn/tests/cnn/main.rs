//! Tests that need no real data.

mod compile;
mod fitted;
mod images;
mod import;
mod support;
