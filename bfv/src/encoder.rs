//! Between a plaintext's coefficients and its slots, modulo t or t².
//!
//! With ζ a primitive 2n-th root of unity, slot j < n/2 is m(ζ^(5^j)), and slot n/2 + j is
//! m(ζ^(−5^j)). Every function also takes a polynomial of a smaller subring.

use std::f64::consts::PI;

use chimera_torus::ring::{Modulus, powers_of_five};
use num_complex::Complex64;

use crate::Result;

#[derive(Debug)]
pub(crate) struct Encoder {
    modulus: Modulus,
    /// How many residues have an inverse.
    units: u64,
    /// ζ^k for each k < 2n.
    roots: Vec<u64>,
    /// exp(πi·k/n) for each k < n.
    complex_roots: Vec<Complex64>,
}

impl Encoder {
    /// For `slots` slots modulo `prime`^`power`. The prime must be 1 modulo twice the slots.
    pub fn new(prime: u64, power: u32, slots: usize) -> Result<Self> {
        let (field, modulus) = (Modulus::new(prime)?, Modulus::new(prime.pow(power))?);
        let lift = modulus.value() / prime;
        // Roots modulo t² reduce to those modulo t, and so do the slots.
        let root = field.pow(field.least_non_residue(), prime / (2 * slots as u64));
        let root = modulus.pow(root, lift);
        let roots = std::iter::successors(Some(1), |&power| Some(modulus.mul(power, root)));
        let complex_root = |k| Complex64::cis(PI * k as f64 / slots as f64);
        Ok(Self {
            modulus,
            units: modulus.value() - lift,
            roots: roots.take(2 * slots).collect(),
            complex_roots: (0..slots).map(complex_root).collect(),
        })
    }

    pub fn modulus(&self) -> Modulus {
        self.modulus
    }

    pub fn slots(&self) -> usize {
        self.complex_roots.len()
    }

    /// The inverse of a unit.
    pub fn invert(&self, x: u64) -> u64 {
        self.modulus.pow(x, self.units - 1)
    }

    /// What stands for exp(2πi·`power`/`order`), for an order that divides 2n.
    pub fn root(&self, power: usize, order: usize) -> u64 {
        self.roots[power % order * (self.roots.len() / order)]
    }

    pub fn to_slots(&self, coefficients: &[u64]) -> Vec<u64> {
        let (t, mut values) = (self.modulus, coefficients.to_vec());
        self.transform(&mut values, false, |u, v, k| {
            let v = t.mul(v, self.roots[k]);
            (t.add(u, v), t.sub(u, v))
        });
        positions(values.len()).map(|i| values[i]).collect()
    }

    pub fn to_coefficients(&self, slots: &[u64]) -> Vec<u64> {
        let (t, mut values) = (self.modulus, vec![0; slots.len()]);
        let scale = self.invert(slots.len() as u64);
        (positions(slots.len()).zip(slots)).for_each(|(i, &slot)| values[i] = t.mul(slot, scale));
        self.transform(&mut values, true, |u, v, k| {
            let inverse_root = self.roots[self.roots.len() - k];
            (t.add(u, v), t.mul(t.sub(u, v), inverse_root))
        });
        values
    }

    /// The polynomial's largest size at a complex root, which is the most that a product with it
    /// can enlarge noise.
    pub fn norm(&self, coefficients: &[u64]) -> f64 {
        let lift = |&c: &u64| Complex64::from(self.modulus.centred(c) as f64);
        let mut values: Vec<_> = coefficients.iter().map(lift).collect();
        self.transform(&mut values, false, |u, v, k| {
            let v = v * self.complex_roots[k];
            (u + v, u - v)
        });
        (values.iter().map(Complex64::norm_sqr).fold(0.0, f64::max)).sqrt()
    }

    /// The layers of the negacyclic transform. A butterfly is told the power of ζ that it uses.
    fn transform<T: Copy>(
        &self,
        values: &mut [T],
        backwards: bool,
        butterfly: impl Fn(T, T, usize) -> (T, T),
    ) {
        let (len, layers) = (values.len(), values.len().ilog2());
        for layer in (0..layers).map(|layer| if backwards { layers - 1 - layer } else { layer }) {
            for (i, block) in values.chunks_exact_mut(len >> layer).enumerate() {
                let power = reversed((1 << layer) + i, self.slots());
                let (low, high) = block.split_at_mut(block.len() / 2);
                for (u, v) in low.iter_mut().zip(high) {
                    (*u, *v) = butterfly(*u, *v, power);
                }
            }
        }
    }
}

fn reversed(index: usize, len: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - len.ilog2())
}

/// Where the transform leaves each slot: position i holds the value at ζ^(2·reversed(i) + 1).
fn positions(len: usize) -> impl Iterator<Item = usize> {
    let row = move || powers_of_five(2 * len).take(len / 2);
    let exponents = row().chain(row().map(move |exponent| 2 * len - exponent));
    exponents.map(move |exponent| reversed(exponent / 2, len))
}
