//! From a fitted network to a circuit and its plan.
//!
//! `placement` gives each layer a `layout` in a vector, `patches` lays the image out for the layers
//! that read it, `precision` says how much noise each value may have, and `wiring` writes the
//! circuit, with `private` for weights that are encrypted. The `interface` is the client's end.

mod interface;
mod layout;
mod patches;
mod placement;
mod precision;
mod private;
mod wiring;

use chimera_he::{Inputs, Options, Plan};
use serde::{Deserialize, Serialize};

pub use self::interface::{Interface, Prediction};
use crate::fitted::Fitted;
use crate::network::{Affine, Layer, Operation};
use crate::{Error, Result};

/// The most values in one layer.
const MAX_VALUES: usize = 1 << 22;

/// What decryption shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reveal {
    /// Every logit.
    #[default]
    Logits,
    /// Only which logit is largest.
    Label,
}

/// For [`compile`].
#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// What the client learns.
    pub reveal: Reveal,
    /// Whether the weights and biases are hidden from the server. The plan still shows the
    /// architecture, the activations' fits, and which whole diagonals of a matrix are zero.
    pub encrypt_weights: bool,
    /// The security and the server's memory.
    pub library: Options,
}

/// The predicted time of a layer, or of the check or the argmax that follow them all.
#[derive(Clone, Debug)]
pub struct LayerCost {
    /// The layer's.
    pub name: String,
    /// On the current threads.
    pub seconds: f64,
}

/// A network that is ready for keys.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The server's plan.
    pub plan: Plan,
    /// Between images and predictions, and the plan's inputs and outputs.
    pub interface: Interface,
    /// If the weights are encrypted, the inputs that their owner gives.
    pub weights: Option<Inputs>,
    /// One for each layer of the network, then the argmax if there is one, then the check.
    pub layers: Vec<LayerCost>,
}

/// Writes the network as a circuit, and plans it. No key is made.
pub fn compile(fitted: &Fitted, options: &CompileOptions) -> Result<Compiled> {
    check_form(fitted)?;
    let wired = wiring::wire(fitted, options)?;
    let plan = wired.circuit.plan_with(&options.library)?;
    let cost = |(name, _): &(String, usize)| LayerCost {
        name: name.clone(),
        seconds: 0.0,
    };
    let mut layers: Vec<_> = wired.ends.iter().map(cost).collect();
    for step in plan.steps() {
        let part = wired.ends.partition_point(|end| end.1 < step.id);
        layers[part.min(wired.ends.len() - 1)].seconds += plan.seconds(step.id);
    }
    Ok(Compiled {
        plan,
        interface: wired.interface,
        weights: wired.weights,
        layers,
    })
}

fn check_form(Fitted { network, fits, .. }: &Fitted) -> Result<()> {
    let operations = Vec::from_iter(network.layers.iter().map(|layer| &layer.operation));
    if fits.len() != operations.len()
        || !matches!(operations[..], [Operation::Input, .., Operation::Output(_)])
    {
        let cause = "a network starts with its image, ends with its logits and has a fit per layer";
        return Err(Error::Usage(cause.into()));
    }
    let is_refused = |layer: &&Layer| !(1..=MAX_VALUES).contains(&layer.shape.values());
    network
        .layers
        .iter()
        .find(is_refused)
        .map_or(Ok(()), |layer| {
            let values = layer.shape.values();
            let cause = format!("it has {values} values, but a layer has from 1 to {MAX_VALUES}");
            Err(refusal(layer, cause))
        })
}

fn refusal(layer: &Layer, cause: String) -> Error {
    let node = layer.name.clone();
    Error::Node { node, cause }
}

fn affine_maps(layer: &Layer) -> Vec<&Affine> {
    match &layer.operation {
        Operation::Input => Vec::new(),
        Operation::Activation(_, map) | Operation::Output(map) => vec![map],
        Operation::Product(left, right) => vec![left, right],
    }
}
