//! A plan in words.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;

use super::{Plan, Step};
use crate::Scheme;
use crate::circuit::Interval;
use crate::values::Type;

/// A longer plan shows only its slowest steps.
const MAX_ROWS: usize = 40;

impl Step {
    /// Its name, and an input's. The quoting keeps any text on one line.
    pub(super) fn title(&self) -> String {
        match &self.input {
            Some(input) => format!("input {input:?}"),
            None => self.name.clone(),
        }
    }

    pub(super) fn interval(&self) -> Interval {
        Interval::new(*self.range.start(), *self.range.end())
    }
}

fn time(seconds: f64) -> String {
    format!(
        "{:.1?}",
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    )
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (context, estimate, seconds) = (self.context(), self.estimate(), self.step_seconds());
        let seconds = |step: &Step| seconds.get(&step.id).copied().unwrap_or(0.0);
        let mut rows: Vec<&Step> = self.steps().iter().collect();
        rows.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
        rows.truncate(MAX_ROWS);
        rows.sort_by_key(|step| step.id);

        let width = rows
            .iter()
            .map(|step| step.title().chars().count())
            .fold(4, usize::max);
        let mut row = |[id, title, len, range, scheme, route, time]: [&str; 7]| {
            let line = format!(
                "{id:>5}  {title:width$}  {len:>8}  {range:24}  {scheme:6}  {route:14}  {time:>8}"
            );
            writeln!(formatter, "{}", line.trim_end())
        };
        row(["Node", "Step", "Length", "Range", "Scheme", "Route", "Time"])?;
        for step in &rows {
            row([
                &step.id.to_string(),
                &step.title(),
                &step.len.to_string(),
                &step.interval().to_string(),
                &step.scheme.to_string(),
                &step
                    .route
                    .map(|route| route.to_string())
                    .unwrap_or_default(),
                &Some(seconds(step))
                    .filter(|&seconds| seconds > 0.0)
                    .map(time)
                    .unwrap_or_default(),
            ])?;
        }
        if self.steps().len() > rows.len() {
            writeln!(
                formatter,
                "and {} faster steps",
                self.steps().len() - rows.len()
            )?;
        }
        writeln!(formatter)?;

        for (port, (node, error)) in context
            .program
            .outputs
            .iter()
            .zip(&self.0.errors)
            .take(MAX_ROWS)
        {
            let promise = match port.kind {
                Type::Real => format!("within {error:.2e}"),
                _ => "exact".into(),
            };
            let (name, len, kind) = (&port.name, port.len, port.kind.name());
            writeln!(
                formatter,
                "Output {name:?}: node {node}, {kind} of length {len}, {promise}"
            )?;
        }
        if let Some(ckks) = &context.parameters.ckks {
            writeln!(formatter, "CKKS: {ckks:?}")?;
        }
        if let Some(bfv) = context
            .parameters
            .bfv
            .as_ref()
            .filter(|_| context.program.uses(Scheme::Bfv))
        {
            writeln!(formatter, "BFV: {bfv:?}")?;
        }
        let (bootstraps, bridges, lookups) =
            (estimate.bootstraps, estimate.bridges, estimate.lookups);
        writeln!(
            formatter,
            "Bootstraps: {bootstraps}; bridges: {bridges}; TFHE lookups: {lookups}"
        )?;
        write!(
            formatter,
            "Predicted: {} on {} threads, {} of memory, {} of keys, {} of inputs",
            time(estimate.seconds),
            rayon::current_num_threads(),
            ByteSize(estimate.memory_bytes),
            ByteSize(estimate.key_bytes),
            ByteSize(estimate.input_bytes),
        )
    }
}
