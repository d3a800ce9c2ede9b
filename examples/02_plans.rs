//! Reads a plan, tries it in the clear, draws it and pins a route, all before any key exists.

use chimera_he::{Bits, Circuit, Inputs, Plan, Result, Route};

const LEN: usize = 1000;

/// ln(1 + max(x, 0)), with the ReLU on a route of our choice or of the planner's.
fn plan(route: Option<Route>) -> Result<Plan> {
    let circuit = Circuit::new();
    // The planner works from the range and the precision. Ask for no more of either than you need.
    let x = circuit.real("x", LEN, -4.0..=4.0);
    let rectified = match route {
        Some(route) => x.relu().via(route),
        None => x.relu(),
    };
    circuit.output("y", (rectified + 1.0).ln(), Bits(6));
    circuit.plan()
}

fn main() -> Result<()> {
    // A plan prints as a report: its routes, and the time, memory, keys and error to expect.
    let chosen = plan(None)?;
    println!("{chosen}");

    // A simulation runs the same steps with no keys, which makes it a quick test of a circuit.
    let x: Vec<f64> = (0..LEN).map(|i| 4.0 * (i as f64).sin()).collect();
    let y = chosen.simulate(&Inputs::new().real("x", &x))?.real("y")?;
    let errors = (x.iter().zip(y)).map(|(x, y)| (y - x.max(0.0).ln_1p()).abs());
    let (worst, bound) = (errors.fold(0.0, f64::max), chosen.error("y")?);
    println!("The worst simulated error is {worst:.5}, and the plan's bound is {bound:.5}.\n");
    assert!(worst <= bound && bound <= 1.0 / 64.0);

    // Give this to Graphviz, as in `dot -Tsvg`, for the circuit coloured by scheme.
    println!("{}", chosen.to_dot());

    // The planner takes the route that it predicts to be fastest. A pin overrules it.
    for route in [Route::Polynomial, Route::Lookup] {
        let pinned = plan(Some(route))?;
        assert!(pinned.steps().iter().any(|step| step.route == Some(route)));
        let estimate = pinned.estimate();
        let (seconds, megabytes) = (estimate.seconds, estimate.key_bytes / 1_000_000);
        println!("{route}: {seconds:.2} s, with {megabytes} MB of keys");
    }

    // What cannot be met is refused here, with the line at fault and what would work.
    let circuit = Circuit::new();
    circuit.output("y", circuit.real("x", LEN, 0.0..=4.0).ln(), Bits(6));
    println!("\nRefused: {}", circuit.plan().unwrap_err());
    Ok(())
}
