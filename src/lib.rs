//! Computing on encrypted data. Write a [`Circuit`] on vectors of [`Real`]s, [`Int`]s and [`Bit`]s,
//! and its [`Plan`] chooses the schemes and the parameters.
//!
//! ```
//! use chimera_he::{Bits, Circuit, Inputs};
//!
//! let c = Circuit::new();
//! let x = c.real("x", 3, -4.0..=4.0);
//! c.output("y", (&x * 2.0 - 1.0).relu(), Bits(6));
//!
//! let (client, server) = c.plan()?.keygen()?;
//! let answer = server.run(client.encrypt(&Inputs::new().real("x", &[-3.0, 1.0, 4.0]))?)?;
//! assert!((client.decrypt(&answer)?.real("y")?[2] - 7.0).abs() < 1.0 / 64.0);
//! # Ok::<(), chimera_he::Error>(())
//! ```
//!
//! The schemes can also be used directly:
//!
//! - [`ckks`]: approximate arithmetic on long vectors of reals.
//! - [`bfv`]: exact arithmetic on long vectors of integers.
//! - [`tfhe_bridge`]: every bridge between those two and TFHE, and lookups of any function.
//! - [`torus`]: the rings, keys, security check and file format under them all.

#![forbid(unsafe_code)]

mod circuit;
mod error;
mod memo;
mod plan;
mod planner;
mod program;
mod roles;
mod run;
mod values;

pub use chimera_bfv as bfv;
pub use chimera_ckks as ckks;
pub use chimera_tfhe_bridge as tfhe_bridge;
pub use chimera_torus as torus;
pub use circuit::{Assumption, Bit, Circuit, Int, Operand, Real, Stencil};
pub use ckks::{Bits, Security};
pub use error::{Error, Result};
pub use plan::{Estimate, Options, Plan, Route, Step};
pub use roles::{Answer, Client, Encryptor, Server, Upload};
pub use tfhe_bridge::Scheme;
pub use values::{Inputs, Outputs};

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/circuits.md")]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/approximation.md")]
#[doc = include_str!("../docs/matrices.md")]
#[doc = include_str!("../docs/bootstrap.md")]
#[doc = include_str!("../docs/bridges.md")]
#[doc = include_str!("../docs/tfhe.md")]
#[doc = include_str!("../docs/bfv.md")]
struct Manual;
