//! Images through a fitted network, encrypted or simulated, and what the user sees meanwhile.

use std::fmt::Display;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use chimera_apps_common::flags::ExecutionFlags;
use chimera_apps_common::{Progress, Stage, Timings};
use chimera_cnn::compile::{Compiled, Interface, Reveal};
use chimera_cnn::fitted::Fitted;
use chimera_cnn::images::Images;
use chimera_cnn::roles::{self, Host, timed};
use chimera_cnn::{Error, Result};
use chimera_he::{Inputs, Plan};

use super::flags::MethodFlags;
use super::predictions::Predictions;

/// How many images each thread simulates between two steps of the bar.
const SIMULATED_AT_ONCE: usize = 32;
/// A log, which shows no bar, gets a line at most this often.
const NOTE_EVERY: Duration = Duration::from_secs(10);

/// Plays every role, or simulates them.
pub fn infer(
    fitted: &Fitted,
    images: &Images,
    method: &MethodFlags,
    execution: &ExecutionFlags,
    progress: &Progress,
) -> Result<(Predictions, Timings)> {
    let mut timings = Timings::default();
    let predictions = if execution.simulate {
        let simulation = || Ok(simulate(fitted, images, method.reveal(), progress));
        timed(&mut timings.compute_s, simulation)?
    } else {
        let compiled = method.compile(fitted, execution.security, progress)?;
        play_all_roles(&compiled, images, progress, &mut timings)?
    };
    Ok((predictions, timings))
}

fn simulate(fitted: &Fitted, images: &Images, reveal: Reveal, progress: &Progress) -> Predictions {
    let (shape, mut all) = (images.shape, Vec::new());
    let mut pace = Pace::new(progress, images.len());
    let at_once = SIMULATED_AT_ONCE * rayon::current_num_threads();
    for values in images.values.chunks(at_once * shape.values()) {
        let values = values.to_vec();
        let some = fitted.simulate_all(&Images { shape, values }, Some(all.len() as u64));
        pace.advance(some.len());
        all.extend(some);
    }
    Predictions::simulated(&fitted.network, all, reveal)
}

fn play_all_roles(
    compiled: &Compiled,
    images: &Images,
    progress: &Progress,
    timings: &mut Timings,
) -> Result<Predictions> {
    let (plan, interface) = (&compiled.plan, &compiled.interface);
    // An image that would be refused is refused before the keys are made.
    inputs_of(interface, images).try_for_each(|inputs| inputs.map(drop))?;
    progress.note(estimate(plan));
    let (client, encryptor, server) = roles::keygen(plan, progress, timings)?;
    let encrypt = |inputs: &Inputs, timings: &mut _| roles::encrypt(&encryptor, inputs, timings);
    let weights = compiled.weights.as_ref().map(|all| encrypt(all, timings));
    let host = Host::new(server, weights.transpose()?, progress, timings)?;

    let mut pace = Pace::new(progress, images.len());
    let predictions = inputs_of(interface, images).map(|inputs| {
        let answer = host.compute(encrypt(&inputs?, timings)?, timings)?;
        pace.advance(1);
        roles::decrypt(&client, interface, &answer, timings)
    });
    predictions.collect::<Result<_>>().map(Predictions)
}

/// The plan's inputs for each image. A refusal says which image.
pub fn inputs_of(interface: &Interface, images: &Images) -> impl Iterator<Item = Result<Inputs>> {
    images.iter().enumerate().map(|(i, image)| {
        let named = |error| Error::Usage(format!("image {i}, counting from 0: {error}"));
        interface.inputs(image).map_err(named)
    })
}

/// What the server is predicted to need, on one line.
pub fn estimate(plan: &Plan) -> impl Display {
    let (estimate, threads) = (plan.estimate(), rayon::current_num_threads());
    format!(
        "predicted: {:.2} s an image with --threads {threads}, {} of memory, {} of evaluation keys, \
         {} of inputs",
        estimate.seconds,
        ByteSize(estimate.memory_bytes),
        ByteSize(estimate.key_bytes),
        ByteSize(estimate.input_bytes),
    )
}

/// The progress through some images: a bar on a terminal, and now and then a line.
pub struct Pace<'a> {
    progress: &'a Progress,
    stage: Stage,
    done: usize,
    images: usize,
    start: Instant,
    noted: Instant,
}

impl<'a> Pace<'a> {
    pub fn new(progress: &'a Progress, images: usize) -> Self {
        Self {
            progress,
            stage: progress.stage("computing", images).ticking(),
            done: 0,
            images,
            start: Instant::now(),
            noted: Instant::now(),
        }
    }

    pub fn advance(&mut self, images: usize) {
        self.stage.advance(images);
        self.done += images;
        if self.noted.elapsed() >= NOTE_EVERY && self.done < self.images {
            let (done, all, seconds) = (self.done, self.images, self.start.elapsed().as_secs_f64());
            let left = seconds / done as f64 * (all - done) as f64;
            let note = format!("{done} of {all} images in {seconds:.0} s; about {left:.0} s to go");
            self.progress.note(note);
            self.noted = Instant::now();
        }
    }
}
