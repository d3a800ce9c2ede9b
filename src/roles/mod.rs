//! Who holds what: the client its secrets, data owners a public key, and the server evaluation keys.

mod client;
mod encryptor;
mod messages;
mod server;

use std::path::Path;

pub use self::client::Client;
pub use self::encryptor::Encryptor;
pub use self::messages::{Answer, Upload};
pub use self::server::Server;
use crate::torus::envelope::Stored;
use crate::{Error, Plan, Result, torus};

/// Gives each role's type its `save` and `load`, which need no trait in scope.
macro_rules! files {
    ($($role:ident: $note:literal;)*) => {$(
        impl $role {
            #[doc = concat!("Writes a file. ", $note)]
            pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
                Ok(Stored::save(self, path)?)
            }

            /// Reads a file that was made with this plan.
            pub fn load(plan: &Plan, path: impl AsRef<Path>) -> Result<Self> {
                Stored::load(path, plan).map_err(foreign_plan)
            }
        }
    )*};
}

files! {
    Client: "It holds the secret keys, so it has mode 0600, and neither replaces a file nor is replaced.";
    Encryptor: "It is public.";
    Server: "It holds no secret, and is streamed.";
    Upload: "It is encrypted.";
    Answer: "It is encrypted.";
}

fn foreign_plan(error: torus::Error) -> Error {
    match &error {
        torus::Error::File { cause, .. } if matches!(**cause, torus::Error::ForeignParameters) => {
            Error::ForeignPlan
        }
        _ => error.into(),
    }
}

/// The parts of [`Stored`] that are the same for every role.
macro_rules! belongs_to_plan {
    ($kind:ident) => {
        const KIND: Kind = Kind::$kind;
        type Context = Plan;

        fn owner(&self) -> (Fingerprint, KeyId) {
            (self.plan.fingerprint(), self.id)
        }

        fn expected(plan: &Plan) -> Option<Fingerprint> {
            Some(plan.fingerprint())
        }
    };
}

use belongs_to_plan;

/// A part of a file that the checksum passed but that cannot be used.
fn unusable(_: impl Into<Error>) -> torus::Error {
    torus::Error::Corrupt("its keys do not suit its plan")
}
