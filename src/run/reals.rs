//! The instructions in CKKS.

use super::context::Destination;
use super::{Machine, Task, WRONG_SCHEME, each_tile, slots};
use crate::ckks::{Bootstrap, LinearTransform, Plaintext, Value};
use crate::program::{Action, Block, is_integer};
use crate::{Result, Scheme};

/// For each tile of a map's result, what it takes from each tile of the operand.
pub(super) struct Matrix(Vec<Vec<(usize, LinearTransform)>>);

impl Matrix {
    pub fn new(
        blocks: &[Block],
        transform: impl Fn(&Block) -> Result<LinearTransform>,
    ) -> Result<Self> {
        let mut rows = Vec::new();
        for block in blocks {
            rows.resize_with(block.output + 1, Vec::new);
            rows[block.output].push((block.input, transform(block)?));
        }
        Ok(Self(rows))
    }

    pub fn transforms(&self) -> impl Iterator<Item = &LinearTransform> {
        self.0.iter().flatten().map(|block| &block.1)
    }
}

impl<M: Machine> Task<'_, M> {
    pub(super) fn reals(&self) -> Result<Vec<Value<M::Ckks>>> {
        let (context, instruction, ckks) = (self.context, self.instruction(), self.machine.ckks()?);
        let (program, layout) = (&context.program, context.layout(Scheme::Ckks));
        let tiles = layout.tiles(instruction.len);
        let depth = |operand| program.depth(instruction, operand);
        // A lazy value that is at the level already stays lazy.
        let lowered = |operand: usize, tile: usize| {
            let x = self.operand(operand, tile).ckks()?;
            let level =
                depth(operand).map_or(Bootstrap::INPUT_LEVEL, |depth| instruction.level + depth);
            Ok(if x.level() == level {
                x.clone()
            } else {
                ckks.lower(x, level)?
            })
        };
        let finished = |x| match context.stays_lazy[self.register] {
            true => Ok(x),
            false => Ok(ckks.rescale(&x)?),
        };
        match &instruction.action {
            Action::Combine(factors, public) => each_tile(tiles, |tile| {
                let (mut scaled, mut terms) = (Vec::new(), Vec::new());
                for (operand, &factor) in factors.iter().enumerate() {
                    let x = self.operand(operand, tile).ckks()?;
                    match factor {
                        _ if !is_integer(factor) || x.level() > instruction.level => {
                            scaled.push((x, factor))
                        }
                        1.0 => terms.push(Ok(x.clone())),
                        _ => terms.push(Ok(ckks.mul_integer(x, factor as i32)?)),
                    }
                }
                if !scaled.is_empty() {
                    terms.push(Ok(ckks.combination(&scaled, instruction.level)?));
                }
                let sum = slots::total(ckks, terms.into_iter())?;
                finished(match public[..] {
                    [0.0] => sum,
                    [constant] => ckks.add_constant(&sum, constant)?,
                    _ => ckks.add_plain(
                        &sum,
                        &*context.addend(self.register, tile, |slots| {
                            Ok(Plaintext::new(ckks.parameters(), slots)?)
                        })?,
                    )?,
                })
            }),
            Action::Product => each_tile(tiles, |tile| {
                let x = lowered(0, tile)?;
                finished(match instruction.operands[0] == instruction.operands[1] {
                    true => ckks.mul_lazy(&x, &x)?,
                    false => ckks.mul_lazy(&x, &lowered(1, tile)?)?,
                })
            }),
            Action::Linear(map, _) => {
                let matrix = context.real_matrix(instruction)?;
                let x = each_tile(self.operands[0].len(), |tile| lowered(0, tile))?;
                self.mapped(*map, matrix.as_deref(), &x)
            }
            Action::Fused(index, terms, public) => {
                let bootstrap = context.bootstrap(*index)?;
                let terms = terms.iter().zip(&self.operands).map(|(&term, x)| {
                    let matrix = context.matrix_for(term, Destination::Bootstrap(*index))?;
                    let x = each_tile(x.len(), |tile| {
                        Ok(ckks.lower(x[tile].ckks()?, bootstrap.input_level())?)
                    })?;
                    Ok(self.mapped(term.0, Some(&matrix), &x)?.remove(0))
                });
                let mut sum = slots::total(ckks, terms)?;
                if public[..] != [0.0] {
                    let fuse = |slots: &[f64]| Ok(bootstrap.fuse_addend(slots)?);
                    sum = ckks.add_plain(&sum, &*context.addend(self.register, 0, fuse)?)?;
                }
                let results = bootstrap.resume(ckks, &sum)?;
                Ok(vec![ckks.lower(&results[0], instruction.level)?])
            }
            Action::Stage(stage) => each_tile(tiles, |tile| {
                Ok(program.stages[*stage].evaluate(ckks, &lowered(0, tile)?)?)
            }),
            Action::Bootstrap(bootstrap) => {
                let x = each_tile(tiles, |tile| lowered(0, tile))?;
                let results = context
                    .bootstrap(*bootstrap)?
                    .apply_batch(ckks, &Vec::from_iter(&x))?;
                each_tile(tiles, |tile| {
                    Ok(ckks.lower(&results[tile][0], instruction.level)?)
                })
            }
            _ => Err(WRONG_SCHEME)?,
        }
    }

    /// The map of x, by its matrix unless it moves whole tiles.
    fn mapped(
        &self,
        map: usize,
        matrix: Option<&Matrix>,
        x: &[Value<M::Ckks>],
    ) -> Result<Vec<Value<M::Ckks>>> {
        let (ckks, layout) = (self.machine.ckks()?, self.context.layout(Scheme::Ckks));
        let blocks = matrix.map(|matrix| {
            |tile: usize| {
                let terms = matrix.0[tile].iter();
                slots::total(
                    ckks,
                    terms.map(|(input, block)| Ok(block.apply(ckks, &x[*input])?)),
                )
            }
        });
        slots::apply(ckks, layout, &self.context.program.maps[map], x, blocks)
    }
}
