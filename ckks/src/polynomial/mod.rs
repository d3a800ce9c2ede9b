//! Baby-step giant-step evaluation of polynomials at optimal depth (after Bossuat, Mouchet,
//! Troncoso-Pastoriza and Hubaux).
//!
//! A polynomial is written as Σ qⱼ·Pₘ₍ⱼ₎ + r over falling powers of two m(j), until r is a linear
//! combination of baby steps that fits in the levels left. The whole sum takes one key switch.

mod algebra;

use std::collections::BTreeMap;

use num_complex::Complex64;

pub use algebra::Algebra;
pub(crate) use algebra::Batch;

use crate::Result;

/// The levels that a polynomial of this degree takes.
pub(crate) fn depth(degree: usize) -> usize {
    degree.max(1).ilog2() as usize + 1
}

/// The basis P₀, P₁, ….
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    /// Tₖ(x), for x in [−1, 1].
    Chebyshev,
    /// xᵏ, for x on the unit circle.
    Monomial,
}

/// A degree, a level, and whether the value is multiplied by i.
type Name = (usize, usize, bool);

/// The Pₖ(x) computed so far, which any number of polynomials can share.
pub(crate) struct Powers<'a, A: Algebra> {
    algebra: &'a A,
    family: Family,
    /// The level of x.
    top: usize,
    /// Linear combinations take degrees below this.
    babies: usize,
    known: BTreeMap<Name, A::Element>,
}

impl<'a, A: Algebra> Powers<'a, A> {
    /// For polynomials with so many `coefficients` in all.
    pub fn new(algebra: &'a A, family: Family, x: A::Element, coefficients: usize) -> Self {
        let top = algebra.level(&x);
        Self {
            algebra,
            family,
            top,
            babies: (1 << (coefficients.ilog2() / 2)).max(2),
            known: BTreeMap::from([((1, top, false), x)]),
        }
    }

    fn highest_level(&self, degree: usize) -> usize {
        self.top - degree.next_power_of_two().ilog2() as usize
    }

    /// Makes P_degree known at `level`.
    fn ensure(&mut self, degree: usize, level: usize) -> Result<Name> {
        let name = (degree, level, false);
        if self.known.contains_key(&name) {
            return Ok(name);
        }
        let (algebra, highest) = (self.algebra, self.highest_level(degree));
        let power = if level < highest {
            let source = self.ensure(degree, highest)?;
            algebra.lower(&self.known[&source], level)?
        } else {
            let a = degree.next_power_of_two() / 2;
            let factors = [
                self.ensure(a, level + 1)?,
                self.ensure(degree - a, level + 1)?,
            ];
            let difference = 2 * a - degree;
            let subtracted = (self.family == Family::Chebyshev && difference > 0)
                .then(|| self.ensure(difference, self.highest_level(difference)))
                .transpose()?;
            let [x, y] = factors.map(|name| &self.known[&name]);
            match self.family {
                Family::Monomial => algebra.sum(&[(x, y)], &[], level)?,
                // T(a + b) = 2·T(a)·T(b) − T(a − b). Doubling first does not double the rounding.
                Family::Chebyshev => {
                    let pair = (&algebra.mul_integer(x, 2)?, y);
                    match subtracted {
                        Some(name) => algebra.sum(&[pair], &[(&self.known[&name], -1.0)], level)?,
                        None => algebra.add_constant(&algebra.sum(&[pair], &[], level)?, -1.0)?,
                    }
                }
            }
        };
        self.known.insert(name, power);
        Ok(name)
    }

    /// The real multiples of known values that add up to c·P_degree.
    fn multiples(&mut self, degree: usize, c: Complex64) -> Result<Vec<(Name, f64)>> {
        if c == Complex64::ZERO {
            return Ok(Vec::new());
        }
        let real = self.ensure(degree, self.highest_level(degree))?;
        let imaginary = (real.0, real.1, true);
        if c.im != 0.0 && !self.known.contains_key(&imaginary) {
            (self.known).insert(imaginary, self.algebra.mul_i(&self.known[&real])?);
        }
        let parts = [(real, c.re), (imaginary, c.im)];
        Ok(parts.into_iter().filter(|part| part.1 != 0.0).collect())
    }

    /// Σ cₖ·Pₖ(x) at `level`, which must be at least the polynomial's depth below x.
    pub fn evaluate(&mut self, coefficients: &[Complex64], level: usize) -> Result<A::Element> {
        let mut rest = coefficients.to_vec();
        let (mut products, mut multiples) = (Vec::new(), Vec::new());
        loop {
            let degree = rest
                .iter()
                .rposition(|&c| c != Complex64::ZERO)
                .unwrap_or(0);
            rest.truncate(degree + 1);
            if degree < self.babies && self.highest_level(degree) > level {
                break;
            }
            let giant = 1 << degree.ilog2();
            let mut quotient = rest.split_off(giant);
            if self.family == Family::Chebyshev {
                // T(m + k) = 2·T(k)·T(m) − T(m − k).
                for (k, c) in quotient.iter_mut().enumerate().skip(1) {
                    rest[giant - k] -= *c;
                    *c *= 2.0;
                }
            }
            if let [constant] = quotient[..] {
                multiples.extend(self.multiples(giant, constant)?);
            } else {
                products.push((
                    self.evaluate(&quotient, level + 1)?,
                    self.ensure(giant, level + 1)?,
                ));
            }
        }
        for (degree, &c) in rest.iter().enumerate().skip(1) {
            multiples.extend(self.multiples(degree, c)?);
        }
        if products.is_empty() && multiples.is_empty() {
            multiples.push(((1, self.top, false), 0.0));
        }

        let (algebra, known) = (self.algebra, &self.known);
        let pairs: Vec<_> = products
            .iter()
            .map(|(quotient, name)| (quotient, &known[name]))
            .collect();
        let terms: Vec<_> = multiples
            .iter()
            .map(|(name, c)| (&known[name], *c))
            .collect();
        let (mut sum, constant) = (algebra.sum(&pairs, &terms, level)?, rest[0]);
        if constant.im != 0.0 {
            // s + i·c = −i·(i·s − c).
            let turned = algebra.add_constant(&algebra.mul_i(&sum)?, -constant.im)?;
            sum = algebra.mul_integer(&algebra.mul_i(&turned)?, -1)?;
        }
        if constant.re != 0.0 {
            sum = algebra.add_constant(&sum, constant.re)?;
        }
        Ok(sum)
    }
}
