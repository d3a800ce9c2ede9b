//! What needs a process of its own. Each test runs this binary again, for that test alone.

use std::path::{Path, PathBuf};
use std::process::Command;

use chimera_he::{Answer, Client, Encryptor, Inputs, Plan, Result, Server, Upload};

use crate::support::small;

const FOLDER: &str = "CHIMERA_CIRCUITS_TEST_FOLDER";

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

/// Plays a data owner, the server and the client, from files alone.
fn answer_from_files(folder: &Path) -> Result<()> {
    let plan = Plan::load(folder.join("plan"))?;
    let encryptor = Encryptor::load(&plan, folder.join("encryptor"))?;
    let reals = encryptor.encrypt(&Inputs::new().real("x", &small::X))?;
    let upload = Upload::load(&plan, folder.join("upload"))?.merge(reals)?;
    let answer = Server::load(&plan, folder.join("server"))?.run(upload)?;
    small::check(&Client::load(&plan, folder.join("client"))?.decrypt(&answer)?);
    answer.save(folder.join("answer"))
}

#[test]
fn keys_and_ciphertexts_work_together_in_a_new_process() -> Result<()> {
    if let Some(folder) = parents_folder() {
        return answer_from_files(&folder);
    }
    let (folder, plan) = (tempfile::tempdir().unwrap(), small::plan());
    let path = |name| folder.path().join(name);
    let (client, server) = plan.keygen()?;
    plan.save(path("plan"))?;
    client.save(path("client"))?;
    client.encryptor()?.save(path("encryptor"))?;
    client
        .encrypt(&small::exact_inputs())?
        .save(path("upload"))?;
    server.save(path("server"))?;
    run_child(
        "keys_and_ciphertexts_work_together_in_a_new_process",
        folder.path(),
    );
    small::check(&client.decrypt(&Answer::load(&plan, path("answer"))?)?);
    Ok(())
}

#[test]
fn another_process_makes_the_same_plan() -> Result<()> {
    if let Some(folder) = parents_folder() {
        return crate::plans::mixed().save(folder.join("theirs"));
    }
    let folder = tempfile::tempdir().unwrap();
    crate::plans::mixed().save(folder.path().join("ours"))?;
    run_child("another_process_makes_the_same_plan", folder.path());
    let [ours, theirs] = ["ours", "theirs"].map(|name| std::fs::read(folder.path().join(name)));
    assert!(ours.unwrap() == theirs.unwrap(), "the files differ");
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn memory_comes_back_when_plans_and_keys_are_dropped() {
    use chimera_he::{Bits, Circuit};

    if parents_folder().is_none() {
        return run_child(
            "memory_comes_back_when_plans_and_keys_are_dropped",
            Path::new("."),
        );
    }
    let resident_kib = || -> i64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
    };
    // The precision varies the primes, so that no cache can pass for a release.
    let round = |index: i32| {
        let circuit = Circuit::new();
        let x = circuit.real("x", 4096, -1.0..=1.0);
        circuit.output("y", x.mean().square().square() * x, Bits(10 + index / 2));
        let (client, server) = circuit.plan().unwrap().keygen().unwrap();
        let upload = client.encrypt(&Inputs::new().real("x", &[0.5; 4096]));
        let _answer = server.run(upload.unwrap()).unwrap();
        resident_kib()
    };
    let start = resident_kib();
    let one_round = round(24) - start;
    (0..24).for_each(|index| _ = round(index));
    // The allocator may hold on to a round's memory for the next, but not to each round's.
    let kept = resident_kib() - start;
    assert!(
        kept < 2 * one_round,
        "{kept} KiB kept; one round holds {one_round}"
    );
}
