//! Operations across slots.

use super::Evaluator;
use crate::{Engine, Error, Result, SlotMap, Value};

impl<E: Engine> Evaluator<E> {
    /// Slot j takes the value of slot j + `steps`, cyclically.
    pub fn rotate(&self, x: &Value<E>, steps: isize) -> Result<Value<E>> {
        Ok(self.rotate_each(x, &[steps])?.remove(0))
    }

    /// Several rotations of one vector, which share the larger half of the work ("hoisting").
    pub fn rotate_each(&self, x: &Value<E>, steps: &[isize]) -> Result<Vec<Value<E>>> {
        let maps = steps
            .iter()
            .map(|&steps| SlotMap::Rotation(steps).normalised(self.parameters().ring()));
        let moves = |map: &SlotMap| *map != SlotMap::Rotation(0);
        let x = self.settled(x)?;
        let moving: Vec<SlotMap> = maps.clone().filter(moves).collect();
        let mut moved = self.engine.map_slots(&x.data, &moving, x.rung)?.into_iter();
        let data = maps.filter_map(|map| {
            if moves(&map) {
                moved.next()
            } else {
                Some(x.data.clone())
            }
        });
        Ok(data.map(|data| x.with(data)).collect())
    }

    /// The complex conjugate.
    pub fn conjugate(&self, x: &Value<E>) -> Result<Value<E>> {
        let x = self.settled(x)?;
        Ok(x.with(
            self.engine
                .map_slots(&x.data, &[SlotMap::Conjugation], x.rung)?
                .remove(0),
        ))
    }

    /// Slot j takes the sum of the `count` slots j, j + `stride`, j + 2·`stride`, …, cyclically.
    /// Summing all the slots leaves the total in each; otherwise mask what must not be seen.
    pub fn sum_slots(&self, x: &Value<E>, count: usize, stride: usize) -> Result<Value<E>> {
        let slots = self.parameters().slots();
        if !(1..=slots).contains(&count.saturating_mul(stride)) {
            let message = format!("{count} slots at stride {stride} are not within 1 to {slots}");
            return Err(Error::Invalid(message));
        }
        // Double and add, from the top bit of the count.
        let x = self.settled(x)?;
        let mut sum = x.clone().into_owned();
        for bit in (0..count.ilog2()).rev() {
            let summed = count >> (bit + 1);
            sum = self.add(&sum, &self.rotate(&sum, (summed * stride) as isize)?)?;
            if count >> bit & 1 == 1 {
                sum = self.add(&x, &self.rotate(&sum, stride as isize)?)?;
            }
        }
        Ok(sum)
    }

    /// The inner product of two whole vectors, in every slot.
    pub fn inner_product(&self, x: &Value<E>, y: &Value<E>) -> Result<Value<E>> {
        self.sum_slots(&self.mul(x, y)?, self.parameters().slots(), 1)
    }
}
