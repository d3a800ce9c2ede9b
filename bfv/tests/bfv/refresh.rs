//! Down and up again, with every slot full.

use chimera_bfv::{Evaluator, Operation, Parameters, Plaintext, Refresh};
use chimera_torus::ring::Ring;
use chimera_torus::rlwe::KeySet;
use chimera_torus::{Chain, Security};

use crate::support::{Party, T, values, wide};

/// Parameters for four multiplications between refreshes, on a chain of at least `chain_bits`.
fn parameters(log_degree: u32, slots: usize, chain_bits: f64) -> Parameters {
    let bits = Refresh::modulus_bits(log_degree, T, slots, 4).unwrap();
    let ring = Ring::new(log_degree).unwrap();
    let chain = Chain::new(&ring, bits.max(chain_bits), Security::Bits128).unwrap();
    Parameters::on_chain(&chain, T, slots, bits).unwrap()
}

/// Refreshes, uses the promised room, and refreshes again if `twice`.
fn cycle(parameters: &Parameters, twice: bool) {
    let refresh = Refresh::new(parameters).unwrap();
    let needs = &refresh.keys() | &parameters.keys_for([Operation::Multiplication]);
    assert!(KeySet::bytes_for(parameters.chain(), &needs).unwrap() < 2 << 30);
    let party = Party::with_keys(parameters, &needs);
    let (server, (a, x)) = (&party.server, party.input(1));
    let mut expected = wide(&a);

    let mut x = refresh.apply(server, &x).unwrap();
    party.check(&x, |j| expected[j]);
    for _ in 0..4 {
        x = server.square(&x).unwrap();
        expected
            .iter_mut()
            .for_each(|a| *a = *a * *a % i128::from(T));
    }
    let mask: Vec<bool> = a.iter().map(|a| a % 2 == 0).collect();
    x = (server.mul_plain(&x, &Plaintext::new(parameters, &mask).unwrap())).unwrap();
    assert!(x.budget() >= refresh.budget());
    if twice {
        x = refresh.apply(server, &x).unwrap();
    }
    party.check(&x, |j| expected[j] * i128::from(mask[j]));
}

#[test]
fn a_refresh_works_in_the_subring_of_a_bootstrap_sized_chain() {
    cycle(&parameters(16, 32768, 1400.0), true);
}

#[test]
fn a_refresh_fits_its_own_ring() {
    cycle(&parameters(15, 32768, 0.0), false);
}

#[test]
fn a_simulated_refresh_is_the_identity_for_any_number_of_slots() {
    for slots in (1..=11).map(|log| 1 << log) {
        let parameters = parameters(15, slots, 0.0);
        let (simulated, a) = (Evaluator::simulated(&parameters), values(&parameters, 1));
        let refresh = Refresh::new(&parameters).unwrap();
        let x = refresh.apply(&simulated, &simulated.input(&a).unwrap());
        assert_eq!(simulated.output(&x.unwrap()).unwrap().unsigned(), a);
    }
}
