//! Products with RGSW factors, by a server that holds no key.

use chimera_ckks::{Ciphertext, EncryptedFactor, Error, KeyPlan, Plaintext, Spec, Stored};
use chimera_torus::{Error as TorusError, noise};

use crate::support::{Setup, assert_close, assert_refused, disc, standard, zip};

fn keyless() -> Setup {
    Setup::new(&standard(), &KeyPlan::default())
}

#[test]
fn products_have_the_noise_of_the_model_at_every_level() {
    let setup = keyless();
    let (parameters, chain) = (&setup.parameters, setup.parameters.chain());
    for level in 1..=parameters.levels() {
        let ((a, x), b) = (setup.input(1, level), disc(parameters, 2));
        let factor = setup.secret.encrypt_factor(&b, level).unwrap();
        let product = setup.server.mul_factor(&x, &factor).unwrap();
        assert_eq!((product.level(), product.is_lazy()), (level - 1, false));

        // By Parseval, the squared coefficients sum to the mean squared slot, times Δ².
        let mean_square = b.iter().map(|b| b.norm_sqr()).sum::<f64>() / b.len() as f64;
        let square_norm = mean_square * parameters.scale(level).powi(2);
        let (from, to) = (parameters.modulus(level), parameters.modulus(level - 1));
        let shape = chain.key_shape(from).unwrap();
        let variance = noise::external_product(chain, shape, square_norm, from, to)
            + noise::public_key_encryption(chain, from) * square_norm * to.ratio(from).powi(2);
        let deviation = parameters.slot_noise(variance, level - 1);

        let actual = setup.secret.decrypt_raw(&product).unwrap();
        let expected = zip(&a, &b, |a, b| a * b);
        assert_close(&actual, &expected, deviation);
        let errors = zip(&actual, &expected, |x, y| (x - y) / deviation);
        let ratio = errors.iter().map(|e| e.norm_sqr()).sum::<f64>() / (2 * errors.len()) as f64;
        // The standard error of this ratio is about 0.03.
        assert!((ratio - 1.0).abs() < 0.2, "{ratio} at level {level}");
    }
}

#[test]
fn higher_and_lazy_operands_are_brought_to_the_factor() {
    let setup = keyless();
    let (server, parameters) = (&setup.server, &setup.parameters);
    let ((a, x), b) = (setup.input(1, 3), disc(parameters, 2));
    let [upper, lower] = [2, 1].map(|level| setup.secret.encrypt_factor(&b, level).unwrap());

    let once = server.mul_factor(&x, &upper).unwrap();
    setup.check(&once, &zip(&a, &b, |a, b| a * b), 3.0);
    let twice = server.mul_factor(&once, &lower).unwrap();
    setup.check(&twice, &zip(&a, &b, |a, b| a * b * b), 4.0);

    let plain = Plaintext::new(parameters, &a).unwrap();
    let lazy = server.dot_plain_lazy(&[(&x, &plain)]).unwrap();
    let product = server.mul_factor(&lazy, &upper).unwrap();
    setup.check(&product, &zip(&a, &b, |a, b| a * a * b), 3.0);
}

#[test]
fn a_loaded_factor_gives_the_same_product() {
    let setup = keyless();
    let factor = setup.secret.encrypt_factor(&[0.5, -2.0], 2).unwrap();
    let mut bytes = Vec::new();
    factor.write_to(&mut bytes).unwrap();
    let loaded = EncryptedFactor::read_from(&bytes[..], &setup.parameters).unwrap();
    let (_, x) = setup.input(1, 2);
    let [before, after] = [factor, loaded].map(|y| setup.server.mul_factor(&x, &y).unwrap());
    assert_eq!(before.data().parts(), after.data().parts());

    let other = Spec::new(2, 40.0).build().unwrap();
    let foreign = EncryptedFactor::read_from(&bytes[..], &other);
    assert_refused!(foreign, TorusError::ForeignParameters);
    let mistaken = Ciphertext::read_from(&bytes[..], &setup.parameters);
    assert_refused!(mistaken, TorusError::WrongKind { .. });
}

#[test]
fn foreign_keys_parameters_and_levels_are_refused() {
    let (setup, stranger) = (keyless(), keyless());
    let other = Setup::new(&Spec::new(2, 40.0).build().unwrap(), &KeyPlan::default());
    let product = |(x, level): (&Setup, usize), factor: &Setup| {
        let factor = factor.secret.encrypt_factor(&[1.0], 2).unwrap();
        setup.server.mul_factor(&x.input(1, level).1, &factor)
    };
    let foreign = stranger.secret.rlwe().id();
    for (x, factor) in [
        (&setup, &stranger),
        (&stranger, &setup),
        (&stranger, &stranger),
    ] {
        assert_refused!(
            product((x, 2), factor),
            Error::Torus(TorusError::ForeignKey { given, .. }) if given == foreign
        );
    }
    assert_refused!(product((&setup, 2), &other), Error::ForeignParameters);
    assert_refused!(product((&other, 1), &setup), Error::ForeignParameters);
    assert_refused!(
        product((&setup, 1), &setup),
        Error::FactorAboveOperand {
            factor: 2,
            operand: 1
        }
    );

    let encrypt = |values: &[f64], level| setup.secret.encrypt_factor(values, level);
    for level in [0, 4] {
        assert_refused!(encrypt(&[1.0], level), Error::TooFewLevels { .. });
    }
    assert_refused!(encrypt(&[f64::NAN], 1), Error::NotFinite { index: 0 });
    assert_refused!(encrypt(&[1e30], 1), Error::Overflow { level: 1 });
    assert_refused!(encrypt(&[0.0; 4097], 1), Error::TooManyValues { .. });
}
