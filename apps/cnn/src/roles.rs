//! The work of the four roles, with what it costs. A process may play one of them or all.

use std::time::Instant;

use chimera_apps_common::{Progress, Timings};
use chimera_he::torus::envelope::Stored;
use chimera_he::{Answer, Client, Encryptor, Inputs, Plan, Server, Upload};

use crate::Result;
use crate::compile::{Interface, Prediction};

/// Adds the time that `work` takes to `seconds`.
pub fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}

fn stored_len(object: &impl Stored) -> Result<u64> {
    Ok(object.stored_len().map_err(chimera_he::Error::from)?)
}

/// Makes the secret, the public and the evaluation keys.
pub fn keygen(
    plan: &Plan,
    progress: &Progress,
    timings: &mut Timings,
) -> Result<(Client, Encryptor, Server)> {
    let _stage = progress.stage("making keys", 1).ticking();
    let (client, encryptor, server) = timed(&mut timings.keygen_s, || {
        let (client, server) = plan.keygen()?;
        let encryptor = client.encryptor()?;
        Ok((client, encryptor, server))
    })?;
    timings.key_bytes = stored_len(&server)?;
    Ok((client, encryptor, server))
}

/// Encrypts an image, or the weights.
pub fn encrypt(key: &Encryptor, inputs: &Inputs, timings: &mut Timings) -> Result<Upload> {
    let upload = timed(&mut timings.encrypt_s, || Ok(key.encrypt(inputs)?))?;
    timings.input_bytes += stored_len(&upload)?;
    Ok(upload)
}

/// The server, ready for any number of images. It holds no secret.
pub struct Host {
    server: Server,
    weights: Option<Upload>,
}

impl Host {
    /// Encodes the weights that are public, and keeps those that are encrypted.
    pub fn new(
        server: Server,
        weights: Option<Upload>,
        progress: &Progress,
        timings: &mut Timings,
    ) -> Result<Self> {
        let _stage = progress.stage("preparing the model", 1).ticking();
        timed(&mut timings.setup_s, || Ok(server.prepare()?))?;
        Ok(Self { server, weights })
    }

    /// Runs the network and its check on one image.
    pub fn compute(&self, image: Upload, timings: &mut Timings) -> Result<Answer> {
        timed(&mut timings.compute_s, || {
            let inputs = (self.weights.iter().cloned()).try_fold(image, Upload::merge)?;
            Ok(self.server.run(inputs)?)
        })
    }
}

/// Decrypts one image's result.
pub fn decrypt(
    key: &Client,
    interface: &Interface,
    answer: &Answer,
    timings: &mut Timings,
) -> Result<Prediction> {
    timed(&mut timings.decrypt_s, || interface.decrypt(key, answer))
}
