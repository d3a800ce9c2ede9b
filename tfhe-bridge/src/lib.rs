//! Bridges between CKKS, BFV and the [`tfhe`] crate. The server decrypts nothing and holds no
//! secret.
//!
//! - A [`Hub`] has all six bridges, the [`TorusForm`] that they pass through, and lookups that take
//!   slots to TFHE and back.
//! - A [`Crossing`] is a bridge as data, whose keys, time and error are known before any key exists.
//! - [`TfheIntegers`] turn into `tfhe`'s own types, and an [`IntegerTable`] maps them.
//! - A [`Descent`] or a [`Sign`] goes one way, from any CKKS parameters and with far smaller keys:
//!
//! ```
//! use chimera_ckks::{Bits, Evaluator, SecretKey, Spec};
//! use chimera_tfhe_bridge::{Bridge, Sign, TfheSecretKey};
//!
//! let parameters = Spec::new(2, 40.0).build()?;
//! let sign = Sign::new(&parameters, 100.0, Bits(16))?;
//!
//! // A dry run finds the rotation keys.
//! let dry_run = Evaluator::traced(&parameters);
//! sign.to_torus(&dry_run, &dry_run.input(2)?)?;
//! let (secret, tfhe_secret) = (SecretKey::generate(&parameters)?, TfheSecretKey::generate()?);
//! let server = Evaluator::encrypted(secret.evaluation_keys(&dry_run.trace().keys)?);
//! let bridge = Bridge::new(tfhe_secret.bridge_key(&secret)?)?;
//!
//! let x = secret.encrypt(&[-99.0, 7.0, 0.002])?;
//! let bits = sign.is_positive(&bridge, &sign.to_torus(&server, &x)?, &[0, 2])?;
//! assert_eq!(tfhe_secret.decrypt(&bits)?, [0, 1]);
//! # Ok::<(), chimera_tfhe_bridge::Error>(())
//! ```
//!
//! # Security
//!
//! **Whoever holds the [`TfheSecretKey`] and the [`BridgeKey`] can recover the CKKS and BFV
//! secret**, because the bridge key encrypts one under the other. That secret is then no stronger than
//! [`TFHE_PARAMETERS`], which is 128 bits. `tfhe` does not wipe its working memory.
//!
//! # Sources
//!
//! Joining the schemes on the torus is from Boura, Gama, Georgieva and Jetchev, "CHIMERA". The
//! route by slots-to-coefficients, a key switch and sample extraction is that of Lu, Huang, Hong,
//! Ma and Qu, "PEGASUS". Lookups are the bootstrap of Chillotti, Gama, Georgieva and Izabachène,
//! "TFHE", as Zama's `tfhe` crate implements it. Zama asks for a patent licence for commercial use
//! of that crate.

#![forbid(unsafe_code)]

mod bridge;
mod descent;
mod error;
mod form;
mod function;
mod grid;
mod hub;
mod integers;
mod interop;
mod keys;
mod noise;
mod parameter_set;
mod seconds;
mod sign;
mod table;
mod tree;
mod widening;
mod width;
mod words;

pub use bridge::Bridge;
pub use chimera_torus::envelope::Stored;
pub use descent::Descent;
pub use error::{Error, Result};
pub use form::TorusForm;
pub use function::Function;
pub use grid::Grid;
pub use hub::{
    Carried, Crossing, CrossingNeeds, Extremum, Hub, HubKeys, HubParameters, HubSecrets, HubSpec,
    Route, Scheme, Vector,
};
pub use integers::TfheIntegers;
pub use interop::FheInteger;
pub use keys::{BridgeKey, TfheSecretKey};
pub use parameter_set::TFHE_PARAMETERS;
pub use seconds::LOOKUP_SECONDS;
pub use sign::Sign;
pub use tfhe;
pub use tree::IntegerTable;
pub use width::Width;
