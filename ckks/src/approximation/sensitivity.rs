//! What a circuit costs, and how much it magnifies the noise of each of its steps.
//!
//! The circuit runs in the clear on probe inputs, and reverse-mode differentiation gives the slope
//! of the result in every step's rounding. Bounds from degrees alone would be many bits too high
//! for a composition, whose stages are never all steep at once.

use std::cell::RefCell;

use super::circuit::Circuit;
use crate::{Algebra, Result};

/// The input's level, which no circuit uses up.
const TOP: usize = 1000;
/// A factor is rounded to about 1/scale. A term of this size turns that into the most noise that
/// one step has in the smallest ring.
const LARGE_TERM: f64 = 2048.0;

#[derive(Clone, Debug)]
pub(super) struct Profile {
    /// By depth: the result's variance at the worst probe, if each step there adds a variance of 1.
    pub gains: Vec<f64>,
    pub multiplications: usize,
    /// The depth at which a key is first needed.
    pub first_product: Option<usize>,
    /// The largest result.
    pub size: f64,
}

impl Profile {
    pub fn of(circuit: &Circuit, probes: &[f64]) -> Result<Self> {
        let tape = Tape::default();
        let input = Node {
            level: TOP,
            values: probes.to_vec(),
            terms: Vec::new(),
            rounds: true,
        };
        tape.nodes.borrow_mut().push(input);
        let output = circuit.evaluate(&tape, &0)?;
        let nodes = tape.nodes.into_inner();

        let zeros = vec![0.0; probes.len()];
        let mut variances = vec![zeros.clone(); TOP - nodes[output].level + 1];
        let mut slopes = vec![zeros; nodes.len()];
        slopes[output].fill(1.0);
        for (index, node) in nodes[..=output].iter().enumerate().rev() {
            let slope = std::mem::take(&mut slopes[index]);
            let mut own = vec![f64::from(node.rounds); probes.len()];
            let mut pass = |to: usize, by: &dyn Fn(usize) -> f64| {
                let entries = slopes[to].iter_mut().zip(&slope).enumerate();
                entries.for_each(|(j, (sum, slope))| *sum += slope * by(j));
            };
            for term in &node.terms {
                match *term {
                    Term::Multiple(x, factor) => {
                        pass(x, &|_| factor);
                        if node.rounds {
                            let entries = own.iter_mut().zip(&nodes[x].values);
                            entries.for_each(|(own, x)| *own += (x / LARGE_TERM).powi(2));
                        }
                    }
                    Term::Product(x, y) => {
                        pass(x, &|j| nodes[y].values[j]);
                        pass(y, &|j| nodes[x].values[j]);
                    }
                }
            }
            for (j, variance) in variances[TOP - node.level].iter_mut().enumerate() {
                *variance += own[j] * slope[j] * slope[j];
            }
        }
        let largest = |values: &Vec<f64>| {
            let sizes = values.iter().map(|value| value.abs());
            sizes.max_by(f64::total_cmp).unwrap_or(0.0)
        };
        let multiplies = |node: &&Node| matches!(node.terms[..], [Term::Product(..), ..]);
        let products = nodes.iter().filter(multiplies);
        Ok(Self {
            gains: variances.iter().map(largest).collect(),
            multiplications: products.clone().count(),
            first_product: products.map(|node| TOP - node.level - 1).min(),
            size: largest(&nodes[output].values),
        })
    }

    /// Allows for another input, of up to `size`, that is lowered and added to the result.
    pub fn add_operand(&mut self, size: f64) {
        let depth = self.depth();
        self.gains[0] += 1.0;
        self.gains[depth] += 1.0 + (size / LARGE_TERM).powi(2);
    }

    pub fn depth(&self) -> usize {
        self.gains.len() - 1
    }

    /// The result's deviation, from that of one step at each depth.
    pub fn deviation(&self, step: impl Fn(usize) -> f64) -> f64 {
        let gains = self.gains.iter().enumerate();
        gains
            .map(|(depth, gain)| gain * step(depth).powi(2))
            .sum::<f64>()
            .sqrt()
    }
}

/// Operands are indices of nodes.
enum Term {
    Multiple(usize, f64),
    Product(usize, usize),
}

/// A sum of terms.
struct Node {
    level: usize,
    /// At each probe.
    values: Vec<f64>,
    terms: Vec<Term>,
    /// Whether the step adds noise.
    rounds: bool,
}

#[derive(Default)]
struct Tape {
    nodes: RefCell<Vec<Node>>,
}

impl Tape {
    fn record(&self, terms: Vec<Term>, constant: f64, level: usize, rounds: bool) -> Result<usize> {
        let mut nodes = self.nodes.borrow_mut();
        let mut values = vec![constant; nodes[0].values.len()];
        for term in &terms {
            let sums = values.iter_mut().enumerate();
            match *term {
                Term::Multiple(x, c) => sums.for_each(|(j, sum)| *sum += nodes[x].values[j] * c),
                Term::Product(x, y) => {
                    sums.for_each(|(j, sum)| *sum += nodes[x].values[j] * nodes[y].values[j]);
                }
            }
        }
        nodes.push(Node {
            level,
            values,
            terms,
            rounds,
        });
        Ok(nodes.len() - 1)
    }
}

impl Algebra for Tape {
    type Element = usize;

    fn level(&self, x: &usize) -> usize {
        self.nodes.borrow()[*x].level
    }

    fn lower(&self, x: &usize, level: usize) -> Result<usize> {
        match level == self.level(x) {
            true => Ok(*x),
            false => self.sum(&[], &[(x, 1.0)], level),
        }
    }

    fn add_constant(&self, x: &usize, constant: f64) -> Result<usize> {
        self.record(
            vec![Term::Multiple(*x, 1.0)],
            constant,
            self.level(x),
            false,
        )
    }

    fn mul_integer(&self, x: &usize, factor: i32) -> Result<usize> {
        self.record(
            vec![Term::Multiple(*x, factor.into())],
            0.0,
            self.level(x),
            false,
        )
    }

    fn sum(
        &self,
        pairs: &[(&usize, &usize)],
        terms: &[(&usize, f64)],
        level: usize,
    ) -> Result<usize> {
        let products = pairs.iter().map(|&(x, y)| Term::Product(*x, *y));
        let multiples = terms.iter().map(|&(x, factor)| Term::Multiple(*x, factor));
        self.record(products.chain(multiples).collect(), 0.0, level, true)
    }
}
