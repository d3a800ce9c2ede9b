//! The server's side: from the torus form to `tfhe` samples, and lookups on them.

use std::fmt;

use chimera_ckks::{Encrypted, Parameters};
use chimera_torus::lwe::{ExportKey, Sample};
use chimera_torus::rlwe::KeyId;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::{
    Cleartext, LweCiphertextOwned, Plaintext, lwe_ciphertext_add_assign,
    lwe_ciphertext_cleartext_mul_assign, lwe_ciphertext_plaintext_add_assign,
};
use tfhe::shortint::ServerKey;

use crate::descent::export_variance;
use crate::parameter_set::{self, DIMENSION};
use crate::table::Table;
use crate::{BridgeKey, Result, TFHE_PARAMETERS, TorusForm};

/// An expanded [`BridgeKey`], of about 120 MB. It holds no secret. Share it between threads.
pub struct Bridge {
    parameters: Parameters,
    key: KeyId,
    export: ExportKey,
    server: ServerKey,
}

impl Bridge {
    /// Expands the key.
    pub fn new(key: BridgeKey) -> Result<Self> {
        if key.export.noise_variance() > export_variance(&key.parameters) {
            let noisy = "the bridge key adds more noise than lookups allow for";
            return Err(chimera_torus::Error::InvalidParameters(noisy).into());
        }
        Ok(Self {
            parameters: key.parameters,
            key: key.to,
            export: key.export,
            server: key.server.decompress(),
        })
    }

    /// The CKKS parameters that this takes values from.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The name of the [`crate::TfheSecretKey`] that results are under.
    pub fn key(&self) -> KeyId {
        self.key
    }

    /// The key with which `tfhe`'s own API computes on results.
    pub fn server_key(&self) -> &ServerKey {
        &self.server
    }

    /// One sample under the big TFHE key for each of `slots`, in their order. Its phase is the
    /// slot's real part times [`TorusForm::factor`], with [`TorusForm::noise`].
    ///
    /// These are wide samples and not blocks: whoever decrypts one sees the value and its CKKS
    /// noise, as from [`chimera_ckks::SecretKey::decrypt_raw`].
    pub fn extract(
        &self,
        form: &TorusForm<Encrypted>,
        slots: &[usize],
    ) -> Result<Vec<LweCiphertextOwned<u64>>> {
        self.map_samples(form, slots, |sample| sample)
    }

    /// Maps the slots' samples in parallel, without holding them all.
    pub(crate) fn map_samples<T: Send>(
        &self,
        form: &TorusForm<Encrypted>,
        slots: &[usize],
        map: impl Fn(LweCiphertextOwned<u64>) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.parameters.check_same(form.value().parameters())?;
        let coefficients = form.coefficients_of(slots)?;
        let exported = self.export.export(form.value().data())?;
        (coefficients.into_par_iter())
            .map(|coefficient| Ok(map(to_tfhe(exported.sample(coefficient)?)?)))
            .collect()
    }

    /// The table at `factor`·Σ `terms`, for at least one term. The caller answers for the noise.
    pub(crate) fn look_up(
        &self,
        table: &Table,
        factor: u64,
        terms: &[LweCiphertextOwned<u64>],
    ) -> LweCiphertextOwned<u64> {
        let mut input = terms[0].clone();
        (terms[1..].iter()).for_each(|term| lwe_ciphertext_add_assign(&mut input, term));
        lwe_ciphertext_cleartext_mul_assign(&mut input, Cleartext(factor));
        // Only `shortint`'s bootstrap has the centred modulus switch of the published failure rate.
        let mut block = parameter_set::block(input, 0);
        (self.server).apply_lookup_table_assign(&mut block, &table.accumulator);
        lwe_ciphertext_plaintext_add_assign(&mut block.ct, Plaintext(table.offset));
        block.ct
    }
}

fn to_tfhe(Sample { mask, body }: Sample) -> Result<LweCiphertextOwned<u64>> {
    if mask.len() != DIMENSION {
        return Err(chimera_torus::Error::Mismatch("the bridge key has another dimension").into());
    }
    Ok(LweCiphertextOwned::from_container(
        [&mask[..], &[body]].concat(),
        TFHE_PARAMETERS.ciphertext_modulus,
    ))
}

impl fmt::Debug for Bridge {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Bridge(to {})", self.key)
    }
}
