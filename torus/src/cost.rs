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
use crate::{Chain, CpuPath, KeyShape, Result, Security};

/// Nanoseconds for each residue of a row, by the fields of [`Counts`].
const TRANSFORM_NS: f64 = 1.1;
const PRODUCT_NS: f64 = 0.087;
const PASS_NS: f64 = 0.07;
const ADDEND_NS: f64 = 0.46;
const KEY_NS: f64 = 0.28;
const DIAGONAL_NS: f64 = 0.88;
/// How those change with the ring, from N = 2^12 to 2^17, as rows outgrow each cache.
const RING_FACTORS: [f64; 6] = [0.7, 0.68, 0.76, 0.94, 1.0, 1.1];
/// The share of the work that threads divide, for the same rings, from the gain of a second one.
const PARALLEL_SHARES: [f64; 6] = [0.0, 0.0, 0.42, 0.72, 0.76, 0.76];
/// For each stored residue of a key, most of it the first touch of memory.
const KEY_MAKING_NS: f64 = 6.0;
/// Most of a bootstrap's keys are used once in it, and few jobs are one bootstrap.
const USES_OF_A_KEY: f64 = 3.0;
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
            + self.addends * ADDEND_NS
            + self.keys * KEY_NS
            + self.diagonals * DIAGONAL_NS;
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

/// What it costs to compute on a chain, by which rings are compared: a multiplication at the top,
/// and its share of making a key. Many digits make keys large well before they make them slow.
pub fn chain_seconds(chain: &Chain) -> Result<f64> {
    let (top, ring) = (Size::words(chain.top().len()), chain.ring());
    let shape = chain.shape_for_words(top.words)?;
    let key_residues = shape.digits() * top.raised(shape).primes() * ring.degree();
    let making = 1e-9 * KEY_MAKING_NS * key_residues as f64;
    Ok(multiplication(shape, top).seconds(ring.log_degree()) + making / USES_OF_A_KEY)
}

/// A product and its relinearisation, down to a modulus with a tail.
fn multiplication(shape: KeyShape, at: Size) -> Counts {
    let to = Size::with_tail(at.words.max(2) - 1);
    Counts::tensor(at.primes(), 1) + Counts::key_switches(shape, at, [[at]], to)
}

/// About the time of one relinearised multiplication at `modulus_bits`, on a chain whose top
/// modulus has `total_bits`. `None` if the ring has no such chain at 128-bit security.
pub fn key_switch_seconds(log_degree: u32, modulus_bits: f64, total_bits: f64) -> Option<f64> {
    let limit = f64::from(Security::Bits128.max_modulus_bits(log_degree));
    let spare = Some(limit - total_bits).filter(|&spare| spare > 0.0 && total_bits > 0.0)?;
    let fewest = (total_bits / WORD_BITS).ceil() as usize;
    // Words above a key's class serve as its special primes.
    let cheapest = |top: usize, words: usize| {
        let word_bits = total_bits / top as f64;
        let room = spare + (top - words) as f64 * word_bits - DIGIT_MARGIN_BITS;
        let shapes = (1..=((room / word_bits) as usize).min(words)).map(|digit| KeyShape {
            words,
            specials: ((digit as f64 * word_bits + DIGIT_MARGIN_BITS) / WORD_BITS).ceil() as usize,
            digit,
        });
        let shapes = shapes.map(|shape| (shape.layout_cost(), shape));
        shapes.min_by(|a, b| a.0.total_cmp(&b.0))
    };
    let layouts = (fewest..=fewest + EXTRA_WORDS).filter_map(|top| cheapest(top, top));
    let top = layouts.min_by(|a, b| a.0.total_cmp(&b.0))?.1.words;
    let words = ((modulus_bits / total_bits * top as f64 - 1e-9).ceil() as usize).clamp(1, top);
    let shape = cheapest(top, class_ceiling(top, words)?)?.1;

    // Below the top, a modulus usually has a tail.
    let at = match words == top {
        true => Size::words(words),
        false => Size::with_tail(words),
    };
    Some(multiplication(shape, at).seconds(log_degree))
}
