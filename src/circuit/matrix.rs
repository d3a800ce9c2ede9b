//! Products with matrices, which are vectors in row-major order.

use super::builder::{Builder, Built, check_len};
use super::{Id, Op, Pattern};

/// The most terms of a product for which an owner encrypts a factor each.
const MAX_SPREAD_TERMS: usize = 1 << 19;
/// The memory of planning with a square grows with the cube of its side.
const MAX_SIDE: usize = 256;

fn check_entries(count: usize) -> Result<(), String> {
    check_len(count).map_err(|cause| format!("as a vector of a matrix's entries, {cause}"))
}

impl Builder<'_> {
    /// The public matrix times x.
    pub fn transform(&mut self, x: Id, matrix: impl Iterator<Item = Vec<f64>>) -> Built {
        let columns = self.len(x);
        let row = |(i, row): (usize, Vec<f64>)| {
            check_entries((i + 1) * columns)?;
            if row.len() != columns {
                let len = row.len();
                return Err(format!(
                    "row {i} has {len} entries, but the vector has {columns}"
                ));
            } else if let Some(j) = row.iter().position(|entry| !entry.is_finite()) {
                return Err(format!("the entry in row {i} and column {j} is {}", row[j]));
            }
            Ok(row
                .into_iter()
                .enumerate()
                .filter(|entry| entry.1 != 0.0)
                .collect())
        };
        let rows = matrix.enumerate().map(row).collect::<Result<Vec<_>, _>>()?;
        self.linear(x, rows.len(), Pattern::Rows(rows))
    }

    /// An m × k matrix times a k × n one.
    pub fn matmul(&mut self, a: Id, b: Id, k: usize) -> Built {
        let (of_a, of_b) = (self.len(a), self.len(b));
        if k == 0 || !of_a.is_multiple_of(k) || !of_b.is_multiple_of(k) {
            return Err(format!(
                "the inner dimension {k} must divide both lengths, {of_a} and {of_b}"
            ));
        }
        let (m, n) = (of_a / k, of_b / k);
        check_len(m * n)?;
        let side = m.max(k).max(n).next_power_of_two();
        let product = if let Some(a) = self.public(a) {
            self.linear_in(b, [m, k, n], |i, l, j| {
                (l * n + j, a[(i * k + l) % a.len()])
            })?
        } else if let Some(b) = self.public(b).filter(|_| m == 1 || k == n) {
            self.linear_in(a, [m, k, n], |i, l, j| {
                (i * k + l, b[(l * n + j) % b.len()])
            })?
        } else if matches!(self.nodes[a].op, Op::Input(_))
            && (n == 1 || m * k * n <= MAX_SPREAD_TERMS)
        {
            self.spread(a, b, [m, k, n])?
        // Each side is about the diagonals that its rearrangements take.
        } else if n * (m * n + k) <= 6 * side * (side * side).div_ceil(1 << 14) + m + k
            || side > MAX_SIDE
        {
            self.by_columns(a, b, [m, k, n])?
        } else {
            self.by_diagonals(a, b, [m, k, n], side)?
        };
        Ok(self.narrowed(product, self.range(a) * self.range(b) * k as f64))
    }

    /// A product with a public factor. Term l of entry (i, j) is an element of x, and its weight.
    fn linear_in(
        &mut self,
        x: Id,
        [m, k, n]: [usize; 3],
        term: impl Fn(usize, usize, usize) -> (usize, f64),
    ) -> Built {
        check_entries(m * k * n)?;
        let row = |p: usize| {
            (0..k)
                .map(|l| term(p / n, l, p % n))
                .filter(|term| term.1 != 0.0)
                .collect()
        };
        self.linear(x, m * n, Pattern::Rows((0..m * n).map(row).collect()))
    }

    /// One product holds every term, and the owner lays a out to suit it. Against a vector, that is
    /// by diagonals (Halevi and Shoup), each of which meets a rotation of b.
    fn spread(&mut self, a: Id, b: Id, [m, k, n]: [usize; 3]) -> Built {
        let (entries, terms) = ((m * n).next_power_of_two(), k.next_power_of_two());
        let places = || {
            (0..entries * terms).map(move |p| {
                let (entry, skew) = (p % entries, if n == 1 { p % entries } else { 0 });
                Some((entry / n, (p / entries + skew) % terms, entry % n))
                    .filter(|&(i, l, _)| i < m && l < k)
            })
        };
        let left = self.gather(a, places().map(|place| place.map(|(i, l, _)| i * k + l)))?;
        let right = self.gather(b, places().map(|place| place.map(|(_, l, j)| l * n + j)))?;
        let products = self.product(left, right)?;
        let row = |entry: usize| {
            (0..terms)
                .map(|term| (term * entries + entry, 1.0))
                .collect()
        };
        self.linear(
            products,
            m * n,
            Pattern::Rows((0..m * n).map(row).collect()),
        )
    }

    /// Each column of b multiplies every row of a, and the rows are summed.
    fn by_columns(&mut self, a: Id, b: Id, [m, k, n]: [usize; 3]) -> Built {
        check_entries(m * n * n.max(k))?;
        let mut sum = self.scalar(0.0)?;
        for j in 0..n {
            let column = match n {
                1 => self.window(b, 0, m * k)?,
                _ => self.gather(b, (0..m * k).map(|p| Some(p % k * n + j)))?,
            };
            let products = self.product(a, column)?;
            let row = |p: usize| match p % n == j {
                true => (0..k).map(|l| (p / n * k + l, 1.0)).collect(),
                false => Vec::new(),
            };
            let sums = self.linear(
                products,
                m * n,
                Pattern::Rows((0..m * n).map(row).collect()),
            )?;
            sum = self.add(sum, sums)?;
        }
        Ok(sum)
    }

    /// The method of Jiang, Kim, Lauter and Song, on a square of so many rows. Term t of entry
    /// (i, j) is the one at the inner index i + j + t, cyclically.
    fn by_diagonals(&mut self, a: Id, b: Id, [m, k, n]: [usize; 3], side: usize) -> Built {
        let square = || (0..side * side).map(move |p| (p / side, p % side));
        let inner = |i: usize, j: usize| Some((i + j) % side).filter(|&l| l < k);
        let left = square().map(|(i, j)| inner(i, j).filter(|_| i < m).map(|l| i * k + l));
        let right = square().map(|(i, j)| inner(i, j).filter(|_| j < n).map(|l| l * n + j));
        let (mut left, mut right) = (self.gather(a, left)?, self.gather(b, right)?);
        let first_left = left;
        let mut sum = self.product(left, right)?;
        for t in 1..side {
            left = self.gather(
                first_left,
                square().map(|(i, j)| Some(i * side + (j + t) % side)),
            )?;
            right = self.window(right, side, side * side)?;
            let term = self.product(left, right)?;
            sum = self.add(sum, term)?;
        }
        if (m, n) != (side, side) {
            sum = self.gather(sum, (0..m * n).map(|p| Some(p / n * side + p % n)))?;
        }
        Ok(sum)
    }
}
