//! Instruction sets give the same bits, and the environment chooses between them.

use std::process::Command;

use chimera_torus::ring::{Poly, Ring};
use chimera_torus::rlwe::{Ciphertext, GaloisKey, PublicKey, RelinearizationKey, Rgsw, SecretKey};
use chimera_torus::{Chain, CpuPath, Result, Security};

use crate::support::{sampler, uniform};

/// Key generation, encryption and each kind of key switch, from one seed.
fn transcript(path: CpuPath, log_degree: u32, bits: f64) -> Result<Vec<Poly>> {
    let chain = Chain::new(&Ring::on(path, log_degree)?, bits, Security::Bits128)?;
    let (top, tail, sampler) = (chain.top(), chain.modulus(bits - 30.0)?, &mut sampler(1));
    let secret = SecretKey::generate(&chain, sampler);
    let message = uniform(chain.ring(), &top, sampler);
    let fresh = PublicKey::generate(&secret, sampler).encrypt(&message, sampler)?;
    let product = Ciphertext::products(&[(&fresh, &fresh)])?;
    let square =
        RelinearizationKey::generate(&secret, &top, sampler)?.relinearize(&product, &tail)?;
    let key = GaloisKey::generate(&secret, 5, &top, sampler)?;
    let mut results = GaloisKey::apply_each(&[&key, &key], &square)?;
    results.push(Rgsw::encrypt(&secret, &message, sampler)?.multiply(&fresh, &tail)?);
    results.extend([key.apply(&fresh)?, fresh, square]);
    Ok(results
        .iter()
        .flat_map(Ciphertext::parts)
        .cloned()
        .collect())
}

#[test]
fn key_switches_give_the_same_bits_on_every_path() -> Result<()> {
    let paths = CpuPath::available();
    assert_eq!(paths.last().map(|path| path.name()), Some("portable"));
    for (log_degree, bits) in [(13, 160.0), (14, 240.0), (16, 400.0)] {
        let first = transcript(paths[0], log_degree, bits)?;
        for &path in &paths[1..] {
            assert!(
                transcript(path, log_degree, bits)? == first,
                "{path:?} at 2^{log_degree}"
            );
        }
    }
    Ok(())
}

/// Set in the child process, to the path's name or the error that it must see.
const EXPECTED: &str = "CHIMERA_TEST_EXPECTED_PATH";

#[test]
fn the_environment_forces_a_path() {
    if let Ok(expected) = std::env::var(EXPECTED) {
        let found = Ring::new(7).map(|ring| ring.path().name().to_owned());
        assert_eq!(found.unwrap_or_else(|error| error.to_string()), expected);
        return;
    }
    let names: Vec<_> = CpuPath::available()
        .into_iter()
        .map(CpuPath::name)
        .collect();
    let refusal = format!(
        "CHIMERA_CPU is \"sse9\", but this CPU can run only: {}",
        names.join(", ")
    );
    let others = [("", names[0]), ("PORTABLE", "portable"), ("sse9", &refusal)];
    for (value, expected) in names.iter().map(|&name| (name, name)).chain(others) {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "paths::the_environment_forces_a_path"])
            .env("CHIMERA_CPU", value)
            .env(EXPECTED, expected)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&child.stdout);
        assert!(
            child.status.success() && report.contains(" 1 passed"),
            "{value:?}: {report}"
        );
    }
}
