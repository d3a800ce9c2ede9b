//! Computing on encrypted data, with every scheme on one torus.
//!
//! - [`ckks`]: approximate arithmetic on long vectors of reals. Start here.
//! - [`tfhe_bridge`]: takes chosen values across to TFHE, for exact comparisons.
//! - [`torus`]: the rings, keys, security check and file format under both.
//!
//! ```
//! use chimera_he::ckks::{Bits, Evaluator, KeyPlan, SecretKey, Spec};
//!
//! // The key holder: room for one multiplication, at 128-bit security.
//! let secret = SecretKey::generate(&Spec::new(1, 40.0).build()?)?;
//! let keys = secret.evaluation_keys(&KeyPlan::default().with_multiplication(1))?;
//! let (x, y) = (secret.encrypt(&[1.5, -2.0])?, secret.encrypt(&[4.0, 0.25])?);
//!
//! // The server, which has no secret.
//! let product = Evaluator::encrypted(keys).mul(&x, &y)?;
//!
//! let product = secret.decrypt(&product, Bits(16))?;
//! assert!((product[0] - 6.0).abs() < 2e-5 && (product[1] + 0.5).abs() < 2e-5);
//! # Ok::<(), chimera_he::ckks::Error>(())
//! ```

#![forbid(unsafe_code)]

pub use chimera_ckks as ckks;
pub use chimera_tfhe_bridge as tfhe_bridge;
pub use chimera_torus as torus;
