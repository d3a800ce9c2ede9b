//! Polynomials over Z_t.

use chimera_bfv::{Encoding, Error, Evaluator, Spec};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::support::{Party, T, evaluate, refused, values};

fn random(degree: usize, keep: impl Fn(usize) -> bool) -> Vec<i64> {
    let mut random = SmallRng::seed_from_u64(degree as u64);
    let coefficient = |k| i64::from(keep(k)) * random.random_range(1..T as i64);
    (0..=degree).map(coefficient).collect()
}

#[test]
fn encrypted_polynomials_match_horners_rule() {
    let party = Party::new(&Spec::new(5).spare_bits(20.0).build().unwrap(), &[]);
    let (a, x) = party.input(1);
    let polynomials = [
        vec![],
        vec![-3],
        vec![0, 0, T as i64, 0],
        vec![i64::MIN, i64::MAX],
        random(7, |_| true),
        random(31, |k| k % 2 == 1),
        random(32, |_| true),
    ];
    for polynomial in polynomials {
        let y = party.server.polynomial(&x, &polynomial).unwrap();
        party.check(&y, |j| evaluate(&polynomial, a[j], T));
    }
    let too_deep = party.server.polynomial(&x, &random(129, |_| true));
    refused!(too_deep, Error::NoiseBudget { needed, available } if available == x.budget() && needed > available);
}

#[test]
fn every_degree_is_right_and_takes_the_least_depth() {
    let parameters = Spec::new(9).slots(8).build().unwrap();
    let (simulated, a) = (Evaluator::simulated(&parameters), values(&parameters, 1));
    let x = simulated.input(&a).unwrap();
    let squares = std::iter::successors(Some(x.clone()), |x| simulated.square(x).ok());
    let budgets: Vec<f64> = squares.map(|x| x.budget()).collect();
    for degree in (2..=70usize).chain([127, 128, 255]) {
        let polynomial = random(degree, |_| true);
        let y = simulated.polynomial(&x, &polynomial).unwrap();
        let slots = simulated.output(&y).unwrap().unsigned();
        for (&x, slot) in a.iter().zip(slots) {
            assert_eq!(i128::from(slot), evaluate(&polynomial, x, T));
        }
        // Only a power of two has to pay for its leading coefficient.
        let coefficient = if degree.is_power_of_two() { 15.0 } else { 0.0 };
        let depth = degree.next_power_of_two().ilog2() as usize;
        assert!(y.budget() > budgets[depth] - coefficient - 2.0, "{degree}");

        let traced = Evaluator::traced(&parameters);
        (traced.polynomial(&traced.input(Encoding::Slots), &polynomial)).unwrap();
        let most = 2.2 * (degree as f64).sqrt() + depth as f64;
        assert!(traced.trace().products as f64 <= most, "{degree}");
    }
}
