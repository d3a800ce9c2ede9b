//! `run`: a study on the user's files.

use std::path::PathBuf;

use chimera_apps_common::Progress;
use chimera_apps_common::flags::ExecutionFlags;
use chimera_gwas::design::Design;
use chimera_gwas::input::{self, InputFlags, Loaded};
use chimera_gwas::{Error, Finding, Result, Reveal, encrypted, normal, plaintext};

use super::{ResultFiles, request};

#[derive(clap::Args)]
pub struct Run {
    /// Where to write the result table
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// The regression model
    #[arg(long, default_value = "logistic", value_parser = ["logistic"])]
    model: String,

    /// What decryption reveals about each variant
    #[arg(long, value_enum, default_value_t = RevealFlag::Stats)]
    reveal: RevealFlag,

    /// The p-value below which a variant is a hit, such as 5e-8
    #[arg(long, value_name = "P", value_parser = probability)]
    threshold: Option<f64>,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    execution: ExecutionFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RevealFlag {
    /// The effect, its standard error and the p-value
    Stats,
    /// Only whether the p-value is below --threshold
    Hits,
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let inside = |p: &f64| *p > 0.0 && *p < 1.0;
    text.parse()
        .ok()
        .filter(inside)
        .ok_or("needs a p-value above 0 and below 1, such as 5e-8")
}

impl Run {
    pub fn execute(&self) -> Result<()> {
        let reveal = self.reveal()?;
        self.execution.apply()?;
        let files = ResultFiles::reserve(Some(&self.out), &self.execution, self.input.paths())?;

        let progress = Progress::stderr();
        let Loaded { cohort, notes } = input::load(&self.input)?;
        notes.iter().for_each(|note| progress.note(note));
        let design = Design::new(&cohort)?;
        design
            .dropped
            .iter()
            .for_each(|dropped| progress.note(dropped));
        plaintext::check_overlap(&cohort)?;

        let request = request(&self.execution, reveal);
        let (findings, timings) = encrypted::analyse(&cohort, &design, &request, &progress)?;
        files.write(&cohort, &findings, reveal, &timings)?;

        let has_result = |f: &&Finding| matches!(f, Finding::Hit(_)) || f.z().is_some();
        let tested = findings.iter().filter(has_result).count();
        progress.note(timings);
        progress.note(format_args!(
            "wrote {}: {tested} variants tested{}, {} with NA and an ERRCODE",
            self.out.display(),
            if request.simulate {
                " in simulation, without encryption"
            } else {
                ""
            },
            findings.len() - tested
        ));
        Ok(())
    }

    fn reveal(&self) -> Result<Reveal> {
        let misuse = |message: &str| Err(Error::Unsupported(message.into()));
        match (self.reveal, self.threshold) {
            (RevealFlag::Stats, None) => Ok(Reveal::Stats),
            (RevealFlag::Hits, Some(p)) => Ok(Reveal::Hits {
                z_threshold: normal::z_of_p(p),
            }),
            (RevealFlag::Hits, None) => misuse("--reveal hits needs --threshold, such as 5e-8"),
            (RevealFlag::Stats, Some(_)) => misuse("--threshold applies only with --reveal hits"),
        }
    }
}
