//! The instructions in BFV.

use std::collections::{BTreeMap, BTreeSet};

use super::slots::{self, Slots};
use super::{Machine, Task, WRONG_SCHEME, each_tile};
use crate::bfv::{Engine, Evaluator, Parameters, Plaintext, Value};
use crate::program::{Action, Block, Layout};
use crate::{Result, Scheme};

/// An integer as BFV encodes it.
pub(super) fn residue(parameters: &Parameters, value: f64) -> i64 {
    (value as i128).rem_euclid(parameters.plaintext_modulus().into()) as i64
}

/// A block by baby and giant steps: Σ shift(Σ diagonal·baby, giant).
struct Steps {
    input: usize,
    babies: Vec<isize>,
    giants: BTreeMap<usize, Vec<(usize, Plaintext)>>,
}

/// The blocks of each tile of a map's result.
pub(super) struct Matrix(Vec<Vec<Steps>>);

impl Matrix {
    pub fn new(parameters: &Parameters, blocks: Vec<Block>) -> Result<Self> {
        let (layout, mut rows) = (Layout::two_rows(parameters.slots()), Vec::new());
        for Block {
            output,
            input,
            diagonals,
        } in blocks
        {
            let parts = |stride: usize| {
                let babies: BTreeSet<_> = diagonals.keys().map(|offset| offset % stride).collect();
                let giants: BTreeSet<_> = diagonals.keys().map(|offset| offset / stride).collect();
                (babies, giants.len())
            };
            // Baby steps share their digits, and so take about half the time.
            let strides = (0..=layout.row.ilog2()).map(|log| (1 << log, parts(1 << log)));
            let best = strides.min_by_key(|(_, (babies, giants))| babies.len() + 2 * giants);
            let (stride, (babies, _)) = best.ok_or(WRONG_SCHEME)?;
            let babies: Vec<isize> = babies.into_iter().map(|steps| steps as isize).collect();
            let mut giants: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (offset, diagonal) in &diagonals {
                let (baby, giant) = (offset % stride, offset - offset % stride);
                let entry = |slot| {
                    residue(
                        parameters,
                        diagonal[layout.minus(slot, giant) % diagonal.len()],
                    )
                };
                let plain =
                    Plaintext::new(parameters, &Vec::from_iter((0..layout.slots).map(entry)))?;
                let baby = babies.partition_point(|&steps| steps < baby as isize);
                giants.entry(giant).or_default().push((baby, plain));
            }
            rows.resize_with(output + 1, Vec::new);
            rows[output].push(Steps {
                input,
                babies,
                giants,
            });
        }
        Ok(Self(rows))
    }

    pub fn diagonals(&self) -> usize {
        let giants = self
            .0
            .iter()
            .flatten()
            .flat_map(|steps| steps.giants.values());
        giants.map(Vec::len).sum()
    }
}

impl Steps {
    fn apply<E: Engine>(&self, bfv: &Evaluator<E>, x: &[Value<E>]) -> Result<Value<E>> {
        let babies = bfv.rotate_each(&x[self.input], &self.babies)?;
        let giants = self.giants.iter().map(|(&giant, terms)| {
            let terms: Vec<_> = terms
                .iter()
                .map(|(baby, plain)| (&babies[*baby], plain))
                .collect();
            bfv.shift(&bfv.plain_products(&terms)?, giant)
        });
        slots::total(bfv, giants)
    }
}

impl<M: Machine> Task<'_, M> {
    pub(super) fn integers(&self) -> Result<Vec<Value<M::Bfv>>> {
        let (context, instruction, bfv) = (self.context, self.instruction(), self.machine.bfv()?);
        let (parameters, layout) = (bfv.parameters(), context.layout(Scheme::Bfv));
        let tiles = layout.tiles(instruction.len);
        let operand = |operand, tile| self.operand(operand, tile).bfv();
        match &instruction.action {
            Action::Combine(factors, public) => each_tile(tiles, |tile| {
                let term = |(i, &factor)| Ok((operand(i, tile)?, residue(parameters, factor)));
                let terms = factors
                    .iter()
                    .enumerate()
                    .map(term)
                    .collect::<Result<Vec<_>>>()?;
                let sum = bfv.linear_combination(&terms)?;
                Ok(match public[..] {
                    [0.0] => sum,
                    [constant] => bfv.add_constant(&sum, residue(parameters, constant))?,
                    _ => bfv.add_plain(
                        &sum,
                        &*context.addend(self.register, tile, |slots| {
                            let residues: Vec<_> =
                                slots.iter().map(|&x| residue(parameters, x)).collect();
                            Ok(Plaintext::new(parameters, &residues)?)
                        })?,
                    )?,
                })
            }),
            Action::Product => each_tile(tiles, |tile| {
                Ok(bfv.mul(operand(0, tile)?, operand(1, tile)?)?)
            }),
            Action::Linear(map, _) => {
                let matrix = context.integer_matrix(*map)?;
                let x = each_tile(self.operands[0].len(), |tile| operand(0, tile).cloned())?;
                let blocks = (matrix.as_ref()).map(|matrix| {
                    |tile: usize| {
                        slots::total(bfv, matrix.0[tile].iter().map(|steps| steps.apply(bfv, &x)))
                    }
                });
                slots::apply(bfv, layout, &context.program.maps[*map], &x, blocks)
            }
            Action::Table(table) => {
                let coefficients = context.polynomial(*table)?;
                each_tile(tiles, |tile| {
                    Ok(bfv.polynomial(operand(0, tile)?, &coefficients)?)
                })
            }
            _ => Err(WRONG_SCHEME)?,
        }
    }
}
