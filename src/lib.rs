//! Computing on encrypted data, with every scheme on one torus.
//!
//! - [`ckks`]: approximate arithmetic on long vectors of reals. Start here.
//! - [`bfv`]: exact arithmetic on long vectors of integers.
//! - [`tfhe_bridge`]: every bridge between those two and TFHE, and lookups of any function.
//! - [`torus`]: the rings, keys, security check and file format under them all.

#![forbid(unsafe_code)]

pub use chimera_bfv as bfv;
pub use chimera_ckks as ckks;
pub use chimera_tfhe_bridge as tfhe_bridge;
pub use chimera_torus as torus;

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/approximation.md")]
#[doc = include_str!("../docs/matrices.md")]
#[doc = include_str!("../docs/bootstrap.md")]
#[doc = include_str!("../docs/bridges.md")]
#[doc = include_str!("../docs/tfhe.md")]
#[doc = include_str!("../docs/bfv.md")]
struct Manual;
