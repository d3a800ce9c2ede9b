//! The cost model's predictions beside measured times, and how long planning itself takes.
//!
//! `RAYON_NUM_THREADS=1 cargo bench --bench cost_model -- [PART OF A NAME]`

use std::hint::black_box;
use std::time::Instant;

use chimera_bfv as bfv;
use chimera_ckks::{
    Approximation, Bits, Bootstrap, BootstrapSpec, Chebyshev, Diagonals, Evaluator,
    LinearTransform, Parameters, Plaintext, SecretKey, Series, Spec,
};
use chimera_torus::cost::{Work, on_this_machine};
use chimera_torus::ring::Ring;
use chimera_torus::{Chain, Security};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn wanted(name: &str) -> bool {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    filter.is_none_or(|filter| name.contains(&filter))
}

/// The best of at least three runs, the first of which is cold.
fn best_seconds<T>(mut run: impl FnMut() -> Result<T>) -> Result<f64> {
    let (start, mut best, mut runs) = (Instant::now(), f64::INFINITY, 0);
    while runs < 3 || start.elapsed().as_secs_f64() < 0.1 {
        let start = Instant::now();
        black_box(run()?);
        (best, runs) = (best.min(start.elapsed().as_secs_f64()), runs + 1);
    }
    Ok(best)
}

fn report(name: &str, log_degree: u32, work: Work, measured: f64) {
    let predicted = on_this_machine(work.seconds, rayon::current_num_threads(), log_degree);
    let (ratio, mebibytes) = (predicted / measured, work.prepared_bytes / 20f64.exp2());
    let (predicted, measured) = (1e3 * predicted, 1e3 * measured);
    println!(
        "{name:36} {predicted:9.3} ms predicted {measured:9.3} measured {ratio:5.2}× \
         {mebibytes:5.0} MiB prepared"
    );
}

/// Runs one circuit on the traced and the encrypted engine. It is a macro as a closure cannot be
/// generic over them.
macro_rules! ckks {
    ($name:expr, $parameters:expr, $level:expr, |$on:ident, $x:ident| $circuit:expr) => {{
        let (log_degree, level) = ($parameters.ring().log_degree(), $level);
        let name = format!("ckks-{log_degree} {} at {level}", $name);
        if wanted(&name) {
            let tracer = Evaluator::traced($parameters);
            let ($on, $x) = (&tracer, &tracer.input(level)?);
            $circuit?;
            let secret = SecretKey::generate($parameters)?;
            let $on = &Evaluator::encrypted(secret.evaluation_keys(&tracer.trace().keys)?);
            let $x = &secret.encrypt_at(&[0.0], level)?;
            let measured = best_seconds(|| Ok($circuit?))?;
            report(&name, log_degree, tracer.work(), measured);
        }
    }};
}

/// The same for BFV.
macro_rules! bfv {
    ($name:expr, $parameters:expr, |$on:ident, $x:ident| $circuit:expr) => {{
        let log_degree = $parameters.ring().log_degree();
        let name = format!("bfv-{log_degree} {}", $name);
        if wanted(&name) {
            let tracer = bfv::Evaluator::traced($parameters);
            let ($on, $x) = (&tracer, &tracer.input(bfv::Encoding::Slots));
            $circuit?;
            let secret = bfv::SecretKey::generate($parameters)?;
            let $on = &bfv::Evaluator::encrypted(secret.evaluation_keys(&tracer.trace().keys)?);
            let $x = &secret.encrypt(&[1u64])?;
            let measured = best_seconds(|| Ok($circuit?))?;
            report(&name, log_degree, tracer.work(), measured);
        }
    }};
}

fn wave(count: usize) -> Vec<f64> {
    (1..=count).map(|j| (j as f64).sin() / 1024.0).collect()
}

fn ckks_operations(parameters: &Parameters) -> Result {
    let (top, values) = (parameters.levels(), wave(parameters.slots()));
    let plain = Plaintext::new(parameters, &values)?;
    for level in [top, top / 3].into_iter().filter(|&level| level > 0) {
        ckks!("add", parameters, level, |on, x| on.add(x, x));
        ckks!("constant", parameters, level, |on, x| on
            .mul_constant(x, 0.3));
        ckks!("plain", parameters, level, |on, x| on.mul_plain(x, &plain));
        ckks!("mul", parameters, level, |on, x| on.mul(x, x));
        ckks!("rotate", parameters, level, |on, x| on.rotate(x, 1));
        ckks!("4 rotations", parameters, level, |on, x| on
            .rotate_each(x, &[1, 2, 3, 4]));
    }
    for count in [3, 256] {
        let mut diagonals = Diagonals::new(parameters);
        (0..count).try_for_each(|offset| diagonals.add(offset, &values))?;
        let matrix = LinearTransform::new(parameters, diagonals)?;
        let name = format!("{count} diagonals");
        ckks!(name, parameters, top.min(8), |on, x| matrix.apply(on, x));
    }
    for degree in [15, 63, 255, 1023] {
        let polynomial = Chebyshev::new(wave(degree + 1), -1.0..=1.0)?;
        if polynomial.depth() <= top {
            let (name, level) = (format!("degree {degree}"), top.min(polynomial.depth() + 4));
            ckks!(name, parameters, level, |on, x| polynomial.evaluate(on, x));
        }
    }
    let relu = Approximation::relu(-1.0..=1.0, Bits(14))?;
    let sign = Approximation::sign(-1.0..=1.0, 1.0 / 256.0, Bits(10))?;
    for (name, function) in [("relu", relu), ("sign", sign)] {
        if function.check(parameters, top).is_ok() {
            ckks!(name, parameters, top, |on, x| function.evaluate(on, x));
        }
    }
    Ok(())
}

fn bootstraps() -> Result {
    let table = |size: u32| Series::table(&Vec::from_iter((0..size).map(|m| m * m % size)));
    let lookup = |size| table(size).map(|table| BootstrapSpec::lookup(&[table], Bits(6)));
    let refresh = |bits| BootstrapSpec::refresh(1.0, Bits(bits));
    let cases = [
        ("refresh", 1, refresh(8), &[1, 2][..]),
        (
            "sparse refresh",
            1,
            refresh(8).real().with_slots(64),
            &[1, 4],
        ),
        ("lookup-4", 1, lookup(4)?, &[1, 4]),
        ("refresh", 10, refresh(16), &[1, 2]),
        ("real refresh", 10, refresh(16).real(), &[1, 4]),
        ("sparse refresh", 10, refresh(16).with_slots(256), &[1]),
        ("lookup-256", 4, lookup(256)?, &[1, 2]),
        ("sparse lookup-16", 8, lookup(16)?.with_slots(128), &[1]),
    ];
    for (name, levels, spec, batches) in cases {
        let room = Spec::new(levels, if levels == 1 { 28.0 } else { 36.0 });
        let parameters = &room.for_bootstraps(&[&spec])?.build()?;
        let bootstrap = Bootstrap::new(parameters, &spec)?;
        for &batch in batches {
            let (name, level) = (format!("{name} ×{batch}"), Bootstrap::INPUT_LEVEL);
            ckks!(name, parameters, level, |on, x| bootstrap
                .apply_batch(on, &vec![x; batch]));
        }
    }
    Ok(())
}

fn bfv_operations(parameters: &bfv::Parameters) -> Result {
    let plain = bfv::Plaintext::new(parameters, &[3u64, 1, 4])?;
    bfv!("add", parameters, |on, x| on.add(x, x));
    bfv!("plain", parameters, |on, x| on.mul_plain(x, &plain));
    bfv!("square", parameters, |on, x| on.square(x));
    bfv!("mul", parameters, |on, x| on.mul(x, &x.clone()));
    bfv!("rotate", parameters, |on, x| on.rotate_rows(x, 1));
    if parameters.depth() > 7 {
        let coefficients = Vec::from_iter(1..=64);
        bfv!("degree 63", parameters, |on, x| on
            .polynomial(x, &coefficients));
    }
    Ok(())
}

fn bfv_refresh(log_degree: u32, slots: usize) -> Result {
    let t = bfv::Spec::DEFAULT_PLAINTEXT_MODULUS;
    let bits = bfv::Refresh::modulus_bits(log_degree, t, slots, 4)?;
    let chain = Chain::new(&Ring::new(log_degree)?, bits, Security::Bits128)?;
    let parameters = &bfv::Parameters::on_chain(&chain, t, slots, bits)?;
    let refresh = bfv::Refresh::new(parameters)?;
    bfv!(format!("refresh of {slots}"), parameters, |on, x| refresh
        .apply(on, x));
    Ok(())
}

fn plan<T, E: std::error::Error + 'static>(
    name: &str,
    mut run: impl FnMut() -> std::result::Result<T, E>,
) -> Result {
    let name = format!("planning {name}");
    if wanted(&name) {
        println!("{name:36} {:9.3} ms", 1e3 * best_seconds(|| Ok(run()?))?);
    }
    Ok(())
}

fn planning() -> Result {
    for bits in (4..=24).step_by(2) {
        plan(&format!("relu {bits}"), || {
            Approximation::relu(-1.0..=1.0, Bits(bits))
        })?;
    }
    for log_gap in [4, 7, 8, 12, 20] {
        let sign = || Approximation::sign(-1.0..=1.0, 0.5f64.powi(log_gap), Bits(16));
        plan(&format!("sign, gap 2^-{log_gap}"), sign)?;
    }
    for frequency in [6.0, 45.0, 220.0, 950.0] {
        let wave = || Approximation::of(|x| (frequency * x + 1.0).sin(), -1.0..=1.0, Bits(12));
        plan(&format!("sin {frequency}x"), wave)?;
    }
    for (high, bits) in [(1e2, Bits(12)), (1e4, Bits(20))] {
        plan(&format!("log to {high}"), || {
            Approximation::log(1.0..=high, bits)
        })?;
        plan(&format!("inverse to {high}"), || {
            Approximation::inverse(1.0..=high, bits)
        })?;
    }
    for bits in [8, 12, 16] {
        plan(&format!("sqrt {bits}"), || {
            Approximation::sqrt(0.0..=1.0, Bits(bits))
        })?;
    }
    let series = || Series::fit(|x| x.max(0.0), -1.0..=1.0, 255);
    plan("series", series)?;

    let room = Spec::new(10, 36.0);
    plan("ckks parameters", || Spec::new(30, 40.0).build())?;
    let refresh = BootstrapSpec::refresh(1.0, Bits(16));
    for (name, spec) in [
        ("refresh", refresh),
        ("lookup", BootstrapSpec::lookup(&[series()?], Bits(8))),
    ] {
        plan(&format!("{name}: room"), || room.for_bootstraps(&[&spec]))?;
        let parameters = room.for_bootstraps(&[&spec])?.build()?;
        plan(&format!("{name}: new"), || {
            Bootstrap::new(&parameters, &spec)
        })?;
        let (bootstrap, tracer) = (
            Bootstrap::new(&parameters, &spec)?,
            Evaluator::traced(&parameters),
        );
        plan(&format!("{name}: traced"), || {
            bootstrap.apply(&tracer, &tracer.input(3)?)
        })?;
    }
    let tracer = Evaluator::traced(&Spec::new(30, 40.0).build()?);
    let (x, polynomial) = (tracer.input(30)?, Chebyshev::new(wave(256), -1.0..=1.0)?);
    let relu = Approximation::relu(-1.0..=1.0, Bits(14))?;
    plan("traced mul", || tracer.mul(&x, &x))?;
    plan("traced degree 255", || polynomial.evaluate(&tracer, &x))?;
    plan("traced relu", || relu.evaluate(&tracer, &x))?;

    plan("bfv parameters", || bfv::Spec::new(20).build())?;
    let tracer = bfv::Evaluator::traced(&bfv::Spec::new(20).build()?);
    let x = tracer.input(bfv::Encoding::Slots);
    plan("traced bfv add", || tracer.add(&x, &x))?;
    plan("traced bfv mul", || tracer.mul(&x, &x))?;
    plan("traced bfv rotate", || tracer.rotate_rows(&x, 1))
}

fn main() -> Result {
    planning()?;
    for (log_degree, levels) in [(12, 1), (13, 3), (14, 7), (15, 16), (16, 30)] {
        let scale_bits = if log_degree == 12 { 28.0 } else { 40.0 };
        ckks_operations(
            &Spec::new(levels, scale_bits)
                .with_log_degree(log_degree)
                .build()?,
        )?;
    }
    bootstraps()?;
    for (log_degree, depth) in [(12, 1), (13, 3), (14, 9), (15, 20), (16, 30)] {
        bfv_operations(&bfv::Spec::new(depth).log_degree(log_degree).build()?)?;
    }
    for (log_degree, slots) in [(15, 64), (15, 32768), (16, 32768)] {
        bfv_refresh(log_degree, slots)?;
    }
    Ok(())
}
