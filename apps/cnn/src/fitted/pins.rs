//! The methods that a user asks for.

use chimera_he::ckks::Series;

use crate::network::{Activation, LayerId, Network, Operation};
use crate::{Error, Result};

const MAX_DEGREE: usize = Series::MAX_ENTRIES - 1;

/// A [`Method`](super::Method), before it is fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Polynomial,
    Composite,
    Fourier,
    Tfhe,
}

#[derive(Clone, Debug)]
pub(super) struct Pin {
    layer: Option<String>,
    pub family: Family,
    pub degree: Option<usize>,
}

/// Methods that are not left to the fit. One for a named layer overrides one for all, and a later
/// one an earlier. Powers stay exact unless they are named.
#[derive(Clone, Debug, Default)]
pub struct Pins(Vec<Pin>);

impl Pins {
    /// Reads `[LAYER=]polynomial|composite|fourier|tfhe[:DEGREE]`, where `LAYER` is a node's name
    /// or a layer's number.
    pub fn parse(texts: &[String]) -> Result<Self> {
        let pin = |text: &String| {
            Pin::parse(text).map_err(|cause| Error::Usage(format!("--activation {text}: {cause}")))
        };
        texts.iter().map(pin).collect::<Result<_>>().map(Self)
    }

    /// The pin of each layer.
    pub(super) fn resolve(&self, network: &Network) -> Result<Vec<Option<&Pin>>> {
        let mut pins = vec![None; network.layers.len()];
        for pin in self.0.iter().filter(|pin| pin.layer.is_none()) {
            for (id, activation) in activations(network) {
                if pin.suits(activation) && !matches!(activation, Activation::Power(_)) {
                    pins[id] = Some(pin);
                }
            }
        }
        for pin in &self.0 {
            let Some(name) = &pin.layer else { continue };
            for (id, activation) in named(network, name)? {
                if !pin.suits(activation) {
                    return Err(Error::Node {
                        node: network.layers[id].name.clone(),
                        cause: format!("only a ReLU can be composite, and this is {activation:?}"),
                    });
                }
                pins[id] = Some(pin);
            }
        }
        Ok(pins)
    }
}

impl Pin {
    fn parse(text: &str) -> std::result::Result<Self, String> {
        let (layer, method) = match text.rsplit_once('=') {
            Some((layer, method)) => (Some(layer.to_owned()), method),
            None => (None, text),
        };
        let (name, degree) = match method.split_once(':') {
            Some((name, degree)) => (name, Some(degree)),
            None => (method, None),
        };
        let family = match name {
            "polynomial" => Family::Polynomial,
            "composite" => Family::Composite,
            "fourier" => Family::Fourier,
            "tfhe" => Family::Tfhe,
            _ => return Err("the method must be polynomial, composite, fourier or tfhe".into()),
        };
        let degree = match degree.map(str::parse) {
            None => None,
            Some(_) if matches!(family, Family::Composite | Family::Tfhe) => {
                return Err("only polynomial and fourier take a degree".into());
            }
            Some(Ok(degree @ 1..=MAX_DEGREE)) => Some(degree),
            Some(_) => return Err(format!("the degree must be from 1 to {MAX_DEGREE}")),
        };
        Ok(Self {
            layer,
            family,
            degree,
        })
    }

    fn suits(&self, activation: Activation) -> bool {
        self.family != Family::Composite || activation == Activation::Relu
    }
}

/// The layers that are activations.
pub(super) fn activations(network: &Network) -> impl Iterator<Item = (LayerId, Activation)> {
    let layers = network.layers.iter().enumerate();
    layers.filter_map(|(id, layer)| match layer.operation {
        Operation::Activation(activation, _) => Some((id, activation)),
        _ => None,
    })
}

/// Exporters often name nodes by numbers, so a name comes before a layer's number.
fn named(network: &Network, name: &str) -> Result<Vec<(LayerId, Activation)>> {
    let by_name = activations(network).filter(|&(id, _)| network.layers[id].name == name);
    let mut found: Vec<_> = by_name.collect();
    if found.is_empty() {
        found.extend(activations(network).filter(|&(id, _)| name.parse() == Ok(id)));
    }
    if found.is_empty() {
        let known =
            activations(network).map(|(id, _)| format!("{id} {:?}", network.layers[id].name));
        return Err(Error::Usage(format!(
            "--activation: no activation is named {name:?}; the model's are [{}]",
            known.collect::<Vec<_>>().join(", ")
        )));
    }
    Ok(found)
}
