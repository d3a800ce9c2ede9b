//! The torus under every scheme of chimera-he.
//!
//! A ciphertext modulo Q, divided by Q, is a point on R/Z whose phase is a message plus small
//! noise. This crate holds what the schemes share: the [`ring`] arithmetic, [`rlwe`] and [`lwe`]
//! encryption with their switches, the [`Security`] check, the [`noise`] model and the file
//! [`envelope`]. It does not encode messages or manage levels; the scheme crates do.

mod backend;
mod chain;
pub mod cost;
pub mod envelope;
mod error;
pub mod linear;
pub mod lwe;
pub mod noise;
pub mod ring;
pub mod rlwe;
mod sample;
mod security;

pub use backend::{CpuPath, vectorised};
pub use chain::{Chain, ChainDescription, KeyShape};
pub use error::{Error, Result};
pub use sample::{Sampler, Seed};
pub use security::Security;
