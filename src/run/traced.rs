//! The dry run, which finds a program's keys, time and memory, and refuses what would fail.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Context, Machine, Task, Tile, Tiles, present};
use crate::bfv::{Encoding, KeyNeeds};
use crate::ckks::KeyPlan;
use crate::program::{Action, Register, Table};
use crate::tfhe_bridge::{BridgeKey, Crossing, LOOKUP_SECONDS, Sign, TorusForm};
use crate::torus::cost::Work;
use crate::torus::rlwe::KeySet;
use crate::{Error, Result, Scheme, bfv, ckks};

/// A TFHE block of two bits is a sample of 2,049 words. A value has up to eight.
const TFHE_VALUE_BYTES: f64 = 8.0 * 2049.0 * 8.0;
/// The memory that a bootstrap or a bridge works in, in ciphertexts at the top of the chain.
const BOOTSTRAP_CIPHERTEXTS: f64 = 24.0;
/// Once the encodings that are kept have passed this, every further matrix in CKKS is transient.
const KEPT_BYTES: f64 = 2.5 * (1u64 << 30) as f64;

/// What one instruction takes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cost {
    /// Ring work on one thread of the reference machine.
    pub seconds: f64,
    /// Those of all its values together.
    pub lookups: f64,
    pub values: f64,
    pub log_degree: u32,
    /// The parts that can run side by side.
    pub parts: usize,
    pub result_bytes: f64,
    /// For each thread that works on it.
    pub working_bytes: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rehearsal {
    /// With a hub, these serve BFV too.
    pub ckks_keys: KeyPlan,
    pub bfv_keys: KeyNeeds,
    pub key_bytes: f64,
    pub prepared_bytes: f64,
    pub costs: Vec<Cost>,
    /// The least that any value in BFV has left.
    pub bfv_budget: f64,
}

/// What is recorded beside the two schemes' own traces.
#[derive(Default)]
struct Tally {
    keys: KeyPlan,
    work: Work,
    lookups: f64,
    /// Crossings between the same schemes share most of their matrices.
    prepared: HashMap<(Scheme, Scheme), f64>,
}

struct Traced<'a> {
    context: &'a Context,
    ckks: Option<ckks::Evaluator<ckks::Traced>>,
    bfv: Option<bfv::Evaluator<bfv::Traced>>,
    tally: Mutex<Tally>,
}

impl Traced<'_> {
    fn tally(&self) -> std::sync::MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) -> Work {
        let ckks = self
            .ckks
            .as_ref()
            .map(ckks::Evaluator::work)
            .unwrap_or_default();
        ckks + self
            .bfv
            .as_ref()
            .map(bfv::Evaluator::work)
            .unwrap_or_default()
            + self.tally().work
    }

    /// Stands for a register that is an input, or whose like has been traced before.
    fn fresh(&self, register: Register) -> Result<Tiles<Self>> {
        let instruction = &self.context.program.instructions[register];
        let tile = match instruction.scheme {
            Scheme::Ckks => Tile::Ckks(self.ckks()?.input(instruction.level)?),
            _ => Tile::Bfv(self.bfv()?.input(Encoding::Slots)),
        };
        Ok(vec![
            tile;
            self.context
                .layout(instruction.scheme)
                .tiles(instruction.len)
        ])
    }

    /// The ring, and the memory of a tile.
    fn size(&self, tile: &Tile<Self>) -> (u32, f64) {
        let (ring, primes) = match tile {
            Tile::Ckks(x) => (
                x.parameters().ring(),
                x.parameters().modulus(x.level()).len(),
            ),
            Tile::Bfv(x) => {
                let parameters = x.parameters();
                (
                    parameters.ring(),
                    parameters
                        .modulus()
                        .prefix_of_bits(x.modulus_bits() - 1.0)
                        .len(),
                )
            }
            Tile::Tfhe(count) => {
                let ring = self
                    .context
                    .parameters
                    .ckks
                    .as_ref()
                    .map(|ckks| ckks.ring().log_degree());
                return (ring.unwrap_or_default(), *count as f64 * TFHE_VALUE_BYTES);
            }
        };
        (ring.log_degree(), (16 * ring.degree() * primes) as f64)
    }

    fn working_bytes(&self, register: Register, registers: &[Tiles<Self>]) -> Result<f64> {
        let program = &self.context.program;
        let instruction = &program.instructions[register];
        let operand =
            (instruction.operands.first()).map_or(0.0, |&x| self.size(&registers[x][0]).1);
        Ok(match instruction.action {
            Action::Stage(stage) => {
                operand * (4 + program.stages[stage].multiplications() / 2) as f64
            }
            Action::Table(table) if instruction.scheme == Scheme::Bfv => {
                operand * (8.0 + 2.0 * (program.tables[table].entries.len() as f64).sqrt())
            }
            Action::Bootstrap(_) | Action::Fused(..) | Action::Cross(_) => {
                let chain = self.context.parameters.ckks()?.chain();
                BOOTSTRAP_CIPHERTEXTS * (16 * chain.ring().degree() * chain.top().len()) as f64
            }
            _ => 6.0 * operand,
        })
    }
}

/// An error comes with the instruction that met it.
pub(crate) fn rehearse(context: &Context) -> std::result::Result<Rehearsal, (Register, Error)> {
    let (program, parameters) = (&context.program, &context.parameters);
    let machine = Traced {
        context,
        ckks: parameters.ckks.as_ref().map(ckks::Evaluator::traced),
        bfv: parameters.bfv.as_ref().map(bfv::Evaluator::traced),
        tally: Mutex::default(),
    };
    let (mut registers, mut costs) = (Vec::new(), Vec::new());
    let (mut known, mut bfv_budget) = (HashMap::new(), f64::INFINITY);
    let (mut plain_bytes, mut maps) = (0.0, HashSet::new());
    for (register, instruction) in program.instructions.iter().enumerate() {
        let mut step = || {
            let count = context.layout(instruction.scheme).tiles(instruction.len);
            // These are long, and depend on nothing else.
            let like = match instruction.action {
                Action::Stage(index) => Some((false, index, instruction.level, count)),
                Action::Bootstrap(index) => Some((true, index, 0, count)),
                _ => None,
            };
            if machine.work().prepared_bytes > KEPT_BYTES {
                context.keep_no_more();
            }
            let before = (machine.work().seconds, machine.tally().lookups);
            let earlier = like.and_then(|like| known.get(&like).copied());
            let tiles = match (&instruction.action, earlier) {
                (Action::Input(..), _) | (_, Some(_)) => machine.fresh(register)?,
                _ => Task::new(context, &machine, register, &registers).run()?,
            };
            let seconds = earlier.unwrap_or(machine.work().seconds - before.0);
            known.extend(like.map(|like| (like, seconds)));
            let (log_degree, tile_bytes) = machine.size(&tiles[0]);
            match (&instruction.action, instruction.scheme) {
                (Action::Combine(_, public) | Action::Fused(_, _, public), _)
                    if public.len() > 1 =>
                {
                    plain_bytes += tile_bytes * count as f64
                }
                (Action::Linear(map, _), Scheme::Bfv) if maps.insert(*map) => {
                    let diagonals = context
                        .integer_matrix(*map)?
                        .map_or(0, |matrix| matrix.diagonals());
                    plain_bytes += diagonals as f64
                        * machine.size(&registers[instruction.operands[0]][0]).1
                        / 2.0;
                }
                _ => {}
            }
            if let Tile::Bfv(x) = &tiles[0] {
                bfv_budget = bfv_budget.min(x.budget());
            }
            let lookups = machine.tally().lookups - before.1;
            costs.push(Cost {
                seconds,
                lookups,
                values: instruction.len as f64,
                log_degree,
                parts: if instruction.is_bootstrap_or_bridge() {
                    1
                } else {
                    count
                },
                result_bytes: tile_bytes * count as f64,
                working_bytes: machine.working_bytes(register, &registers)?,
            });
            registers.push(tiles);
            Ok(())
        };
        step().map_err(|error| (register, error))?;
    }

    let finish = || {
        let work = machine.work();
        let tally = machine.tally();
        let ckks_keys = machine
            .ckks
            .as_ref()
            .map(|ckks| ckks.trace().keys)
            .unwrap_or_default();
        let mut ckks_keys = ckks_keys.with_all(&tally.keys);
        let mut bfv_keys = machine
            .bfv
            .as_ref()
            .map(|bfv| bfv.trace().keys)
            .unwrap_or_default();
        if parameters.hub.is_some() {
            ckks_keys = ckks_keys.with_needs(&std::mem::take(&mut bfv_keys));
        }
        let mut key_bytes = usize::from(program.uses(Scheme::Tfhe)) * BridgeKey::BYTES;
        if let Some(ckks) = &parameters.ckks {
            key_bytes += ckks_keys.bytes(ckks)?;
        }
        if let Some(bfv) = &parameters.bfv {
            key_bytes += KeySet::bytes_for(bfv.chain(), &bfv_keys)?;
        }
        Ok(Rehearsal {
            ckks_keys,
            bfv_keys,
            key_bytes: key_bytes as f64,
            prepared_bytes: work.prepared_bytes
                + plain_bytes
                + tally.prepared.values().sum::<f64>(),
            costs,
            bfv_budget,
        })
    };
    finish().map_err(|error| (0, error))
}

impl Machine for Traced<'_> {
    type Ckks = ckks::Traced;
    type Bfv = bfv::Traced;
    /// How many values there are.
    type Tfhe = usize;

    fn ckks(&self) -> Result<&ckks::Evaluator<Self::Ckks>> {
        present(&self.ckks)
    }

    fn bfv(&self) -> Result<&bfv::Evaluator<Self::Bfv>> {
        present(&self.bfv)
    }

    fn cross(&self, crossing: &Crossing, x: &Tile<Self>, count: usize) -> Result<Tile<Self>> {
        let hub = present(&self.context.parameters.hub)?;
        let (needs, arrival) = (
            hub.needs(crossing, count)?,
            hub.rehearse(crossing, count, x.bfv().ok())?,
        );
        let mut tally = self.tally();
        tally.keys.needs.extend(needs.keys.needs);
        tally.work.seconds += needs.work.seconds;
        tally.lookups += needs.lookup_seconds / LOOKUP_SECONDS;
        let prepared = tally
            .prepared
            .entry((crossing.source(), crossing.target()))
            .or_default();
        *prepared = prepared.max(needs.work.prepared_bytes);
        Ok(match (arrival, crossing.target()) {
            (Some(y), _) => Tile::Bfv(y),
            (None, Scheme::Ckks) => Tile::Ckks(self.ckks()?.input(hub.arrival_level())?),
            _ => Tile::Tfhe(count),
        })
    }

    fn signs(&self, sign: &Sign, _: &TorusForm<Self::Ckks>, count: usize) -> Result<usize> {
        let mut tally = self.tally();
        tally.work.seconds += sign.export_seconds();
        tally.lookups += (count * sign.lookups()) as f64;
        Ok(count)
    }

    fn look_up(&self, table: &Table, &count: &usize) -> Result<usize> {
        let seconds = table.tree()?.seconds();
        self.tally().lookups += count as f64 * seconds / LOOKUP_SECONDS;
        Ok(count)
    }
}
