//! A quick set of random circuits. `benches/random_circuits.rs` runs as many as one likes.

use crate::random::{Mode, campaign};
use crate::support::alone;

#[test]
fn random_circuits_keep_their_promises_when_simulated() {
    let tally = campaign(0, 60, Mode::Simulated);
    assert!(tally.is_success(), "{tally}");
}

#[test]
fn random_circuits_keep_their_promises_when_encrypted() {
    let _alone = alone();
    let tally = campaign(100, 15, Mode::Encrypted);
    assert!(tally.is_success(), "{tally}");
}
