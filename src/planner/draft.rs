//! A program with its levels and scales, and a first estimate of its time. No prime is chosen yet,
//! so drafts are cheap to compare.

use std::iter::repeat;

use super::emitter::Emitter;
use super::{Refusal, fusion, integers, levels};
use crate::circuit::{Interval, Pattern};
use crate::ckks::Bootstrap;
use crate::program::{Action, Program};
use crate::tfhe_bridge::{Crossing, HubSpec, Sign};
use crate::{Scheme, Security};

pub(super) const LOG_DEGREES: std::ops::RangeInclusive<u32> = 12..=17;
pub(super) const HUB_LOG_DEGREE: u32 = 16;
const MAX_SCALE_BITS: f64 = 59.5;
/// A level takes at least this much from the modulus.
const LEAST_DROP_BITS: f64 = 15.0;
/// A sign of b bits needs roundings of about 2^-(b + this) on its way into TFHE.
const SIGN_MARGIN_BITS: f64 = 5.5;
/// Up to this many bits of noise, BFV has no refresh. With them, it has so many products between.
const UNREFRESHED_BITS: f64 = 1300.0;
const PRODUCTS_BETWEEN_REFRESHES: f64 = 10.0;
/// Top levels to try, above the least that has room for a refresh.
const SPARE_LEVELS: [usize; 5] = [0, 3, 7, 12, 18];

pub(super) struct Draft {
    pub emitter: Emitter,
    /// The top level of CKKS, and the one from which values leave it.
    pub top: usize,
    pub departure: usize,
    /// The slots that cross, if there is a hub.
    pub hub_slots: Option<usize>,
    pub log_degree: u32,
    /// The least ring that has the slots that the levels count on.
    pub least_log_degree: u32,
    pub headroom_bits: f64,
    deviations: Vec<(f64, usize)>,
    pub security: Security,
    pub seconds: f64,
}

/// Spare slots let the blocks of a TFHE integer share one way up.
fn hub_slots(program: &Program) -> usize {
    let lanes = |crossing: &Crossing| match *crossing {
        Crossing::Integers {
            from: Scheme::Tfhe,
            least,
            most,
            ..
        } => ((most - least).max(1).ilog2() / 2 + 1).next_power_of_two(),
        _ => 1,
    };
    let crossing = program
        .crossings()
        .map(|(crossing, len)| len.next_power_of_two() * lanes(crossing) as usize);
    crossing
        .fold(integers::longest(program), usize::max)
        .next_power_of_two()
        .clamp(16, HubSpec::MAX_SLOTS)
}

impl Draft {
    /// The ways to give a program its levels, the fastest first.
    pub fn all(emitter: &Emitter, security: Security) -> Result<Vec<Self>, Refusal> {
        let mut emitter = emitter.rewritten(|_, _, _| Ok(()))?;
        let can_bootstrap = security == Security::Bits128;
        let mut instructions = emitter.program.instructions.iter();
        if let Some(instruction) =
            instructions.find(|instruction| !can_bootstrap && instruction.is_bootstrap_or_bridge())
        {
            let cause = "it needs a bootstrap or a bridge, which exist only at 128-bit security";
            return Err(Refusal::at(instruction.node, cause));
        }
        let (t, _) = integers::modulus(&emitter.program, true);
        let most = PRODUCTS_BETWEEN_REFRESHES * integers::product_bits(t);
        let unrefreshed = if emitter.program.needs_hub() {
            most
        } else {
            UNREFRESHED_BITS
        };
        if can_bootstrap
            && t < integers::MAX_HUB_MODULUS
            && integers::noise_bits(&emitter.program, t) > unrefreshed
        {
            emitter = integers::with_refreshes(&emitter, t, most)?;
        }
        let program = &emitter.program;
        let hub_slots = program.needs_hub().then(|| hub_slots(program));
        let departures = match hub_slots {
            Some(slots) => vec![HubSpec::new(slots).departure_level()],
            None if program.crossings().next().is_none() => vec![0],
            None => vec![
                Sign::depth(*LOG_DEGREES.start()),
                Sign::depth(*LOG_DEGREES.end()),
            ],
        };
        let (mut drafts, mut refusal) = (Vec::new(), None);
        let fused = fusion::fused(&emitter)?;
        let forms = fused.iter().chain([&emitter]);
        for (emitter, &departure) in forms.flat_map(|form| repeat(form).zip(&departures)) {
            let program = &emitter.program;
            let depth = levels::top(program, &levels::needed(program, departure));
            let least = levels::least_top(program).max(departure + 2);
            let tops = SPARE_LEVELS
                .iter()
                .map(|spare| least + spare)
                .filter(|&top| top < depth && can_bootstrap);
            let refreshed = tops.map(|top| levels::with_refreshes(emitter, top, departure));
            for emitter in refreshed.chain([Ok(emitter.clone())]) {
                match emitter.and_then(|emitter| Self::new(emitter, departure, hub_slots, security))
                {
                    Ok(draft) => drafts.push(draft),
                    Err(cause) => refusal = refusal.or(Some(cause)),
                }
            }
        }
        drafts.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        refusal
            .filter(|_| drafts.is_empty())
            .map_or(Ok(drafts), Err)
    }

    fn new(
        mut emitter: Emitter,
        departure: usize,
        hub_slots: Option<usize>,
        security: Security,
    ) -> Result<Self, Refusal> {
        levels::assign(&mut emitter.program, departure);
        let program = &emitter.program;
        let own: Vec<usize> = program
            .instructions
            .iter()
            .map(|instruction| instruction.level)
            .collect();
        let mut top = levels::top(program, &own).max(departure + usize::from(hub_slots.is_some()));
        if hub_slots.is_some() || !program.bootstraps.is_empty() {
            top = top.max(Bootstrap::INPUT_LEVEL);
        }
        let mut deviations = levels::deviations(&emitter, top, departure, hub_slots.unwrap_or(1));
        let (mut headroom_bits, mut least_log_degree) = (3.0_f64, *LOG_DEGREES.start());
        for (instruction, facts) in program.instructions.iter().zip(&emitter.facts) {
            let mut size = facts.size;
            match &instruction.action {
                &Action::Cross(Crossing::Sign { bound, gap, .. }) if hub_slots.is_none() => {
                    let deviation = gap / bound / SIGN_MARGIN_BITS.exp2();
                    for least in deviations[..=departure]
                        .iter_mut()
                        .filter(|least| deviation < least.0)
                    {
                        *least = (deviation, instruction.node);
                    }
                }
                _ if instruction.scheme != Scheme::Ckks => continue,
                Action::Combine(_, public) | Action::Fused(_, _, public) => {
                    size = size.max(Interval::around(public.iter().copied()).size())
                }
                Action::Linear(map, _) if program.depth(instruction, 0) == Some(0) => {
                    if matches!(program.maps[*map].pattern, Pattern::Window { start } if start > 0)
                    {
                        least_log_degree =
                            least_log_degree.max(program.maps[*map].columns.ilog2() + 1);
                    }
                }
                _ => {}
            }
            headroom_bits =
                headroom_bits.max(size.log2() + 3.0 - LEAST_DROP_BITS * instruction.level as f64);
        }
        let mut draft = Self {
            emitter,
            top,
            departure,
            hub_slots,
            log_degree: 0,
            least_log_degree,
            headroom_bits,
            deviations,
            security,
            seconds: f64::INFINITY,
        };
        let mut refusal = Some(Refusal::at(0, "no ring suits it"));
        for log_degree in draft.rings() {
            match draft.seconds_in(log_degree) {
                Ok(seconds) if seconds < draft.seconds => {
                    (draft.seconds, draft.log_degree) = (seconds, log_degree)
                }
                Ok(_) => {}
                Err(cause) => refusal = Some(cause),
            }
        }
        refusal
            .filter(|_| draft.seconds.is_infinite())
            .map_or(Ok(draft), Err)
    }

    pub fn program(&self) -> &Program {
        &self.emitter.program
    }

    /// The rings that CKKS could have.
    pub fn rings(&self) -> impl Iterator<Item = u32> + use<> {
        let (departure, least) = (self.departure, self.least_log_degree);
        let rings = match self.hub_slots {
            Some(_) => HUB_LOG_DEGREE..=HUB_LOG_DEGREE,
            None if self.program().bootstraps.is_empty() => least..=*LOG_DEGREES.end(),
            None => least.max(15)..=*LOG_DEGREES.end(),
        };
        let has_hub = self.hub_slots.is_some();
        rings.filter(move |&ring| has_hub || departure == 0 || Sign::depth(ring) == departure)
    }

    /// The node that asks for the most precision.
    pub fn most_demanding(&self) -> usize {
        let least = self
            .deviations
            .iter()
            .filter(|least| least.0.is_finite())
            .min_by(|a, b| a.0.total_cmp(&b.0));
        least.map_or_else(
            || {
                self.program()
                    .instructions
                    .last()
                    .map_or(0, |last| last.node)
            },
            |least| least.1,
        )
    }

    /// Just enough scale for each level. A rounding has a deviation of N/6 in each slot, and a key
    /// switch up to half as much again.
    pub fn scale_bits(&self, log_degree: u32) -> Result<Vec<f64>, Refusal> {
        let mut below = 0.0;
        let bits = |&(deviation, node): &(f64, usize)| {
            let bits =
                (f64::from(log_degree) - 2.0 - deviation.log2()).max(f64::from(log_degree) + 9.0);
            below = bits.max((below + LEAST_DROP_BITS) / 2.0);
            (below <= MAX_SCALE_BITS).then_some(below).ok_or_else(|| {
                Refusal::at(node, format!("it needs {below:.0} bits of scale, and CKKS has at most 60; narrow the ranges"))
            })
        };
        self.deviations.iter().map(bits).collect()
    }
}
