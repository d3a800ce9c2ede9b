//! Faults that users of other libraries have met. Those of bridges, files and processes are in
//! their own modules.

use chimera_he::{Bits, Circuit, Error, Inputs, Options, Result, Route, Security, torus};

use crate::support::{alone, assert_within, integers, refusal, run, small, spread};

#[test]
fn another_keys_ciphertext_is_refused_by_name() -> Result<()> {
    let plan = small::plan();
    let ((client, server), (stranger, _)) = (plan.keygen()?, plan.keygen()?);
    let answer = server.run(client.encrypt(&small::inputs())?)?;
    let ours = client.encrypt(&small::exact_inputs())?;
    let theirs = stranger.encrypt(&Inputs::new().real("x", &small::X))?;
    for result in [
        stranger.decrypt(&answer).map(drop),
        server.run(stranger.encrypt(&small::inputs())?).map(drop),
        ours.merge(theirs).map(drop),
    ] {
        let error = refusal(result, &["foreign key"]);
        assert!(matches!(
            error,
            Error::Torus(torus::Error::ForeignKey { .. })
        ));
    }
    Ok(())
}

/// x·yᵈ by one multiplication after another, and x itself.
struct Chain {
    circuit: Circuit,
    depth: usize,
}

impl Chain {
    const PRECISION: Bits = Bits(0);

    fn new(depth: usize) -> Self {
        let circuit = Circuit::new();
        let x = circuit.real("x", 8, -1000.0..=5000.0);
        let y = circuit.real("y", 8, 0.99..=1.0);
        let product = (0..depth).fold(x.clone(), |product, _| product * &y);
        circuit.output("product", product, Self::PRECISION);
        circuit.output("x", x, Self::PRECISION);
        Self { circuit, depth }
    }

    fn check(&self, options: &Options) -> Result<()> {
        let (x, y) = (spread(8, -1000.0..=5000.0), spread(8, 0.99..=1.0));
        let inputs = Inputs::new().real("x", &x).real("y", &y);
        let _alone = alone();
        let outputs = run(&self.circuit.plan_with(options)?, &inputs)?;
        let products = x.iter().zip(y).map(|(x, y)| x * y.powi(self.depth as i32));
        assert_within(&outputs, "product", products, Self::PRECISION);
        assert_within(&outputs, "x", x, Self::PRECISION);
        Ok(())
    }
}

#[test]
fn one_multiplication_too_many_is_refused_with_the_depths() -> Result<()> {
    // There is no bootstrap at this level of security, so depth has an end.
    let options = Options {
        security: Security::Bits256,
        ..Options::default()
    };
    let plan = |depth| Chain::new(depth).circuit.plan_with(&options);
    let deepest = Vec::from_iter(1..200).partition_point(|&depth| plan(depth).is_ok());
    let (needed, available) = ((deepest + 1).to_string(), deepest.to_string());
    refusal(plan(deepest + 1), &[&needed, &available]);
    Chain::new(deepest).check(&options)
}

#[test]
fn values_far_outside_the_unit_range_are_bootstrapped() -> Result<()> {
    for chain in (10..100).step_by(10).map(Chain::new) {
        if chain.circuit.plan()?.estimate().bootstraps > 0 {
            return chain.check(&Options::default());
        }
    }
    panic!("no chain needs a bootstrap");
}

#[test]
fn values_at_different_scales_add_with_no_manual_step() -> Result<()> {
    let circuit = Circuit::new();
    let x = circuit.real("x", 100, -3.0..=3.0);
    let y = circuit.real("y", 100, 0.0..=1000.0);
    let sum = x.square().square() * &x + &x * &y + 1.000_001 * &x + y + 0.1;
    circuit.output("sum", sum, Bits(14));

    let (x, y) = (spread(100, -3.0..=3.0), spread(100, 0.0..=1000.0));
    let outputs = run(&circuit.plan()?, &Inputs::new().real("x", &x).real("y", &y))?;
    let exact = (x.iter().zip(y)).map(|(x, y)| x.powi(5) + x * y + 1.000_001 * x + y + 0.1);
    assert_within(&outputs, "sum", exact, Bits(14));
    Ok(())
}

#[test]
fn a_difference_with_itself_and_products_with_zero_or_a_tiny_constant_are_right() -> Result<()> {
    let circuit = Circuit::new();
    let (x, k) = (
        circuit.real("x", 3, -2.0..=2.0),
        circuit.int("k", 3, -3..=9),
    );
    let weights = [0.0, 1e-12, -1e-13];
    circuit.output("x - x", &x - &x, Bits(20));
    circuit.output("x - x, turned", &x - x.rotate(1).rotate(-1), Bits(20));
    circuit.output("zero", &x * 0.0, Bits(20));
    circuit.output("zeros", &x * circuit.public_real(&[0.0; 3]), Bits(20));
    circuit.output("tiny", &x * 1e-12, Bits(50));
    circuit.output("tiny weights", &x * circuit.public_real(&weights), Bits(50));
    circuit.output_int("k - k", &k - &k);
    circuit.output_int("no k", k * circuit.public_int(&[0; 3]));

    let inputs = Inputs::new().real("x", &small::X).int("k", &small::K);
    let outputs = run(&circuit.plan()?, &inputs)?;
    for name in ["x - x", "x - x, turned", "zero", "zeros"] {
        assert_within(&outputs, name, [0.0; 3], Bits(20));
    }
    assert_within(&outputs, "tiny", small::X.map(|x| x * 1e-12), Bits(50));
    let weighted = small::X.iter().zip(weights).map(|(x, weight)| x * weight);
    assert_within(&outputs, "tiny weights", weighted, Bits(50));
    assert_eq!(outputs.int("k - k")?, [0; 3]);
    assert_eq!(outputs.int("no k")?, [0; 3]);
    Ok(())
}

#[test]
fn vectors_and_matrices_larger_than_a_ciphertext_are_tiled() -> Result<()> {
    // The largest ring has 2^17 slots.
    const LEN: usize = 140_001;
    const COLUMNS: usize = 400;
    let entries = spread(350 * COLUMNS, -1.0..=1.0);
    let rows = Vec::from_iter(entries.chunks(COLUMNS));
    let circuit = Circuit::new();
    let (x, k) = (
        circuit.real("x", LEN, -1.0..=1.0),
        circuit.int("k", LEN, 0..=9),
    );
    // An input alone would be rearranged by its owner, and a negated one is by the server.
    circuit.output("products", -&x * (-&x).rotate(70_003), Bits(10));
    let matrix = circuit.real("matrix", entries.len(), -1.0..=1.0);
    let end = x.slice(LEN - COLUMNS..LEN);
    circuit.output("product", matrix.matmul(end, COLUMNS), Bits(8));
    circuit.output(
        "image",
        -(-&x).slice(LEN - COLUMNS..LEN).transform(&rows),
        Bits(8),
    );
    circuit.output_int("dot", (-&k).dot((-&k).rotate(-1)));

    let (x, k) = (spread(LEN, -1.0..=1.0), integers(LEN, 0..=9));
    let inputs = Inputs::new().real("x", &x).int("k", &k);
    let outputs = run(&circuit.plan()?, &inputs.real("matrix", &entries))?;
    let products = (0..LEN).map(|i| x[i] * x[(i + 70_003) % LEN]);
    assert_within(&outputs, "products", products, Bits(10));
    let dot = |row: &[f64]| {
        row.iter()
            .zip(&x[LEN - COLUMNS..])
            .map(|(a, x)| a * x)
            .sum()
    };
    for name in ["image", "product"] {
        assert_within(&outputs, name, rows.iter().copied().map(dot), Bits(8));
    }
    let neighbours = (0..LEN).map(|i| k[i] * k[(i + 1) % LEN]);
    assert_eq!(outputs.int("dot")?, [neighbours.sum::<i64>()]);
    Ok(())
}

#[test]
fn a_server_runs_from_worker_threads() -> Result<()> {
    // A step in TFHE, as it is the `tfhe` crate that keeps a key for each thread.
    let circuit = Circuit::new();
    let x = circuit.real("x", 2, -4.0..=4.0);
    circuit.output_bit("above", x.gt(1.0, Bits(3)).via(Route::Tfhe));
    let (client, server) = circuit.plan()?.keygen()?;
    let upload = client.encrypt(&Inputs::new().real("x", &[1.0, 1.125]))?;

    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    let answers = std::thread::scope(|scope| {
        let plain = scope.spawn(|| server.run(upload.clone()));
        let pooled = pool.install(|| server.run(upload.clone()));
        [plain.join().unwrap(), pooled]
    });
    for answer in answers {
        assert_eq!(client.decrypt(&answer?)?.bit("above")?, [false, true]);
    }
    Ok(())
}
