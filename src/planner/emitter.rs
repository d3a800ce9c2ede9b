//! Writes instructions, and puts off every scaling and sum until something needs its result.
//!
//! A value is a [`View`]: public multiples of registers. So a constant costs nothing by itself, and
//! all the constants before a polynomial share one level, or go into the encryption of an input or
//! the diagonals of a matrix, and take none.

use std::collections::HashMap;
use std::sync::Arc;

use super::Refusal;
use super::budget::Allowance;
use crate::Scheme;
use crate::circuit::{Id, Interval, LinearMap, Pattern};
use crate::program::{Action, Encoding, Instruction, Program, Register, Source, Units, is_integer};

/// A longer sum is computed, so that its terms can be freed.
pub(super) const MAX_TERMS: usize = 16;
/// The most encryptions of one input that are made to save levels.
const MAX_ENCODINGS: usize = 3;
/// A factor beyond these would cost the register's other readers too much scale or headroom.
const ABSORBED: Interval = Interval::new(1.0 / 1024.0, 4096.0);
/// Multiplying by a constant rounds it. Up to this size, that is far below a rounding of the value.
pub(super) const SMALL_TERM: f64 = 512.0;

/// Σ register·factor + public.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub scheme: Scheme,
    pub terms: Vec<(Register, f64)>,
    /// One value for every element, or a value for each.
    pub public: Arc<[f64]>,
}

impl View {
    pub fn public(scheme: Scheme, public: Arc<[f64]>) -> Self {
        let terms = Vec::new();
        Self {
            scheme,
            terms,
            public,
        }
    }

    /// self + other·factor.
    pub fn plus(mut self, other: &Self, factor: f64) -> Self {
        for &(register, weight) in &other.terms {
            match self.terms.iter_mut().find(|term| term.0 == register) {
                Some(term) => term.1 += weight * factor,
                None => self.terms.push((register, weight * factor)),
            }
        }
        if *other.public != [0.0] {
            let (own, added) = (&self.public, &other.public);
            let sum = |i: usize| own[i % own.len()] + factor * added[i % added.len()];
            self.public = (0..own.len().max(added.len())).map(sum).collect();
        }
        self
    }

    pub fn scaled(&self, Units { offset, unit }: Units) -> Self {
        Self::public(self.scheme, [offset].into()).plus(self, unit)
    }
}

/// What the planner knows of a value, in the user's units.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub len: usize,
    pub range: Interval,
    pub allowance: Allowance,
}

/// What it knows of a register, in stored units.
#[derive(Clone)]
pub(super) struct Facts {
    pub size: f64,
    pub allowance: Allowance,
    /// The deviation that a rounding may have at each level, from the result's up to the operands'.
    pub deviations: Vec<f64>,
    /// The same at the levels where the operands of a fused bootstrap meet its diagonals.
    pub entry_deviation: f64,
    /// In TFHE, the integers that it may hold.
    pub integers: Interval,
    depth: usize,
    is_read: bool,
    /// What it has been multiplied by since its views were made.
    gain: f64,
}

impl Facts {
    pub fn new(size: f64, allowance: Allowance) -> Self {
        Self {
            size,
            allowance,
            deviations: Vec::new(),
            entry_deviation: f64::INFINITY,
            integers: Interval::BIT,
            depth: 0,
            is_read: false,
            gain: 1.0,
        }
    }

    /// What a rounding may be when this is multiplied by a constant, as it is to be lowered.
    pub fn deviation(&self) -> f64 {
        self.allowance.deviation / (self.size / SMALL_TERM).max(1.0)
    }
}

#[derive(Clone, Default)]
pub(super) struct Emitter {
    pub program: Program,
    pub facts: Vec<Facts>,
    /// The node that instructions are written for.
    pub node: Id,
    encodings: HashMap<usize, usize>,
    /// The places of things in the program's lists, by their addresses or shapes.
    places: HashMap<[usize; 4], usize>,
}

impl Emitter {
    pub fn emit(
        &mut self,
        action: Action,
        operands: Vec<Register>,
        scheme: Scheme,
        len: usize,
        mut facts: Facts,
    ) -> Register {
        let instruction = Instruction {
            action,
            operands,
            scheme,
            len,
            level: 0,
            node: self.node,
        };
        for (operand, &x) in instruction.operands.iter().enumerate() {
            self.facts[x].is_read = true;
            let depth = self.program.depth(&instruction, operand);
            facts.depth = facts
                .depth
                .max(depth.map_or(0, |depth| self.facts[x].depth + depth));
        }
        if let Action::Input(Encoding { port, .. }) = instruction.action {
            *self.encodings.entry(port).or_default() += 1;
        }
        self.program.instructions.push(instruction);
        self.facts.push(facts);
        self.facts.len() - 1
    }

    pub fn may_encode_again(&self, port: usize) -> bool {
        self.encodings
            .get(&port)
            .is_none_or(|&count| count < MAX_ENCODINGS)
    }

    /// The view of a register whose values are in `units`.
    pub fn view(&self, register: Register, units: Units) -> View {
        View {
            scheme: self.program.instructions[register].scheme,
            terms: vec![(register, units.unit * self.facts[register].gain)],
            public: [units.offset].into(),
        }
    }

    /// The place of something in one of the program's lists, which holds it once.
    pub fn place<T>(&mut self, item: &Arc<T>, list: fn(&mut Program) -> &mut Vec<Arc<T>>) -> usize {
        self.placed([Arc::as_ptr(item).addr(), 0, 0, 0], item, list)
    }

    pub fn place_map(&mut self, map: &Arc<LinearMap>) -> usize {
        let (rows, columns) = (map.rows, map.columns);
        let shape = match map.pattern {
            Pattern::Window { start } => [1, rows, columns, start],
            Pattern::Placed { offset } => [2, rows, columns, offset],
            Pattern::Total => [3, rows, columns, 0],
            _ => [Arc::as_ptr(map).addr(), 0, 0, 0],
        };
        self.placed(shape, map, |program| &mut program.maps)
    }

    fn placed<T>(
        &mut self,
        key: [usize; 4],
        item: &Arc<T>,
        list: fn(&mut Program) -> &mut Vec<Arc<T>>,
    ) -> usize {
        let list = list(&mut self.program);
        *self.places.entry(key).or_insert_with(|| {
            list.push(Arc::clone(item));
            list.len() - 1
        })
    }

    /// A copy without the instructions that no output needs. Before each is copied, `before` may
    /// write others, and change the places of its operands in the copy.
    pub fn rewritten(
        &self,
        mut before: impl FnMut(&mut Self, Register, &mut [Register]) -> Result<(), Refusal>,
    ) -> Result<Self, Refusal> {
        let (program, mut live) = (&self.program, vec![false; self.facts.len()]);
        program.output_registers().for_each(|x| live[x] = true);
        for (register, instruction) in program.instructions.iter().enumerate().rev() {
            instruction
                .operands
                .iter()
                .for_each(|&x| live[x] |= live[register]);
        }
        let mut copy = Self {
            program: program.without_instructions(),
            ..Self::default()
        };
        let (mut places, mut own) = (vec![0; live.len()], vec![0; live.len()]);
        for register in (0..live.len()).filter(|&x| live[x]) {
            before(&mut copy, register, &mut places)?;
            let mut instruction = program.instructions[register].clone();
            instruction
                .operands
                .iter_mut()
                .for_each(|x| *x = places[*x]);
            (places[register], own[register]) = (copy.facts.len(), copy.facts.len());
            copy.program.instructions.push(instruction);
            copy.facts.push(self.facts[register].clone());
        }
        for output in &mut copy.program.outputs {
            if let Source::Register(register, _) = &mut output.source {
                *register = own[*register];
            }
        }
        Ok(copy)
    }

    /// A register that holds x·factor at no cost in levels, if there can be one.
    fn absorb(&mut self, x: Register, factor: f64) -> Option<Register> {
        if !ABSORBED.contains(factor.abs()) {
            return None;
        }
        let mut instruction = self.program.instructions[x].clone();
        let mut facts = self.facts[x].clone();
        let takes_level = self.program.depth(&instruction, 0) == Some(1);
        match &mut instruction.action {
            Action::Input(Encoding { port, units, .. })
                if !facts.is_read || self.may_encode_again(*port) =>
            {
                units.unit /= factor
            }
            Action::Linear(_, own) if takes_level && !facts.is_read => *own *= factor,
            _ => return None,
        }
        facts.size *= factor.abs();
        facts.allowance = facts.allowance.over(factor.recip());
        facts
            .deviations
            .iter_mut()
            .for_each(|deviation| *deviation *= factor.abs());
        if facts.is_read {
            let (
                facts,
                Instruction {
                    action,
                    scheme,
                    len,
                    ..
                },
            ) = (Facts::new(facts.size, facts.allowance), instruction);
            return Some(self.emit(action, Vec::new(), scheme, len, facts));
        }
        facts.gain *= factor;
        (self.program.instructions[x], self.facts[x]) = (instruction, facts);
        Some(x)
    }

    /// A register that holds the view in exactly these units.
    pub fn store(&mut self, view: &View, known: Known, units: Units) -> Register {
        let in_ckks = view.scheme == Scheme::Ckks;
        let (mut operands, mut factors) = (Vec::new(), Vec::new());
        for &(x, weight) in &view.terms {
            let exact = weight / self.facts[x].gain / units.unit;
            let mut term = (
                x,
                if (exact / exact.round() - 1.0).abs() < 1e-14 {
                    exact.round()
                } else {
                    exact
                },
            );
            if in_ckks && !is_integer(term.1) {
                term = self.absorb(x, term.1).map_or(term, |x| (x, 1.0));
            }
            // Terms that cancel are dropped, but one is needed to make a ciphertext of.
            if term.1 != 0.0 || view.terms.iter().all(|term| term.1 == 0.0) {
                operands.push(term.0);
                factors.push(term.1);
            }
        }
        let public: Vec<f64> = view
            .public
            .iter()
            .map(|&value| units.stored(value))
            .collect();
        let size =
            Interval::around([known.range.low, known.range.high].map(|end| units.stored(end)))
                .size();
        let facts = Facts::new(size, known.allowance.over(units.unit));
        if let ([x], [1.0], [0.0]) = (&operands[..], &factors[..], &public[..])
            && self.program.instructions[*x].len == known.len
        {
            let own = &mut self.facts[*x];
            (own.allowance, own.is_read) = (own.allowance.min(facts.allowance), true);
            return *x;
        }
        self.emit(
            Action::Combine(factors, public),
            operands,
            view.scheme,
            known.len,
            facts,
        )
    }

    /// The same in a unit of its own choice, in which the value is no larger than `most`. That of
    /// the deepest term spares the view a level.
    pub fn store_from(
        &mut self,
        view: &View,
        known: Known,
        offset: f64,
        most: f64,
    ) -> (Register, Units) {
        let size = (known.range + Interval::point(-offset)).size();
        let terms = view
            .terms
            .iter()
            .map(|&(x, weight)| (self.facts[x].depth, weight / self.facts[x].gain));
        let deepest = (terms.filter(|term| term.1 != 0.0))
            .max_by(|a, b| a.0.cmp(&b.0).then(b.1.abs().total_cmp(&a.1.abs())));
        let unit = match deepest {
            _ if view.scheme != Scheme::Ckks || size == 0.0 => 1.0,
            // A term that is far larger than the sum is multiplied up, as the others cancel it.
            Some((_, weight)) if size <= most * weight.abs() => {
                weight / (weight.abs() / size).floor().clamp(1.0, 1e6)
            }
            _ => size,
        };
        let units = Units::new(offset, unit);
        (self.store(view, known, units), units)
    }

    /// The view without its public part, which is returned beside the register and its unit.
    pub fn store_secret(&mut self, view: &View, known: Known, most: f64) -> (Register, f64) {
        let secret = View {
            public: [0.0].into(),
            ..view.clone()
        };
        let sizes = view
            .terms
            .iter()
            .map(|&(x, weight)| self.facts[x].size * (weight / self.facts[x].gain).abs());
        let (size, public) = (
            sizes.sum::<f64>(),
            Interval::around(view.public.iter().copied()),
        );
        let range = (known.range + public * -1.0)
            .widened(1e-9 * size)
            .within(Interval::UNIT * size);
        let (register, units) = self.store_from(&secret, Known { range, ..known }, 0.0, most);
        (register, units.unit)
    }
}
