//! Tables of integers, as TFHE and BFV apply them.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::tfhe_bridge::IntegerTable;

/// An entry for each integer from `first` on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Table {
    pub first: i64,
    pub entries: Vec<i64>,
    #[serde(skip)]
    tree: OnceLock<IntegerTable>,
}

impl Table {
    pub fn new(first: i64, entries: Vec<i64>) -> Self {
        let tree = OnceLock::new();
        Self {
            first,
            entries,
            tree,
        }
    }

    /// Outside the table, its nearer end.
    pub fn at(&self, k: i64) -> i64 {
        self.entries[(k - self.first).clamp(0, self.entries.len() as i64 - 1) as usize]
    }

    pub fn tree(&self) -> Result<&IntegerTable> {
        if let Some(tree) = self.tree.get() {
            return Ok(tree);
        }
        let last = self.first + self.entries.len() as i64 - 1;
        let tree = IntegerTable::new(self.first..=last, |k| self.at(k))?;
        Ok(self.tree.get_or_init(|| tree))
    }

    /// The coefficients of the polynomial through the entries, modulo a prime t above their count.
    /// Newton's divided differences on consecutive points are differences over a factorial.
    pub fn polynomial(&self, t: u64) -> Vec<i64> {
        let times = |a: i64, b: i64| (i128::from(a) * i128::from(b) % i128::from(t)) as i64;
        let (t, count) = (t as i64, self.entries.len());
        let mut differences = self.entries.clone();
        for order in 1..count {
            for i in (order..count).rev() {
                differences[i] = (differences[i] - differences[i - 1]) % t;
            }
        }
        let mut inverses = vec![1; count.max(2)];
        for k in 2..count {
            inverses[k] = times(t - t / k as i64, inverses[t as usize % k]);
        }
        // Horner's rule: p ← difference + p·(x − first − k)/(k + 1).
        let mut coefficients = vec![differences[count - 1]];
        for k in (0..count - 1).rev() {
            coefficients
                .iter_mut()
                .for_each(|c| *c = times(*c, inverses[k + 1]));
            coefficients.insert(0, differences[k]);
            for i in 0..coefficients.len() - 1 {
                let shifted = times(coefficients[i + 1], self.first + k as i64);
                coefficients[i] = (coefficients[i] - shifted) % t;
            }
        }
        coefficients
    }
}
