//! CKKS: approximate arithmetic on encrypted vectors of reals or complex numbers.
//!
//! ```
//! use chimera_ckks::{Bits, Evaluator, KeyPlan, SecretKey, Spec};
//!
//! let parameters = Spec::new(2, 40.0).build()?;
//! let secret = SecretKey::generate(&parameters)?;
//! let keys = secret.evaluation_keys(&KeyPlan::default().with_multiplication(2))?;
//! let x = secret.public_key()?.encrypt(&[0.5, -1.5])?;
//!
//! let server = Evaluator::encrypted(keys);
//! let y = server.add(&server.mul(&x, &x)?, &x)?;
//!
//! let y = secret.decrypt(&y, Bits(16))?;
//! assert!((y[0] - 0.75).abs() < 2e-5 && (y[1] - 0.75).abs() < 2e-5);
//! # Ok::<(), chimera_ckks::Error>(())
//! ```
//!
//! An algorithm is written once against [`Evaluator`], and runs [`Encrypted`], [`Simulated`] or
//! [`Traced`]. When the levels run out, a [`Bootstrap`] restores them, and can look every slot up
//! in a table on the way.

#![forbid(unsafe_code)]

mod approximation;
mod bootstrap;
mod chebyshev;
mod encoder;
mod encrypted_factor;
mod engine;
mod error;
mod evaluation_keys;
mod evaluator;
mod key_plan;
mod keys;
mod linear;
mod matrix;
mod parameters;
mod plaintext;
mod polynomial;
mod release;
mod ring_switch;
mod spec;
mod value;

pub use approximation::{Approximation, Argmin, Comparison, Stage};
pub use bootstrap::{Ascent, Bootstrap, BootstrapSpec, Series};
pub use chebyshev::{Chebyshev, Fit};
pub use chimera_torus::Security;
pub use chimera_torus::envelope::Stored;
pub use chimera_torus::rlwe::{Operation, SlotMap};
pub use encoder::Encoder;
pub use encrypted_factor::EncryptedFactor;
pub use engine::{Encrypted, Engine, Simulated, Trace, Traced};
pub use error::{Error, Result};
pub use evaluation_keys::EvaluationKeys;
pub use evaluator::{Evaluator, require_levels};
pub use key_plan::{KeyPlan, Reach};
pub use keys::{PublicKey, SecretKey};
pub use linear::{
    CoefficientsToSlots, Diagonals, LinearTransform, PackedDiagonals, SlotsToCoefficients,
};
pub use matrix::{PublicFactor, PublicMatrix, Shortcuts, TiledMatrix, Tiling};
pub use num_complex::Complex64;
pub use parameters::Parameters;
pub use plaintext::Plaintext;
pub use polynomial::Algebra;
pub use release::Bits;
pub use ring_switch::RingSwitchKey;
pub use spec::Spec;
pub use value::{Ciphertext, Value};
