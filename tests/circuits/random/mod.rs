//! Random circuits of reals, integers and bits, checked against an oracle. A seed gives the same
//! circuit whether it is simulated or encrypted.

mod case;
mod dice;
mod draft;
mod operations;
mod oracle;
mod tally;
mod vector;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use chimera_he::{Options, Outputs, Plan};

use self::case::Case;
use self::tally::Tally;

/// An encrypted run is skipped if it is predicted to take more.
const MOST_SECONDS: f64 = 12.0;
const MOST_BYTES: u64 = 6 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Simulated,
    Encrypted,
}

fn run(seed: u64, case: &Case, plan: &Plan, mode: Mode) -> chimera_he::Result<Outputs> {
    if mode == Mode::Simulated {
        return plan.simulate(&case.inputs);
    }
    let (client, server) = plan.keygen()?;
    // The public key adds more noise than the secret one.
    let upload = match seed % 2 {
        0 => client.encrypt(&case.inputs)?,
        _ => client.encryptor()?.encrypt(&case.inputs)?,
    };
    client.decrypt(&server.run(upload)?)
}

fn attempt(seed: u64, case: &Case, mode: Mode, tally: &mut Tally) -> Result<(), Box<dyn Error>> {
    // What is refused must not depend on the machine.
    let options = Options {
        memory_bytes: Some(64 << 30),
        ..Options::default()
    };
    let plan = match case.circuit.plan_with(&options) {
        Ok(plan) => plan,
        Err(refusal) => {
            println!("seed {seed} is refused: {refusal}\n    {}", case.recipe);
            tally.refused += 1;
            return Ok(());
        }
    };
    let estimate = plan.estimate();
    let is_costly = estimate.seconds > MOST_SECONDS || estimate.memory_bytes > MOST_BYTES;
    if mode == Mode::Encrypted && is_costly {
        tally.skipped += 1;
    } else {
        let worst = case.check(&plan, &run(seed, case, &plan, mode)?)?;
        tally.pass(case, &plan, worst);
    }
    Ok(())
}

/// Draws from successive seeds until `count` circuits have run, and prints each that does not pass.
pub fn campaign(first_seed: u64, count: usize, mode: Mode) -> Tally {
    let mut tally = Tally::default();
    // The limit ends a run in which nearly everything is refused.
    for seed in (first_seed..).take(2 * count) {
        if tally.passed + tally.failed == count {
            break;
        }
        let mut recipe = String::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let case = Case::draw(seed);
            recipe.clone_from(&case.recipe);
            attempt(seed, &case, mode, &mut tally)
        }));
        if let Err(failure) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            println!("seed {seed} FAILS: {failure}\n    {recipe}");
            tally.failed += 1;
        }
    }
    tally
}
