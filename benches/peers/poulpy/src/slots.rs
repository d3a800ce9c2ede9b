//! Inputs and expected results, with their encryption and their check by decryption.

use anyhow::{Result, ensure};
use poulpy_ckks::{layouts::CKKSPlaintextOwned, prelude::*};
use poulpy_core::layouts::LWEInfos;
use poulpy_hal::{
    api::ScratchOwnedBorrow,
    layouts::{Module, ScratchOwned},
    source::Source,
};

use crate::backend::{Backend, Ciphertext, Secret, Sources};

/// A plaintext's bits above its scale.
const HEADROOM_BITS: usize = 10;

/// Complex slots in the clear.
pub struct Slots {
    re: Vec<f64>,
    im: Vec<f64>,
}

impl Slots {
    pub fn uniform(count: usize, source: &mut Source) -> Self {
        let (re, im) = (0..count)
            .map(|_| (source.next_f64(-1.0, 1.0), source.next_f64(-1.0, 1.0)))
            .unzip();
        Self { re, im }
    }

    fn iter(&self) -> impl Iterator<Item = (f64, f64)> {
        self.re.iter().copied().zip(self.im.iter().copied())
    }

    pub fn times(&self, other: &Self) -> Self {
        let (re, im) = self
            .iter()
            .zip(other.iter())
            .map(|((a, b), (c, d))| (a * c - b * d, a * d + b * c))
            .unzip();
        Self { re, im }
    }

    pub fn rotated(mut self, steps: usize) -> Self {
        self.re.rotate_left(steps);
        self.im.rotate_left(steps);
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

    /// Encrypts the slots with the secret key.
    pub fn encrypt(
        &self,
        module: &Module<Backend>,
        layout: &CKKSLayout,
        secret: &Secret,
        sources: &mut Sources,
        scratch: &mut ScratchOwned<Backend>,
    ) -> Result<Ciphertext> {
        let arena = &mut scratch.borrow();
        let mut plain = self.blank_plaintext(module, layout)?;
        module.ckks_encode_slots_host_into(&mut plain, &self.re, &self.im, arena)?;
        let mut cipher = module.ckks_ciphertext_alloc_from_glwe_infos(layout);
        module.ckks_encrypt_sk(
            &mut cipher,
            &plain,
            secret,
            &mut sources.errors,
            &mut sources.masks,
            arena,
        )?;
        Ok(cipher)
    }

    /// -log2 of the largest error in `cipher`, which must have the width and scale of `layout`.
    pub fn correct_bits(
        &self,
        module: &Module<Backend>,
        cipher: &Ciphertext,
        layout: &CKKSLayout,
        secret: &Secret,
        scratch: &mut ScratchOwned<Backend>,
    ) -> Result<f64> {
        let (width, scale) = (cipher.k(), cipher.log_delta());
        ensure!(
            (width, scale) == (layout.k(), layout.log_delta()),
            "the output has {width} bits at scale 2^{scale}, not {} at 2^{}",
            layout.k(),
            layout.log_delta(),
        );
        let arena = &mut scratch.borrow();
        let mut plain = self.blank_plaintext(module, layout)?;
        module.ckks_decrypt(&mut plain, cipher, secret, arena)?;
        let zeros = vec![0.0; self.re.len()];
        let mut actual = Self {
            re: zeros.clone(),
            im: zeros,
        };
        module.ckks_decode_slots_host_into(&plain, &mut actual.re, &mut actual.im, arena)?;
        Ok(-actual.distance(self).log2())
    }

    fn blank_plaintext(
        &self,
        module: &Module<Backend>,
        layout: &CKKSLayout,
    ) -> Result<CKKSPlaintextOwned<Backend>> {
        let width = layout.log_delta() + HEADROOM_BITS;
        let mut plain =
            module.ckks_plaintext_alloc_from_slots(self.re.len(), layout.base2k(), width.into());
        plain.set_meta_checked(layout.meta)?;
        Ok(plain)
    }
}
