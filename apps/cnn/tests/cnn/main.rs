//! Tests that need no real data.

mod fitted;
