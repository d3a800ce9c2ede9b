//! One role's part of a plan: a folder with the circuit, its interface and, for the model's owner
//! alone, the weights that are to be encrypted.

use std::path::Path;

use chimera_apps_common::input::InputError;
use chimera_he::torus::envelope::{Kind, Stored};
use chimera_he::torus::{self, rlwe::KeyId};
use chimera_he::{Inputs, Plan};
use serde::{Deserialize, Serialize};

use super::{Document, Sealed, fault, load};
use crate::Result;
use crate::compile::{Compiled, Interface};
use crate::images::Normalisation;

const CIRCUIT: &str = "circuit";
const INTERFACE: &str = "interface";
const WEIGHTS: &str = "weights";

/// Whom a part is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    /// Those who make keys, encrypt images and decrypt. It has no weights.
    Client,
    /// It has the weights, unless they are encrypted.
    Server,
    /// The owner of a model whose weights are encrypted.
    Owner,
}

impl Holder {
    /// The name of the part's folder.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
            Self::Owner => "owner",
        }
    }

    /// The files in it.
    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::Owner => &[CIRCUIT, INTERFACE, WEIGHTS],
            _ => &[CIRCUIT, INTERFACE],
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Description {
    holder: Holder,
    interface: Interface,
    mean_and_std: Option<(Vec<f32>, Vec<f32>)>,
    encrypts_weights: bool,
}

impl Document for Description {
    const KIND: Kind = Kind::NetworkInterface;
}

impl Document for Inputs {
    const KIND: Kind = Kind::NetworkWeights;
}

/// What one role needs of a compiled network.
pub struct Part {
    /// Whom it is for.
    pub holder: Holder,
    /// Only the server's can be run.
    pub plan: Plan,
    /// How images go in and results come out.
    pub interface: Interface,
    /// That which the plan was made with, for pictures.
    pub normalisation: Option<Normalisation>,
    /// Whether the server needs an upload of weights.
    pub encrypts_weights: bool,
    /// In the owner's part.
    pub weights: Option<Inputs>,
}

impl Part {
    /// Leaves out what `holder` must not have.
    pub fn of(compiled: &Compiled, normalisation: Option<&Normalisation>, holder: Holder) -> Self {
        Self {
            holder,
            plan: match holder {
                Holder::Server => compiled.plan.clone(),
                _ => compiled.plan.for_client(),
            },
            interface: compiled.interface.clone(),
            normalisation: normalisation.cloned(),
            encrypts_weights: compiled.weights.is_some(),
            weights: (compiled.weights.clone()).filter(|_| holder == Holder::Owner),
        }
    }

    /// Writes the files into a folder that exists.
    pub fn save(self, folder: &Path) -> Result<()> {
        let description = Description {
            holder: self.holder,
            interface: self.interface,
            mean_and_std: self.normalisation.map(|n| (n.mean, n.std)),
            encrypts_weights: self.encrypts_weights,
        };
        self.plan.save(folder.join(CIRCUIT))?;
        save(&self.plan, description, &folder.join(INTERFACE))?;
        (self.weights).map_or(Ok(()), |all| save(&self.plan, all, &folder.join(WEIGHTS)))
    }

    /// Reads a folder.
    pub fn load(folder: &Path) -> Result<Self> {
        let circuit = folder.join(CIRCUIT);
        if !circuit.exists() {
            let cause = "is not a part of a plan; name the folder `client`, `server` or `owner` \
                         that `plan` wrote";
            return Err(InputError::new(folder, cause).into());
        }
        let plan = Plan::load(&circuit).map_err(|error| match error {
            chimera_he::Error::Torus(error) => fault(&circuit, error),
            error => InputError::new(&circuit, error),
        })?;
        let description: Description = read(&plan, &folder.join(INTERFACE))?;
        let weights = (description.holder == Holder::Owner)
            .then(|| read(&plan, &folder.join(WEIGHTS)))
            .transpose()?;
        Ok(Self {
            holder: description.holder,
            plan,
            interface: description.interface,
            normalisation: (description.mean_and_std)
                .map(|(mean, std)| Normalisation { mean, std }),
            encrypts_weights: description.encrypts_weights,
            weights,
        })
    }
}

fn save(plan: &Plan, document: impl Document, path: &Path) -> Result<()> {
    let saved: torus::Result<()> = Sealed::new(plan, KeyId::default(), document).save(path);
    Ok(saved.map_err(chimera_he::Error::from)?)
}

fn read<T: Document>(plan: &Plan, path: &Path) -> Result<T> {
    Ok(load::<Sealed<T>>(path, plan)?.content)
}
