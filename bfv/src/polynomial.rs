//! Polynomials over Z_t by baby and giant steps (Paterson and Stockmeyer), at the least depth.
//!
//! A coefficient costs about half as much budget as a product. So the leading part is split all
//! the way down, until every coefficient multiplies a power that is shallower than its sum (as
//! Bossuat, Mouchet, Troncoso-Pastoriza and Hubaux do in CKKS).

use std::collections::BTreeMap;

use crate::{Engine, Evaluator, Result, Value};

impl<E: Engine> Evaluator<E> {
    /// Σ `coefficients[k]`·x^k modulo t, at depth ⌈log₂ degree⌉ with about 2·√degree products.
    /// Odd and even polynomials take fewer.
    pub fn polynomial(&self, x: &Value<E>, coefficients: &[i64]) -> Result<Value<E>> {
        self.rehearse(x, |rehearsal, x| {
            Powers::new(rehearsal, x)?.evaluate(coefficients)
        })?;
        Powers::new(self, x)?.evaluate(coefficients)
    }
}

/// The powers of one value, each made when it is first wanted.
pub(crate) struct Powers<'a, E: Engine> {
    evaluator: &'a Evaluator<E>,
    known: BTreeMap<usize, Value<E>>,
}

impl<'a, E: Engine> Powers<'a, E> {
    pub fn new(evaluator: &'a Evaluator<E>, x: &Value<E>) -> Result<Self> {
        let known = BTreeMap::from([(1, evaluator.relinearize(x)?)]);
        Ok(Self { evaluator, known })
    }

    /// The powers of f(x) for a ring homomorphism f, starting from the repeated squares made here.
    pub fn mapped(self, f: impl Fn(&Value<E>) -> Result<Value<E>>) -> Result<Self> {
        let squares = self.known.iter().filter(|power| power.0.is_power_of_two());
        let known = squares.map(|(&exponent, x)| Ok((exponent, f(x)?)));
        let known = known.collect::<Result<_>>()?;
        Ok(Self { known, ..self })
    }

    fn power(&mut self, exponent: usize) -> Result<Value<E>> {
        if let Some(known) = self.known.get(&exponent) {
            return Ok(known.clone());
        }
        let high = exponent.next_power_of_two() / 2;
        let power = match exponent - high {
            low if low == high => self.evaluator.square(&self.power(high)?)?,
            low => self.evaluator.mul(&self.power(high)?, &self.power(low)?)?,
        };
        self.known.insert(exponent, power.clone());
        Ok(power)
    }

    pub fn evaluate(&mut self, coefficients: &[i64]) -> Result<Value<E>> {
        let t = self.known[&1].ledger.modulus as i64;
        let reduced: Vec<i64> = coefficients.iter().map(|c| c % t).collect();
        let depth = depth_of(trimmed(&reduced).len());
        self.part(&reduced, 1 << depth.div_ceil(2), depth)
    }

    /// One sum of products, within `room` levels if a coefficient counts as one. It takes powers up
    /// to `babies` as they are.
    fn part(&mut self, coefficients: &[i64], babies: usize, room: u32) -> Result<Value<E>> {
        let (mut pairs, mut addends) = (Vec::new(), Vec::new());
        let mut rest = trimmed(coefficients);
        while rest.len() > 2 && (rest.len() > babies || depth_of(rest.len() - 1) >= room) {
            let giant = rest.len().next_power_of_two() / 2;
            let (low, high) = rest.split_at(giant);
            match *high {
                [constant] => addends.push((self.power(giant)?, constant)),
                _ => pairs.push((self.power(giant)?, self.part(high, babies, room - 1)?)),
            }
            rest = trimmed(low);
        }
        for (exponent, &coefficient) in rest.iter().enumerate().skip(1) {
            if coefficient != 0 {
                addends.push((self.power(exponent)?, coefficient));
            }
        }
        let pairs: Vec<_> = pairs.iter().map(|(x, y)| (x, y)).collect();
        let addends: Vec<_> = addends.iter().map(|(x, c)| (x, *c)).collect();
        let sum = match (&pairs[..], &addends[..]) {
            ([], []) => self.evaluator.mul_constant(&self.known[&1], 0)?,
            ([], _) => self.evaluator.linear_combination(&addends)?,
            _ => self.evaluator.products(&pairs, &addends, false)?,
        };
        match rest.first() {
            None | Some(0) => Ok(sum),
            Some(&constant) => self.evaluator.add_constant(&sum, constant),
        }
    }
}

/// The depth of x^`exponent`.
fn depth_of(exponent: usize) -> u32 {
    exponent.next_power_of_two().ilog2()
}

fn trimmed(coefficients: &[i64]) -> &[i64] {
    let last = coefficients.iter().rposition(|&c| c != 0);
    &coefficients[..last.map_or(0, |last| last + 1)]
}
