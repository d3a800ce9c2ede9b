//! Ring arithmetic on big integers, which shares no code with the crate.

use chimera_torus::ring::{Basis, Coefficients, Poly, Ring};
use num_bigint::BigInt;
use num_traits::{Euclid, FromPrimitive, ToPrimitive, Zero};

pub fn modulus(basis: &Basis) -> BigInt {
    basis.iter().map(|q| BigInt::from(q.value())).product()
}

/// The representative nearest to zero.
pub fn centre(value: &BigInt, modulus: &BigInt) -> BigInt {
    let value = value.rem_euclid(modulus);
    if &value << 1 > *modulus {
        value - modulus
    } else {
        value
    }
}

pub fn residue(value: &BigInt, prime: u64) -> u64 {
    value.rem_euclid(&prime.into()).to_u64().unwrap()
}

pub fn coefficients(ring: &Ring, basis: &Basis, values: &[BigInt]) -> Coefficients {
    Coefficients::from_fn(ring, basis, |prime, i| residue(&values[i], prime.value()))
}

pub fn poly(ring: &Ring, basis: &Basis, values: &[BigInt]) -> Poly {
    coefficients(ring, basis, values).into_poly()
}

/// The centred coefficients, by the Chinese remainder theorem.
pub fn integers(poly: &Poly) -> Vec<BigInt> {
    let (coefficients, modulus) = (poly.to_coefficients(), modulus(poly.basis()));
    let mut sums = vec![BigInt::zero(); poly.ring().degree()];
    for (row, prime) in poly.basis().iter().enumerate() {
        let cofactor = &modulus / prime.value();
        let unit = cofactor.modinv(&prime.value().into()).unwrap() * cofactor;
        for (sum, &residue) in sums.iter_mut().zip(coefficients.residues(row)) {
            assert!(residue < prime.value(), "{residue} is not reduced");
            *sum += &unit * residue;
        }
    }
    sums.iter().map(|sum| centre(sum, &modulus)).collect()
}

/// Adds `value`·X^`power` modulo X^N + 1.
fn add_monomial(sum: &mut [BigInt], power: usize, value: BigInt) {
    let degree = sum.len();
    if (power / degree).is_multiple_of(2) {
        sum[power % degree] += value;
    } else {
        sum[power % degree] -= value;
    }
}

/// The schoolbook product modulo X^N + 1, which is quick when `x` is sparse.
pub fn product(x: &[BigInt], y: &[BigInt]) -> Vec<BigInt> {
    let mut sum = vec![BigInt::zero(); x.len()];
    for (i, x) in x.iter().enumerate().filter(|(_, x)| !x.is_zero()) {
        for (j, y) in y.iter().enumerate() {
            add_monomial(&mut sum, i + j, x * y);
        }
    }
    sum
}

/// p(X^`power`) modulo X^`degree` + 1.
pub fn substitute(values: &[BigInt], power: usize, degree: usize) -> Vec<BigInt> {
    let mut sum = vec![BigInt::zero(); degree];
    for (i, value) in values.iter().enumerate() {
        add_monomial(&mut sum, i * power, value.clone());
    }
    sum
}

/// Points on the torus, over one denominator.
pub struct Points {
    pub numerators: Vec<BigInt>,
    pub denominator: BigInt,
}

impl Points {
    pub fn of(poly: &Poly) -> Self {
        Self {
            numerators: integers(poly),
            denominator: modulus(poly.basis()),
        }
    }

    /// From units of 2^-64.
    pub fn of_words(words: impl IntoIterator<Item = u64>) -> Self {
        Self {
            numerators: words.into_iter().map(BigInt::from).collect(),
            denominator: BigInt::from(1) << 64,
        }
    }

    pub fn map(&self, map: impl FnOnce(&[BigInt]) -> Vec<BigInt>) -> Self {
        Self {
            numerators: map(&self.numerators),
            denominator: self.denominator.clone(),
        }
    }

    pub fn step_by(&self, stride: usize) -> Self {
        self.map(|all| all.iter().step_by(stride).cloned().collect())
    }

    pub fn times(&self, factor: f64) -> Self {
        let factor = BigInt::from_f64(factor.round()).unwrap();
        self.map(|all| all.iter().map(|value| value * &factor).collect())
    }

    pub fn plus(&self, other: &Self) -> Self {
        let pairs = self.numerators.iter().zip(&other.numerators);
        let sums = pairs.map(|(x, y)| x * &other.denominator + y * &self.denominator);
        Self {
            numerators: sums.collect(),
            denominator: &self.denominator * &other.denominator,
        }
    }

    /// How far each point lies from the exact one, in steps of this grid.
    pub fn errors_from(&self, exact: &Self) -> Vec<f64> {
        assert_eq!(self.numerators.len(), exact.numerators.len());
        let common = &self.denominator * &exact.denominator;
        let step = exact.denominator.to_f64().unwrap();
        let error = |(own, other)| {
            let gap = own * &exact.denominator - other * &self.denominator;
            centre(&gap, &common).to_f64().unwrap() / step
        };
        let pairs = self.numerators.iter().zip(&exact.numerators);
        pairs.map(error).collect()
    }
}
