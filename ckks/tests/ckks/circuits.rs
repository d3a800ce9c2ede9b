//! Random circuits that mix levels and lazy values, on all three engines.

use std::collections::BTreeMap;

use chimera_ckks::{
    Complex64, Engine, Error, Evaluator, KeyPlan, Parameters, Plaintext, Reach, Result, Spec, Value,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Setup, Slots, assert_close, assert_refused, disc, map, rotated, step, zip};

const LEVELS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Add,
    Sub,
    Mul,
    MulLazy,
    AddConstant(f64),
    MulConstant(f64),
    MulInteger(i32),
    MulI,
    AddPlain,
    MulPlainLazy,
    Rescale,
    Lower,
    Rotate(isize),
    Conjugate,
}

/// An operation, and how far back each of its operands was made.
type Gate = (Operation, [usize; 2]);

fn gate() -> impl Strategy<Value = Gate> {
    use Operation::*;
    let others = vec![Mul, MulI, AddPlain, MulPlainLazy, Rescale, Lower, Conjugate];
    let operation = prop_oneof![
        8 => prop::sample::select(vec![Add, Sub, MulLazy]),
        7 => prop::sample::select(others),
        1 => (-1.0..1.0).prop_map(AddConstant),
        1 => (-1.0..1.0).prop_map(MulConstant),
        1 => (-2..=2).prop_map(MulInteger),
        2 => (-2..=2isize).prop_map(Rotate),
    ];
    (operation, [0..4usize, 0..6usize])
}

fn operands<T>(values: &[T], back: [usize; 2]) -> [&T; 2] {
    back.map(|back| &values[values.len() - 1 - back % values.len()])
}

/// What a value should be, with a bound on its noise in steps.
#[derive(Clone)]
struct Expected {
    slots: Slots,
    level: usize,
    steps: f64,
}

impl Expected {
    fn size(&self) -> f64 {
        self.slots
            .iter()
            .map(|x| x.norm_sqr())
            .fold(0.0, f64::max)
            .sqrt()
    }

    /// The gate in the clear, unless it would run out of levels or of headroom.
    fn of(operation: Operation, [x, y]: [&Self; 2], plain: &[Complex64]) -> Option<Self> {
        use Operation::*;
        // An operand may be rescaled and then lowered before it is used.
        let (a, b, first, second) = (&x.slots, &y.slots, x.steps + 2.0, y.steps + 2.0);
        let (lower, below) = (x.level.min(y.level), |level: usize| level.checked_sub(1));
        let (slots, level, steps) = match operation {
            Add => (zip(a, b, |a, b| a + b), lower, first + second),
            Sub => (zip(a, b, |a, b| a - b), lower, first + second),
            Mul | MulLazy => {
                let steps = first * y.size() + second * x.size() + 1.0;
                (zip(a, b, |a, b| a * b), below(lower)?, steps)
            }
            AddConstant(c) => (map(a, |a| a + c), x.level, x.steps),
            MulConstant(c) => (map(a, |a| a * c), below(x.level)?, first),
            MulInteger(k) => (map(a, |a| a * f64::from(k)), x.level, 2.0 * x.steps),
            MulI => (map(a, |a| a * Complex64::I), x.level, x.steps),
            AddPlain => (zip(a, plain, |a, b| a + b), x.level, first),
            MulPlainLazy => (zip(a, plain, |a, b| a * b), below(x.level)?, first),
            Rescale => (a.clone(), x.level, first),
            Lower => (a.clone(), lower, first),
            Rotate(steps) => (rotated(a, steps), x.level, first),
            Conjugate => (map(a, |a| a.conj()), x.level, first),
        };
        Some(Self {
            slots,
            level,
            steps,
        })
        .filter(|result| result.size() < 50.0)
    }
}

/// The inputs, followed by each gate's result.
fn run<E: Engine>(
    evaluator: &Evaluator<E>,
    mut values: Vec<Value<E>>,
    gates: &[Gate],
    plain: &Plaintext,
) -> Result<Vec<Value<E>>> {
    use Operation::*;
    for &(operation, back) in gates {
        let [x, y] = operands(&values, back);
        values.push(match operation {
            Add => evaluator.add(x, y),
            Sub => evaluator.sub(x, y),
            Mul => evaluator.mul(x, y),
            MulLazy => evaluator.mul_lazy(x, y),
            AddConstant(constant) => evaluator.add_constant(x, constant),
            MulConstant(factor) => evaluator.mul_constant(x, factor),
            MulInteger(factor) => evaluator.mul_integer(x, factor),
            MulI => evaluator.mul_i(x),
            AddPlain => evaluator.add_plain(x, plain),
            MulPlainLazy => evaluator.dot_plain_lazy(&[(x, plain)]),
            Rescale => evaluator.rescale(x),
            Lower => evaluator.lower(x, x.level().min(y.level())),
            Rotate(steps) => evaluator.rotate(x, steps),
            Conjugate => evaluator.conjugate(x),
        }?);
    }
    Ok(values)
}

/// Every plan that lacks the keys of one operation, or has them for one word less.
fn lesser_plans(plan: &KeyPlan) -> Vec<KeyPlan> {
    let largest: BTreeMap<_, _> = plan.needs.iter().copied().collect();
    let mut plans = Vec::new();
    for (operation, reach) in largest {
        let mut without = plan.clone();
        without.needs.retain(|need| need.0 != operation);
        plans.push(without.clone());
        if let Reach::Words(words @ 2..) = reach {
            without.needs.insert((operation, Reach::Words(words - 1)));
            plans.push(without);
        }
    }
    plans
}

fn check(parameters: &Parameters, levels: [usize; 3], mut gates: Vec<Gate>) {
    let input = |seed: usize| Expected {
        slots: disc(parameters, seed as u64),
        level: levels[seed],
        steps: 1.0,
    };
    let inputs = [0, 1, 2].map(input);
    let plain = Plaintext::new(parameters, &disc(parameters, 9)).unwrap();
    let mut expected = inputs.to_vec();
    gates.retain(|&(operation, back)| {
        let result = Expected::of(operation, operands(&expected, back), plain.slots());
        result.map(|result| expected.push(result)).is_some()
    });

    let tracer = Evaluator::traced(parameters);
    let traced = levels.map(|level| tracer.input(level).unwrap());
    let traced = run(&tracer, traced.into(), &gates, &plain).unwrap();
    let trace = tracer.trace();
    assert_eq!(
        Some(trace.lowest_level),
        expected.iter().map(|x| x.level).min()
    );

    let simulator = Evaluator::simulated(parameters, 1);
    let simulated = inputs
        .iter()
        .map(|x| simulator.input(&x.slots, x.level).unwrap());
    let simulated = run(&simulator, simulated.collect(), &gates, &plain).unwrap();

    let setup = Setup::new(parameters, &trace.keys);
    let inputs = inputs.map(|x| setup.public.encrypt_at(&x.slots, x.level).unwrap());
    let encrypted = run(&setup.server, inputs.to_vec(), &gates, &plain).unwrap();

    let step = (0..=LEVELS)
        .map(|level| step(parameters, level))
        .fold(0.0, f64::max);
    for (i, expected) in expected.iter().enumerate() {
        let levels = [
            traced[i].level(),
            simulated[i].level(),
            encrypted[i].level(),
        ];
        assert_eq!(levels, [expected.level; 3]);
        let decrypted = setup.secret.decrypt_raw(&encrypted[i]).unwrap();
        assert_close(&decrypted, &expected.slots, expected.steps * step);
        assert_close(simulated[i].data(), &expected.slots, expected.steps * step);
    }
    for plan in lesser_plans(&trace.keys) {
        let server = Evaluator::encrypted(setup.secret.evaluation_keys(&plan).unwrap());
        assert_refused!(
            run(&server, inputs.to_vec(), &gates, &plain),
            Error::MissingKey { .. }
        );
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })]

    #[test]
    fn engines_agree_with_plain_arithmetic_and_traced_keys_are_exactly_enough(
        scale_bits in prop::collection::vec(36.0..40.0, LEVELS + 1),
        levels in [1..=LEVELS, 2..=LEVELS, LEVELS..=LEVELS],
        gates in prop::collection::vec(gate(), 1..16),
    ) {
        let spec = Spec { scale_bits, ..Spec::new(0, 40.0) };
        check(&spec.build().unwrap(), levels, gates);
    }
}
