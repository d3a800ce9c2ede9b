//! CKKS through its public API, at 128-bit parameters, against plain arithmetic.

mod approximation_fits;
mod arithmetic;
mod chebyshev;
mod circuits;
mod encoding;
mod files;
mod linear;
mod processes;
mod refusals;
mod release;
mod ring_switch;
mod rotations;
mod scales;
mod simulation;
mod support;
