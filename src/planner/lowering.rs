//! From the nodes of a circuit, with their methods, to instructions.

use std::sync::Arc;

use super::Refusal;
use super::budget::Budget;
use super::emitter::{Emitter, Facts, Known, MAX_TERMS, View};
use super::method::offset_in_tfhe;
use super::survey::Survey;
use crate::Scheme;
use crate::circuit::{Id, Interval, LinearMap, Op, Output, Pair};
use crate::program::{Action, Encoding, InputPort, Layout, OutputPort, Register, Source, Units};

/// The largest stored factor. Products of larger ones would soon outgrow every modulus.
const MAX_FACTOR: f64 = 16.0;
/// The same for a value that is only summed or sent.
pub(super) const MAX_STORED: f64 = 4096.0;
/// A plaintext's rounding is this many times smaller than a ciphertext's, in the smallest ring.
const ENCODING_OVER_ROUNDING: f64 = 50.0;

pub(super) type Lowered<T> = Result<T, Refusal>;

pub(super) struct Lowering<'a> {
    pub survey: &'a Survey<'a>,
    pub budget: &'a Budget,
    pub emitter: Emitter,
    /// For each node, first the view that was computed, and then those in other schemes.
    views: Vec<Vec<View>>,
    /// For each node and scheme, the register that holds it as a factor.
    factors: Vec<[Option<(Register, f64)>; 2]>,
}

/// The program of a circuit, with no levels yet.
pub(super) fn lower(
    survey: &Survey,
    budget: &Budget,
    tolerances: &[Option<f64>],
) -> Lowered<Emitter> {
    let graph = survey.graph;
    let mut lowering = Lowering {
        survey,
        budget,
        emitter: Emitter::default(),
        views: vec![Vec::new(); graph.nodes.len()],
        factors: vec![[None; 2]; graph.nodes.len()],
    };
    for &(id, kind) in &graph.inputs {
        if let (Op::Input(name), node) = (&graph.nodes[id].op, &graph.nodes[id]) {
            let (name, len, range) = (name.clone(), node.len, node.range);
            lowering.emitter.program.inputs.push(InputPort {
                name,
                kind,
                len,
                range,
            });
        }
    }
    for &id in &survey.live {
        lowering.emitter.node = id;
        let view = lowering.node(id)?;
        lowering.views[id].extend(view);
    }
    for (output, tolerance) in graph.outputs.iter().zip(tolerances) {
        let port = lowering.output(output, tolerance.unwrap_or(0.0))?;
        lowering.emitter.program.outputs.push(port);
    }
    Ok(lowering.emitter)
}

impl Lowering<'_> {
    pub fn known(&self, id: Id) -> Known {
        let node = &self.survey.graph.nodes[id];
        Known {
            len: node.len,
            range: node.range,
            allowance: self.budget.allowances[id],
        }
    }

    /// The node in a scheme, by a bridge if it was computed in another.
    pub fn view(&mut self, id: Id, scheme: Scheme) -> Lowered<View> {
        let node = &self.survey.graph.nodes[id];
        if let Op::Constant(values) = &node.op {
            return Ok(View::public(scheme, Arc::clone(values)));
        } else if let Some(view) = self.views[id].iter().find(|view| view.scheme == scheme) {
            return Ok(view.clone());
        }
        let reader = std::mem::replace(&mut self.emitter.node, id);
        // A public key makes no TFHE sample, so an input gets there by a bridge.
        let source = match node.op {
            Op::Input(_)
                if node.scheme.is_none_or(|pinned| pinned == Scheme::Tfhe)
                    && scheme != Scheme::Tfhe =>
            {
                scheme
            }
            Op::Input(_) => self.budget.homes[id],
            _ => self.views[id][0].scheme,
        };
        let view = match source == scheme {
            true => self.input(id, id, None, scheme),
            false => {
                let view = self.view(id, source)?;
                self.bridge(&view, self.known(id), scheme, offset_in_tfhe(node))?
            }
        };
        self.emitter.node = reader;
        self.views[id].push(view.clone());
        Ok(view)
    }

    fn port(&self, id: Id) -> usize {
        self.survey
            .graph
            .inputs
            .partition_point(|input| input.0 < id)
    }

    /// An encryption of the input `x`, or of a map of it, as the node `id`.
    fn input(&mut self, id: Id, x: Id, map: Option<usize>, scheme: Scheme) -> View {
        let (known, port) = (self.known(id), self.port(x));
        let units = if scheme == Scheme::Ckks {
            Units::spanning(known.range)
        } else {
            Units::PLAIN
        };
        let size = if scheme == Scheme::Ckks {
            1.0
        } else {
            known.range.size()
        };
        let facts = Facts::new(size, known.allowance.over(units.unit));
        let register = self.emitter.emit(
            Action::Input(Encoding { port, map, units }),
            Vec::new(),
            scheme,
            known.len,
            facts,
        );
        self.emitter.view(register, units)
    }

    pub fn combination(&mut self, terms: &[(Id, f64)], scheme: Scheme) -> Lowered<View> {
        let mut sum = View::public(scheme, [0.0].into());
        for &(x, factor) in terms {
            sum = sum.plus(&self.view(x, scheme)?, factor);
        }
        Ok(sum)
    }

    /// The scheme that a node is nearest to hand in.
    pub fn source(&self, id: Id) -> Scheme {
        match self.survey.graph.nodes[id].op {
            Op::Input(_) | Op::Constant(_) => self.budget.homes[id],
            _ => self.views[id][0].scheme,
        }
    }

    fn node(&mut self, id: Id) -> Lowered<Option<View>> {
        let (graph, home, known) = (self.survey.graph, self.budget.homes[id], self.known(id));
        let view = match &graph.nodes[id].op {
            Op::Input(_) | Op::Constant(_) => return Ok(None),
            &Op::Assume { x, .. } => self.view(x, home)?,
            Op::Combination(terms) => self.combination(terms, home)?,
            &Op::Product(a, b) => {
                let factors = [self.factor(a, home)?, self.factor(b, home)?];
                self.product(factors, known)
            }
            Op::Linear(x, map) if self.is_encrypted_rearranged(*x, map) => {
                let map = self.emitter.place_map(map);
                self.input(id, *x, Some(map), home)
            }
            Op::Linear(x, map) => {
                let view = self.view(*x, home)?;
                self.linear(&view, self.known(*x), map, known)
            }
            &Op::Select(bit, Pair { a, b, .. }) => {
                let terms = [(a, 1.0), (b, -1.0)];
                let range = graph.range_of(&terms).hull(Interval::point(0.0));
                let (difference, known) =
                    (self.combination(&terms, home)?, Known { range, ..known });
                let factors = [
                    self.factor(bit, home)?,
                    self.stored_factor(&difference, known),
                ];
                self.view(b, home)?.plus(&self.product(factors, known), 1.0)
            }
            // A public zero adds nothing, and the ReLU may stay where it is.
            &Op::Max(Pair { b, .. }) if graph.nodes[b].range.size() == 0.0 => {
                self.kernel(id, None)?
            }
            &Op::Max(Pair { b, .. }) => {
                self.kernel(id, Some(home))?.plus(&self.view(b, home)?, 1.0)
            }
            _ => self.kernel(id, None)?,
        };
        if view.terms.len() <= MAX_TERMS {
            return Ok(Some(view));
        }
        let (sum, unit) = self.emitter.store_secret(&view, known, MAX_STORED);
        let sum = self.emitter.view(sum, Units::new(0.0, unit));
        Ok(Some(View {
            public: view.public,
            ..sum
        }))
    }

    /// An owner can lay an input out in any order, which spares the server a level and its keys.
    fn is_encrypted_rearranged(&self, x: Id, map: &LinearMap) -> bool {
        let node = &self.survey.graph.nodes[x];
        matches!(node.op, Op::Input(_))
            && node.scheme.is_none()
            && map.only_moves()
            && !Layout::WIDEST.moves_whole(map)
            && self.emitter.may_encode_again(self.port(x))
    }

    pub fn stored_factor(&mut self, view: &View, known: Known) -> (Register, f64) {
        let (register, units) = self.emitter.store_from(view, known, 0.0, MAX_FACTOR);
        (register, units.unit)
    }

    fn factor(&mut self, id: Id, scheme: Scheme) -> Lowered<(Register, f64)> {
        let place = usize::from(scheme == Scheme::Bfv);
        if let Some(factor) = self.factors[id][place] {
            return Ok(factor);
        }
        let view = self.view(id, scheme)?;
        let factor = self.stored_factor(&view, self.known(id));
        Ok(*self.factors[id][place].insert(factor))
    }

    pub fn product(&mut self, [(a, of_a), (b, of_b)]: [(Register, f64); 2], known: Known) -> View {
        let (unit, scheme) = (of_a * of_b, self.emitter.program.instructions[a].scheme);
        let facts = Facts::new(known.range.size() / unit.abs(), known.allowance.over(unit));
        let register = self
            .emitter
            .emit(Action::Product, vec![a, b], scheme, known.len, facts);
        self.emitter.view(register, Units::new(0.0, unit))
    }

    /// The public part of the view is mapped in the clear.
    pub fn linear(
        &mut self,
        view: &View,
        operand: Known,
        map: &Arc<LinearMap>,
        known: Known,
    ) -> View {
        let (x, mut unit) = self.emitter.store_secret(view, operand, MAX_STORED);
        let size = self.emitter.facts[x].size;
        let multiplies = view.scheme == Scheme::Ckks && !Layout::WIDEST.moves_whole(map);
        let factor = if multiplies {
            (size * map.largest_row(2).sqrt()).recip()
        } else {
            1.0
        };
        let factor = if factor.is_normal() { factor } else { 1.0 };
        unit /= factor;

        let mut facts = Facts::new(
            size * factor * map.largest_row(1),
            known.allowance.over(unit),
        );
        // Each slot that is folded into an element brings its roundings.
        let (from, to) = (
            Layout::WIDEST.period(map.columns),
            Layout::WIDEST.period(map.rows),
        );
        let (folded, deviation) = ((from / to).max(1) as f64, facts.allowance.deviation);
        let tiles = Layout::cyclic(1 << 11).tiles(map.columns) as f64;
        facts.deviations = vec![deviation / (2.0 * folded * tiles).sqrt()];
        if multiplies {
            let entries = if map.is_general() {
                map.columns as f64
            } else {
                3.0 * folded * tiles
            };
            facts
                .deviations
                .push(deviation * ENCODING_OVER_ROUNDING / (size * entries.sqrt()));
        }
        let action = Action::Linear(self.emitter.place_map(map), factor);
        let y = self
            .emitter
            .emit(action, vec![x], view.scheme, map.rows, facts);
        let public = match *view.public {
            [0.0] => Arc::clone(&view.public),
            _ => map.apply(&view.public).into(),
        };
        View {
            public,
            ..self.emitter.view(y, Units::new(0.0, unit))
        }
    }

    fn output(&mut self, output: &Output, tolerance: f64) -> Lowered<OutputPort> {
        let (id, known) = (output.node, self.known(output.node));
        self.emitter.node = id;
        let view = self.view(
            id,
            self.survey.graph.nodes[id]
                .scheme
                .unwrap_or(self.source(id)),
        )?;
        // Decryption adds a public constant for nothing.
        let offset = match *view.public {
            [offset]
                if view.scheme != Scheme::Ckks
                    || known.range.widened(known.range.width()).contains(offset) =>
            {
                offset
            }
            _ if view.scheme == Scheme::Ckks => known.range.middle(),
            _ => 0.0,
        };
        let source = match view.terms[..] {
            [] => Source::Public(view.public),
            [(x, unit)] if view.scheme == Scheme::Tfhe => {
                Source::Register(x, Units::new(offset, unit))
            }
            _ => {
                let (register, units) = self.emitter.store_from(&view, known, offset, MAX_STORED);
                Source::Register(register, units)
            }
        };
        Ok(OutputPort {
            name: output.name.clone(),
            kind: output.kind,
            len: known.len,
            range: known.range,
            tolerance,
            source,
        })
    }
}
