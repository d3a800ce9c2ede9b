//! What goes to the server, and what comes back.

use std::fmt;

use super::{belongs_to_plan, unusable};
use crate::program::{Register, Source, Units};
use crate::run::{Encrypted, Sealer, Tile, Tiles, checked_inputs, seal};
use crate::tfhe_bridge::TfheIntegers;
use crate::torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use crate::torus::{self, rlwe::KeyId};
use crate::{Error, Inputs, Plan, Result, Scheme};

/// Some or all of a plan's inputs, encrypted.
#[derive(Clone)]
pub struct Upload {
    pub(super) plan: Plan,
    pub(super) id: KeyId,
    /// For each input, whether it is here.
    pub(super) given: Vec<bool>,
    /// In the order of the program.
    pub(super) registers: Vec<(Register, Tiles<Encrypted>)>,
}

/// A plan's outputs, encrypted.
#[derive(Clone)]
pub struct Answer {
    pub(super) plan: Plan,
    pub(super) id: KeyId,
    pub(super) outputs: Vec<Tiles<Encrypted>>,
}

impl Upload {
    pub(super) fn seal(
        plan: &Plan,
        id: KeyId,
        sealer: &impl Sealer<Encrypted>,
        inputs: &Inputs,
    ) -> Result<Self> {
        let given = checked_inputs(&plan.context().program, inputs)?;
        Ok(Self {
            plan: plan.clone(),
            id,
            given: given.iter().map(Option::is_some).collect(),
            registers: seal(plan.context(), sealer, &given)?,
        })
    }

    /// These inputs and those of another owner, under the same keys.
    pub fn merge(mut self, other: Self) -> Result<Self> {
        self.plan.check_same(&other.plan)?;
        self.id.check(other.id)?;
        for ((own, others), port) in self
            .given
            .iter_mut()
            .zip(other.given)
            .zip(&self.plan.context().program.inputs)
        {
            if *own && others {
                return Err(Error::RepeatedInput {
                    name: port.name.clone(),
                });
            }
            *own |= others;
        }
        self.registers.extend(other.registers);
        self.registers.sort_by_key(|register| register.0);
        Ok(self)
    }
}

impl Answer {
    /// An output that was pinned to TFHE, for `tfhe` code to go on with.
    pub fn tfhe(&self, output: &str) -> Result<TfheIntegers> {
        let index = self.plan.output(output)?;
        let refusal = || Error::not_in_tfhe(&format!("the output {output:?}"));
        let Source::Register(_, Units::PLAIN) = self.plan.context().program.outputs[index].source
        else {
            return Err(refusal());
        };
        let mut lists = self.outputs[index]
            .iter()
            .map(|tile| tile.tfhe().cloned().map_err(|_| refusal()));
        let first = lists.next().ok_or_else(refusal)??;
        lists.try_fold(first, |all, list| Ok(all.concat(list?)?))
    }
}

fn write_tiles(writer: &mut Writer, tiles: &[Tile<Encrypted>]) -> torus::Result<()> {
    tiles.iter().try_for_each(|tile| match tile {
        Tile::Ckks(x) => x.write_to(&mut *writer),
        Tile::Bfv(x) => x.write_to(&mut *writer),
        Tile::Tfhe(x) => x.write_to(&mut *writer),
    })
}

fn read_tiles(
    reader: &mut Reader,
    plan: &Plan,
    register: Register,
) -> torus::Result<Tiles<Encrypted>> {
    let context = plan.context();
    let (instruction, parameters) = (&context.program.instructions[register], &context.parameters);
    let tile = |_| match instruction.scheme {
        Scheme::Ckks => {
            Stored::read_from(&mut *reader, parameters.ckks().map_err(unusable)?).map(Tile::Ckks)
        }
        Scheme::Bfv => {
            Stored::read_from(&mut *reader, parameters.bfv().map_err(unusable)?).map(Tile::Bfv)
        }
        Scheme::Tfhe => Stored::read_from(&mut *reader, &()).map(Tile::Tfhe),
    };
    (0..context.layout(instruction.scheme).tiles(instruction.len))
        .map(tile)
        .collect()
}

impl Stored for Upload {
    belongs_to_plan!(Upload);

    fn write_content(&self, writer: &mut Writer) -> torus::Result<()> {
        writer.document(&self.given)?;
        self.registers
            .iter()
            .try_for_each(|(_, tiles)| write_tiles(writer, tiles))
    }

    fn read_content(reader: &mut Reader, plan: &Plan) -> torus::Result<Self> {
        let (program, given): (_, Vec<bool>) = (&plan.context().program, reader.document()?);
        if given.len() != program.inputs.len() {
            return Err(torus::Error::Corrupt(
                "its inputs are not those of its plan",
            ));
        }
        let registers = program
            .encodings()
            .filter(|(_, encoding)| given[encoding.port]);
        let registers =
            registers.map(|(register, ..)| Ok((register, read_tiles(reader, plan, register)?)));
        Ok(Self {
            registers: registers.collect::<torus::Result<_>>()?,
            plan: plan.clone(),
            id: reader.key(),
            given,
        })
    }
}

impl Stored for Answer {
    belongs_to_plan!(Answer);

    fn write_content(&self, writer: &mut Writer) -> torus::Result<()> {
        self.outputs
            .iter()
            .try_for_each(|tiles| write_tiles(writer, tiles))
    }

    fn read_content(reader: &mut Reader, plan: &Plan) -> torus::Result<Self> {
        let outputs = plan
            .context()
            .program
            .outputs
            .iter()
            .map(|port| match port.source {
                Source::Register(register, _) => read_tiles(reader, plan, register),
                Source::Public(_) => Ok(Vec::new()),
            });
        Ok(Self {
            outputs: outputs.collect::<torus::Result<_>>()?,
            plan: plan.clone(),
            id: reader.key(),
        })
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Upload({})", self.id)
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Answer({})", self.id)
    }
}
