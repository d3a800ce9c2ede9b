//! Every operation of a circuit: how to draw its operands, and what the oracle makes of them.

use std::ops::{Add, Mul, Neg, Sub};

use chimera_he::{Bit, Bits, Int, Real, Scheme};

use super::draft::{Draft, Value};
use super::oracle::{self, Span, each, pairs, points, reduce};
use super::vector::{Kind, Shape, Vector};

/// What a step takes to run.
#[derive(Clone, Copy, PartialEq)]
pub enum Cost {
    Arithmetic,
    /// A route.
    Nonlinear,
    /// A bridge between schemes.
    Hub,
}

#[derive(Clone, Copy)]
pub struct Operation {
    /// The type of its first operand.
    pub kind: Kind,
    pub cost: Cost,
    pub name: &'static str,
    pub draw: fn(&mut Draft),
}

macro_rules! operations {
    ($vector:ident, $cost:ident, $draft:ident: $($name:literal => $draw:expr,)*) => {
        vec![$(Operation {
            kind: Kind::$vector,
            cost: Cost::$cost,
            name: $name,
            draw: |$draft| $draw,
        }),*]
    };
}

fn any<T>(_: T) -> bool {
    true
}

/// Small enough for sums of products, and for integers to be exact in CKKS.
fn small(range: Span) -> bool {
    range.size() <= 1024.0
}

/// Few enough integers for a table.
fn narrow<T: Vector>(Shape { range, .. }: Shape) -> bool {
    T::KIND == Kind::Real || (range.width() <= 40.0 && small(range))
}

/// Few enough elements for a tournament.
fn few<T: Vector>(shape: Shape) -> bool {
    narrow::<T>(shape) && shape.len <= 5
}

fn unary<T: Vector, U: Vector>(
    d: &mut Draft,
    (x, a): Value<T>,
    step: impl Fn(T) -> U,
    exact: impl Fn(Span) -> Span,
) {
    d.push_routed(step(x), each(&a, exact));
}

fn binary<T: Vector>(d: &mut Draft, step: fn(T, T) -> T, exact: fn(Span, Span) -> Span) {
    let (x, a) = d.pick(any);
    let (y, b) = d.partner(a.len(), any);
    d.push(step(x, y), pairs(&a, &b, exact));
}

fn with_number<T: Vector>(d: &mut Draft, step: fn(T, f64) -> T, exact: fn(Span, Span) -> Span) {
    let ((x, a), number) = (d.pick(any), d.number(T::KIND));
    d.push(step(x, number), each(&a, |x| exact(x, Span::point(number))));
}

fn whole<T: Vector, U: Vector>(d: &mut Draft, step: fn(T) -> U, exact: fn(&[Span]) -> Vec<Span>) {
    let (x, a) = d.pick(any);
    d.push(step(x), exact(&a));
}

fn tournament<T: Vector, U: Vector>(
    d: &mut Draft,
    step: fn(T) -> U,
    exact: fn(&[Span]) -> Vec<Span>,
) {
    let (x, a) = d.pick(few::<T>);
    d.push_routed(step(x), exact(&a));
}

fn contest<T: Vector, U: Vector>(
    d: &mut Draft,
    step: fn(T, T) -> U,
    exact: fn(Span, Span) -> Span,
) {
    let x = d.pick(narrow::<T>);
    let (y, b) = d.rival(&x, 1.0);
    d.push_routed(step(x.0, y), pairs(&x.1, &b, exact));
}

fn conversion<T: Vector, U: Vector>(d: &mut Draft, step: fn(T) -> U) {
    let (x, a) = d.pick(|x| small(x.range));
    d.push(step(x), a);
}

fn selection<T: Vector>(d: &mut Draft, step: fn(Bit, T, T) -> T) {
    let (bit, bits) = d.pick(any);
    let (yes, a) = d.partner(bits.len(), small);
    let (no, b) = d.partner(bits.len().max(a.len()), small);
    d.push(step(bit, yes, no), oracle::select(&bits, &a, &b));
}

/// A real within a domain, scaled and shifted onto it if need be.
fn real_within(d: &mut Draft, low: f64, high: f64) -> Value<Real> {
    let (x, a) = d.pick::<Real>(any);
    let range = x.shape().range;
    if low <= range.low && range.high <= high {
        return (x, a);
    }
    let scale = (high - low) / range.width();
    let exact = each(&a, |x| x.monotone(|x| (x - range.low) * scale + low));
    d.push((x - range.low) * scale + low, exact);
    d.latest()
}

fn monotone(d: &mut Draft, [low, high]: [f64; 2], step: fn(&Real) -> Real, exact: fn(f64) -> f64) {
    let x = real_within(d, low, high);
    unary(d, x, |x| step(&x), |x| x.monotone(exact));
}

fn table<U: Vector>(d: &mut Draft, step: impl Fn(Int) -> U, exact: impl Fn(i64) -> f64) {
    let x = d.pick(narrow::<Int>);
    unary(d, x, step, |x| x.table(&exact));
}

fn divided(d: &mut Draft, step: fn(&Int, i64) -> Int, exact: fn(i64, i64) -> i64) {
    let divisor = d.dice.one_of(&[-3, 1, 2, 5, 8]);
    let divisor = d.noted(divisor);
    table(d, |x| step(&x, divisor), |k| exact(k, divisor) as f64);
}

/// A table with no pattern to it.
fn scrambled(k: i64) -> i64 {
    (k * k * 31 + k * 17).rem_euclid(23) - 9
}

/// A resolution that is some bits finer than the range of x, and its gap.
fn resolution(d: &mut Draft, x: &Real) -> (Bits, f64) {
    let bits = d.dice.count(3..=7) as i32 - x.shape().range.width().log2().ceil() as i32;
    (d.noted(Bits(bits)), f64::from(-bits).exp2())
}

fn comparison(
    d: &mut Draft,
    step: fn(Real, Real, Bits) -> Bit,
    exact: fn(Span, Span, f64) -> Span,
) {
    let x = d.pick(any);
    let (bits, gap) = resolution(d, &x.0);
    let (y, b) = match d.dice.chance(0.3) {
        true => {
            let threshold = [d.threshold(&x)];
            (d.circuit.public_real(&threshold), points(&threshold))
        }
        false => d.rival(&x, gap),
    };
    d.push_routed(step(x.0, y, bits), pairs(&x.1, &b, |x, y| exact(x, y, gap)));
    // A step that read this bit would need the hub.
    d.entries.last_mut().expect("it was just made").is_final = !d.has_hub;
}

fn index_of(d: &mut Draft, step: fn(&Real, Bits) -> Int, orient: fn(Span) -> Span) {
    let (x, a) = d.pick(few::<Real>);
    let (bits, gap) = resolution(d, &x);
    d.push_routed(step(&x, bits), oracle::argmax(&each(&a, orient), gap));
}

macro_rules! rearrangements {
    ($vector:ident) => {
        operations! { $vector, Arithmetic, d:
            "rotate" => {
                let (x, mut a) = d.pick::<$vector>(any);
                let (len, turn) = (a.len(), d.dice.count(0..=3 * a.len()));
                a.rotate_left(turn % len);
                let steps = d.noted(turn as isize - len as isize);
                d.push(x.rotate(steps), a);
            },
            "slice" => {
                let (x, a) = d.pick::<$vector>(any);
                let start = d.dice.count(0..=a.len() - 1);
                let end = d.dice.count(start + 1..=a.len());
                let range = d.noted(start..end);
                d.push(x.slice(range.clone()), a[range].to_vec());
            },
            "gather" => {
                let (x, a) = d.pick::<$vector>(any);
                let count = d.dice.count(1..=if a.len() <= 64 { 64 } else { 6 });
                let indices = Vec::from_iter((0..count).map(|_| d.dice.count(0..=a.len() - 1)));
                d.push(x.gather(&indices), indices.iter().map(|&i| a[i]).collect());
            },
            "concat" => {
                let (x, a) = d.pick::<$vector>(any);
                let len = d.dice.one_of(&[1, 3, a.len()]);
                let (y, b) = d.operand::<$vector>(len, any);
                d.push(x.concat(y), [a, b].concat());
            },
        }
    };
}

macro_rules! arithmetic {
    ($vector:ident, $number:ty) => {
        operations! { $vector, Arithmetic, d:
            "x + y" => binary::<$vector>(d, |x, y| x + y, Span::add),
            "x - y" => binary::<$vector>(d, |x, y| x - y, Span::sub),
            "x * y" => binary::<$vector>(d, |x, y| x * y, Span::mul),
            "x + number" => with_number::<$vector>(d, |x, c| x + c as $number, Span::add),
            "number - x" => with_number::<$vector>(d, |x, c| c as $number - x, |x, c| c - x),
            "number * x" => with_number::<$vector>(d, |x, c| c as $number * x, Span::mul),
            "-x" => whole(d, |x: $vector| -x, |x| each(x, Span::neg)),
            "square" => whole(d, |x: $vector| x.square(), |x| each(x, |x| x.abs() * x.abs())),
            "sum" => whole(d, |x: $vector| x.sum(), |x| reduce(x, Span::add)),
            "dot" => {
                let (x, a) = d.pick::<$vector>(|x| small(x.range));
                let (y, b) = d.partner::<$vector>(a.len(), small);
                d.push(x.dot(y), reduce(&pairs(&a, &b, Span::mul), Span::add));
            },
            "transform" => {
                let (x, a) = d.pick::<$vector>(|x| x.len <= 100);
                let len = a.len() * d.dice.count(1..=24);
                let entries = d.dice.values(Kind::$vector, Span::between(-3.0, 4.0), len);
                let typed = Vec::from_iter(entries.iter().map(|&entry| entry as $number));
                let rows = Vec::from_iter(typed.chunks(a.len()));
                d.push(x.transform(&rows), oracle::matmul(&points(&entries), &a, a.len()));
            },
            "matmul" => {
                let (x, a) = d.pick::<$vector>(|x| x.len <= 36 && small(x.range));
                let divisors = Vec::from_iter((1..=a.len()).filter(|k| a.len() % k == 0));
                let (inner, columns) = (d.dice.one_of(&divisors), d.dice.count(1..=4));
                let (y, b) = d.operand::<$vector>(inner * columns, small);
                let inner = d.noted(inner);
                d.push(x.matmul(y, inner), oracle::matmul(&a, &b, inner));
            },
        }
    };
}

macro_rules! extrema {
    ($vector:ident, $number:ty) => {
        operations! { $vector, Nonlinear, d:
            "relu" => {
                let x = d.pick(|x| narrow::<$vector>(x) && x.range.low < 0.0);
                unary(d, x, |x: $vector| x.relu(), |x| x.max(Span::point(0.0)));
            },
            "abs" => {
                let x = d.pick(|x| narrow::<$vector>(x) && x.range.low < 0.0);
                unary(d, x, |x: $vector| x.abs(), Span::abs);
            },
            "max" => contest(d, |x: $vector, y| x.max(y), Span::max),
            "min" => contest(d, |x: $vector, y| x.min(y), Span::min),
            "clamp" => {
                let x = d.pick::<$vector>(narrow::<$vector>);
                let Span { low, high } = Span::between(d.threshold(&x), d.threshold(&x));
                let step = |x: $vector| x.clamp(low as $number..=high as $number);
                unary(d, x, step, |x| x.monotone(|x| x.clamp(low, high)));
            },
            "largest" => tournament(d, |x: $vector| x.largest(), |x| reduce(x, Span::max)),
            "smallest" => tournament(d, |x: $vector| x.smallest(), |x| reduce(x, Span::min)),
        }
    };
}

/// A pin is on a new sum, as an earlier vector may have one already.
fn pinned(d: &mut Draft, scheme: Scheme, suits: fn(Shape) -> bool) {
    let (x, a) = d.pick::<Int>(suits);
    d.push(
        (x + 1).in_scheme(scheme),
        each(&a, |x| x + Span::point(1.0)),
    );
}

fn on_reals() -> [Vec<Operation>; 6] {
    let arithmetic = operations! { Real, Arithmetic, d:
        "mean" => whole(d, |x: Real| x.mean(), |x| {
            each(&reduce(x, Span::add), |sum| sum.monotone(|sum| sum / x.len() as f64))
        }),
        "x / number" => {
            let ((x, a), divisor) = (d.pick::<Real>(any), d.dice.one_of(&[-7.0, 0.3, 1000.0]));
            d.push(x / divisor, each(&a, |x| x.monotone(|x| x / divisor)));
        },
    };
    let nonlinear = operations! { Real, Nonlinear, d:
        "ln" => monotone(d, [0.5, 40.0], Real::ln, f64::ln),
        "exp" => monotone(d, [-4.0, 3.0], Real::exp, f64::exp),
        "sigmoid" => monotone(d, [-10.0, 10.0], Real::sigmoid, |x| 0.5 + 0.5 * (x / 2.0).tanh()),
        "sqrt" => {
            let low = d.dice.one_of(&[0.0, 0.5]);
            monotone(d, [low, 20.0], Real::sqrt, f64::sqrt);
        },
        "number / x" => monotone(d, [-9.0, -0.5], |x| 2.0 / x, |x| 2.0 / x),
        "x / y" => {
            let (y, b) = real_within(d, 1.0, 20.0);
            let (x, a) = d.partner::<Real>(b.len(), any);
            d.push_routed(x / y, pairs(&a, &b, |x, y| x * y.monotone(f64::recip)));
        },
        "map" => {
            let x = real_within(d, -6.0, 6.0);
            let (hyperbola, kink) = (|x: f64| x.hypot(1.0), |x: f64| (x - 0.3).abs());
            let f = d.dice.one_of(&[f64::sin, f64::tanh, hyperbola, kink]);
            unary(d, x, |x| x.map(f), |x| x.gentle(f));
        },
        "gt" => comparison(d, |x, y, bits| x.gt(y, bits), Span::gt),
        "ge" => comparison(d, |x, y, bits| x.ge(y, bits), |x, y, gap| y.gt(x, gap).not()),
        "lt" => comparison(d, |x, y, bits| x.lt(y, bits), |x, y, gap| y.gt(x, gap)),
        "le" => comparison(d, |x, y, bits| x.le(y, bits), |x, y, gap| x.gt(y, gap).not()),
    };
    let hub = operations! { Real, Hub, d:
        "round" => {
            let x = real_within(d, -20.0, 20.0);
            unary(d, x, |x| x.round(), Span::round);
        },
        "lookup" => {
            let (x, step) = (real_within(d, -4.0, 4.0), d.dice.one_of(&[0.25, 0.3, 1.0]));
            let Span { low, high } = x.0.shape().range;
            let f = |x: f64| (5.0 * x.clamp(low, high)).cos();
            let exact = |x: Span| x.monotone(|x| x / step).round().table(|k| f(k as f64 * step));
            unary(d, x, |x| x.lookup(step, f), exact);
        },
        "argmax" => index_of(d, Real::argmax, |x| x),
        "argmin" => index_of(d, Real::argmin, Span::neg),
        "lt in TFHE" => {
            let step = |x: Real, y, bits| x.lt(y, bits).in_scheme(Scheme::Tfhe);
            comparison(d, step, |x, y, gap| y.gt(x, gap));
        },
        "gt, then select" => {
            comparison(d, |x, y, bits| x.gt(y, bits), Span::gt);
            selection::<Real>(d, |bit, yes, no| bit.select(yes, no));
        },
        "le, then count" => {
            comparison(d, |x, y, bits| x.le(y, bits), |x, y, gap| x.gt(y, gap).not());
            let (bit, bits) = d.latest::<Bit>();
            d.push(bit.count(), reduce(&bits, Span::add));
        },
    };
    [
        rearrangements!(Real),
        arithmetic!(Real, f64),
        extrema!(Real, f64),
        arithmetic,
        nonlinear,
        hub,
    ]
}

fn differ(x: Span, y: Span) -> Span {
    x.gt(y, 0.0).max(y.gt(x, 0.0))
}

fn on_integers() -> [Vec<Operation>; 6] {
    let arithmetic = operations! { Int, Arithmetic, d:
        "to_real" => conversion(d, |x: Int| x.to_real()),
        "in CKKS" => pinned(d, Scheme::Ckks, |x| small(x.range)),
    };
    let nonlinear = operations! { Int, Nonlinear, d:
        "lookup" => table(d, |x| x.lookup(scrambled), |k| scrambled(k) as f64),
        "lookup_real" => table(d, |x| x.lookup_real(|k| (k as f64).sin()), |k| (k as f64).sin()),
        "div_euclid" => divided(d, Int::div_euclid, i64::div_euclid),
        "rem_euclid" => divided(d, Int::rem_euclid, i64::rem_euclid),
        "gt" => contest(d, |x: Int, y| x.gt(y), |x, y| x.gt(y, 0.0)),
        "ge" => contest(d, |x: Int, y| x.ge(y), |x, y| y.gt(x, 0.0).not()),
        "lt" => contest(d, |x: Int, y| x.lt(y), |x, y| y.gt(x, 0.0)),
        "le" => contest(d, |x: Int, y| x.le(y), |x, y| x.gt(y, 0.0).not()),
        "eq" => contest(d, |x: Int, y| x.eq(y), |x, y| differ(x, y).not()),
        "ne" => contest(d, |x: Int, y| x.ne(y), differ),
        "argmax" => tournament(d, |x: Int| x.argmax(), |x| oracle::argmax(x, 0.0)),
        "argmin" => tournament(d, |x: Int| x.argmin(), |x| {
            oracle::argmax(&each(x, Span::neg), 0.0)
        }),
    };
    let hub = operations! { Int, Hub, d:
        "in BFV, then to_real" => {
            pinned(d, Scheme::Bfv, |x| small(x.range));
            let (x, a) = d.latest::<Int>();
            d.push(x.to_real(), a);
        },
        "in TFHE" => pinned(d, Scheme::Tfhe, |x| small(x.range) && x.len <= 8),
        "wide gt" => {
            let x = d.pick::<Int>(|x| x.range.width() > 40.0 && x.range.size() < 16_000.0);
            let threshold = d.threshold(&x);
            unary(d, x, |x| x.gt(threshold as i64), |x| x.gt(Span::point(threshold), 0.0));
        },
    };
    [
        rearrangements!(Int),
        arithmetic!(Int, i64),
        extrema!(Int, i64),
        arithmetic,
        nonlinear,
        hub,
    ]
}

fn on_bits() -> [Vec<Operation>; 2] {
    let logic = operations! { Bit, Arithmetic, d:
        "x & y" => binary::<Bit>(d, |x, y| x & y, Span::min),
        "x | y" => binary::<Bit>(d, |x, y| x | y, Span::max),
        "x ^ y" => binary::<Bit>(d, |x, y| x ^ y, differ),
        "bool ^ x" => with_number::<Bit>(d, |x, bit| (bit == 1.0) ^ x, differ),
        "!x" => whole(d, |x: Bit| !x, |x| each(x, Span::not)),
        "count" => whole(d, |x: Bit| x.count(), |x| reduce(x, Span::add)),
        "in CKKS" => whole(d, |x: Bit| (!x).in_scheme(Scheme::Ckks), |x| each(x, Span::not)),
        "to_int" => conversion(d, |x: Bit| x.to_int()),
        "to_real" => conversion(d, |x: Bit| x.to_real()),
        "select" => selection::<Real>(d, |bit, yes, no| bit.select(yes, no)),
        "select_int" => selection::<Int>(d, |bit, yes, no| bit.select_int(yes, no)),
    };
    [rearrangements!(Bit), logic]
}

pub fn all() -> Vec<Operation> {
    [
        on_reals().concat(),
        on_integers().concat(),
        on_bits().concat(),
    ]
    .concat()
}
