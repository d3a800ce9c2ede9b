//! Circuits and their plans, through the public interface and at 128-bit security or more.

mod bridges;
mod convolutions;
mod extremes;
mod files;
mod pitfalls;
mod plans;
mod processes;
mod properties;
mod random;
mod refusals;
mod support;
