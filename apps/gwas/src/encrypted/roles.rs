//! What passes between the key holder, the data owner and the server: encrypted, or simulated.

use chimera_apps_common::Timings;
use chimera_ckks::{
    Bits, Ciphertext, Complex64, Encrypted, Engine, Evaluator, PublicKey, RingSwitchKey, SecretKey,
    Simulated, Stored, Value,
};
use chimera_tfhe_bridge::{Bridge, Sign, TfheIntegers, TfheSecretKey, TorusForm};

use super::plan::{Plan, Ring};
use super::{server, timed};
use crate::Result;

/// The three roles of one attempt.
pub trait Roles: Sized + Sync {
    type Engine: Engine;
    /// A vector on its way from the owner to the server.
    type Upload: Send + Sync;
    /// Yes-or-no answers on their way from the server to the key holder.
    type Verdicts;

    /// The key holder makes the keys, and the server loads its own.
    fn new(plan: &Plan, sign: Option<&Sign>, timings: &mut Timings) -> Result<Self>;

    /// The owner's part.
    fn encrypt(&self, ring: Ring, values: &[Complex64], level: usize) -> Result<Self::Upload>;
    /// An upload's size in bytes.
    fn size(upload: &Self::Upload) -> u64;

    /// The server's keys.
    fn evaluator(&self, ring: Ring) -> &Evaluator<Self::Engine>;
    /// The server reads an upload.
    fn receive(&self, ring: Ring, upload: Self::Upload) -> Result<Value<Self::Engine>>;
    /// The server takes signs in TFHE.
    fn compare(
        &self,
        sign: &Sign,
        values: &TorusForm<Self::Engine>,
        slots: &[usize],
    ) -> Result<Self::Verdicts>;

    /// The key holder's part.
    fn decrypt(
        &self,
        ring: Ring,
        value: &Value<Self::Engine>,
        precision: Bits,
    ) -> chimera_ckks::Result<Vec<f64>>;
    /// The key holder's part, for hits.
    fn open(&self, verdicts: Self::Verdicts) -> Result<Vec<bool>>;
}

/// Real encryption. Each array is by [`Ring`].
pub struct EncryptedRoles {
    key_holder: ([SecretKey; 2], Option<TfheSecretKey>),
    owner: [PublicKey; 2],
    server: ([Evaluator<Encrypted>; 2], Option<Bridge>),
}

const HITS_HAVE_KEYS: &str = "a plan for hits makes TFHE keys";

impl Roles for EncryptedRoles {
    type Engine = Encrypted;
    type Upload = Vec<u8>;
    type Verdicts = TfheIntegers;

    fn new(plan: &Plan, sign: Option<&Sign>, timings: &mut Timings) -> Result<Self> {
        let (key_holder, owner, keys) = timed(&mut timings.keygen_s, || {
            let needed = server::keys_needed(plan, sign)?;
            let fit = SecretKey::generate(plan.parameters(Ring::Fit))?;
            let scan = SecretKey::generate(plan.parameters(Ring::Scan))?;
            let tfhe = sign.map(|_| TfheSecretKey::generate()).transpose()?;
            let keys = (
                fit.evaluation_keys(&needed[0])?,
                scan.evaluation_keys(&needed[1])?,
                RingSwitchKey::generate(&fit, &scan)?,
                (tfhe.as_ref().map(|tfhe| tfhe.bridge_key(&scan))).transpose()?,
            );
            let owner = [fit.public_key()?, scan.public_key()?];
            Ok((([fit, scan], tfhe), owner, keys))
        })?;
        let (fit, scan, switch, bridge) = keys;
        let sizes = [fit.stored_len(), scan.stored_len(), switch.stored_len()];
        for size in sizes
            .into_iter()
            .chain(bridge.iter().map(Stored::stored_len))
        {
            timings.key_bytes += size.map_err(chimera_ckks::Error::from)?;
        }
        let server = timed(&mut timings.setup_s, || {
            let scan = Evaluator::encrypted(scan).with_ring_switch(switch)?;
            let bridge = bridge.map(Bridge::new).transpose()?;
            Ok(([Evaluator::encrypted(fit), scan], bridge))
        })?;
        Ok(Self {
            key_holder,
            owner,
            server,
        })
    }

    fn encrypt(&self, ring: Ring, values: &[Complex64], level: usize) -> Result<Vec<u8>> {
        let ciphertext = self.owner[ring as usize].encrypt_at(values, level)?;
        let mut bytes = Vec::new();
        (ciphertext.write_to(&mut bytes)).map_err(chimera_ckks::Error::from)?;
        Ok(bytes)
    }

    fn size(upload: &Vec<u8>) -> u64 {
        upload.len() as u64
    }

    fn evaluator(&self, ring: Ring) -> &Evaluator<Encrypted> {
        &self.server.0[ring as usize]
    }

    fn receive(&self, ring: Ring, upload: Vec<u8>) -> Result<Ciphertext> {
        let ciphertext = Ciphertext::read_from(&upload[..], self.evaluator(ring).parameters());
        Ok(ciphertext.map_err(chimera_ckks::Error::from)?)
    }

    fn compare(
        &self,
        sign: &Sign,
        values: &TorusForm<Encrypted>,
        slots: &[usize],
    ) -> Result<TfheIntegers> {
        let bridge = self.server.1.as_ref().expect(HITS_HAVE_KEYS);
        Ok(sign.is_positive(bridge, values, slots)?)
    }

    fn decrypt(
        &self,
        ring: Ring,
        value: &Ciphertext,
        precision: Bits,
    ) -> chimera_ckks::Result<Vec<f64>> {
        self.key_holder.0[ring as usize].decrypt(value, precision)
    }

    fn open(&self, verdicts: TfheIntegers) -> Result<Vec<bool>> {
        let secret = self.key_holder.1.as_ref().expect(HITS_HAVE_KEYS);
        Ok(secret
            .decrypt(&verdicts)?
            .iter()
            .map(|&bit| bit == 1)
            .collect())
    }
}

/// A simulation: no keys, and nothing is encrypted.
pub struct SimulatedRoles([Evaluator<Simulated>; 2]);

impl Roles for SimulatedRoles {
    type Engine = Simulated;
    type Upload = Value<Simulated>;
    type Verdicts = Vec<bool>;

    fn new(plan: &Plan, _: Option<&Sign>, _: &mut Timings) -> Result<Self> {
        let simulator = |ring| Evaluator::simulated(plan.parameters(ring), ring as u64);
        Ok(Self([Ring::Fit, Ring::Scan].map(simulator)))
    }

    fn encrypt(&self, ring: Ring, values: &[Complex64], level: usize) -> Result<Self::Upload> {
        Ok(self.evaluator(ring).input(values, level)?)
    }

    fn size(_: &Self::Upload) -> u64 {
        0
    }

    fn evaluator(&self, ring: Ring) -> &Evaluator<Simulated> {
        &self.0[ring as usize]
    }

    fn receive(&self, _: Ring, upload: Self::Upload) -> Result<Value<Simulated>> {
        Ok(upload)
    }

    fn compare(
        &self,
        sign: &Sign,
        values: &TorusForm<Simulated>,
        slots: &[usize],
    ) -> Result<Vec<bool>> {
        Ok(sign.simulate(values, slots)?)
    }

    fn decrypt(
        &self,
        ring: Ring,
        value: &Value<Simulated>,
        precision: Bits,
    ) -> chimera_ckks::Result<Vec<f64>> {
        self.evaluator(ring).output(value, precision)
    }

    fn open(&self, verdicts: Vec<bool>) -> Result<Vec<bool>> {
        Ok(verdicts)
    }
}
