//! Transforms, sums, products, automorphisms and subrings.

use chimera_torus::ring::{Automorphism, LOG_DEGREES, Poly};
use num_bigint::BigInt;
use num_traits::Zero;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{
    Fill, MOST_TERMS, Operand, assert_is, config, mixed_basis, nearest, operand, real, rings, sum,
    times,
};
use crate::oracle;
use crate::support::primes;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn products_are_negacyclic(
        log_degree in 7..=8u32,
        operands in [operand(), operand(), operand()],
    ) {
        let basis = mixed_basis(log_degree);
        let values = operands.map(|operand| operand.values(1 << log_degree, &basis));
        let product = oracle::product(&values[0], &values[1]);
        for ring in rings(log_degree) {
            let [x, y, z] = values.each_ref().map(|values| oracle::poly(&ring, &basis, values));
            assert_is(&x.mul(&y), &product);
            assert_is(&x.mul_add(&y, &z), &sum(&product, &values[2]));
            assert_is(&x.restrict(&basis[1..3].iter().collect()).mul(&y), &product);
        }
    }

    #[test]
    fn linear_operations(
        operands in [operand(), operand()],
        constants in any::<bool>(),
        factor in real(300.0),
    ) {
        let (basis, degree) = (mixed_basis(7), 128);
        let draw = if constants { Operand::constant } else { Operand::values };
        let [a, b] = operands.map(|operand| draw(operand, degree, &basis));
        let monomial = |power: usize, value: BigInt| {
            let mut values = vec![BigInt::zero(); degree];
            values[power] = value;
            values
        };
        for ring in rings(7) {
            let [x, y] = [&a, &b].map(|values| oracle::poly(&ring, &basis, values));
            assert_is(&(&x + &y), &sum(&a, &b));
            assert_is(&(&x - &y), &sum(&a, &times(&b, &(-1).into())));
            assert_is(&x.mul_integer(factor), &times(&a, &nearest(factor)));
            assert_is(&x.add_integer(factor), &sum(&a, &monomial(0, nearest(factor))));
            let unit = monomial(degree / 2, 1.into());
            assert_is(&x.mul_imaginary_unit(), &oracle::product(&unit, &a));
        }
    }

    #[test]
    fn small_coefficients(small in vec(any::<i8>(), 128)) {
        let exact: Vec<BigInt> = small.iter().map(|&value| value.into()).collect();
        for ring in rings(7) {
            assert_is(&Poly::from_small(&ring, &primes(7, &[49.0, 13.3]), &small), &exact);
        }
    }

    /// Repeating one term makes its rounding errors and overflows add up, not cancel.
    #[test]
    fn long_sums_of_products(
        operands in [operand(), operand(), operand(), operand()],
        constants in any::<bool>(),
        repeats in MOST_TERMS..3 * MOST_TERMS,
    ) {
        let basis = mixed_basis(7);
        let draw = if constants { Operand::constant } else { Operand::values };
        let values = operands.map(|operand| draw(operand, 128, &basis));
        let product = |i: usize, j: usize| oracle::product(&values[i], &values[j]);
        // The last term has the operands in reverse order.
        let total = |i: usize, j: usize| {
            sum(&times(&product(i, j), &repeats.into()), &product(3 - i, 3 - j))
        };
        let pair = [total(0, 1), total(0, 2)];
        let tensor = [total(0, 2), sum(&total(0, 3), &total(1, 2)), total(1, 3)];
        for ring in rings(7) {
            let [b, a, d, c] = &values.each_ref().map(|values| oracle::poly(&ring, &basis, values));
            let terms = [vec![[b, a, d, c]; repeats], vec![[c, d, a, b]]].concat();
            let triples: Vec<_> = terms.iter().map(|&[x, b, a, _]| [x, b, a]).collect();
            let found = (Poly::pair_products(&triples), Poly::tensor_products(&terms));
            for (found, exact) in found.0.iter().chain(&found.1).zip(pair.iter().chain(&tensor)) {
                assert_is(found, exact);
            }
        }
    }

    #[test]
    fn automorphisms(log_degree in 7..=11u32, operand in operand(), half in 0..1usize << 14) {
        let (basis, degree, element) = (mixed_basis(log_degree), 1 << log_degree, 2 * half + 1);
        let values = operand.values(degree, &basis);
        let exact = oracle::substitute(&values, element, degree);
        for ring in rings(log_degree) {
            let forward = Automorphism::new(&ring, element).unwrap();
            let image = oracle::poly(&ring, &basis, &values).apply(&forward);
            assert_is(&image, &exact);
            assert_is(&image.apply(&forward.inverse()), &values);
            assert_eq!(forward.element(), element % (2 * degree));
            assert_eq!(forward.inverse().element() * element % (2 * degree), 1);
        }
    }

    #[test]
    fn subrings(log_ratio in 0..=4u32, operand in operand(), offset in 0..16usize) {
        let (basis, ratio) = (mixed_basis(7 + log_ratio), 1 << log_ratio);
        let (values, offset) = (operand.values(128 * ratio, &basis), offset % ratio);
        let picked: Vec<_> = values.iter().skip(offset).step_by(ratio).cloned().collect();
        let spread = oracle::substitute(&picked, ratio, values.len());
        for (small, large) in rings(7).iter().zip(&rings(7 + log_ratio)) {
            let whole = oracle::coefficients(large, &basis, &values);
            let part = whole.decimate(small, offset).into_poly();
            assert_is(&part, &picked);
            assert_is(&part.embed(large), &spread);
        }
    }
}

#[test]
fn transforms_at_every_degree() {
    for log_degree in LOG_DEGREES {
        let degree = 1 << log_degree;
        let basis = mixed_basis(log_degree).prefix(2);
        let mut sparse = vec![BigInt::zero(); degree];
        let weights = Operand(Fill::Uniform, 1).values(3, &basis);
        for (power, weight) in [1, degree / 3, degree - 1].into_iter().zip(weights) {
            sparse[power] = weight;
        }
        for fill in [Fill::Uniform, Fill::Largest, Fill::Extremes] {
            let dense = Operand(fill, 2).values(degree, &basis);
            let product = oracle::product(&sparse, &dense);
            let mut transforms = Vec::new();
            for ring in rings(log_degree) {
                let [x, y] = [&sparse, &dense].map(|values| oracle::poly(&ring, &basis, values));
                assert_is(&y, &dense);
                assert_is(&x.mul(&y), &product);
                transforms.push(y);
            }
            // Files hold evaluations, so their order must not depend on the path.
            assert!(transforms.iter().all(|y| *y == transforms[0]));
        }
    }
}
