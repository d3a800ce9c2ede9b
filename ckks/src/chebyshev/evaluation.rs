//! A Chebyshev series on encrypted values.

use num_complex::Complex64;

use super::Chebyshev;
use crate::evaluator::require_levels;
use crate::polynomial::{Family, Powers};
use crate::{Algebra, Result};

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
        for polynomial in polynomials {
            require_levels(polynomial.depth(), level)?;
            if polynomial.degree() > 1 {
                algebra.require_products(level - usize::from(polynomial.slope != 1.0))?;
            }
        }
        let mut results = Vec::new();
        for group in polynomials.chunk_by(|a, b| (a.slope, a.offset) == (b.slope, b.offset)) {
            let Self { slope, offset, .. } = *group[0];
            let scaled = if slope == 1.0 {
                algebra.lower(x, level)?
            } else {
                algebra.sum(&[], &[(x, slope)], level - 1)?
            };
            let t = if offset == 0.0 {
                scaled
            } else {
                algebra.add_constant(&scaled, offset)?
            };
            let terms = group.iter().map(|polynomial| polynomial.degree() + 1).sum();
            let mut powers = Powers::new(algebra, Family::Chebyshev, t, terms);
            for polynomial in group {
                let coefficients: Vec<_> = polynomial
                    .coefficients
                    .iter()
                    .map(Complex64::from)
                    .collect();
                results.push(powers.evaluate(&coefficients, level - polynomial.depth())?);
            }
        }
        Ok(results)
    }
}
