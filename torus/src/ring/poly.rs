//! Polynomials in evaluation form, where products are element-wise.

use std::fmt;
use std::ops::{Add, Deref, Sub};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use zeroize::Zeroize;

use super::{Automorphism, Basis, Coefficients, Conversion, Prime, Ring, unzip};
use crate::backend::Row;

/// An element of Z_Q\[X\]/(X^N + 1), as its values at the roots of X^N + 1 modulo each prime.
/// It never changes, so a clone shares its memory.
#[derive(Clone)]
pub struct Poly {
    ring: Ring,
    basis: Basis,
    rows: Arc<Rows>,
}

struct Rows {
    rows: Vec<Row>,
    /// Set when one of several clones is wiped, so that the last to go clears the memory.
    secret: AtomicBool,
}

impl Rows {
    fn wipe(&mut self) {
        // The pool keeps a row reachable, so the compiler cannot drop this write.
        self.rows.iter_mut().for_each(|row| row.fill(0));
    }
}

impl Drop for Rows {
    fn drop(&mut self) {
        if *self.secret.get_mut() {
            self.wipe();
        }
    }
}

impl Deref for Rows {
    type Target = [Row];

    fn deref(&self) -> &[Row] {
        &self.rows
    }
}

impl Poly {
    pub(crate) fn from_rows(ring: &Ring, basis: &Basis, rows: Vec<Row>) -> Self {
        assert_eq!(rows.len(), basis.len());
        let (ring, basis) = (ring.clone(), basis.clone());
        let secret = AtomicBool::new(false);
        let rows = Arc::new(Rows { rows, secret });
        Self { ring, basis, rows }
    }

    /// Builds each row from its prime, in parallel.
    pub(crate) fn build(ring: &Ring, basis: &Basis, row: impl Fn(&Prime) -> Row + Sync) -> Self {
        Self::from_rows(ring, basis, ring.map_rows(basis.len(), |i| row(&basis[i])))
    }

    /// Turns each prime's row of several polynomials into the polynomials.
    pub(crate) fn transpose(
        ring: &Ring,
        basis: &Basis,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = Row>>,
    ) -> Vec<Self> {
        let parts = unzip(rows).into_iter();
        parts
            .map(|rows| Self::from_rows(ring, basis, rows))
            .collect()
    }

    /// An even number of polynomials, two by two.
    pub(crate) fn in_pairs(polys: Vec<Self>) -> Vec<[Self; 2]> {
        let mut polys = polys.into_iter();
        std::iter::from_fn(|| Some([polys.next()?, polys.next()?])).collect()
    }

    /// The polynomial with these N small coefficients. Takes the same time whatever they are.
    pub fn from_small(ring: &Ring, basis: &Basis, coefficients: &[i8]) -> Self {
        assert_eq!(coefficients.len(), ring.degree());
        Self::build(ring, basis, |prime| ring.small_row(prime, coefficients))
    }

    /// The ring that this belongs to.
    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    /// The modulus.
    pub fn basis(&self) -> &Basis {
        &self.basis
    }

    pub(crate) fn find_row(&self, prime: &Prime) -> Option<&[u64]> {
        self.basis.position(prime).map(|i| &*self.rows[i])
    }

    pub(crate) fn row(&self, prime: &Prime) -> &[u64] {
        (self.find_row(prime)).expect("an operand lacks a prime of the basis")
    }

    fn map(&self, fill: impl Fn(&Prime, &mut [u64], &[u64]) + Sync) -> Self {
        Self::build(&self.ring, &self.basis, |prime| {
            self.ring.row(|out| fill(prime, out, self.row(prime)))
        })
    }

    /// The inverse transform.
    pub fn to_coefficients(&self) -> Coefficients {
        let Self { ring, basis, rows } = self;
        let inverse = |i: usize| ring.row(|out| ring.path.inverse(&basis[i], out, &rows[i], 1));
        Coefficients::from_rows(ring, basis, ring.map_rows(basis.len(), inverse))
    }

    /// This polynomial modulo a divisor of Q.
    pub fn restrict(&self, basis: &Basis) -> Self {
        Self::build(&self.ring, basis, |prime| {
            self.ring.row(|out| out.copy_from_slice(self.row(prime)))
        })
    }

    /// The representative nearest to zero, modulo any other Q.
    pub fn lift(&self, to: &Basis) -> Self {
        let Self { ring, basis, .. } = self;
        let prepare = |prime| Conversion::prepare(ring, basis, prime, &[(self.row(prime), 1)]);
        let conversion = Conversion::new(ring, basis, basis.iter().map(prepare).collect());
        Self::build(ring, to, |prime| {
            let mut row = conversion.convert([(prime, 1)].into_iter()).remove(0);
            ring.path.forward(prime, &mut row);
            row
        })
    }

    /// self·factor + addend, modulo this polynomial's Q, which must divide the others'.
    pub fn mul_add(&self, factor: &Self, addend: &Self) -> Self {
        let path = self.ring.path;
        self.map(|prime, out, row| {
            path.mul_add(prime, out, [row, factor.row(prime), addend.row(prime)]);
        })
    }

    /// self·factor, modulo this polynomial's Q, which must divide the other's.
    pub fn mul(&self, factor: &Self) -> Self {
        let (path, zero) = (self.ring.path, self.ring.row(|row| row.fill(0)));
        self.map(|prime, out, row| path.mul_add(prime, out, [row, factor.row(prime), &zero]))
    }

    /// The product with the integer nearest to a finite `factor`.
    pub fn mul_integer(&self, factor: f64) -> Self {
        Self::build(&self.ring, &self.basis, |prime| {
            (self.ring).weighted_sum(prime, &[(self.row(prime), prime.reduce_real(factor))])
        })
    }

    /// The sum with the integer nearest to a finite `constant`.
    pub fn add_integer(&self, constant: f64) -> Self {
        self.map(|prime, out, row| {
            let constant = (self.ring).row(|row| row.fill(prime.reduce_real(constant)));
            self.ring.path.add(prime, out, [row, &constant], false);
        })
    }

    /// The product with X^(N/2), a square root of −1.
    pub fn mul_imaginary_unit(&self) -> Self {
        self.map(|prime, out, row| {
            let unit = self.ring.row(|unit| {
                let (low, high) = unit.split_at_mut(row.len() / 2);
                low.fill(prime.imaginary_unit());
                high.fill(prime.neg(prime.imaginary_unit()));
            });
            let zero = self.ring.row(|row| row.fill(0));
            self.ring.path.mul_add(prime, out, [row, &unit, &zero]);
        })
    }

    /// p(X^g).
    pub fn apply(&self, automorphism: &Automorphism) -> Self {
        self.map(|_, out, row| self.ring.path.permute(out, row, automorphism))
    }

    /// p(X^(M/N)) in a ring of degree M ≥ N. The primes must suit that ring.
    pub fn embed(&self, larger: &Ring) -> Self {
        let copies = larger.degree() / self.ring.degree();
        Self::build(larger, &self.basis, |prime| {
            assert!(prime.log_degree() >= larger.log_degree());
            larger.row(|out| {
                let runs = out.chunks_exact_mut(copies).zip(self.row(prime));
                runs.for_each(|(run, &value)| run.fill(value));
            })
        })
    }

    /// Σ x·(b, a) over at least one term (x, b, a), modulo the first x's Q.
    pub fn pair_products(terms: &[[&Self; 3]]) -> [Self; 2] {
        let Self { ring, basis, .. } = terms[0][0];
        let rows = ring.map_rows(basis.len(), |i| {
            ring.rows::<2>(|outs| {
                ring.path
                    .pair_products(&basis[i], outs, &rows_of(terms, &basis[i]))
            })
        });
        (Self::transpose(ring, basis, rows).try_into()).expect("a polynomial for each output")
    }

    /// Σ (b + a·S)(d + c·S) over at least one term (b, a, d, c), as the coefficients of 1, S and S².
    pub fn tensor_products(terms: &[[&Self; 4]]) -> [Self; 3] {
        let Self { ring, basis, .. } = terms[0][0];
        let rows = ring.map_rows(basis.len(), |i| {
            ring.rows(|outs| {
                ring.path
                    .tensor_products(&basis[i], outs, &rows_of(terms, &basis[i]))
            })
        });
        (Self::transpose(ring, basis, rows).try_into()).expect("a polynomial for each output")
    }

    fn add_or_subtract(&self, other: &Self, subtract: bool) -> Self {
        let path = self.ring.path;
        self.map(|prime, out, row| path.add(prime, out, [row, other.row(prime)], subtract))
    }
}

fn rows_of<'a, const PARTS: usize>(
    terms: &[[&'a Poly; PARTS]],
    prime: &Prime,
) -> Vec<[&'a [u64]; PARTS]> {
    (terms.iter())
        .map(|term| term.map(|poly| poly.row(prime)))
        .collect()
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        self.add_or_subtract(other, false)
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        self.add_or_subtract(other, true)
    }
}

impl PartialEq for Poly {
    fn eq(&self, other: &Self) -> bool {
        self.basis == other.basis
            && self
                .rows
                .iter()
                .zip(other.rows.iter())
                .all(|(a, b)| **a == **b)
    }
}

impl Zeroize for Poly {
    fn zeroize(&mut self) {
        match Arc::get_mut(&mut self.rows) {
            Some(rows) => rows.wipe(),
            None => self.rows.secret.store(true, Ordering::Relaxed),
        }
    }
}

/// Prints no residues: a polynomial may be a secret.
impl fmt::Debug for Poly {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Poly({:?}, {:?})", self.ring, self.basis)
    }
}
