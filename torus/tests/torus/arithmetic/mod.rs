//! The conformance suite: every instruction set of this CPU is held to the big-integer oracle.

mod coefficients;
mod modulus_switch;
mod polynomials;

use chimera_torus::ring::{Basis, Poly, Prime, Ring};
use chimera_torus::{CpuPath, Sampler};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, Zero};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::oracle::{self, centre};
use crate::support::{primes, sampler};

/// No path keeps more products than this unreduced.
const MOST_TERMS: usize = 32;

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::default()
    }
}

fn rings(log_degree: u32) -> Vec<Ring> {
    let ring = |path| Ring::on(path, log_degree).unwrap();
    CpuPath::available().into_iter().map(ring).collect()
}

/// The two largest primes, the smallest, and a middling one.
fn mixed_basis(log_degree: u32) -> Basis {
    let others = primes(log_degree, &[49.0, 49.0, 33.0]);
    let mut candidates = (1..).step_by(2 << log_degree);
    let smallest = candidates.find_map(|value| Prime::new(value, log_degree).ok());
    Basis::from_iter([&others[0], &smallest.unwrap(), &others[1], &others[2]])
}

/// How the integers of an operand are drawn.
#[derive(Clone, Copy, Debug)]
enum Fill {
    Uniform,
    /// Every residue is q − 1.
    Largest,
    /// Residues are 0, 1, q − 1 and either side of q/2.
    Extremes,
}

#[derive(Clone, Copy, Debug)]
struct Operand(Fill, u8);

impl Operand {
    fn values(self, count: usize, basis: &Basis) -> Vec<BigInt> {
        let (modulus, mut sampler) = (oracle::modulus(basis), sampler(self.1));
        let half: BigInt = &modulus >> 1;
        let extremes = [0.into(), 1.into(), (-1).into(), half.clone(), -half];
        let draw = |sampler: &mut Sampler| match self.0 {
            Fill::Uniform => {
                let words = sampler.torus(basis.len() + 1).into_iter();
                centre(
                    &words.fold(BigInt::zero(), |sum, w| (sum << 64) + w),
                    &modulus,
                )
            }
            Fill::Largest => (-1).into(),
            Fill::Extremes => extremes[sampler.bytes::<1>()[0] as usize % extremes.len()].clone(),
        };
        (0..count).map(|_| draw(&mut sampler)).collect()
    }

    /// The values as the constant coefficient alone, which puts that residue in every evaluation.
    fn constant(self, count: usize, basis: &Basis) -> Vec<BigInt> {
        let mut values = self.values(1, basis);
        values.resize(count, BigInt::zero());
        values
    }
}

fn operand() -> impl Strategy<Value = Operand> {
    let fills = vec![Fill::Uniform, Fill::Largest, Fill::Extremes];
    (select(fills), any::<u8>()).prop_map(|(fill, seed)| Operand(fill, seed))
}

/// Reals of either sign, from fractions to 2^`most_bits`.
fn real(most_bits: f64) -> impl Strategy<Value = f64> {
    (-1.0..1.0, -2.0..most_bits).prop_map(|(unit, bits): (f64, f64)| unit * bits.exp2())
}

fn nearest(value: f64) -> BigInt {
    BigInt::from_f64(value.round()).unwrap()
}

fn sum(x: &[BigInt], y: &[BigInt]) -> Vec<BigInt> {
    x.iter().zip(y).map(|(x, y)| x + y).collect()
}

fn times(x: &[BigInt], factor: &BigInt) -> Vec<BigInt> {
    x.iter().map(|x| x * factor).collect()
}

/// Both the coefficients and the evaluations must be the reduced residues of `exact`.
#[track_caller]
fn assert_is(poly: &Poly, exact: &[BigInt]) {
    let (ring, found) = (poly.ring(), poly.to_coefficients());
    assert_eq!(exact.len(), ring.degree());
    for (row, prime) in poly.basis().iter().enumerate() {
        let wrong = (found.residues(row).iter().zip(exact))
            .position(|(&found, exact)| found != oracle::residue(exact, prime.value()));
        assert_eq!(
            wrong, None,
            "first wrong coefficient in {ring:?} modulo {prime:?}"
        );
    }
    assert!(
        found.into_poly() == *poly,
        "unreduced evaluations in {ring:?}"
    );
}
