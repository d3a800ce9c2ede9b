//! The `chimera-gwas` command line.

#![forbid(unsafe_code)]

mod commands;

use std::process::ExitCode;

use chimera_apps_common::exit;
use clap::Parser;

use crate::commands::{Demo, Run};

/// A genome-wide association study on encrypted genotypes, covariates and outcomes
#[derive(Parser)]
#[command(name = "chimera-gwas", version)]
enum Command {
    /// Analyse a generated cohort, and show the encrypted result beside the plaintext one
    Demo(Demo),
    /// Analyse your files, playing the key holder, the data owner and the server in one process
    Run(Box<Run>),
}

fn main() -> ExitCode {
    exit::finish(match Command::parse() {
        Command::Demo(demo) => demo.execute(),
        Command::Run(run) => run.execute(),
    })
}
