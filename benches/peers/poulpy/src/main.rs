//! Poulpy's side of the peer harness. The protocol is in `../README.md`.
//!
//! `poulpy-driver WORKLOAD [BASE2K [DIGITS DIGIT_BITS GUARD_BITS]]`: the numbers replace the tuned layout.
//! A bootstrap takes only the first.

mod arithmetic;
mod backend;
mod bootstrap;
mod settings;
mod slots;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::{arithmetic::Arithmetic, bootstrap::Bootstrap, settings::Settings};

const BATCH_TIME: Duration = Duration::from_millis(200);

/// An operation that is set up and can be repeated.
trait Workload {
    /// The fewest operations behind one reported time.
    const MIN_BATCH: usize = 3;

    /// The timed operation.
    fn evaluate(&mut self) -> Result<()>;

    /// Decrypts the latest output and returns -log2 of its worst slot's error.
    fn worst_slot_bits(&mut self) -> Result<f64>;

    /// The answer to a request other than `time` and `check`, if this workload has one.
    fn figure(&self, _request: &str) -> Option<f64> {
        None
    }
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (workload, layout) = args
        .split_first()
        .context("usage: poulpy-driver WORKLOAD [BASE2K [DIGITS DIGIT_BITS GUARD_BITS]]")?;
    if workload.starts_with("bootstrap-") {
        let preset = bootstrap::preset(workload, layout)?;
        eprintln!(
            "poulpy {workload}: {}, base2k {}, {} bits raised to {} and left at {}",
            preset.name(),
            preset.base2k(),
            preset.input_k(),
            preset.bootstrap_k(),
            preset.output_k(),
        );
        serve(Bootstrap::new(preset)?)
    } else {
        let settings = Settings::parse(workload, layout)?;
        eprintln!("poulpy {workload}: {settings}");
        serve(Arithmetic::new(&settings)?)
    }
}

fn serve(mut workload: impl Workload) -> Result<()> {
    median_seconds(&mut workload)?; // Warm-up: first touch of the scratch space is slow.
    println!("ready");
    for line in std::io::stdin().lines() {
        let answer = match line?.trim() {
            "time" => median_seconds(&mut workload)?,
            "check" => workload.worst_slot_bits()?,
            other => workload
                .figure(other)
                .with_context(|| format!("this workload has no answer to {other:?}"))?,
        };
        println!("{answer}");
    }
    Ok(())
}

fn median_seconds<W: Workload>(workload: &mut W) -> Result<f64> {
    let batch = Instant::now();
    let mut times = Vec::new();
    while times.len() < W::MIN_BATCH || batch.elapsed() < BATCH_TIME {
        let start = Instant::now();
        workload.evaluate()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(((times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2).as_secs_f64())
}
