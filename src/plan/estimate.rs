//! Predicted time and memory, from the costs that the dry run found.

use super::Plan;
use crate::Scheme;
use crate::circuit::Id;
use crate::program::{Action, Register, waves};
use crate::run::Cost;
use crate::tfhe_bridge::LOOKUP_SECONDS;
use crate::torus::cost::on_this_machine;

/// Routes are chosen for so many threads, so that a plan does not depend on the machine.
const REFERENCE_THREADS: usize = 2;
/// Threads that work apart still share the caches and the memory.
const CROWDING: f64 = 1.1;
/// The program's code, transform tables and encoders.
const BASE_BYTES: f64 = 40e6;

/// What a plan is predicted to take.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// [`crate::Server::run`] after [`crate::Server::prepare`], on the current `rayon` pool and a
    /// core like the reference machine's.
    pub seconds: f64,
    /// The server's peak, keys included.
    pub memory_bytes: u64,
    /// The server's keys, in memory.
    pub key_bytes: u64,
    /// The encrypted inputs, in memory.
    pub input_bytes: u64,
    /// Refreshes and batched lookups of a ciphertext, apart from those inside bridges.
    pub bootstraps: usize,
    /// Ciphertexts that take a bridge.
    pub bridges: usize,
    /// Programmable bootstraps in TFHE.
    pub lookups: usize,
}

/// The time of instructions that run side by side.
fn wave_seconds(costs: &[Cost], wave: &[Register], threads: usize) -> f64 {
    let costs = || wave.iter().map(|&x| &costs[x]);
    let on = |threads| {
        costs()
            .map(|cost| on_this_machine(cost.seconds, threads, cost.log_degree))
            .sum::<f64>()
    };
    // Tiles are shared out whole. The threads that are left over help inside the operations.
    let alone = |cost: &Cost| on_this_machine(cost.seconds, 1, cost.log_degree) / cost.parts as f64;
    let (total, longest) = (on(1), costs().map(alone).fold(0.0, f64::max));
    let apart = CROWDING * (total / threads as f64).max(longest);
    // A value's last lookup waits for its others.
    let rounds = |lookups: f64| (lookups / threads as f64).ceil();
    let lookups = costs().map(|cost| {
        rounds(cost.lookups - cost.lookups.min(cost.values)) + rounds(cost.lookups.min(cost.values))
    });
    on(threads).min(apart) + lookups.sum::<f64>() * LOOKUP_SECONDS
}

impl Plan {
    fn seconds_on(&self, threads: usize) -> f64 {
        let waves = waves(&self.context().program, threads);
        waves
            .iter()
            .map(|wave| wave_seconds(&self.rehearsal().costs, wave, threads))
            .sum()
    }

    /// The time by which plans are compared. It is the same on every CPU path.
    pub(crate) fn reference_seconds(&self) -> f64 {
        let path = on_this_machine(1.0, 1, 16);
        let reference = |cost: &Cost| Cost {
            seconds: cost.seconds / path,
            ..*cost
        };
        let costs: Vec<Cost> = self.rehearsal().costs.iter().map(reference).collect();
        let waves = waves(&self.context().program, REFERENCE_THREADS);
        waves
            .iter()
            .map(|wave| wave_seconds(&costs, wave, REFERENCE_THREADS))
            .sum()
    }

    /// The predicted time of the step with this number, if it had the threads to itself.
    pub fn seconds(&self, step: usize) -> f64 {
        self.step_seconds().get(&step).copied().unwrap_or(0.0)
    }

    /// The time of each step, if it had the threads to itself.
    pub(super) fn step_seconds(&self) -> std::collections::HashMap<Id, f64> {
        let mut seconds = std::collections::HashMap::new();
        for (register, instruction) in self.context().program.instructions.iter().enumerate() {
            *seconds.entry(instruction.node).or_default() += wave_seconds(
                &self.rehearsal().costs,
                &[register],
                rayon::current_num_threads(),
            );
        }
        seconds
    }

    /// The node that works hardest, and so has the largest keys, or else that with the most data.
    pub(crate) fn hungriest(&self, for_keys: bool) -> Id {
        let size = |cost: &Cost| {
            if for_keys {
                cost.seconds
            } else {
                cost.result_bytes + cost.working_bytes
            }
        };
        let costs = self
            .rehearsal()
            .costs
            .iter()
            .zip(&self.context().program.instructions);
        (costs.max_by(|a, b| size(a.0).total_cmp(&size(b.0)))).map_or(0, |most| most.1.node)
    }

    /// The predicted time and memory.
    pub fn estimate(&self) -> Estimate {
        let (program, rehearsal) = (&self.context().program, self.rehearsal());
        let (costs, threads) = (&rehearsal.costs, rayon::current_num_threads());
        let input_bytes: f64 = program
            .encodings()
            .map(|(x, ..)| costs[x].result_bytes)
            .sum();
        let (mut live, mut peak, mut readers) = (input_bytes, input_bytes, program.readers());
        for wave in waves(program, threads) {
            live += wave.iter().map(|&x| costs[x].result_bytes).sum::<f64>();
            let parts: usize = wave.iter().map(|&x| costs[x].parts).sum();
            let working = wave
                .iter()
                .map(|&x| costs[x].working_bytes)
                .fold(0.0, f64::max);
            peak = peak.max(live + working * parts.min(threads) as f64);
            for &x in wave.iter().flat_map(|&x| &program.instructions[x].operands) {
                readers[x] -= 1;
                live -= if readers[x] == 0 {
                    costs[x].result_bytes
                } else {
                    0.0
                };
            }
        }
        let count = |counts: fn(&Action) -> bool| {
            let instructions = program
                .instructions
                .iter()
                .filter(|instruction| counts(&instruction.action));
            let slots = |scheme| {
                if scheme == Scheme::Tfhe {
                    Scheme::Ckks
                } else {
                    scheme
                }
            };
            instructions
                .map(|instruction| {
                    self.context()
                        .layout(slots(instruction.scheme))
                        .tiles(instruction.len)
                })
                .sum()
        };
        Estimate {
            seconds: self.seconds_on(threads) + 0.0,
            memory_bytes: (BASE_BYTES + rehearsal.key_bytes + rehearsal.prepared_bytes + peak)
                as u64,
            key_bytes: rehearsal.key_bytes as u64,
            input_bytes: input_bytes as u64,
            bootstraps: count(|action| action.bootstrap().is_some()),
            bridges: count(|action| matches!(action, Action::Cross(_))),
            lookups: costs.iter().map(|cost| cost.lookups).sum::<f64>().round() as usize,
        }
    }
}
