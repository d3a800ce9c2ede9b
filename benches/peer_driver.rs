//! Our side of `benches/peers/run`, whose README gives the protocol.

mod workload;

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use chimera_he::torus::ring::{Basis, Poly, Prime, Ring};

/// The median time of a short batch, or of one long operation.
fn median_seconds(mut operation: impl FnMut()) -> f64 {
    let (batch, mut times) = (Instant::now(), Vec::new());
    while batch.elapsed() < Duration::from_millis(200) {
        let start = Instant::now();
        operation();
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() / 2].as_secs_f64()
}

/// One forward `tfhe-ntt` transform at N = 2^16, which says how fast this machine is.
fn yardstick() -> Result<f64, Box<dyn Error>> {
    let prime = tfhe_ntt::prime::largest_prime_in_arithmetic_progression64(1 << 17, 1, 0, 1 << 50);
    let prime = prime.ok_or("no prime")?;
    let plan = tfhe_ntt::prime64::Plan::try_new(1 << 16, prime).ok_or("no transform")?;
    let mut row: Vec<u64> = (0..1 << 16).collect();
    Ok(median_seconds(|| plan.fwd(black_box(&mut row))))
}

/// Our own forward transform, at the same size.
fn transform() -> Result<f64, Box<dyn Error>> {
    let ring = Ring::new(16)?;
    let basis = Basis::from_iter([&Prime::below(49.0, 16, &[])?]);
    let small = vec![1; ring.degree()];
    Ok(median_seconds(|| {
        drop(black_box(Poly::from_small(&ring, &basis, &small)))
    }))
}

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args()
        .nth(1)
        .ok_or("usage: peer_driver WORKLOAD|yardstick|transform")?;
    if name == "yardstick" {
        println!("{}", yardstick()?);
        return Ok(());
    } else if name == "transform" {
        println!("{}", transform()?);
        return Ok(());
    }
    let (_, build) =
        (workload::all().into_iter().find(|w| w.0 == name)).ok_or("unknown workload")?;
    let start = Instant::now();
    let workload = build()?;
    let setup = start.elapsed().as_secs_f64();
    workload.run()?;
    println!("ready");
    for line in std::io::stdin().lines() {
        let answer = match line?.trim() {
            "time" => median_seconds(|| drop(black_box(workload.run()))),
            "check" => workload.precision()?,
            "wrong" => workload
                .errors()?
                .iter()
                .filter(|e| e.round() != 0.0)
                .count() as f64,
            "setup" => setup,
            "usable" => workload.usable_bits(),
            other => return Err(format!("unknown request {other:?}").into()),
        };
        println!("{answer}");
    }
    Ok(())
}
