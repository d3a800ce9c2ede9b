//! The TFHE spoke: blocks out of the torus form, and back into it.

use std::ops::Range;

use chimera_ckks::{Ciphertext, Engine, Evaluator, Value};
use chimera_torus::noise;

use super::circuits::Up;
use super::ckks::Places;
use super::digits::radix;
use super::stages::Stage;
use super::{Circuits, Hub, Route, TorusForm};
use crate::grid::checked_step;
use crate::noise::Noise;
use crate::parameter_set::{self, STEP};
use crate::{Error, Result, TfheIntegers, Width, seconds};

/// `tfhe` puts the block b at b/32, and this many times that is b/4.
const TO_QUARTERS: i32 = 8;
/// At most so many packed ciphertexts are held at once.
const BATCH: usize = 2;

/// One ciphertext of blocks: some of the values, and of each some neighbouring blocks. Block number
/// l of those lies l lanes beyond the value's slot, cyclically.
struct Load<'a> {
    values: &'a [usize],
    blocks: Range<usize>,
    lanes: usize,
}

/// The fewest loads that hold all the blocks of some values.
struct Stowage {
    blocks: usize,
    lanes: usize,
    groups: Vec<Vec<usize>>,
}

impl Stowage {
    fn new(slots: &[usize], all: usize, blocks: usize) -> Self {
        let layouts = (0..=blocks.next_power_of_two().ilog2()).map(|log| Self {
            blocks,
            lanes: 1 << log,
            groups: apart(slots, all >> log),
        });
        (layouts.min_by_key(|layout| layout.loads().count())).expect("one lane is a layout")
    }

    fn loads(&self) -> impl Iterator<Item = Load<'_>> {
        let Self { blocks, lanes, .. } = *self;
        self.groups.iter().flat_map(move |values| {
            (0..blocks).step_by(lanes).map(move |first| Load {
                values,
                blocks: first..blocks.min(first + lanes),
                lanes,
            })
        })
    }
}

impl Load<'_> {
    /// The coefficient that a block goes to.
    fn lane(&self, coefficients: &[usize], slot: usize, block: usize) -> usize {
        let stride = coefficients.len() / self.lanes;
        coefficients[(slot + (block - self.blocks.start) * stride) % coefficients.len()]
    }

    /// Each value, each of its blocks, and the coefficient of that.
    fn places(&self, coefficients: &[usize], slots: &[usize]) -> Vec<(usize, usize, usize)> {
        let of_value = |&i: &usize| {
            (self.blocks.clone())
                .map(move |block| (i, block, self.lane(coefficients, slots[i], block)))
        };
        self.values.iter().flat_map(of_value).collect()
    }
}

/// The way up that cleans a type's blocks, and the multiple of b/4 that it reads.
fn cleaning(width: Width) -> (Up, i32) {
    match width {
        Width::BOOL => (Up::Bits, 2),
        _ => (Up::Blocks, 1),
    }
}

impl Circuits {
    /// The stages of [`Hub::tfhe_to_ckks`], and the time of its packing.
    pub fn boarding(&self, slots: &[usize], width: Width) -> Result<(Vec<Stage>, f64)> {
        let (mut stages, mut packing) = (Vec::new(), 0.0);
        for load in Stowage::new(slots, self.slots(), width.blocks()).loads() {
            let (lanes, used) = (load.lanes, load.blocks.len());
            stages.extend([Stage::Up(cleaning(width).0), Stage::Gather { lanes, used }]);
            let places = load.places(&self.descent()?.coefficients, slots);
            packing += seconds::import(&self.ckks, places.iter().map(|place| place.2));
        }
        Ok((stages, packing))
    }

    /// Σ weight·lane in some places. Each lane has a mask of its own, whose rounding then meets
    /// only a block and not the whole value.
    pub fn gather<E: Engine>(
        &self,
        evaluator: &Evaluator<E>,
        x: &Value<E>,
        (places, lanes): (Places, usize),
        weights: impl Iterator<Item = f64>,
    ) -> Result<Value<E>> {
        let masks = weights.map(|weight| self.mask(places, weight));
        let masks = masks.collect::<Result<Vec<_>>>()?;
        let stride = (self.slots() / lanes) as isize;
        let steps: Vec<isize> = (0..masks.len() as isize)
            .map(|lane| lane * stride)
            .collect();
        let rotated = evaluator.rotate_each(x, &steps)?;
        Ok(evaluator.dot_plain_lazy(&rotated.iter().zip(&masks).collect::<Vec<_>>())?)
    }
}

impl Hub {
    /// Rounds each chosen point to a multiple k of 1/4^blocks, for the blocks of `width`, and gives
    /// the k in the order of the slots. A signed k wraps at half a turn.
    pub fn torus_to_tfhe(
        &self,
        form: &TorusForm,
        slots: &[usize],
        width: Width,
    ) -> Result<TfheIntegers> {
        self.tfhe()?;
        form.coefficients_of(slots)?;
        self.blocks_to_tfhe(&self.round_to_blocks(form, width.blocks())?, slots, width)
    }

    /// Clean blocks have far less noise than a lookup's output, so they need none.
    pub(super) fn blocks_to_tfhe(
        &self,
        blocks: &[Ciphertext],
        slots: &[usize],
        width: Width,
    ) -> Result<TfheIntegers> {
        let (bridge, mut values) = (self.tfhe()?, vec![Vec::new(); slots.len()]);
        for block in blocks.chunks(1) {
            let form = self.descend(block, STEP)?;
            for (value, sample) in values.iter_mut().zip(bridge.extract(&form, slots)?) {
                value.push(sample);
            }
        }
        Ok(TfheIntegers::from_samples(bridge.key(), width, values))
    }

    /// A form for each block, the least significant first. The block b of each value is the point
    /// b/4 in that value's slot, and other slots are zero.
    pub fn tfhe_to_torus(&self, x: &TfheIntegers, slots: &[usize]) -> Result<Vec<TorusForm>> {
        self.check_targets(x, slots)?;
        let values: Vec<usize> = (0..slots.len()).collect();
        let load = |first| Load {
            values: &values,
            blocks: first..first + 1,
            lanes: 1,
        };
        (0..x.width().blocks())
            .map(|first| self.pack(x, slots, &load(first)))
            .collect()
    }

    fn check_targets(&self, x: &TfheIntegers, slots: &[usize]) -> Result<()> {
        self.tfhe()?.key().check(x.key())?;
        self.circuits().check_distinct(slots)?;
        let (values, slots) = (x.len(), slots.len());
        (values == slots)
            .then_some(())
            .ok_or(Error::SlotCount { values, slots })
    }

    fn pack(&self, x: &TfheIntegers, slots: &[usize], load: &Load) -> Result<TorusForm> {
        let (bridge, parameters) = (self.tfhe()?, self.parameters.ckks());
        let values: Vec<_> = x.iter().collect();
        let places = load.places(&self.circuits().descent()?.coefficients, slots);
        let samples = (places.into_iter()).map(|(i, block, at)| (at, &values[i][block].ct));
        let basis = parameters.modulus(0);
        let packed = bridge.pack(&samples.collect::<Vec<_>>(), basis)?;
        let rounding = noise::rounding(parameters.ring().degree()) / (2.0 * basis.bits()).exp2();
        let variance = parameter_set::output_variance() + bridge.packing_variance() + rounding;
        let noise = Noise::default().with_variance(variance);
        self.form(&packed, 0.25, noise)?.mul_integer(TO_QUARTERS)
    }

    /// Each value times `step` in its slot, and zero in the others.
    ///
    /// Blocks are too noisy to be summed on the torus, so each is cleaned in the slots first. Where
    /// slots are spare, several blocks of a value share one way up.
    pub fn tfhe_to_ckks(&self, x: &TfheIntegers, slots: &[usize], step: f64) -> Result<Ciphertext> {
        self.require(Route::TfheToCkks)?;
        self.join_blocks(x, Places::once(slots), checked_step(step)?)
    }

    pub(super) fn join_blocks(
        &self,
        x: &TfheIntegers,
        places: Places,
        step: f64,
    ) -> Result<Ciphertext> {
        let (circuits, slots, blocks) = (self.circuits(), places.slots, x.width().blocks());
        self.check_targets(x, slots)?;
        let (stowage, (up, spread)) = (
            Stowage::new(slots, circuits.slots(), blocks),
            cleaning(x.width()),
        );
        let mut terms = Vec::new();
        for loads in stowage.loads().collect::<Vec<_>>().chunks(BATCH) {
            let points = loads
                .iter()
                .map(|load| Ok(self.unsigned(x, slots, load)?.mul_integer(spread)?.value));
            let points = points.collect::<Result<Vec<_>>>()?;
            let cleaned = circuits.ascent(up)?.apply_batch(&self.ckks, &points)?;
            for (load, mut cleaned) in loads.iter().zip(cleaned) {
                let own: Vec<usize> = load.values.iter().map(|&i| slots[i]).collect();
                let own = (
                    Places {
                        slots: &own,
                        ..places
                    },
                    load.lanes,
                );
                let weights = load.blocks.clone().map(|block| radix(block) * step);
                terms.push(circuits.gather(&self.ckks, &cleaned.remove(0), own, weights)?);
            }
        }
        let lift = f64::from(x.width().is_signed()) * radix(blocks) / 2.0;
        self.offset(
            self.ckks.rescale(&self.ckks.add_all(terms)?)?,
            places,
            -lift * step,
        )
    }

    /// The load, with half a turn added to a signed value's top block, which makes it unsigned.
    fn unsigned(&self, x: &TfheIntegers, slots: &[usize], load: &Load) -> Result<TorusForm> {
        let (form, top) = (self.pack(x, slots, load)?, x.width().blocks() - 1);
        if !x.width().is_signed() || !load.blocks.contains(&top) {
            return Ok(form);
        }
        let lane = |&i: &usize| load.lane(&form.coefficients, slots[i], top);
        let places = load.values.iter().map(lane);
        form.moved(&places.collect::<Vec<_>>(), 0.5)
    }
}

/// The fewest groups of indices into `slots` in which no two slots are equal modulo `stride`.
fn apart(slots: &[usize], stride: usize) -> Vec<Vec<usize>> {
    let (mut groups, mut seen) = (vec![Vec::new()], vec![0; stride]);
    for (i, slot) in slots.iter().enumerate() {
        let earlier = &mut seen[slot % stride];
        groups.resize(groups.len().max(*earlier + 1), Vec::new());
        groups[*earlier].push(i);
        *earlier += 1;
    }
    groups
}
