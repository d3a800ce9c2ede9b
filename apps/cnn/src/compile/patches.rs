//! Lays the image out for a term that reads it. The client does that in the clear, for nothing.
//!
//! A position's *patch* is what each tap reads for it, channel by channel. The input is a run of
//! blocks, each in the result's layout. In a block, every group of neighbouring channels holds the
//! same few elements of its position's patch. Groups of one take no rotation but the sum of the
//! blocks, and larger groups take fewer ciphertexts.

use chimera_he::Stencil;

use super::interface::Feed;
use super::layout::{Layout, entries};
use crate::network::Term;

/// The most elements in the input of one term, holes included.
const MAX_LEN: usize = 1 << 24;

pub(super) struct Patches {
    pub feed: Feed,
    /// From the input to the result.
    pub stencil: Stencil,
    /// The most values of the image that are summed in one element.
    pub overlap: usize,
}

impl Patches {
    /// For an image of so many `colours`, with the smallest groups that fit in `room` elements.
    pub fn new(
        name: String,
        term: &Term,
        colours: usize,
        to: &Layout,
        room: usize,
    ) -> Result<Self, String> {
        let (block, channels) = (to.len.next_power_of_two(), to.channels.len());
        let len = |group| {
            (term.taps.len() * colours)
                .div_ceil(group)
                .next_power_of_two()
                * block
        };
        let mut groups = (0..=channels.ilog2()).map(|log| 1 << log);
        let group = groups.find(|&group| len(group) <= room).unwrap_or(channels);
        let (len, copies) = (len(group), channels / group);
        if len > MAX_LEN {
            return Err(format!(
                "its patches of the image take {len} slots, but the most is {MAX_LEN}"
            ));
        }
        let offset = |tap: usize, colour: usize, copy: usize| {
            let element = tap * colours + colour;
            (element / group * block) as u32 + to.channels[copy * group + element % group]
        };

        let (mut sums, mut weights, mut overlap) = (Vec::new(), Vec::new(), 1);
        for (t, tap) in term.taps.iter().enumerate() {
            let mut reads = vec![0; to.positions.len()];
            for &(own, read) in &tap.pairs {
                reads[own as usize] += 1;
                overlap = overlap.max(reads[own as usize]);
                for colour in 0..colours {
                    let value = read * colours as u32 + colour as u32;
                    let element = |copy| to.positions[own as usize] + offset(t, colour, copy);
                    sums.extend((0..copies).map(|copy| (element(copy), value)));
                }
            }
            weights.extend(entries(tap, colours).map(|(c, colour, weight)| {
                let copy = (c / group).min(copies - 1);
                (to.channels[c], offset(t, colour, copy), weight)
            }));
        }
        let places = to.positions.iter().map(|&p| (p, p)).collect();
        Ok(Self {
            feed: Feed { name, len, sums },
            stencil: Stencil { places, weights },
            overlap,
        })
    }
}
