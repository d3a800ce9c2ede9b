//! The primitive operations. Each checks its operands, works out its range, and folds what is
//! public.

use std::sync::Arc;

use super::{Call, Function, Id, Interval, LinearMap, Node, Op, Pair, Pattern};

/// A node, or why it cannot be made.
pub(super) type Built = Result<Id, String>;

pub(super) const MAX_LEN: usize = 1 << 26;
const MAX_NODES: usize = 1 << 20;
pub(super) const MAX_TABLE: f64 = 65536.0;
/// BFV's t, which is below 2^49, must tell the ends of a range apart.
const MAX_INTEGER: f64 = (1u64 << 47) as f64;
const MAX_REAL: f64 = 1e100;

/// Adds the nodes of one call.
pub(super) struct Builder<'a> {
    pub nodes: &'a mut Vec<Node>,
    pub call: Call,
    /// Whether arithmetic is on integers.
    pub whole: bool,
}

impl Builder<'_> {
    pub fn len(&self, x: Id) -> usize {
        self.nodes[x].len
    }

    pub fn range(&self, x: Id) -> Interval {
        self.nodes[x].range
    }

    /// The same call, on integers or on reals.
    pub fn typed(&mut self, whole: bool) -> Builder<'_> {
        Builder {
            nodes: self.nodes,
            call: self.call,
            whole,
        }
    }

    pub fn push(&mut self, op: Op, len: usize, range: Interval) -> Built {
        check_len(len)?;
        let limit = if self.whole { MAX_INTEGER } else { MAX_REAL };
        if !Interval::new(0.0, limit).contains(range.size()) {
            let kind = if self.whole {
                "integers must stay within ±2^47"
            } else {
                "reals must stay within ±1e100"
            };
            return Err(format!(
                "its values could range from {range}, but {kind}; narrow the declared ranges, or \
                 `clamp` an earlier value"
            ));
        } else if self.nodes.len() >= MAX_NODES {
            return Err(format!(
                "a circuit has at most {MAX_NODES} nodes; use longer vectors"
            ));
        }
        let op = match op {
            Op::Input(_) => op,
            _ if range.width() == 0.0 => Op::Constant([range.low + 0.0].into()),
            _ => op,
        };
        self.nodes.push(Node {
            op,
            len,
            range,
            whole: self.whole,
            call: self.call,
            route: None,
            scheme: None,
        });
        Ok(self.nodes.len() - 1)
    }

    /// For a new node whose range is known better than from its operands' alone.
    pub fn narrowed(&mut self, x: Id, range: Interval) -> Id {
        self.nodes[x].range = self.range(x).within(range);
        x
    }

    pub fn constant(&mut self, values: Vec<f64>, len: usize) -> Built {
        check_len(len)?;
        if let Some(index) = values.iter().position(|value| !value.is_finite()) {
            return Err(format!("its public value {index} is {}", values[index]));
        }
        let range = Interval::around(values.iter().copied());
        self.push(Op::Constant(values.into()), len, range)
    }

    pub fn scalar(&mut self, value: f64) -> Built {
        self.constant(vec![value], 1)
    }

    pub fn public(&self, x: Id) -> Option<Arc<[f64]>> {
        match &self.nodes[x].op {
            Op::Constant(values) => Some(Arc::clone(values)),
            _ => None,
        }
    }

    pub fn common_len(&self, operands: &[Id]) -> Result<usize, String> {
        operands.iter().try_fold(1, |len, &x| match self.len(x) {
            other if other == len || other == 1 || len == 1 => Ok(len.max(other)),
            other => Err(format!(
                "its operands have lengths {len} and {other}; they must be equal, or one must be 1"
            )),
        })
    }

    /// The result in the clear if every operand is public, and else a new node.
    fn elementwise(&mut self, op: Op, range: Interval, f: impl Fn(&[f64]) -> f64) -> Built {
        let len = self.common_len(&op.operands())?;
        self.folded(op, len, range, f)
    }

    fn folded(&mut self, op: Op, len: usize, range: Interval, f: impl Fn(&[f64]) -> f64) -> Built {
        let Some(public) =
            (op.operands().iter().map(|&x| self.public(x))).collect::<Option<Vec<_>>>()
        else {
            return self.push(op, len, range);
        };
        let count = public.iter().map(|values| values.len()).max().unwrap_or(1);
        let at = |i| f(&Vec::from_iter(public.iter().map(|x| x[i % x.len()])));
        self.constant((0..count).map(at).collect(), len)
    }

    pub fn combination(&mut self, terms: &[(Id, f64)]) -> Built {
        let len = self.common_len(&Vec::from_iter(terms.iter().map(|term| term.0)))?;
        let mut terms = match *terms {
            [(x, a), (y, b)] if x == y => vec![(x, a + b)],
            _ => terms.to_vec(),
        };
        terms.retain(|term| term.1 != 0.0);
        let ranges = terms.iter().map(|&(x, factor)| self.range(x) * factor);
        let range = ranges.fold(Interval::point(0.0), |sum, term| sum + term);
        // A sum that doubles cannot tell from a constant is not one.
        let is_lost = range.width() == 0.0 && !terms.is_empty();
        let range = if is_lost {
            Interval::new(range.low.next_down(), range.high.next_up())
        } else {
            range
        };
        let sum = |x: &[f64]| x.iter().zip(&terms).map(|(x, term)| x * term.1).sum();
        self.folded(Op::Combination(terms.clone()), len, range, sum)
    }

    pub fn add(&mut self, x: Id, y: Id) -> Built {
        self.combination(&[(x, 1.0), (y, 1.0)])
    }

    pub fn sub(&mut self, x: Id, y: Id) -> Built {
        self.combination(&[(x, 1.0), (y, -1.0)])
    }

    /// x·factor + constant.
    pub fn affine(&mut self, x: Id, factor: f64, constant: f64) -> Built {
        let constant = self.scalar(constant)?;
        self.combination(&[(x, factor), (constant, 1.0)])
    }

    pub fn product(&mut self, x: Id, y: Id) -> Built {
        let len = self.common_len(&[x, y])?;
        let mut range = self.range(x) * self.range(y);
        match (self.public(x), self.public(y)) {
            (None, Some(factors)) => match *factors {
                // The second term only gives the length.
                [factor] => self.combination(&[(x, factor), (y, 0.0)]),
                _ => self.linear(x, len, Pattern::Weights(factors.to_vec())),
            },
            (Some(_), None) => self.product(y, x),
            _ => {
                if x == y {
                    range.low = range.low.max(0.0);
                }
                self.elementwise(Op::Product(x, y), range, |x| x[0] * x[1])
            }
        }
    }

    pub fn linear(&mut self, x: Id, rows: usize, pattern: Pattern) -> Built {
        check_len(rows)?;
        let map = LinearMap::new(rows, self.len(x), pattern);
        if let Some(values) = self.public(x) {
            return self.constant(map.apply(&values), rows);
        }
        let range = map.image(self.range(x));
        self.push(Op::Linear(x, Arc::new(map)), rows, range)
    }

    pub fn select(&mut self, bit: Id, pair: Pair) -> Built {
        let Pair { a, b, .. } = pair;
        let range = self.range(a).hull(self.range(b));
        let len = self.common_len(&[bit, a, b])?;
        if self.public(bit).is_none() && (self.public(a).is_none() || self.public(b).is_none()) {
            return self.push(Op::Select(bit, pair), len, range);
        }
        let difference = self.sub(a, b)?;
        let change = self.product(bit, difference)?;
        self.add(b, change).map(|x| self.narrowed(x, range))
    }

    pub fn max(&mut self, pair: Pair) -> Built {
        let Pair { a, b, .. } = pair;
        let (of_a, of_b) = (self.range(a), self.range(b));
        if a == b || of_a.low >= of_b.high {
            return self.combination(&[(a, 1.0), (b, 0.0)]);
        } else if of_b.low >= of_a.high {
            return self.combination(&[(a, 0.0), (b, 1.0)]);
        }
        let range = Interval::new(of_a.low.max(of_b.low), of_a.high.max(of_b.high));
        self.elementwise(Op::Max(pair), range, |x| x[0].max(x[1]))
    }

    /// 0 up to 0, and 1 from `gap` on.
    pub fn positive(&mut self, x: Id, gap: f64) -> Built {
        let Interval { low, high } = self.range(x);
        // A range that ends inside the gap is cut at its middle, as a public value is.
        let is_set = |x: f64| f64::from(x > gap / 2.0);
        let range = Interval::new(is_set(low), is_set(high));
        (self.typed(true)).elementwise(Op::Positive(x, gap), range, |x| is_set(x[0]))
    }

    pub fn round(&mut self, x: Id) -> Built {
        if self.nodes[x].whole {
            return Ok(x);
        }
        // An end of the range that is near a boundary may round either way.
        let Interval { low, high } = self.range(x).widened(0.125);
        let range = Interval::new(low.round(), high.round());
        (self.typed(true)).elementwise(Op::Round(x), range, |x| x[0].round())
    }

    pub fn table(&mut self, x: Id, f: impl Fn(i64) -> f64) -> Built {
        let domain = self.range(x);
        if domain.width() >= MAX_TABLE {
            return Err(format!(
                "a table has at most {MAX_TABLE} entries, but its argument ranges from {domain}; \
                 narrow the declared ranges, or `clamp` it first"
            ));
        }
        let entries: Arc<[f64]> = domain.integers().map(|k| f(k as i64)).collect();
        if let Some(i) = entries.iter().position(|entry| !entry.is_finite()) {
            let (k, entry) = (domain.low + i as f64, entries[i]);
            return Err(format!(
                "the closure gives {entry} at entry {k}, which is in range"
            ));
        }
        let range = Interval::around(entries.iter().copied());
        let op = Op::Table(x, Arc::clone(&entries));
        self.elementwise(op, range, |x| entries[(x[0] - domain.low) as usize])
    }

    pub fn function(&mut self, x: Id, f: Function) -> Built {
        let range = match self.public(x) {
            Some(_) => Interval::UNIT,
            None => f.image(self.range(x))?,
        };
        self.elementwise(Op::Function(x, f.clone()), range, |x| f.at(x[0]))
    }
}

pub(super) fn check_len(len: usize) -> Result<(), String> {
    match len {
        1..=MAX_LEN => Ok(()),
        _ => Err(format!(
            "its length is {len}, but must be from 1 to {MAX_LEN}"
        )),
    }
}
