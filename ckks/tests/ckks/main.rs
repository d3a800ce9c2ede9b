//! CKKS through its public API, at 128-bit parameters, against plain arithmetic.

mod approximation;
mod approximation_fits;
mod approximation_noise;
mod approximation_refusals;
mod argmin;
mod arithmetic;
mod bootstrap;
mod bootstrap_refusals;
mod chebyshev;
mod circuits;
mod encoding;
mod encrypted_factor;
mod files;
mod linear;
mod lookup;
mod matrix_refusals;
mod matrix_tiles;
mod matrix_vectors;
mod processes;
mod refusals;
mod release;
mod ring_switch;
mod rotations;
mod scales;
mod simulation;
mod support;
