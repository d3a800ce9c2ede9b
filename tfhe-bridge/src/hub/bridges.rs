//! The bridges that join two spokes. That from TFHE to CKKS is all in the TFHE spoke.

use chimera_bfv::Ciphertext as Integers;
use chimera_ckks::Ciphertext as Reals;

use super::bfv::check_fits;
use super::ckks::Places;
use super::digits::radix;
use super::{Hub, Route, TorusForm};
use crate::{Error, Grid, Result, TfheIntegers, Width};

/// How far from its step a BFV point may be, in steps, and still be rounded to it.
const MAX_DRIFT: f64 = 0.3;

/// How the integers of a grid leave BFV.
#[derive(Clone, Copy)]
pub(super) enum Exit {
    /// With P = 4^blocks and c = round(t/P), the point c·m/t drifts from m/P by m·(c·P − t)/t steps.
    Near { multiple: i64, drift: f64 },
    /// The grid takes nearly all of t = 65537, and its points must be corrected.
    Wide,
}

impl Exit {
    pub fn new(modulus: u64, grid: &Grid) -> Result<Self> {
        let (t, width) = (check_fits(modulus, grid.range())?, grid.width()?);
        let all = radix(width.blocks());
        let multiple = (t / all).round();
        let drift = (multiple * all - t) / t;
        if multiple > 0.0 && drift.abs() * grid.spread() as f64 / 2.0 <= MAX_DRIFT {
            let multiple = multiple as i64;
            Ok(Self::Near { multiple, drift })
        } else if t == all + 1.0 && width.blocks() == Width::U16.blocks() {
            Ok(Self::Wide)
        } else {
            Err(Error::UnsuitedModulus { modulus, width })
        }
    }

    /// The multiple of the slots that goes down.
    pub fn multiple(self) -> i64 {
        match self {
            Self::Near { multiple, .. } => multiple,
            Self::Wide => 1,
        }
    }
}

/// The point that stands for 1 with so many of a grid's `steps` to a turn, and the largest real.
pub(super) fn scaling(grid: &Grid, steps: f64) -> (f64, f64) {
    (
        (steps * grid.step()).recip(),
        (grid.size() + 1) as f64 * grid.step(),
    )
}

impl Hub {
    /// Rounds each chosen slot to the grid, and gives its integer.
    pub fn ckks_to_tfhe(&self, x: &Reals, slots: &[usize], grid: &Grid) -> Result<TfheIntegers> {
        self.require(Route::CkksToTfhe)?;
        self.reals_to_tfhe(x, slots, grid)
    }

    /// Rounds each chosen slot to the grid, and gives its integer modulo t.
    pub fn ckks_to_bfv(&self, x: &Reals, slots: &[usize], grid: &Grid) -> Result<Integers> {
        self.require(Route::CkksToBfv)?;
        self.reals_to_bfv(x, slots, grid)
    }

    /// Each value in its slot, modulo t. Its blocks are cleaned and joined in CKKS on the way.
    pub fn tfhe_to_bfv(&self, x: &TfheIntegers, slots: &[usize]) -> Result<Integers> {
        self.require(Route::TfheToBfv)?;
        self.blocks_to_bfv(x, slots, &Grid::integers(x.width().range())?)
    }

    /// Each chosen slot, as the integer of the grid that it is modulo t.
    pub fn bfv_to_tfhe(&self, x: &Integers, slots: &[usize], grid: &Grid) -> Result<TfheIntegers> {
        self.require(Route::BfvToTfhe)?;
        self.integers_to_tfhe(x, slots, grid)
    }

    /// Each chosen slot, as the integer of the grid that it is modulo t, times the grid's step.
    pub fn bfv_to_ckks(&self, x: &Integers, slots: &[usize], grid: &Grid) -> Result<Reals> {
        self.require(Route::BfvToCkks)?;
        self.integers_to_ckks(x, Places::once(slots), grid, grid.step())
    }

    pub(super) fn reals_to_tfhe(
        &self,
        x: &Reals,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<TfheIntegers> {
        let width = grid.width()?;
        let form = self.steps_to_torus(x, slots, grid, radix(width.blocks()))?;
        self.torus_to_tfhe(&form, slots, width)
    }

    pub(super) fn reals_to_bfv(&self, x: &Reals, slots: &[usize], grid: &Grid) -> Result<Integers> {
        let t = self.check_enters_bfv(grid.range())?;
        grid.width()?;
        self.torus_to_bfv(&self.steps_to_torus(x, slots, grid, t)?)
    }

    /// Rounds to the grid, and gives its integers times `step`.
    pub(super) fn reals_to_ckks(
        &self,
        x: &Reals,
        places: Places,
        grid: &Grid,
        step: f64,
    ) -> Result<Reals> {
        let width = grid.width()?;
        let form = self.steps_to_torus(x, places.slots, grid, radix(width.blocks()))?;
        self.round_to_ckks(&form, places, width, step)
    }

    pub(super) fn blocks_to_bfv(
        &self,
        x: &TfheIntegers,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<Integers> {
        self.check_enters_bfv(grid.range())?;
        self.reals_to_bfv(
            &self.join_blocks(x, Places::once(slots), grid.step())?,
            slots,
            grid,
        )
    }

    pub(super) fn integers_to_tfhe(
        &self,
        x: &Integers,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<TfheIntegers> {
        let width = grid.width()?;
        if let Some(form) = self.bfv_to_steps(x, slots, grid)? {
            return self.torus_to_tfhe(&form, slots, width);
        }
        let least = *width.range().start() as f64;
        let exact = self.corrected(x, slots, least)?.exact;
        let exact = exact.add_constant(least / radix(width.blocks()))?;
        self.blocks_to_tfhe(&self.cut_exact(exact, width.blocks())?, slots, width)
    }

    pub(super) fn integers_to_ckks(
        &self,
        x: &Integers,
        places: Places,
        grid: &Grid,
        step: f64,
    ) -> Result<Reals> {
        let width = grid.width()?;
        if let Some(form) = self.bfv_to_steps(x, places.slots, grid)? {
            return self.round_to_ckks(&form, places, width, step);
        }
        let least = *width.range().start() as f64;
        let Corrected {
            exact,
            near,
            mut blocks,
        } = self.corrected(x, places.slots, least)?;
        // Blocks that are only summed need no carries, so one more digit, u − h, is enough.
        let shortfall = self.cut_exact(exact.sub(&near)?, 2)?.remove(0);
        blocks[0] = self.ckks.add(&blocks[0], &shortfall)?;
        self.blocks_to_ckks(&blocks, places, least, step)
    }

    /// The grid's integers, over so many `steps` to a turn.
    fn steps_to_torus(
        &self,
        x: &Reals,
        slots: &[usize],
        grid: &Grid,
        steps: f64,
    ) -> Result<TorusForm> {
        (self.circuits()).masked_descent(&self.ckks, x, slots, scaling(grid, steps))
    }

    /// Points near m/4^blocks, or `None` for a wide grid.
    fn bfv_to_steps(
        &self,
        x: &Integers,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<Option<TorusForm>> {
        let t = self.parameters.bfv().plaintext_modulus();
        let Exit::Near { multiple, drift } = Exit::new(t, grid)? else {
            return Ok(None);
        };
        let (all, half) = (radix(grid.width()?.blocks()), grid.spread() as f64 / 2.0);
        let mut form = self.bfv_multiple_to_torus(x, slots, multiple)?;
        form.noise.bounded += drift.abs() * half / all;
        let middle = *grid.range().start() as f64 + half;
        form.add_constant(-drift * middle / all).map(Some)
    }

    /// For u = m − `least`: rounding u/t to 16 bits gives h = u or u − 1, and u/t + h/(2^16·t) is
    /// u/2^16 to within 2^-32.
    fn corrected(&self, x: &Integers, slots: &[usize], least: f64) -> Result<Corrected> {
        let (form, count) = (self.bfv_to_torus(x, slots)?, Width::U16.blocks());
        let form = form.add_constant(-least * form.factor)?;
        let near = self.round(&form, radix(count))?;
        let blocks = self.cut_exact(near.clone(), count)?;
        let exact = form.add(&self.descend(&blocks, form.factor / radix(count))?)?;
        Ok(Corrected {
            exact,
            near,
            blocks,
        })
    }
}

/// Values of 16 bits on their way out of t = 65537.
struct Corrected {
    /// The points u/2^16.
    exact: TorusForm,
    /// The points h/2^16, and the blocks of h.
    near: TorusForm,
    blocks: Vec<Reals>,
}
