//! Values that cross between schemes.

use chimera_he::{Bits, Circuit, Inputs, Result, Scheme};

use crate::support::{alone, assert_within, integers, run};

#[test]
fn a_bridge_takes_any_length_and_any_choice_of_slots() -> Result<()> {
    const LENGTHS: [usize; 5] = [1, 3, 1000, 2048, 32_768];
    const SLOTS: [usize; 4] = [2047, 0, 1001, 7];
    let (circuit, mut inputs) = (Circuit::new(), Inputs::new());
    for len in LENGTHS {
        let name = len.to_string();
        let k = circuit.int(&name, len, -4..=3).in_scheme(Scheme::Bfv);
        circuit.output(&name, k.to_real() * 0.5, Bits(4));
        inputs = inputs.int(&name, &integers(len, -4..=3));
    }
    let chosen = circuit.real("x", 2048, -4.25..=3.25).gather(&SLOTS);
    circuit.output_int("chosen", chosen.round().in_scheme(Scheme::Bfv));
    let nearest = integers(2048, -4..=3);
    let x = Vec::from_iter(nearest.iter().map(|&k| k as f64 + 0.25));
    let plan = circuit.plan()?;
    assert!(plan.estimate().bridges > LENGTHS.len(), "{plan}");

    let _alone = alone();
    let outputs = run(&plan, &inputs.real("x", &x))?;
    for len in LENGTHS {
        let halves = integers(len, -4..=3).into_iter().map(|k| k as f64 / 2.0);
        assert_within(&outputs, &len.to_string(), halves, Bits(4));
    }
    assert_eq!(outputs.int("chosen")?, SLOTS.map(|slot| nearest[slot]));
    Ok(())
}

#[test]
fn the_ends_of_a_range_cross_a_bridge_exactly() -> Result<()> {
    let (words, bytes) = ([-32_768, 32_767, -1, 0], [-128, 127].repeat(500));
    let reals = Vec::from_iter(bytes.iter().map(|&k| k as f64));
    let circuit = Circuit::new();
    let word = circuit
        .int("words", 4, -32_768..=32_767)
        .in_scheme(Scheme::Bfv);
    let byte = circuit
        .int("bytes", 1000, -128..=127)
        .in_scheme(Scheme::Bfv);
    let real = circuit.real("reals", 1000, -128.0..=127.0);
    circuit.output_int("BFV to TFHE", (-1 - word).in_scheme(Scheme::Tfhe));
    circuit.output("BFV to CKKS", byte.to_real() * 0.5, Bits(3));
    circuit.output_int("CKKS to BFV", real.round().in_scheme(Scheme::Bfv));
    let inputs = Inputs::new()
        .int("words", &words)
        .int("bytes", &bytes)
        .real("reals", &reals);
    let plan = circuit.plan()?;
    assert!(plan.estimate().bridges >= 3, "{plan}");

    let _alone = alone();
    let (client, server) = plan.keygen()?;
    let answer = server.run(client.encrypt(&inputs)?)?;
    let (outputs, flipped) = (client.decrypt(&answer)?, words.map(|k| -1 - k));
    assert_eq!(outputs.int("BFV to TFHE")?, flipped);
    assert_eq!(
        client.tfhe_key()?.decrypt(&answer.tfhe("BFV to TFHE")?)?,
        flipped
    );
    assert_within(
        &outputs,
        "BFV to CKKS",
        reals.iter().map(|x| x / 2.0),
        Bits(3),
    );
    assert_eq!(outputs.int("CKKS to BFV")?, bytes);
    Ok(())
}
