//! Sums and products, slot by slot.

use chimera_bfv::{Encoding, Engine, Evaluator, Plaintext, Result, Security, SlotMap, Spec, Value};

use crate::support::{Party, T, values, wide, widest_prime};

#[test]
fn every_operation_is_exact_for_small_and_wide_moduli() {
    for (t, slots) in [(T, 8192), (T, 16), (257, 128), (widest_prime(), 16384)] {
        let spec = Spec::new(2).plaintext_modulus(t).slots(slots);
        let party = Party::new(&spec.build().unwrap(), &[]);
        let (server, (a, x)) = (&party.server, party.input(1));
        let b = values(&party.parameters, 2);
        let y = party.secret.public_key().unwrap().encrypt(&b).unwrap();
        let plain = Plaintext::new(&party.parameters, &b).unwrap();
        let (a, b) = (wide(&a), wide(&b));

        party.check(&y, |j| b[j]);
        party.check(&server.add(&x, &y).unwrap(), |j| a[j] + b[j]);
        party.check(&server.sub(&x, &y).unwrap(), |j| a[j] - b[j]);
        party.check(&server.sub(&x, &x).unwrap(), |_| 0);
        party.check(&server.negate(&x).unwrap(), |j| -a[j]);
        for c in [0, 1, -7, t as i64 / 2, i64::MAX, i64::MIN] {
            let wide = i128::from(c);
            party.check(&server.add_constant(&x, c).unwrap(), |j| a[j] + wide);
            party.check(&server.mul_constant(&x, c).unwrap(), |j| a[j] * wide);
        }
        party.check(&server.add_plain(&x, &plain).unwrap(), |j| a[j] + b[j]);
        party.check(&server.mul_plain(&x, &plain).unwrap(), |j| a[j] * b[j]);
        party.check(&server.mul(&x, &y).unwrap(), |j| a[j] * b[j]);
        party.check(&server.square(&y).unwrap(), |j| b[j] * b[j]);
    }
}

#[test]
fn operands_of_different_moduli_meet() {
    let party = Party::new(&Spec::new(8).build().unwrap(), &[]);
    let (server, t) = (&party.server, i128::from(T));
    let ((a, x), (b, y)) = (party.input(1), party.input(2));
    let (mut a, b, mut deep) = (wide(&a), wide(&b), x);
    for _ in 0..5 {
        deep = server.square(&deep).unwrap();
        a.iter_mut().for_each(|a| *a = *a * *a % t);
    }
    assert!(deep.modulus_bits() < y.modulus_bits() - 80.0);
    let plain = Plaintext::new(&party.parameters, &values(&party.parameters, 2)).unwrap();

    party.check(&server.sub(&y, &deep).unwrap(), |j| b[j] - a[j]);
    party.check(&server.mul(&y, &deep).unwrap(), |j| a[j] * b[j]);
    party.check(&server.mul(&deep, &y).unwrap(), |j| a[j] * b[j]);
    let sum = server.sum_of_products(&[(&y, &y), (&deep, &y), (&deep, &deep)]);
    party.check(&sum.unwrap(), |j| b[j] * b[j] + a[j] * (a[j] + b[j]));
    let sum = server.plain_products(&[(&y, &plain), (&deep, &plain)]);
    party.check(&sum.unwrap(), |j| (a[j] + b[j]) * b[j]);

    let small = server.switch_modulus(&y, 90.0).unwrap();
    assert!((90.0..139.0).contains(&small.modulus_bits()));
    party.check(&server.mul(&small, &y).unwrap(), |j| b[j] * b[j]);
    let compact = server.compact(&deep).unwrap();
    assert!(compact.modulus_bits() < 50.0);
    party.check(&compact, |j| a[j]);
}

#[test]
fn lazy_products_add_up_before_one_relinearisation() {
    let party = Party::new(&Spec::new(4).build().unwrap(), &[SlotMap::Conjugation]);
    let (server, (a, x), (b, y)) = (&party.server, party.input(1), party.input(2));
    let (a, b, cube) = (wide(&a), wide(&b), server.polynomial(&x, &[0, 0, 0, 1]));
    let (first, second) = (server.mul_lazy(&x, &y), server.mul_lazy(&cube.unwrap(), &y));
    let terms = [(&first.unwrap(), 3), (&second.unwrap(), -1), (&x, 1)];
    let sum = server.add_constant(&server.linear_combination(&terms).unwrap(), 5);
    let expected = |j: usize| (3 * a[j] - a[j].pow(3)) * b[j] + a[j] + 5;

    let sum = sum.unwrap();
    assert!(sum.is_lazy());
    party.check(&sum, expected);
    let settled = server.relinearize(&sum).unwrap();
    assert!(!settled.is_lazy());
    party.check(&settled, expected);
    party.check(&server.mul(&sum, &x).unwrap(), |j| expected(j) * a[j]);
    party.check(&server.swap_rows(&sum).unwrap(), |j| {
        expected(j ^ (a.len() / 2))
    });
}

fn circuit<E: Engine>(server: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
    let mask = Plaintext::new(server.parameters(), &[true, false, true])?;
    let turned = server.rotate_rows(&server.mul_lazy(x, x)?, -2)?;
    let y = server.polynomial(&server.sub(&turned, x)?, &[4, 0, -9, 1])?;
    server.sum_slots(&server.mul_plain(&server.add_plain(&y, &mask)?, &mask)?)
}

#[test]
fn the_three_engines_agree() {
    let parameters = Spec::new(3).spare_bits(50.0).build().unwrap();
    let (traced, simulated) = (
        Evaluator::traced(&parameters),
        Evaluator::simulated(&parameters),
    );
    let planned = circuit(&traced, &traced.input(Encoding::Slots)).unwrap();
    let trace = traced.trace();
    assert_eq!((trace.products, trace.plain_products), (3, 1));
    assert_eq!(trace.slot_maps, 1 + parameters.slots().ilog2() as usize);

    let party = Party::with_keys(&parameters, &trace.keys);
    let (a, x) = party.input(3);
    let clear = circuit(&simulated, &simulated.input(&a).unwrap()).unwrap();
    let result = circuit(&party.server, &x).unwrap();
    let (a, row) = (wide(&a), parameters.slots() / 2);
    let term = |j: usize| {
        let y = a[(j + row - 2) % row].pow(2) - a[j];
        5 - 9 * y * y + y.pow(3)
    };
    party.check(&result, |_| term(0) + term(2));
    let output = simulated.output(&clear).unwrap();
    assert_eq!(output.unsigned(), party.secret.decrypt(&result).unwrap());
    assert_eq!([planned.budget(), clear.budget()], [result.budget(); 2]);
}

#[test]
fn the_smallest_moduli_and_every_security_level_work() {
    let specs = [
        Spec::new(0).plaintext_modulus(5),
        Spec::new(0).plaintext_modulus(257),
        Spec::new(1).plaintext_modulus(5),
        Spec::largest(12),
        Spec::new(0).security(Security::Bits192).log_degree(12),
        Spec::new(1).security(Security::Bits192),
        Spec::new(1).security(Security::Bits256),
    ];
    for spec in specs {
        let party = Party::new(&spec.build().unwrap(), &[]);
        let a = values(&party.parameters, 1);
        let x = party.secret.public_key().unwrap().encrypt(&a).unwrap();
        let a = wide(&a);
        party.check(&x, |j| a[j]);
        if party.parameters.depth() > 0 {
            party.check(&party.server.square(&x).unwrap(), |j| a[j] * a[j]);
        }
    }
}
