//! A circuit being drawn, with the oracle's result beside each of its vectors.

use chimera_he::{Circuit, Inputs, Route};

use super::dice::{Dice, nearest};
use super::oracle::{Span, each, points};
use super::vector::{Kind, Shape, Vector, Wire};

/// The product of two operands of this size is still a legal integer.
const LARGEST_OPERAND: f64 = (1 << 22) as f64;
/// What the oracle's own doubles may be off by, relative to the size of a range.
pub const ORACLE_ROUNDING: f64 = 4096.0 * f64::EPSILON;

pub type Value<T> = (T, Vec<Span>);

pub struct Entry {
    pub wire: Wire,
    pub exact: Vec<Span>,
    /// Whether no step reads it.
    pub is_leaf: bool,
    /// Whether it is kept from later steps.
    pub is_final: bool,
}

pub struct Draft {
    pub dice: Dice,
    pub circuit: Circuit,
    pub inputs: Inputs,
    pub entries: Vec<Entry>,
    /// A line for each step, to show with a failure.
    pub recipe: Vec<String>,
    /// The pin for the next non-linear step.
    pub route: Option<Route>,
    /// Whether results may cross between schemes.
    pub has_hub: bool,
    /// The length that most inputs have.
    len: usize,
}

impl Draft {
    pub fn new(mut dice: Dice, has_hub: bool, longest: usize) -> Self {
        let len = (dice.length() - 1) % longest + 1;
        Self {
            dice,
            circuit: Circuit::new(),
            inputs: Inputs::new(),
            entries: Vec::new(),
            recipe: Vec::new(),
            route: None,
            has_hub,
            len,
        }
    }

    /// Records the result of a step, and checks the range that the library gives it.
    pub fn push<T: Vector>(&mut self, x: T, exact: Vec<Span>) {
        let Shape { len, range } = x.shape();
        let (id, Span { low, high }) = (self.entries.len(), range);
        self.recipe
            .push(format!("-> v{id}: {len} {:?} in {low}..={high};", T::KIND));
        let slack = range.size().max(1.0) * ORACLE_ROUNDING;
        let fits = |x: &Span| x.low <= high + slack && x.high >= low - slack;
        assert!(
            len == exact.len() && exact.iter().all(fits),
            "the oracle disagrees with the last length or range of {}",
            self.recipe.join(" ")
        );
        self.entries.push(Entry {
            wire: x.wire(),
            // Doubt must not widen a span beyond the domain of a later function.
            exact: each(&exact, |x| x.monotone(|x| x.clamp(low, high))),
            is_leaf: true,
            is_final: false,
        });
    }

    /// The same for a non-linear step, which takes the pin.
    pub fn push_routed<T: Vector>(&mut self, x: T, exact: Vec<Span>) {
        match self.route.take() {
            Some(route) => {
                self.recipe.push(format!("via {route}"));
                self.push(x.pinned(route), exact);
            }
            None => self.push(x, exact),
        }
    }

    fn read<T: Vector>(&mut self, id: usize) -> Value<T> {
        self.recipe.push(format!("v{id}"));
        let entry = &mut self.entries[id];
        entry.is_leaf = false;
        (
            T::of(&entry.wire).expect("it has this type"),
            entry.exact.clone(),
        )
    }

    /// The result of the latest step.
    pub fn latest<T: Vector>(&mut self) -> Value<T> {
        self.read(self.entries.len() - 1)
    }

    fn input<T: Vector>(&mut self, range: Span, values: &[f64]) -> Value<T> {
        let name = format!("v{}", self.entries.len());
        let wire = Wire::input(
            &self.circuit,
            &mut self.inputs,
            &name,
            T::KIND,
            range,
            values,
        );
        self.recipe.push("(input".into());
        self.push(T::of(&wire).expect("it has this type"), points(values));
        self.recipe.push(")".into());
        self.latest()
    }

    /// An earlier vector that suits, most often the latest.
    fn earlier<T: Vector>(&mut self, suits: impl Fn(Shape) -> bool) -> Option<Value<T>> {
        let is_fit = |&id: &usize| {
            let (entry, shape) = (&self.entries[id], self.entries[id].wire.shape());
            let is_operand = shape.range.width() > 0.0 && shape.range.size() <= LARGEST_OPERAND;
            T::of(&entry.wire).is_some() && !entry.is_final && is_operand && suits(shape)
        };
        let ids = Vec::from_iter((0..self.entries.len()).filter(is_fit));
        let (latest, any) = (*ids.last()?, self.dice.one_of(&ids));
        let id = self.dice.one_of(&[latest, latest, any]);
        Some(self.read(id))
    }

    /// A shape that suits, of the given length if there is one.
    fn shape(&mut self, kind: Kind, mut len: usize, suits: impl Fn(Shape) -> bool) -> Shape {
        for attempt in 0.. {
            let range = self.dice.range(kind);
            if range.size() <= LARGEST_OPERAND && suits(Shape { len, range }) {
                return Shape { len, range };
            } else if attempt > 100 {
                len = self.dice.length();
            }
        }
        unreachable!()
    }

    /// A first operand: an earlier vector that suits, or else a new input.
    pub fn pick<T: Vector>(&mut self, suits: impl Fn(Shape) -> bool) -> Value<T> {
        self.earlier(&suits).unwrap_or_else(|| {
            let Shape { len, range } = self.shape(T::KIND, self.len, suits);
            let values = self.dice.values(T::KIND, range, len);
            self.input(range, &values)
        })
    }

    /// Another operand of exactly this length: an earlier vector, a new input or a public vector.
    pub fn operand<T: Vector>(&mut self, len: usize, suits: impl Fn(Span) -> bool) -> Value<T> {
        let suits = |shape: Shape| shape.len == len && suits(shape.range);
        if self.dice.chance(0.4)
            && let Some(value) = self.earlier(suits)
        {
            return value;
        }
        let range = self.shape(T::KIND, len, suits).range;
        let values = self.dice.values(T::KIND, range, len);
        if self.dice.chance(0.7) {
            return self.input(range, &values);
        }
        self.recipe
            .push(format!("({len} public in {}..={})", range.low, range.high));
        let wire = Wire::public(&self.circuit, T::KIND, &values);
        (T::of(&wire).expect("it has this type"), points(&values))
    }

    /// The same for an elementwise step, where a length of 1 will also do.
    pub fn partner<T: Vector>(&mut self, len: usize, suits: impl Fn(Span) -> bool) -> Value<T> {
        let other = if len == 1 { self.len.min(8) } else { 1 };
        let len = if self.dice.chance(0.15) { other } else { len };
        self.operand(len, suits)
    }

    /// What to compare with. Often a new input, of which many elements tie or are just `gap` away.
    pub fn rival<T: Vector>(&mut self, (x, exact): &Value<T>, gap: f64) -> Value<T> {
        let Shape { len, range } = x.shape();
        let is_alike =
            |shape: Shape| shape.len == len && (shape.range - range).size() <= 2.0 * range.width();
        if self.dice.chance(0.3)
            && let Some(value) = self.earlier(is_alike)
        {
            return value;
        }
        let near = |x: &Span| {
            let (any, step) = (self.dice.value(T::KIND, range), gap * 1.001);
            let value = self
                .dice
                .one_of(&[x.low, x.low + step, x.low - step, any, any]);
            nearest(T::KIND, range, value)
        };
        let values = Vec::from_iter(exact.iter().map(near));
        self.input(range, &values)
    }

    /// A public operand.
    pub fn number(&mut self, kind: Kind) -> f64 {
        let number = self.dice.number(kind);
        self.noted(number)
    }

    /// A public operand in the range of x, and often one of its elements.
    pub fn threshold<T: Vector>(&mut self, (x, exact): &Value<T>) -> f64 {
        let (element, any) = (
            self.dice.one_of(exact).low,
            self.dice.value(T::KIND, x.shape().range),
        );
        let number = self.dice.one_of(&[element, any]);
        self.noted(number)
    }

    /// Puts a parameter of a step in the recipe.
    pub fn noted<T: std::fmt::Debug>(&mut self, parameter: T) -> T {
        self.recipe.push(format!("{parameter:?}"));
        parameter
    }
}
