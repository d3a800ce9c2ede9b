//! Refreshes and lookups.

use chimera_he::ckks::{
    Bits, Bootstrap, BootstrapSpec, Ciphertext, Complex64, Encrypted, Evaluator, Parameters,
    SecretKey, Series, Spec,
};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{Builder, Result, Workload, named, slot_errors, uniform_slots};

const LOOKUP_VALUES: usize = 1 << 16;

pub fn all() -> impl Iterator<Item = (String, Builder)> {
    let refresh = |name: &str, levels, spec: BootstrapSpec, inputs| {
        named(format!("bootstrap-{name}"), move || {
            Job::refresh(levels, &spec, inputs)
        })
    };
    let within = |bits| BootstrapSpec::refresh(1.0, Bits(bits));
    let refreshes = [
        refresh("15x35", (15, 35.0), within(19), 1),
        refresh("17x35", (17, 35.0), within(20), 1),
        refresh("batch-of-4", (15, 35.0), within(19), 4),
        refresh("30-bits", (8, 49.0), within(30), 1),
        refresh("small-ring", (1, 35.0), within(12), 1),
    ];
    let lookups = [4, 8].map(|bits| named(format!("lookup-{bits}"), move || Job::lookup(bits)));
    let real = named("bootstrap-real".into(), move || {
        Job::new((15, 35.0), &within(19).real(), |parameters| {
            let reals: Vec<_> = uniform_slots(parameters, 1)
                .iter()
                .map(|x| x.re.into())
                .collect();
            [reals.clone(), reals]
        })
    });
    let sparse = named("bootstrap-256-slots".into(), move || {
        Job::new((15, 35.0), &within(19).with_slots(256), |parameters| {
            let slots = uniform_slots(parameters, 1)[..256].repeat(parameters.slots() / 256);
            [slots.clone(), slots]
        })
    });
    refreshes.into_iter().chain([real, sparse]).chain(lookups)
}

struct Job {
    secret: SecretKey,
    evaluator: Evaluator<Encrypted>,
    bootstrap: Bootstrap,
    inputs: Vec<Ciphertext>,
    expected: Vec<Complex64>,
}

impl Job {
    /// The levels lie between the input and the result. `values` gives both, end to end.
    fn new(
        (levels, scale_bits): (usize, f64),
        spec: &BootstrapSpec,
        values: impl Fn(&Parameters) -> [Vec<Complex64>; 2],
    ) -> Result<Self> {
        let parameters = Spec::new(levels, scale_bits)
            .for_bootstraps(&[spec])?
            .build()?;
        let (secret, bootstrap) = (
            SecretKey::generate(&parameters)?,
            Bootstrap::new(&parameters, spec)?,
        );
        let evaluator = Evaluator::encrypted(secret.evaluation_keys(bootstrap.keys())?);
        bootstrap.prepare(&evaluator)?;
        let [clear, expected] = values(&parameters);
        let inputs = (clear.chunks(parameters.slots()))
            .map(|slots| Ok(secret.encrypt_at(slots, bootstrap.input_level())?))
            .collect::<Result<_>>()?;
        Ok(Self {
            secret,
            evaluator,
            bootstrap,
            inputs,
            expected,
        })
    }

    fn refresh(levels: (usize, f64), spec: &BootstrapSpec, inputs: u64) -> Result<Self> {
        Self::new(levels, spec, |parameters| {
            let slots: Vec<_> = (0..inputs)
                .flat_map(|seed| uniform_slots(parameters, seed))
                .collect();
            [slots.clone(), slots]
        })
    }

    /// The results are at a level from which they can be looked up again.
    fn lookup(bits: u32) -> Result<Self> {
        let mut random = SmallRng::seed_from_u64(1);
        let mut draw = |count| {
            (0..count)
                .map(|_| random.random_range(0..1u32 << bits))
                .collect()
        };
        let (table, integers): (Vec<_>, Vec<_>) = (draw(1 << bits), draw(LOOKUP_VALUES));
        let spec = BootstrapSpec::lookup(&[Series::table(&table)?], Bits(4));
        Self::new((0, 35.0), &spec, |_| {
            let pair = |&m: &u32| {
                (
                    Complex64::from(f64::from(m)),
                    Complex64::from(f64::from(table[m as usize])),
                )
            };
            integers.iter().map(pair).unzip().into()
        })
    }
}

impl Workload for Job {
    type Output = Vec<Ciphertext>;

    fn run(&self) -> Result<Self::Output> {
        let inputs: Vec<_> = self.inputs.iter().collect();
        let results = self.bootstrap.apply_batch(&self.evaluator, &inputs)?;
        Ok(results.into_iter().flatten().collect())
    }

    fn errors(&self, output: &Self::Output) -> Result<Vec<f64>> {
        slot_errors(&self.secret, output, &self.expected)
    }

    /// The modulus that the result has over the input, in bits.
    fn figures(&self) -> Vec<(&'static str, f64)> {
        let bits = |level| self.secret.parameters().modulus(level).bits();
        let usable = bits(self.bootstrap.output_level()) - bits(self.bootstrap.input_level());
        vec![("usable", usable)]
    }
}
