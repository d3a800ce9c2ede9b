//! From what a bootstrap is for to the size of everything in it, before any primes exist.
//!
//! A value v travels as the torus point x = v·gain. All else follows from the error that x may
//! have, and from how much each step amplifies its own roundings.

use std::f64::consts::TAU;
use std::ops::Range;

use chimera_torus::ring::LOG_DEGREES;
use chimera_torus::rlwe::RaiseKey;

use super::budget::Budget;
use super::circle::Circle;
use super::parity::{self, Parity};
use super::sine::Sine;
use super::spec::Function;
use super::{Bootstrap, BootstrapSpec, Series};
use crate::linear::fourier::{Direction, stage_layers};
use crate::spec::{LEAST_DROP_BITS, LEAST_SCALE_BITS, keep_apart};
use crate::{Error, Result};

/// Bits of precision below the bound.
const ONE_PASS_BITS: f64 = BootstrapSpec::ONE_PASS_BITS as f64;
const TWO_PASS_BITS: f64 = 40.0;
/// A coarser refresh is no cheaper, and the sine must stay near its cubic.
const LEAST_BITS: f64 = 6.0;
const MAX_FUNCTIONS: usize = 256;
/// A stage takes this many layers: more on the way down, where the modulus is small.
const LAYERS_DOWN: u32 = 5;
const LAYERS_UP: u32 = 4;

#[derive(Debug)]
pub(super) enum Periodic {
    Sine(Sine),
    Circle(Circle),
    Parity(Parity),
}

#[derive(Debug)]
pub(super) struct Design {
    pub periodic: Periodic,
    pub real: bool,
    /// Whether packed parts stay packed.
    side_by_side: bool,
    /// The slots that are kept.
    pub slots: usize,
    /// Torus turns for one unit of input.
    pub gain: f64,
    /// With two passes, one pass returns its input divided by this power of two.
    pub shrink: Option<f64>,
    /// The deviation that one source may add to x.
    pub tolerance: f64,
    /// The deviation that an input's own noise may have.
    input_tolerance: f64,
    budget: Budget,
    input_bound: f64,
    output_bound: f64,
}

impl Design {
    pub fn new(spec: &BootstrapSpec, log_degree: u32) -> Result<Self> {
        if !LOG_DEGREES.contains(&log_degree) {
            return Err(chimera_torus::Error::UnsupportedDegree { log_degree }.into());
        }
        let (degree, error) = (1usize << log_degree, (-f64::from(spec.precision.0)).exp2());
        let (given, slots) = (spec.slots.unwrap_or(degree / 2), degree / 2);
        if given == 0 {
            return Err(Error::Invalid("a bootstrap needs at least one slot".into()));
        } else if given > slots >> usize::from(spec.side_by_side) {
            let given = given.saturating_mul(1 + usize::from(spec.side_by_side));
            return Err(Error::TooManyValues { given, slots });
        }
        let (budget, slots) = (Budget { error, degree }, given.next_power_of_two());
        let design = match &spec.function {
            Function::Refresh { bound } => Self::refresh(spec, *bound, budget, slots)?,
            Function::Lookup(functions) => Self::lookup(spec, functions, budget, slots)?,
            Function::Parity => Self::parity(spec, budget, slots),
        };
        let fits = |design: &Self| {
            let scales = [design.lowest_scale_bits(), design.output_scale_bits()];
            scales.iter().all(|&bits| bits <= 59.5) && design.base_bits() <= 50.0
        };
        design.filter(fits).ok_or(Error::PrecisionOutOfReach {
            bits: spec.precision.0,
            reason: "a bootstrap keeps at most 40 bits of its bound, and needs a scale about 19 bits \
                     above its precision, of which 60 is the most",
        })
    }

    fn refresh(
        spec: &BootstrapSpec,
        bound: f64,
        mut budget: Budget,
        slots: usize,
    ) -> Result<Option<Self>> {
        if !(bound > 0.0 && bound.is_finite()) {
            return Err(Error::Invalid(format!(
                "the bound {bound} is not a positive number"
            )));
        }
        budget.error = budget.error.min(bound / LEAST_BITS.exp2());
        let bits = (bound / budget.error).log2();
        if bits > TWO_PASS_BITS {
            return Ok(None);
        } else if bits > ONE_PASS_BITS && 2 * slots < budget.degree {
            let message = "more than 21 bits of precision need a bootstrap of all the slots";
            return Err(Error::Invalid(message.into()));
        }
        let shrink = (bits > ONE_PASS_BITS).then(|| (bits / 2.0).floor().exp2());
        let reach = bound / shrink.unwrap_or(1.0);
        // On [−θ, θ], the sine times 1 + θ²/8 is within θ³/24 of the line.
        let angle = (24.0 * budget.curvature() / reach).sqrt();
        let amplitude = reach / angle * (1.0 + angle * angle / 8.0);
        Ok(Sine::new(amplitude, budget).map(|sine| Self {
            periodic: Periodic::Sine(sine),
            real: spec.real,
            side_by_side: spec.side_by_side,
            slots,
            gain: angle / TAU / bound,
            shrink,
            tolerance: budget.share() / (TAU * amplitude),
            input_tolerance: bound / 256.0,
            budget,
            input_bound: bound,
            output_bound: bound,
        }))
    }

    fn lookup(
        spec: &BootstrapSpec,
        functions: &[Series],
        mut budget: Budget,
        slots: usize,
    ) -> Result<Option<Self>> {
        let period = functions.first().map_or(0.0, |series| series.period);
        if !(1..=MAX_FUNCTIONS).contains(&functions.len())
            || functions.iter().any(|f| f.period != period)
        {
            return Err(Error::Invalid(format!(
                "a lookup takes 1 to {MAX_FUNCTIONS} tables of one length, or series fitted on ranges of one width"
            )));
        }
        let largest =
            |size: &dyn Fn(&Series) -> f64| functions.iter().map(size).fold(0.0, f64::max);
        let output_bound = largest(&|f| f.steepness(0));
        budget.error = budget.error.min(output_bound.max(1.0));
        // A table is flat where its inputs are, so an error in the angle counts only as its square.
        // The sources add up to at most 64 of one's deviations.
        let slope = largest(&|f| if f.is_table { 0.0 } else { f.steepness(1) });
        let curved = (2.0 * budget.curvature() / largest(&|f| f.steepness(2))).sqrt() / 64.0;
        let tolerance = (budget.share() / slope).min(curved).min(1e-4) / TAU;
        let exact = functions.iter().any(|f| f.is_table);
        let input_tolerance = period
            * if exact {
                curved.min(1e-2) / TAU
            } else {
                1.0 / 256.0
            };
        Ok(Circle::new(functions, budget).map(|circle| Self {
            periodic: Periodic::Circle(circle),
            real: spec.real,
            side_by_side: spec.side_by_side,
            slots,
            gain: period.recip(),
            shrink: None,
            tolerance,
            input_tolerance,
            budget,
            input_bound: largest(&|f| f.bound),
            output_bound,
        }))
    }

    fn parity(spec: &BootstrapSpec, budget: Budget, slots: usize) -> Option<Self> {
        // The angle's error counts as its square, and its sources add up to 64 of one's deviations.
        let tolerance = (2.0 * parity::coarse(budget).curvature()).sqrt() / 64.0 / TAU;
        Parity::new(budget).map(|parity| Self {
            periodic: Periodic::Parity(parity),
            real: spec.real,
            side_by_side: spec.side_by_side,
            slots,
            gain: 0.5,
            shrink: None,
            tolerance,
            input_tolerance: 2.0 * tolerance,
            budget,
            input_bound: 2.0,
            output_bound: 1.0,
        })
    }

    /// N/2, over the slots that are kept.
    pub fn copies(&self) -> usize {
        self.budget.degree / 2 / self.slots
    }

    /// Whether both parts of the kept slots fit side by side in one ciphertext.
    pub fn packs_parts(&self) -> bool {
        !self.real && self.copies() > 1
    }

    /// Whether packed parts end as complex slots again, which takes a level.
    pub fn joins_parts(&self) -> bool {
        self.packs_parts() && !self.side_by_side
    }

    /// Whether the two parts of an input go through the periodic function as two values.
    pub fn splits_parts(&self) -> bool {
        !self.real && !self.packs_parts()
    }

    pub fn stages(&self, direction: Direction) -> Vec<Range<u32>> {
        Self::stages_for(self.slots, direction)
    }

    pub fn stages_for(slots: usize, direction: Direction) -> Vec<Range<u32>> {
        let layers = slots.ilog2();
        let stages = match direction {
            Direction::ToCoefficients => {
                (layers.div_ceil(LAYERS_DOWN) as usize).min(Bootstrap::INPUT_LEVEL)
            }
            Direction::ToSlots => layers.div_ceil(LAYERS_UP) as usize,
        };
        stage_layers(layers, stages.max(1), direction)
    }

    pub fn input_level(&self) -> usize {
        self.stages(Direction::ToCoefficients).len()
    }

    /// The least ratio of the slots to x, where x is spread over them by a unitary map.
    pub fn signal_scale(&self) -> f64 {
        self.budget.slot_rounding() / self.tolerance
    }

    /// log₂ of the scale at which a stage's diagonals, made unitary, must be rounded when the parts
    /// of x have the root mean square `size`.
    fn diagonal_bits(&self, layers: &Range<u32>, period: usize, size: f64) -> f64 {
        let diagonals = (2usize << layers.len()).min(2 * self.slots) as f64;
        // The encoding ring is never tiny, nor only a little smaller than the whole.
        let period = if 16 * period > self.budget.degree {
            self.budget.degree / 2
        } else {
            period.max(64)
        };
        ((diagonals * period as f64 / 6.0).sqrt() * size / self.tolerance).log2()
    }

    /// log₂ of the least scale at which the diagonals on the way down are rounded.
    pub fn down_bits(&self) -> f64 {
        let stages = self.stages(Direction::ToCoefficients);
        let size = self.input_bound * self.gain / 2.0;
        self.diagonal_bits(&stages[stages.len() - 1], self.budget.degree / 2, size)
    }

    /// log₂ of the least scale of an input. A rounding there must not move it far from its range,
    /// or from its entry of a table. Lowering it also multiplies it by a rounded constant.
    pub fn input_scale_bits(&self) -> f64 {
        let rounding = self.budget.slot_rounding() / self.input_tolerance;
        rounding
            .max(self.input_bound / self.budget.share().max(self.tolerance / self.gain))
            .log2()
    }

    /// log₂ of a scale that serves for every level on the way down.
    pub fn lowest_scale_bits(&self) -> f64 {
        (self.down_bits().max(self.input_scale_bits())).max(LEAST_SCALE_BITS)
    }

    /// log₂ of the least modulus at which x is rounded.
    pub fn base_bits(&self) -> f64 {
        let least = f64::from(self.budget.degree.ilog2() + 10);
        (self.budget.coefficient_rounding() / self.tolerance)
            .log2()
            .max(least)
    }

    pub fn headroom_bits(&self) -> f64 {
        self.input_bound.max(self.output_bound).log2() + 2.0
    }

    /// log₂ of the least scale of the result.
    pub fn output_scale_bits(&self) -> f64 {
        let roundings = match self.periodic {
            Periodic::Circle(_) if !self.joins_parts() => {
                super::SPLIT_ROUNDINGS + f64::from(self.splits_parts())
            }
            Periodic::Parity(_) => 1.0 + f64::from(self.splits_parts()),
            _ => 1.0 + f64::from(self.shrink.is_some()),
        };
        self.budget.output_scale_bits(roundings)
    }

    /// The ratio of the slots to x, spread by a unitary map, just after a raise from `base`.
    pub fn raised_scale(&self, base: f64) -> f64 {
        base * (self.slots as f64).sqrt() * self.copies() as f64
    }

    /// log₂ of the scale of each level above the result's, whose own is `output_bits`.
    pub fn scale_bits(&self, output_bits: f64) -> Vec<f64> {
        let budget = self.budget;
        let mut scales = Vec::new();
        if self.joins_parts() {
            let diagonals = (self.slots.max(64) as f64 * self.copies().min(8) as f64).sqrt();
            let joining = (diagonals * self.output_bound / budget.share()).log2();
            scales.push(
                budget
                    .scale_bits(super::SPLIT_ROUNDINGS.sqrt())
                    .max(joining),
            );
        }
        scales.extend(match &self.periodic {
            Periodic::Sine(sine) => sine.scale_bits(budget),
            Periodic::Circle(circle) => circle.scale_bits(budget),
            Periodic::Parity(parity) => parity.scale_bits(budget),
        });
        // The level of t must also hold the angle.
        let t = scales.len() - 1;
        scales[t] = scales[t].max((2.0 * RaiseKey::BOUND * self.signal_scale()).log2());
        keep_apart(output_bits, &mut scales);
        let mut below = scales[t];

        // A stage's diagonals are rounded at the modulus that it drops, times the signal's growth.
        let stages = self.stages(Direction::ToSlots);
        let arrives = scales[t] - (2.0 * RaiseKey::BOUND).log2();
        let growth =
            (arrives - self.raised_scale(self.base_bits().exp2()).log2()) / stages.len() as f64;
        let size = (RaiseKey::BOUND / 6.0).sqrt();
        for layers in stages.iter().rev() {
            let packed = self.packs_parts() && 1 << layers.end == self.slots;
            let period = if packed {
                2 * self.slots
            } else {
                1 << layers.end
            };
            let drop = (self.diagonal_bits(layers, period, size) - growth).max(LEAST_DROP_BITS);
            below = (below + drop) / 2.0;
            scales.push(below);
        }
        scales
    }
}
