//! The ring Z_Q\[X\]/(X^N + 1) in residue form.
//!
//! This layer is arithmetic alone and knows no keys. Operands must share a ring, and a basis
//! unless a function says otherwise; a mismatch is a bug in the caller and panics. The layers
//! above check their inputs and return errors.

mod automorphism;
mod basis;
mod coefficients;
mod conversion;
mod extension;
mod modulus;
mod modulus_switch;
mod poly;
mod prime;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

pub use automorphism::{Automorphism, powers_of_five};
pub use basis::Basis;
pub use coefficients::Coefficients;
pub(crate) use conversion::Conversion;
pub(crate) use extension::torus_tensor;
pub use modulus::Modulus;
pub(crate) use modulus_switch::{Streamed, switch_each};
pub use modulus_switch::{Term, switch_modulus};
pub use poly::Poly;
pub use prime::{MAX_PRIME_BITS, Prime};

use crate::backend::{Pool, Row, WeightedSum};
use crate::{CpuPath, Error, Result};

/// The supported values of log₂ N.
pub const LOG_DEGREES: std::ops::RangeInclusive<u32> = 7..=17;

fn check_degree(log_degree: u32) -> Result<()> {
    if LOG_DEGREES.contains(&log_degree) {
        Ok(())
    } else {
        Err(Error::UnsupportedDegree { log_degree })
    }
}

/// From rows by prime and part, to rows by part and prime.
fn unzip(rows: impl IntoIterator<Item = impl IntoIterator<Item = Row>>) -> Vec<Vec<Row>> {
    let mut parts: Vec<Vec<Row>> = Vec::new();
    for (part, row) in rows
        .into_iter()
        .flat_map(|rows| rows.into_iter().enumerate())
    {
        parts.resize_with(parts.len().max(part + 1), Vec::new);
        parts[part].push(row);
    }
    parts
}

/// A degree N, with the back end that holds and computes on its polynomials. Cheap to clone.
#[derive(Clone)]
pub struct Ring {
    log_degree: u32,
    path: CpuPath,
    pool: Arc<Pool>,
}

impl Ring {
    /// The ring of degree 2^`log_degree` on [`CpuPath::selected`].
    pub fn new(log_degree: u32) -> Result<Self> {
        Self::on(CpuPath::selected()?, log_degree)
    }

    /// The same on a chosen path.
    pub fn on(path: CpuPath, log_degree: u32) -> Result<Self> {
        check_degree(log_degree)?;
        let pool = Pool::shared(1 << log_degree);
        Ok(Self {
            log_degree,
            path,
            pool,
        })
    }

    /// N.
    pub fn degree(&self) -> usize {
        1 << self.log_degree
    }

    /// log₂ N.
    pub fn log_degree(&self) -> u32 {
        self.log_degree
    }

    /// The instruction set in use.
    pub fn path(&self) -> CpuPath {
        self.path
    }

    /// Refuses a modulus that is empty, or whose primes were made for a smaller ring.
    pub(crate) fn check_modulus(&self, basis: &Basis) -> Result<()> {
        if basis.is_empty() || basis.iter().any(|q| q.log_degree() < self.log_degree) {
            return Err(Error::Mismatch(
                "a modulus needs primes that were made for its ring",
            ));
        }
        Ok(())
    }

    /// A new row, which `fill` must overwrite whole.
    pub(crate) fn row(&self, fill: impl FnOnce(&mut [u64])) -> Row {
        let mut row = self.pool.take();
        fill(&mut row);
        row
    }

    /// The evaluations of a polynomial with N small coefficients.
    pub(crate) fn small_row(&self, prime: &Prime, coefficients: &[i8]) -> Row {
        self.row(|row| {
            self.path.lift_small(prime, row, coefficients);
            self.path.forward(prime, row);
        })
    }

    /// Σ weight·row modulo `prime`, over at least one row of integers below 2^49.
    pub(crate) fn weighted_sum(&self, prime: &Prime, terms: &[(&[u64], u64)]) -> Row {
        let (sources, weights): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        self.row(|out| {
            (self.path).weighted_sums(
                &mut [WeightedSum {
                    out,
                    prime,
                    weights,
                }],
                &sources,
            )
        })
    }

    /// Several new rows, which `fill` must overwrite whole.
    pub(crate) fn rows<const COUNT: usize>(
        &self,
        fill: impl FnOnce([&mut [u64]; COUNT]),
    ) -> [Row; COUNT] {
        let mut rows = [(); COUNT].map(|()| self.pool.take());
        fill(rows.each_mut().map(|row| &mut **row));
        rows
    }

    /// New rows, which the caller must overwrite whole.
    pub(crate) fn fresh_rows(&self, count: usize) -> Vec<Row> {
        (0..count).map(|_| self.pool.take()).collect()
    }

    /// How many threads are worth waking for `rows` rows.
    fn threads_for(&self, rows: usize) -> usize {
        if rows << self.log_degree < 1 << 16 {
            1
        } else {
            rayon::current_num_threads()
        }
    }

    /// Runs several parallel steps from inside the thread pool, where no one sleeps between them.
    pub(crate) fn among_workers<T: Send>(&self, rows: usize, work: impl FnOnce() -> T + Send) -> T {
        if self.threads_for(rows) == 1 {
            work()
        } else {
            rayon::scope(|_| work())
        }
    }

    /// Maps over row numbers, in parallel where that pays.
    pub(crate) fn map_rows<T: Send>(&self, rows: usize, map: impl Fn(usize) -> T + Sync) -> Vec<T> {
        if self.threads_for(rows) == 1 {
            (0..rows).map(map).collect()
        } else {
            (0..rows)
                .into_par_iter()
                .with_max_len(1)
                .map(&map)
                .collect()
        }
    }

    /// Like `map_rows`, in groups of rows that can share a read of their inputs.
    pub(crate) fn map_row_groups<T: Send>(
        &self,
        rows: usize,
        map: impl Fn(Range<usize>) -> Vec<T> + Sync,
    ) -> Vec<T> {
        let threads = self.threads_for(rows);
        // A group's rows wait in cache for their turn. Only the long digits of the largest rings
        // save more than that costs by being read less often.
        let most = if self.log_degree < 16 { 3 } else { 6 };
        // Threads take groups in order, and the last are small so that all finish together.
        let group = |start: usize| {
            let share = if threads == 1 {
                rows
            } else {
                2 * (rows - start) / (3 * threads)
            };
            (start < rows).then(|| start..rows.min(start + share.clamp(2, most)))
        };
        let groups = std::iter::successors(group(0), |last| group(last.end));
        if threads == 1 {
            return groups.flat_map(map).collect();
        }
        let (groups, next) = (groups.collect::<Vec<_>>(), AtomicUsize::new(0));
        let take_turns = |_| {
            let turns = std::iter::from_fn(|| groups.get(next.fetch_add(1, Ordering::Relaxed)));
            turns.map(|group| (group.start, map(group.clone())))
        };
        let mut done: Vec<_> = (0..threads)
            .into_par_iter()
            .flat_map_iter(take_turns)
            .collect();
        done.sort_unstable_by_key(|group| group.0);
        done.into_iter().flat_map(|group| group.1).collect()
    }
}

impl fmt::Debug for Ring {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "Ring(2^{}, {})",
            self.log_degree,
            self.path.name()
        )
    }
}
