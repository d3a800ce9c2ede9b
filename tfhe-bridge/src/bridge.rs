//! The server's side: between the torus form and `tfhe` samples, and lookups on them.

use std::fmt;

use chimera_ckks::{Encrypted, Parameters};
use chimera_torus::lwe::{ExportKey, ImportKey, PackingKey, Placed, Sample};
use chimera_torus::ring::Basis;
use chimera_torus::rlwe::{self, KeyId};
use rayon::prelude::*;
use tfhe::core_crypto::prelude::{
    Cleartext, LweCiphertextOwned, Plaintext, lwe_ciphertext_add_assign,
    lwe_ciphertext_cleartext_mul_assign, lwe_ciphertext_plaintext_add_assign,
};
use tfhe::prelude::Tagged;
use tfhe::{ServerKey, Tag, integer, shortint};

use crate::descent::export_variance;
use crate::parameter_set::{self, DIMENSION};
use crate::table::Table;
use crate::{BridgeKey, Result, TorusForm};

const OTHER_DIMENSION: chimera_torus::Error =
    chimera_torus::Error::Mismatch("the bridge key has another dimension");

/// An expanded [`BridgeKey`], of about 160 MB. It holds no secret. Share it between threads.
pub struct Bridge {
    parameters: Parameters,
    key: KeyId,
    export: ExportKey,
    import: ImportKey,
    server: ServerKey,
}

impl Bridge {
    /// Expands the key.
    pub fn new(key: BridgeKey) -> Result<Self> {
        if key.export.noise_variance() > export_variance(&key.parameters) {
            let noisy = "the bridge key adds more noise than lookups allow for";
            return Err(chimera_torus::Error::InvalidParameters(noisy).into());
        }
        if key.import.packing().dimension() != DIMENSION {
            return Err(OTHER_DIMENSION.into());
        }
        let lookups =
            integer::ServerKey::new_radix_server_key_from_shortint(key.server.decompress());
        Ok(Self {
            parameters: key.parameters,
            key: key.to,
            export: key.export,
            import: key.import,
            server: ServerKey::from_raw_parts(
                lookups, None, None, None, None, None, None, None, None, key.tag,
            ),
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

    /// The key for [`tfhe::set_server_key`]. It shares its memory with this bridge.
    pub fn server_key(&self) -> ServerKey {
        self.server.clone()
    }

    /// The same key for [`crate::TfheIntegers::blocks`].
    pub fn shortint_key(&self) -> &shortint::ServerKey {
        self.integer_key().as_ref()
    }

    pub(crate) fn integer_key(&self) -> &integer::ServerKey {
        self.server.as_ref()
    }

    pub(crate) fn tag(&self) -> &Tag {
        self.server.tag()
    }

    pub(crate) fn packing(&self) -> &PackingKey {
        self.import.packing()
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
        self.parameters.check_same(form.value.parameters())?;
        let coefficients = form.coefficients_of(slots)?;
        let exported = self.export.export(form.rlwe())?;
        (coefficients.par_iter())
            .map(|&coefficient| Ok(map(to_tfhe(exported.sample(coefficient)?)?)))
            .collect()
    }

    /// The ciphertext modulo `to` with each sample's phase in its coefficient, and zero in the
    /// others. Coefficients that are equal modulo N/2048 share most of the cost.
    pub(crate) fn pack(
        &self,
        samples: &[(usize, &LweCiphertextOwned<u64>)],
        to: &Basis,
    ) -> Result<rlwe::Ciphertext> {
        let samples: Vec<_> = samples.iter().map(|&(at, x)| place(at, x)).collect();
        Ok(self.import.import(&samples, to)?)
    }

    /// The most variance that [`Self::pack`] adds, apart from the rounding to its modulus.
    pub(crate) fn packing_variance(&self) -> f64 {
        self.import.noise_variance()
    }

    /// The table at `factor`·Σ `terms`, for at least one term. The caller answers for the noise.
    pub(crate) fn bootstrap(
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
        (self.shortint_key()).apply_lookup_table_assign(&mut block, &table.accumulator);
        lwe_ciphertext_plaintext_add_assign(&mut block.ct, Plaintext(table.offset));
        block.ct
    }
}

fn to_tfhe(Sample { mut mask, body }: Sample) -> Result<LweCiphertextOwned<u64>> {
    if mask.len() != DIMENSION {
        return Err(OTHER_DIMENSION.into());
    }
    mask.push(body);
    Ok(parameter_set::sample(mask))
}

/// A sample on its way to a coefficient.
pub(crate) fn place(coefficient: usize, sample: &LweCiphertextOwned<u64>) -> Placed<'_> {
    Placed {
        coefficient,
        mask: &sample.as_ref()[..sample.lwe_size().to_lwe_dimension().0],
        body: *sample.get_body().data,
    }
}

impl fmt::Debug for Bridge {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Bridge(to {})", self.key)
    }
}
