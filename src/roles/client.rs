//! The key holder.

use std::fmt;
use std::sync::Arc;

use super::{Answer, Encryptor, Server, Upload, belongs_to_plan, unusable};
use crate::run::{Encrypted, Opener, Sealer, ServerKeys, open, present};
use crate::tfhe_bridge::{TfheIntegers, TfheSecretKey, tfhe};
use crate::torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use crate::torus::rlwe::KeyId;
use crate::torus::{self, Sampler};
use crate::{Error, Inputs, Outputs, Plan, Result, Scheme, bfv, ckks};

/// The secret keys of a plan. They are wiped on drop, and never printed.
pub struct Client {
    plan: Plan,
    /// The public name of this set of keys, which every file that is made with them carries.
    id: KeyId,
    ckks: Option<ckks::SecretKey>,
    bfv: Option<bfv::SecretKey>,
    tfhe: Option<TfheSecretKey>,
}

impl Plan {
    /// New keys from the operating system's randomness: only those that the plan uses.
    pub fn keygen(&self) -> Result<(Client, Server)> {
        let in_tfhe = self.context().program.uses(Scheme::Tfhe);
        self.keys_with(in_tfhe.then(TfheSecretKey::generate).transpose()?)
    }

    /// The same, with TFHE values under a key of your own. **Whoever holds that key and the
    /// server's keys can recover the client's secret.**
    pub fn keygen_linked(&self, key: &tfhe::ClientKey) -> Result<(Client, Server)> {
        if !self.context().program.uses(Scheme::Tfhe) {
            return Err(Error::not_in_tfhe("any step of the plan"));
        }
        self.keys_with(Some(TfheSecretKey::link(key)?))
    }

    fn keys_with(&self, tfhe: Option<TfheSecretKey>) -> Result<(Client, Server)> {
        let (parameters, rehearsal) = (&self.context().parameters, self.rehearsal());
        let ckks = parameters
            .ckks
            .as_ref()
            .map(ckks::SecretKey::generate)
            .transpose()?;
        let bfv = self
            .context()
            .bfv_apart()
            .map(bfv::SecretKey::generate)
            .transpose()?;
        let keys = ServerKeys {
            ckks: ckks
                .as_ref()
                .map(|key| key.evaluation_keys(&rehearsal.ckks_keys))
                .transpose()?,
            bfv: bfv
                .as_ref()
                .map(|key| key.evaluation_keys(&rehearsal.bfv_keys))
                .transpose()?,
            bridge: tfhe
                .as_ref()
                .map(|key| Ok::<_, Error>(key.bridge_key(present(&ckks)?)?))
                .transpose()?,
        };
        let id = KeyId::random(&mut Sampler::from_os()?);
        Ok((
            Client::new(self, id, ckks, bfv, tfhe)?,
            Server::new(self, id, keys)?,
        ))
    }
}

impl Client {
    /// On a hub, BFV has the secret of CKKS.
    fn new(
        plan: &Plan,
        id: KeyId,
        ckks: Option<ckks::SecretKey>,
        mut bfv: Option<bfv::SecretKey>,
        tfhe: Option<TfheSecretKey>,
    ) -> Result<Self> {
        if let Some(hub) = &plan.context().parameters.hub {
            bfv = Some(bfv::SecretKey::sharing(
                hub.bfv(),
                Arc::clone(present(&ckks)?.rlwe()),
            )?);
        }
        let plan = plan.clone();
        Ok(Self {
            plan,
            id,
            ckks,
            bfv,
            tfhe,
        })
    }

    /// Encrypts some or all of the inputs. A value outside its declared range is refused.
    pub fn encrypt(&self, inputs: &Inputs) -> Result<Upload> {
        Upload::seal(&self.plan, self.id, self, inputs)
    }

    /// Every output, rounded to its precision.
    pub fn decrypt(&self, answer: &Answer) -> Result<Outputs> {
        self.plan.check_same(&answer.plan)?;
        self.id.check(answer.id)?;
        open(self.plan.context(), self, &answer.outputs)
    }

    /// A public key, with which others can encrypt inputs.
    pub fn encryptor(&self) -> Result<Encryptor> {
        let bfv = self
            .bfv
            .as_ref()
            .filter(|_| self.plan.context().program.uses(Scheme::Bfv));
        Ok(Encryptor {
            plan: self.plan.clone(),
            id: self.id,
            ckks: self
                .ckks
                .as_ref()
                .map(ckks::SecretKey::public_key)
                .transpose()?,
            bfv: bfv.map(bfv::SecretKey::public_key).transpose()?,
        })
    }

    /// The key of the values in TFHE, which has the `tfhe::ClientKey`.
    pub fn tfhe_key(&self) -> Result<&TfheSecretKey> {
        self.tfhe
            .as_ref()
            .ok_or_else(|| Error::not_in_tfhe("any step of the plan"))
    }
}

impl Sealer<Encrypted> for Client {
    fn reals(&self, slots: &[f64], level: usize) -> Result<ckks::Ciphertext> {
        Ok(present(&self.ckks)?.encrypt_at(slots, level)?)
    }

    fn integers(&self, slots: &[i64]) -> Result<bfv::Ciphertext> {
        Ok(present(&self.bfv)?.encrypt(slots)?)
    }
}

impl Opener<Encrypted> for Client {
    fn reals(&self, x: &ckks::Ciphertext, tolerance: Option<f64>) -> Result<Vec<f64>> {
        let key = present(&self.ckks)?;
        Ok(match tolerance {
            Some(tolerance) => key.decrypt_within(x, tolerance)?,
            None => key.decrypt_raw(x)?.iter().map(|slot| slot.re).collect(),
        })
    }

    fn residues(&self, x: &bfv::Ciphertext) -> Result<Vec<u64>> {
        Ok(present(&self.bfv)?.decrypt(x)?)
    }

    fn list(&self, x: &TfheIntegers) -> Result<Vec<i64>> {
        Ok(self.tfhe_key()?.decrypt(x)?)
    }
}

impl Stored for Client {
    belongs_to_plan!(Client);

    fn write_content(&self, writer: &mut Writer) -> torus::Result<()> {
        writer.optional(self.ckks.as_ref())?;
        writer.optional(self.plan.context().bfv_apart().and(self.bfv.as_ref()))?;
        writer.optional(self.tfhe.as_ref())
    }

    fn read_content(reader: &mut Reader, plan: &Plan) -> torus::Result<Self> {
        let ckks = reader.optional(plan.context().parameters.ckks.as_ref())?;
        let bfv = reader.optional(plan.context().bfv_apart())?;
        Self::new(plan, reader.key(), ckks, bfv, reader.optional(Some(&()))?).map_err(unusable)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Client({})", self.id)
    }
}

#[cfg(test)]
mod tests {
    use crate::program::Source;
    use crate::run::{Tile, present};
    use crate::{Bits, Circuit, Inputs, Result};

    /// The key holder can read all the slots, which `decrypt` does not show.
    #[test]
    fn every_slot_of_an_answer_holds_an_element_of_its_output() -> Result<()> {
        let circuit = Circuit::new();
        let (x, k) = (
            circuit.real("x", 5, 0.0..=100.0),
            circuit.int("k", 5, 0..=100),
        );
        circuit.output("sum", x.sum(), Bits(8));
        circuit.output("some", x.square().slice(1..4), Bits(8));
        circuit.output_int("total", k.sum());
        circuit.output_int("others", k.square().gather(&[4, 0, 2]));
        let expected: [&[f64]; 4] = [
            &[122.0],
            &[49.0, 169.0, 841.0],
            &[122.0],
            &[4900.0, 9.0, 169.0],
        ];

        let plan = circuit.plan()?;
        let (client, server) = plan.keygen()?;
        let inputs = Inputs::new()
            .real("x", &[3.0, 7.0, 13.0, 29.0, 70.0])
            .int("k", &[3, 7, 13, 29, 70]);
        let answer = server.run(client.encrypt(&inputs)?)?;
        for ((port, tiles), expected) in plan
            .context()
            .program
            .outputs
            .iter()
            .zip(&answer.outputs)
            .zip(expected)
        {
            let Source::Register(_, units) = port.source else {
                panic!("the output is encrypted")
            };
            let slots: Vec<f64> = match &tiles[..] {
                [Tile::Ckks(x)] => present(&client.ckks)?
                    .decrypt_raw(x)?
                    .iter()
                    .map(|slot| slot.re)
                    .collect(),
                [Tile::Bfv(k)] => present(&client.bfv)?
                    .decrypt(k)?
                    .iter()
                    .map(|&k| k as f64)
                    .collect(),
                _ => panic!("the output is one ciphertext"),
            };
            for value in slots.into_iter().map(|slot| units.value(slot)) {
                assert!(
                    expected
                        .iter()
                        .any(|element| (value - element).abs() < 1.0 / 256.0),
                    "{value} in {}",
                    port.name
                );
            }
        }
        Ok(())
    }
}
