//! A compressed `tfhe` server key inside an envelope: a seed and the bodies of each of its two
//! keys. Every size follows from the parameter set, so a file cannot choose one.

use std::mem::discriminant;

use chimera_torus::envelope::{Reader, Writer};
use chimera_torus::{Error, Result};
use tfhe::core_crypto::commons::math::random::{CompressionSeed, Seed};
use tfhe::core_crypto::prelude::{SeededLweBootstrapKey, SeededLweKeyswitchKey};
use tfhe::shortint::CompressedServerKey;
use tfhe::shortint::atomic_pattern::compressed::{
    CompressedAtomicPatternServerKey as Pattern, CompressedStandardAtomicPatternServerKey,
};
use tfhe::shortint::ciphertext::MaxDegree;
use tfhe::shortint::server_key::{
    CompressedModulusSwitchConfiguration, ShortintCompressedBootstrappingKey as Bootstrapping,
};

use crate::parameter_set::{DIMENSION, NAME};
use crate::{TFHE_PARAMETERS as SET, words};

pub(super) fn write(writer: &mut Writer, key: &CompressedServerKey) -> Result<()> {
    let Pattern::Standard(key) = &key.compressed_ap_server_key else {
        return Err(Error::ForeignParameters);
    };
    let Bootstrapping::Classic { bsk, .. } = key.bootstrapping_key() else {
        return Err(Error::ForeignParameters);
    };
    writer.metadata(&NAME)?;
    writer.metadata(&key.key_switching_key().compression_seed())?;
    words::write(writer, key.key_switching_key().as_ref())?;
    writer.metadata(&bsk.compression_seed())?;
    words::write(writer, bsk.as_view().into_container())
}

pub(super) fn read(reader: &mut Reader) -> Result<CompressedServerKey> {
    if reader.metadata::<String>()? != NAME {
        return Err(Error::ForeignParameters);
    }
    let seed = read_seed(reader)?;
    let switching = SeededLweKeyswitchKey::from_container(
        words::read(reader, DIMENSION * SET.ks_level.0)?,
        SET.ks_base_log,
        SET.ks_level,
        SET.lwe_dimension.to_lwe_size(),
        seed,
        SET.ciphertext_modulus,
    );
    let (seed, glwe_size) = (read_seed(reader)?, SET.glwe_dimension.to_glwe_size());
    let bodies = SET.lwe_dimension.0 * SET.pbs_level.0 * glwe_size.0;
    let bootstrapping = Bootstrapping::Classic {
        bsk: SeededLweBootstrapKey::from_container(
            words::read(reader, bodies * SET.polynomial_size.0)?,
            glwe_size,
            SET.polynomial_size,
            SET.pbs_base_log,
            SET.pbs_level,
            seed,
            SET.ciphertext_modulus,
        ),
        modulus_switch_noise_reduction_key:
            CompressedModulusSwitchConfiguration::CenteredMeanNoiseReduction,
    };
    Ok(CompressedServerKey::from_raw_parts(
        Pattern::Standard(CompressedStandardAtomicPatternServerKey::from_raw_parts(
            switching,
            bootstrapping,
            SET.encryption_key_choice.into(),
        )),
        SET.message_modulus,
        SET.carry_modulus,
        MaxDegree::from_msg_carry_modulus(SET.message_modulus, SET.carry_modulus),
        SET.max_noise_level,
    ))
}

/// Accepts only a plain seed at the start of its stream: `tfhe` may panic on any other.
fn read_seed(reader: &mut Reader) -> Result<CompressionSeed> {
    let (seed, plain): (CompressionSeed, _) = (reader.metadata()?, CompressionSeed::from(Seed(0)));
    let is_plain = discriminant(&seed.inner.seed) == discriminant(&plain.inner.seed)
        && seed.inner.first_index == plain.inner.first_index;
    is_plain
        .then_some(seed)
        .ok_or(Error::Corrupt("a seed is not one that a key can have"))
}
