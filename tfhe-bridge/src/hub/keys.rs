//! Which keys each route through the hub needs, and the secrets that make them.

use std::fmt;
use std::sync::Arc;

use chimera_bfv as bfv;
use chimera_ckks::{self as ckks, EvaluationKeys, Evaluator, KeyPlan};

use super::HubParameters;
use super::parameters::Circuits;
use crate::{BridgeKey, Result, TfheSecretKey};

/// More than an expanded [`BridgeKey`] takes.
const TFHE_KEY_BYTES: usize = 200 << 20;

/// Something that a [`crate::Hub`] can do, given its keys. Routes share most of their keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Route {
    CkksToTfhe,
    TfheToCkks,
    BfvToTfhe,
    TfheToBfv,
    CkksToBfv,
    BfvToCkks,
    /// Both ways between CKKS and TFHE, and the products and rotations of signs and extrema.
    CkksLookups,
    /// The same for BFV, and its refresh.
    BfvLookups,
}

impl Route {
    /// The six bridges, and the lookups of both kinds of slots.
    pub const ALL: [Self; 8] = [
        Self::CkksToTfhe,
        Self::TfheToCkks,
        Self::BfvToTfhe,
        Self::TfheToBfv,
        Self::CkksToBfv,
        Self::BfvToCkks,
        Self::CkksLookups,
        Self::BfvLookups,
    ];

    pub(super) fn uses_tfhe(self) -> bool {
        !matches!(self, Self::CkksToBfv | Self::BfvToCkks)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::CkksToTfhe => "the bridge from CKKS to TFHE",
            Self::TfheToCkks => "the bridge from TFHE to CKKS",
            Self::BfvToTfhe => "the bridge from BFV to TFHE",
            Self::TfheToBfv => "the bridge from TFHE to BFV",
            Self::CkksToBfv => "the bridge from CKKS to BFV",
            Self::BfvToCkks => "the bridge from BFV to CKKS",
            Self::CkksLookups => "lookups on CKKS slots",
            Self::BfvLookups => "lookups on BFV slots",
        })
    }
}

impl Circuits {
    /// The keys of each of [`Route::ALL`].
    pub(super) fn route_keys(&self) -> Result<[KeyPlan; 8]> {
        let (top, tracer) = (self.ckks.levels(), Evaluator::traced(&self.ckks));
        self.masked_descent(&tracer, &tracer.input(top)?, &[], (1.0, 1.0))?;
        let slots = self.descent.coefficients.len();
        let doublings = (0..slots.ilog2()).map(|log| 1 << log);
        let none = KeyPlan::default;

        let cut = tracer.trace().keys.with_all(&self.digits.keys()?);
        // Up to eight blocks lie side by side. Products come with any arrival.
        let blocks = (self.blocks.keys()?.with_all(&self.bits.keys()?))
            .with_rotations((1..8).map(|lane| lane * slots as isize / 8), top)
            .with_multiplication(top);
        let reals = self.reals.keys()?;
        let [bfv_down, bfv_up, bfv_select] = self.bfv_keys().map(|keys| none().with_needs(&keys));
        let select = reals.clone().with_rotations(doublings, top);
        let join = |plans: &[&KeyPlan]| plans.iter().fold(none(), |all, plan| all.with_all(plan));
        Ok(Route::ALL.map(|route| match route {
            Route::CkksToTfhe => cut.clone(),
            Route::TfheToCkks => blocks.clone(),
            Route::BfvToTfhe => join(&[&bfv_down, &cut]),
            Route::TfheToBfv => join(&[&blocks, &cut, &bfv_up]),
            Route::CkksToBfv => join(&[&cut, &bfv_up]),
            Route::BfvToCkks => join(&[&bfv_down, &cut, &reals]),
            Route::CkksLookups => join(&[&cut, &blocks, &select]),
            Route::BfvLookups => join(&[&bfv_down, &cut, &blocks, &bfv_up, &bfv_select]),
        }))
    }
}

impl HubParameters {
    pub(super) fn route_keys(&self, route: Route) -> &KeyPlan {
        &self.routes[route as usize]
    }

    /// The evaluation keys that some routes need. Add to the plan whatever your own CKKS or BFV
    /// code needs beside them.
    pub fn keys(&self, routes: &[Route]) -> KeyPlan {
        (routes.iter()).fold(KeyPlan::default(), |all, &route| {
            all.with_all(self.route_keys(route))
        })
    }

    /// The memory that a server's keys for some routes take.
    pub fn key_bytes(&self, routes: &[Route]) -> Result<usize> {
        let tfhe = routes.iter().any(|route| route.uses_tfhe());
        Ok(self.keys(routes).bytes(self.ckks())? + usize::from(tfhe) * TFHE_KEY_BYTES)
    }
}

/// What a server makes a [`crate::Hub`] from. Both parts are public, and each is a file.
#[derive(Clone, Debug)]
pub struct HubKeys {
    /// Shared by CKKS and BFV.
    pub evaluation: EvaluationKeys,
    /// For the routes that use TFHE.
    pub bridge: Option<BridgeKey>,
}

/// The key holder's side of a hub: one RLWE secret under CKKS and BFV, and a TFHE secret.
#[derive(Debug)]
pub struct HubSecrets {
    parameters: HubParameters,
    ckks: ckks::SecretKey,
    bfv: bfv::SecretKey,
    tfhe: TfheSecretKey,
}

impl HubSecrets {
    /// New keys from the operating system's randomness.
    pub fn generate(parameters: &HubParameters) -> Result<Self> {
        let ckks = ckks::SecretKey::generate(parameters.ckks())?;
        Self::new(parameters, ckks, TfheSecretKey::generate()?)
    }

    /// From keys that were stored, or a TFHE key that was linked.
    pub fn new(
        parameters: &HubParameters,
        ckks: ckks::SecretKey,
        tfhe: TfheSecretKey,
    ) -> Result<Self> {
        parameters.ckks().check_same(ckks.parameters())?;
        Ok(Self {
            parameters: parameters.clone(),
            bfv: bfv::SecretKey::sharing(parameters.bfv(), Arc::clone(ckks.rlwe()))?,
            ckks,
            tfhe,
        })
    }

    /// Encrypts and decrypts reals. Its file holds the BFV secret too.
    pub fn ckks(&self) -> &ckks::SecretKey {
        &self.ckks
    }

    /// Encrypts and decrypts vectors of integers.
    pub fn bfv(&self) -> &bfv::SecretKey {
        &self.bfv
    }

    /// Encrypts and decrypts TFHE integers. With the bridge key, it gives the other secret away.
    pub fn tfhe(&self) -> &TfheSecretKey {
        &self.tfhe
    }

    /// The server's keys for some routes.
    pub fn keys(&self, routes: &[Route]) -> Result<HubKeys> {
        self.keys_with(routes, &KeyPlan::default())
    }

    /// The same, with the keys of a plan of your own.
    pub fn keys_with(&self, routes: &[Route], own: &KeyPlan) -> Result<HubKeys> {
        let (plan, tfhe) = (
            self.parameters.keys(routes),
            routes.iter().any(|r| r.uses_tfhe()),
        );
        Ok(HubKeys {
            evaluation: self.ckks.evaluation_keys(&plan.with_all(own))?,
            bridge: tfhe.then(|| self.tfhe.bridge_key(&self.ckks)).transpose()?,
        })
    }
}
