//! A switching key modulo one prime, read a block at a time.

use std::ops::Range;

use super::lanes::Lanes;
use super::ntt::BLOCK;
use super::rows::check_lengths;
use super::uniform::Stream;

/// The key's sample (b, a) for one digit.
pub(crate) struct KeyRow<'a> {
    pub body: &'a [u64],
    pub mask: Mask<'a>,
}

/// The uniform half.
pub(crate) enum Mask<'a> {
    Held(&'a [u64]),
    Seeded(Box<Stream>),
}

/// Room for one block, on a cache line's boundary.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Scratch<const LEN: usize>(pub [u64; LEN]);

impl<const LEN: usize> Scratch<LEN> {
    pub const ZERO: Self = Self([0; LEN]);

    /// A pointer that is indexed like a row, and valid in the block from `start` on.
    #[inline(always)]
    pub fn as_row(&mut self, start: usize) -> *mut u64 {
        self.0.as_mut_ptr().wrapping_sub(start)
    }
}

impl KeyRow<'_> {
    /// The rows that are read from memory, once they are found to have `len` words.
    #[inline(always)]
    pub(super) fn stored(&self, len: usize) -> impl Iterator<Item = *const u64> {
        let held = match self.mask {
            Mask::Held(row) => Some(row),
            Mask::Seeded(_) => None,
        };
        check_lengths(len, [&self.body].into_iter().chain(&held));
        [self.body].into_iter().chain(held).map(<[u64]>::as_ptr)
    }

    /// Pointers to b and a that are indexed like rows, and valid in `block`.
    #[inline(always)]
    pub(super) unsafe fn open<L: Lanes>(
        &self,
        lanes: L,
        block: Range<usize>,
        scratch: &mut Scratch<BLOCK>,
    ) -> [*const u64; 2] {
        let mask = match &self.mask {
            Mask::Held(row) => row.as_ptr(),
            Mask::Seeded(stream) => {
                stream.fill(lanes, block.start, &mut scratch.0[..block.len()]);
                scratch.as_row(block.start)
            }
        };
        [self.body.as_ptr(), mask]
    }
}
