//! BFV: exact arithmetic on encrypted vectors of integers modulo a prime t.
//!
//! ```
//! use chimera_bfv::{Evaluator, Operation, SecretKey, Spec};
//!
//! let parameters = Spec::new(2).build()?;
//! let secret = SecretKey::generate(&parameters)?;
//! let keys = secret.evaluation_keys(&parameters.keys_for([Operation::Multiplication]))?;
//! let x = secret.public_key()?.encrypt(&[3, -40])?;
//!
//! let server = Evaluator::encrypted(keys);
//! let y = server.add(&server.mul(&x, &x)?, &x)?;
//!
//! assert_eq!(secret.decrypt_signed(&y)?[..2], [12, 1560]);
//! assert_eq!(y.multiplications_left(), 1);
//! # Ok::<(), chimera_bfv::Error>(())
//! ```
//!
//! An algorithm is written once against [`Evaluator`], and runs [`Encrypted`], [`Simulated`] or
//! [`Traced`]. Every value carries a bound on its noise, and an operation that would spoil it is
//! refused. [`Descent`] and [`Ascent`] lead to the torus form and back, which is a [`Refresh`].

#![forbid(unsafe_code)]

mod encoder;
mod encrypted_factor;
mod engine;
mod error;
mod evaluator;
mod keys;
mod ledger;
mod matrix;
mod noise;
mod parameters;
mod plaintext;
mod polynomial;
mod spec;
mod storage;
mod torus_form;
mod value;

pub use chimera_torus::Security;
pub use chimera_torus::envelope::Stored;
pub use chimera_torus::rlwe::{KeyNeeds, Operation, SlotMap};
pub use encrypted_factor::EncryptedFactor;
pub use engine::{Encrypted, Engine, Outline, Simulated, Trace, Traced};
pub use error::{Error, Result};
pub use evaluator::Evaluator;
pub use keys::{EvaluationKeys, PublicKey, SecretKey};
pub use parameters::Parameters;
pub use plaintext::{Encoding, Integer, Plaintext};
pub use spec::Spec;
pub use torus_form::{Ascent, Descent, Refresh};
pub use value::{Ciphertext, Value};
