//! x
pub use chimera_ckks as ckks;
pub use chimera_torus as torus;
