//! A program with its parameters, and the public objects that are built from the two.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{WRONG_SCHEME, integers, present, reals};
use crate::circuit::Pattern;
use crate::ckks::{Bits, Bootstrap, LinearTransform, PackedDiagonals};
use crate::memo::Memo;
use crate::program::{Action, Block, Instruction, Layout, Program, Register};
use crate::tfhe_bridge::{Crossing, HubParameters, Sign};
use crate::{Error, Result, Scheme, bfv, ckks};

/// Without a hub, CKKS and BFV each have their own ring and secret.
#[derive(Clone, Default)]
pub(crate) struct Parameters {
    pub ckks: Option<ckks::Parameters>,
    pub bfv: Option<bfv::Parameters>,
    pub hub: Option<HubParameters>,
}

impl Parameters {
    pub fn of_hub(hub: HubParameters) -> Self {
        Self {
            ckks: Some(hub.ckks().clone()),
            bfv: Some(hub.bfv().clone()),
            hub: Some(hub),
        }
    }

    pub fn ckks(&self) -> Result<&ckks::Parameters> {
        present(&self.ckks)
    }

    pub fn bfv(&self) -> Result<&bfv::Parameters> {
        present(&self.bfv)
    }
}

/// Where the result of a matrix in CKKS goes. A matrix keeps the encoding for one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Destination {
    Level(usize),
    Bootstrap(usize),
}

pub(crate) struct Context {
    pub program: Arc<Program>,
    pub parameters: Parameters,
    pub(super) stays_lazy: Vec<bool>,
    /// Whether new matrices are transient. The dry run builds them all, in the program's order.
    is_full: AtomicBool,
    bootstraps: Memo<usize, Arc<Bootstrap>>,
    signs: Memo<(u64, i32), Arc<Sign>>,
    real_matrices: Memo<(usize, u64, Destination), Arc<reals::Matrix>>,
    integer_matrices: Memo<usize, Arc<integers::Matrix>>,
    polynomials: Memo<usize, Arc<Vec<i64>>>,
    addends: Memo<(Register, usize), Arc<dyn Any + Send + Sync>>,
}

/// A product that only one sum reads can share its relinearisation with the other terms.
fn stays_lazy(program: &Program) -> Vec<bool> {
    let (readers, mut lazy) = (program.readers(), vec![false; program.instructions.len()]);
    for instruction in &program.instructions {
        let sums = match instruction.action {
            Action::Combine(..) => instruction.operands.len() > 1,
            Action::Linear(map, _) => program.maps[map].pattern == Pattern::Total,
            _ => false,
        };
        for (operand, &x) in instruction.operands.iter().enumerate() {
            lazy[x] = sums && readers[x] == 1 && program.depth(instruction, operand) == Some(0);
        }
    }
    lazy
}

impl Context {
    pub fn new(program: Arc<Program>, parameters: Parameters) -> Self {
        Self {
            stays_lazy: stays_lazy(&program),
            program,
            parameters,
            is_full: AtomicBool::new(false),
            bootstraps: Memo::default(),
            signs: Memo::default(),
            real_matrices: Memo::default(),
            integer_matrices: Memo::default(),
            polynomials: Memo::default(),
            addends: Memo::default(),
        }
    }

    /// The parameters of BFV, if it has a secret of its own.
    pub fn bfv_apart(&self) -> Option<&bfv::Parameters> {
        self.parameters
            .bfv
            .as_ref()
            .filter(|_| self.parameters.hub.is_none())
    }

    /// Lists in TFHE are cut as the slots that they come from are.
    pub fn layout(&self, scheme: Scheme) -> Layout {
        match (scheme, &self.parameters.ckks, &self.parameters.bfv) {
            (Scheme::Bfv, _, Some(bfv)) => Layout::two_rows(bfv.slots()),
            (_, Some(ckks), _) => Layout::cyclic(ckks.slots()),
            _ => Layout::WIDEST,
        }
    }

    pub(super) fn keep_no_more(&self) {
        self.is_full.store(true, Ordering::Relaxed);
    }

    pub(super) fn bootstrap(&self, index: usize) -> Result<Arc<Bootstrap>> {
        self.bootstraps.get(index, || {
            let spec = self.program.bootstraps[index].spec();
            let mut bootstrap = Bootstrap::new(self.parameters.ckks()?, &spec)?;
            if self.is_full.load(Ordering::Relaxed) {
                bootstrap.make_transient();
            }
            Ok(bootstrap.into())
        })
    }

    /// The way into TFHE of a plan with no hub.
    pub(super) fn sign(&self, crossing: &Crossing) -> Result<Arc<Sign>> {
        let Crossing::Sign { bound, gap, .. } = *crossing else {
            Err(WRONG_SCHEME)?
        };
        let bits = (bound / gap).log2().ceil() as i32;
        self.signs.get((bound.to_bits(), bits), || {
            Ok(Sign::new(self.parameters.ckks()?, bound, Bits(bits))?.into())
        })
    }

    fn blocks(&self, map: usize, scheme: Scheme) -> Result<Vec<Block>> {
        let blocks = self.layout(scheme).blocks(&self.program.maps[map]);
        blocks.ok_or_else(|| {
            let (what, most) = ("values in its diagonals", 1 << 27);
            Error::from(ckks::Error::MatrixTooLarge { what, most })
        })
    }

    /// None if the map moves whole tiles.
    pub(super) fn real_matrix(
        &self,
        instruction: &Instruction,
    ) -> Result<Option<Arc<reals::Matrix>>> {
        let (&Action::Linear(map, factor), Some(1)) =
            (&instruction.action, self.program.depth(instruction, 0))
        else {
            return Ok(None);
        };
        (self.matrix_for((map, factor), Destination::Level(instruction.level))).map(Some)
    }

    pub(super) fn matrix_for(
        &self,
        (map, factor): (usize, f64),
        destination: Destination,
    ) -> Result<Arc<reals::Matrix>> {
        let parameters = self.parameters.ckks()?;
        let period = (self.layout(Scheme::Ckks)).period(self.program.maps[map].columns);
        let transform = |block: &Block| {
            let diagonals = PackedDiagonals::new(parameters, period, &block.diagonals, factor)?;
            let mut transform = match destination {
                Destination::Level(_) => LinearTransform::packed(diagonals),
                Destination::Bootstrap(index) => self.bootstrap(index)?.fuse(&diagonals)?,
            };
            if self.is_full.load(Ordering::Relaxed) {
                transform.make_transient();
            }
            Ok(transform)
        };
        let matrix =
            || reals::Matrix::new(&self.blocks(map, Scheme::Ckks)?, transform).map(Arc::new);
        (self.real_matrices).get((map, factor.to_bits(), destination), matrix)
    }

    pub(super) fn integer_matrix(&self, map: usize) -> Result<Option<Arc<integers::Matrix>>> {
        if self
            .layout(Scheme::Bfv)
            .moves_whole(&self.program.maps[map])
        {
            return Ok(None);
        }
        let matrix = || {
            integers::Matrix::new(self.parameters.bfv()?, self.blocks(map, Scheme::Bfv)?)
                .map(Arc::new)
        };
        self.integer_matrices.get(map, matrix).map(Some)
    }

    pub(super) fn polynomial(&self, table: usize) -> Result<Arc<Vec<i64>>> {
        self.polynomials.get(table, || {
            let t = self.parameters.bfv()?.plaintext_modulus();
            Ok(self.program.tables[table].polynomial(t).into())
        })
    }

    /// A tile of the public vector that an instruction adds, as its scheme's plaintext.
    pub(super) fn addend<P: Any + Send + Sync>(
        &self,
        register: Register,
        tile: usize,
        encode: impl FnOnce(&[f64]) -> Result<P>,
    ) -> Result<Arc<P>> {
        let instruction = &self.program.instructions[register];
        let public = instruction.action.addend().ok_or(WRONG_SCHEME)?;
        let plain = self.addends.get((register, tile), || {
            let slots = self.layout(instruction.scheme).tile(public, tile, |x| x);
            Ok::<_, Error>(Arc::new(encode(&slots)?))
        })?;
        Ok(plain.downcast().map_err(|_| WRONG_SCHEME)?)
    }
}
