//! The size and sign of TFHE integers, and how a value is cut into blocks.

use std::fmt;
use std::ops::RangeInclusive;

use crate::parameter_set::BLOCK_BITS;
use crate::{Error, Result};

/// An integer type of 1 to 16 bits. Signed types are in two's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width {
    bits: u32,
    signed: bool,
}

impl Width {
    /// The bits of the widest types.
    pub const MAX_BITS: u32 = 16;
    /// 0 or 1.
    pub const BOOL: Self = Self::of(1, false);
    /// 0 to 255.
    pub const U8: Self = Self::of(8, false);
    /// −128 to 127.
    pub const I8: Self = Self::of(8, true);
    /// 0 to 65,535.
    pub const U16: Self = Self::of(16, false);
    /// −32,768 to 32,767.
    pub const I16: Self = Self::of(16, true);

    const fn of(bits: u32, signed: bool) -> Self {
        Self { bits, signed }
    }

    /// 0 to 2^`bits` − 1.
    pub fn unsigned(bits: u32) -> Result<Self> {
        Self::new(bits, false)
    }

    /// −2^(`bits` − 1) to 2^(`bits` − 1) − 1.
    pub fn signed(bits: u32) -> Result<Self> {
        Self::new(bits, true)
    }

    pub(crate) fn new(bits: u32, signed: bool) -> Result<Self> {
        ((1..=Self::MAX_BITS).contains(&bits))
            .then_some(Self::of(bits, signed))
            .ok_or(Error::UnsupportedWidth { bits })
    }

    /// The narrowest type that holds the range. It is signed only if the range has a negative value.
    pub fn covering(range: RangeInclusive<i64>) -> Result<Self> {
        let (start, end) = range.into_inner();
        if start > end {
            return Err(Error::EmptyRange { start, end });
        }
        let size = |value: i64| i64::BITS - value.max(!value).leading_zeros();
        let bits = (size(start).max(size(end)) + u32::from(start < 0)).max(1);
        Self::new(bits, start < 0).map_err(|_| Error::RangeTooWide { start, end, bits })
    }

    /// The bits, counting any sign.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// Whether values may be negative.
    pub fn is_signed(self) -> bool {
        self.signed
    }

    /// The two-bit blocks of one value.
    pub fn blocks(self) -> usize {
        self.bits.div_ceil(BLOCK_BITS) as usize
    }

    /// Every value of the type.
    pub fn range(self) -> RangeInclusive<i64> {
        let least = -(i64::from(self.signed) << (self.bits - 1));
        least..=least + (1 << self.bits) - 1
    }

    /// Whether this type holds every value of the other.
    pub fn holds(self, other: Self) -> bool {
        let (own, other) = (self.range(), other.range());
        own.contains(other.start()) && own.contains(other.end())
    }

    pub(crate) fn check(self, value: i64) -> Result<i64> {
        (self.range().contains(&value))
            .then_some(value)
            .ok_or(Error::ValueOutOfRange { value, width: self })
    }

    /// The message of one block. Beyond the type's bits, the sign repeats.
    pub(crate) fn digit(value: i64, block: usize) -> u64 {
        (value >> (BLOCK_BITS as usize * block)) as u64 % (1 << BLOCK_BITS)
    }

    /// The messages of a value's blocks, least significant first.
    pub(crate) fn digits(self, value: i64) -> impl Iterator<Item = u64> {
        (0..self.blocks()).map(move |block| Self::digit(value, block))
    }

    /// Undoes [`Self::digits`].
    pub(crate) fn join(self, digits: impl DoubleEndedIterator<Item = u64>) -> i64 {
        let word = digits.rfold(0, |word, digit| (word << BLOCK_BITS) | digit) as i64;
        let spare = i64::BITS - BLOCK_BITS * self.blocks() as u32;
        if self.signed {
            (word << spare) >> spare
        } else {
            word
        }
    }

    /// The largest message that a block can have.
    pub(crate) fn degree(self, block: usize) -> u64 {
        let largest = if self.signed { -1 } else { *self.range().end() };
        Self::digit(largest, block)
    }
}

impl fmt::Display for Width {
    /// As in Rust: `u8`, `i12`.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.signed { 'i' } else { 'u' };
        write!(formatter, "{sign}{}", self.bits)
    }
}
