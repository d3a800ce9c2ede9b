//! Ring learning with errors: the one ciphertext, secret and key switch under every scheme.
//!
//! A ciphertext (b, a) under a secret s has the *phase* b + a·s, which is a message plus noise.
//! Every key is linear in the secret and has a seeded uniform half.

mod ciphertext;
mod digits;
mod evaluation;
mod key_set;
mod linear;
mod needs;
mod public;
mod raise;
mod rgsw;
mod ring_switch;
mod sample;
mod secret;
mod switching;
mod tensor;

pub use ciphertext::{Ciphertext, Multiple};
pub use evaluation::{GaloisKey, RelinearizationKey};
pub use key_set::KeySet;
pub use linear::{GiantStep, Steps};
pub use needs::{KeyName, KeyNeeds, Operation, SlotMap};
pub use public::PublicKey;
pub use raise::RaiseKey;
pub use rgsw::Rgsw;
pub use ring_switch::RingSwitchKey;
pub(crate) use sample::SeededSample;
pub use secret::{KeyId, SecretKey};
pub use switching::SwitchingKey;
pub use tensor::Addend;
