//! Hands a circuit's output to code written for Zama's `tfhe` crate, with no decryption between.
//!
//! The circuit finds which sensors read too high. Ordinary `tfhe` code then adds up their fines.

use chimera_he::tfhe_bridge::tfhe::{self, ConfigBuilder, FheBool, FheUint8, prelude::*};
use chimera_he::{Bits, Circuit, Inputs, Result, Scheme};

/// This knows nothing of circuits.
fn total_fine(is_over: &[FheBool], fines: &[FheUint8]) -> FheUint8 {
    let nothing = FheUint8::encrypt_trivial(0u8);
    let owed = (is_over.iter().zip(fines)).map(|(is_over, fine)| is_over.select(fine, &nothing));
    owed.sum()
}

fn main() -> Result<()> {
    let circuit = Circuit::new();
    let power = circuit.real("volts", 3, 0.0..=4.0) * circuit.real("amps", 3, 0.0..=2.0);
    // An output that is pinned to TFHE arrives as `tfhe` ciphertexts.
    circuit.output_bit("is over", power.gt(3.0, Bits(4)).in_scheme(Scheme::Tfhe));

    // The client links the `tfhe` key that it already has. Guard that key as well as the client's:
    // with the server's keys, either one gives the other.
    let tfhe_key = tfhe::ClientKey::generate(ConfigBuilder::default());
    let (client, server) = circuit.plan()?.keygen_linked(&tfhe_key)?;
    let (volts, amps, fines) = ([3.3, 1.5, 4.0], [1.0, 1.9, 2.0], [10u8, 20, 40]);
    let upload = client.encrypt(&Inputs::new().real("volts", &volts).real("amps", &amps))?;
    let encrypted_fines = fines.map(|fine| FheUint8::encrypt(fine, &tfhe_key));

    // The server's keys include a `tfhe` server key, which `tfhe` wants set on each thread.
    let (answer, bridge) = (server.run(upload)?, server.tfhe()?);
    let is_over: Vec<FheBool> = answer.tfhe("is over")?.to_fhe(bridge)?;
    tfhe::set_server_key(bridge.server_key());
    let total = total_fine(&is_over, &encrypted_fines);

    let total: u8 = total.decrypt(&tfhe_key);
    println!("The fines come to {total}.");
    let owed = (0..3).filter(|&i| volts[i] * amps[i] > 3.0);
    assert_eq!(total, owed.map(|i| fines[i]).sum::<u8>());
    Ok(())
}
