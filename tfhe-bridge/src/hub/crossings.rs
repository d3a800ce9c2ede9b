//! The bridges that join two spokes. That from TFHE to CKKS is all in the TFHE spoke.

use chimera_bfv::Ciphertext as Integers;
use chimera_ckks::Ciphertext as Reals;

use super::digits::radix;
use super::{Hub, Route, TorusForm};
use crate::{Error, Grid, Result, TfheIntegers, Width};

/// How far from its step a BFV point may be, in steps, and still be rounded to it.
const MAX_DRIFT: f64 = 0.3;

impl Hub {
    /// Rounds each chosen slot to the grid, and gives its integer.
    pub fn ckks_to_tfhe(&self, x: &Reals, slots: &[usize], grid: &Grid) -> Result<TfheIntegers> {
        self.require(Route::CkksToTfhe)?;
        let width = grid.width()?;
        self.torus_to_tfhe(
            &self.steps_to_torus(x, slots, grid, radix(width.blocks()))?,
            slots,
            width,
        )
    }

    /// Rounds each chosen slot to the grid, and gives its integer modulo t.
    pub fn ckks_to_bfv(&self, x: &Reals, slots: &[usize], grid: &Grid) -> Result<Integers> {
        self.require(Route::CkksToBfv)?;
        let t = self.check_enters_bfv(grid.range())?;
        grid.width()?;
        self.torus_to_bfv(&self.steps_to_torus(x, slots, grid, t)?)
    }

    /// Each value in its slot, modulo t. Its blocks are cleaned and joined in CKKS on the way.
    pub fn tfhe_to_bfv(&self, x: &TfheIntegers, slots: &[usize]) -> Result<Integers> {
        self.require(Route::TfheToBfv)?;
        let grid = Grid::integers(x.width().range())?;
        self.check_enters_bfv(grid.range())?;
        self.ckks_to_bfv(&self.tfhe_to_ckks(x, slots, 1.0)?, slots, &grid)
    }

    /// Each chosen slot, as the integer of the grid that it is modulo t.
    pub fn bfv_to_tfhe(&self, x: &Integers, slots: &[usize], grid: &Grid) -> Result<TfheIntegers> {
        self.require(Route::BfvToTfhe)?;
        let width = grid.width()?;
        if let Some(form) = self.bfv_to_steps(x, slots, grid)? {
            return self.torus_to_tfhe(&form, slots, width);
        }
        let least = *width.range().start() as f64;
        let exact = self.corrected(x, slots, least)?.exact;
        let exact = exact.add_constant(least / radix(width.blocks()))?;
        self.blocks_to_tfhe(&self.cut_exact(exact, width.blocks())?, slots, width)
    }

    /// Each chosen slot, as the integer of the grid that it is modulo t, times the grid's step.
    pub fn bfv_to_ckks(&self, x: &Integers, slots: &[usize], grid: &Grid) -> Result<Reals> {
        self.require(Route::BfvToCkks)?;
        let (width, step) = (grid.width()?, grid.step());
        if let Some(form) = self.bfv_to_steps(x, slots, grid)? {
            return self.torus_to_ckks(&form, slots, width, step);
        }
        let least = *width.range().start() as f64;
        let Corrected {
            exact,
            near,
            mut blocks,
        } = self.corrected(x, slots, least)?;
        // Blocks that are only summed need no carries, so one more digit, u − h, is enough.
        let shortfall = self.cut_exact(exact.sub(&near)?, 2)?.remove(0);
        blocks[0] = self.ckks.add(&blocks[0], &shortfall)?;
        self.blocks_to_ckks(&blocks, slots, least, step)
    }

    /// The grid's integers, over so many `steps` to a turn.
    fn steps_to_torus(
        &self,
        x: &Reals,
        slots: &[usize],
        grid: &Grid,
        steps: f64,
    ) -> Result<TorusForm> {
        let bound = (grid.size() + 1) as f64 * grid.step();
        self.ckks_to_torus(x, slots, steps * grid.step(), bound)
    }

    /// Points near m/P for P = 4^blocks, or `None` if the grid takes nearly all of t = 65537.
    ///
    /// With c = round(t/P), the point c·m/t drifts from m/P by m·(c·P − t)/t steps.
    fn bfv_to_steps(
        &self,
        x: &Integers,
        slots: &[usize],
        grid: &Grid,
    ) -> Result<Option<TorusForm>> {
        let (t, width) = (self.check_fits_bfv(grid.range())?, grid.width()?);
        let all = radix(width.blocks());
        let multiple = (t / all).round();
        let drift = (multiple * all - t) / t;
        let most = drift.abs() * grid.spread() as f64 / 2.0;
        if multiple > 0.0 && most <= MAX_DRIFT {
            let mut form = self.bfv_multiple_to_torus(x, slots, multiple as i64)?;
            form.noise.bounded += most / all;
            let middle = *grid.range().start() as f64 + grid.spread() as f64 / 2.0;
            form.add_constant(-drift * middle / all).map(Some)
        } else if t == all + 1.0 && width.blocks() == Width::U16.blocks() {
            Ok(None)
        } else {
            let modulus = t as u64;
            Err(Error::UnsuitedModulus { modulus, width })
        }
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
