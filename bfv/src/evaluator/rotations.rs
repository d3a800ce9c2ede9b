//! Operations across slots, which form two rows.

use super::Evaluator;
use crate::{Encoding, Engine, Result, SlotMap, Value};

const IDENTITY: SlotMap = SlotMap::Rotation(0);

impl<E: Engine> Evaluator<E> {
    /// In each row, slot j takes the value of slot j + `steps`, cyclically.
    pub fn rotate_rows(&self, x: &Value<E>, steps: isize) -> Result<Value<E>> {
        self.map(x, self.parameters.rotation(steps))
    }

    /// Several rotations of one vector, which share the larger half of the work ("hoisting").
    pub fn rotate_each(&self, x: &Value<E>, steps: &[isize]) -> Result<Vec<Value<E>>> {
        let maps = steps.iter().map(|&steps| self.parameters.rotation(steps));
        self.map_each(x, &maps.collect::<Vec<_>>())
    }

    /// Exchanges the two rows.
    pub fn swap_rows(&self, x: &Value<E>) -> Result<Value<E>> {
        self.map(x, SlotMap::Conjugation)
    }

    /// The sum of all the slots, in each. It takes the swap, and rotations by each power of two.
    pub fn sum_slots(&self, x: &Value<E>) -> Result<Value<E>> {
        let steps = (0..self.parameters.slots().ilog2() - 1).map(|log| 1 << log);
        let maps = steps.map(SlotMap::Rotation).chain([SlotMap::Conjugation]);
        self.rehearse(x, |rehearsal, x| rehearsal.sum_over(x, maps.clone()))?;
        self.sum_over(x, maps)
    }

    /// Σ g(x) over every product g of some of the maps.
    pub(crate) fn sum_over(
        &self,
        x: &Value<E>,
        mut maps: impl Iterator<Item = SlotMap>,
    ) -> Result<Value<E>> {
        maps.try_fold(self.relinearize(x)?, |sum, map| {
            self.add(&sum, &self.map(&sum, map)?)
        })
    }

    fn map(&self, x: &Value<E>, map: SlotMap) -> Result<Value<E>> {
        Ok(self.map_each(x, &[map])?.remove(0))
    }

    fn map_each(&self, x: &Value<E>, maps: &[SlotMap]) -> Result<Vec<Value<E>>> {
        Encoding::Slots.check(x.encoding)?;
        let x = self.settled(x)?;
        let ledger = self.parameters.rules().switched(x.ledger);
        let moving: Vec<_> = (maps.iter().copied().filter(|&map| map != IDENTITY)).collect();
        if !moving.is_empty() {
            self.afford([&*x], ledger)?;
        }
        let mut moved = (self.engine.map_slots(&x.data, &moving, ledger.words)?).into_iter();
        let results = maps.iter().filter_map(|&map| match map {
            IDENTITY => Some(Value::clone(&x)),
            _ => Some(x.with(moved.next()?, ledger)),
        });
        Ok(results.collect())
    }
}
