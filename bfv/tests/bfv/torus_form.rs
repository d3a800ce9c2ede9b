//! The way down and the way up, each against torus points that the test makes or reads itself.

use chimera_bfv::{
    Ascent, Descent, Encoding, Error, Evaluator, KeyNeeds, Parameters, Plaintext, Spec,
};
use chimera_torus::ring::{Coefficients, Ring};
use chimera_torus::{Chain, Sampler, Security};

use crate::support::{Party, T, refused, values};

/// The layout, bit by bit.
fn coefficient_of(parameters: &Parameters, slot: usize) -> usize {
    let (columns, mut reversed) = (parameters.slots() / 2, 0);
    for bit in 0..columns.ilog2() {
        reversed = 2 * reversed + ((slot % columns) >> bit & 1);
    }
    parameters.ring().degree() / parameters.slots() * (reversed + columns * (slot / columns))
}

/// m/t in units of 2^-64.
fn point(m: u64, t: u64) -> u64 {
    ((u128::from(m) << 64) / u128::from(t)) as u64
}

#[test]
fn a_descent_puts_each_slot_in_its_coefficient() {
    for (t, slots, bits) in [
        (T, 16384, 52.0),
        (786433, 1024, 60.0),
        (T, 16, 52.0),
        (T, 2, 52.0),
    ] {
        let spec = Spec::new(6).plaintext_modulus(t).slots(slots);
        let parameters = spec.log_degree(14).build().unwrap();
        let descent = Descent::new(&parameters).unwrap();
        let product = parameters.keys_for([chimera_bfv::Operation::Multiplication]);
        let party = Party::with_keys(&parameters, &(&descent.keys() | &product));
        let (server, to) = (&party.server, parameters.chain().modulus(bits).unwrap());

        // A fresh input, and one with less than a bit to spare.
        let fresh = party.input(1).1;
        let mut worn = server.square(&fresh).unwrap();
        while worn.budget() >= descent.budget() + 1.0 {
            worn = server.add(&worn, &worn).unwrap();
        }
        for x in [&fresh, &worn] {
            let (torus, bound) = descent.apply(server, x, &to).unwrap();
            let phase = party.secret.rlwe().phase(&torus, &to).unwrap();
            let mut errors = phase.to_coefficients().to_torus();
            for (slot, m) in party.secret.decrypt(x).unwrap().into_iter().enumerate() {
                let k = coefficient_of(&parameters, slot);
                assert_eq!(descent.coefficient_of(slot), k);
                errors[k] = errors[k].wrapping_sub(point(m, t));
            }
            let worst = errors.iter().map(|&e| (e as i64).unsigned_abs()).max();
            assert!(worst.unwrap() as f64 / 64f64.exp2() < bound);
            assert!(bound * (t * t) as f64 <= 1.0 / 64.0);
        }
        let spent = server.add(&worn, &worn).unwrap();
        refused!(descent.apply(server, &spent, &to), Error::NoiseBudget { needed, .. } if needed == descent.budget());
        let tiny = parameters.chain().modulus(25.0).unwrap();
        refused!(
            descent.apply(server, &fresh, &tiny),
            Error::ModulusTooSmall { .. }
        );
    }
}

#[test]
fn an_ascent_removes_the_largest_error_and_ignores_other_coefficients() {
    for (t, slots, error) in [(T, 16, 0.1), (786433, 256, 3.0)] {
        let max_error = error / (t * t) as f64;
        let bits = Ascent::modulus_bits(15, t, slots, max_error, 1).unwrap();
        let chain = Chain::new(&Ring::new(15).unwrap(), bits, Security::Bits128).unwrap();
        let parameters = Parameters::on_chain(&chain, t, slots, bits).unwrap();
        let ascent = Ascent::new(&parameters, max_error).unwrap();
        let party = Party::with_keys(&parameters, &ascent.keys());

        let (a, mut sampler) = (values(&parameters, 1), Sampler::from_seed([1; 32]));
        let mut points = sampler.torus(1 << 15);
        for (slot, &m) in a.iter().enumerate() {
            let error = [0.999, -0.999][slot % 2] * max_error * 64f64.exp2();
            points[coefficient_of(&parameters, slot)] =
                point(m, t).wrapping_add(error as i64 as u64);
        }
        let basis = chain.modulus(60.0).unwrap();
        let modulus: u128 = basis.iter().map(|q| u128::from(q.value())).product();
        let numerator = |_: &_, k: usize| ((u128::from(points[k]) * modulus) >> 64) as u64;
        let message = Coefficients::from_fn(chain.ring(), &basis, numerator).into_poly();
        let torus = party.secret.rlwe().encrypt(&message, &mut sampler).unwrap();

        let x = ascent.apply(&party.server, &torus).unwrap();
        party.check(&x, |j| a[j].into());
        assert_eq!(x.budget(), ascent.budget());
    }
}

#[test]
fn the_planned_modulus_leaves_what_it_promises_and_little_more() {
    let ring = Ring::new(16).unwrap();
    for (t, slots, error) in [
        (T, 32768, 0.1),
        (T, 32768, 3.0),
        (T, 4, 1.0),
        (786433, 65536, 3.0),
    ] {
        let max_error = error / (t * t) as f64;
        let bits = Ascent::modulus_bits(16, t, slots, max_error, 4).unwrap();
        let chain = Chain::new(&ring, bits, Security::Bits128).unwrap();
        let parameters = Parameters::on_chain(&chain, t, slots, bits).unwrap();
        let (ascent, descent) = (
            Ascent::new(&parameters, max_error),
            Descent::new(&parameters),
        );
        let traced = Evaluator::traced(&parameters);
        let x = ascent
            .unwrap()
            .apply(&traced, &chimera_bfv::Outline::TORUS_FORM)
            .unwrap();
        let x = (0..4).fold(x, |x, _| traced.square(&x).unwrap());
        let mask = Plaintext::new(&parameters, &values(&parameters, 1)).unwrap();
        let spare = traced.mul_plain(&x, &mask).unwrap().budget() - descent.unwrap().budget();
        assert!((0.0..16.0).contains(&spare), "{spare}");
    }
}

#[test]
fn what_cannot_descend_or_ascend_is_refused() {
    let shallow = Spec::new(1).log_degree(15).build().unwrap();
    refused!(Descent::new(&shallow), Error::ModulusTooSmall { .. });
    refused!(Ascent::new(&shallow, 0.0), Error::WordTooSmall { .. });
    let shallow = Spec::new(7).log_degree(15).slots(16).build().unwrap();
    refused!(Ascent::new(&shallow, 0.0), Error::ModulusTooSmall { needed, .. } if needed > 300.0);
    for error in [1e-6, -1e-12, f64::NAN] {
        refused!(
            Ascent::new(&shallow, error),
            Error::TorusErrorTooLarge { .. }
        );
    }
    for t in [97, 7340033] {
        refused!(
            Ascent::modulus_bits(16, t, 16, 0.0, 4),
            Error::UnsuitedToAscent { .. }
        );
    }
    let small_ring = Spec::largest(14).slots(2).build().unwrap();
    refused!(
        Ascent::new(&small_ring, 0.0),
        Error::Torus(chimera_torus::Error::InsecureSparseSecret { .. })
    );

    let parameters = Spec::new(3).slots(16).build().unwrap();
    let (descent, to) = (Descent::new(&parameters).unwrap(), parameters.modulus());
    let party = Party::with_keys(&parameters, &KeyNeeds::new());
    refused!(
        descent.apply(&party.server, &party.input(1).1, &to),
        Error::Torus(chimera_torus::Error::MissingKey { .. })
    );
    let (traced, other) = (Evaluator::traced(&parameters), Evaluator::traced(&shallow));
    refused!(
        descent.apply(&traced, &traced.input(Encoding::Coefficients), &to),
        Error::WrongEncoding { .. }
    );
    refused!(
        descent.apply(&other, &other.input(Encoding::Slots), &to),
        Error::ForeignParameters
    );
}
