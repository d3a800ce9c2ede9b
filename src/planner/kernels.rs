//! The instructions of non-linear steps, and of bridges.

use std::sync::Arc;

use super::Refusal;
use super::budget::{Allowance, BOOTSTRAP_DEVIATIONS};
use super::emitter::{Facts, Known, View};
use super::fits::Polynomial;
use super::lowering::{Lowered, Lowering, MAX_STORED};
use super::method::{Core, Method};
use crate::Scheme;
use crate::circuit::{Id, Interval, LinearMap, Op, Pattern};
use crate::program::{Action, Bootstrapping, Register, Table, Units};
use crate::tfhe_bridge::Crossing;

/// A sign's argument is stored this large or more, so that the roundings on its way count less.
const SIGN_SIZE: f64 = 64.0;
/// An error is below so many times its precision, except with probability 2^-128.
const FAR_TAIL: f64 = 4.0;
const MAX_CLEANINGS: usize = 2;
/// The stored size of what one polynomial hands to the next.
const STAGE_SIZE: f64 = 1.05;

impl Lowering<'_> {
    /// A node's kernel, in the scheme that is wanted or else where it ends.
    pub fn kernel(&mut self, id: Id, wanted: Option<Scheme>) -> Lowered<View> {
        let (graph, budget) = (self.survey.graph, self.budget);
        let (Some(terms), Some(method)) = (graph.nodes[id].op.argument(), &budget.methods[id])
        else {
            return Err(Refusal::at(id, "it has no method"));
        };
        let result = Known {
            range: graph.kernel_range(id),
            ..self.known(id)
        };
        let argument = Known {
            range: graph.range_of(&terms),
            allowance: (terms.iter()).fold(Allowance::ANY, |least, term| {
                least.min(budget.allowances[term.0])
            }),
            ..result
        };
        let view = match method.gated {
            false => self.core(method, &terms, argument, result)?,
            true => {
                let allowance = result.allowance.over(argument.range.size());
                let bit = Known {
                    range: Interval::BIT,
                    allowance,
                    ..result
                };
                let step = self.core(method, &terms, argument, bit)?;
                let (step, x) = (
                    self.bridge(&step, bit, Scheme::Ckks, 0.0)?,
                    self.combination(&terms, Scheme::Ckks)?,
                );
                let factors = [
                    self.stored_factor(&step, bit),
                    self.stored_factor(&x, argument),
                ];
                self.product(factors, result)
            }
        };
        match (wanted, &graph.nodes[id].op) {
            (Some(scheme), Op::Max(_)) => self.bridge(&view, result, scheme, 0.0),
            _ => Ok(view),
        }
    }

    fn core(
        &mut self,
        method: &Method,
        terms: &[(Id, f64)],
        mut argument: Known,
        result: Known,
    ) -> Lowered<View> {
        let (mut input, output) = (method.input, method.output);
        if method.squeezes {
            input.unit += self.budget.biases[terms[0].0];
        }
        input.offset -= method.centre * input.unit;
        let size =
            Interval::around([result.range.low, result.range.high].map(|end| output.stored(end)))
                .size();
        let facts = Facts::new(size, result.allowance.over(output.unit));
        let register = match &method.core {
            Core::Polynomial(polynomial) => {
                argument.allowance = (argument.allowance)
                    .min(at_depth(polynomial, facts.allowance, 0).over(input.unit.recip()));
                let x = self.combination(terms, Scheme::Ckks)?;
                let x = self.emitter.store(&x, argument, input);
                self.polynomial(polynomial, x, result.len, facts)
            }
            Core::Series(series) => {
                let x = self.combination(terms, Scheme::Ckks)?;
                let x = self.emitter.store(&x, argument, input);
                let lookup = Bootstrapping {
                    series: Some(Arc::clone(series)),
                    precision: (-facts.allowance.bootstrap.log2()).ceil() as i32,
                    len: result.len,
                    level: 0,
                };
                let action = Action::Bootstrap(self.emitter.program.join(lookup));
                self.emitter
                    .emit(action, vec![x], Scheme::Ckks, result.len, facts)
            }
            &Core::Sign { to, bound, gap } => {
                let x = self.combination(terms, Scheme::Ckks)?;
                let (x, unit) = self.positively(&x, argument, input.offset, bound / SIGN_SIZE);
                let sign = Crossing::Sign {
                    to,
                    bound: bound / unit,
                    gap: gap / unit,
                };
                return self.arrive(sign, x, Interval::BIT, Units::PLAIN, result);
            }
            &Core::Rounding(to) => {
                let x = self.combination(terms, Scheme::Ckks)?;
                return self.cross(&x, argument, input, to, result);
            }
            Core::Table(scheme, table) => {
                let x = self.table_argument(*scheme, table, terms, argument, input)?;
                let mut facts = facts;
                facts.integers = Interval::around(table.entries.iter().map(|&entry| entry as f64));
                let action =
                    Action::Table(self.emitter.place(table, |program| &mut program.tables));
                self.emitter
                    .emit(action, vec![x], *scheme, result.len, facts)
            }
        };
        Ok(self.emitter.view(register, output))
    }

    fn polynomial(
        &mut self,
        polynomial: &Polynomial,
        x: Register,
        len: usize,
        result: Facts,
    ) -> Register {
        let (mut y, mut depth) = (x, 0);
        let allowance = |depth| at_depth(polynomial, result.allowance, depth);
        for (i, stage) in polynomial.stages.iter().enumerate() {
            let end = depth + stage.depth();
            let is_last = i + 1 == polynomial.stages.len() && !polynomial.gated;
            let mut facts = if is_last {
                result.clone()
            } else {
                Facts::new(STAGE_SIZE, allowance(end))
            };
            facts.deviations = (depth..=end)
                .rev()
                .map(|depth| allowance(depth).deviation)
                .collect();
            let action = Action::Stage(self.emitter.place(stage, |program| &mut program.stages));
            (y, depth) = (
                self.emitter.emit(action, vec![y], Scheme::Ckks, len, facts),
                end,
            );
        }
        match polynomial.gated {
            true => self
                .emitter
                .emit(Action::Product, vec![x, y], Scheme::Ckks, len, result),
            false => y,
        }
    }

    /// The register that holds a table's argument as the integers that it is for.
    fn table_argument(
        &mut self,
        scheme: Scheme,
        table: &Table,
        terms: &[(Id, f64)],
        argument: Known,
        input: Units,
    ) -> Lowered<Register> {
        let nodes = &self.survey.graph.nodes;
        let is_function = matches!(nodes[self.emitter.node].op, Op::Function(..));
        let view = match *terms {
            _ if scheme == Scheme::Bfv => {
                let x = self.combination(terms, scheme)?;
                return Ok(self.emitter.store(&x, argument, input));
            }
            [(x, _)] if !is_function => self.view(x, scheme)?,
            _ => {
                let x = self.combination(terms, self.budget.homes[self.emitter.node])?;
                let last = table.first as f64 + (table.entries.len() - 1) as f64;
                let range = Interval::new(input.value(table.first as f64), input.value(last));
                self.cross(&x, argument, input, scheme, Known { range, ..argument })?
            }
        };
        Ok(view.terms[0].0)
    }

    /// A register with the view less an offset, in a positive unit of up to `most`.
    fn positively(&mut self, view: &View, known: Known, offset: f64, most: f64) -> (Register, f64) {
        let (x, Units { unit, .. }) =
            self.emitter
                .store_from(view, known, offset, 16.0 * MAX_STORED);
        let finer = unit.abs() / (unit.abs() / most).ceil();
        let view = self.emitter.view(x, Units::new(offset, unit));
        (
            self.emitter.store(&view, known, Units::new(offset, finer)),
            finer,
        )
    }

    /// The same values in another scheme. In TFHE, they are counted from `offset`.
    pub fn bridge(&mut self, view: &View, known: Known, to: Scheme, offset: f64) -> Lowered<View> {
        match view.scheme {
            from if from == to => Ok(view.clone()),
            Scheme::Tfhe => self.cross(
                view,
                known,
                Units::new(view.public[0], view.terms[0].1),
                to,
                known,
            ),
            _ if to == Scheme::Tfhe => self.cross(view, known, Units::new(offset, 1.0), to, known),
            _ => self.cross(view, known, Units::new(known.range.low, 1.0), to, known),
        }
    }

    /// Takes the view across as the nearest integers in `units`.
    fn cross(
        &mut self,
        view: &View,
        known: Known,
        units: Units,
        to: Scheme,
        result: Known,
    ) -> Lowered<View> {
        let ends = [result.range.low, result.range.high].map(|end| units.stored(end).round());
        let (x, integers, from_step) = match view.scheme {
            Scheme::Tfhe => (
                view.terms[0].0,
                self.emitter.facts[view.terms[0].0].integers,
                1.0,
            ),
            Scheme::Bfv => (
                self.emitter.store(view, known, units),
                Interval::around(ends),
                1.0,
            ),
            Scheme::Ckks => {
                let (x, unit) = self.positively(view, known, units.offset, units.unit);
                (x, Interval::around(ends), units.unit / unit)
            }
        };
        let crossing = Crossing::Integers {
            from: view.scheme,
            to,
            least: integers.low as i64,
            most: integers.high as i64,
            from_step,
            to_step: integers.size().max(1.0).recip(),
        };
        crossing.check().map_err(|_| {
            let (range, from) = (result.range, view.scheme);
            let cause = format!(
                "it ranges from {range}, but the bridge from {from} to {to} takes at most 16 bits; \
                 narrow the ranges"
            );
            Refusal::at(self.emitter.node, cause)
        })?;
        self.arrive(crossing, x, integers, units, result)
    }

    /// The result of a crossing that gives `integers`, which stand for values in `units`.
    fn arrive(
        &mut self,
        crossing: Crossing,
        x: Register,
        integers: Interval,
        mut units: Units,
        wanted: Known,
    ) -> Lowered<View> {
        let (to, deviation) = (crossing.target(), crossing.deviation());
        // How precise it is as it arrives, and after each cleaning that it needs.
        let mut errors = vec![BOOTSTRAP_DEVIATIONS * deviation];
        while let Some(&error) = errors
            .last()
            .filter(|&&error| error * units.unit > wanted.allowance.bootstrap)
        {
            if integers != Interval::BIT || errors.len() > MAX_CLEANINGS {
                let (error, needed) = (error * units.unit, wanted.allowance.bootstrap);
                let cause = format!(
                    "it arrives from a bridge to within {error:.1e}, but is needed to within {needed:.1e}; narrow the ranges"
                );
                return Err(Refusal::at(self.emitter.node, cause));
            }
            errors.push(3.0 * (FAR_TAIL * error).powi(2));
        }
        let (step, cleanings) = (units.unit, errors.len() - 1);
        let known_after = |done: usize| {
            let bootstrap = errors[done] * step / 8.0;
            let rough = Allowance {
                deviation: bootstrap / BOOTSTRAP_DEVIATIONS,
                bootstrap,
            };
            Known {
                allowance: if done == cleanings {
                    wanted.allowance
                } else {
                    rough
                },
                ..wanted
            }
        };
        let known = known_after(0);
        let mut size = integers.size().max(1.0);
        if to == Scheme::Ckks {
            (units.unit, size) = (units.unit * size, 1.0);
        }
        let mut facts = Facts::new(size, known.allowance.over(units.unit));
        facts.integers = integers;
        let y = self
            .emitter
            .emit(Action::Cross(crossing), vec![x], to, known.len, facts);
        let mut view = self.emitter.view(y, Units::new(0.0, units.unit));
        // Bridges decide each element once, and the slots past the end are copies.
        if to != Scheme::Tfhe && !known.len.is_power_of_two() {
            let repeat = Arc::new(LinearMap::new(
                known.len,
                known.len,
                Pattern::Window { start: 0 },
            ));
            let range = known.range + Interval::point(-units.offset);
            view = self.linear(&view, Known { range, ..known }, &repeat, known);
        }
        for done in 1..=cleanings {
            view = self.cleaned(&view, known_after(done), step);
        }
        Ok(view.scaled(Units::new(units.offset, 1.0)))
    }

    /// For b·`unit`: 3b² − 2b³ is flat at 0 and 1, and so squares the error of a bit.
    fn cleaned(&mut self, view: &View, known: Known, unit: f64) -> View {
        let rough = Known {
            range: Interval::BIT,
            allowance: known.allowance.over(unit * 4.0),
            ..known
        };
        let bit = self.stored_factor(&view.scaled(Units::new(0.0, unit.recip())), rough);
        let square = self.product([bit, bit], rough);
        let factor = self.stored_factor(&square, rough);
        let cube = self.product([factor, bit], rough);
        square
            .scaled(Units::new(0.0, 3.0 * unit))
            .plus(&cube, -2.0 * unit)
    }
}

/// The share of a result's allowance for the roundings at one depth of its polynomial.
fn at_depth(polynomial: &Polynomial, result: Allowance, depth: usize) -> Allowance {
    result.over(polynomial.gains[depth].max(1e-3) * (polynomial.gains.len() as f64).sqrt())
}
