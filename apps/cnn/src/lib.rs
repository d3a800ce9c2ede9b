//! Inference on encrypted images. A trained network is imported, fitted with polynomials and
//! Fourier series, and compiled to a circuit.

#![forbid(unsafe_code)]

pub mod compile;
mod error;
pub mod files;
pub mod fitted;
pub mod images;
pub mod network;
pub mod onnx;
pub mod roles;

pub use error::{Error, Result};
