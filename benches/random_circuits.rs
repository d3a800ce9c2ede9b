//! Checks many random circuits against the tests' oracle.
//!
//! `cargo bench --bench random_circuits -- FIRST_SEED COUNT simulated|encrypted`

#[path = "../tests/circuits/random/mod.rs"]
mod random;

use std::process::ExitCode;
use std::time::Instant;

use random::Mode;

fn parse(arguments: &[String]) -> Option<(u64, usize, Mode)> {
    let [seed, count, mode] = arguments else {
        return arguments.is_empty().then_some((0, 100, Mode::Simulated));
    };
    let mode = match mode.as_str() {
        "simulated" => Mode::Simulated,
        "encrypted" => Mode::Encrypted,
        _ => return None,
    };
    Some((seed.parse().ok()?, count.parse().ok()?, mode))
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let Some((first_seed, count, mode)) = parse(&arguments) else {
        eprintln!("The arguments are a first seed, a count, and `simulated` or `encrypted`.");
        return ExitCode::from(2);
    };
    let start = Instant::now();
    let tally = random::campaign(first_seed, count, mode);
    println!("\n{tally}Time: {:.0} s", start.elapsed().as_secs_f64());
    ExitCode::from(u8::from(!tally.is_success()))
}
