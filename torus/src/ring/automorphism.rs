//! The maps X ↦ X^g, which permute a polynomial's evaluations.

use super::Ring;
use crate::{Error, Result};

/// 1, 5, 25, … modulo `modulus`: the Galois elements of the rotations.
pub fn powers_of_five(modulus: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), move |power| Some(power * 5 % modulus))
}

/// X ↦ X^g for an odd g.
#[derive(Clone)]
pub struct Automorphism {
    element: usize,
    indices: Vec<u32>,
}

impl Automorphism {
    /// The automorphism whose Galois element is `element`, taken modulo 2N.
    pub fn new(ring: &Ring, element: usize) -> Result<Self> {
        if element.is_multiple_of(2) {
            return Err(Error::EvenGaloisElement { element });
        }
        let element = element % (2 * ring.degree());
        let reverse = |i: usize| i.reverse_bits() >> (usize::BITS - ring.log_degree());
        // Position i holds the value at ψ^(2·reverse(i) + 1).
        let source = |i| reverse((2 * reverse(i) + 1) * element / 2 % ring.degree()) as u32;
        let indices = (0..ring.degree()).map(source).collect();
        Ok(Self { element, indices })
    }

    /// g.
    pub fn element(&self) -> usize {
        self.element
    }

    /// The map that undoes this one.
    pub fn inverse(&self) -> Self {
        let mut indices = vec![0; self.indices.len()];
        for (to, &from) in self.indices.iter().enumerate() {
            indices[from as usize] = to as u32;
        }
        // Position 0 holds the value at ψ, so it is read from the one at ψ^g.
        let reversed = indices[0].reverse_bits() >> (u32::BITS - indices.len().ilog2());
        let element = 2 * reversed as usize + 1;
        Self { element, indices }
    }

    pub(crate) fn indices(&self) -> &[u32] {
        &self.indices
    }
}
