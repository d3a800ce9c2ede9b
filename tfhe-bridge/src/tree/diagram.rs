//! A table as a reduced decision diagram, with the most significant digit at the root. Equal
//! sub-tables are one node, and a digit that changes nothing is skipped.

use std::collections::HashMap;
use std::hash::Hash;

use super::BASE;

/// A block's message for each input, or nothing where any will do.
type Entries = [Option<u8>];

/// One message, as a function of the digits up to its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(u8),
    /// A public table of one digit.
    Leaf {
        digit: usize,
        table: [u8; BASE],
    },
    /// One of [`Digit::choices`].
    Choice {
        digit: usize,
        index: usize,
    },
}

/// What is done with one digit of the input.
#[derive(Default)]
pub(super) struct Digit {
    /// Whether some choice has a leaf on this digit among its children.
    pub has_leaves: bool,
    /// The children that this digit chooses among. They depend on lower digits only.
    pub choices: Vec<[Node; BASE]>,
}

/// All blocks of a table's output.
pub(super) struct Diagram {
    pub digits: Vec<Digit>,
    /// Distinct output blocks.
    pub roots: Vec<Node>,
    /// Which root each output block is.
    pub outputs: Vec<usize>,
}

impl Diagram {
    /// Each block has 16^`digits` entries.
    pub fn new(digits: usize, blocks: impl Iterator<Item = Vec<Option<u8>>>) -> Self {
        let mut choices: Vec<_> = (0..digits).map(|_| Distinct::default()).collect();
        let mut roots = Distinct::default();
        let outputs = blocks.map(|entries| roots.index(reduce(&entries, &mut choices)));
        let outputs = outputs.collect();
        let mut digits: Vec<_> = (0..digits).map(|_| Digit::default()).collect();
        for (own, choices) in choices.into_iter().enumerate() {
            for child in choices.items.as_flattened() {
                if let Node::Leaf { digit, .. } = child {
                    digits[*digit].has_leaves = true;
                }
            }
            digits[own].choices = choices.items;
        }
        Self {
            digits,
            roots: roots.items,
            outputs,
        }
    }

    /// One for all the leaves of a digit, one for each choice, and one to end each root.
    pub fn lookups(&self) -> usize {
        let inner = |digit: &Digit| usize::from(digit.has_leaves) + digit.choices.len();
        let varying = |root: &&Node| !matches!(root, Node::Constant(_));
        self.digits.iter().map(inner).sum::<usize>() + self.roots.iter().filter(varying).count()
    }
}

/// The node for `entries`, which are indexed by as many digits as `choices` has lists.
fn reduce(entries: &Entries, choices: &mut [Distinct<[Node; BASE]>]) -> Node {
    let Some((own, lower)) = choices.split_last_mut() else {
        return Node::Constant(entries[0].unwrap_or(0));
    };
    let (digit, size) = (lower.len(), entries.len() / BASE);
    if let Some(common) = merge(entries, size) {
        return reduce(&common, lower);
    }
    let children: [_; BASE] = std::array::from_fn(|i| reduce(&entries[i * size..][..size], lower));
    let mut table = [0; BASE];
    for (entry, child) in table.iter_mut().zip(children) {
        let Node::Constant(message) = child else {
            let index = own.index(children);
            return Node::Choice { digit, index };
        };
        *entry = message;
    }
    Node::Leaf { digit, table }
}

/// One sub-table of `size` entries that can stand for all of them, if they never disagree.
fn merge(entries: &Entries, size: usize) -> Option<Vec<Option<u8>>> {
    let mut common = vec![None; size];
    for part in entries.chunks(size) {
        for (common, entry) in common.iter_mut().zip(part) {
            if entry.is_some_and(|entry| *common.get_or_insert(entry) != entry) {
                return None;
            }
        }
    }
    Some(common)
}

/// A list without repeats.
struct Distinct<T> {
    items: Vec<T>,
    indices: HashMap<T, usize>,
}

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            indices: HashMap::new(),
        }
    }
}

impl<T: Copy + Eq + Hash> Distinct<T> {
    fn index(&mut self, item: T) -> usize {
        *self.indices.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::IntegerTable;

    fn walk(diagram: &Diagram, node: Node, pattern: usize) -> u64 {
        let at = |digit: usize| pattern / BASE.pow(digit as u32) % BASE;
        match node {
            Node::Constant(message) => message.into(),
            Node::Leaf { digit, table } => table[at(digit)].into(),
            Node::Choice { digit, index } => {
                let child = diagram.digits[digit].choices[index][at(digit)];
                walk(diagram, child, pattern)
            }
        }
    }

    /// Encrypted tests can afford only a few inputs of a wide table.
    #[test]
    fn every_input_of_every_width_reaches_its_entry() {
        let functions: [fn(i64) -> i64; 4] = [
            |x| x.max(0),
            |x| x.signum(),
            |x| (x.abs() as f64).sqrt() as i64 - 60,
            |x| (x.wrapping_mul(0x2545_f491_4f6c_dd1d) >> 20).wrapping_mul(x) % 30_000,
        ];
        let whole = (0..16).flat_map(|bits| [0..=(2 << bits) - 1, -1 << bits..=(1 << bits) - 1]);
        for range in whole.chain([7..=7, 250..=260, -1000..=17, -30_001..=-4097]) {
            for f in functions {
                let table = IntegerTable::new(range.clone(), f).unwrap();
                let (input, output, diagram) = (table.input, table.output, &table.diagram);
                for x in input.range() {
                    let pattern = x.rem_euclid(1 << (2 * input.blocks())) as usize;
                    let block = |&root: &usize| walk(diagram, diagram.roots[root], pattern);
                    let y = output.join(diagram.outputs.iter().map(block));
                    assert!(output.range().contains(&y), "{x} of {range:?}");
                    assert!(y == f(x) || !range.contains(&x), "{x} of {range:?}");
                }
            }
        }
    }
}
