//! The machine that computes in the clear, with the same approximations and modelled noise.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::integers::residue;
use super::ports::lifted;
use super::{
    Context, Machine, Opener, Sealer, Tile, answers, checked_inputs, execute, open, present, seal,
};
use crate::program::Table;
use crate::tfhe_bridge::{Crossing, Sign, TorusForm};
use crate::{Error, Inputs, Outputs, Result, Scheme, bfv, ckks};

/// The noise is the same in every simulation.
const SEED: u64 = 0;

struct Simulated<'a> {
    context: &'a Context,
    ckks: Option<ckks::Evaluator<ckks::Simulated>>,
    bfv: Option<bfv::Evaluator<bfv::Simulated>>,
}

pub(crate) fn simulate(context: &Context, inputs: &Inputs) -> Result<Outputs> {
    let (program, parameters) = (&context.program, &context.parameters);
    let given = checked_inputs(program, inputs)?;
    if let Some(port) = given.iter().position(Option::is_none) {
        let name = program.inputs[port].name.clone();
        return Err(Error::MissingInput { name });
    }
    let machine = Simulated {
        context,
        ckks: (parameters.ckks.as_ref()).map(|ckks| ckks::Evaluator::simulated(ckks, SEED)),
        bfv: parameters.bfv.as_ref().map(bfv::Evaluator::simulated),
    };
    // The simulator draws its noise in the order of its calls, which one thread keeps fixed.
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let alone = alone.map_err(|cause| crate::torus::Error::Io(std::io::Error::other(cause)))?;
    alone.install(|| {
        let registers = execute(context, &machine, seal(context, &machine, &given)?)?;
        open(context, &machine, &answers(context, &machine, &registers)?)
    })
}

impl Machine for Simulated<'_> {
    type Ckks = ckks::Simulated;
    type Bfv = bfv::Simulated;
    type Tfhe = Vec<i64>;

    fn ckks(&self) -> Result<&ckks::Evaluator<Self::Ckks>> {
        present(&self.ckks)
    }

    fn bfv(&self) -> Result<&bfv::Evaluator<Self::Bfv>> {
        present(&self.bfv)
    }

    /// A bridge is exact, but for the deviation of what arrives in CKKS.
    fn cross(&self, crossing: &Crossing, x: &Tile<Self>, count: usize) -> Result<Tile<Self>> {
        let hub = present(&self.context.parameters.hub)?;
        let (mut integers, step): (Vec<i64>, _) = match (crossing, x) {
            (Crossing::Sign { .. }, _) => (
                x.ckks()?
                    .data()
                    .iter()
                    .map(|x| (x.re > 0.0).into())
                    .collect(),
                1.0,
            ),
            (
                &Crossing::Integers {
                    from_step, to_step, ..
                },
                Tile::Ckks(x),
            ) => (
                x.data()
                    .iter()
                    .map(|x| (x.re / from_step).round() as i64)
                    .collect(),
                to_step,
            ),
            (&Crossing::Integers { least, to_step, .. }, Tile::Bfv(x)) => (
                lifted(self.residues(x)?, least, x.parameters()).collect(),
                to_step,
            ),
            (&Crossing::Integers { to_step, .. }, Tile::Tfhe(x)) => (x.clone(), to_step),
        };
        if (crossing.source(), crossing.target()) != (Scheme::Bfv, Scheme::Bfv) {
            integers.truncate(count);
        }
        Ok(match crossing.target() {
            Scheme::Tfhe => Tile::Tfhe(integers),
            Scheme::Bfv => {
                let residues: Vec<_> = integers
                    .iter()
                    .map(|&k| residue(hub.bfv(), k as f64))
                    .collect();
                Tile::Bfv(self.integers(&residues)?)
            }
            Scheme::Ckks => {
                let (mut noise, deviation) = (SmallRng::seed_from_u64(SEED), crossing.deviation());
                let noisy =
                    |k: i64| (k as f64 + deviation * noise.sample::<f64, _>(StandardNormal)) * step;
                let mut period: Vec<f64> = integers.into_iter().map(noisy).collect();
                period.resize(hub.slots(), 0.0);
                let slots = period.repeat(hub.ckks().slots() / hub.slots());
                Tile::Ckks(self.ckks()?.input(&slots, hub.arrival_level())?)
            }
        })
    }

    fn signs(&self, sign: &Sign, form: &TorusForm<Self::Ckks>, count: usize) -> Result<Vec<i64>> {
        let bits = sign.simulate(form, &Vec::from_iter(0..count))?;
        Ok(bits.into_iter().map(i64::from).collect())
    }

    fn look_up(&self, table: &Table, x: &Vec<i64>) -> Result<Vec<i64>> {
        Ok(x.iter().map(|&k| table.at(k)).collect())
    }
}

impl Sealer<Self> for Simulated<'_> {
    fn reals(&self, slots: &[f64], level: usize) -> Result<ckks::Value<ckks::Simulated>> {
        Ok(self.ckks()?.input(slots, level)?)
    }

    fn integers(&self, slots: &[i64]) -> Result<bfv::Value<bfv::Simulated>> {
        Ok(self.bfv()?.input(slots)?)
    }
}

impl Opener<Self> for Simulated<'_> {
    fn reals(&self, x: &ckks::Value<ckks::Simulated>, tolerance: Option<f64>) -> Result<Vec<f64>> {
        match tolerance {
            Some(tolerance) => Ok(self.ckks()?.output_within(x, tolerance)?),
            None => Ok(x.data().iter().map(|slot| slot.re).collect()),
        }
    }

    fn residues(&self, x: &bfv::Value<bfv::Simulated>) -> Result<Vec<u64>> {
        Ok(self.bfv()?.output(x)?.unsigned())
    }

    fn list(&self, x: &Vec<i64>) -> Result<Vec<i64>> {
        Ok(x.clone())
    }
}
