//! `demo`: a generated cohort, analysed encrypted and in the clear.

use std::io::{self, Write};
use std::path::PathBuf;

use chimera_apps_common::flags::ExecutionFlags;
use chimera_apps_common::{Progress, Timings};
use chimera_gwas::cohort::Cohort;
use chimera_gwas::design::Design;
use chimera_gwas::synthetic::Synthetic;
use chimera_gwas::{Error, Finding, Result, Reveal, encrypted, plaintext, report};

use super::{ResultFiles, request};

const ROWS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Demo {
    /// Also write the whole result table
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// The seed of the generated cohort; keys are always fresh
    #[arg(long, value_name = "N", default_value_t = Synthetic::default().seed)]
    seed: u64,

    #[command(flatten)]
    execution: ExecutionFlags,
}

impl Demo {
    pub fn execute(&self) -> Result<()> {
        self.execution.apply()?;
        let files = ResultFiles::reserve(self.out.as_deref(), &self.execution, Vec::new())?;

        let recipe = Synthetic {
            seed: self.seed,
            ..Synthetic::default()
        };
        let cohort = recipe.generate();
        let design = Design::new(&cohort)?;
        let expected = plaintext::score_test(&cohort, &design)?;
        let request = request(&self.execution, Reveal::Stats);
        let (found, timings) = encrypted::analyse(&cohort, &design, &request, &Progress::stderr())?;

        match self.show(&recipe, &cohort, &found, &expected, &timings) {
            // A reader such as `head` may stop early.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Stdout(error)),
            _ => files.write(&cohort, &found, Reveal::Stats, &timings),
        }
    }

    fn show(
        &self,
        recipe: &Synthetic,
        cohort: &Cohort,
        found: &[Finding],
        expected: &[Finding],
        timings: &Timings,
    ) -> io::Result<()> {
        let mut rows: Vec<(usize, f64, f64)> = (0..found.len())
            .filter_map(|variant| Some((variant, found[variant].z()?, expected[variant].z()?)))
            .collect();
        rows.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let worst = rows
            .iter()
            .map(|(_, z, plain)| (z - plain).abs())
            .fold(0.0, f64::max);
        let planted = recipe.planted();
        let mode = if self.execution.simulate {
            "simulated"
        } else {
            "encrypted"
        };

        let mut out = io::stdout().lock();
        writeln!(
            out,
            "{} generated people ({} cases), {} variants with {} planted hits, {} covariates\n",
            cohort.people(),
            cohort.cases(),
            recipe.variants,
            planted.len(),
            recipe.covariates
        )?;
        writeln!(
            out,
            "variant         {mode} Z  plaintext Z   {mode} P   plaintext P"
        )?;
        for &(variant, z, plain) in rows.iter().take(ROWS_SHOWN) {
            writeln!(
                out,
                "{:14} {z:12.4} {plain:12.4} {:>13} {:>13}{}",
                cohort.variants[variant].id,
                report::p_value(z),
                report::p_value(plain),
                if planted.contains(&variant) {
                    "  planted"
                } else {
                    ""
                }
            )?;
        }
        writeln!(out, "\nworst |dZ| over {} variants: {worst:.6}", rows.len())?;
        writeln!(out, "{timings}")
    }
}
