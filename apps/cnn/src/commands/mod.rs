//! The subcommands, and what they share.

mod compute;
mod decrypt;
mod demo;
mod encrypt;
mod flags;
mod inference;
mod keygen;
mod outputs;
mod plan;
mod predictions;
mod run;

pub use self::compute::Compute;
pub use self::decrypt::Decrypt;
pub use self::demo::Demo;
pub use self::encrypt::Encrypt;
pub use self::keygen::Keygen;
pub use self::plan::Plan;
pub use self::run::Run;
