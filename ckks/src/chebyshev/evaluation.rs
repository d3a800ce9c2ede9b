//! Baby-step giant-step evaluation in the Chebyshev basis (after Bossuat, Mouchet,
//! Troncoso-Pastoriza and Hubaux).
//!
//! A polynomial is written as Σ qⱼ·Tₘ₍ⱼ₎ + r over falling powers of two m(j), until r is a linear
//! combination of baby steps that fits in the levels left. The products share one relinearisation.

use std::collections::BTreeMap;

use super::{Chebyshev, degree_of};
use crate::evaluator::require_levels;
use crate::{Engine, Evaluator, Result, Value};

/// What a polynomial can be evaluated on: slot-wise vectors, or a caller's own matrices.
pub trait Algebra {
    /// The things that are multiplied.
    type Element: Clone;

    /// The multiplications that `x` can still take.
    fn level(&self, x: &Self::Element) -> usize;
    /// `x` at a level no higher.
    fn lower(&self, x: &Self::Element, level: usize) -> Result<Self::Element>;
    /// x + y.
    fn add(&self, x: &Self::Element, y: &Self::Element) -> Result<Self::Element>;
    /// x + constant·1.
    fn add_constant(&self, x: &Self::Element, constant: f64) -> Result<Self::Element>;
    /// x·factor, at the same level.
    fn mul_integer(&self, x: &Self::Element, factor: i32) -> Result<Self::Element>;
    /// Σ x·factor, at a level below every term's.
    fn combination(&self, terms: &[(&Self::Element, f64)], level: usize) -> Result<Self::Element>;
    /// Σ x·y, one level below the lowest operand.
    fn dot(&self, pairs: &[(&Self::Element, &Self::Element)]) -> Result<Self::Element>;
}

impl<E: Engine> Algebra for Evaluator<E> {
    type Element = Value<E>;

    fn level(&self, x: &Value<E>) -> usize {
        x.level()
    }

    fn lower(&self, x: &Value<E>, level: usize) -> Result<Value<E>> {
        self.lower(x, level)
    }

    fn add(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.add(x, y)
    }

    fn add_constant(&self, x: &Value<E>, constant: f64) -> Result<Value<E>> {
        self.add_constant(x, constant)
    }

    fn mul_integer(&self, x: &Value<E>, factor: i32) -> Result<Value<E>> {
        self.mul_integer(x, factor)
    }

    fn combination(&self, terms: &[(&Value<E>, f64)], level: usize) -> Result<Value<E>> {
        self.combination(terms, level)
    }

    fn dot(&self, pairs: &[(&Value<E>, &Value<E>)]) -> Result<Value<E>> {
        self.dot(pairs)
    }
}

impl Chebyshev {
    /// The polynomial of `x`, exactly [`Self::depth`] levels lower. Outside the interval it grows
    /// quickly, and one slot that overflows spoils the whole ciphertext.
    pub fn evaluate<A: Algebra>(&self, algebra: &A, x: &A::Element) -> Result<A::Element> {
        Ok(Self::evaluate_each(&[self], algebra, x)?.remove(0))
    }

    /// Several polynomials of `x`. Neighbours on one interval share their powers.
    pub fn evaluate_each<A: Algebra>(
        polynomials: &[&Self],
        algebra: &A,
        x: &A::Element,
    ) -> Result<Vec<A::Element>> {
        let level = algebra.level(x);
        polynomials
            .iter()
            .try_for_each(|polynomial| require_levels(polynomial.depth(), level))?;
        let mut results = Vec::new();
        for group in polynomials.chunk_by(|a, b| (a.slope, a.offset) == (b.slope, b.offset)) {
            let Self { slope, offset, .. } = *group[0];
            let scaled = if slope == 1.0 {
                algebra.lower(x, level)?
            } else {
                algebra.combination(&[(x, slope)], level - 1)?
            };
            let terms: usize = group.iter().map(|polynomial| polynomial.degree() + 1).sum();
            let mut powers = Powers {
                algebra,
                top: algebra.level(&scaled),
                babies: (1 << (terms.ilog2() / 2)).max(2),
                known: BTreeMap::new(),
            };
            powers
                .known
                .insert((1, powers.top), algebra.add_constant(&scaled, offset)?);
            for polynomial in group {
                results
                    .push(powers.evaluate(&polynomial.coefficients, level - polynomial.depth())?);
            }
        }
        Ok(results)
    }
}

/// The Tₖ(t) computed so far.
struct Powers<'a, A: Algebra> {
    algebra: &'a A,
    /// The level of t.
    top: usize,
    /// Linear combinations take degrees below this.
    babies: usize,
    /// By degree and level.
    known: BTreeMap<(usize, usize), A::Element>,
}

impl<A: Algebra> Powers<'_, A> {
    fn highest_level(&self, degree: usize) -> usize {
        self.top - degree.next_power_of_two().ilog2() as usize
    }

    /// Makes T_degree known at `level`, and returns its key.
    fn ensure(&mut self, degree: usize, level: usize) -> Result<(usize, usize)> {
        if self.known.contains_key(&(degree, level)) {
            return Ok((degree, level));
        }
        let (algebra, highest) = (self.algebra, self.highest_level(degree));
        let power = if level < highest {
            let source = self.ensure(degree, highest)?;
            algebra.lower(&self.known[&source], level)?
        } else {
            // T(a + b) = 2·T(a)·T(b) − T(a − b).
            let a = degree.next_power_of_two() / 2;
            let factors = [
                self.ensure(a, level + 1)?,
                self.ensure(degree - a, level + 1)?,
            ];
            let product = algebra.dot(&[(&self.known[&factors[0]], &self.known[&factors[1]])])?;
            let doubled = algebra.mul_integer(&product, 2)?;
            match 2 * a - degree {
                0 => algebra.add_constant(&doubled, -1.0)?,
                difference => {
                    let difference = self.ensure(difference, level)?;
                    algebra.add(
                        &doubled,
                        &algebra.mul_integer(&self.known[&difference], -1)?,
                    )?
                }
            }
        };
        self.known.insert((degree, level), power);
        Ok((degree, level))
    }

    fn evaluate(&mut self, coefficients: &[f64], level: usize) -> Result<A::Element> {
        let mut rest = coefficients.to_vec();
        let (mut products, mut multiples) = (Vec::new(), Vec::new());
        loop {
            let degree = degree_of(&rest);
            rest.truncate(degree + 1);
            if degree < self.babies && self.highest_level(degree) > level {
                break;
            }
            // T(m + k) = 2·T(k)·T(m) − T(m − k).
            let giant = 1 << degree.ilog2();
            let mut quotient = rest.split_off(giant);
            for (k, c) in quotient.iter_mut().enumerate().skip(1) {
                rest[giant - k] -= *c;
                *c *= 2.0;
            }
            if let [constant] = quotient[..] {
                multiples.push((giant, constant));
            } else {
                products.push((
                    self.evaluate(&quotient, level + 1)?,
                    self.ensure(giant, level + 1)?,
                ));
            }
        }
        multiples.extend(
            rest.iter()
                .copied()
                .enumerate()
                .skip(1)
                .filter(|&(_, c)| c != 0.0),
        );
        if products.is_empty() && multiples.is_empty() {
            multiples.push((1, 0.0));
        }
        let multiples = multiples
            .into_iter()
            .map(|(k, c)| Ok((self.ensure(k, self.highest_level(k))?, c)));
        let multiples = multiples.collect::<Result<Vec<_>>>()?;

        let (algebra, known) = (self.algebra, &self.known);
        let pairs: Vec<_> = products
            .iter()
            .map(|(quotient, key)| (quotient, &known[key]))
            .collect();
        let terms: Vec<_> = multiples.iter().map(|(key, c)| (&known[key], *c)).collect();
        let sum = if pairs.is_empty() {
            algebra.combination(&terms, level)?
        } else if terms.is_empty() {
            algebra.dot(&pairs)?
        } else {
            algebra.add(&algebra.dot(&pairs)?, &algebra.combination(&terms, level)?)?
        };
        algebra.add_constant(&sum, rest[0])
    }
}
