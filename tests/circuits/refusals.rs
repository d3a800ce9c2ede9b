//! Circuits that cannot be met, and inputs that do not fit them.

use chimera_he::{Bits, Circuit, Error, Inputs, Options, Plan, Real, Result, Route, Scheme};

use crate::support::small::{self, B, K, X};
use crate::support::{assert_within, refusal, run};

/// The secret key, the public key and a simulation must all refuse them.
#[track_caller]
fn assert_inputs_refused(cases: &[(Inputs, &[&str])]) {
    let plan = small::plan();
    let client = plan.keygen().unwrap().0;
    let encryptor = client.encryptor().unwrap();
    for (inputs, phrases) in cases {
        refusal(client.encrypt(inputs), phrases);
        refusal(encryptor.encrypt(inputs), phrases);
        refusal(plan.simulate(inputs), phrases);
    }
}

fn with_x(x: &[f64]) -> Inputs {
    small::exact_inputs().real("x", x)
}

fn with_k(k: &[i64]) -> Inputs {
    Inputs::new().real("x", &X).bit("b", &B).int("k", k)
}

#[test]
fn a_value_out_of_range_is_refused_by_name_and_index() {
    assert_inputs_refused(&[
        (
            with_x(&[0.0, 2f64.next_up(), 0.0]),
            &["\"x\"", "index 1", "-2 to 2"],
        ),
        (with_x(&[-2.5, 0.0, 0.0]), &["\"x\"", "index 0", "-2.5"]),
        (with_x(&[0.0, 0.0, f64::NAN]), &["\"x\"", "index 2", "NaN"]),
        (
            with_x(&[0.0, f64::INFINITY, 0.0]),
            &["\"x\"", "index 1", "inf"],
        ),
        (with_k(&[0, 0, 10]), &["\"k\"", "index 2", "-3 to 9"]),
        (with_k(&[i64::MIN, 0, 0]), &["\"k\"", "index 0"]),
    ]);
}

#[test]
fn a_wrong_length_is_refused_by_name() {
    assert_inputs_refused(&[
        (with_x(&[]), &["\"x\"", "0 values", "with 3"]),
        (with_x(&[0.0]), &["\"x\"", "1 value", "with 3"]),
        (with_k(&[0; 4]), &["\"k\"", "4 values", "with 3"]),
    ]);
}

#[test]
fn an_unknown_repeated_or_mistyped_input_is_refused_by_name() {
    assert_inputs_refused(&[
        (
            small::inputs().real("z", &X),
            &["no input named \"z\"", "\"x\""],
        ),
        (small::inputs().real("x", &X), &["\"x\" is given twice"]),
        (
            small::exact_inputs().int("x", &[0; 3]),
            &["\"x\" holds reals, not integers"],
        ),
    ]);
}

#[test]
fn uploads_must_hold_each_input_once() -> Result<()> {
    let plan = small::plan();
    let (client, server) = plan.keygen()?;
    let upload = client.encrypt(&small::exact_inputs())?;
    refusal(plan.simulate(&small::exact_inputs()), &["\"x\" is missing"]);
    refusal(server.run(upload.clone()), &["\"x\" is missing"]);
    let again = client.encrypt(&Inputs::new().int("k", &K))?;
    refusal(upload.merge(again), &["\"k\" is given twice"]);
    Ok(())
}

#[test]
fn an_unknown_or_mistyped_output_is_refused_by_name() -> Result<()> {
    let plan = small::plan();
    let (client, server) = plan.keygen()?;
    let answer = server.run(client.encrypt(&small::inputs())?)?;
    let outputs = client.decrypt(&answer)?;
    refusal(outputs.real("z"), &["no output named \"z\"", "\"y\""]);
    refusal(plan.error("z"), &["no output named \"z\""]);
    refusal(answer.tfhe("z"), &["no output named \"z\""]);
    refusal(outputs.int("y"), &["\"y\" holds reals, not integers"]);
    refusal(answer.tfhe("m"), &["\"m\"", "in_scheme"]);
    Ok(())
}

/// The plan of a function of four reals from 0 to 4.
fn plan_of(f: impl Fn(&Circuit, Real) -> Real, precision: Bits) -> Result<Plan> {
    let circuit = Circuit::new();
    circuit.output("y", f(&circuit, circuit.real("x", 4, 0.0..=4.0)), precision);
    circuit.plan()
}

/// The message must also give the place of the call, which is in this file.
#[track_caller]
fn assert_step_refused(f: impl Fn(&Circuit, Real) -> Real, phrases: &[&str]) {
    let error = refusal(plan_of(f, Bits(6)), &[phrases, &[file!()]].concat());
    assert!(matches!(error, Error::Node { .. }), "{error}");
}

#[test]
fn a_function_outside_its_domain_is_refused_with_a_cure() -> Result<()> {
    assert_step_refused(|_, x| x.ln(), &["`ln`", "0 to 4", ".max(least)"]);
    assert_step_refused(|_, x| (x - 1.0).sqrt(), &["`sqrt`", "-1 to 3", ".relu()"]);
    assert_step_refused(|_, x| 1.0 / x, &["`/`", "0 to 4"]);
    assert_step_refused(|_, x| x / 0.0, &["`/`", "divisor is 0"]);
    assert_step_refused(|_, x| x.map(|x| (x - 1.0).ln()), &["`map`", "NaN"]);
    plan_of(|_, x| x.max(0.5).ln(), Bits(6))?;
    plan_of(|_, x| (x - 1.0).relu().sqrt(), Bits(3)).map(drop)
}

#[test]
fn operands_that_do_not_fit_are_refused() {
    assert_step_refused(|c, x| x + c.real("z", 3, 0.0..=1.0), &["`+`", "4 and 3"]);
    assert_step_refused(|_, x| x.slice(2..5), &["`slice`", "2..5"]);
    assert_step_refused(|_, x| x.gather(&[0, 4]), &["`gather`", "index 4"]);
    assert_step_refused(
        |_, x| x.transform(&[[1.0; 3]]),
        &["`transform`", "3 entries"],
    );
    assert_step_refused(|_, x| x.matmul(&x, 3), &["`matmul`", "dimension 3"]);
    assert_step_refused(|_, x| x * f64::NAN, &["`*`", "NaN"]);
}

#[test]
fn a_value_of_another_circuit_is_refused() {
    let foreign = || Circuit::new().real("x", 4, 0.0..=4.0);
    assert_step_refused(|_, x| x * foreign(), &["`*`", "another circuit"]);
    assert_step_refused(|_, _| foreign(), &["`output`", "another circuit"]);
}

#[test]
fn bad_declarations_and_pins_are_refused() {
    assert_step_refused(
        |c, _| c.real("x", 4, 0.0..=1.0),
        &["already an input named \"x\""],
    );
    assert_step_refused(|c, _| c.real("z", 0, 0.0..=1.0), &["length is 0"]);
    assert_step_refused(|c, _| c.real("z", 4, 1.0..=0.0), &["\"z\"", "no number"]);
    assert_step_refused(
        |c, _| c.int("k", 4, 0..=1 << 30).square().to_real(),
        &["2^47"],
    );
    assert_step_refused(|_, x| (x + 1.0).via(Route::Tfhe), &["`via`", "no route"]);
    let pinned_twice = |x: Real| x.round().in_scheme(Scheme::Bfv).in_scheme(Scheme::Ckks);
    assert_step_refused(|_, x| pinned_twice(x).to_real(), &["already pinned"]);
    assert!(matches!(Circuit::new().plan(), Err(Error::NoOutputs)));
}

/// The most precise plan that a refusal of 60 bits suggests.
fn suggested(f: fn(&Circuit, Real) -> Real) -> Result<(Plan, Bits)> {
    match refusal(plan_of(f, Bits(60)), &["\"y\"", file!()]) {
        Error::Precision {
            asked: 60,
            reachable,
            ..
        } => {
            assert!(
                (8..60).contains(&reachable),
                "{reachable} bits are suggested"
            );
            Ok((plan_of(f, Bits(reachable))?, Bits(reachable)))
        }
        other => Err(other),
    }
}

#[test]
fn a_precision_out_of_reach_is_refused_with_one_that_works() -> Result<()> {
    let x = [0.0, 1.0, 1.1, 4.0];
    let inputs = Inputs::new().real("x", &x);
    let (plan, precision) = suggested(|_, x| x.square())?;
    assert_within(&run(&plan, &inputs)?, "y", x.map(|x| x * x), precision);
    let (plan, precision) = suggested(|_, x| (x - 1.0).relu())?;
    let exact = x.map(|x| (x - 1.0).max(0.0));
    assert_within(&plan.simulate(&inputs)?, "y", exact, precision);
    Ok(())
}

#[test]
fn too_little_memory_is_refused_with_what_is_needed() -> Result<()> {
    let circuit = Circuit::new();
    circuit.output(
        "y",
        circuit.real("x", 1 << 20, -8.0..=8.0).sigmoid(),
        Bits(10),
    );
    let within = |bytes| {
        circuit.plan_with(&Options {
            memory_bytes: Some(bytes),
            ..Options::default()
        })
    };
    match refusal(within(1 << 20), &["memory_bytes"]) {
        Error::Memory {
            needed, available, ..
        } => {
            assert_eq!(available, 1 << 20);
            assert!(within(needed)?.estimate().memory_bytes <= needed);
            Ok(())
        }
        other => Err(other),
    }
}
