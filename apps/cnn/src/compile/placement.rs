//! Chooses each layer's layout, by a beam search over a few candidates for each.
//!
//! Costs are in products with one diagonal.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::affine_maps;
use super::layout::{Layout, TILE, entries};
use crate::fitted::{Fitted, Method};
use crate::network::{Layer, LayerId, Term};

/// The partial placements that are kept after each layer.
const BEAM: usize = 8;
const ROTATION: f64 = 6.0;
/// A bootstrap of a whole tile, and what is saved each time that the tile's period is halved.
const BOOTSTRAP: f64 = 900.0;
const SPARSE_SAVING: f64 = 50.0;
/// Past so many sums of a position's and a channel's offset, diagonals are bounded and not counted.
const MAX_COUNTED: usize = 1 << 17;

/// Each is one of the result, and one of the source.
type Pairs = Vec<(u32, u32)>;

/// A term's taps, gathered by which of their weights are not zero.
struct Reach {
    source: LayerId,
    /// Pairs of channels, and the pairs of positions that have them.
    groups: BTreeMap<Pairs, Pairs>,
}

/// The result's tile, the source's tile, and the offset.
type Diagonal = [usize; 3];

impl Reach {
    fn new(term: &Term, columns: usize) -> Self {
        let (source, mut groups) = (term.source, BTreeMap::<_, Vec<_>>::new());
        for tap in &term.taps {
            let channels = entries(tap, columns).map(|(c, k, _)| (c as u32, k as u32));
            (groups.entry(channels.collect()).or_default()).extend(&tap.pairs);
        }
        Self { source, groups }
    }

    fn diagonals(&self, from: &Layout, to: &Layout) -> usize {
        let period = from.period().min(to.period());
        let distinct = |pairs: &[(u32, u32)], rows: &[u32], columns: &[u32]| {
            let diagonal = |&(i, j): &(u32, u32)| {
                let (row, column) = (rows[i as usize] as usize, columns[j as usize] as usize);
                [row / TILE, column / TILE, column.wrapping_sub(row) % period]
            };
            pairs.iter().map(diagonal).collect::<HashSet<Diagonal>>()
        };
        let (mut counted, mut bounded) = (HashSet::<Diagonal>::new(), 0);
        for (channels, positions) in &self.groups {
            let channels = distinct(channels, &to.channels, &from.channels);
            let positions = distinct(positions, &to.positions, &from.positions);
            if channels.len() * positions.len() > MAX_COUNTED {
                bounded += channels.len() * positions.len();
                continue;
            }
            for a in &positions {
                let sum = |b: &Diagonal| [a[0] + b[0], a[1] + b[1], (a[2] + b[2]) % period];
                counted.extend(channels.iter().map(sum));
            }
        }
        (counted.len() + bounded).min(from.len.div_ceil(TILE) * to.len.div_ceil(TILE) * period)
    }

    /// With the baby steps, the giant steps and the folds.
    fn cost(&self, from: &Layout, to: &Layout) -> f64 {
        let diagonals = self.diagonals(from, to) as f64;
        let folds = from.period().ilog2().saturating_sub(to.period().ilog2());
        diagonals + ROTATION * (2.0 * diagonals.sqrt() + f64::from(folds))
    }
}

fn activation_cost(method: Option<&Method>, layout: &Layout) -> f64 {
    let bootstrap = BOOTSTRAP - SPARSE_SAVING * f64::from((TILE / layout.period()).ilog2().min(6));
    let each = match method {
        Some(Method::Fourier(_) | Method::Composite { .. }) => bootstrap,
        _ => 4.0 * ROTATION,
    };
    each * layout.len.div_ceil(TILE) as f64
}

/// Layouts by number, so that they are cheap to compare.
#[derive(Default)]
struct Catalogue {
    layouts: Vec<Layout>,
    numbers: HashMap<Layout, usize>,
}

impl Catalogue {
    fn number(&mut self, layout: Layout) -> usize {
        *self.numbers.entry(layout).or_insert_with_key(|layout| {
            self.layouts.push(layout.clone());
            self.layouts.len() - 1
        })
    }
}

/// Fresh layouts, and those that follow from the sources'.
fn candidates<'a>(
    layer: &Layer,
    method: Option<&Method>,
    sources: impl Iterator<Item = (&'a Term, &'a Layout)>,
) -> Vec<Layout> {
    let shape = layer.shape;
    if let Some(Method::Tfhe { .. }) = method {
        return vec![Layout::exact(shape)];
    } else if shape.positions() == 1 {
        return vec![Layout::grouped(shape, shape.channels)];
    }
    let mut layouts = vec![Layout::interleaved(shape), Layout::grouped(shape, 1)];
    for (term, source) in sources {
        if (source.positions.len(), source.channels.len()) == (shape.positions(), shape.channels) {
            layouts.push(source.clone());
        }
        let widest = term.taps.iter().max_by_key(|tap| tap.pairs.len());
        layouts.extend(widest.and_then(|tap| source.followed(tap, shape)));
    }
    layouts
}

/// A layout for each layer. That of the image is not used, as each reader gets its own patches.
pub(super) fn place(fitted: &Fitted) -> Vec<Layout> {
    let (layers, mut catalogue) = (&fitted.network.layers, Catalogue::default());
    let hidden_terms = |layer| {
        let terms = affine_maps(layer).into_iter().flat_map(|map| &map.terms);
        terms.filter(|term| term.source != 0)
    };
    let mut last_readers = vec![0; layers.len()];
    for (id, layer) in layers.iter().enumerate() {
        hidden_terms(layer).for_each(|term| last_readers[term.source] = id);
    }

    let image = catalogue.number(Layout::exact(layers[0].shape));
    let mut beam = vec![(0.0, vec![image])];
    for (id, layer) in layers.iter().enumerate().skip(1) {
        let method = fitted.fits[id].method.as_ref();
        let reach = |term: &Term| Reach::new(term, layers[term.source].shape.channels);
        let reaches: Vec<_> = hidden_terms(layer).map(reach).collect();
        let (mut costs, mut extended) = (HashMap::new(), Vec::new());
        for (so_far, chosen) in &beam {
            let source = |term: &Term| &catalogue.layouts[chosen[term.source]];
            let sources = hidden_terms(layer).map(|term| (term, source(term)));
            for layout in candidates(layer, method, sources) {
                let mut cost = so_far + activation_cost(method, &layout);
                let (to, layouts) = (catalogue.number(layout), &catalogue.layouts);
                for (i, reach) in reaches.iter().enumerate() {
                    let from = chosen[reach.source];
                    cost += *(costs.entry([i, from, to]))
                        .or_insert_with(|| reach.cost(&layouts[from], &layouts[to]));
                }
                extended.push((cost, [&chosen[..], &[to]].concat()));
            }
        }
        // Of placements that agree on every layer that is still to be read, only the best matters.
        extended.sort_by(|a, b| a.0.total_cmp(&b.0));
        let live = Vec::from_iter((0..=id).filter(|&source| last_readers[source] > id));
        let mut seen = HashSet::new();
        extended.retain(|(_, chosen)| seen.insert(Vec::from_iter(live.iter().map(|&l| chosen[l]))));
        extended.truncate(BEAM);
        beam = extended;
    }
    let layout = |&number: &usize| catalogue.layouts[number].clone();
    beam[0].1.iter().map(layout).collect()
}
