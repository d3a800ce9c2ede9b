//! Why there is no plan, and what would have one.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::circuit::{Graph, Id};
use crate::{Error, Options, Plan};

/// No precision is this many bits too fine.
const MAX_EXCESS_BITS: i32 = 1024;

pub(super) struct Refusal {
    node: Id,
    cause: Cause,
}

enum Cause {
    Unmet(String),
    Memory {
        needed: u64,
        available: u64,
        keys: bool,
    },
}

/// What the machine, or its container, has in all.
fn machine_bytes() -> u64 {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    let total = |system: System| {
        system
            .cgroup_limits()
            .map_or(system.total_memory(), |limits| limits.total_memory)
    };
    system
        .ok()
        .map(total)
        .filter(|&bytes| bytes > 0)
        .unwrap_or(u64::MAX)
}

impl Refusal {
    pub fn at(node: Id, cause: impl Into<String>) -> Self {
        let cause = Cause::Unmet(cause.into());
        Self { node, cause }
    }

    pub fn check_memory(plan: &Plan, options: &Options) -> Result<(), Self> {
        let (estimate, available) = (
            plan.estimate(),
            options.memory_bytes.unwrap_or_else(machine_bytes),
        );
        let (needed, keys) = (
            estimate.memory_bytes,
            2 * estimate.key_bytes > estimate.memory_bytes,
        );
        (needed <= available).then_some(()).ok_or_else(|| Self {
            node: plan.hungriest(keys),
            cause: Cause::Memory {
                needed,
                available,
                keys,
            },
        })
    }

    /// Whether this came nearer to a plan than another.
    pub fn is_nearer_than(&self, other: &Self) -> bool {
        let needed = |refusal: &Self| match refusal.cause {
            Cause::Memory { needed, .. } => needed,
            Cause::Unmet(_) => u64::MAX,
        };
        needed(self) < needed(other)
    }

    /// The error for the user. If coarser outputs can be planned, it names the finest.
    pub fn explained(
        self,
        graph: &Graph,
        tolerances: &[Option<f64>],
        attempt: impl Fn(&[Option<f64>]) -> Option<Self>,
    ) -> Error {
        let mut node = graph.describe(self.node);
        let mut cause = match self.cause {
            Cause::Unmet(cause) => cause,
            Cause::Memory {
                needed,
                available,
                keys,
            } => {
                let (largest, cure) = match keys {
                    true => (
                        format!("keys, above all those for {node}"),
                        "narrow the ranges or ask for fewer bits",
                    ),
                    false => (node, "run the circuit on shorter vectors, a part at a time"),
                };
                return Error::Memory {
                    needed,
                    available,
                    largest,
                    cure,
                };
            }
        };
        let mut follows = vec![false; graph.nodes.len()];
        for id in self.node..follows.len() {
            follows[id] = id == self.node
                || graph.nodes[id]
                    .op
                    .operands()
                    .into_iter()
                    .any(|x| follows[x]);
        }
        // Of the reals that follow, the one that is finest beside its range is the likely cause.
        let fineness =
            |i: usize| Some(graph.nodes[graph.outputs[i].node].range.size() / tolerances[i]?);
        let reals = (0..tolerances.len())
            .filter(|&i| follows[graph.outputs[i].node])
            .filter_map(|i| Some((i, fineness(i)?)));
        let Some((finest, fineness)) = reals.clone().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return Error::Node { node, cause };
        };
        let refusal_without = |bits: i32| {
            let mut coarser = tolerances.to_vec();
            for (i, own) in reals.clone() {
                coarser[i] = coarser[i].map(|tolerance| {
                    tolerance * (f64::from(bits).exp2() * (own / fineness)).max(1.0)
                });
            }
            attempt(&coarser)
        };
        // A result as coarse as its range would be of no use.
        let (mut too_few, mut enough) = (0, (fineness.log2() as i32 - 1).min(MAX_EXCESS_BITS));
        if enough <= 0 || refusal_without(enough).is_some() {
            return Error::Node { node, cause };
        }
        while enough > too_few + 1 {
            let bits = too_few.midpoint(enough);
            let Some(refusal) = refusal_without(bits) else {
                enough = bits;
                continue;
            };
            too_few = bits;
            // The cause that is met last is the limit.
            if let Cause::Unmet(nearer) = refusal.cause {
                (node, cause) = (graph.describe(refusal.node), nearer);
            }
        }
        let output = &graph.outputs[finest];
        Error::Precision {
            output: output.name.clone(),
            asked: output.precision.map_or(0, |precision| precision.0),
            reachable: tolerances[finest].map_or(0, |tolerance| -tolerance.log2() as i32) - enough,
            node,
            cause,
        }
    }
}
