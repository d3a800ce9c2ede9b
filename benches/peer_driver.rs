//! Our side of `benches/peers/run`, whose README gives the protocol.

mod workload;

use std::hint::black_box;
use std::time::{Duration, Instant};

use chimera_he::torus::ring::{Basis, Poly, Prime, Ring};
use workload::{Prepared, Result};

/// The median time of a short batch, or of one long operation.
fn median_seconds(mut operation: impl FnMut() -> Result<()>) -> Result<f64> {
    let (batch, mut times) = (Instant::now(), Vec::new());
    while batch.elapsed() < Duration::from_millis(200) {
        let start = Instant::now();
        operation()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64())
}

/// One forward `tfhe-ntt` transform at N = 2^16, which says how fast this machine is.
fn yardstick() -> Result<f64> {
    let prime = tfhe_ntt::prime::largest_prime_in_arithmetic_progression64(1 << 17, 1, 0, 1 << 50);
    let prime = prime.ok_or("no prime")?;
    let plan = tfhe_ntt::prime64::Plan::try_new(1 << 16, prime).ok_or("no transform")?;
    let mut row: Vec<u64> = (0..1 << 16).collect();
    median_seconds(|| {
        plan.fwd(black_box(&mut row));
        Ok(())
    })
}

/// Our own forward transform, at the same size.
fn transform() -> Result<f64> {
    let ring = Ring::new(16)?;
    let basis = Basis::from_iter([&Prime::below(49.0, 16, &[])?]);
    let small = vec![1; ring.degree()];
    median_seconds(|| {
        black_box(Poly::from_small(&ring, &basis, &small));
        Ok(())
    })
}

fn answer(workload: &dyn Prepared, setup: Duration, request: &str) -> Result<String> {
    Ok(match request {
        "time" => median_seconds(|| workload.step())?.to_string(),
        "check" => workload.precision()?.to_string(),
        "wrong" => {
            let errors = workload.fresh_errors()?;
            let wrong = errors.iter().filter(|error| error.round() != 0.0);
            wrong.count().to_string()
        }
        "setup" => setup.as_secs_f64().to_string(),
        "details" => {
            let names: Vec<_> = workload.details().iter().map(|d| d.0).collect();
            names.join(" ")
        }
        _ => {
            let detail = workload.details().into_iter().find(|d| d.0 == request);
            detail.ok_or(format!("unknown request {request:?}"))?.1
        }
    })
}

fn serve(name: &str) -> Result<()> {
    let (_, build) =
        (workload::all().into_iter().find(|w| w.0 == name)).ok_or("unknown workload")?;
    let start = Instant::now();
    let workload = build()?;
    let setup = start.elapsed();
    workload.step()?;
    println!("ready");
    for line in std::io::stdin().lines() {
        println!("{}", answer(&*workload, setup, line?.trim())?);
    }
    Ok(())
}

fn main() -> Result<()> {
    let usage = "usage: peer_driver WORKLOAD|list|yardstick|transform";
    match std::env::args().nth(1).ok_or(usage)?.as_str() {
        "list" => workload::all().iter().for_each(|w| println!("{}", w.0)),
        "yardstick" => println!("{}", yardstick()?),
        "transform" => println!("{}", transform()?),
        name => serve(name)?,
    }
    Ok(())
}
