//! Lookups on integers wider than a block, by the tree of Guimarães, Borin and Aranha on digits
//! of four bits.
//!
//! Each output block is a decision [`diagram`] on the input's digits. Its leaves are tables of one
//! digit, which all come from one blind rotation. Every other node packs its 16 children into an
//! encrypted table, and lets its digit choose among them.

mod diagram;
mod evaluation;
mod steps;

use std::fmt;
use std::ops::RangeInclusive;

use rayon::prelude::*;

use crate::parameter_set::{self, BLOCK_BITS};
use crate::{Bridge, Error, LOOKUP_SECONDS, Result, TfheIntegers, Width, seconds};
use diagram::{Diagram, Node};

/// A digit fills the message and the carry of one block.
const BLOCKS_PER_DIGIT: usize = 2;
/// The values of a digit.
const BASE: usize = 1 << (BLOCK_BITS as usize * BLOCKS_PER_DIGIT);

/// Any function between integers of up to 16 bits, for [`Bridge::look_up`]. It holds no key, and
/// is not hidden from the server. Share it between threads.
pub struct IntegerTable {
    input: Width,
    output: Width,
    diagram: Diagram,
}

impl IntegerTable {
    /// Tabulates `f` on `input`. Each side gets the narrowest [`Width`] that holds its values.
    ///
    /// **An input of that width but outside the range gives an arbitrary output, with no error.**
    pub fn new(input: RangeInclusive<i64>, f: impl Fn(i64) -> i64) -> Result<Self> {
        let (range, input) = (input.clone(), Width::covering(input)?);
        let values: Vec<i64> = range.clone().map(f).collect();
        let ends = |(least, most): (i64, i64), &y: &i64| (least.min(y), most.max(y));
        let (least, most) = values.iter().fold((i64::MAX, i64::MIN), ends);
        let output = Width::covering(least..=most)?;
        let digits = input.blocks().div_ceil(BLOCKS_PER_DIGIT);
        let patterns = 1 << (BLOCK_BITS as usize * input.blocks());
        let entries = |block| {
            let mut entries = vec![None; BASE.pow(digits as u32)];
            for (x, &y) in range.clone().zip(&values) {
                entries[x.rem_euclid(patterns) as usize] = Some(Width::digit(y, block) as u8);
            }
            entries
        };
        Ok(Self {
            input,
            output,
            diagram: Diagram::new(digits, (0..output.blocks()).map(entries)),
        })
    }

    /// The type of the inputs.
    pub fn input(&self) -> Width {
        self.input
    }

    /// The type of the outputs.
    pub fn output(&self) -> Width {
        self.output
    }

    /// The programmable bootstraps that each value costs.
    pub fn lookups(&self) -> usize {
        self.diagram.lookups()
    }

    /// The time that each value takes on one thread.
    pub fn seconds(&self) -> f64 {
        let choices = self.diagram.digits.iter().flat_map(|digit| &digit.choices);
        let encrypted = |node: &&Node| !matches!(node, Node::Constant(_));
        let packings =
            choices.map(|nodes| seconds::packing(nodes.iter().filter(encrypted).count()));
        self.lookups() as f64 * LOOKUP_SECONDS + packings.sum::<f64>()
    }

    /// The noise model's bound on the chance that one value's output is wrong, if its blocks have
    /// independent noise. It is below 2^-128 for every table.
    ///
    /// All lookups on one digit switch the same sample, and so fail together or not at all. The
    /// sum is therefore over digits. A last lookup has four times the margin, and fails with
    /// probability below 2^-700.
    pub fn failure_probability(&self) -> f64 {
        let either_way = 2.0 * parameter_set::overshoot_probability(steps::digit_variance());
        self.diagram.digits.len() as f64 * either_way
    }
}

impl Bridge {
    /// The table at each value. Values of a narrower type than its input are widened first.
    /// Values run in parallel, and so do the lookups of one value.
    pub fn look_up(&self, table: &IntegerTable, values: &TfheIntegers) -> Result<TfheIntegers> {
        self.key().check(values.key())?;
        let (given, input) = (values.width(), table.input);
        if !input.holds(given) {
            return Err(Error::TableTooNarrow { given, input });
        }
        let outputs = values.par_iter().map(|blocks| {
            evaluation::evaluate(self, &table.diagram, &self.extend(blocks, given, input))
        });
        let outputs = outputs.collect::<Result<_>>()?;
        Ok(TfheIntegers::from_samples(
            self.key(),
            table.output,
            outputs,
        ))
    }
}

impl fmt::Debug for IntegerTable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Self { input, output, .. }, lookups) = (self, self.lookups());
        write!(
            formatter,
            "IntegerTable({input} to {output} in {lookups} lookups)"
        )
    }
}
