//! The subcommands, and the result files that they share.

mod demo;
mod run;

use std::path::{Path, PathBuf};

use chimera_apps_common::Timings;
use chimera_apps_common::flags::ExecutionFlags;
use chimera_apps_common::output::{Output, Outputs};
use chimera_gwas::cohort::Cohort;
use chimera_gwas::{Finding, Request, Result, Reveal, report};

pub use self::demo::Demo;
pub use self::run::Run;

fn request(flags: &ExecutionFlags, reveal: Reveal) -> Request {
    Request {
        reveal,
        simulate: flags.simulate,
        security_bits: flags.security,
    }
}

/// The files that a command will write, checked before it starts work.
struct ResultFiles {
    report: Option<Output>,
    timings: Option<Output>,
}

impl ResultFiles {
    fn reserve(
        report: Option<&Path>,
        flags: &ExecutionFlags,
        inputs: Vec<PathBuf>,
    ) -> Result<Self> {
        let mut outputs = Outputs::protecting(inputs);
        let mut reserve = |path: Option<&Path>| path.map(|path| outputs.reserve(path)).transpose();
        Ok(Self {
            report: reserve(report)?,
            timings: reserve(flags.timings.as_deref())?,
        })
    }

    fn write(
        self,
        cohort: &Cohort,
        findings: &[Finding],
        reveal: Reveal,
        timings: &Timings,
    ) -> Result<()> {
        let timings = self
            .timings
            .map(|file| file.stage(|out| timings.write_json(out)));
        let report = self
            .report
            .map(|file| file.stage(|out| report::write(out, cohort, findings, reveal)));
        // The report goes last, so that it exists only if the whole command succeeded.
        for staged in [timings.transpose()?, report.transpose()?]
            .into_iter()
            .flatten()
        {
            staged.commit()?;
        }
        Ok(())
    }
}
