//! Poulpy's fastest back end for this CPU, and its types.

use poulpy_ckks::prelude::CKKSCiphertext;
use poulpy_core::layouts::GLWESecretPrepared;
use poulpy_hal::{AlignedBuf, layouts::Standard, source::Source};

cfg_select! {
    target_feature = "avx512ifma" => { pub type Backend = poulpy_cpu_avx512::NTT3x42Ifma; }
    target_feature = "avx512f" => { pub type Backend = poulpy_cpu_avx512::NTT4x30Avx512; }
    target_feature = "avx2" => { pub type Backend = poulpy_cpu_avx::NTT4x30Avx; }
    target_arch = "aarch64" => { pub type Backend = poulpy_cpu_arm::NTT4x30Neon; }
    _ => { pub type Backend = poulpy_cpu_portable::NTT4x30Portable; }
}

pub type Ciphertext = CKKSCiphertext<AlignedBuf, i64, Standard>;
pub type Secret = GLWESecretPrepared<AlignedBuf, Backend>;

/// Fixed seeds make the reported precision repeatable; nothing here is secret.
pub struct Sources {
    pub data: Source,
    pub secrets: Source,
    pub errors: Source,
    pub masks: Source,
}

impl Sources {
    pub fn fixed() -> Self {
        let [data, secrets, errors, masks] = [1, 2, 3, 4].map(|seed| Source::new([seed; 32]));
        Self {
            data,
            secrets,
            errors,
            masks,
        }
    }
}
