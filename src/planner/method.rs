//! How a non-linear step is computed on each route.
//!
//! Every such step is a *kernel* of one argument. That of a maximum is the ReLU of a difference.

use std::sync::{Arc, LazyLock};

use super::fits::{Curve, Fits, Polynomial, Tried};
use super::survey::Survey;
use crate::circuit::{Function, Id, Interval, Node, Op, steepest};
use crate::ckks::Series;
use crate::program::{Table, Units};
use crate::tfhe_bridge::{Crossing, Width};
use crate::{Route, Scheme};

/// A sign's range is widened by this factor, which keeps values from its steep ends.
const ROOM: f64 = 1.06;
/// A comparison's argument may be off by this share of the gap, and [`STEP_GAP`] is left on each
/// side of the middle even at the far tail of that error.
const STEP_LIMIT: f64 = 1.0 / 16.0;
const STEP_GAP: f64 = 0.39;
/// The same for an integer that is read from CKKS, in steps.
pub(super) const INTEGER_LIMIT: f64 = 0.15;
/// For a real that is rounded, whose bridge has a doubt of 0.1.
const ROUNDING_LIMIT: f64 = 0.02;
const MAX_POLYNOMIAL_ENTRIES: usize = 1024;

static RELU: LazyLock<Function> = LazyLock::new(|| Function::closure(|x| x.max(0.0)));

#[derive(Clone)]
pub(super) enum Core {
    Polynomial(Arc<Polynomial>),
    /// Inside a bootstrap.
    Series(Arc<Series>),
    /// A bridge that gives 1 from `gap` up, and 0 from −`gap` down.
    Sign {
        to: Scheme,
        bound: f64,
        gap: f64,
    },
    /// A bridge that rounds.
    Rounding(Scheme),
    /// In BFV or TFHE, on the argument's integers or on steps of a real.
    Table(Scheme, Arc<Table>),
}

#[derive(Clone)]
pub(super) struct Method {
    pub route: Route,
    pub core: Core,
    /// Those in which the core takes its argument, and gives its result.
    pub input: Units,
    pub output: Units,
    /// What the offset of `input` is stored as.
    pub centre: f64,
    /// Whether the core's domain has no room for the argument's error. The argument is then
    /// squeezed in, which doubles the effect of that error.
    pub squeezes: bool,
    /// Whether the result is a bit that multiplies the argument.
    pub gated: bool,
    /// The most by which the kernel is off.
    pub error: f64,
    /// How an error in the argument grows, and how large it and its noise alone may be.
    pub slope: f64,
    pub limit: f64,
    pub noise_limit: f64,
}

impl Method {
    fn new(route: Route, core: Core, input: Units, output: Units) -> Self {
        Self {
            route,
            core,
            input,
            output,
            centre: 0.0,
            squeezes: false,
            gated: false,
            error: 0.0,
            slope: 0.0,
            limit: f64::INFINITY,
            noise_limit: f64::INFINITY,
        }
    }

    fn polynomial(polynomial: Arc<Polynomial>, input: Units, output: Units) -> Self {
        Self {
            error: polynomial.error * output.unit.abs(),
            slope: polynomial.gains[0] * (output.unit / input.unit).abs(),
            ..Self::new(
                Route::Polynomial,
                Core::Polynomial(polynomial),
                input,
                output,
            )
        }
    }

    /// Whether the argument is above `middle`.
    fn sign(route: Route, middle: f64, bound: f64, gap: f64) -> Tried<Self> {
        let to = if route == Route::Tfhe {
            Scheme::Tfhe
        } else {
            Scheme::Ckks
        };
        let relative = Crossing::Sign {
            to,
            bound: 1.0,
            gap: gap / bound,
        };
        relative
            .check()
            .map_err(|_| format!("a bridge cannot tell {gap:.2e} from 0 within ±{bound:.2e}"))?;
        Ok(Self::new(
            route,
            Core::Sign { to, bound, gap },
            Units::new(middle, 1.0),
            Units::PLAIN,
        ))
    }

    /// Where the kernel's result is.
    pub fn scheme(&self) -> Scheme {
        match self.core {
            Core::Polynomial(_) | Core::Series(_) => Scheme::Ckks,
            Core::Sign { to, .. } | Core::Rounding(to) | Core::Table(to, _) => to,
        }
    }
}

/// One step, and the error that it may have.
pub(super) struct Request<'a> {
    pub survey: &'a Survey<'a>,
    pub fits: &'a Fits,
    pub id: Id,
    pub home: Scheme,
    pub error: f64,
}

impl Request<'_> {
    fn node(&self) -> &Node {
        &self.survey.graph.nodes[self.id]
    }

    fn argument(&self) -> Vec<(Id, f64)> {
        self.node().op.argument().unwrap_or_default()
    }

    fn domain(&self) -> Interval {
        self.survey.graph.range_of(&self.argument())
    }

    /// How many integers the argument ranges over, if it holds integers.
    fn entries(&self) -> Option<usize> {
        let is_discrete = match self.node().op {
            Op::Table(..) => true,
            Op::Max(_) => self.node().whole,
            Op::Positive(x, _) => self.survey.graph.nodes[x].whole,
            _ => false,
        };
        is_discrete.then(|| self.domain().width() as usize + 1)
    }

    /// The kernel at each of those, and its range.
    fn kernel(&self) -> (impl Iterator<Item = f64>, Interval) {
        let (op, domain) = (&self.node().op, self.domain());
        let at = move |k: f64| match op {
            Op::Table(_, entries) => entries[(k - domain.low) as usize],
            Op::Positive(..) => f64::from(k > 0.0),
            _ => k.max(0.0),
        };
        (
            domain.integers().map(at),
            self.survey.graph.kernel_range(self.id),
        )
    }

    pub fn method(&self, route: Route) -> Tried<Method> {
        let (node, entries) = (self.node(), self.entries());
        let in_bfv = self.home == Scheme::Bfv && entries.is_some();
        match (route, &node.op) {
            (Route::Polynomial, _) if in_bfv => self.exact_table(Scheme::Bfv),
            (Route::Lookup, _) if entries.is_some_and(|count| count <= Series::MAX_ENTRIES) => {
                self.exact_series()
            }
            (Route::Tfhe, _) if in_bfv || self.is_max_for_tfhe() => self.exact_table(Scheme::Tfhe),

            (Route::Polynomial, Op::Table(..)) => self.table_polynomial(),
            (Route::Lookup, Op::Table(..)) => Err("a table has at most 256 entries".into()),
            (Route::Tfhe, Op::Table(..)) => self.exact_table(Scheme::Tfhe),

            (Route::Polynomial, Op::Round(_)) => Err("none can round".into()),
            (_, Op::Round(_)) => self.rounding(route),

            (Route::Lookup, Op::Function(_, Function::Series(series))) => Ok(Method {
                slope: steepest(|t| series.at(t), Interval::UNIT),
                ..Method::new(
                    route,
                    Core::Series(Arc::clone(series)),
                    Units::PLAIN,
                    Units::PLAIN,
                )
            }),
            (Route::Polynomial, Op::Function(_, Function::Polynomial(polynomial))) => {
                Ok(Method::polynomial(
                    self.fits.given(self.id, polynomial)?,
                    Units::PLAIN,
                    Units::PLAIN,
                ))
            }
            (_, Op::Function(_, Function::Series(_) | Function::Polynomial(_))) => {
                Err("it has a route of its own".into())
            }
            (_, Op::Function(_, function)) => {
                self.curve(route, &Curve::new(function, self.domain(), node.range))
            }

            (Route::Polynomial, Op::Positive(..))
                if entries.is_none()
                    && !self.survey.may_be_soft[self.id]
                    && node.route.is_none() =>
            {
                Err("reals that nearly tie would give no clean bit".into())
            }
            (_, &Op::Positive(_, gap)) => self.step(route, gap, self.error),
            _ if entries.is_some() => {
                let size = self.domain().size();
                let step = self.step(route, 1.0, self.error / size)?;
                Ok(Method {
                    gated: true,
                    error: step.error * size,
                    ..step
                })
            }
            _ => self.relu(route),
        }
    }

    /// A ReLU that is wanted in TFHE would gain nothing from a product in the slots.
    fn is_max_for_tfhe(&self) -> bool {
        matches!(self.node().op, Op::Max(_)) && self.node().scheme == Some(Scheme::Tfhe)
    }

    /// 0 up to 0, and 1 from `gap` on.
    fn step(&self, route: Route, gap: f64, error: f64) -> Tried<Method> {
        let bound = ROOM * (self.domain() + Interval::point(-gap / 2.0)).size() + gap / 2.0;
        let method = match route {
            Route::Polynomial => {
                let polynomial = self.fits.sign(STEP_GAP * gap / bound, 2.0 * error)?;
                Method::polynomial(
                    polynomial,
                    Units::new(gap / 2.0, bound),
                    Units::new(0.5, 0.5),
                )
            }
            _ => Method::sign(route, gap / 2.0, bound, STEP_GAP * gap)?,
        };
        Ok(Method {
            slope: 0.0,
            limit: STEP_LIMIT * gap,
            ..method
        })
    }

    fn relu(&self, route: Route) -> Tried<Method> {
        let (size, bound) = (self.domain().size(), ROOM * self.domain().size());
        let units = Units::new(0.0, bound);
        let by_sign = || {
            // A wrong sign is one of a value that is smaller than the error.
            let error = self.error.min(size / 4.0);
            Method::sign(route, 0.0, bound, error).map(|sign| Method {
                gated: true,
                error,
                ..sign
            })
        };
        let method = match route {
            Route::Polynomial => {
                Method::polynomial(self.fits.relu(self.error / bound)?, units, units)
            }
            Route::Lookup => {
                let curve = Curve::new(&RELU, Interval::UNIT, Interval::UNIT);
                let series = self
                    .fits
                    .series(&curve, self.error / bound)
                    .map(|fourier| Method {
                        error: fourier.error * bound,
                        ..Method::new(route, Core::Series(fourier.series), units, units)
                    });
                series.or_else(|_| by_sign())?
            }
            Route::Tfhe => by_sign()?,
        };
        Ok(Method {
            limit: (bound - size) / 3.0,
            ..method
        })
    }

    fn rounding(&self, route: Route) -> Tried<Method> {
        let (range, units) = (
            self.node().range,
            Units::new(offset_in_tfhe(self.node()), 1.0),
        );
        if !fits_a_bridge(range, units) {
            return Err(format!(
                "it ranges from {range}, which is more than 16 bits"
            ));
        }
        let to = if route == Route::Tfhe {
            Scheme::Tfhe
        } else {
            self.home
        };
        Ok(Method {
            limit: ROUNDING_LIMIT,
            ..Method::new(route, Core::Rounding(to), units, units)
        })
    }

    fn curve(&self, route: Route, curve: &Curve) -> Tried<Method> {
        let (input, error) = (
            Units::spanning(curve.domain),
            self.error / curve.output.unit,
        );
        let slope = |stored: f64| stored * curve.output.unit / input.unit;
        let (method, centre) = match route {
            Route::Polynomial => {
                let (polynomial, centre, output) = self.fits.curve(curve, self.error)?;
                // Just past its ends, a polynomial's error grows with the square of its degree.
                let degree = ((polynomial.gains.len() - 1).min(10) as f64).exp2();
                let method = Method {
                    noise_limit: input.unit / (degree * degree),
                    ..Method::polynomial(polynomial, input, output)
                };
                (method, centre)
            }
            Route::Lookup => {
                let fourier = self.fits.series(curve, error)?;
                let method = Method {
                    error: fourier.error * curve.output.unit,
                    slope: slope(fourier.slope),
                    noise_limit: input.unit / (16 * fourier.series.degree()) as f64,
                    ..Method::new(route, Core::Series(fourier.series), input, curve.output)
                };
                (method, 0.0)
            }
            Route::Tfhe => {
                let tabulated = self.fits.tabulated(curve, error)?;
                let step = curve.domain.width() / (tabulated.table.entries.len() - 1) as f64;
                let (core, input) = (
                    Core::Table(Scheme::Tfhe, tabulated.table),
                    Units::new(curve.domain.low, step),
                );
                return Ok(Method {
                    error: tabulated.error * curve.output.unit,
                    slope: slope(tabulated.slope),
                    limit: INTEGER_LIMIT * step,
                    ..Method::new(route, core, input, tabulated.output)
                });
            }
        };
        Ok(match curve.room {
            0.0 => Method {
                centre,
                squeezes: true,
                limit: input.unit / 64.0,
                ..method
            },
            room => Method {
                centre,
                limit: room,
                noise_limit: f64::INFINITY,
                ..method
            },
        })
    }

    fn table_polynomial(&self) -> Tried<Method> {
        let (domain, (kernel, range)) = (self.domain(), self.kernel());
        check_entries(domain, MAX_POLYNOMIAL_ENTRIES)?;
        let (input, output) = (Units::spanning(domain.widened(0.5)), Units::spanning(range));
        let polynomial = self
            .fits
            .table(kernel.map(|y| output.stored(y)).collect())?;
        Ok(Method {
            limit: INTEGER_LIMIT / 8.0,
            ..Method::polynomial(polynomial, input, output)
        })
    }

    fn exact_series(&self) -> Tried<Method> {
        let (kernel, range) = self.kernel();
        let (input, output) = (Units::new(self.domain().low, 1.0), Units::spanning(range));
        let series = self
            .fits
            .exact_series(kernel.map(|y| output.stored(y)).collect())?;
        // The series is flat at each integer, and an argument that is δ off moves it by 3.3·δ².
        let limit = ((self.error / 3.3 / range.width()).sqrt() / 2.0).min(INTEGER_LIMIT / 4.0);
        Ok(Method {
            error: 3.3 * (2.0 * limit).powi(2) * range.width(),
            limit,
            ..Method::new(Route::Lookup, Core::Series(series), input, output)
        })
    }

    fn exact_table(&self, scheme: Scheme) -> Tried<Method> {
        let (node, domain, (kernel, range)) = (self.node(), self.domain(), self.kernel());
        let in_tfhe = scheme == Scheme::Tfhe;
        check_entries(
            domain,
            if in_tfhe {
                1 << Width::MAX_BITS
            } else {
                MAX_POLYNOMIAL_ENTRIES
            },
        )?;
        let input = match self.argument()[..] {
            [(x, _)] if in_tfhe => Units::new(offset_in_tfhe(&self.survey.graph.nodes[x]), 1.0),
            _ => Units::new(domain.low, 1.0),
        };
        // Real entries are rounded.
        let log_step = if node.whole {
            0
        } else {
            (2.0 * self.error.min(range.width() / 2.0)).log2().floor() as i32
        };
        let least = if matches!(node.op, Op::Max(_)) {
            0.0
        } else {
            offset_in_tfhe(node)
        };
        let output = Units::new(least, f64::from(log_step).exp2());
        if in_tfhe && !(fits_a_bridge(domain, input) && fits_a_bridge(range, output)) {
            return Err("a table takes and gives at most 16 bits".into());
        }
        let table = self
            .fits
            .exact_table(self.id, 2 * log_step + i32::from(in_tfhe), || {
                let entries = kernel.map(|y| output.stored(y).round() as i64);
                Table::new(input.stored(domain.low) as i64, entries.collect())
            });
        let route = if in_tfhe {
            Route::Tfhe
        } else {
            Route::Polynomial
        };
        Ok(Method {
            error: if node.whole { 0.0 } else { output.unit / 2.0 },
            limit: INTEGER_LIMIT,
            ..Method::new(route, Core::Table(scheme, table), input, output)
        })
    }
}

/// TFHE counts from the least value, which takes the fewest bits, unless the user will see it.
pub(super) fn offset_in_tfhe(node: &Node) -> f64 {
    if node.scheme == Some(Scheme::Tfhe) {
        0.0
    } else {
        node.range.low
    }
}

fn fits_a_bridge(range: Interval, units: Units) -> bool {
    let ends = [range.low, range.high].map(|end| units.stored(end).round() as i64);
    Width::covering(ends[0]..=ends[1]).is_ok()
}

fn check_entries(domain: Interval, most: usize) -> Tried<()> {
    match domain.width() < most as f64 {
        true => Ok(()),
        false => Err(format!(
            "its argument ranges from {domain}, which is more than {most} integers"
        )),
    }
}
