//! The bridges that join two spokes. That from TFHE to CKKS is all in the TFHE spoke.

use chimera_bfv::Ciphertext as Integers;
use chimera_ckks::Ciphertext as Reals;

use super::digits::{block_error, radix};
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
        if let Some(form) = self.bfv_to_steps(x, slots, width)? {
            return self.torus_to_tfhe(&form, slots, width);
        }
        // Rounding u/t gives h = u or u − 1, and u/t + h/(2^16·t) is u/2^16 to within 2^-32.
        let (form, least) = self.bfv_from_least(x, slots, width)?;
        let (blocks, guard) = self.round_to_blocks(&form, width.blocks())?;
        let all = radix(width.blocks());
        let terms =
            (blocks[guard..].iter().enumerate()).map(|(i, h)| (h, radix(i) / all * form.factor));
        let exact = form.add(&self.descend(&terms.collect::<Vec<_>>(), block_error())?)?;
        self.blocks_to_tfhe(
            &self.cut_exact(exact.add_constant(least / all)?)?,
            slots,
            width,
        )
    }

    /// Each chosen slot, as the integer of the grid that it is modulo t, times the grid's step.
    pub fn bfv_to_ckks(&self, x: &Integers, slots: &[usize], grid: &Grid) -> Result<Reals> {
        self.require(Route::BfvToCkks)?;
        let (width, step) = (grid.width()?, grid.step());
        if let Some(form) = self.bfv_to_steps(x, slots, width)? {
            return self.torus_to_ckks(&form, slots, width, step);
        }
        // With their guard, the blocks are the point u/t itself, and half a step.
        let (form, least) = self.bfv_from_least(x, slots, width)?;
        let (blocks, _) = self.round_to_blocks(&form, width.blocks())?;
        let per_block = |blocks| step / form.factor / radix(blocks);
        let least = least * step - per_block(width.blocks()) / 2.0;
        self.blocks_to_ckks(&blocks, slots, per_block(blocks.len()), least)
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

    /// Points near m/P for P = 4^blocks, or `None` if the width takes nearly all of t = 65537.
    ///
    /// With c = round(t/P), the point c·m/t drifts from m/P by m·(c·P − t)/t steps.
    fn bfv_to_steps(
        &self,
        x: &Integers,
        slots: &[usize],
        width: Width,
    ) -> Result<Option<TorusForm>> {
        let (modulus, all) = (
            self.parameters.bfv().plaintext_modulus(),
            radix(width.blocks()),
        );
        let (t, (start, end)) = (modulus as f64, width.range().into_inner());
        let multiple = (t / all).round();
        let drift = (multiple * all - t) / t;
        let most = drift.abs() * (end - start) as f64 / 2.0;
        if multiple > 0.0 && most <= MAX_DRIFT {
            let mut form = self.bfv_multiple_to_torus(x, slots, multiple as i64)?;
            form.noise.bounded += most / all;
            Ok(Some(
                form.add_constant(-drift * (start + end) as f64 / 2.0 / all)?,
            ))
        } else if t == all + 1.0 && width.blocks() == Width::U16.blocks() {
            Ok(None)
        } else {
            self.check_fits_bfv(start..=end)?;
            Err(Error::UnsuitedModulus { modulus, width })
        }
    }

    /// The points u/t, where u counts from the width's least value, and that value.
    fn bfv_from_least(
        &self,
        x: &Integers,
        slots: &[usize],
        width: Width,
    ) -> Result<(TorusForm, f64)> {
        let (form, least) = (self.bfv_to_torus(x, slots)?, *width.range().start() as f64);
        Ok((form.add_constant(-least * form.factor)?, least))
    }
}
