//! BFV through its public interface, at 128-bit parameters, against plain integer arithmetic.

mod arithmetic;
mod encoding;
mod factors;
mod files;
mod noise;
mod polynomials;
mod refresh;
mod refusals;
mod rotations;
mod support;
mod torus_form;
