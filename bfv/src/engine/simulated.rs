//! The engine that computes in the clear. It is exact, and refuses what encryption would.

use chimera_torus::ring::Modulus;

use super::{Engine, Multiple, Products};
use crate::matrix::Matrix;
use crate::{Evaluator, Integer, Parameters, Plaintext, Result, SlotMap, Value};

/// Evaluation in the clear.
#[derive(Debug)]
pub struct Simulated {
    parameters: Parameters,
}

/// A plaintext's slots, whatever its encoding.
#[derive(Clone, Debug)]
pub struct Slots {
    modulus: Modulus,
    values: Vec<u64>,
}

impl Evaluator<Simulated> {
    /// An evaluator that needs no keys.
    pub fn simulated(parameters: &Parameters) -> Self {
        let engine = Simulated {
            parameters: parameters.clone(),
        };
        Self::new(parameters, engine)
    }

    /// Stands for encrypting one value in each slot.
    pub fn input<T: Integer>(&self, values: &[T]) -> Result<Value<Simulated>> {
        self.input_plaintext(&Plaintext::new(self.parameters(), values)?)
    }

    /// The same in either encoding.
    pub fn input_plaintext(&self, plain: &Plaintext) -> Result<Value<Simulated>> {
        self.parameters().check_same(&plain.parameters)?;
        let data = Slots::of(plain);
        Ok(Value::fresh(self.parameters(), plain.encoding(), data))
    }

    /// Stands for decrypting.
    pub fn output(&self, x: &Value<Simulated>) -> Result<Plaintext> {
        self.parameters().check_same(&x.parameters)?;
        let coefficients = self.parameters().encoder().to_coefficients(&x.data.values);
        Ok(Plaintext::of(self.parameters(), x.encoding, coefficients))
    }
}

impl Slots {
    fn of(plain: &Plaintext) -> Self {
        let encoder = plain.parameters.encoder();
        Self {
            modulus: encoder.modulus(),
            values: encoder.to_slots(&plain.coefficients),
        }
    }

    /// From the modulus, a slot's index and its value.
    fn map(&self, map: impl Fn(Modulus, usize, u64) -> u64) -> Self {
        let (modulus, values) = (self.modulus, self.values.iter().enumerate());
        let values = values.map(|(j, &x)| map(modulus, j, x)).collect();
        Self { modulus, values }
    }

    fn zero(&self) -> Self {
        self.map(|_, _, _| 0)
    }

    /// self + x·factor.
    fn mul_add(&self, x: &Self, factor: impl Fn(usize) -> u64) -> Self {
        self.map(|t, j, sum| t.add(sum, t.mul(x.values[j], factor(j))))
    }

    fn plus(self, terms: &[Multiple<Self>]) -> Self {
        (terms.iter()).fold(self, |sum, &(x, factor)| {
            sum.mul_add(x, |_| x.modulus.wrap(factor))
        })
    }

    fn moved(&self, map: SlotMap) -> Self {
        let row = self.values.len() / 2;
        self.map(|_, j, _| match map {
            SlotMap::Rotation(steps) => self.values[(j & row) + (j + steps as usize) % row],
            SlotMap::Conjugation => self.values[j ^ row],
        })
    }
}

impl Engine for Simulated {
    type Data = Slots;

    fn accept(&self, x: &Slots) -> Result<()> {
        let fits = x.values.len() == self.parameters.slots();
        fits.then_some(()).ok_or(crate::Error::ForeignParameters)
    }

    fn sum(&self, terms: &[Multiple<Slots>], _: usize) -> Result<Slots> {
        Ok(terms[0].0.zero().plus(terms))
    }

    fn add_constant(&self, x: &Slots, constant: u64, _: u64) -> Result<Slots> {
        Ok(x.map(|t, _, x| t.add(x, constant)))
    }

    fn add_plain(&self, x: &Slots, plain: &Plaintext) -> Result<Slots> {
        Ok(Slots::of(plain).plus(&[(x, 1)]))
    }

    fn plain_products(&self, terms: &[(&Slots, &Plaintext)]) -> Result<Slots> {
        Ok(terms.iter().fold(terms[0].0.zero(), |sum, (x, plain)| {
            sum.mul_add(&Slots::of(plain), |j| x.values[j])
        }))
    }

    fn products(&self, products: &Products<Slots>) -> Result<Slots> {
        let linear = products.pairs[0][0].zero().plus(&products.addends);
        Ok((products.pairs.iter()).fold(linear, |sum, [x, y]| sum.mul_add(x, |j| y.values[j])))
    }

    fn relinearize(&self, x: &Slots, _: usize) -> Result<Slots> {
        Ok(x.clone())
    }

    fn map_slots(&self, x: &Slots, maps: &[SlotMap], _: usize) -> Result<Vec<Slots>> {
        Ok(maps.iter().map(|&map| x.moved(map)).collect())
    }

    fn transform(&self, x: &Slots, matrix: &Matrix, _: [usize; 2]) -> Result<Slots> {
        let (row, schedule) = (x.values.len() / 2, &matrix.schedule);
        let rotate = |x: &Slots, steps: usize| x.moved(SlotMap::Rotation(steps as isize));
        let babies: Vec<_> = (schedule.babies.iter().map(|&steps| rotate(x, steps))).collect();
        Ok(schedule.runs.iter().fold(x.zero(), |total, run| {
            let run = run.iter().fold(x.zero(), |sum, giant| {
                let sum = giant.terms.iter().fold(sum, |sum, (baby, diagonal)| {
                    sum.mul_add(&babies[*baby], |j| diagonal.at(j).rows[j / row])
                });
                rotate(&sum, giant.rotation)
            });
            total.plus(&[(&run, 1)])
        }))
    }

    /// The low digit is zero here, and nothing lies outside the subring.
    fn snap(&self, x: &Slots) -> Result<Slots> {
        let t = self.parameters.plaintext_modulus();
        let modulus = Modulus::new(t * t)?;
        let values = x.values.iter().map(|&m| modulus.mul(m, t)).collect();
        Ok(Slots { modulus, values })
    }

    fn divide(&self, x: Slots) -> Slots {
        let modulus = self.parameters.encoder().modulus();
        let values = x.values.iter().map(|x| x / modulus.value()).collect();
        Slots { modulus, values }
    }
}
