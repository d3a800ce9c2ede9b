//! A first estimate of a draft's time, before any prime is chosen.

use super::draft::{Draft, HUB_LOG_DEGREE, LOG_DEGREES};
use super::{Refusal, integers};
use crate::ckks::Bootstrap;
use crate::program::{Action, Instruction, Layout};
use crate::tfhe_bridge::LOOKUP_SECONDS;
use crate::torus::cost::key_switch_seconds;
use crate::{Scheme, Security};

/// About the modulus that a bootstrap works in, and the key switches that it is worth there.
const BOOTSTRAP_BITS: f64 = 560.0;
const BOOTSTRAP_SWITCHES: f64 = 45.0;
/// Key switching takes at least this much of the secure modulus.
const SPECIAL_BITS: f64 = 53.0;

impl Draft {
    /// For a modulus that is over the secure size by so many levels.
    fn too_deep(&self, excess: f64) -> Refusal {
        let (needed, bits) = (self.top, self.security.bits());
        let available = needed.saturating_sub(excess.ceil().max(1.0) as usize);
        let cure = match self.security {
            Security::Bits128 => "narrow the ranges",
            _ => "multiply less deeply, or use 128-bit security, which has bootstraps",
        };
        let cause = format!(
            "the circuit needs {needed} levels in a row, but at its precision {available} are \
             available at {bits}-bit security; {cure}"
        );
        Refusal::at(self.most_demanding(), cause)
    }

    /// Counts key switches, which are most of the time.
    pub(super) fn seconds_in(&self, log_degree: u32) -> Result<f64, Refusal> {
        let (program, mut scales) = (self.program(), self.scale_bits(log_degree)?);
        let mut reserve = if program.bootstraps.is_empty() {
            0.0
        } else {
            BOOTSTRAP_BITS
        };
        if self.hub_slots.is_some() {
            scales.iter_mut().for_each(|bits| *bits = bits.max(40.0));
            reserve = BOOTSTRAP_BITS + 100.0;
        }
        let mut sum = self.headroom_bits - scales[0];
        let mut moduli = scales.iter().map(|bits| {
            sum += bits;
            sum + bits
        });
        let moduli: Vec<f64> = moduli.by_ref().collect();
        let total = moduli[self.top] + reserve;
        let limit = |security: Security| f64::from(security.max_modulus_bits(log_degree));
        let excess = (total + SPECIAL_BITS - limit(self.security)) / (total / moduli.len() as f64);
        // A higher security leaves as few special primes as a larger modulus would.
        let crowded = total + limit(Security::Bits128) - limit(self.security);
        let switch = |bits| {
            key_switch_seconds(log_degree, bits, crowded).ok_or_else(|| self.too_deep(excess))
        };
        let switches = moduli
            .iter()
            .map(|&bits| switch(bits))
            .collect::<Result<Vec<_>, _>>()?;
        let way_up = BOOTSTRAP_SWITCHES * switch(total - reserve / 2.0)?;

        let t = integers::modulus(program, self.hub_slots.is_some()).0;
        let bits = integers::noise_bits(program, t) + (t as f64).log2() + 20.0;
        let least = if self.hub_slots.is_some() {
            HUB_LOG_DEGREE
        } else {
            *LOG_DEGREES.start()
        };
        let rings = (least..=*LOG_DEGREES.end())
            .find_map(|ring| Some((ring, key_switch_seconds(ring, 0.7 * bits, bits + 30.0)?)));
        let (bfv_ring, bfv_switch) = rings.ok_or_else(|| {
            let cause =
                "the integers are multiplied too deeply for results so wide; narrow the ranges";
            Refusal::at(integers::modulus(program, false).1, cause)
        })?;

        let seconds = |instruction: &Instruction| {
            let (slots, at) = match instruction.scheme {
                Scheme::Bfv => (1 << bfv_ring, bfv_switch),
                _ => (
                    1 << (log_degree - 1),
                    switches[(instruction.level + 1).min(self.top)],
                ),
            };
            let (tiles, len) = (
                instruction.len.div_ceil(slots) as f64,
                instruction.len as f64,
            );
            let switches_of = |map: usize| {
                let (map, layout) = (&program.maps[map], Layout::cyclic(slots));
                let (from, to) = (layout.period(map.columns), layout.period(map.rows));
                let diagonals = if map.is_general() {
                    from.min(to) as f64
                } else {
                    1.0
                };
                let blocks = layout.tiles(map.columns.max(map.rows)) as f64;
                blocks * diagonals.sqrt() + Layout::folds(from, to).count() as f64
            };
            match &instruction.action {
                Action::Input(..) => 0.0,
                Action::Combine(factors, _) => tiles * at * 0.05 * (2 + factors.len()) as f64,
                Action::Product if instruction.scheme == Scheme::Bfv => tiles * at * 2.2,
                Action::Product => tiles * at,
                Action::Linear(map, _) => at * switches_of(*map),
                Action::Fused(_, terms, _) => {
                    let terms = terms.iter().map(|term| switches_of(term.0));
                    way_up + switches[Bootstrap::INPUT_LEVEL] * terms.sum::<f64>()
                }
                Action::Stage(stage) => {
                    let stage = &program.stages[*stage];
                    tiles
                        * 1.4
                        * stage.multiplications().max(1) as f64
                        * switches[instruction.level + stage.depth() * 2 / 3]
                }
                Action::Bootstrap(place) => {
                    let bootstrap = &program.bootstraps[*place];
                    tiles
                        * way_up
                        * if bootstrap.takes_two_passes() {
                            2.0
                        } else {
                            1.0
                        }
                }
                Action::Cross(crossing) => {
                    tiles * (way_up * crossing.ways_up() as f64 + 15.0 * switches[self.departure])
                        + len * crossing.lookups() as f64 * LOOKUP_SECONDS
                }
                Action::Table(table) => match (&program.tables[*table], instruction.scheme) {
                    (table, Scheme::Bfv) => tiles * at * 4.0 * (table.entries.len() as f64).sqrt(),
                    (table, _) => len * table.tree().map_or(f64::INFINITY, |tree| tree.seconds()),
                },
            }
        };
        Ok(program.instructions.iter().map(seconds).sum())
    }
}
