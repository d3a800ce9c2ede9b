//! Where a layer's values lie in a vector.

use chimera_he::Stencil;

use crate::network::{Shape, Tap};

/// The slots of the ring that bootstraps usually have. A longer vector is cut into such tiles.
pub(super) const TILE: usize = 1 << 14;

/// A value lies at the offset of its position plus that of its channel, so a tap is a [`Stencil`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    pub positions: Vec<u32>,
    pub channels: Vec<u32>,
    pub len: usize,
}

/// A power of two, which repeats through a ciphertext, or else whole tiles.
fn padded(len: usize) -> usize {
    len.next_power_of_two().min(len.next_multiple_of(TILE))
}

impl Layout {
    fn new(positions: Vec<u32>, channels: Vec<u32>) -> Self {
        let last = |offsets: &[u32]| offsets.iter().max().map_or(0, |&last| last as usize);
        Self {
            len: padded(last(&positions) + last(&channels) + 1),
            positions,
            channels,
        }
    }

    /// So many channels lie side by side at each position, and each such group has its own plane.
    pub fn grouped(shape: Shape, group: usize) -> Self {
        let plane = padded(shape.positions() * group);
        let positions = (0..shape.positions()).map(|p| (p * group) as u32);
        let channels = (0..shape.channels).map(|c| (c / group * plane + c % group) as u32);
        Self::new(positions.collect(), channels.collect())
    }

    /// Channels innermost, or as many of them as fit in a tile.
    pub fn interleaved(shape: Shape) -> Self {
        match shape.values() <= TILE {
            true => Self::grouped(shape, shape.channels),
            false => Self::grouped(shape, 1 << (TILE / shape.positions()).max(1).ilog2()),
        }
    }

    /// With no unused element at all, for a step that costs by the element.
    pub fn exact(shape: Shape) -> Self {
        Self {
            len: shape.values(),
            ..Self::grouped(shape, shape.channels)
        }
    }

    /// Each position stays with the one of this layout that `tap` reads for it, and the channels
    /// take the first free places. So a stride moves nothing. None unless the tap reads a different
    /// position for each.
    pub fn followed(&self, tap: &Tap, shape: Shape) -> Option<Self> {
        let mut positions = vec![None; shape.positions()];
        for &(own, read) in &tap.pairs {
            positions[own as usize] = Some(self.positions[read as usize]);
        }
        let mut positions: Vec<u32> = positions.into_iter().collect::<Option<_>>()?;
        let (first, last) = (*positions.iter().min()?, *positions.iter().max()?);
        positions.iter_mut().for_each(|offset| *offset -= first);

        let room = self.len.max(4 * padded(shape.values()));
        let (mut taken, mut channels) = (vec![false; room], Vec::new());
        let mut offsets = 0..room as u32 - (last - first);
        for _ in 0..shape.channels {
            let places = |offset: u32| positions.iter().map(move |p| (p + offset) as usize);
            let offset = offsets.find(|&offset| places(offset).all(|place| !taken[place]))?;
            if places(offset).any(|place| std::mem::replace(&mut taken[place], true)) {
                return None;
            }
            channels.push(offset);
        }
        Some(Self::new(positions, channels))
    }

    /// The elements of one ciphertext that are not repeats.
    pub fn period(&self) -> usize {
        self.len.next_power_of_two().min(TILE)
    }

    /// How many elements hold no value.
    pub fn holes(&self) -> usize {
        self.len - self.positions.len() * self.channels.len()
    }

    /// The vector of a layer's values, with zeros in the holes.
    pub fn spread(&self, values: &[f32]) -> Vec<f64> {
        let mut vector = vec![0.0; self.len];
        for (position, values) in self
            .positions
            .iter()
            .zip(values.chunks(self.channels.len()))
        {
            for (channel, &value) in self.channels.iter().zip(values) {
                vector[(position + channel) as usize] = value.into();
            }
        }
        vector
    }

    /// The tap as a matrix from `source` to this.
    pub fn stencil(&self, source: &Self, tap: &Tap) -> Stencil {
        let place =
            |&(p, q): &(u32, u32)| (self.positions[p as usize], source.positions[q as usize]);
        let weight = |(c, k, weight)| (self.channels[c], source.channels[k], weight);
        Stencil {
            places: tap.pairs.iter().map(place).collect(),
            weights: entries(tap, source.channels.len()).map(weight).collect(),
        }
    }
}

/// A tap's weights that are not zero, each after its channels in the result and in the source.
pub(super) fn entries(tap: &Tap, columns: usize) -> impl Iterator<Item = (usize, usize, f32)> {
    let weights = tap.weights.iter().enumerate();
    (weights.filter(|entry| *entry.1 != 0.0)).map(move |(i, &w)| (i / columns, i % columns, w))
}
