//! A wide sign from k + 1 narrow lookups, none of whose outputs is ever subtracted from the input.
//!
//! A lookup reads its table at the input plus an error e, and |e| < 1/64. Let |y| ≤ 15/32. Window
//! j < k looks up yⱼ = 15ʲ·y. It gives 0 within 1/64 of 0 or ½ (except the last window), and
//! otherwise ±2^-(j+2).
//!
//! - While |yⱼ| ≤ 15/32, yⱼ + e is not within 1/64 of ½. So an output of 0 means |yⱼ| < 1/32, and
//!   then |yⱼ₊₁| ≤ 15/32 too. Any other output of a window before the last has the sign of y.
//! - The last window has the sign of y if |yₖ₋₁| ≥ 1/64, which is a range of 30·15^(k−1): 16.6
//!   bits for k = 4, and 20.5 for k = 5.
//! - Windows after the first that is not 0 have wrapped around, but together they weigh less. The
//!   sum has the sign of y, and is at least 2^-(k+1) from 0 and ½. For k ≤ 5 that is at least
//!   1/64, so one more lookup reads it.
//! - 15 is odd, so adding ½ to y negates every output. The sum therefore tells the two halves of the
//!   whole torus apart, for any y that is as far from ½ as it must be from 0.
//!
//! The parameter set has |e| > 1/64 with probability 2^-129.6, for an input with up to five times
//! the deviation σ = 2^-14.8 of a lookup's output. The sum has √k·σ. The last window has 15^(k−1)
//! times the sample's noise, which must therefore stay below 5σ/15^(k−1): 2^-24.2 for k = 4, and
//! 2^-28.1 for k = 5. For a given input only one direction of error harms a lookup, so all of
//! them together fail with probability below 2^-128.

use chimera_ckks::Bits;
use rayon::prelude::*;

use crate::parameter_set::{self, MARGIN, Sample};
use crate::table::Table;
use crate::{Bridge, Error, Result, Sign, TorusForm};

/// The largest size of an input, in fractions of the torus.
pub(crate) const REACH: f64 = 0.5 - 2.0 * MARGIN;
const ZOOM: u64 = 15;
const MAX_WINDOWS: u32 = 5;

/// The tables of one sign.
pub(crate) struct Windows {
    pub precision: Bits,
    windows: Vec<Table>,
    /// From the sum to a block of 0 or 1, which is the point 0 or 1/32.
    pub verdict: Table,
}

impl Windows {
    /// The least size of an input, over its reach, that any number of windows can read.
    pub fn finest() -> f64 {
        range(MAX_WINDOWS).recip()
    }

    /// The fewest windows that give `precision` bits.
    pub fn new(precision: Bits) -> Result<Self> {
        let windows = Self::down_to(f64::from(precision.0).exp2().recip());
        let windows = windows
            .filter(|_| precision.0 >= 1)
            .ok_or(Error::UnsupportedPrecision {
                asked: precision.0,
                most: Sign::MAX_PRECISION.0,
            })?;
        Ok(Self {
            precision,
            ..windows
        })
    }

    /// The fewest windows for inputs of at least `least` times their reach.
    pub fn down_to(least: f64) -> Option<Self> {
        let count = (1..=MAX_WINDOWS).find(|&count| range(count) * least >= 1.0)?;
        let window = |j: u32| {
            let dead_zone = if j + 1 < count { MARGIN } else { 0.0 };
            let (live, weight) = (dead_zone..0.5 - dead_zone, 0.25 / f64::from(1 << j));
            Table::new(0.0, |y| if live.contains(&y) { weight } else { 0.0 })
        };
        Some(Self {
            precision: Bits(range(count).log2() as i32),
            windows: (0..count).map(window).collect(),
            verdict: Table::new(MARGIN, |_| MARGIN),
        })
    }

    pub fn lookups(&self) -> usize {
        self.windows.len() + 1
    }

    /// The most noise that a sample may have.
    fn max_variance(&self) -> f64 {
        let zoom = ZOOM.pow(self.windows.len() as u32 - 1) as f64;
        parameter_set::max_input_variance() / (zoom * zoom)
    }

    /// Refuses samples with more noise than that.
    pub fn check(&self, variance: f64) -> Result<()> {
        let excess_bits = (variance / self.max_variance()).log2() / 2.0;
        (excess_bits <= 0.0).then_some(()).ok_or(Error::TooNoisy {
            precision: self.precision.0,
            // An absurd bound overflows the model, and `min` drops the NaN.
            excess_bits: excess_bits.min(f64::INFINITY),
        })
    }

    /// For each of `slots`, the block that says whether its point is in (0, ½).
    pub fn signs(&self, bridge: &Bridge, form: &TorusForm, slots: &[usize]) -> Result<Vec<Sample>> {
        self.check(form.sample_noise().tail_variance())?;
        self.signs_of_phases(bridge, form, slots)
    }

    /// The same with the noise as part of the point. The caller answers for its size.
    pub fn signs_of_phases(
        &self,
        bridge: &Bridge,
        form: &TorusForm,
        slots: &[usize],
    ) -> Result<Vec<Sample>> {
        let windows: Vec<_> = self.windows.iter().zip(zooms()).collect();
        bridge.map_samples(form, slots, |sample| {
            let y = [sample];
            let votes =
                (windows.par_iter()).map(|&(table, zoom)| bridge.bootstrap(table, zoom, &y));
            bridge.bootstrap(&self.verdict, 1, &votes.collect::<Vec<_>>())
        })
    }

    /// A bound on the chance of a wrong sign, for a sample with this much noise.
    pub fn failure_probability(&self, variance: f64) -> f64 {
        let windows = zooms().take(self.windows.len());
        let sum = self.windows.len() as f64 * parameter_set::output_variance();
        (windows.map(|zoom| variance * (zoom as f64).powi(2)))
            .chain([sum])
            .map(parameter_set::overshoot_probability)
            .sum()
    }

    /// One sign in the clear, where `look_up` reads a table at a multiple of a sum.
    pub fn is_positive<T>(&self, y: T, mut look_up: impl FnMut(&Table, u64, &[T]) -> T) -> T {
        let (y, windows) = ([y], self.windows.iter().zip(zooms()));
        let votes: Vec<T> = windows
            .map(|(table, zoom)| look_up(table, zoom, &y))
            .collect();
        look_up(&self.verdict, 1, &votes)
    }
}

/// The reach over the least size that so many windows can read.
fn range(count: u32) -> f64 {
    REACH / MARGIN * ZOOM.pow(count - 1) as f64
}

fn zooms() -> impl Iterator<Item = u64> {
    (0..MAX_WINDOWS).map(|j| ZOOM.pow(j))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parameter_set::point;

    fn each_size() -> impl Iterator<Item = (i32, Windows)> {
        ([4, 8, 12, 16, 20].into_iter()).map(|bits| (bits, Windows::new(Bits(bits)).unwrap()))
    }

    #[test]
    fn noise_at_the_limit_fails_less_often_than_once_in_2_to_the_128() {
        for (bits, windows) in each_size() {
            let failure = windows.failure_probability(windows.max_variance()).log2();
            assert!(failure <= -128.0, "{bits} bits: 2^{failure}");
            assert_eq!(windows.lookups() as i32, bits / 4 + 1);
        }
        assert!(Windows::new(Bits(Sign::MAX_PRECISION.0 + 1)).is_err());
    }

    /// Random noise almost never comes near the margin, so every lookup is pushed to it.
    #[test]
    fn the_largest_errors_in_every_combination_change_no_sign() {
        let error = point(MARGIN * (1.0 - 1e-9));
        for (bits, windows) in each_size() {
            let sizes = (0..=200 * bits).map(|step| REACH * (f64::from(-step) / 200.0).exp2());
            let edges = zooms().map(|zoom| 2.0 * MARGIN / zoom as f64);
            for size in sizes.chain(edges.take(windows.windows.len())) {
                for (y, block) in [(size, point(2.0 * MARGIN)), (-size, 0)] {
                    for mut directions in 0..1u32 << windows.lookups() {
                        let found = windows.is_positive(point(y), |table, factor, terms| {
                            let error = [error, error.wrapping_neg()][directions as usize & 1];
                            directions >>= 1;
                            let sum = terms.iter().fold(0, |sum: u64, &x| sum.wrapping_add(x));
                            table.at(sum.wrapping_mul(factor).wrapping_add(error))
                        });
                        assert_eq!(found, block, "{bits} bits at {y}");
                    }
                }
            }
        }
    }
}
