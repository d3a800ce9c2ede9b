//! Runs a program. The instructions are written once, for a [`Machine`] that is encrypted,
//! simulated or traced.

mod context;
mod encrypted;
mod integers;
mod ports;
mod reals;
mod simulated;
mod slots;
mod traced;

use rayon::prelude::*;

pub(crate) use self::context::{Context, Parameters};
pub(crate) use self::encrypted::{Encrypted, ServerKeys};
pub(crate) use self::ports::{Opener, Sealer, answers, checked_inputs, open, seal};
pub(crate) use self::simulated::simulate;
pub(crate) use self::traced::{Cost, Rehearsal, rehearse};
use crate::program::{Action, Layout, Register, Table, waves};
use crate::tfhe_bridge::{Crossing, Sign, TorusForm};
use crate::{Result, Scheme, bfv, ckks, torus};

/// The three schemes, and the ways between them.
pub(crate) trait Machine: Sync + Sized {
    type Ckks: ckks::Engine;
    type Bfv: bfv::Engine;
    /// A list of integers in TFHE.
    type Tfhe: Clone + Send + Sync;

    fn ckks(&self) -> Result<&ckks::Evaluator<Self::Ckks>>;
    fn bfv(&self) -> Result<&bfv::Evaluator<Self::Bfv>>;
    /// As [`crate::tfhe_bridge::Hub::cross`].
    fn cross(&self, crossing: &Crossing, x: &Tile<Self>, count: usize) -> Result<Tile<Self>>;
    fn signs(&self, sign: &Sign, form: &TorusForm<Self::Ckks>, count: usize) -> Result<Self::Tfhe>;
    fn look_up(&self, table: &Table, x: &Self::Tfhe) -> Result<Self::Tfhe>;
}

/// A ciphertext's worth of a vector.
pub(crate) enum Tile<M: Machine> {
    Ckks(ckks::Value<M::Ckks>),
    Bfv(bfv::Value<M::Bfv>),
    Tfhe(M::Tfhe),
}

pub(crate) type Tiles<M> = Vec<Tile<M>>;

/// No plan that the planner made has this fault.
const WRONG_SCHEME: torus::Error = torus::Error::Corrupt("its plan mixes up the schemes");

/// The keys, parameters or evaluator of a scheme that the plan uses.
pub(crate) fn present<T>(part: &Option<T>) -> Result<&T> {
    Ok(part.as_ref().ok_or(WRONG_SCHEME)?)
}

impl<M: Machine> Tile<M> {
    pub fn ckks(&self) -> Result<&ckks::Value<M::Ckks>> {
        let Self::Ckks(x) = self else {
            Err(WRONG_SCHEME)?
        };
        Ok(x)
    }

    pub fn bfv(&self) -> Result<&bfv::Value<M::Bfv>> {
        let Self::Bfv(x) = self else {
            Err(WRONG_SCHEME)?
        };
        Ok(x)
    }

    pub fn tfhe(&self) -> Result<&M::Tfhe> {
        let Self::Tfhe(x) = self else {
            Err(WRONG_SCHEME)?
        };
        Ok(x)
    }
}

impl<M: Machine> Clone for Tile<M> {
    fn clone(&self) -> Self {
        match self {
            Self::Ckks(x) => Self::Ckks(x.clone()),
            Self::Bfv(x) => Self::Bfv(x.clone()),
            Self::Tfhe(x) => Self::Tfhe(x.clone()),
        }
    }
}

/// One instruction, ready to run.
struct Task<'a, M: Machine> {
    context: &'a Context,
    machine: &'a M,
    register: Register,
    operands: Vec<&'a [Tile<M>]>,
}

/// Each of some tiles, in parallel.
fn each_tile<T: Send>(
    tiles: usize,
    tile: impl Fn(usize) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    match tiles {
        1 => Ok(vec![tile(0)?]),
        _ => (0..tiles).into_par_iter().map(tile).collect(),
    }
}

impl<'a, M: Machine> Task<'a, M> {
    fn new(
        context: &'a Context,
        machine: &'a M,
        register: Register,
        registers: &'a [Tiles<M>],
    ) -> Self {
        let operands = context.program.instructions[register].operands.iter();
        Self {
            context,
            machine,
            register,
            operands: operands.map(|&x| &registers[x][..]).collect(),
        }
    }

    fn instruction(&self) -> &'a crate::program::Instruction {
        &self.context.program.instructions[self.register]
    }

    /// A tile of an operand. A vector of one serves for every tile.
    fn operand(&self, operand: usize, tile: usize) -> &'a Tile<M> {
        let tiles = self.operands[operand];
        &tiles[tile % tiles.len()]
    }

    fn run(&self) -> Result<Tiles<M>> {
        let instruction = self.instruction();
        match (&instruction.action, instruction.scheme) {
            (Action::Cross(crossing), _) => self.cross(crossing),
            (_, Scheme::Ckks) => Ok(self.reals()?.into_iter().map(Tile::Ckks).collect()),
            (_, Scheme::Bfv) => Ok(self.integers()?.into_iter().map(Tile::Bfv).collect()),
            (Action::Table(table), Scheme::Tfhe) => {
                let table = &self.context.program.tables[*table];
                let look_up = |x: &Tile<M>| self.machine.look_up(table, x.tfhe()?).map(Tile::Tfhe);
                self.operands[0].iter().map(look_up).collect()
            }
            _ => Err(WRONG_SCHEME)?,
        }
    }

    fn cross(&self, crossing: &Crossing) -> Result<Tiles<M>> {
        let (context, machine, len) = (self.context, self.machine, self.instruction().len);
        let layout = context.layout(crossing.source());
        let tile = |(tile, x): (usize, &Tile<M>)| {
            let count = layout.count(len, tile);
            let Some(hub) = &context.parameters.hub else {
                let sign = context.sign(crossing)?;
                let form = sign.to_torus(machine.ckks()?, x.ckks()?)?;
                return machine.signs(&sign, &form, count).map(Tile::Tfhe);
            };
            // What arrives is in the first slots alone, and must repeat. A refresh keeps them all.
            let is_refresh = (crossing.source(), crossing.target()) == (Scheme::Bfv, Scheme::Bfv);
            let period = if is_refresh {
                hub.slots()
            } else {
                layout.period(len)
            };
            let folds = Layout::folds(hub.slots(), period);
            Ok(match machine.cross(crossing, x, count)? {
                Tile::Ckks(y) => {
                    let y = machine.ckks()?.lower(&y, self.instruction().level)?;
                    Tile::Ckks(slots::fold(machine.ckks()?, y, folds)?)
                }
                Tile::Bfv(y) => Tile::Bfv(slots::fold(machine.bfv()?, y, folds)?),
                list => list,
            })
        };
        self.operands[0].iter().enumerate().map(tile).collect()
    }
}

/// The registers of the outputs, from those of the inputs. Every other one is emptied after its last
/// use.
pub(crate) fn execute<M: Machine>(
    context: &Context,
    machine: &M,
    inputs: Vec<(Register, Tiles<M>)>,
) -> Result<Vec<Tiles<M>>> {
    let (program, mut readers) = (&context.program, context.program.readers());
    let mut registers = vec![Vec::new(); readers.len()];
    inputs
        .into_iter()
        .for_each(|(register, tiles)| registers[register] = tiles);
    // From inside the thread pool, no one sleeps between the many parallel steps.
    rayon::scope(|_| {
        for wave in waves(program, rayon::current_num_threads()) {
            let run = |i: usize| Task::new(context, machine, wave[i], &registers).run();
            for (&register, tiles) in wave.iter().zip(each_tile(wave.len(), run)?) {
                registers[register] = tiles;
                for &x in &program.instructions[register].operands {
                    readers[x] -= 1;
                    if readers[x] == 0 {
                        registers[x] = Vec::new();
                    }
                }
            }
        }
        Ok(registers)
    })
}
