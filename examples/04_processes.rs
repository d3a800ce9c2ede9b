//! A client, two data owners and a server, as separate processes that share only files.
//!
//! A clinic knows doses and a laboratory knows responses. The client learns their inner product,
//! and the server learns nothing. With no argument, this program runs itself once for each role.

use std::error::Error;
use std::process::Command;

use chimera_he::{Answer, Bits, Circuit, Client, Encryptor, Inputs, Plan, Result, Server, Upload};

const DOSES: [f64; 4] = [1.0, 2.5, 0.0, 4.0];
const RESPONSES: [f64; 4] = [0.2, -0.4, 0.9, 0.7];

/// The client publishes the plan, gives the server and the owners their keys, and keeps its own.
fn set_up() -> Result<()> {
    let circuit = Circuit::new();
    let doses = circuit.real("doses", 4, 0.0..=5.0);
    let responses = circuit.real("responses", 4, -1.0..=1.0);
    circuit.output("effect", doses.dot(responses), Bits(12));

    let plan = circuit.plan()?;
    let (client, server) = plan.keygen()?;
    plan.save("plan")?;
    server.save("server.key")?;
    client.encryptor()?.save("public.key")?;
    client.save("secret.key")
}

/// An owner encrypts its own input with the public key, which cannot decrypt.
fn contribute(name: &str, values: &[f64]) -> Result<()> {
    let encryptor = Encryptor::load(&Plan::load("plan")?, "public.key")?;
    let upload = encryptor.encrypt(&Inputs::new().real(name, values))?;
    upload.save(format!("{name}.upload"))
}

/// The server needs the plan, but not the code that built the circuit.
fn serve() -> Result<()> {
    let plan = Plan::load("plan")?;
    let doses = Upload::load(&plan, "doses.upload")?;
    let responses = Upload::load(&plan, "responses.upload")?;
    let server = Server::load(&plan, "server.key")?;
    server.run(doses.merge(responses)?)?.save("answer")
}

/// The client decrypts. Its key opens uploads too, so those must go to the server alone.
fn read() -> Result<()> {
    let plan = Plan::load("plan")?;
    let client = Client::load(&plan, "secret.key")?;
    let outputs = client.decrypt(&Answer::load(&plan, "answer")?)?;
    let effect = outputs.real("effect")?[0];

    let exact: f64 = DOSES.iter().zip(RESPONSES).map(|(x, y)| x * y).sum();
    println!("The effect is {effect:.3}, and in the clear {exact:.3}.");
    assert!((effect - exact).abs() <= 1.0 / 4096.0);
    Ok(())
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    match std::env::args().nth(1).as_deref() {
        Some("set-up") => set_up()?,
        Some("clinic") => contribute("doses", &DOSES)?,
        Some("laboratory") => contribute("responses", &RESPONSES)?,
        Some("serve") => serve()?,
        Some("read") => read()?,
        Some(other) => return Err(format!("there is no role named {other:?}").into()),
        None => {
            let folder = tempfile::tempdir()?;
            for role in ["set-up", "clinic", "laboratory", "serve", "read"] {
                println!("Running {role}");
                let mut command = Command::new(std::env::current_exe()?);
                assert!(command.arg(role).current_dir(&folder).status()?.success());
            }
        }
    }
    Ok(())
}
