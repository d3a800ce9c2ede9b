//! The methods of steps whose argument holds integers, and so is a table on any route.

use super::{Core, INTEGER_LIMIT, Method, Request, fits_a_bridge, offset_in_tfhe};
use crate::circuit::{Interval, Op};
use crate::planner::fits::Tried;
use crate::program::{Table, Units};
use crate::tfhe_bridge::Width;
use crate::{Route, Scheme};

const MAX_POLYNOMIAL_ENTRIES: usize = 1024;

impl Request<'_> {
    /// The kernel at each integer of the argument, and its range.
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

    pub(super) fn table_polynomial(&self) -> Tried<Method> {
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

    pub(super) fn exact_series(&self) -> Tried<Method> {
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

    pub(super) fn exact_table(&self, scheme: Scheme) -> Tried<Method> {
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

fn check_entries(domain: Interval, most: usize) -> Tried<()> {
    match domain.width() < most as f64 {
        true => Ok(()),
        false => Err(format!(
            "its argument ranges from {domain}, which is more than {most} integers"
        )),
    }
}
