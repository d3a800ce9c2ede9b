//! The `chimera-cnn` command line.

#![forbid(unsafe_code)]

mod commands;

use std::process::ExitCode;

use chimera_apps_common::exit;
use clap::Parser;

use crate::commands::{Compute, Decrypt, Demo, Encrypt, Keygen, Plan, Run};

/// Inference on encrypted images, from an ordinary ONNX file
#[derive(Parser)]
#[command(name = "chimera-cnn", version)]
enum Command {
    /// Classify generated drawings, and show the encrypted result beside the plaintext one
    Demo(Demo),
    /// Classify your images, playing every role in one process
    Run(Run),
    /// Compile a model, print what it will cost, and write each role's part of the plan
    Plan(Plan),
    /// Make the keys for a plan, which serve any number of images
    Keygen(Keygen),
    /// Encrypt images, or the weights of the owner's part
    Encrypt(Encrypt),
    /// Run the network on encrypted images, with no secret
    Compute(Compute),
    /// Decrypt a result
    Decrypt(Decrypt),
}

fn main() -> ExitCode {
    exit::finish(match Command::parse() {
        Command::Demo(demo) => demo.execute(),
        Command::Run(run) => run.execute(),
        Command::Plan(plan) => plan.execute(),
        Command::Keygen(keygen) => keygen.execute(),
        Command::Encrypt(encrypt) => encrypt.execute(),
        Command::Compute(compute) => compute.execute(),
        Command::Decrypt(decrypt) => decrypt.execute(),
    })
}
