//! What the tests share.

use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chimera_he::{Bits, Circuit, Error, Inputs, Outputs, Plan, Result};

/// Held by each test whose keys take gigabytes, so that only one set exists at a time.
pub fn alone() -> MutexGuard<'static, ()> {
    static LARGE_KEYS: Mutex<()> = Mutex::new(());
    LARGE_KEYS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Values spread over a range, of which the first two are its ends.
pub fn spread(len: usize, range: RangeInclusive<f64>) -> Vec<f64> {
    let (low, high) = range.into_inner();
    let at = |i: usize| match i {
        0 => high,
        _ => low + (high - low) * ((i - 1) as f64 * 0.618_033_988_75).fract(),
    };
    (0..len).map(at).collect()
}

pub fn integers(len: usize, range: RangeInclusive<i64>) -> Vec<i64> {
    let reals = spread(len, *range.start() as f64..=*range.end() as f64);
    reals.into_iter().map(|x| x.round() as i64).collect()
}

/// Makes keys, encrypts, runs and decrypts.
pub fn run(plan: &Plan, inputs: &Inputs) -> Result<Outputs> {
    let (client, server) = plan.keygen()?;
    client.decrypt(&server.run(client.encrypt(inputs)?)?)
}

#[track_caller]
pub fn assert_within(
    outputs: &Outputs,
    name: &str,
    exact: impl IntoIterator<Item = f64>,
    Bits(bits): Bits,
) {
    let (values, exact) = (outputs.real(name).unwrap(), Vec::from_iter(exact));
    assert_eq!(values.len(), exact.len(), "the length of {name}");
    for (i, (value, exact)) in values.into_iter().zip(exact).enumerate() {
        let is_near = (value - exact).abs() <= f64::from(-bits).exp2();
        assert!(
            is_near,
            "{name}[{i}] is {value}, not within 2^{} of {exact}",
            -bits
        );
    }
}

/// The error of a call that must fail, whose message must hold some phrases.
#[track_caller]
pub fn refusal<T>(result: Result<T>, phrases: &[&str]) -> Error {
    let Err(error) = result else {
        panic!("it was accepted, but should be refused with {phrases:?}")
    };
    for phrase in phrases {
        assert!(
            error.to_string().contains(phrase),
            "{phrase:?} is not in: {error}"
        );
    }
    error
}

/// A quick circuit with an input of each type, and keys in both CKKS and BFV.
pub mod small {
    use super::*;

    pub const X: [f64; 3] = [-2.0, 0.5, 2.0];
    pub const K: [i64; 3] = [9, 0, -3];
    pub const B: [bool; 3] = [true, true, false];

    pub fn plan_at(precision: Bits) -> Plan {
        let circuit = Circuit::new();
        let (x, k) = (
            circuit.real("x", 3, -2.0..=2.0),
            circuit.int("k", 3, -3..=9),
        );
        circuit.output("y", &x * x.rotate(1), precision);
        circuit.output_int("m", circuit.bit("b", 3).select_int(k.square(), k));
        circuit.plan().unwrap()
    }

    pub fn plan() -> Plan {
        plan_at(Bits(12))
    }

    pub fn exact_inputs() -> Inputs {
        Inputs::new().int("k", &K).bit("b", &B)
    }

    pub fn inputs() -> Inputs {
        exact_inputs().real("x", &X)
    }

    #[track_caller]
    pub fn check(outputs: &Outputs) {
        assert_within(outputs, "y", [-1.0, 1.0, -4.0], Bits(12));
        assert_eq!(outputs.int("m").unwrap(), [81, 0, -3]);
    }
}
