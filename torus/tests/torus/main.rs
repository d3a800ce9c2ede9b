//! The torus core through its public interface, against big integers and the noise model.

mod arithmetic;
mod chain;
mod envelope;
mod lwe;
mod misuse;
mod noise;
mod oracle;
mod packing;
mod paths;
mod rgsw;
mod ring_switch;
mod samplers;
mod security;
mod stored_keys;
mod support;
mod tensor;
