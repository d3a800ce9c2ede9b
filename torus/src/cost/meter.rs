//! The running total of a dry run, and the cost of the operations that take a key.

use std::collections::{BTreeMap, BTreeSet};

use super::{Counts, Size, Work};
use crate::linear::{Periodic, Scalar, Schedule};
use crate::{Chain, KeyShape, Result};

/// Transforms' worth of scalar work in making one row from fractions.
const FRACTION_TRANSFORMS: usize = 4;
/// The same for encoding a diagonal: its FFT and rounding, and then each of its rows.
const ENCODING_TRANSFORMS: [f64; 2] = [4.0, 1.5];

/// Adds up the work of operations on one chain.
#[derive(Debug)]
pub struct Meter {
    chain: Chain,
    work: Work,
    /// Each matrix met so far, in the clear and at each level.
    prepared: BTreeSet<(u64, Option<usize>)>,
    /// The largest transient encoding in each subring, whose rows stay in that ring's pool.
    pooled: BTreeMap<usize, usize>,
}

impl Meter {
    /// At zero.
    pub fn new(chain: &Chain) -> Self {
        Self {
            chain: chain.clone(),
            work: Work::default(),
            prepared: BTreeSet::new(),
            pooled: BTreeMap::new(),
        }
    }

    /// The total so far.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Work that takes no key.
    pub fn count(&mut self, counts: Counts) {
        self.work.seconds += counts.seconds(self.chain.ring().log_degree());
    }

    fn shape(&self, at: Size) -> Result<KeyShape> {
        self.chain.shape_for_words(at.words)
    }

    /// Switches with one key. Each input brings some ciphertexts to add, and is rounded to `to`.
    pub fn key_switches(
        &mut self,
        at: Size,
        inputs: impl IntoIterator<Item = impl AsRef<[Size]>>,
        to: Size,
    ) -> Result<()> {
        self.count(Counts::key_switches(self.shape(at)?, at, inputs, to));
        Ok(())
    }

    /// Each of some automorphisms of each input. Maps share digits, and inputs share keys.
    pub fn maps(&mut self, at: Size, maps: usize, inputs: usize) -> Result<()> {
        let shape = self.shape(at)?;
        let each =
            Counts::key_products(shape, at, inputs) + Counts::finish(shape, at, &[at], at) * inputs;
        self.count(Counts::digits(shape, at) * inputs * maps.min(1) + each * maps);
        Ok(())
    }

    /// [`crate::rlwe::Steps::add_images`].
    pub fn add_images(&mut self, at: Size, maps: usize, inputs: usize) -> Result<()> {
        let shape = self.shape(at)?;
        let each = Counts::new(0, 2 * (maps + 1), 2, 0) * at.raised(shape).primes()
            + Counts::finish(shape, at, &[], at);
        self.count(baby_steps(shape, at, maps, inputs) + each * inputs);
        Ok(())
    }

    /// [`Schedule::apply`], for a matrix that is encoded anew for each `level`.
    pub fn transform<T: Scalar>(
        &mut self,
        schedule: &Schedule<T>,
        level: usize,
        [at, to]: [Size; 2],
        inputs: usize,
    ) -> Result<()> {
        let shape = self.shape(at)?;
        let babies = schedule.babies.iter().filter(|&&steps| steps != 0).count();
        let giants = schedule.rotations().count() - babies;
        let words = Size::words(at.words);
        let raised = match babies + giants {
            0 => words,
            _ => at.raised(shape),
        };
        let (degree, diagonals) = (self.chain.ring().degree(), schedule.diagonals().count());
        let subring = 2 * schedule.period(degree / 2);
        let residues = diagonals * raised.primes() * subring;

        let sums = Counts::new(0, 2 * diagonals, 2 * schedule.giants().count(), 0);
        let each = sums * raised.primes()
            + Counts::rounding(&[raised; 2], words) * giants
            + Counts::rounding(&vec![raised; schedule.runs.len()], to) * 2;
        self.count(
            baby_steps(shape, at, babies, inputs)
                + Counts::key_switches(shape, words, vec![[raised]; inputs], raised) * giants
                + Counts {
                    diagonals: (residues / degree) as f64,
                    ..Counts::default()
                }
                + each * inputs,
        );

        let bytes = residues * size_of::<u64>();
        if schedule.is_transient {
            let [fft, row] = ENCODING_TRANSFORMS;
            let rows = (diagonals * subring) as f64 / degree as f64;
            self.count(Counts {
                transforms: rows * (fft + row * raised.primes() as f64),
                ..Counts::default()
            });
            let pooled = self.pooled.entry(subring).or_default();
            self.work.prepared_bytes += bytes.saturating_sub(*pooled) as f64;
            *pooled = bytes.max(*pooled);
        } else if self.prepared.insert((schedule.id(), Some(level))) {
            self.work.prepared_bytes += bytes as f64;
        }
        if self.prepared.insert((schedule.id(), None)) {
            let clear: usize = schedule.diagonals().map(Periodic::bytes).sum();
            self.work.prepared_bytes += clear as f64;
        }
        Ok(())
    }

    /// [`crate::rlwe::RaiseKey::raise`].
    pub fn raise(&mut self, to: Size, inputs: usize) -> Result<()> {
        let word = Size::words(1);
        self.maps(word, 1, inputs)?;
        self.count(Counts::transforms(2 * (1 + to.primes())) * inputs);
        self.maps(to, 1, inputs)
    }

    /// [`crate::rlwe::RaiseKey::snap`] of one input.
    pub fn snap(&mut self, to: Size) -> Result<()> {
        self.count(Counts::transforms(2 * FRACTION_TRANSFORMS * to.primes()));
        self.raise(to, 1)
    }
}

/// Bringing the inputs to whole words, and their products with each baby step's key.
fn baby_steps(shape: KeyShape, at: Size, keys: usize, inputs: usize) -> Counts {
    let digits = Counts::digits(shape, Size::words(at.words)) * keys.min(1);
    (Counts::to_words(at) * 2 + Counts::passes(4 * at.words) + digits) * inputs
        + Counts::key_products(shape, at, inputs) * keys
}
