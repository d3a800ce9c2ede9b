//! What holds for a circuit whatever its routes: who reads each node, and where integers may live.

use crate::Scheme;
use crate::circuit::{Graph, Id, Interval, Node, Op, Pattern};
use crate::values::Type;

/// Which integers are in BFV, when the user has not said. CKKS holds the rest, just as exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Integers {
    None,
    /// Those that meet neither a real nor a non-linear step.
    Arithmetic,
    /// Those that meet no real.
    ApartFromReals,
    All,
}

/// Integers that are computed from one another, and so stay in one scheme.
#[derive(Clone, Copy, Default)]
struct Family {
    pinned: Option<Scheme>,
    meets_reals: bool,
    nonlinear: bool,
}

pub(super) struct Survey<'a> {
    pub graph: &'a Graph,
    /// The nodes that an output depends on, in order.
    pub live: Vec<Id>,
    /// How many nodes and outputs read each.
    pub readers: Vec<usize>,
    /// Whether a value between 0 and 1 would do for a bit, because decryption's rounding makes a
    /// right answer of it.
    pub may_be_soft: Vec<bool>,
    /// Whether each element's noise is independent of the others'.
    pub independent: Vec<bool>,
    /// Bounds on the approximations, and on all the steps, whose errors reach each node.
    pub upstream: Vec<[f64; 2]>,
    pub products: usize,
    families: Vec<Family>,
}

fn root(parents: &mut [Id], mut x: Id) -> Id {
    while parents[x] != x {
        parents[x] = parents[parents[x]];
        x = parents[x];
    }
    x
}

impl<'a> Survey<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let nodes = &graph.nodes;
        let mut readers = vec![0; nodes.len()];
        graph
            .outputs
            .iter()
            .for_each(|output| readers[output.node] += 1);
        for id in (0..nodes.len()).rev() {
            if readers[id] > 0 {
                nodes[id]
                    .op
                    .operands()
                    .into_iter()
                    .for_each(|x| readers[x] += 1);
            }
        }
        let live: Vec<Id> = (0..nodes.len()).filter(|&id| readers[id] > 0).collect();
        let multiplies = |&&id: &&Id| matches!(nodes[id].op, Op::Product(..) | Op::Select(..));
        let mut survey = Self {
            graph,
            products: live.iter().filter(multiplies).count(),
            live,
            readers,
            may_be_soft: vec![false; nodes.len()],
            independent: vec![true; nodes.len()],
            upstream: vec![[0.0; 2]; nodes.len()],
            families: vec![Family::default(); nodes.len()],
        };
        survey.find_soft_bits();
        survey.trace_errors();
        survey.find_families();
        survey
    }

    pub fn is_public(&self, id: Id) -> bool {
        matches!(self.graph.nodes[id].op, Op::Constant(_))
    }

    /// A result is linear in each bit that it reads once, and rounds to a value that some choice
    /// of them gives if it is itself a bit, or a count.
    fn find_soft_bits(&mut self) {
        let nodes = &self.graph.nodes;
        for output in self
            .graph
            .outputs
            .iter()
            .filter(|output| output.kind != Type::Real)
        {
            self.may_be_soft[output.node] = true;
        }
        for &id in self.live.iter().rev() {
            let node = &nodes[id];
            self.may_be_soft[id] &= self.readers[id] == 1 && node.scheme.is_none();
            let passes = |x: Id| match &node.op {
                Op::Combination(terms) => {
                    nodes[x].len == node.len
                        && terms
                            .iter()
                            .all(|&(y, factor)| y != x || factor.abs() == 1.0)
                }
                Op::Product(a, b) => {
                    nodes[x].len == node.len
                        && [a, b].iter().all(|&&y| nodes[y].range == Interval::BIT)
                }
                Op::Linear(_, map) => {
                    map.keeps_apart() && !matches!(map.pattern, Pattern::Weights(_))
                }
                _ => false,
            };
            for x in node.op.operands() {
                self.may_be_soft[x] = self.may_be_soft[id] && passes(x);
            }
        }
    }

    fn trace_errors(&mut self) {
        let (nodes, mut so_far) = (&self.graph.nodes, [0.0; 2]);
        for &id in &self.live {
            let node = &nodes[id];
            let own = [
                f64::from(node.op.is_nonlinear()),
                f64::from(!self.is_public(id)),
            ];
            // No error passes a step that decides.
            let operands = match node.op {
                Op::Positive(..) | Op::Round(_) => Vec::new(),
                _ => node.op.operands(),
            };
            let operands: Vec<Id> = operands
                .into_iter()
                .filter(|&x| !matches!(nodes[x].op, Op::Assume { .. }))
                .collect();
            for kind in 0..2 {
                so_far[kind] += own[kind];
                let inherited: f64 = operands.iter().map(|&x| self.upstream[x][kind]).sum();
                self.upstream[id][kind] = (own[kind] + inherited).min(so_far[kind]);
            }
            let apart = |&x: &Id| {
                self.is_public(x)
                    || self.independent[x]
                        && match &node.op {
                            Op::Linear(_, map) => map.keeps_apart(),
                            _ => nodes[x].len == node.len,
                        }
            };
            self.independent[id] = operands.iter().all(apart);
        }
    }

    fn find_families(&mut self) {
        let nodes = &self.graph.nodes;
        // An input can be encrypted in each scheme that wants it, and so joins no two families.
        let joins = |x: Id| {
            nodes[x].whole
                && (nodes[x].scheme.is_some()
                    || !matches!(nodes[x].op, Op::Input(_) | Op::Constant(_)))
        };
        let mut parents: Vec<Id> = (0..nodes.len()).collect();
        for &id in self.live.iter().filter(|&&id| nodes[id].whole) {
            for x in nodes[id].op.operands().into_iter().filter(|&x| joins(x)) {
                let (a, b) = (root(&mut parents, id), root(&mut parents, x));
                parents[a] = b;
            }
        }
        let families = &mut self.families;
        for &id in &self.live {
            let node = &nodes[id];
            let family = &mut families[root(&mut parents, id)];
            family.pinned = family
                .pinned
                .or(node.scheme.filter(|&scheme| scheme != Scheme::Tfhe));
            family.nonlinear |= node.op.is_nonlinear() || node.scheme == Some(Scheme::Tfhe);
            for x in node
                .op
                .operands()
                .into_iter()
                .filter(|&x| nodes[x].whole != node.whole)
            {
                families[root(&mut parents, if node.whole { id } else { x })].meets_reals = true;
            }
        }
        for output in self
            .graph
            .outputs
            .iter()
            .filter(|output| output.kind == Type::Real)
        {
            families[root(&mut parents, output.node)].meets_reals = true;
        }
        *families = (0..nodes.len())
            .map(|id| families[root(&mut parents, id)])
            .collect();
    }

    /// The scheme with slots in which each node's arithmetic is done.
    pub fn homes(&self, integers: Integers) -> Vec<Scheme> {
        let home = |(node, family): (&Node, &Family)| {
            let in_bfv = match integers {
                Integers::Arithmetic => !family.meets_reals && !family.nonlinear,
                Integers::ApartFromReals => !family.meets_reals,
                Integers::All => true,
                Integers::None => false,
            };
            match node
                .scheme
                .filter(|&scheme| scheme != Scheme::Tfhe)
                .or(family.pinned)
            {
                _ if !node.whole || matches!(node.op, Op::Constant(_)) => Scheme::Ckks,
                Some(scheme) => scheme,
                None if in_bfv => Scheme::Bfv,
                None => Scheme::Ckks,
            }
        };
        self.graph
            .nodes
            .iter()
            .zip(&self.families)
            .map(home)
            .collect()
    }
}
