//! One CKKS operation on fresh top-level ciphertexts, with keys, output and scratch space made beforehand.

use anyhow::Result;
use poulpy_ckks::prelude::*;
use poulpy_core::{api::*, layouts::*};
use poulpy_hal::{
    AlignedBuf,
    api::{ScratchOwnedAlloc, ScratchOwnedBorrow},
    layouts::{Module, ScratchOwned},
};

use crate::{
    Workload,
    backend::{Backend, Ciphertext, Secret, Sources},
    settings::{Operation, SCALE_BITS, Settings},
    slots::Slots,
};

const ROTATION: usize = 1;
const META: GLWEPlaintextMeta = GLWEPlaintextMeta {
    scale: Scale::Log(SCALE_BITS),
    slots: SlotsKind::Complex,
    log_sparsity: 0,
};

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

pub struct Arithmetic {
    module: Module<Backend>,
    scratch: ScratchOwned<Backend>,
    secret: Secret,
    job: Job,
    input: Ciphertext,
    output: Ciphertext,
    output_layout: CKKSLayout,
    expected: Slots,
}

impl Arithmetic {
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

        let mut sources = Sources::fixed();
        let mut raw_secret = module.glwe_secret_alloc_from_infos(&top);
        module.glwe_secret_fill_ternary_prob(&mut raw_secret, 2.0 / 3.0, &mut sources.secrets);
        let mut secret = module.glwe_secret_prepared_alloc_from_infos(&top);
        module.glwe_secret_prepare(&mut secret, &raw_secret);

        let x = Slots::uniform(slots, &mut sources.data);
        let input = x.encrypt(&module, &shape, &secret, &mut sources, &mut scratch)?;

        let (job, expected, output_bits) = match settings.operation {
            Operation::Mul => {
                let y = Slots::uniform(slots, &mut sources.data);
                let factor = y.encrypt(&module, &shape, &secret, &mut sources, &mut scratch)?;
                let arena = &mut scratch.borrow();
                let mut raw = module.glwe_tensor_key_alloc_from_infos(&mul_key);
                module.glwe_tensor_key_encrypt_sk(
                    &mut raw,
                    &raw_secret,
                    &mut sources.errors,
                    &mut sources.masks,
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
                    &mut sources.errors,
                    &mut sources.masks,
                    arena,
                );
                let mut key = module.glwe_automorphism_key_prepared_alloc_from_infos(&rotate_key);
                module.glwe_automorphism_key_prepare(&mut key, &raw, arena);
                (Job::Rotate { key }, x.rotated(ROTATION), settings.log_q)
            }
        };
        let mut output_layout = shape;
        output_layout.glwe_layout.k = output_bits.into();
        let output = module.ckks_ciphertext_alloc(base2k, output_bits.into());
        Ok(Self {
            module,
            scratch,
            secret,
            job,
            input,
            output,
            output_layout,
            expected,
        })
    }
}

impl Workload for Arithmetic {
    fn evaluate(&mut self) -> Result<()> {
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

    fn worst_slot_bits(&mut self) -> Result<f64> {
        self.expected.correct_bits(
            &self.module,
            &self.output,
            &self.output_layout,
            &self.secret,
            &mut self.scratch,
        )
    }
}
