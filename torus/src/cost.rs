//! Predicted running time, from counts of what the kernels do to rows.
//!
//! The constants are for one thread of the reference machine, a Zen 5 with AVX-512 IFMA.
//! `cargo bench --bench cost_model` compares the predictions with measurements.

mod counts;
mod meter;

use std::ops::{Add, AddAssign, Mul, Sub};

pub use counts::{Counts, Size};
pub use meter::Meter;

use crate::chain::{DIGIT_MARGIN_BITS, EXTRA_WORDS, WORD_BITS, class_ceiling};
use crate::{CpuPath, KeyShape, Security};

/// Nanoseconds for each residue of a row, by the fields of [`Counts`].
const TRANSFORM_NS: f64 = 0.8;
const PRODUCT_NS: f64 = 0.08;
const PASS_NS: f64 = 0.2;
const STREAM_NS: f64 = 0.25;
/// How those change with the ring, from N = 2^12 to 2^17, as rows outgrow each cache.
const RING_FACTORS: [f64; 6] = [0.9, 0.85, 0.85, 0.95, 1.0, 1.1];
/// The share of the work that threads divide, for the same rings.
const PARALLEL_SHARES: [f64; 6] = [0.0, 0.3, 0.6, 0.78, 0.8, 0.8];
const AVX2_FACTOR: f64 = 2.3;
const PORTABLE_FACTOR: f64 = 5.8;

/// What a computation takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// One thread's time on the reference machine, once matrices and plaintexts are encoded.
    pub seconds: f64,
    /// Memory that stays allocated after the first use: the diagonals of matrices.
    pub prepared_bytes: f64,
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            seconds: self.seconds + other.seconds,
            prepared_bytes: self.prepared_bytes + other.prepared_bytes,
        }
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Work {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Work {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self {
            seconds: self.seconds * factor,
            prepared_bytes: self.prepared_bytes * factor,
        }
    }
}

impl Counts {
    /// One thread's time on the reference machine, for rows of 2^`log_degree` residues.
    pub fn seconds(self, log_degree: u32) -> f64 {
        let each = self.transforms * TRANSFORM_NS
            + self.products * PRODUCT_NS
            + self.passes * PASS_NS
            + self.streams * STREAM_NS;
        1e-9 * each * for_ring(RING_FACTORS, log_degree) * (1u64 << log_degree) as f64
    }
}

fn for_ring(table: [f64; 6], log_degree: u32) -> f64 {
    table[(log_degree.clamp(12, 17) - 12) as usize]
}

/// The wall time of [`Work::seconds`] on so many threads, by Amdahl's law, and on the CPU path in
/// use. The machine's clock and memory are taken to be the reference's.
pub fn on_this_machine(seconds: f64, threads: usize, log_degree: u32) -> f64 {
    let path = match CpuPath::selected().map(CpuPath::name) {
        Ok("ifma") => 1.0,
        Ok("avx2") => AVX2_FACTOR,
        _ => PORTABLE_FACTOR,
    };
    let share = for_ring(PARALLEL_SHARES, log_degree);
    seconds * path * (1.0 - share + share / threads.max(1) as f64)
}

/// About the time of one relinearised multiplication at `modulus_bits`, on a chain whose top
/// modulus has `total_bits`. `None` if the ring has no such chain at 128-bit security.
pub fn key_switch_seconds(log_degree: u32, modulus_bits: f64, total_bits: f64) -> Option<f64> {
    let limit = f64::from(Security::Bits128.max_modulus_bits(log_degree));
    let spare = Some(limit - total_bits).filter(|&spare| spare > 0.0 && total_bits > 0.0)?;
    let fewest = (total_bits / WORD_BITS).ceil() as usize;
    let top = (fewest..=fewest + EXTRA_WORDS)
        .find(|&words| total_bits / words as f64 + DIGIT_MARGIN_BITS <= spare)?;
    let word_bits = total_bits / top as f64;
    let words = ((modulus_bits / word_bits - 1e-9).ceil() as usize).clamp(1, top);

    // Words above a key's class serve as its special primes.
    let ceiling = class_ceiling(top, words)?;
    let room = limit - ceiling as f64 * word_bits - DIGIT_MARGIN_BITS;
    let widest = ((room / word_bits) as usize).clamp(1, ceiling);
    let shapes = (1..=widest).map(|digit| KeyShape {
        words: ceiling,
        specials: ((digit as f64 * word_bits + DIGIT_MARGIN_BITS) / WORD_BITS).ceil() as usize,
        digit,
    });
    let shapes = shapes.map(|shape| (shape.cost(), shape));
    let shape = shapes.min_by(|a, b| a.0.total_cmp(&b.0))?.1;

    // Below the top, a modulus usually has a tail.
    let with_tail = |words: usize| Size {
        whole: words - 1,
        tail: 1,
        words,
    };
    let at = match words == top {
        true => Size::words(words),
        false => with_tail(words),
    };
    let switch = Counts::key_switches(shape, at, [[at]], with_tail(words.max(2) - 1));
    Some((Counts::tensor(at.primes(), 1) + switch).seconds(log_degree))
}
