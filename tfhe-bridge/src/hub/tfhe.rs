//! The TFHE spoke: blocks out of the torus form, and back into it.

use std::collections::HashMap;

use chimera_ckks::Ciphertext;
use chimera_torus::noise;

use super::digits::radix;
use super::{Hub, Route, TorusForm};
use crate::grid::checked_step;
use crate::noise::Noise;
use crate::parameter_set::{self, STEP};
use crate::{Error, Result, TfheIntegers, Width};

/// `tfhe` puts the block b at b/32, and this many times that is b/4.
const TO_QUARTERS: i32 = 8;
/// At most so many packed ciphertexts are held at once.
const BATCH: usize = 2;

/// One ciphertext of blocks: some of the values, and of each some neighbouring blocks. Block number
/// `first` + l lies l lanes beyond the value's slot, cyclically.
struct Load<'a> {
    values: &'a [usize],
    first: usize,
    lanes: usize,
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
            first,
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

    /// The coefficient that a block of a load goes to.
    fn lane(&self, slot: usize, load: &Load, block: usize) -> usize {
        let coefficients = &self.circuits().descent.coefficients;
        let stride = coefficients.len() / load.lanes;
        coefficients[(slot + (block - load.first) * stride) % coefficients.len()]
    }

    fn pack(&self, x: &TfheIntegers, slots: &[usize], load: &Load) -> Result<TorusForm> {
        let (bridge, parameters) = (self.tfhe()?, self.parameters.ckks());
        let blocks = load.first..x.width().blocks().min(load.first + load.lanes);
        let values: &Vec<_> = &x.iter().collect();
        let samples = load.values.iter().flat_map(|&i| {
            let placed = move |block| (self.lane(slots[i], load, block), &values[i][block].ct);
            blocks.clone().map(placed)
        });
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
        self.check_targets(x, slots)?;
        let (step, blocks) = (checked_step(step)?, x.width().blocks());
        let layouts = (0..=blocks.next_power_of_two().ilog2())
            .map(|log| (1 << log, apart(slots, self.parameters.slots() >> log)));
        let (lanes, groups) = layouts
            .min_by_key(|(lanes, groups)| groups.len() * blocks.div_ceil(*lanes))
            .expect("one lane is a layout");
        let loads = groups.iter().flat_map(|values| {
            (0..blocks).step_by(lanes).map(move |first| Load {
                values,
                first,
                lanes,
            })
        });

        let (ascent, spread) = match x.width() {
            Width::BOOL => (&self.circuits().bits, 2),
            _ => (&self.circuits().blocks, 1),
        };
        let mut terms = Vec::new();
        for loads in loads.collect::<Vec<_>>().chunks(BATCH) {
            let points = loads
                .iter()
                .map(|load| Ok(self.unsigned(x, slots, load)?.mul_integer(spread)?.value));
            let points = points.collect::<Result<Vec<_>>>()?;
            let cleaned = ascent.apply_batch(&self.ckks, &points)?;
            for (load, mut cleaned) in loads.iter().zip(cleaned) {
                let own: Vec<usize> = load.values.iter().map(|&i| slots[i]).collect();
                let count = lanes.min(blocks - load.first);
                let weights = (load.first..load.first + count).map(|block| radix(block) * step);
                terms.push(self.gather(&cleaned.remove(0), &own, lanes, weights)?);
            }
        }
        let lift = f64::from(x.width().is_signed()) * radix(blocks) / 2.0;
        self.offset(
            self.ckks.rescale(&self.ckks.add_all(terms)?)?,
            slots,
            -lift * step,
        )
    }

    /// The load, with half a turn added to a signed value's top block, which makes it unsigned.
    fn unsigned(&self, x: &TfheIntegers, slots: &[usize], load: &Load) -> Result<TorusForm> {
        let (form, top) = (self.pack(x, slots, load)?, x.width().blocks() - 1);
        if !x.width().is_signed() || top >= load.first + load.lanes {
            return Ok(form);
        }
        let places = load.values.iter().map(|&i| self.lane(slots[i], load, top));
        form.moved(&places.collect::<Vec<_>>(), 0.5)
    }

    /// Σ weight·lane in `slots`. Each lane has a mask of its own, whose rounding then meets only
    /// a block and not the whole value.
    fn gather(
        &self,
        x: &Ciphertext,
        slots: &[usize],
        lanes: usize,
        weights: impl Iterator<Item = f64>,
    ) -> Result<Ciphertext> {
        let masks = weights.map(|weight| self.circuits().mask(slots, weight));
        let masks = masks.collect::<Result<Vec<_>>>()?;
        let stride = (self.parameters.slots() / lanes) as isize;
        let steps: Vec<isize> = (0..masks.len() as isize)
            .map(|lane| lane * stride)
            .collect();
        let rotated = self.ckks.rotate_each(x, &steps)?;
        Ok((self.ckks).dot_plain_lazy(&rotated.iter().zip(&masks).collect::<Vec<_>>())?)
    }
}

/// The fewest groups of indices into `slots` in which no two slots are equal modulo `stride`.
fn apart(slots: &[usize], stride: usize) -> Vec<Vec<usize>> {
    let (mut groups, mut seen) = (vec![Vec::new()], HashMap::new());
    for (i, slot) in slots.iter().enumerate() {
        let earlier: &mut usize = seen.entry(slot % stride).or_default();
        groups.resize(groups.len().max(*earlier + 1), Vec::new());
        groups[*earlier].push(i);
        *earlier += 1;
    }
    groups
}
