//! What a run of random circuits came to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use chimera_he::Plan;

use super::case::{Case, Worst};
use super::operations;

/// Beyond this share of circuits not run, the rest say little.
const MOST_SET_ASIDE: f64 = 0.15;

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub refused: usize,
    /// Planned, but predicted to take too much time or memory.
    pub skipped: usize,
    worst: Worst,
    elements: usize,
    in_doubt: usize,
    features: BTreeMap<String, usize>,
    operations: BTreeSet<String>,
}

impl Tally {
    pub fn pass(&mut self, case: &Case, plan: &Plan, worst: Worst) {
        self.passed += 1;
        self.worst.include(worst);
        let (elements, in_doubt) = case.elements();
        self.elements += elements;
        self.in_doubt += in_doubt;
        let names = case
            .operations
            .iter()
            .map(|op| format!("{:?} {}", op.kind, op.name));
        self.operations.extend(names);

        let (mut features, estimate) = (BTreeSet::new(), plan.estimate());
        for step in plan.steps() {
            features.insert(format!("scheme {}", step.scheme));
            features.extend(step.route.map(|route| format!("route {route}")));
        }
        features.extend((estimate.bootstraps > 0).then(|| "bootstraps".into()));
        features.extend((estimate.bridges > 0).then(|| "bridges".into()));
        for feature in features {
            *self.features.entry(feature).or_default() += 1;
        }
    }

    fn share(&self, count: usize) -> f64 {
        count as f64 / (self.passed + self.failed + self.refused + self.skipped).max(1) as f64
    }

    pub fn is_success(&self) -> bool {
        self.failed == 0 && self.share(self.refused + self.skipped) <= MOST_SET_ASIDE
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Circuits: {} right, {} failed", self.passed, self.failed)?;
        for (what, count) in [("Refused", self.refused), ("Too costly", self.skipped)] {
            let percent = 100.0 * self.share(count);
            writeln!(f, "{what}, and redrawn: {count} ({percent:.1}% of draws)")?;
        }
        let Worst {
            of_promise,
            of_prediction,
        } = self.worst;
        writeln!(
            f,
            "Worst error: {of_promise:.3} of the promise, {of_prediction:.3} of the prediction"
        )?;
        writeln!(
            f,
            "Elements: {}, of which {} had more than one right value",
            self.elements, self.in_doubt
        )?;
        writeln!(
            f,
            "Operations: {} of {}",
            self.operations.len(),
            operations::all().len()
        )?;
        (self.features.iter())
            .try_for_each(|(feature, count)| writeln!(f, "With {feature}: {count}"))
    }
}
