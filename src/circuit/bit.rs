//! Vectors of bits.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::builder::{Builder, Built};
use super::compound::pair;
use super::methods::operator;
use super::wire::Wire;
use super::{Id, Int, Interval, Operand, Real};

/// An encrypted vector of bits, with `!`, `&`, `|` and `^`. Comparisons make them.
#[derive(Clone, Debug)]
pub struct Bit(pub(super) Wire);

impl Bit {
    /// 1 where it is set, and otherwise 0.
    pub fn to_int(&self) -> Int {
        Int(self.0.clone())
    }

    /// How many are set, as a vector of one.
    #[track_caller]
    pub fn count(&self) -> Int {
        Int(self.0.arithmetic(("count", true), [], |b, x, []| b.sum(x)))
    }

    /// `yes` where it is set, and otherwise `no`.
    #[track_caller]
    pub fn select(&self, yes: impl Operand<Real>, no: impl Operand<Real>) -> Real {
        Real(
            self.0
                .arithmetic(("select", false), [yes.side(), no.side()], chosen),
        )
    }

    /// The same between integers.
    #[track_caller]
    pub fn select_int(&self, yes: impl Operand<Int>, no: impl Operand<Int>) -> Int {
        Int(self
            .0
            .arithmetic(("select_int", true), [yes.side(), no.side()], chosen))
    }
}

fn chosen(builder: &mut Builder, bit: Id, [yes, no]: [Id; 2]) -> Built {
    builder.select(bit, pair(yes, no))
}

fn or(builder: &mut Builder, x: Id, y: Id) -> Built {
    let (x, y) = (builder.not(x)?, builder.not(y)?);
    builder
        .product(x, y)
        .and_then(|neither| builder.not(neither))
}

fn xor(builder: &mut Builder, x: Id, y: Id) -> Built {
    let difference = builder.sub(x, y)?;
    (builder.product(difference, difference)).map(|bit| builder.narrowed(bit, Interval::BIT))
}

operator!(
    Bit,
    bool,
    BitAnd::bitand,
    arithmetic,
    ("&", true),
    Builder::product
);
operator!(Bit, bool, BitOr::bitor, arithmetic, ("|", true), or);
operator!(Bit, bool, BitXor::bitxor, arithmetic, ("^", true), xor);

impl Not for &Bit {
    type Output = Bit;

    #[track_caller]
    fn not(self) -> Bit {
        Bit(self.0.arithmetic(("!", true), [], |b, x, []| b.not(x)))
    }
}

impl Not for Bit {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        !&self
    }
}
