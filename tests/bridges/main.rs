//! The bridges between CKKS, BFV and TFHE, at 128-bit parameters, against plain arithmetic.

mod crossings;
mod files;
mod full;
mod interop;
mod lookups;
mod properties;
mod refusals;
mod support;
mod torus;
