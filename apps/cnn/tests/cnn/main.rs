//! Tests that need no real data.

mod fitted;
mod images;
mod import;
mod support;
