//! One CKKS operation on fresh top-level ciphertexts, with keys, output and scratch space made beforehand.

use anyhow::{Result, ensure};
use poulpy_ckks::prelude::*;
use poulpy_core::{api::*, layouts::*};
use poulpy_hal::{
    AlignedBuf,
    api::{ScratchOwnedAlloc, ScratchOwnedBorrow},
    layouts::{Module, ScratchOwned, Standard},
    source::Source,
};

use crate::settings::{BASE_BITS, Operation, SCALE_BITS, Settings};

cfg_select! {
    target_feature = "avx512ifma" => { type Backend = poulpy_cpu_avx512::NTT3x42Ifma; }
    target_feature = "avx512f" => { type Backend = poulpy_cpu_avx512::NTT4x30Avx512; }
    target_feature = "avx2" => { type Backend = poulpy_cpu_avx::NTT4x30Avx; }
    target_arch = "aarch64" => { type Backend = poulpy_cpu_arm::NTT4x30Neon; }
    _ => { type Backend = poulpy_cpu_portable::NTT4x30Portable; }
}

type Ciphertext = CKKSCiphertext<AlignedBuf, i64, Standard>;
type Secret = GLWESecretPrepared<AlignedBuf, Backend>;

const ROTATION: usize = 1;
const META: GLWEPlaintextMeta = GLWEPlaintextMeta {
    scale: Scale::Log(SCALE_BITS),
    slots: SlotsKind::Complex,
    log_sparsity: 0,
};

/// Complex slots in the clear.
struct Slots {
    re: Vec<f64>,
    im: Vec<f64>,
}

impl Slots {
    fn uniform(count: usize, source: &mut Source) -> Self {
        let (re, im) = (0..count)
            .map(|_| (source.next_f64(-1.0, 1.0), source.next_f64(-1.0, 1.0)))
            .unzip();
        Self { re, im }
    }

    fn iter(&self) -> impl Iterator<Item = (f64, f64)> {
        self.re.iter().copied().zip(self.im.iter().copied())
    }

    fn times(&self, other: &Self) -> Self {
        let (re, im) = self
            .iter()
            .zip(other.iter())
            .map(|((a, b), (c, d))| (a * c - b * d, a * d + b * c))
            .unzip();
        Self { re, im }
    }

    fn rotated(mut self) -> Self {
        self.re.rotate_left(ROTATION);
        self.im.rotate_left(ROTATION);
        self
    }

    /// The largest difference in any real or imaginary part; NaN if any is.
    fn distance(&self, other: &Self) -> f64 {
        let differences = self
            .iter()
            .zip(other.iter())
            .flat_map(|((a, b), (c, d))| [a - c, b - d]);
        differences
            .map(f64::abs)
            .max_by(f64::total_cmp)
            .unwrap_or(f64::NAN)
    }
}

/// What the operation needs besides its first operand.
enum Job {
    Mul {
        factor: Ciphertext,
        key: GLWETensorKeyPrepared<AlignedBuf, Backend>,
    },
    Rotate {
        key: GLWEAutomorphismKeyPrepared<AlignedBuf, Backend>,
    },
}

pub struct Bench {
    module: Module<Backend>,
    scratch: ScratchOwned<Backend>,
    secret: Secret,
    job: Job,
    input: Ciphertext,
    output: Ciphertext,
    output_bits: usize,
    expected: Slots,
}

impl Bench {
    pub fn new(settings: &Settings) -> Result<Self> {
        let module = Module::<Backend>::new(settings.degree as u64);
        let slots = module.ckks_max_slots();
        let (n, base2k, rank) = (
            settings.degree.into(),
            settings.layout.base2k.into(),
            Rank(1),
        );
        let dnum = settings.layout.digits.into();
        let (k_digit, k_aux) = (
            settings.layout.digit_bits.into(),
            settings.layout.guard_bits.into(),
        );
        let top = GLWELayout {
            n,
            base2k,
            k: settings.log_q.into(),
            rank,
        };
        let mul_key = GLWETensorKeyLayout {
            n,
            base2k,
            dnum,
            k_digit,
            k_aux,
            rank,
        };
        let rotate_key = GLWEAutomorphismKeyLayout {
            n,
            base2k,
            dnum,
            k_digit,
            k_aux,
            rank,
        };

        let shape = CKKSLayout {
            glwe_layout: top,
            meta: META,
        };
        let scratch_bytes =
            module.ckks_all_ops_with_atk_tmp_bytes(&shape, &shape, &mul_key, &rotate_key);
        let encoding_bytes =
            CKKSEncodingHostOps::<Backend, f64>::ckks_encoding_host_tmp_bytes(&module, slots);
        let mut scratch = ScratchOwned::<Backend>::alloc(scratch_bytes.max(encoding_bytes));

        // Fixed seeds make the reported precision repeatable; nothing here is secret.
        let [mut data, mut secrets, mut errors, mut masks] =
            [1, 2, 3, 4].map(|seed| Source::new([seed; 32]));
        let mut raw_secret = module.glwe_secret_alloc_from_infos(&top);
        module.glwe_secret_fill_ternary_prob(&mut raw_secret, 2.0 / 3.0, &mut secrets);
        let mut secret = module.glwe_secret_prepared_alloc_from_infos(&top);
        module.glwe_secret_prepare(&mut secret, &raw_secret);

        let mut encrypt = |clear: &Slots| -> Result<Ciphertext> {
            let mut plain = module.ckks_plaintext_alloc_from_slots(slots, base2k, BASE_BITS.into());
            plain.set_meta_checked(META)?;
            module.ckks_encode_slots_host_into(
                &mut plain,
                &clear.re,
                &clear.im,
                &mut scratch.borrow(),
            )?;
            let mut cipher = module.ckks_ciphertext_alloc(base2k, top.k);
            module.ckks_encrypt_sk(
                &mut cipher,
                &plain,
                &secret,
                &mut errors,
                &mut masks,
                &mut scratch.borrow(),
            )?;
            Ok(cipher)
        };
        let x = Slots::uniform(slots, &mut data);
        let input = encrypt(&x)?;

        let (job, expected, output_bits) = match settings.operation {
            Operation::Mul => {
                let y = Slots::uniform(slots, &mut data);
                let factor = encrypt(&y)?;
                let arena = &mut scratch.borrow();
                let mut raw = module.glwe_tensor_key_alloc_from_infos(&mul_key);
                module.glwe_tensor_key_encrypt_sk(
                    &mut raw,
                    &raw_secret,
                    &mut errors,
                    &mut masks,
                    arena,
                );
                let mut key = module.glwe_tensor_key_prepared_alloc_from_infos(&mul_key);
                module.glwe_tensor_key_prepare(&mut key, &raw, arena);
                // Poulpy has no separate rescale: its product comes out one scale narrower.
                (
                    Job::Mul { factor, key },
                    x.times(&y),
                    settings.log_q - SCALE_BITS,
                )
            }
            Operation::Rotate => {
                let galois = module.ckks_galois_element(ROTATION as i64);
                let arena = &mut scratch.borrow();
                let mut raw = module.glwe_automorphism_key_alloc_from_infos(&rotate_key);
                module.glwe_automorphism_key_encrypt_sk(
                    &mut raw,
                    galois,
                    &raw_secret,
                    &mut errors,
                    &mut masks,
                    arena,
                );
                let mut key = module.glwe_automorphism_key_prepared_alloc_from_infos(&rotate_key);
                module.glwe_automorphism_key_prepare(&mut key, &raw, arena);
                (Job::Rotate { key }, x.rotated(), settings.log_q)
            }
        };
        let output = module.ckks_ciphertext_alloc(base2k, output_bits.into());
        Ok(Self {
            module,
            scratch,
            secret,
            job,
            input,
            output,
            output_bits,
            expected,
        })
    }

    /// The timed operation.
    pub fn evaluate(&mut self) -> Result<()> {
        let Self {
            module,
            input,
            output,
            ..
        } = self;
        let arena = &mut self.scratch.borrow();
        match &self.job {
            Job::Mul { factor, key } => module.ckks_mul_into(output, input, factor, key, arena)?,
            Job::Rotate { key } => {
                module.ckks_rotate_into(ROTATION as i64, output, input, key, arena)?
            }
        }
        Ok(())
    }

    /// Decrypts the latest output and returns -log2 of its worst slot's error.
    pub fn worst_slot_bits(&mut self) -> Result<f64> {
        let Self { module, output, .. } = self;
        let (width, scale) = (output.k().as_usize(), output.log_delta());
        ensure!(
            (width, scale) == (self.output_bits, SCALE_BITS),
            "the output has {width} bits at scale 2^{scale}, not {} at 2^{SCALE_BITS}",
            self.output_bits,
        );
        let slots = module.ckks_max_slots();
        let arena = &mut self.scratch.borrow();
        let mut plain =
            module.ckks_plaintext_alloc_from_slots(slots, output.base2k(), BASE_BITS.into());
        plain.set_meta_checked(META)?;
        module.ckks_decrypt(&mut plain, output, &self.secret, arena)?;
        let mut actual = Slots {
            re: vec![0.0; slots],
            im: vec![0.0; slots],
        };
        module.ckks_decode_slots_host_into(&plain, &mut actual.re, &mut actual.im, arena)?;
        Ok(-actual.distance(&self.expected).log2())
    }
}
