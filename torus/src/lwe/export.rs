//! The way down from a ring ciphertext to LWE samples under another, shorter key.
//!
//! One key switch to z(X^r) moves every coefficient at once, and each is then a sample of z's
//! dimension. That dimension allows so little modulus that no special prime fits, so the digits
//! are powers of two and the key lives modulo one prime.

use zeroize::Zeroizing;

use super::{BEYOND_DEGREE, Sample, SecretKey, check_dimension};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Poly, Prime, Ring};
use crate::rlwe::{self, Ciphertext, KeyId, SeededSample};
use crate::{Result, Sampler, noise};

const DIGIT_BITS: u32 = 7;
const DIGITS: u32 = 6;

/// Switches from an RLWE secret to an LWE one.
#[derive(Clone, Debug)]
pub struct ExportKey {
    from: KeyId,
    dimension: usize,
    /// Sample j encrypts s/2^(7(j + 1)) on the torus.
    digits: Vec<SeededSample>,
}

/// A ciphertext whose every coefficient can be read as a sample under the LWE key.
#[derive(Clone, Debug)]
pub struct Exported {
    body: Vec<u64>,
    /// Block k has the mask's coefficients k, k + r, k + 2r, …: all that their samples need.
    blocks: Vec<Vec<u64>>,
}

impl Exported {
    /// The sample of one coefficient of the phase.
    pub fn sample(&self, coefficient: usize) -> Result<Sample> {
        let body = *self.body.get(coefficient).ok_or(BEYOND_DEGREE)?;
        let stride = self.blocks.len();
        let block = &self.blocks[coefficient % stride];
        Ok(Sample::of_entry(body, block, coefficient / stride))
    }
}

impl ExportKey {
    /// The dimension of `to` must divide the ring degree. Whoever holds `to` and this key can
    /// recover `from`.
    pub fn generate(from: &rlwe::SecretKey, to: &SecretKey, sampler: &mut Sampler) -> Result<Self> {
        let (ring, dimension) = (from.chain().ring(), to.coefficients.len());
        check_dimension(ring, dimension)?;
        let basis = to.modulus(ring.log_degree())?;
        let (source, target) = (from.poly(&basis), to.poly(ring, &basis));
        let digits = (1..=DIGITS).map(|j| {
            let gadget = basis[0].value() as f64 / f64::from(j * DIGIT_BITS).exp2();
            SeededSample::new(
                &target,
                Some(&Zeroizing::new(source.mul_integer(gadget))),
                sampler,
            )
        });
        Ok(Self {
            from: from.id(),
            dimension,
            digits: digits.collect(),
        })
    }

    /// The variance that [`Self::export`] adds, as a fraction of the torus squared.
    pub fn noise_variance(&self) -> f64 {
        let body = &self.digits[0].body;
        let (degree, q) = (body.ring().degree() as f64, body.basis()[0].value() as f64);
        let digit = (f64::from(2 * DIGIT_BITS).exp2() + 2.0) / 12.0;
        let key_error = |j: u32| {
            let gadget = q / f64::from(j * DIGIT_BITS).exp2();
            noise::ERROR_VARIANCE + noise::SECRET_VARIANCE * (gadget - gadget.round()).powi(2)
        };
        let keys: f64 = (1..=DIGITS).map(key_error).sum();
        let dropped = noise::SECRET_VARIANCE / 12.0 / f64::from(2 * DIGITS * DIGIT_BITS).exp2();
        degree * (digit * keys / (q * q) + dropped)
    }

    /// Switches every coefficient of a ciphertext at any modulus.
    pub fn export(&self, ciphertext: &Ciphertext) -> Result<Exported> {
        self.from.check(ciphertext.key())?;
        let to_torus = |part: &Poly| part.to_coefficients().to_torus();
        let [mut body, mask] = ciphertext.linear_parts()?.map(to_torus);
        let (ring, basis) = (self.digits[0].body.ring(), self.digits[0].body.basis());
        // Half a step added at each digit centres it, and at the end rounds what is dropped.
        let offset: u64 = (0..=DIGITS).map(|j| 1 << (63 - j * DIGIT_BITS)).sum();
        let digits = (1..=DIGITS).map(|j| {
            let digit = |point: &u64| {
                let unsigned = point.wrapping_add(offset) >> (64 - j * DIGIT_BITS);
                (unsigned % (1 << DIGIT_BITS)) as i8 - (1 << (DIGIT_BITS - 1))
            };
            Poly::from_small(ring, basis, &mask.iter().map(digit).collect::<Vec<_>>())
        });
        let digits: Vec<Poly> = digits.collect();
        let masks: Vec<Poly> = self.digits.iter().map(SeededSample::mask).collect();
        let terms = (0..digits.len()).map(|j| [&digits[j], &self.digits[j].body, &masks[j]]);
        let [switched, mask] = Poly::pair_products(&terms.collect::<Vec<_>>())
            .each_ref()
            .map(to_torus);
        (body.iter_mut().zip(switched)).for_each(|(b, c)| *b = b.wrapping_add(c));
        let stride = ring.degree() / self.dimension;
        let block = |k| mask.chunks_exact(stride).map(|run| run[k]).collect();
        let blocks = (0..stride).map(block).collect();
        Ok(Exported { body, blocks })
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&(
            self.from,
            self.dimension,
            self.digits[0].body.basis()[0].value(),
        ))?;
        self.digits
            .iter()
            .try_for_each(|sample| sample.write(writer))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, ring: &Ring) -> Result<Self> {
        let (from, dimension, prime) = reader.metadata()?;
        check_dimension(ring, dimension)?;
        let basis = Basis::from_iter([&Prime::new(prime, ring.log_degree())?]);
        let digits = (0..DIGITS).map(|_| SeededSample::read(reader, ring, &basis));
        Ok(Self {
            from,
            dimension,
            digits: digits.collect::<Result<_>>()?,
        })
    }
}
