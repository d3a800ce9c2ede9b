//! A diagram on one encrypted value, from the lowest digit up.

use rayon::prelude::*;

use super::diagram::{Diagram, Digit, Node};
use super::steps::{self, Child, Thresholds};
use super::{BASE, BLOCKS_PER_DIGIT};
use crate::parameter_set::{self, Sample};
use crate::{Bridge, Result};

/// Choices that share one read of the packing key.
const BATCH: usize = 16;

/// The output's blocks, with nominal noise.
pub(super) fn evaluate(
    bridge: &Bridge,
    diagram: &Diagram,
    input: &[Sample],
) -> Result<Vec<Sample>> {
    let digits: Vec<Sample> = input.chunks(BLOCKS_PER_DIGIT).map(steps::digit).collect();
    let thresholds =
        |(digit, sample): (&Digit, _)| digit.has_leaves.then(|| Thresholds::new(bridge, sample));
    let mut known = Known {
        thresholds: (diagram.digits.par_iter().zip(&digits).map(thresholds)).collect(),
        choices: Vec::new(),
    };
    for (digit, sample) in diagram.digits.iter().zip(&digits) {
        let batches = digit.choices.par_chunks(BATCH).map(|batch| {
            let children = |nodes: &[Node; BASE]| nodes.map(|node| known.child(node));
            steps::choose(
                bridge,
                sample,
                &batch.iter().map(children).collect::<Vec<_>>(),
            )
        });
        let batches = batches.collect::<Result<Vec<_>>>()?;
        known.choices.push(batches.into_iter().flatten().collect());
    }
    let finish = |root: &Node| match *root {
        Node::Constant(message) => parameter_set::trivial(message.into()),
        Node::Leaf { digit, table } => steps::block_of_digit(bridge, &digits[digit], &table),
        Node::Choice { digit, index } => steps::block(bridge, &known.choices[digit][index]),
    };
    let roots: Vec<Sample> = diagram.roots.par_iter().map(finish).collect();
    Ok(diagram.outputs.iter().map(|&i| roots[i].clone()).collect())
}

/// What has been computed, by digit.
struct Known {
    thresholds: Vec<Option<Thresholds>>,
    choices: Vec<Vec<Sample>>,
}

impl Known {
    /// Leaves are made when wanted: a table may have thousands, and each is only a short sum.
    fn child(&self, node: Node) -> Child {
        match node {
            Node::Constant(message) => Child::Public(message),
            Node::Leaf { digit, table } => {
                let thresholds = self.thresholds[digit].as_ref();
                Child::Encrypted(thresholds.expect("the digit has leaves").leaf(&table))
            }
            Node::Choice { digit, index } => Child::Encrypted(self.choices[digit][index].clone()),
        }
    }
}
