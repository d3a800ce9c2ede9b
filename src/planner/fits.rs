//! The polynomials, series and tables of non-linear steps. Requests are rounded, so that many
//! nodes share one fit.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

use crate::circuit::{Function, Id, Interval, samples, steepest};
use crate::ckks::{self, Approximation, Bits, Chebyshev, Series, Stage};
use crate::memo::Memo;
use crate::program::{Table, Units};

/// An approximation of so many bits is within this share of 2^-bits.
const GOAL: f64 = 0.75;
const LEAST_BITS: i32 = 3;
/// Up to this many entries, the polynomial through evenly spaced points stays tame.
const FEW_ENTRIES: usize = 8;
/// Beyond this ratio of its ends, an inverse or a root has a method of its own.
const WIDE_RATIO: f64 = 16.0;
const MAX_STEPS: f64 = 65534.0;
const SERIES_DEGREES: [usize; 6] = [7, 15, 31, 63, 127, 255];

/// Or else why a route cannot be taken.
pub(super) type Tried<T> = Result<T, String>;

/// A function of stored values, by polynomials.
pub(super) struct Polynomial {
    pub stages: Vec<Arc<Stage>>,
    /// Whether the argument multiplies the last stage's result.
    pub gated: bool,
    /// See [`Approximation::noise_gains`].
    pub gains: Vec<f64>,
    pub error: f64,
}

impl Polynomial {
    fn of(approximation: ckks::Result<Approximation>) -> Tried<Arc<Self>> {
        let polynomial = approximation.and_then(|approximation| {
            Ok(Self {
                stages: approximation.stages()?.into_iter().map(Arc::new).collect(),
                gated: approximation.is_gated(),
                gains: approximation.noise_gains(),
                error: approximation.error(),
            })
        });
        polynomial.map(Arc::new).map_err(|error| match error {
            ckks::Error::PrecisionOutOfReach { reason, .. } => {
                format!("none is precise enough on this range, as {reason}")
            }
            other => other.to_string(),
        })
    }
}

/// The same by a Fourier series.
#[derive(Clone)]
pub(super) struct Fourier {
    pub series: Arc<Series>,
    pub error: f64,
    pub slope: f64,
}

/// The same by a table on even steps from −1 to 1.
#[derive(Clone)]
pub(super) struct Tabulated {
    pub table: Arc<Table>,
    /// From an entry to the function's value.
    pub output: Units,
    pub error: f64,
    pub slope: f64,
}

/// A function on a range, with the units in which its result spans −1 to 1.
#[derive(Clone)]
pub(super) struct Curve {
    pub function: Function,
    pub domain: Interval,
    /// By how much the domain is wider than the argument's range, at each end.
    pub room: f64,
    pub output: Units,
}

type CurveKey = (usize, u64, u64);

impl Curve {
    /// A named function is fitted on a slightly wider range, with round ends.
    pub fn new(function: &Function, range: Interval, image: Interval) -> Self {
        let (mut domain, mut image) = (range, image);
        if !matches!(function, Function::Closure(..)) {
            // An end moves by a quarter of a step at least, and stays on its side of 0.
            let moved = |end: f64, outwards: f64| {
                let scale = match function {
                    Function::Exp => range.width().min(2.0),
                    Function::Sigmoid => range.width(),
                    _ if end == 0.0 => return 0.0,
                    _ => range.width().min(end.abs()),
                };
                let step = outwards * scale.log2().floor().exp2() / 16.0;
                (end / step + 0.25).ceil() * step
            };
            domain = Interval::new(moved(range.low, -1.0), moved(range.high, 1.0));
            image = Interval::around([function.at(domain.low), function.at(domain.high)]);
        }
        Self {
            function: function.clone(),
            domain,
            room: (range.low - domain.low).min(domain.high - range.high),
            output: Units::spanning(image),
        }
    }

    fn at(&self, t: f64) -> f64 {
        self.output.stored(self.function.at(self.domain.at(t)))
    }

    /// A fit's error at every point where a closure is known. A fit looks at fewer, and may have
    /// missed a narrow feature.
    fn sampled_error(&self, fit: impl Fn(f64) -> f64) -> f64 {
        match self.function {
            Function::Closure(..) => samples(Interval::UNIT)
                .map(|t| (fit(t) - self.at(t)).abs())
                .fold(0.0, f64::max),
            _ => 0.0,
        }
    }

    fn key(&self) -> CurveKey {
        (
            self.function.identity(),
            self.domain.low.to_bits(),
            self.domain.high.to_bits(),
        )
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Relu(i32),
    Sign(u64, i32),
    Curve(CurveKey, i32),
    Table(Vec<u64>),
    Given(Id),
}

#[derive(Default)]
pub(super) struct Fits {
    polynomials: Memo<Key, Tried<Arc<Polynomial>>>,
    series: Memo<(CurveKey, usize), Tried<Fourier>>,
    tables: Memo<(CurveKey, i32), Tried<Tabulated>>,
    exact_series: Memo<Vec<u64>, Tried<Arc<Series>>>,
    exact_tables: Memo<(Id, i32), Arc<Table>>,
}

fn bits_of(entries: &[f64]) -> Vec<u64> {
    entries.iter().map(|entry| entry.to_bits()).collect()
}

/// The bits of an approximation that is within `error`.
fn bits_for(error: f64) -> i32 {
    ((GOAL / error).log2().ceil() as i32).max(LEAST_BITS)
}

impl Fits {
    /// max(t, 0) on −1 to 1.
    pub fn relu(&self, error: f64) -> Tried<Arc<Polynomial>> {
        let bits = bits_for(error);
        self.polynomials.once(Key::Relu(bits), || {
            Polynomial::of(Approximation::relu(-1.0..=1.0, Bits(bits)))
        })
    }

    /// ±1 on −1 to 1, outside a gap around 0.
    pub fn sign(&self, gap: f64, error: f64) -> Tried<Arc<Polynomial>> {
        let (gap, bits) = (((2.0 * gap.log2()).floor() / 2.0).exp2(), bits_for(error));
        self.polynomials.once(Key::Sign(gap.to_bits(), bits), || {
            Polynomial::of(Approximation::sign(-1.0..=1.0, gap, Bits(bits)))
        })
    }

    /// The polynomial, what the middle of the domain is stored as, and the units of the result.
    /// The domain is stored with a width of 2.
    pub fn curve(&self, curve: &Curve, error: f64) -> Tried<(Arc<Polynomial>, f64, Units)> {
        let Units { offset, unit: half } = Units::spanning(curve.domain);
        let is_wide = offset.abs() + half > WIDE_RATIO * (offset.abs() - half);
        // These two commute with a change of unit, but not with a shift.
        let (centre, output) = match curve.function {
            Function::Inverse if is_wide => (offset / half, Units::new(0.0, half.recip())),
            Function::Sqrt if is_wide => (offset / half, Units::new(0.0, half.sqrt())),
            _ => (0.0, curve.output),
        };
        let bits = bits_for(error / output.unit);
        let polynomial = self.polynomials.once(Key::Curve(curve.key(), bits), || {
            let range = curve.domain.low / half..=curve.domain.high / half;
            Polynomial::of(match curve.function {
                Function::Inverse if is_wide => Approximation::inverse(range, Bits(bits)),
                Function::Sqrt if is_wide => Approximation::sqrt(range, Bits(bits)),
                _ => Approximation::of(|t| curve.at(t), -1.0..=1.0, Bits(bits)).and_then(|fit| {
                    let reason = "the closure has a feature that is too narrow";
                    let is_right = curve.sampled_error(|t| fit.at(t))
                        <= 1.01 * fit.error() + f64::from(-bits - 8).exp2();
                    is_right
                        .then_some(fit)
                        .ok_or(ckks::Error::PrecisionOutOfReach { bits, reason })
                }),
            })
        });
        Ok((polynomial?, centre, output))
    }

    /// A node's own polynomial.
    pub fn given(&self, node: Id, polynomial: &Chebyshev) -> Tried<Arc<Polynomial>> {
        self.polynomials.once(Key::Given(node), || {
            let unit = Chebyshev::fit(|t| polynomial.at(t), -1.0..=1.0, polynomial.degree());
            Polynomial::of(unit.and_then(|unit| Approximation::chain(vec![unit])))
        })
    }

    /// Exactly entry k of n at t = (2k + 1)/n − 1.
    ///
    /// The sine of πt/2 moves those points to the roots of Tₙ, where interpolation is tame.
    pub fn table(&self, entries: Vec<f64>) -> Tried<Arc<Polynomial>> {
        self.polynomials.once(Key::Table(bits_of(&entries)), || {
            let unit = || -1.0..=1.0;
            let count = entries.len();
            let point = |k: usize| (2 * k + 1) as f64 / count as f64 - 1.0;
            let chain = if count <= FEW_ENTRIES {
                let weight = |k: usize, t: f64| {
                    let others = (0..count).filter(|&j| j != k);
                    others
                        .map(|j| (t - point(j)) / (point(k) - point(j)))
                        .product::<f64>()
                };
                let through = |t| (0..count).map(|k| entries[k] * weight(k, t)).sum();
                vec![Chebyshev::fit(through, unit(), count - 1)]
            } else {
                let cosines: Vec<f64> = (0..4 * count)
                    .map(|m| (PI * m as f64 / (2 * count) as f64).cos())
                    .collect();
                let coefficient = |j: usize| {
                    let terms = (entries.iter().rev().enumerate())
                        .map(|(k, y)| y * cosines[j * (2 * k + 1) % (4 * count)]);
                    terms.sum::<f64>() * if j == 0 { 1.0 } else { 2.0 } / count as f64
                };
                vec![
                    Chebyshev::fit(|t| (FRAC_PI_2 * t).sin(), unit(), 15),
                    Chebyshev::new((0..count).map(coefficient).collect(), unit()),
                ]
            };
            Polynomial::of(
                chain
                    .into_iter()
                    .collect::<ckks::Result<_>>()
                    .and_then(Approximation::chain),
            )
        })
    }

    /// The series of least degree that is within `error` of the stored result.
    pub fn series(&self, curve: &Curve, error: f64) -> Tried<Fourier> {
        for degree in SERIES_DEGREES {
            let fourier = self.series.once((curve.key(), degree), || {
                let series = Series::fit(|t| curve.at(t), -1.0..=1.0, degree)
                    .map_err(|error| error.to_string())?;
                let error = 1.05
                    * series
                        .max_error(|t| curve.at(t), -1.0..=1.0)
                        .max(curve.sampled_error(|t| series.at(t)));
                Ok(Fourier {
                    series: Arc::new(series),
                    error,
                    slope: steepest(|t| curve.at(t), Interval::UNIT) + 4.0 * degree as f64 * error,
                })
            })?;
            if fourier.error <= error {
                return Ok(fourier);
            }
        }
        Err("no Fourier series of degree up to 255 is precise enough".into())
    }

    pub fn exact_series(&self, entries: Vec<f64>) -> Tried<Arc<Series>> {
        self.exact_series.once(bits_of(&entries), || {
            Series::table(&entries)
                .map(Arc::new)
                .map_err(|error| error.to_string())
        })
    }

    /// A node's table. It may have several, which `variant` tells apart.
    pub fn exact_table(&self, node: Id, variant: i32, table: impl FnOnce() -> Table) -> Arc<Table> {
        self.exact_tables
            .once((node, variant), || Arc::new(table()))
    }

    /// A table that is within `error` of the stored result. The argument's rounding, by up to 0.6
    /// steps, takes half of that, or more if it must, and the entry's rounding the rest.
    pub fn tabulated(&self, curve: &Curve, error: f64) -> Tried<Tabulated> {
        let quarter_bits = (-4.0 * error.min(0.25).log2()).ceil() as i32;
        self.tables.once((curve.key(), quarter_bits), || {
            let (error, slope) = (
                (-f64::from(quarter_bits) / 4.0).exp2(),
                steepest(|t| curve.at(t), Interval::UNIT),
            );
            let drift = 2.0 * 0.6 * slope;
            let steps = (2.0 * drift / error).ceil().clamp(1.0, MAX_STEPS);
            let output = Units::new(-1.0, 2.0 * (error - drift / steps));
            if output.unit < 2.0 / MAX_STEPS {
                return Err("a table that is precise enough would have more than 16 bits".into());
            }
            let entry = |k: usize| {
                output
                    .stored(curve.at(2.0 * k as f64 / steps - 1.0))
                    .round()
                    .max(0.0) as i64
            };
            Ok(Tabulated {
                table: Arc::new(Table::new(0, (0..=steps as usize).map(entry).collect())),
                output: Units::new(curve.output.value(-1.0), curve.output.unit * output.unit),
                error,
                slope,
            })
        })
    }
}
