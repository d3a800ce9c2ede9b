//! What a plan says before any key exists.

use chimera_he::{Bits, Circuit, Inputs, Plan, Real, Result, Route, Scheme};

use crate::support::{assert_within, run, small};

/// A plan with every scheme in it.
pub fn mixed() -> Plan {
    let circuit = Circuit::new();
    let x = circuit.real("x", 6, -8.0..=8.0);
    let visits = circuit.int("visits", 6, 0..=15).in_scheme(Scheme::Bfv);
    let is_frequent = visits.gt(9).via(Route::Tfhe);
    circuit.output("risk", (x.relu() * visits.to_real() + 1.0).ln(), Bits(4));
    circuit.output(
        "score",
        is_frequent.select(x.map(f64::sin), 0.0).sum(),
        Bits(4),
    );
    circuit.output_int("squares", visits.square());
    circuit.plan().unwrap()
}

fn plan_of(f: impl Fn(Real) -> Real) -> Plan {
    let circuit = Circuit::new();
    circuit.output("y", f(circuit.real("x", 4, -8.0..=8.0)), Bits(6));
    circuit.plan().unwrap()
}

#[test]
fn planning_is_deterministic_on_any_number_of_threads() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(7)
        .build()
        .unwrap();
    assert!(mixed() == mixed());
    assert!(mixed() == pool.install(mixed));
    assert!(small::plan() != small::plan_at(Bits(13)));
}

#[test]
fn only_the_keys_that_are_used_are_made() -> Result<()> {
    let key_bytes = |f: fn(Real) -> Real| plan_of(f).estimate().key_bytes;
    assert_eq!(key_bytes(|x| &x + &x + 1.0), 0);
    assert_eq!(key_bytes(|x| [x.relu().sum(), x + 1.0][1].clone()), 0);
    assert!(key_bytes(|x| x.square()) > 0);
    assert!(key_bytes(|x| x.square()) < key_bytes(|x| x.square().sum()));

    let (client, server) = plan_of(|x| x.square()).keygen()?;
    assert!(client.tfhe_key().is_err() && server.tfhe().is_err());
    Ok(())
}

#[test]
fn a_pinned_route_is_the_one_taken() {
    for route in [Route::Polynomial, Route::Lookup, Route::Tfhe] {
        let plan = plan_of(|x| x.relu().via(route));
        let steps = plan.steps().iter().filter(|step| step.name == "relu");
        let routes = Vec::from_iter(steps.filter_map(|step| step.route));
        assert_eq!(routes, [route], "{plan}");
        assert_eq!(plan.estimate().lookups > 0, route == Route::Tfhe, "{plan}");
    }
}

#[test]
fn a_pinned_scheme_is_the_one_taken() -> Result<()> {
    for scheme in [Scheme::Ckks, Scheme::Bfv] {
        let circuit = Circuit::new();
        circuit.output_int("m", circuit.int("k", 3, -3..=9).square().in_scheme(scheme));
        let plan = circuit.plan()?;
        assert!(
            plan.steps().iter().all(|step| step.scheme == scheme),
            "{plan}"
        );
        let outputs = run(&plan, &Inputs::new().int("k", &small::K))?;
        assert_eq!(outputs.int("m")?, small::K.map(|k| k * k));
    }
    Ok(())
}

#[test]
fn the_report_gives_the_schemes_routes_and_errors() -> Result<()> {
    let plan = mixed();
    let report = plan.to_string();
    for step in plan.steps() {
        assert!(report.contains(&step.scheme.to_string()), "{report}");
        assert!(
            step.route
                .is_none_or(|route| report.contains(&route.to_string())),
            "{report}"
        );
    }
    assert!(
        report.contains("risk") && report.contains("score"),
        "{report}"
    );
    assert!(plan.error("risk")? > 0.0 && plan.error("risk")? <= 1.0 / 16.0);
    assert_eq!(plan.error("squares")?, 0.0);
    Ok(())
}

#[test]
fn a_simulation_agrees_with_an_encrypted_run() -> Result<()> {
    small::check(&small::plan().simulate(&small::inputs())?);
    small::check(&run(&small::plan(), &small::inputs())?);
    Ok(())
}

#[test]
fn an_output_may_be_an_input_or_public() -> Result<()> {
    let circuit = Circuit::new();
    circuit.output("x", circuit.real("x", 3, -2.0..=2.0), Bits(12));
    circuit.output("public", circuit.public_real(&[1.0, 4.0]).sqrt(), Bits(12));
    circuit.output_bit("true", true);
    circuit.int("unused", 3, -3..=9);
    let inputs = Inputs::new().real("x", &small::X).int("unused", &small::K);
    let outputs = run(&circuit.plan()?, &inputs)?;
    assert_within(&outputs, "x", small::X, Bits(12));
    assert_within(&outputs, "public", [1.0, 2.0], Bits(12));
    assert_eq!(outputs.bit("true")?, [true]);
    Ok(())
}

/// A drawing without its quoted strings, each of which must end on its own line.
fn structure(dot: &str) -> String {
    let (mut outside, mut is_quoted, mut characters) = (String::new(), false, dot.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => _ = characters.next(),
            '\n' if is_quoted => panic!("a string runs over a line in {dot}"),
            _ if is_quoted => {}
            _ => outside.push(character),
        }
    }
    outside
}

#[test]
fn names_stay_text_in_a_drawing() {
    let drawing = |name: &str| {
        let circuit = Circuit::new();
        circuit.output(name, circuit.real(name, 2, 0.0..=1.0).square(), Bits(8));
        circuit.plan().unwrap().to_dot()
    };
    for name in [
        "height \"cm\"",
        "two\nlines",
        "ends in \\",
        "a\"]; b -> c; [\"",
        "<größe>",
    ] {
        assert_eq!(
            structure(&drawing(name)),
            structure(&drawing("x")),
            "{name:?}"
        );
    }
    assert!(drawing("größe").contains("größe"));
}
