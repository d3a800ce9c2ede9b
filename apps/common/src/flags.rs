//! The flags that every application takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::exit::Failure;

/// Where the computation runs.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct MachineFlags {
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,

    /// Where to compute
    #[arg(long, value_enum, default_value_t = Device::Cpu)]
    pub device: Device,
}

/// Where and how a command that plays every role runs.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionFlags {
    #[command(flatten)]
    machine: MachineFlags,

    /// Run the same algorithm in the clear, with modelled noise
    #[arg(long)]
    pub simulate: bool,

    /// Security level in bits: 128, 192 or 256
    #[arg(long, value_name = "BITS", default_value_t = 128, value_parser = security_bits)]
    pub security: u32,

    /// Write each role's time and the sizes of keys and input, as JSON
    #[arg(long, value_name = "FILE")]
    pub timings: Option<PathBuf>,
}

/// A kind of processor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Device {
    /// This machine's cores
    Cpu,
    /// An NVIDIA GPU (not in this build)
    Cuda,
}

/// The flags ask for something that cannot be provided.
#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    /// `--device cuda` was given.
    #[error("--device cuda: this build has no CUDA back end; use --device cpu")]
    NoCuda,
    /// The operating system refused the worker threads.
    #[error("cannot start the worker threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Failure for FlagError {
    fn is_bad_input(&self) -> bool {
        matches!(self, Self::NoCuda)
    }
}

impl ExecutionFlags {
    /// As [`MachineFlags::apply`].
    pub fn apply(&self) -> Result<(), FlagError> {
        self.machine.apply()
    }
}

impl MachineFlags {
    /// Checks the device and sizes the global thread pool. Call it once, before any parallel work.
    pub fn apply(&self) -> Result<(), FlagError> {
        if self.device == Device::Cuda {
            return Err(FlagError::NoCuda);
        }
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads.get())
                .build_global()?;
        }
        Ok(())
    }
}

/// Parses `--security`.
pub fn security_bits(text: &str) -> Result<u32, String> {
    match text.parse() {
        Ok(bits @ (128 | 192 | 256)) => Ok(bits),
        Ok(bits @ ..128) => Err(format!("{bits} bits is insecure; use 128, 192 or 256")),
        _ => Err("use 128, 192 or 256".into()),
    }
}
