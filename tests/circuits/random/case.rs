//! The circuit of a seed, with its inputs and the results that are permitted.

use chimera_he::{Bits, Circuit, Inputs, Outputs, Plan, Route};

use super::dice::Dice;
use super::draft::{Draft, Entry, ORACLE_ROUNDING};
use super::operations::{self, Cost, Operation};
use super::oracle::Span;
use super::vector::{Kind, Wire};

/// The steps that a circuit has, beside arithmetic.
struct Mix {
    nonlinear: usize,
    hub: usize,
    route: Option<Route>,
    longest: usize,
}

impl Mix {
    /// Bootstraps and bridges take seconds, so most circuits have none.
    fn draw(dice: &mut Dice) -> Self {
        let (nonlinear, hub, route, longest) = match dice.count(0..=99) {
            0..25 => (0, 0, None, usize::MAX),
            25..50 => (1, 0, None, usize::MAX),
            50..56 => (1, 0, Some(Route::Polynomial), usize::MAX),
            56..66 => (2, 0, None, 5000),
            66..74 => (4, 0, None, 5000),
            74..80 => (1, 0, Some(Route::Lookup), usize::MAX),
            80..84 => (1, 0, Some(Route::Tfhe), 4),
            84..97 => (dice.count(0..=1), 1, None, 5000),
            _ => (dice.count(0..=2), 2, None, usize::MAX),
        };
        Self {
            nonlinear,
            hub,
            route,
            longest,
        }
    }
}

struct Expected {
    name: String,
    kind: Kind,
    exact: Vec<Span>,
    /// Zero for an exact output.
    promise: f64,
    /// The oracle's own rounding.
    slack: f64,
}

pub struct Case {
    pub circuit: Circuit,
    pub inputs: Inputs,
    pub recipe: String,
    pub operations: Vec<Operation>,
    expected: Vec<Expected>,
}

/// The largest errors of a circuit, as shares of what was asked for and of what was predicted.
#[derive(Clone, Copy, Default)]
pub struct Worst {
    pub of_promise: f64,
    pub of_prediction: f64,
}

impl Worst {
    pub fn include(&mut self, other: Self) {
        self.of_promise = self.of_promise.max(other.of_promise);
        self.of_prediction = self.of_prediction.max(other.of_prediction);
    }
}

/// Operations in a random order. Most are on one type, so that they chain.
fn draw_operations(dice: &mut Dice, mix: &Mix) -> Vec<Operation> {
    let mut costs = vec![Cost::Arithmetic; dice.count(1..=7)];
    for (cost, count) in [(Cost::Nonlinear, mix.nonlinear), (Cost::Hub, mix.hub)] {
        (0..count).for_each(|_| costs.insert(dice.count(0..=costs.len()), cost));
    }
    let (all, main) = (
        operations::all(),
        dice.one_of(&[Kind::Real, Kind::Real, Kind::Int]),
    );
    let draw = |cost| {
        let is_free = dice.chance(0.4);
        let suits = |op: &&Operation| op.cost == cost && (is_free || op.kind == main);
        *dice.one_of(&Vec::from_iter(all.iter().filter(suits)))
    };
    costs.into_iter().map(draw).collect()
}

/// Makes an output, with a precision of so many bits below its range.
fn output(circuit: &Circuit, name: String, entry: Entry, relative_bits: usize) -> Expected {
    let range = entry.wire.shape().range;
    let (kind, promise, slack) = match entry.wire {
        Wire::Real(x) => {
            let spread = range.width().max(range.size() / 32.0);
            let scale = if spread > 0.0 {
                spread.log2().ceil()
            } else {
                0.0
            };
            let bits = relative_bits as i32 - scale as i32;
            circuit.output(&name, x, Bits(bits));
            (
                Kind::Real,
                f64::from(-bits).exp2(),
                range.size() * ORACLE_ROUNDING,
            )
        }
        Wire::Int(x) => {
            circuit.output_int(&name, x);
            (Kind::Int, 0.0, 0.0)
        }
        Wire::Bit(x) => {
            circuit.output_bit(&name, x);
            (Kind::Bit, 0.0, 0.0)
        }
    };
    Expected {
        name,
        kind,
        exact: entry.exact,
        promise,
        slack,
    }
}

impl Case {
    pub fn draw(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let mix = Mix::draw(&mut dice);
        let operations = draw_operations(&mut dice, &mix);
        let mut draft = Draft::new(dice, mix.hub > 0, mix.longest);
        draft.route = mix.route;
        for operation in &operations {
            draft.recipe.push(format!("`{}`", operation.name));
            (operation.draw)(&mut draft);
        }

        let finest = if mix.nonlinear + mix.hub == 0 { 22 } else { 9 };
        let mut expected = Vec::new();
        for (id, entry) in draft.entries.into_iter().enumerate() {
            if entry.is_leaf || draft.dice.chance(0.1) {
                let bits = draft.dice.count(4..=finest);
                let output = output(&draft.circuit, format!("v{id}"), entry, bits);
                draft
                    .recipe
                    .push(format!("output v{id} within {:e};", output.promise));
                expected.push(output);
            }
        }
        Self {
            circuit: draft.circuit,
            inputs: draft.inputs,
            recipe: draft.recipe.join(" "),
            operations,
            expected,
        }
    }

    /// How many elements the outputs have, and how many of them have more than one right value.
    pub fn elements(&self) -> (usize, usize) {
        let all = self.expected.iter().flat_map(|output| &output.exact);
        (all.clone().count(), all.filter(|x| x.width() > 0.0).count())
    }

    pub fn check(
        &self,
        plan: &Plan,
        outputs: &Outputs,
    ) -> Result<Worst, Box<dyn std::error::Error>> {
        let mut worst = Worst::default();
        for Expected {
            name,
            kind,
            exact,
            promise,
            slack,
        } in &self.expected
        {
            let values: Vec<f64> = match kind {
                Kind::Real => outputs.real(name)?,
                Kind::Int => outputs.int(name)?.into_iter().map(|k| k as f64).collect(),
                Kind::Bit => outputs.bit(name)?.into_iter().map(f64::from).collect(),
            };
            let predicted = plan.error(name)?;
            if !(0.0..=*promise).contains(&predicted) {
                Err(format!(
                    "{name} is predicted within {predicted:e}, not {promise:e}"
                ))?;
            } else if values.len() != exact.len() {
                Err(format!(
                    "{name} has {} elements, not {}",
                    values.len(),
                    exact.len()
                ))?;
            }
            for (i, (&value, exact)) in values.iter().zip(exact).enumerate() {
                let error = exact.distance(value) - slack;
                if error > predicted {
                    Err(format!(
                        "{name}[{i}] is {value}, not within {predicted:e} of {exact:?}"
                    ))?;
                } else if error > 0.0 {
                    worst.include(Worst {
                        of_promise: error / promise,
                        of_prediction: error / predicted,
                    });
                }
            }
        }
        Ok(worst)
    }
}
