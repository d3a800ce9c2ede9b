//! The machine that computes on ciphertexts. It holds public keys alone.

use std::collections::HashSet;

use super::context::Destination;
use super::{Context, Machine, Tile, WRONG_SCHEME, present};
use crate::program::{Action, Table};
use crate::tfhe_bridge::{
    Bridge, BridgeKey, Carried, Crossing, Hub, HubKeys, Sign, TfheIntegers, TorusForm,
};
use crate::{Result, Scheme, bfv, ckks};

/// What a server's file holds. With a hub, BFV uses the keys of CKKS.
#[derive(Clone)]
pub(crate) struct ServerKeys {
    pub ckks: Option<ckks::EvaluationKeys>,
    pub bfv: Option<bfv::EvaluationKeys>,
    pub bridge: Option<BridgeKey>,
}

pub(crate) enum Encrypted {
    Hub(Box<Hub>),
    Apart {
        ckks: Option<ckks::Evaluator<ckks::Encrypted>>,
        bfv: Option<bfv::Evaluator<bfv::Encrypted>>,
        bridge: Option<Box<Bridge>>,
    },
}

impl Encrypted {
    pub fn new(context: &Context, ServerKeys { ckks, bfv, bridge }: ServerKeys) -> Result<Self> {
        let Some(parameters) = &context.parameters.hub else {
            return Ok(Self::Apart {
                ckks: ckks.map(ckks::Evaluator::encrypted),
                bfv: bfv.map(bfv::Evaluator::encrypted),
                bridge: bridge.map(Bridge::new).transpose()?.map(Box::new),
            });
        };
        let evaluation = ckks.ok_or(WRONG_SCHEME)?;
        Ok(Self::Hub(
            Hub::new(parameters, HubKeys { evaluation, bridge })?.into(),
        ))
    }

    pub fn bridge(&self) -> Option<&Bridge> {
        match self {
            Self::Hub(hub) => hub.tfhe().ok(),
            Self::Apart { bridge, .. } => bridge.as_deref(),
        }
    }

    /// Encodes the matrices that the first run otherwise would.
    pub fn prepare(&self, context: &Context) -> Result<()> {
        let mut crossed = HashSet::new();
        for instruction in &context.program.instructions {
            match (&instruction.action, self) {
                (Action::Bootstrap(index), _) => {
                    context.bootstrap(*index)?.prepare(self.ckks()?)?
                }
                (Action::Fused(index, terms, _), _) => {
                    let bootstrap = context.bootstrap(*index)?;
                    bootstrap.prepare_to_resume(self.ckks()?)?;
                    for &term in terms {
                        let matrix = context.matrix_for(term, Destination::Bootstrap(*index))?;
                        for block in matrix.transforms() {
                            block.prepare(self.ckks()?, bootstrap.input_level())?;
                        }
                    }
                }
                (Action::Cross(crossing), Self::Hub(hub)) => {
                    let count = context.layout(crossing.source()).count(instruction.len, 0);
                    if crossed.insert((format!("{crossing:?}"), count)) {
                        hub.prepare(crossing, count)?;
                    }
                }
                (Action::Linear(..), _) if instruction.scheme == Scheme::Ckks => {
                    for matrix in context
                        .real_matrix(instruction)?
                        .iter()
                        .flat_map(|matrix| matrix.transforms())
                    {
                        matrix.prepare(self.ckks()?, instruction.level + 1)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Machine for Encrypted {
    type Ckks = ckks::Encrypted;
    type Bfv = bfv::Encrypted;
    type Tfhe = TfheIntegers;

    fn ckks(&self) -> Result<&ckks::Evaluator<Self::Ckks>> {
        match self {
            Self::Hub(hub) => Ok(hub.ckks()),
            Self::Apart { ckks, .. } => present(ckks),
        }
    }

    fn bfv(&self) -> Result<&bfv::Evaluator<Self::Bfv>> {
        match self {
            Self::Hub(hub) => Ok(hub.bfv()),
            Self::Apart { bfv, .. } => present(bfv),
        }
    }

    fn cross(&self, crossing: &Crossing, x: &Tile<Self>, count: usize) -> Result<Tile<Self>> {
        let Self::Hub(hub) = self else {
            Err(WRONG_SCHEME)?
        };
        let carried = match x.clone() {
            Tile::Ckks(x) => Carried::Ckks(x),
            Tile::Bfv(x) => Carried::Bfv(x),
            Tile::Tfhe(x) => Carried::Tfhe(x),
        };
        Ok(match hub.cross(crossing, &carried, count)? {
            Carried::Ckks(y) => Tile::Ckks(y),
            Carried::Bfv(y) => Tile::Bfv(y),
            Carried::Tfhe(y) => Tile::Tfhe(y),
        })
    }

    fn signs(&self, sign: &Sign, form: &TorusForm, count: usize) -> Result<TfheIntegers> {
        let bridge = self.bridge().ok_or(WRONG_SCHEME)?;
        Ok(sign.is_positive(bridge, form, &Vec::from_iter(0..count))?)
    }

    fn look_up(&self, table: &Table, x: &TfheIntegers) -> Result<TfheIntegers> {
        Ok(self
            .bridge()
            .ok_or(WRONG_SCHEME)?
            .look_up(table.tree()?, x)?)
    }
}
