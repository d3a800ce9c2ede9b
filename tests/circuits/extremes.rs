//! Ranges, closures and shapes at which a planner could go wrong unseen.

use chimera_he::ckks::{Chebyshev, Series};
use chimera_he::{Assumption, Bits, Circuit, Inputs, Plan, Result, Stencil};

use crate::support::{assert_within, integers, refusal, spread};

#[test]
fn a_large_value_that_is_scaled_far_down_keeps_its_precision() -> Result<()> {
    for (low, high, bits) in [(0.001, 1000.0, 4), (1.0, 1e6, 14)] {
        let circuit = Circuit::new();
        circuit.output("y", 1.0 / circuit.real("x", 512, low..=high), Bits(bits));
        let x = spread(512, low..=high);
        let outputs = circuit.plan()?.simulate(&Inputs::new().real("x", &x))?;
        assert_within(&outputs, "y", x.iter().map(|x| x.recip()), Bits(bits));
    }
    Ok(())
}

#[test]
fn a_narrow_feature_of_a_closure_is_not_lost() {
    let circuit = Circuit::new();
    let tent = |x: f64| (1.0 - ((x - 0.0013) * 1000.0).abs()).max(0.0);
    circuit.output("y", circuit.real("x", 4096, -1.0..=1.0).map(tent), Bits(6));
    refusal(circuit.plan(), &["`map`"]);
}

#[test]
fn a_closure_may_read_a_vectors_length() -> Result<()> {
    let circuit = Circuit::new();
    let k = circuit.int("k", 3, 0..=9);
    circuit.output_int("y", k.lookup(|v| v % k.length() as i64).clamp(1..=i64::MAX));
    let outputs = circuit
        .plan()?
        .simulate(&Inputs::new().int("k", &[9, 5, 7]))?;
    assert_eq!(outputs.int("y")?, [1, 2, 1]);
    Ok(())
}

#[test]
fn what_doubles_cannot_resolve_is_refused() {
    let circuit = Circuit::new();
    circuit.output(
        "y",
        (circuit.real("x", 1, -1.0..=1.0) + 1e17) - 1e17,
        Bits(4),
    );
    refusal(circuit.plan(), &["doubles"]);
}

#[test]
fn wide_sums_are_exact_beside_a_bridge() -> Result<()> {
    let circuit = Circuit::new();
    let (k, x) = (
        circuit.int("k", 1000, 0..=200_000),
        circuit.real("x", 2, 0.0..=9.0),
    );
    circuit.output_int("sum", k.sum());
    circuit.output_int("large", (k.gt(100_000).to_int() * &k).sum());
    circuit.output_int("rounded", x.round());
    let k = integers(1000, 0..=200_000);
    let outputs = circuit
        .plan()?
        .simulate(&Inputs::new().int("k", &k).real("x", &[0.2, 8.7]))?;
    assert_eq!(outputs.int("sum")?, [k.iter().sum::<i64>()]);
    assert_eq!(
        outputs.int("large")?,
        [k.iter().filter(|&&k| k > 100_000).sum::<i64>()]
    );
    assert_eq!(outputs.int("rounded")?, [0, 9]);
    Ok(())
}

#[test]
fn a_tall_matrix_takes_a_product() -> Result<()> {
    let (m, k, n) = (500, 10, 3);
    let (a, b) = (spread(m * k, -1.0..=1.0), spread(k * n, -2.0..=2.0));
    let circuit = Circuit::new();
    let left = circuit.real("a", m * k, -1.0..=1.0);
    circuit.output(
        "secret",
        left.matmul(circuit.real("b", k * n, -2.0..=2.0), k),
        Bits(10),
    );
    circuit.output("public", left.matmul(circuit.public_real(&b), k), Bits(10));
    let outputs = circuit
        .plan()?
        .simulate(&Inputs::new().real("a", &a).real("b", &b))?;
    let entry = |p: usize| (0..k).map(|l| a[p / n * k + l] * b[l * n + p % n]).sum();
    for name in ["secret", "public"] {
        assert_within(&outputs, name, (0..m * n).map(entry), Bits(10));
    }
    Ok(())
}

#[test]
fn a_calibrated_layer_runs_from_a_plan_whose_client_has_no_weights() -> Result<()> {
    let assumed = |range| Assumption {
        range,
        error: 1e-3,
        deviation: 2e-4,
    };
    let series = Series::fit(|t| t.max(0.0), -1.0..=1.0, 15)?;
    let square = Chebyshev::fit(|t| t * t, -1.0..=1.0, 2)?;
    let weight = 0.123_456_79_f32;
    let neighbours = Stencil {
        places: (0..15).map(|i| (i, i)).collect(),
        weights: vec![(0, 0, weight), (0, 1, -0.5)],
    };
    let circuit = Circuit::new();
    let sums = circuit
        .real("x", 16, -100.0..=100.0)
        .stencils(16, vec![neighbours]);
    let hidden = sums
        .assume(assumed(-1.0..=1.0))
        .fourier(&series)
        .assume(assumed(-0.1..=1.0));
    circuit.output("y", hidden.polynomial(&square), Bits(10));
    let plan = circuit.plan()?;

    let folder = tempfile::tempdir().expect("a folder");
    let (whole, part) = (folder.path().join("whole"), folder.path().join("part"));
    plan.save(&whole)?;
    plan.for_client().save(&part)?;
    let holds_weight = |path| {
        std::fs::read(path)
            .expect("a file")
            .windows(4)
            .any(|bytes| bytes == weight.to_le_bytes())
    };
    assert!(holds_weight(&whole) && !holds_weight(&part));

    let x = spread(16, -1.0..=1.0);
    let inputs = Inputs::new().real("x", &x);
    let (client, server) = Plan::load(&part)?.keygen()?;
    refusal(server.run(client.encrypt(&inputs)?), &["client's part"]);
    let keys = folder.path().join("keys");
    server.save(&keys)?;
    let answer = chimera_he::Server::load(&plan, &keys)?.run(client.encrypt(&inputs)?)?;
    let sum = |i: usize| {
        if i < 15 {
            f64::from(weight) * x[i] - 0.5 * x[i + 1]
        } else {
            0.0
        }
    };
    let exact = (0..16).map(|i| series.at(sum(i)).powi(2));
    assert_within(&client.decrypt(&answer)?, "y", exact, Bits(8));
    Ok(())
}

#[test]
fn a_softmax_takes_logits_far_apart() -> Result<()> {
    let logits = [-10.0, 9.5, 10.0, 0.0, 8.0];
    let circuit = Circuit::new();
    circuit.output("p", circuit.real("x", 5, -10.0..=10.0).softmax(), Bits(8));
    let outputs = circuit
        .plan()?
        .simulate(&Inputs::new().real("x", &logits))?;
    let sum: f64 = logits.iter().map(|x| x.exp()).sum();
    assert_within(&outputs, "p", logits.iter().map(|x| x.exp() / sum), Bits(8));
    Ok(())
}
