//! The methods and operators that several types of vector share.

use std::ops::{Add, Div, Mul, Neg, Range, Sub};

use super::builder::{Builder, Built};
use super::compound::pair;
use super::{Bit, Function, Int, Operand, Real};
use crate::{Route, Scheme};

macro_rules! every_vector {
    ($($vector:ident: $whole:literal),*) => {$(
        impl $vector {
            /// How many elements it has.
            pub fn length(&self) -> usize {
                self.0.len
            }

            /// Pins the route of the call that made this, as in `x.relu().via(Route::Tfhe)`.
            #[track_caller]
            pub fn via(self, route: Route) -> Self {
                Self(self.0.via(route))
            }

            /// Element i takes the value of element i + `steps`, cyclically.
            #[track_caller]
            pub fn rotate(&self, steps: isize) -> Self {
                Self(self.0.arithmetic(("rotate", $whole), [], |b, x, []| {
                    b.window(x, steps.rem_euclid(b.len(x) as isize) as usize, b.len(x))
                }))
            }

            /// Some neighbouring elements.
            #[track_caller]
            pub fn slice(&self, range: Range<usize>) -> Self {
                Self(self.0.arithmetic(("slice", $whole), [], |b, x, []| {
                    b.slice(x, range.start, range.end)
                }))
            }

            /// The elements at `indices`, in their order. An index may repeat.
            #[track_caller]
            pub fn gather(&self, indices: &[usize]) -> Self {
                Self(self.0.arithmetic(("gather", $whole), [], |b, x, []| {
                    b.gather(x, indices.iter().copied().map(Some))
                }))
            }

            /// These elements, and then those of `other`.
            #[track_caller]
            pub fn concat(&self, other: impl Operand<Self>) -> Self {
                let other = [other.side()];
                Self(self.0.arithmetic(("concat", $whole), other, |b, x, [y]| b.concat(x, y)))
            }
        }
    )*};
}

every_vector!(Real: false, Int: true, Bit: true);

macro_rules! exact_vectors {
    ($($vector:ident),*) => {$(
        impl $vector {
            /// The same values as reals.
            pub fn to_real(&self) -> Real {
                Real(self.0.clone())
            }

            /// Pins the scheme that holds this. In CKKS or BFV, so is the arithmetic that leads to
            /// it. An output in TFHE can be handed to `tfhe` code.
            #[track_caller]
            pub fn in_scheme(self, scheme: Scheme) -> Self {
                self.0.step(("in_scheme", true), [], |b, x, []| {
                    match b.nodes[x].scheme.replace(scheme) {
                        Some(other) if other != scheme => Err(format!("the value is already pinned to {other}")),
                        _ => Ok(x),
                    }
                });
                self
            }
        }
    )*};
}

exact_vectors!(Int, Bit);

/// An operator between a vector, or a reference to one, and any operand on either side.
macro_rules! operator {
    ($vector:ident, $number:ty, $trait:ident::$method:ident, $kind:ident, $call:expr, $nodes:expr) => {
        impl<T: Operand<$vector>> $trait<T> for &$vector {
            type Output = $vector;

            #[track_caller]
            fn $method(self, other: T) -> $vector {
                $vector(
                    self.0
                        .$kind($call, [other.side()], |b, x, [y]| $nodes(b, x, y)),
                )
            }
        }

        impl<T: Operand<$vector>> $trait<T> for $vector {
            type Output = $vector;

            #[track_caller]
            fn $method(self, other: T) -> $vector {
                (&self).$method(other)
            }
        }

        impl $trait<&$vector> for $number {
            type Output = $vector;

            #[track_caller]
            fn $method(self, other: &$vector) -> $vector {
                let number = [Operand::<$vector>::side(self)];
                $vector(other.0.$kind($call, number, |b, y, [x]| $nodes(b, x, y)))
            }
        }

        impl $trait<$vector> for $number {
            type Output = $vector;

            #[track_caller]
            fn $method(self, other: $vector) -> $vector {
                self.$method(&other)
            }
        }
    };
}

pub(super) use operator;

macro_rules! numbers {
    ($($vector:ident: $number:ty, $whole:literal;)*) => {$(
        operator!($vector, $number, Add::add, arithmetic, ("+", $whole), Builder::add);
        operator!($vector, $number, Sub::sub, arithmetic, ("-", $whole), Builder::sub);
        operator!($vector, $number, Mul::mul, arithmetic, ("*", $whole), Builder::product);

        impl Neg for &$vector {
            type Output = $vector;

            #[track_caller]
            fn neg(self) -> $vector {
                $vector(self.0.arithmetic(("-", $whole), [], |b, x, []| b.negated(x)))
            }
        }

        impl Neg for $vector {
            type Output = Self;

            #[track_caller]
            fn neg(self) -> Self {
                -&self
            }
        }

        impl $vector {
            /// What the elements are known to lie in, from the declared ranges.
            pub fn range(&self) -> std::ops::RangeInclusive<$number> {
                self.0.range.low as $number..=self.0.range.high as $number
            }

            /// x², whose range is known not to be negative.
            #[track_caller]
            pub fn square(&self) -> Self {
                Self(self.0.arithmetic(("square", $whole), [], |b, x, []| b.product(x, x)))
            }

            /// The sum of the elements, as a vector of one.
            #[track_caller]
            pub fn sum(&self) -> Self {
                Self(self.0.arithmetic(("sum", $whole), [], |b, x, []| b.sum(x)))
            }

            /// The inner product, as a vector of one.
            #[track_caller]
            pub fn dot(&self, other: impl Operand<Self>) -> Self {
                Self(self.0.arithmetic(("dot", $whole), [other.side()], |b, x, [y]| {
                    b.product(x, y).and_then(|products| b.sum(products))
                }))
            }

            /// A public matrix, given by its rows, times this vector.
            #[track_caller]
            pub fn transform(&self, matrix: &[impl AsRef<[$number]>]) -> Self {
                let rows = (matrix.iter()).map(|row| row.as_ref().iter().map(|&entry| entry as f64).collect());
                Self(self.0.arithmetic(("transform", $whole), [], |b, x, []| b.transform(x, rows)))
            }

            /// This matrix of `inner` columns times another of `inner` rows. All three are in
            /// row-major order.
            #[track_caller]
            pub fn matmul(&self, other: impl Operand<Self>, inner: usize) -> Self {
                let other = [other.side()];
                Self(self.0.arithmetic(("matmul", $whole), other, |b, x, [y]| b.matmul(x, y, inner)))
            }

            /// max(x, 0).
            #[track_caller]
            pub fn relu(&self) -> Self {
                Self(self.0.step(("relu", $whole), [], |b, x, []| b.relu(x)))
            }

            /// |x|.
            #[track_caller]
            pub fn abs(&self) -> Self {
                Self(self.0.step(("abs", $whole), [], |b, x, []| b.abs(x)))
            }

            /// The larger of each pair of elements.
            #[track_caller]
            pub fn max(&self, other: impl Operand<Self>) -> Self {
                Self(self.0.step(("max", $whole), [other.side()], |b, x, [y]| b.max(pair(x, y))))
            }

            /// The smaller of each pair of elements.
            #[track_caller]
            pub fn min(&self, other: impl Operand<Self>) -> Self {
                Self(self.0.step(("min", $whole), [other.side()], |b, x, [y]| b.min(x, y)))
            }

            /// Each element moved into a range, which later steps can then rely on.
            #[track_caller]
            pub fn clamp(&self, range: std::ops::RangeInclusive<$number>) -> Self {
                let range = super::Interval::new(*range.start() as f64, *range.end() as f64);
                Self(self.0.step(("clamp", $whole), [], |b, x, []| b.clamp(x, range)))
            }

            /// The largest element, as a vector of one.
            #[track_caller]
            pub fn largest(&self) -> Self {
                Self(self.0.step(("largest", $whole), [], |b, x, []| b.largest(x)))
            }

            /// The smallest element, as a vector of one.
            #[track_caller]
            pub fn smallest(&self) -> Self {
                Self(self.0.step(("smallest", $whole), [], |b, x, []| {
                    let negated = b.negated(x)?;
                    b.largest(negated).and_then(|largest| b.negated(largest))
                }))
            }
        }
    )*};
}

numbers! {
    Real: f64, false;
    Int: i64, true;
}

fn quotient(builder: &mut Builder, x: usize, y: usize) -> Built {
    if builder.range(y).size() == 0.0 {
        return Err("the divisor is 0".into());
    }
    let inverse = builder.function(y, Function::Inverse)?;
    builder.product(x, inverse)
}

operator!(Real, f64, Div::div, step, ("/", false), quotient);
