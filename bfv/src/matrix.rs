//! Public matrices on the slots, modulo t or t².

use std::ops::{Add, Mul, Neg};

use chimera_torus::linear::{Diagonals, Periodic, Schedule};
use chimera_torus::ring::{Basis, Modulus, Poly, Ring};
use rayon::prelude::*;

use crate::Result;
use crate::encoder::Encoder;
use crate::plaintext::{self, Cache};

/// The two slots of a column. They act as a complex number and its conjugate do in CKKS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Column {
    pub rows: [u64; 2],
    pub modulus: Modulus,
}

impl Column {
    fn zip(self, other: Self, operation: impl Fn(Modulus, u64, u64) -> u64) -> Self {
        let rows = [0, 1].map(|row| operation(self.modulus, self.rows[row], other.rows[row]));
        Self { rows, ..self }
    }
}

impl Add for Column {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, Modulus::add)
    }
}

impl Mul for Column {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.zip(other, Modulus::mul)
    }
}

impl Neg for Column {
    type Output = Self;

    fn neg(self) -> Self {
        self.zip(self, |modulus, x, _| modulus.sub(0, x))
    }
}

/// A matrix for each row, prepared for double-hoisted baby and giant steps.
#[derive(Debug)]
pub struct Matrix {
    pub(crate) schedule: Schedule<Column>,
    modulus: Modulus,
    /// Each diagonal's coefficients, in the subring of its own period.
    diagonals: Vec<Vec<u64>>,
    gain: f64,
    encoded: Cache<Vec<Poly>>,
}

impl Matrix {
    /// There must be a diagonal.
    pub(crate) fn new(ring: &Ring, encoder: &Encoder, matrix: Diagonals<Column>) -> Self {
        let schedule = Schedule::new(matrix, ring.degree() / 2);
        let encode = |diagonal: &Periodic<Column>| {
            let row = |row| (0..diagonal.period()).map(move |j| diagonal.at(j).rows[row]);
            let coefficients = encoder.to_coefficients(&row(0).chain(row(1)).collect::<Vec<_>>());
            (encoder.norm(&coefficients), coefficients)
        };
        let diagonals: Vec<_> = schedule.diagonals().collect();
        let (norms, diagonals): (Vec<f64>, _) = diagonals.into_par_iter().map(encode).unzip();
        Self {
            schedule,
            modulus: encoder.modulus(),
            diagonals,
            gain: norms.iter().sum(),
            encoded: Cache::default(),
        }
    }

    /// The most that this enlarges noise.
    pub(crate) fn gain(&self) -> f64 {
        self.gain
    }

    pub(crate) fn giant_steps(&self) -> usize {
        let giants = self.schedule.giants();
        giants.filter(|giant| giant.rotation != 0).count()
    }

    /// The diagonals in the order of the steps, in the smallest subring that holds them all.
    pub(crate) fn polys(&self, ring: &Ring, basis: &Basis) -> Result<Vec<Poly>> {
        self.encoded.at(basis, || {
            let period = self.schedule.period(ring.degree() / 2);
            let ring = Ring::on(ring.path(), period.ilog2() + 1)?;
            let encode = |k: &Vec<u64>| plaintext::integers(&ring, basis, k, self.modulus);
            self.diagonals.par_iter().map(encode).collect()
        })
    }
}
