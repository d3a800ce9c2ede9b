//! The client's TFHE secret, and the public key that it makes for the server.

mod bridge;
mod secret;
mod server;

use chimera_torus::envelope::Reader;
use tfhe::Tag;

pub use bridge::BridgeKey;
pub use secret::TfheSecretKey;

fn tag_of(bytes: &[u8]) -> Tag {
    let mut tag = Tag::default();
    tag.set_data(bytes);
    tag
}

fn read_tag(reader: &mut Reader) -> chimera_torus::Result<Tag> {
    Ok(tag_of(&reader.metadata::<Vec<u8>>()?))
}
