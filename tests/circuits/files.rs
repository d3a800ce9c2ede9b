//! Plans, keys, uploads and answers as files.

use std::fs;
use std::path::Path;

use chimera_he::{
    Answer, Bits, Circuit, Client, Encryptor, Error, Inputs, Plan, Result, Server, Upload,
};

use crate::support::{alone, assert_within, refusal, small, spread};

type Load = fn(&Plan, &Path) -> Result<()>;

const LOADS: [(&str, Load); 6] = [
    ("plan", |_, path| Plan::load(path).map(drop)),
    ("client", |plan, path| Client::load(plan, path).map(drop)),
    ("encryptor", |plan, path| {
        Encryptor::load(plan, path).map(drop)
    }),
    ("server", |plan, path| Server::load(plan, path).map(drop)),
    ("upload", |plan, path| Upload::load(plan, path).map(drop)),
    ("answer", |plan, path| Answer::load(plan, path).map(drop)),
];

/// A folder with a file of each kind.
fn saved(plan: &Plan) -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let (client, server) = plan.keygen()?;
    let upload = client.encrypt(&small::inputs())?;
    plan.save(path("plan"))?;
    client.save(path("client"))?;
    client.encryptor()?.save(path("encryptor"))?;
    server.save(path("server"))?;
    upload.save(path("upload"))?;
    server.run(upload)?.save(path("answer"))?;
    Ok(folder)
}

#[test]
fn a_loaded_plan_equals_the_saved_one() -> Result<()> {
    let (folder, plan) = (tempfile::tempdir().unwrap(), crate::plans::mixed());
    plan.save(folder.path().join("plan"))?;
    let loaded = Plan::load(folder.path().join("plan"))?;
    assert!(loaded == plan);
    assert_eq!(loaded.to_string(), plan.to_string());
    Ok(())
}

#[test]
fn truncated_and_damaged_files_are_refused_by_path() -> Result<()> {
    let plan = small::plan();
    let folder = saved(&plan)?;
    for (name, load) in LOADS {
        load(&plan, &folder.path().join(name))?;
        let bytes = fs::read(folder.path().join(name)).unwrap();
        for at in [0, 9, 40, bytes.len() / 3, bytes.len() / 2, bytes.len() - 1] {
            let mut flipped = bytes.clone();
            flipped[at] ^= 4;
            for (fault, bytes) in [("cut", &bytes[..at]), ("flipped", &flipped)] {
                let file = format!("{name} {fault} at {at}");
                fs::write(folder.path().join(&file), bytes).unwrap();
                refusal(load(&plan, &folder.path().join(&file)), &[&file]);
            }
        }
    }
    Ok(())
}

#[test]
fn a_file_of_another_kind_or_none_is_refused() -> Result<()> {
    let plan = small::plan();
    let folder = saved(&plan)?;
    for (name, load) in LOADS {
        let others = LOADS
            .iter()
            .map(|load| load.0)
            .filter(|&other| other != name);
        for other in others.chain(["absent"]) {
            refusal(load(&plan, &folder.path().join(other)), &[other]);
        }
    }
    Ok(())
}

#[test]
fn what_was_made_for_another_plan_is_refused() -> Result<()> {
    let (plan, other) = (small::plan(), small::plan_at(Bits(13)));
    let folder = saved(&plan)?;
    for (name, load) in &LOADS[1..] {
        refusal(load(&other, &folder.path().join(name)), &["another plan"]);
    }
    let (client, server) = other.keygen()?;
    let upload = Upload::load(&plan, folder.path().join("upload"))?;
    let answer = Answer::load(&plan, folder.path().join("answer"))?;
    assert!(matches!(server.run(upload), Err(Error::ForeignPlan)));
    assert!(matches!(client.decrypt(&answer), Err(Error::ForeignPlan)));
    Ok(())
}

#[test]
fn a_secret_key_is_never_overwritten() -> Result<()> {
    let plan = small::plan();
    let folder = saved(&plan)?;
    let path = folder.path().join("client");
    let before = fs::read(&path).unwrap();
    refusal(plan.keygen()?.0.save(&path), &["already exists"]);
    assert!(fs::read(&path).unwrap() == before);
    Ok(())
}

#[test]
fn a_server_above_two_gibibytes_is_saved_and_loaded() -> Result<()> {
    const LEN: usize = 32_768;
    const DEPTH: i32 = 14;
    const PRECISION: Bits = Bits(12);
    // Each rotation needs a key, and the products after it make that key large.
    let steps = |count: usize| (1..=count).map(|i| i * i * 37 % LEN);
    let plan_of = |count: usize| {
        let circuit = Circuit::new();
        let (x, y) = (
            circuit.real("x", LEN, -1.0..=1.0),
            circuit.real("y", LEN, 0.9..=1.0),
        );
        let turned = steps(count).fold(x, |x, steps| (x.rotate(steps as isize) + x) * 0.5);
        circuit.output("z", (0..DEPTH).fold(turned, |z, _| z * &y), PRECISION);
        circuit.plan().unwrap()
    };
    // A file holds keys in fewer bytes than memory does.
    let is_large = |&count: &usize| plan_of(count).estimate().key_bytes > 3500 << 20;
    let count = (10..400)
        .step_by(5)
        .find(is_large)
        .expect("some plan has keys that large");
    let (plan, folder) = (plan_of(count), tempfile::tempdir().unwrap());

    let (_alone, path) = (alone(), folder.path().join("server"));
    let (client, server) = plan.keygen()?;
    server.save(&path)?;
    drop(server);
    let (stored, held) = (
        fs::metadata(&path).unwrap().len(),
        plan.estimate().key_bytes,
    );
    assert!(
        stored > 1 << 31,
        "{held} bytes of keys are stored in {stored}"
    );
    let (x, y) = (spread(LEN, -1.0..=1.0), spread(LEN, 0.9..=1.0));
    let upload = client.encrypt(&Inputs::new().real("x", &x).real("y", &y))?;
    let outputs = client.decrypt(&Server::load(&plan, &path)?.run(upload)?)?;

    let turn = |x: Vec<f64>, steps| {
        (0..LEN)
            .map(|i| x[i].midpoint(x[(i + steps) % LEN]))
            .collect()
    };
    let exact = (steps(count).fold(x, turn).into_iter().zip(y)).map(|(x, y)| x * y.powi(DEPTH));
    assert_within(&outputs, "z", exact, PRECISION);
    Ok(())
}
