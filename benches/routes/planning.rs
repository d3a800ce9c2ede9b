//! The time to plan circuits of about 10,000 nodes.

use std::time::Instant;

use chimera_he::{Bits, Circuit, Options, Real, Result};

const LEN: usize = 1024;

/// A quadratic form in 100 inputs, of 2,500 terms with four nodes each.
macro_rules! quadratic_form {
    ($input:expr, $weight:expr) => {{
        let x = Vec::from_iter((0..100).map(|i| $input(&format!("x{i}"))));
        let terms = (0..2500).map(|i| &x[i % 100] * &x[(i + i / 100) % 100] * $weight(i));
        terms
            .reduce(|sum, term| sum + term)
            .expect("there are terms")
    }};
}

fn wide_reals(circuit: &Circuit) {
    let input = |name: &str| circuit.real(name, LEN, -1.0..=1.0);
    circuit.output("y", quadratic_form!(input, |i| (i as f64).cos()), Bits(10));
}

fn wide_integers(circuit: &Circuit) {
    let input = |name: &str| circuit.int(name, LEN, -100..=100);
    circuit.output_int("y", quadratic_form!(input, |i| i as i64 % 7 + 2));
}

/// A recurrence that contracts, so that its range and its error stay bounded.
fn deep_chain(circuit: &Circuit) {
    let x = circuit.real("x", LEN, -1.0..=1.0);
    let step = |state: Real, i: i32| state * &x * 0.5 + f64::from(i).sin() / 2.0;
    circuit.output("y", (0..2000).fold(x.clone(), step), Bits(8));
}

/// 180 units, each a non-linear function of 16 weighted inputs, gated by a test on integers.
fn mixed(circuit: &Circuit) {
    let x = Vec::from_iter((0..16).map(|i| circuit.real(&format!("x{i}"), LEN, -1.0..=1.0)));
    let k = circuit.int("k", LEN, 0..=15);
    let unit = |i: usize| {
        let terms = (x.iter().enumerate()).map(|(j, x)| x * (((16 * i + j) as f64).sin() / 4.0));
        let sum = terms
            .reduce(|sum, term| sum + term)
            .expect("there are terms");
        let activation = [Real::relu, Real::sigmoid, Real::exp][i % 3](&sum);
        k.gt(i as i64 % 15).select(activation, 0.0)
    };
    let total = (1..180).fold(unit(0), |total, i| total + unit(i));
    circuit.output("y", total / 180.0, Bits(6));
    circuit.output_int("squares", circuit.int("m", LEN, 0..=1000).square().sum());
}

pub fn report() -> Result<()> {
    let options = Options {
        memory_bytes: Some(u64::MAX),
        ..Options::default()
    };
    println!("| Circuit | Size | Routed steps | Bootstraps | Seconds to build | Seconds to plan |");
    println!("| --- | --: | --: | --: | --: | --: |");
    for (name, build) in [
        ("Wide real arithmetic", wide_reals as fn(&Circuit)),
        ("Wide integer arithmetic", wide_integers),
        ("A deep chain", deep_chain),
        ("Mixed", mixed),
    ] {
        let (circuit, start) = (Circuit::new(), Instant::now());
        build(&circuit);
        let (to_build, start) = (start.elapsed().as_secs_f64(), Instant::now());
        let plan = circuit.plan_with(&options)?;
        let to_plan = start.elapsed().as_secs_f64();
        let routed = plan.steps().iter().filter_map(|step| step.route).count();
        let bootstraps = plan.estimate().bootstraps;
        println!(
            "| {name} | {circuit:?} | {routed} | {bootstraps} | {to_build:.3} | {to_plan:.3} |"
        );
    }
    Ok(())
}
