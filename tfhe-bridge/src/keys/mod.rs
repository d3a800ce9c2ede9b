//! The client's TFHE secret, and the public key that it makes for the server.

mod bridge;
mod secret;
mod server;

pub use bridge::BridgeKey;
pub use secret::TfheSecretKey;
