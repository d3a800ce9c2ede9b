//! One circuit in three schemes: exact integers in BFV, a decision in TFHE and reals in CKKS.
//!
//! A shop takes a rate off each order of more than 20 items.

use chimera_he::{Bits, Circuit, Inputs, Result, Route, Scheme};

fn main() -> Result<()> {
    let circuit = Circuit::new();
    let boxes = circuit.int("boxes", 4, 0..=7);
    let per_box = circuit.int("per box", 4, 1..=8);
    let rate = circuit.real("rate", 4, 0.0..=0.5);

    // The two pins are only here to show every scheme. Without them the planner would find a
    // cheaper way. With them it places the bridges, and makes their keys.
    let items = (boxes * per_box).in_scheme(Scheme::Bfv);
    let is_bulk = items.gt(20).via(Route::Tfhe);
    let share_to_pay = is_bulk.select(1.0 - rate, 1.0);
    circuit.output_int("items", &items);
    circuit.output("share to pay", share_to_pay, Bits(7));

    let plan = circuit.plan()?;
    println!("{plan}");
    for scheme in [Scheme::Bfv, Scheme::Tfhe, Scheme::Ckks] {
        assert!(plan.steps().iter().any(|step| step.scheme == scheme));
    }

    let (boxes, per_box, rate) = ([0, 4, 3, 7], [1, 5, 7, 8], [0.5, 0.3, 0.1, 0.25]);
    let inputs = Inputs::new()
        .int("boxes", &boxes)
        .int("per box", &per_box)
        .real("rate", &rate);
    let (client, server) = plan.keygen()?;
    let outputs = client.decrypt(&server.run(client.encrypt(&inputs)?)?)?;

    let (items, shares) = (outputs.int("items")?, outputs.real("share to pay")?);
    for i in 0..4 {
        println!("{:2} items pay {:.2} of the price", items[i], shares[i]);
        let share = if items[i] > 20 { 1.0 - rate[i] } else { 1.0 };
        assert_eq!(items[i], boxes[i] * per_box[i]);
        assert!((shares[i] - share).abs() <= 1.0 / 128.0);
    }
    Ok(())
}
