//! Integers in the clear, and the polynomials that they become.

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};

use chimera_torus::ring::{Basis, Coefficients, LOG_DEGREES, Modulus, Poly, Ring};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{Error, Parameters, Result};

/// Where a plaintext keeps its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    /// Products are slot by slot.
    Slots,
    /// Products are those of polynomials modulo X^n + 1, for n slots.
    Coefficients,
}

impl Encoding {
    pub(crate) fn check(self, given: Self) -> Result<()> {
        let needed = self;
        ((given == needed).then_some(())).ok_or(Error::WrongEncoding { given, needed })
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Slots => "slots",
            Self::Coefficients => "coefficients",
        })
    }
}

/// What can be encoded. A value may be signed or unsigned whatever its type, so it ranges from
/// −(t − 1)/2 to t − 1.
pub trait Integer: Copy + Into<i128> {}

impl<T: Copy + Into<i128>> Integer for T {}

/// A vector in the clear. It is encoded for whichever modulus it meets, and keeps its last
/// encoding. As a factor it is a mask, or any other constant for each slot.
pub struct Plaintext {
    pub(crate) parameters: Parameters,
    encoding: Encoding,
    /// Modulo t, in the subring.
    pub(crate) coefficients: Zeroizing<Vec<u64>>,
    norm: OnceLock<f64>,
    addend: Cache<Poly>,
    factor: Cache<Poly>,
}

impl Plaintext {
    /// One value in each slot. Those not given are zero.
    pub fn new<T: Integer>(parameters: &Parameters, values: &[T]) -> Result<Self> {
        Self::encode(parameters, values, Encoding::Slots)
    }

    /// The same in either encoding.
    pub fn encode<T: Integer>(
        parameters: &Parameters,
        values: &[T],
        encoding: Encoding,
    ) -> Result<Self> {
        let (given, slots, encoder) = (values.len(), parameters.slots(), parameters.encoder());
        if given > slots {
            return Err(Error::TooManyValues { given, slots });
        }
        let t = parameters.plaintext_modulus() as i64;
        let (least, most) = (-t / 2, t - 1);
        let mut residues = Zeroizing::new(vec![0; slots]);
        for (index, &value) in values.iter().enumerate() {
            if !(i128::from(least)..=most.into()).contains(&value.into()) {
                return Err(Error::OutOfRange { index, least, most });
            }
            residues[index] = encoder.modulus().wrap(value.into() as i64);
        }
        let coefficients = match encoding {
            Encoding::Slots => encoder.to_coefficients(&residues),
            Encoding::Coefficients => residues.to_vec(),
        };
        Ok(Self::of(parameters, encoding, coefficients))
    }

    pub(crate) fn of(parameters: &Parameters, encoding: Encoding, coefficients: Vec<u64>) -> Self {
        Self {
            parameters: parameters.clone(),
            encoding,
            coefficients: coefficients.into(),
            norm: OnceLock::new(),
            addend: Cache::default(),
            factor: Cache::default(),
        }
    }

    /// Where the values are.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The values, from 0 to t − 1.
    pub fn unsigned(&self) -> Vec<u64> {
        match self.encoding {
            Encoding::Slots => self.parameters.encoder().to_slots(&self.coefficients),
            Encoding::Coefficients => self.coefficients.to_vec(),
        }
    }

    /// The values, within ±(t − 1)/2.
    pub fn signed(&self) -> Vec<i64> {
        let t = self.parameters.encoder().modulus();
        self.unsigned().into_iter().map(|x| t.centred(x)).collect()
    }

    /// The most that a product with this enlarges noise.
    pub(crate) fn norm(&self) -> f64 {
        *(self.norm).get_or_init(|| self.parameters.encoder().norm(&self.coefficients))
    }

    /// m/t on the torus.
    pub(crate) fn addend(&self, basis: &Basis) -> Result<Poly> {
        let (ring, t) = (self.parameters.ring(), self.parameters.plaintext_modulus());
        (self.addend).at(basis, || fractions(ring, basis, &self.coefficients, t))
    }

    /// m, with the smallest coefficients.
    pub(crate) fn factor(&self, basis: &Basis) -> Result<Poly> {
        let (ring, t) = (self.parameters.ring(), self.parameters.encoder().modulus());
        (self.factor).at(basis, || integers(ring, basis, &self.coefficients, t))
    }
}

/// Prints no values: a plaintext may have been decrypted.
impl fmt::Debug for Plaintext {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Plaintext({})", self.encoding)
    }
}

/// Something encoded for the last modulus that it met.
#[derive(Debug)]
pub(crate) struct Cache<T>(Mutex<Option<(Basis, T)>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Cache<T> {
    pub fn at(&self, basis: &Basis, encode: impl FnOnce() -> Result<T>) -> Result<T> {
        // The lock is not held while encoding, which may run other tasks on this thread.
        let last = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = last().as_ref().filter(|known| known.0 == *basis) {
            return Ok(known.clone());
        }
        let encoded = encode()?;
        *last() = Some((basis.clone(), encoded.clone()));
        Ok(encoded)
    }
}

/// The torus points k/`denominator`, for a polynomial of any subring.
pub(crate) fn fractions(ring: &Ring, basis: &Basis, k: &[u64], denominator: u64) -> Result<Poly> {
    in_subring(ring, k, |ring, k| {
        Coefficients::from_fractions(ring, basis, k, denominator)
    })
}

/// The representatives nearest to zero, for a polynomial of any subring.
pub(crate) fn integers(ring: &Ring, basis: &Basis, k: &[u64], modulus: Modulus) -> Result<Poly> {
    lifted(ring, basis, k, |k| modulus.centred(k))
}

/// The same with any choice of representatives that keeps zero.
pub(crate) fn lifted(
    ring: &Ring,
    basis: &Basis,
    k: &[u64],
    mut lift: impl FnMut(u64) -> i64,
) -> Result<Poly> {
    in_subring(ring, k, |ring, k| {
        let reals = Zeroizing::new(Vec::from_iter(k.iter().map(|&k| lift(k) as f64)));
        Coefficients::from_reals(ring, basis, &reals)
    })
}

/// Transforms in the smallest ring that holds the coefficients.
fn in_subring(
    ring: &Ring,
    coefficients: &[u64],
    reduce: impl FnOnce(&Ring, &[u64]) -> chimera_torus::Result<Coefficients>,
) -> Result<Poly> {
    let log_degree = coefficients.len().ilog2().max(*LOG_DEGREES.start());
    let mut spread = Zeroizing::new(vec![0; 1 << log_degree]);
    let runs = spread.chunks_mut((1 << log_degree) / coefficients.len());
    runs.zip(coefficients).for_each(|(run, &k)| run[0] = k);
    let poly = reduce(&Ring::on(ring.path(), log_degree)?, &spread)?.into_poly();
    Ok(match log_degree < ring.log_degree() {
        true => Zeroizing::new(poly).embed(ring),
        false => poly,
    })
}
