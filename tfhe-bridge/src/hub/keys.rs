//! Which keys each route through the hub needs, and the secrets that make them.

use std::fmt;
use std::sync::Arc;

use chimera_bfv as bfv;
use chimera_ckks::{self as ckks, EvaluationKeys, KeyPlan, Operation};

use super::bfv::{enters, fetching};
use super::circuits::Up;
use super::stages::Stage;
use super::{Circuits, HubParameters};
use crate::{BridgeKey, Result, TfheSecretKey};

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
    pub(super) fn route_keys(&self, route: Route) -> Result<KeyPlan> {
        let (top, slots, none) = (self.ckks.levels(), self.slots(), KeyPlan::default());
        let of = |stages: &[Stage]| self.keys(stages);
        let both = |a, b| Ok(self.route_keys(a)?.with_all(&self.route_keys(b)?));
        let cut = || of(&[Stage::LeaveCkks, Stage::Up(Up::Digits)]);
        let bfv_keys = |operations: Vec<_>| none.clone().with_needs(&self.bfv.keys_for(operations));
        let (own, shared): (_, Result<KeyPlan>) = match route {
            Route::CkksToTfhe => (none, cut()),
            // Up to eight blocks lie side by side. Products come with any arrival.
            Route::TfheToCkks => (
                (none.with_rotations((1..8).map(|lane| lane * slots as isize / 8), top))
                    .with_multiplication(top),
                of(&[Stage::Up(Up::Blocks), Stage::Up(Up::Bits)]),
            ),
            Route::BfvToTfhe => (of(&[Stage::LeaveBfv])?, cut()),
            Route::TfheToBfv => (none, both(Route::TfheToCkks, Route::CkksToBfv)),
            Route::CkksToBfv => {
                let up = enters(self.bfv.plaintext_modulus()).then_some(Stage::EnterBfv);
                let products = bfv_keys(vec![Operation::Multiplication]);
                (of(up.as_slice())?.with_all(&products), cut())
            }
            Route::BfvToCkks => (of(&[Stage::LeaveBfv, Stage::Up(Up::Reals)])?, cut()),
            Route::CkksLookups => (
                of(&[Stage::Up(Up::Reals)])?
                    .with_rotations((0..slots.ilog2()).map(|log| 1 << log), top),
                both(Route::CkksToTfhe, Route::TfheToCkks),
            ),
            Route::BfvLookups => {
                let fetch = |log: u32| Operation::Map(fetching(&self.bfv, 1 << log));
                (
                    bfv_keys((0..slots.ilog2()).map(fetch).collect()),
                    both(Route::BfvToTfhe, Route::TfheToBfv),
                )
            }
        };
        Ok(own.with_all(&shared?))
    }
}

impl HubParameters {
    /// The evaluation keys that some routes need. Add to the plan whatever your own CKKS or BFV
    /// code needs beside them.
    pub fn keys(&self, routes: &[Route]) -> Result<KeyPlan> {
        (routes.iter()).try_fold(KeyPlan::default(), |all, &route| {
            Ok(all.with_all(&self.circuits.route_keys(route)?))
        })
    }

    /// The memory that a server's keys for some routes take.
    pub fn key_bytes(&self, routes: &[Route]) -> Result<usize> {
        let tfhe = routes.iter().any(|route| route.uses_tfhe());
        Ok(self.keys(routes)?.bytes(self.ckks())? + usize::from(tfhe) * BridgeKey::BYTES)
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
            self.parameters.keys(routes)?,
            routes.iter().any(|r| r.uses_tfhe()),
        );
        Ok(HubKeys {
            evaluation: self.ckks.evaluation_keys(&plan.with_all(own))?,
            bridge: tfhe.then(|| self.tfhe.bridge_key(&self.ckks)).transpose()?,
        })
    }
}
