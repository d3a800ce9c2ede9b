//! One bootstrap under a preset of Poulpy's, with keys, matrices, output and scratch space made beforehand.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use poulpy_ckks::{
    api::{CKKSBootstrappingCIOps, CKKSBootstrappingOps},
    layouts::{BootstrappingContextPrepared, EvalModRing},
    prelude::*,
    presets::bootstrapping::{self as presets, BootstrappingPreset},
};
use poulpy_core::{api::*, layouts::*};
use poulpy_hal::{
    api::{ScratchOwnedAlloc, ScratchOwnedBorrow},
    layouts::{Module, ScratchOwned},
};

use crate::{
    Workload,
    backend::{Backend, Ciphertext, Secret, Sources},
    slots::Slots,
};

/// The back end of the conjugate-invariant ring, whose slots are real.
type RealBackend = <Module<Backend> as CKKSBootstrappingCIOps<Backend>>::CI;
type Circuit = BootstrappingContextPrepared<Backend, f64>;
/// Bootstraps the last argument into the one before it. It owns its keys, matrices and scratch space.
type Refresh = Box<dyn FnMut(&Module<Backend>, &mut Ciphertext, &Ciphertext) -> CKKSResult<()>>;

/// A limb may overflow with probability 2^-128 in each bootstrap, as in Poulpy's own benchmarks.
const FAILURE_BITS: usize = 128;

/// The preset of `workload`, with the widest limbs that the back end takes unless `base2k` gives a width.
pub fn preset(workload: &str, base2k: &[String]) -> Result<BootstrappingPreset> {
    let nominal = match workload {
        "bootstrap-15x35" => presets::n16_d35_k685_p19_s2c_ffr_ci()?,
        "bootstrap-17x35" => presets::n16_d35_k733_p20_s2c()?,
        _ => bail!("unknown workload {workload:?}: expected bootstrap-15x35 or bootstrap-17x35"),
    };
    match base2k {
        [] => nominal.with_backend_base2k::<Backend, RealBackend>(FAILURE_BITS),
        [text] => nominal.with_base2k(
            text.parse()
                .with_context(|| format!("{text:?} is not a whole number"))?,
        ),
        _ => bail!("a bootstrap's layout is one number: BASE2K"),
    }
}

pub struct Bootstrap {
    preset: BootstrappingPreset,
    module: Module<Backend>,
    scratch: ScratchOwned<Backend>,
    secret: Secret,
    refresh: Refresh,
    input: Ciphertext,
    output: Ciphertext,
    expected: Slots,
    setup_seconds: f64,
}

impl Bootstrap {
    pub fn new(preset: BootstrappingPreset) -> Result<Self> {
        let start = Instant::now();
        let on_real_ring = preset.plan().eval_mod_ring() != EvalModRing::Standard;
        // The conversions to and from the real ring work at degree 2N.
        let module = Module::<Backend>::new((preset.n() as u64) << u32::from(on_real_ring));
        let mut sources = Sources::fixed();
        let top = preset.bootstrap_layout();
        let mut raw_secret = module.glwe_secret_alloc_from_infos(&top);
        module.glwe_secret_fill_ternary_hw(
            &mut raw_secret,
            preset.dense_secret_hamming_weight(),
            &mut sources.secrets,
        );
        let mut secret = module.glwe_secret_prepared_alloc_from_infos(&top);
        module.glwe_secret_prepare(&mut secret, &raw_secret);
        let prepare = if on_real_ring {
            prepare_real
        } else {
            prepare_complex
        };
        let refresh = prepare(&module, &preset, &raw_secret, &mut sources)?;
        let setup_seconds = start.elapsed().as_secs_f64();

        let slots = preset.n() / 2;
        let bytes =
            CKKSEncodingHostOps::<Backend, f64>::ckks_encoding_host_tmp_bytes(&module, slots)
                .max(module.ckks_encrypt_sk_tmp_bytes(&top))
                .max(module.ckks_decrypt_tmp_bytes(&top, &top));
        let mut scratch = ScratchOwned::alloc(bytes);
        let expected = Slots::uniform(slots, &mut sources.data);
        let input = expected.encrypt(
            &module,
            &preset.input_layout(),
            &secret,
            &mut sources,
            &mut scratch,
        )?;
        let output = module.ckks_ciphertext_alloc_from_glwe_infos(&top);
        Ok(Self {
            preset,
            module,
            scratch,
            secret,
            refresh,
            input,
            output,
            expected,
            setup_seconds,
        })
    }
}

impl Workload for Bootstrap {
    const MIN_BATCH: usize = 1;

    fn evaluate(&mut self) -> Result<()> {
        // A bootstrap raises to its output's width, which the last one left narrower.
        self.output.set_k(self.preset.bootstrap_k().into());
        Ok((self.refresh)(&self.module, &mut self.output, &self.input)?)
    }

    fn worst_slot_bits(&mut self) -> Result<f64> {
        self.expected.correct_bits(
            &self.module,
            &self.output,
            &self.preset.output_layout(),
            &self.secret,
            &mut self.scratch,
        )
    }

    fn figure(&self, request: &str) -> Option<f64> {
        match request {
            "setup" => Some(self.setup_seconds),
            "usable" => Some((self.output.k().as_usize() - self.input.k().as_usize()) as f64),
            _ => None,
        }
    }
}

// In both functions below the raw keys are gone before the matrices are made, which lowers the peak memory.

/// Sets up a preset that reduces the real and the imaginary parts separately, on the standard ring.
fn prepare_complex(
    module: &Module<Backend>,
    preset: &BootstrappingPreset,
    secret: &BackendGLWESecret<Backend>,
    sources: &mut Sources,
) -> Result<Refresh> {
    let (plan, layouts) = (preset.plan(), preset.keys_layout());
    let Sources {
        secrets,
        errors,
        masks,
        ..
    } = sources;
    let keys = {
        let rotations = layouts.rotation_keys.values();
        let bytes = rotations
            .map(|key| module.glwe_automorphism_key_encrypt_sk_tmp_bytes(key))
            .fold(layouts.prepare_tmp_bytes(module), usize::max)
            .max(module.glwe_tensor_key_encrypt_sk_tmp_bytes(&layouts.tensor_key));
        let mut scratch = ScratchOwned::<Backend>::alloc(bytes);
        let arena = &mut scratch.borrow();
        plan.generate_keys(module, secret, layouts, secrets, errors, masks, arena)?
            .prepare(module, arena)
    };

    let circuit = {
        let mut scratch =
            ScratchOwned::<Backend>::alloc(Circuit::compile_unprepared_tmp_bytes(module, plan)?);
        let raw = Circuit::compile_unprepared(
            module,
            preset.base2k().into(),
            plan,
            &mut scratch.borrow(),
        )?;
        scratch = ScratchOwned::alloc(raw.prepare_tmp_bytes(module));
        raw.prepare(module, &mut scratch.borrow())?
    };

    let (top, bottom) = (preset.bootstrap_layout(), preset.input_layout());
    let mut scratch = ScratchOwned::<Backend>::alloc(
        module.ckks_bootstrap_tmp_bytes(&top, &bottom, &circuit, layouts),
    );
    Ok(Box::new(move |module, output, input| {
        module.ckks_bootstrap(output, input, &circuit, &keys, &mut scratch.borrow())
    }))
}

/// Sets up a preset that reduces both parts at once, as the N slots of the conjugate-invariant ring.
fn prepare_real(
    module: &Module<Backend>,
    preset: &BootstrappingPreset,
    secret: &BackendGLWESecret<Backend>,
    sources: &mut Sources,
) -> Result<Refresh> {
    let (plan, layouts) = (preset.plan(), preset.keys_layout());
    let Sources {
        secrets,
        errors,
        masks,
        ..
    } = sources;
    let real = Module::<RealBackend>::new(preset.n() as u64);
    let scratches = |(bytes, real_bytes)| {
        (
            ScratchOwned::<Backend>::alloc(bytes),
            ScratchOwned::<RealBackend>::alloc(real_bytes),
        )
    };
    let keys = {
        let (mut a, mut b) = scratches(layouts.generate_ci_tmp_bytes(module, &real));
        let raw = plan.generate_keys_ci(
            module,
            &real,
            secret,
            layouts,
            secrets,
            errors,
            masks,
            &mut a.borrow(),
            &mut b.borrow(),
        )?;
        (a, b) = scratches(layouts.prepare_ci_tmp_bytes(module, &real));
        raw.prepare_ci(module, &real, &mut a.borrow(), &mut b.borrow())?
    };

    let circuit = {
        let (mut a, mut b) = scratches(Circuit::compile_ci_unprepared_tmp_bytes(
            module, &real, plan,
        )?);
        let base2k = preset.base2k().into();
        let raw = Circuit::compile_ci_unprepared(
            module,
            &real,
            base2k,
            plan,
            &mut a.borrow(),
            &mut b.borrow(),
        )?;
        a = ScratchOwned::alloc(raw.prepare_tmp_bytes(module));
        raw.prepare(module, &mut a.borrow())?
    };

    let (top, bottom) = (preset.bootstrap_layout(), preset.input_layout());
    let (mut a, mut b) =
        scratches(module.ckks_bootstrap_ci_tmp_bytes(&real, &top, &bottom, &circuit, layouts));
    Ok(Box::new(move |module, output, input| {
        module.ckks_bootstrap_ci_into(
            &real,
            output,
            input,
            &circuit,
            &keys,
            &mut a.borrow(),
            &mut b.borrow(),
        )
    }))
}
