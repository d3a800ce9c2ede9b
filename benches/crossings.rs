//! Predicted against measured times of the hub's crossings on one thread, and stated against
//! measured errors. The arguments are the hub's slots and the number of values.

use std::error::Error;
use std::time::Instant;

use chimera_he::ckks::KeyPlan;
use chimera_he::tfhe_bridge::Scheme::{Bfv, Ckks, Tfhe};
use chimera_he::tfhe_bridge::{
    Carried, Crossing, Hub, HubKeys, HubParameters, HubSecrets, HubSpec, IntegerTable, Width,
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn timed<T>(run: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (run(), start.elapsed().as_secs_f64())
}

/// Each with its name and its largest integer.
fn crossings() -> Vec<(String, Crossing, i64)> {
    let sign = |to| {
        let (bound, gap) = (1.0, 1.0 / 4096.0);
        (
            format!("sign to {to}"),
            Crossing::Sign { to, bound, gap },
            1,
        )
    };
    let integers = |(from, to, most)| {
        let (least, from_step, to_step) = (0, 1.0, 1.0);
        let crossing = Crossing::Integers {
            from,
            to,
            least,
            most,
            from_step,
            to_step,
        };
        (format!("{from} to {to}, 0..={most}"), crossing, most)
    };
    let pairs = [
        (Ckks, Ckks, 255),
        (Ckks, Tfhe, 255),
        (Bfv, Ckks, 15),
        (Bfv, Bfv, 255),
        (Tfhe, Ckks, 1),
        (Tfhe, Ckks, 65535),
    ];
    [Tfhe, Ckks]
        .map(sign)
        .into_iter()
        .chain(pairs.map(integers))
        .collect()
}

fn planning(spec: &HubSpec, count: usize) -> Result<HubParameters> {
    let without = HubSpec {
        uses_bfv: false,
        ..spec.clone()
    };
    let ((parameters, seconds), (_, less)) = (timed(|| spec.build()), timed(|| without.build()));
    println!("build: {seconds:.3} s, and {less:.3} s without BFV");
    let parameters = parameters?;
    for (name, crossing, _) in crossings() {
        let [first, again] = [(); 2].map(|()| timed(|| parameters.needs(&crossing, count)).1);
        println!("needs of {name}: {first:.4} s, and then {again:.4} s");
    }
    Ok(parameters)
}

fn crossing(
    hub: &Hub,
    secrets: &HubSecrets,
    (name, crossing, most): (String, Crossing, i64),
    count: usize,
) -> Result<()> {
    // Lookups take the same time for each value.
    let count = if crossing.lookups() > 0 {
        count.min(16)
    } else {
        count
    };
    let values: Vec<i64> = (0..count as i64).map(|i| i * 40503 % (most + 1)).collect();
    let lift = if matches!(crossing, Crossing::Sign { .. }) {
        0.5
    } else {
        0.0
    };
    let reals: Vec<f64> = values.iter().map(|&k| k as f64 - lift).collect();
    let x = match crossing.source() {
        Ckks => Carried::Ckks(secrets.ckks().encrypt(&reals)?),
        Bfv => Carried::Bfv(secrets.bfv().encrypt(&values)?),
        Tfhe => Carried::Tfhe(
            secrets
                .tfhe()
                .encrypt(&values, Width::covering(0..=most)?)?,
        ),
    };
    hub.prepare(&crossing, count)?;
    let needs = hub.parameters().needs(&crossing, count)?;
    let (y, seconds) = timed(|| hub.cross(&crossing, &x, count));
    let predicted = needs.work.seconds + needs.lookup_seconds;
    print!("{name}: {seconds:.3} s, predicted {predicted:.3} s");
    if let Carried::Ckks(y) = y? {
        let slots = secrets.ckks().decrypt_raw(&y)?;
        let errors = slots
            .iter()
            .zip(&values)
            .map(|(y, &k)| (y.re - k as f64).abs());
        let mean = errors.clone().map(|error| error * error).sum::<f64>() / count as f64;
        let imaginary = slots[..count].iter().map(|y| y.im * y.im).sum::<f64>() / count as f64;
        let bits = [
            crossing.deviation(),
            mean.sqrt(),
            errors.fold(0.0, f64::max),
            imaginary.sqrt(),
        ];
        print!(
            "; log₂ of stated, rms, worst and imaginary error {:.1?}",
            bits.map(f64::log2)
        );
    }
    println!();
    Ok(())
}

fn tables(hub: &Hub, secrets: &HubSecrets) -> Result<()> {
    for table in [
        IntegerTable::new(0..=15, |m| m % 3)?,
        IntegerTable::new(0..=63, |m| m * m % 61)?,
        IntegerTable::new(0..=255, |m| m * m % 251)?,
        IntegerTable::new(0..=4095, |m| m.isqrt())?,
    ] {
        let (bridge, x) = (hub.tfhe()?, secrets.tfhe().encrypt(&[1; 4], table.input())?);
        let seconds = timed(|| bridge.look_up(&table, &x)).1 / x.len() as f64;
        println!(
            "{table:?}: {seconds:.4} s, predicted {:.4} s",
            table.seconds()
        );
    }
    Ok(())
}

fn run() -> Result<()> {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse().ok());
    let slots = numbers.next().unwrap_or(256);
    let count = numbers.next().unwrap_or(slots);
    let spec = HubSpec {
        ckks_levels: 2,
        ..HubSpec::new(slots)
    };
    let parameters = planning(&spec, count)?;
    let mut plan = KeyPlan::default();
    for (_, crossing, _) in crossings() {
        plan = plan.with_all(&parameters.needs(&crossing, count)?.keys);
    }
    let secrets = HubSecrets::generate(&parameters)?;
    let keys = HubKeys {
        evaluation: secrets.ckks().evaluation_keys(&plan)?,
        bridge: Some(secrets.tfhe().bridge_key(secrets.ckks())?),
    };
    let hub = Hub::new(&parameters, keys)?;
    tables(&hub, &secrets)?;
    (crossings().into_iter()).try_for_each(|job| crossing(&hub, &secrets, job, count))
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()?
        .install(run)
}
