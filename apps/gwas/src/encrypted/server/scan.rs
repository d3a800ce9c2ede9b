//! The score test on a block of variants: encrypted genotypes times the encrypted model.
//!
//! Each sum over people is a matrix-vector product by baby and giant steps. The baby steps rotate
//! the model, so every block shares them, and a giant step relinearises once for each sum. A slot
//! holds two people as s + i·s′, and Re((s + i·s′)(q − i·q′)) = s·q + s′·q′.

use chimera_ckks::{Engine, Evaluator, Result, Value};

use super::fit::Model;
use super::{each, pairs};
use crate::encrypted::plan::Plan;

/// One diagonal of a block, for one tile: the dosages, and their squares a level lower.
pub type Diagonal<E> = [Value<E>; 2];

/// The score and its variance, for each variant of a block.
pub struct Scores<E: Engine> {
    pub u: Value<E>,
    pub v: Value<E>,
}

/// The model, in the scan's ring and ready for any number of blocks.
pub struct Scan<'a, E: Engine> {
    plan: &'a Plan,
    evaluator: &'a Evaluator<E>,
    /// The K diagonals of B, then y − p, then W; each by tile and then by baby step.
    babies: Vec<Vec<Value<E>>>,
    /// γ, rotated by 0 to K − 1.
    gradients: Vec<Value<E>>,
}

impl<'a, E: Engine> Scan<'a, E> {
    /// Takes the model from the ring of `fitter`.
    pub fn new(
        plan: &'a Plan,
        evaluator: &'a Evaluator<E>,
        fitter: &Evaluator<E>,
        model: &Model<E>,
    ) -> Result<Self> {
        let (layout, level) = (&plan.layout, plan.scan_level());
        let baby_steps = |vector: &Value<E>, level: usize| {
            let first = evaluator.lower(&evaluator.import(fitter, vector)?, level)?;
            let second = evaluator.rotate(&first, layout.pairs() as isize)?;
            let mut steps = vec![evaluator.sub(&first, &evaluator.mul_i(&second)?)?];
            // Doubling needs few keys, and puts each step few rotations from the first.
            while steps.len() < plan.babies() {
                let done = steps.len();
                steps.extend(each(done, |i| evaluator.rotate(&steps[i], done as isize))?);
            }
            Ok(steps)
        };
        let babies = each(layout.width + 2, |sum| {
            let tiles = each(layout.tiles(), |tile| match sum.checked_sub(layout.width) {
                None => baby_steps(&model.loadings[tile][sum], level),
                Some(0) => baby_steps(&model.residuals[tile], level),
                Some(_) => baby_steps(&model.weights[tile], level - 1),
            })?;
            Ok(tiles.into_iter().flatten().collect())
        })?;
        let gradient = evaluator.import(fitter, &model.gradient)?;
        let mut gradients = vec![evaluator.lower(&gradient, level - 1)?];
        while gradients.len() < layout.width {
            gradients.push(evaluator.rotate(&gradients[gradients.len() - 1], 1)?);
        }
        Ok(Self {
            plan,
            evaluator,
            babies,
            gradients,
        })
    }

    /// The giant steps, in the order in which [`Self::advance`] takes them.
    pub fn giants(&self) -> impl ExactSizeIterator<Item = usize> + use<E> {
        let (pairs, babies) = (self.plan.layout.pairs(), self.plan.babies());
        (0..pairs).step_by(babies).rev()
    }

    /// Adds one giant step's diagonals, by tile and then by baby step, to the sums so far. There
    /// are no sums before the first.
    pub fn advance(
        &self,
        sums: &[Value<E>],
        giant: usize,
        diagonals: &[Diagonal<E>],
    ) -> Result<Vec<Value<E>>> {
        let (evaluator, width, babies) =
            (self.evaluator, self.plan.layout.width, self.plan.babies());
        each(self.babies.len(), |sum| {
            let terms = diagonals.iter().enumerate().map(|(i, [dosages, squares])| {
                match sum.checked_sub(width) {
                    // Sum c takes column (slot + c) mod K, which a rotation moves to another diagonal.
                    None => {
                        let source = (sum + width - (giant + i % babies) % width) % width;
                        (dosages, &self.babies[source][i])
                    }
                    Some(0) => (dosages, &self.babies[sum][i]),
                    Some(_) => (squares, &self.babies[sum][i]),
                }
            });
            let step = evaluator.dot(&terms.collect::<Vec<_>>())?;
            match sums.get(sum) {
                Some(later) => evaluator.add(&step, &evaluator.rotate(later, babies as isize)?),
                None => Ok(step),
            }
        })
    }

    /// u and v from a block's finished sums. Their imaginary parts, which are other sums over
    /// people, cancel.
    pub fn scores(&self, sums: &[Value<E>]) -> Result<Scores<E>> {
        let (evaluator, width) = (self.evaluator, self.plan.layout.width);
        let reals = each(sums.len(), |i| {
            evaluator.add(&sums[i], &evaluator.conjugate(&sums[i])?)
        })?;
        let less_product_with = |sum: &Value<E>, factors: &[Value<E>]| {
            evaluator.sub(sum, &evaluator.dot(&pairs(&reals[..width], factors))?)
        };
        Ok(Scores {
            u: less_product_with(&reals[width], &self.gradients)?,
            v: less_product_with(&reals[width + 1], &reals)?,
        })
    }

    /// u² − T²·v less a small margin, which is positive for a hit.
    pub fn excess(&self, Scores { u, v }: &Scores<E>, threshold: f64) -> Result<Value<E>> {
        let evaluator = self.evaluator;
        let limit = evaluator.mul_constant(v, self.plan.units.squared(threshold))?;
        let limit = evaluator.add_constant(&limit, self.plan.excess_margin(threshold))?;
        evaluator.sub(&evaluator.mul(u, u)?, &limit)
    }
}
