//! Moving values to a smaller ring and to a larger one.

use chimera_ckks::{Complex64, Error, Evaluator, KeyPlan, Parameters, RingSwitchKey, Spec};

use crate::support::{Setup, Slots, assert_close, assert_refused, map, standard, step};

/// Keys for `to`, whose server can import from `from`.
pub fn importing(from: &Setup, to: &Parameters) -> Setup {
    let mut setup = Setup::multiplying(to);
    let key = RingSwitchKey::generate(&from.secret, &setup.secret).unwrap();
    setup.server = setup.server.with_ring_switch(key).unwrap();
    setup
}

/// A vector averaged or repeated to fill `slots`.
pub fn resized(x: &[Complex64], slots: usize) -> Slots {
    let slot = |j: usize| {
        let apart = x.iter().skip(j % x.len()).step_by(slots);
        apart.clone().sum::<Complex64>() / apart.count() as f64
    };
    (0..slots).map(slot).collect()
}

/// Imports a value from the top of one ladder, and goes on to square it in the other.
fn import_and_square(from: &Parameters, to: &Parameters) {
    let source = Setup::new(from, &KeyPlan::default());
    let (target, level) = (importing(&source, to), from.levels().min(to.levels()));
    let (a, x) = source.input(1, from.levels());
    let y = target.server.import(&source.server, &x).unwrap();
    assert_eq!(y.level(), level);
    // The input's noise, a lowering's, and that of rounding to the target's primes; then the switch.
    let deviation = 3.0 * step(from, level) + step(to, level);
    let expected = resized(&a, to.slots());
    assert_close(
        &target.secret.decrypt_raw(&y).unwrap(),
        &expected,
        deviation,
    );
    if level > 0 {
        let square = target
            .secret
            .decrypt_raw(&target.server.mul(&y, &y).unwrap());
        let deviation = 2.0 * deviation + step(to, level - 1);
        assert_close(&square.unwrap(), &map(&expected, |a| a * a), deviation);
    }
}

#[test]
fn a_smaller_ring_averages_the_slots() {
    let large = Spec::new(6, 36.5).with_log_degree(14).build().unwrap();
    for (level, log_degree) in [(0, 12), (1, 13), (3, 13), (2, 14)] {
        let small = large.in_other_ring(level, Some(log_degree)).unwrap();
        import_and_square(&large, &small);
    }
}

#[test]
fn a_larger_ring_repeats_the_slots() {
    let small = Spec::new(1, 30.0).with_log_degree(12).build().unwrap();
    for (level, log_degree) in [(1, 13), (0, 14), (1, 14)] {
        let large = small.in_other_ring(level, Some(log_degree)).unwrap();
        import_and_square(&small, &large);
    }
}

#[test]
fn values_come_back_to_the_ladder_that_they_left() {
    let large = Spec::new(6, 36.5).build().unwrap();
    let small = large.in_other_ring(2, None).unwrap();
    assert_eq!(
        (large.ring().log_degree(), small.ring().log_degree()),
        (14, 13)
    );
    import_and_square(&small, &large);
}

#[test]
fn a_server_imports_from_several_secrets_of_one_ring() {
    let (from, plan) = (standard(), KeyPlan::default());
    let sources = [Setup::new(&from, &plan), Setup::new(&from, &plan)];
    let mut target = importing(&sources[0], &from.in_other_ring(1, Some(13)).unwrap());
    let key = RingSwitchKey::generate(&sources[1].secret, &target.secret).unwrap();
    target.server = target.server.with_ring_switch(key).unwrap();
    for source in &sources {
        let (a, x) = source.input(1, 1);
        target.check(&target.server.import(&source.server, &x).unwrap(), &a, 3.0);
    }
}

#[test]
fn ring_switching_refuses_what_does_not_belong_together() {
    let (parameters, plan) = (standard(), KeyPlan::default());
    let small = parameters.in_other_ring(1, None).unwrap();
    let (source, keyless) = (Setup::new(&parameters, &plan), Setup::new(&small, &plan));
    let (target, x) = (importing(&source, &small), source.input(1, 1).1);
    assert_refused!(
        keyless.server.import(&source.server, &x),
        Error::MissingKey { level: 1, .. }
    );
    assert_refused!(
        target.server.import(&source.server, &source.input(1, 0).1),
        Error::TooFewLevels {
            needed: 1,
            available: 0
        }
    );
    let stranger = Setup::new(&parameters, &plan);
    assert_refused!(
        target
            .server
            .import(&stranger.server, &stranger.input(1, 1).1),
        Error::Torus(chimera_torus::Error::ForeignKey { .. })
    );
    let key = RingSwitchKey::generate(&source.secret, &target.secret).unwrap();
    assert_refused!(
        keyless.server.with_ring_switch(key),
        Error::Torus(chimera_torus::Error::ForeignKey { .. })
    );

    let unrelated = Setup::new(&Spec::new(1, 30.0).build().unwrap(), &plan);
    assert_refused!(
        RingSwitchKey::generate(&source.secret, &unrelated.secret),
        Error::ForeignParameters
    );
    let (from, to) = (
        Evaluator::traced(&parameters),
        Evaluator::traced(&unrelated.parameters),
    );
    assert_refused!(
        to.import(&from, &from.input(3).unwrap()),
        Error::ForeignParameters
    );
    assert_refused!(
        parameters.in_other_ring(4, None),
        Error::TooFewLevels { .. }
    );
    assert_refused!(
        parameters.in_other_ring(3, Some(12)),
        Error::Torus(chimera_torus::Error::Insecure { .. })
    );
}
