//! Messages and progress bars on standard error. Bars show only on a terminal.

use std::fmt::Display;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// Where a command reports what it is doing. Threads may share it.
#[derive(Debug, Clone)]
pub struct Progress {
    bars: MultiProgress,
    silent: bool,
}

impl Progress {
    /// Reports on standard error.
    pub fn stderr() -> Self {
        Self {
            bars: MultiProgress::new(),
            silent: false,
        }
    }

    /// Reports nothing.
    pub fn hidden() -> Self {
        Self {
            bars: MultiProgress::with_draw_target(ProgressDrawTarget::hidden()),
            silent: true,
        }
    }

    /// Prints a line that stays, on a terminal or in a log.
    pub fn note(&self, message: impl Display) {
        if !self.silent {
            self.bars.suspend(|| eprintln!("{message}"));
        }
    }

    /// Shows a bar of `steps` steps until the returned stage is dropped.
    pub fn stage(&self, name: &str, steps: usize) -> Stage {
        let style = ProgressStyle::with_template("{msg:28} {wide_bar} {pos}/{len} {elapsed}")
            .expect("the template is well formed");
        let bar = ProgressBar::with_draw_target(Some(steps as u64), ProgressDrawTarget::hidden())
            .with_style(style)
            .with_message(name.to_owned())
            .with_finish(ProgressFinish::AndClear);
        let bar = self.bars.add(bar);
        bar.tick();
        Stage(bar)
    }
}

/// One part of the work, with its bar. Threads may share it.
#[derive(Debug)]
pub struct Stage(ProgressBar);

impl Stage {
    /// Keeps the bar's clock running through steps that take long.
    pub fn ticking(self) -> Self {
        self.0.enable_steady_tick(Duration::from_secs(1));
        self
    }

    /// Records that `steps` more steps are done.
    pub fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }
}
