//! Sums and compositions of affine maps.

use std::collections::{BTreeMap, HashMap};

use ndarray::{Array2, ArrayView2, Axis};

use super::Outcome;
use super::array::bounded;
use crate::network::{Affine, LayerId, Shape, Tap, Term};

/// The most multiplications that one composition may take.
const MAX_WORK: usize = 1 << 37;

type Pairs = Vec<(u32, u32)>;

/// An affine map of earlier layers, with the shape of its result.
#[derive(Clone)]
pub struct Map {
    pub shape: Shape,
    pub affine: Affine,
}

/// One entry of a sparse matrix, within one position of its result.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The channel of the result.
    pub row: usize,
    /// Where the value that it reads is held.
    pub place: usize,
    pub weight: f32,
}

/// Entries between one pair of positions: a row, a channel of the source and a weight's bits.
pub type Block = Vec<(usize, usize, u32)>;

impl Map {
    /// A layer's result.
    pub fn of_layer(source: LayerId, shape: Shape) -> Outcome<Self> {
        bounded(&[shape.channels, shape.channels])?;
        let taps = vec![Tap {
            pairs: (0..shape.positions() as u32).map(|p| (p, p)).collect(),
            weights: Array2::eye(shape.channels).into_iter().collect(),
        }];
        let mut map = Self::constant(shape, vec![0.0; shape.values()]);
        map.affine.terms.push(Term { source, taps });
        Ok(map)
    }

    pub fn constant(shape: Shape, bias: Vec<f32>) -> Self {
        let affine = Affine {
            terms: Vec::new(),
            bias,
        };
        Self { shape, affine }
    }

    /// Whether it depends on the image.
    pub fn is_variable(&self) -> bool {
        !self.affine.terms.is_empty()
    }

    fn taps(&self) -> impl Iterator<Item = &Tap> {
        self.affine.terms.iter().flat_map(|term| &term.taps)
    }

    /// Every weight, then the bias.
    pub fn numbers(&self) -> impl Iterator<Item = f32> {
        let weights = self.taps().flat_map(|tap| &tap.weights);
        weights.chain(&self.affine.bias).copied()
    }

    /// How many numbers describe it.
    pub fn size(&self) -> usize {
        let taps = self.taps().map(|tap| tap.weights.len() + tap.pairs.len());
        self.affine.bias.len() + taps.sum::<usize>()
    }

    /// The r for which this is r times `other`, to within rounding.
    pub fn ratio(&self, other: &Self) -> Option<f32> {
        let [a, b] = [self, other].map(|map| {
            let terms = map.affine.terms.iter();
            terms.flat_map(|term| term.taps.iter().map(|tap| (term.source, &tap.pairs)))
        });
        if self.shape != other.shape || !a.eq(b) {
            return None;
        }
        let both = || self.numbers().zip(other.numbers());
        let (a, b) = both().max_by(|x, y| x.1.abs().total_cmp(&y.1.abs()))?;
        let ratio = a / b;
        let close = |(a, b): (f32, f32)| (a - ratio * b).abs() <= 1e-6 * a.abs();
        both().all(close).then_some(ratio)
    }

    /// Every value times one factor.
    pub fn times(mut self, factor: f32) -> Self {
        let taps = self.affine.terms.iter_mut().flat_map(|term| &mut term.taps);
        for x in taps
            .flat_map(|tap| &mut tap.weights)
            .chain(&mut self.affine.bias)
        {
            *x *= factor;
        }
        self.tidied()
    }

    /// Each value times its own factor.
    pub fn scaled(&self, factors: &[f32]) -> Outcome<Self> {
        if factors.iter().all(|&factor| factor == factors[0]) {
            return Ok(self.clone().times(factors[0]));
        }
        let channels = self.shape.channels;
        self.sparse(self.shape, |position| {
            let places = (position * channels..).take(channels).enumerate();
            places.map(|(row, place)| Entry {
                row,
                place,
                weight: factors[place],
            })
        })
    }

    /// Each value plus its own offset.
    pub fn shifted(mut self, offsets: impl IntoIterator<Item = f32>) -> Self {
        for (bias, offset) in self.affine.bias.iter_mut().zip(offsets) {
            *bias += offset;
        }
        self
    }

    /// The sum with a map of the same shape.
    pub fn plus(mut self, other: Self) -> Self {
        for term in other.affine.terms {
            let terms = &mut self.affine.terms;
            match terms.binary_search_by_key(&term.source, |term| term.source) {
                Ok(i) => terms[i].taps.extend(term.taps),
                Err(i) => terms.insert(i, term),
            }
        }
        self.shifted(other.affine.bias).tidied()
    }

    /// The map whose value at each place is this one's at `from(place)`, or else 0.
    pub fn gather(&self, shape: Shape, from: impl Fn(usize) -> Option<usize>) -> Outcome<Self> {
        let from = &from;
        self.sparse(shape, |position| {
            (0..shape.channels).filter_map(move |row| {
                let place = from(position * shape.channels + row)?;
                Some(Entry {
                    row,
                    place,
                    weight: 1.0,
                })
            })
        })
    }

    /// This, followed by a sparse matrix that is given position by position.
    pub fn sparse<E>(&self, shape: Shape, entries: impl Fn(usize) -> E) -> Outcome<Self>
    where
        E: Iterator<Item = Entry>,
    {
        let channels = self.shape.channels;
        self.then_blocks(shape, entries, |block, weights| {
            for &(row, channel, weight) in block {
                weights[row * channels + channel] += f32::from_bits(weight);
            }
        })
    }

    /// This, followed by one tap for each distinct block of entries. `fill` gives a tap's weights.
    pub fn then_blocks<E>(
        &self,
        shape: Shape,
        entries: impl Fn(usize) -> E,
        fill: impl Fn(&Block, &mut [f32]),
    ) -> Outcome<Self>
    where
        E: Iterator<Item = Entry>,
    {
        let channels = self.shape.channels;
        let mut taps: Vec<Tap> = Vec::new();
        let mut seen: HashMap<Block, usize> = HashMap::new();
        for to in 0..shape.positions() {
            let mut blocks: BTreeMap<usize, Block> = BTreeMap::new();
            for Entry { row, place, weight } in entries(to) {
                let block = blocks.entry(place / channels).or_default();
                block.push((row, place % channels, weight.to_bits()));
            }
            for (from, block) in blocks {
                let pair = (to as u32, from as u32);
                if let Some(&tap) = seen.get(&block) {
                    taps[tap].pairs.push(pair);
                    continue;
                }
                bounded(&[taps.len() + 1, shape.channels, channels])?;
                let mut weights = vec![0.0; shape.channels * channels];
                fill(&block, &mut weights);
                seen.insert(block, taps.len());
                taps.push(Tap {
                    pairs: vec![pair],
                    weights,
                });
            }
        }
        self.then(shape, taps)
    }

    /// This, followed by taps on its result.
    pub fn then(&self, shape: Shape, taps: Vec<Tap>) -> Outcome<Self> {
        let mut terms = Vec::new();
        for term in &self.affine.terms {
            let taps = compose(&taps, shape, &term.taps, self.shape)?;
            terms.push(Term {
                source: term.source,
                taps,
            });
            let all = terms.iter().flat_map(|term| &term.taps);
            bounded(&[all.map(|tap| tap.weights.len() + tap.pairs.len()).sum()])?;
        }
        let outer = Affine {
            terms: vec![Term { source: 0, taps }],
            bias: vec![0.0; shape.values()],
        };
        let bias = outer.apply(shape, std::slice::from_ref(&self.affine.bias));
        Ok(Self {
            shape,
            affine: Affine { terms, bias },
        }
        .tidied())
    }

    /// Adds up taps with the same pairs, and drops those that are zero.
    fn tidied(mut self) -> Self {
        for term in &mut self.affine.terms {
            term.taps.sort_by(|a, b| a.pairs.cmp(&b.pairs));
            term.taps.dedup_by(|tap, kept| {
                let same = tap.pairs == kept.pairs;
                if same {
                    kept.weights
                        .iter_mut()
                        .zip(&tap.weights)
                        .for_each(|(sum, w)| *sum += w);
                }
                same
            });
            term.taps
                .retain(|tap| tap.weights.iter().any(|&w| w != 0.0));
        }
        self.affine.terms.retain(|term| !term.taps.is_empty());
        self
    }
}

/// The taps of `outer` after `inner`, each with the shape of its result. Pairs come out sorted.
fn compose(outer: &[Tap], shape: Shape, inner: &[Tap], middle: Shape) -> Outcome<Vec<Tap>> {
    let mut reads = vec![Vec::new(); middle.positions()];
    for (i, tap) in inner.iter().enumerate() {
        for &(to, from) in &tap.pairs {
            reads[to as usize].push((i, from));
        }
    }
    let joined = outer.iter().flat_map(|tap| &tap.pairs);
    let mut size = bounded(&[joined.map(|&(_, via)| reads[via as usize].len()).sum()])?;

    let inner: Vec<Factor> = inner.iter().map(|tap| Factor::new(tap, middle)).collect();
    let mut sums: BTreeMap<Pairs, Array2<f32>> = BTreeMap::new();
    let mut work = 0;
    for tap in outer {
        let mut joined: BTreeMap<usize, Pairs> = BTreeMap::new();
        for &(to, via) in &tap.pairs {
            for &(i, from) in &reads[via as usize] {
                joined.entry(i).or_default().push((to, from));
            }
        }
        let left = Factor::new(tap, shape);
        for (i, mut pairs) in joined {
            work += left.cost(&inner[i]);
            if work > MAX_WORK {
                return Err("it is too large to compose with the linear nodes before it".into());
            }
            bounded(&[size])?;
            bounded(&[shape.channels, inner[i].matrix.ncols()])?;
            let weights = left.times(&inner[i]);
            // Overlapping pools join two positions by several routes.
            pairs.sort_unstable();
            let mut by_routes: BTreeMap<usize, Pairs> = BTreeMap::new();
            for routes in pairs.chunk_by(PartialEq::eq) {
                by_routes.entry(routes.len()).or_default().push(routes[0]);
            }
            for (routes, pairs) in by_routes {
                let sum = sums.entry(pairs).or_insert_with(|| {
                    size += weights.len();
                    Array2::zeros(weights.dim())
                });
                sum.scaled_add(routes as f32, &weights);
            }
        }
    }
    let tap = |(pairs, weights): (Pairs, Array2<f32>)| Tap {
        pairs,
        weights: weights.into_iter().collect(),
    };
    Ok(sums.into_iter().map(tap).collect())
}

/// A tap's matrix. In most products one factor is diagonal, which saves a dimension of work.
struct Factor<'a> {
    matrix: ArrayView2<'a, f32>,
    diagonal: bool,
}

impl<'a> Factor<'a> {
    fn new(tap: &'a Tap, shape: Shape) -> Self {
        let matrix = tap.matrix(shape.channels);
        let diagonal =
            matrix.is_square() && matrix.indexed_iter().all(|((r, c), &w)| r == c || w == 0.0);
        Self { matrix, diagonal }
    }

    /// In multiplications of a matrix product, next to which a pass over memory is slow.
    fn cost(&self, right: &Self) -> usize {
        const PASS: usize = 64;
        let inner = if self.diagonal || right.diagonal {
            0
        } else {
            self.matrix.ncols()
        };
        self.matrix.nrows() * right.matrix.ncols() * (inner + PASS)
    }

    fn times(&self, right: &Self) -> Array2<f32> {
        if right.diagonal {
            &self.matrix * &right.matrix.diag()
        } else if self.diagonal {
            &right.matrix * &self.matrix.diag().insert_axis(Axis(1))
        } else {
            self.matrix.dot(&right.matrix)
        }
    }
}
