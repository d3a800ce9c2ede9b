//! Poulpy's side of the peer harness. The protocol is in `../README.md`.
//!
//! `poulpy-driver WORKLOAD [BASE2K DIGITS DIGIT_BITS GUARD_BITS]`: the four numbers replace the tuned layout.

mod ckks;
mod settings;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::{ckks::Bench, settings::Settings};

const BATCH_TIME: Duration = Duration::from_millis(200);
const BATCH_MIN_OPERATIONS: usize = 3;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (workload, layout) = args
        .split_first()
        .context("usage: poulpy-driver WORKLOAD [BASE2K DIGITS DIGIT_BITS GUARD_BITS]")?;
    let settings = Settings::parse(workload, layout)?;
    eprintln!("poulpy {workload}: {settings}");

    let mut bench = Bench::new(&settings)?;
    median_seconds(&mut bench)?; // Warm-up: first touch of the scratch space is slow.
    println!("ready");

    for line in std::io::stdin().lines() {
        match line?.trim() {
            "time" => println!("{}", median_seconds(&mut bench)?),
            "check" => println!("{}", bench.worst_slot_bits()?),
            other => bail!("unknown request {other:?}: expected `time` or `check`"),
        }
    }
    Ok(())
}

fn median_seconds(bench: &mut Bench) -> Result<f64> {
    let batch = Instant::now();
    let mut times = Vec::new();
    while times.len() < BATCH_MIN_OPERATIONS || batch.elapsed() < BATCH_TIME {
        let start = Instant::now();
        bench.evaluate()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(((times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2).as_secs_f64())
}
