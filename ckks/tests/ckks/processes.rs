//! What needs a process of its own. Each test runs this binary again, for that test alone.

use std::path::{Path, PathBuf};
use std::process::Command;

use chimera_ckks::{
    Bits, Ciphertext, EvaluationKeys, Evaluator, KeyPlan, Parameters, PublicKey, Result,
    RingSwitchKey, SecretKey, Stored,
};

use crate::support::{reals, standard, worst};

const FOLDER: &str = "CHIMERA_CKKS_TEST_FOLDER";

/// The folder that the parent handed over, if this process is the child.
fn parents_folder() -> Option<PathBuf> {
    std::env::var_os(FOLDER).map(PathBuf::from)
}

fn run_child(test: &str, folder: &Path) {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &format!("processes::{test}")])
        .env(FOLDER, folder)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && report.contains("1 passed"),
        "{report}"
    );
}

/// Computes rotate(x·y, 1) from files alone, moves it to the small ring, and decrypts it there.
fn compute_from_files(folder: &Path) -> Result<Vec<f64>> {
    let large = Parameters::load(folder.join("large"), &())?;
    let small = Parameters::load(folder.join("small"), &())?;
    let server = Evaluator::encrypted(EvaluationKeys::load(folder.join("keys"), &large)?);
    let x = Ciphertext::load(folder.join("x"), &large)?;
    let y = PublicKey::load(folder.join("public"), &large)?.encrypt(&reals(&large, 2))?;
    let result = server.rotate(&server.mul(&x, &y)?, 1)?;
    result.save(folder.join("result"))?;

    let secret = SecretKey::load(folder.join("secret"), &small)?;
    let switch = RingSwitchKey::load(folder.join("switch"), &(large, small))?;
    let importer = Evaluator::encrypted(secret.evaluation_keys(&KeyPlan::default())?);
    let imported = importer
        .with_ring_switch(switch)?
        .import(&server, &result)?;
    secret.decrypt(&imported, Bits(16))
}

#[test]
fn saved_keys_and_ciphertexts_work_in_a_new_process() -> Result<()> {
    let large = standard();
    let (a, b, slots) = (reals(&large, 1), reals(&large, 2), large.slots());
    let expected: Vec<f64> = (1..=slots).map(|j| a[j % slots] * b[j % slots]).collect();
    if let Some(folder) = parents_folder() {
        let (low, high) = expected.split_at(slots / 2);
        let means: Vec<f64> = low.iter().zip(high).map(|(x, y)| (x + y) / 2.0).collect();
        assert!(worst(&compute_from_files(&folder)?, &means) <= (-16f64).exp2());
        return Ok(());
    }

    let directory = tempfile::tempdir().unwrap();
    let (folder, small) = (directory.path(), large.in_other_ring(0, Some(12))?);
    let (secret, small_secret) = (SecretKey::generate(&large)?, SecretKey::generate(&small)?);
    let plan = KeyPlan::default()
        .with_multiplication(3)
        .with_rotations([-1, 1], 2);
    large.save(folder.join("large"))?;
    small.save(folder.join("small"))?;
    secret.evaluation_keys(&plan)?.save(folder.join("keys"))?;
    secret.public_key()?.save(folder.join("public"))?;
    secret.encrypt(&a)?.save(folder.join("x"))?;
    small_secret.save(folder.join("secret"))?;
    RingSwitchKey::generate(&secret, &small_secret)?.save(folder.join("switch"))?;

    run_child("saved_keys_and_ciphertexts_work_in_a_new_process", folder);
    let result = secret.decrypt(&Ciphertext::load(folder.join("result"), &large)?, Bits(16))?;
    assert!(worst(&result, &expected) <= (-16f64).exp2());
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn memory_comes_back_when_contexts_and_keys_are_dropped() {
    if parents_folder().is_none() {
        return run_child(
            "memory_comes_back_when_contexts_and_keys_are_dropped",
            Path::new("."),
        );
    }
    let resident_kib = || -> i64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
    };
    // New primes each time, so that no cache can pass for a release.
    let round = |index: u32| {
        let spec = chimera_ckks::Spec::new(3, 36.0 + f64::from(index) / 10.0);
        let plan = KeyPlan::default()
            .with_multiplication(3)
            .with_rotations(1..=8, 3);
        let setup = crate::support::Setup::new(&spec.build().unwrap(), &plan);
        let x = setup.input(1, 3).1;
        setup.server.mul(&x, &x).unwrap();
        resident_kib()
    };
    let start = resident_kib();
    let one_round = round(0) - start;
    (1..30).for_each(|index| _ = round(index));
    let kept = resident_kib() - start;
    assert!(
        kept < one_round / 2,
        "{kept} KiB kept; one round holds {one_round}"
    );
}
