//! Applies your own functions: a closure on reals, and a table on integers.

use chimera_he::{Bits, Circuit, Inputs, Result};

/// A smooth ReLU, which the library does not have.
fn softplus(x: f64) -> f64 {
    x.exp().ln_1p()
}

/// The days of a month, in a common year. No formula is needed.
fn days_in(month: i64) -> i64 {
    match month {
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn main() -> Result<()> {
    let circuit = Circuit::new();

    // `map` takes any continuous function, and approximates it to the precision of the output.
    // For one that jumps, `Real::lookup` first rounds its argument to a step.
    let x = circuit.real("x", 5, -6.0..=6.0);
    circuit.output("softplus", x.map(softplus), Bits(12));

    // `Int::lookup` tabulates any function on the declared range, and is exact.
    let month = circuit.int("month", 4, 1..=12);
    circuit.output_int("days", month.lookup(days_in));

    // Both closures are called in the clear, on public points. The plan holds what they gave, so a
    // server does not need their code, and whoever has the plan can read the functions from it.
    let plan = circuit.plan()?;
    println!("{plan}");

    let (x, months) = ([-6.0, -1.0, 0.0, 2.5, 6.0], [1, 2, 9, 12]);
    let inputs = Inputs::new().real("x", &x).int("month", &months);
    let (client, server) = plan.keygen()?;
    let outputs = client.decrypt(&server.run(client.encrypt(&inputs)?)?)?;
    println!("{outputs:.3?}");

    assert_eq!(outputs.int("days")?, months.map(days_in));
    for (x, y) in x.into_iter().zip(outputs.real("softplus")?) {
        assert!((y - softplus(x)).abs() <= 1.0 / 4096.0);
    }
    Ok(())
}
