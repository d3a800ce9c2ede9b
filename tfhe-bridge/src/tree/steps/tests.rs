//! The noise inside a tree, which no public result shows.

use chimera_ckks::{SecretKey, Spec};
use tfhe::core_crypto::prelude::decrypt_lwe_ciphertext;

use super::*;
use crate::parameter_set::{TORUS_STEPS, output_variance, switching_variance};
use crate::{TfheSecretKey, Width};

/// The mean square of 128 errors leaves this range about once in 10^7 runs.
const AGREEMENT: std::ops::Range<f64> = 0.45..1.8;

#[test]
fn leaves_and_choices_have_the_modelled_noise() {
    let secret = TfheSecretKey::generate().unwrap();
    let ckks = SecretKey::generate(&Spec::new(2, 40.0).build().unwrap()).unwrap();
    let bridge = Bridge::new(secret.bridge_key(&ckks).unwrap()).unwrap();
    // Every step of this table is as large as can be.
    let zigzag: [u8; BASE] = std::array::from_fn(|i| 3 * (i as u8 % 2));
    let inputs: Vec<i64> = (0..128).map(|i| i % 16).collect();
    let encrypted = secret
        .encrypt(&inputs, Width::unsigned(4).unwrap())
        .unwrap();
    let errors = encrypted.par_iter().zip(&inputs).map(|(blocks, &x)| {
        let digit = digit(&[blocks[0].ct.clone(), blocks[1].ct.clone()]);
        let leaf = Thresholds::new(&bridge, &digit).leaf(&zigzag);
        let children = zigzag.map(|message| {
            let mut fresh = secret.shortint_key().encrypt(0).ct;
            add_point(&mut fresh, wide(message));
            Child::Encrypted(fresh)
        });
        let choice = choose(&bridge, &digit, &[children]).unwrap().remove(0);
        [leaf, choice].map(|sample| {
            let phase = decrypt_lwe_ciphertext(&secret.shortint_key().encryption_key(), &sample);
            phase.0.wrapping_sub(wide(zigzag[x as usize])) as i64 as f64 / TORUS_STEPS
        })
    });
    let errors: Vec<[f64; 2]> = errors.collect();
    let [leaf, choice] = [0, 1].map(|i| errors.iter().map(|e| e[i] * e[i]).sum::<f64>() / 128.0);

    // A third of a rotation's variance comes through the mean of the binary key. It changes
    // slowly along the table, so the zigzag's steps cancel all of it but one step's worth.
    let leaf_model = (15.0 * 9.0 * 2.0 / 3.0 + 9.0 / 3.0) * output_variance();
    let choice_model = output_variance() + bridge.packing_variance();
    for ratio in [leaf / leaf_model, choice / choice_model] {
        assert!(AGREEMENT.contains(&ratio), "{ratio} times the model");
    }

    let deepest = 45f64.powi(2) * output_variance() + 3.0 * choice_model;
    let deviations = WIDE_STEP / 2.0 / (deepest + switching_variance()).sqrt();
    assert!(deviations > 32.0, "{deviations}");
}
