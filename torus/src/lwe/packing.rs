//! Packing LWE samples under z into ring ciphertexts under z read as a polynomial: the column
//! method of Bae, Cheon, Kim, Park and Stehlé, "HERMES".
//!
//! Let column Aᵢ be the polynomial whose coefficients are entry i of each sample's mask, and B that
//! of the bodies. The phases are B − Σ zᵢ·Aᵢ, which is linear in encryptions of the zᵢ. Each mask
//! is rounded to one digit of k bits, so a ciphertext costs n transforms and products of degree n.

use zeroize::Zeroizing;

use super::columns::{self, Group};
use super::{Placed, SecretKey};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Coefficients, LOG_DEGREES, Poly, Prime, Ring};
use crate::rlwe::SeededSample;
use crate::{Error, Result, Sampler, noise};

/// The prime suits every ring, so that results can be interleaved into any.
const LOG_LARGEST: u32 = *LOG_DEGREES.end();
/// Up to this many samples, a weighted sum of the key for each is cheaper than the transforms.
const FEW: usize = 8;
/// The mean square of a binary key's coefficients.
const BINARY: f64 = 0.5;

/// Packs samples under an LWE key into the ring whose degree is that key's dimension.
#[derive(Clone, Debug)]
pub struct PackingKey {
    /// Sample i encrypts the constant −zᵢ/2^k on the torus.
    bits: Vec<SeededSample>,
}

/// A ring ciphertext on the torus, in TFHE's sign: its phase is body − mask·z.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packed {
    /// The coefficients of a.
    pub mask: Vec<u64>,
    /// The coefficients of b.
    pub body: Vec<u64>,
}

impl PackingKey {
    /// The key's dimension must be a supported ring degree.
    pub fn generate(secret: &SecretKey, sampler: &mut Sampler) -> Result<Self> {
        let ring = ring_of(secret.coefficients.len())?;
        let basis = secret.modulus(LOG_LARGEST)?;
        let z = secret.poly(&ring, &basis);
        let gadget = basis[0].value() as f64 / f64::from(digit_bits(&ring, &basis[0])).exp2();
        let mut constant = Zeroizing::new(vec![0; ring.degree()]);
        let bits = secret.coefficients.iter().map(|&bit| {
            constant[0] = bit;
            let bit = Zeroizing::new(Poly::from_small(&ring, &basis, &constant));
            SeededSample::new(&z, Some(&Zeroizing::new(bit.mul_integer(-gadget))), sampler)
        });
        Ok(Self {
            bits: bits.collect(),
        })
    }

    /// The dimension of the samples, and the most that one ciphertext holds.
    pub fn dimension(&self) -> usize {
        self.bits.len()
    }

    fn ring(&self) -> &Ring {
        self.bits[0].body.ring()
    }

    pub(super) fn basis(&self) -> &Basis {
        self.bits[0].body.basis()
    }

    fn digit_bits(&self) -> u32 {
        digit_bits(self.ring(), &self.basis()[0])
    }

    /// The variance that rounding its mask adds to each sample under a binary key, as a fraction
    /// of the torus squared.
    pub fn rounding_variance(&self) -> f64 {
        self.dimension() as f64 * BINARY / 12.0 / f64::from(2 * self.digit_bits()).exp2()
    }

    /// The variance that the key's errors add to every coefficient of a ciphertext of `samples`.
    pub fn key_variance(&self, samples: usize) -> f64 {
        let step = (f64::from(self.digit_bits()) - self.basis().bits()).exp2();
        (self.dimension() * samples) as f64 * noise::ERROR_VARIANCE * step * step / 12.0
    }

    /// A ciphertext for each list, with each sample's phase in its coefficient and zero in the
    /// others. The lists share one read of the key.
    pub fn pack(&self, lists: &[Vec<Placed>]) -> Result<Vec<Packed>> {
        let on_torus = |[body, mask]: [Coefficients; 2]| Packed {
            mask: mask.to_torus().into_iter().map(u64::wrapping_neg).collect(),
            body: body.to_torus(),
        };
        Ok(self
            .pack_residues(lists)?
            .into_iter()
            .map(on_torus)
            .collect())
    }

    /// The same as pairs (b, a) with phase b + a·z, modulo the key's prime.
    pub(super) fn pack_residues(&self, lists: &[Vec<Placed>]) -> Result<Vec<[Coefficients; 2]>> {
        lists.iter().try_for_each(|list| self.check(list))?;
        let (ring, basis) = (self.ring(), self.basis());
        let groups: Vec<Group> = lists.iter().flat_map(|list| groups_of(list)).collect();
        let mut sums = columns::products(&self.bits, self.digit_bits(), &groups).into_iter();
        let finish = |list: &Vec<Placed>| {
            let mut pair = [self.bodies(list), self.bodies(&[])];
            for (group, sum) in groups_of(list).zip(&mut sums) {
                let mut shift = vec![0; ring.degree()];
                shift[group.shift()] = 1;
                let shift = Poly::from_small(ring, basis, &shift);
                pair = [0, 1].map(|part| sum[part].mul_add(&shift, &pair[part]));
            }
            pair.map(|part| part.to_coefficients())
        };
        Ok(lists.iter().map(finish).collect())
    }

    fn check(&self, list: &[Placed]) -> Result<()> {
        let mut taken = vec![false; self.dimension()];
        list.iter().try_for_each(|sample| {
            let taken = (taken.get_mut(sample.coefficient)).ok_or(super::BEYOND_DEGREE)?;
            if std::mem::replace(taken, true) {
                Err(Error::Mismatch("two samples go to the same coefficient"))
            } else if sample.mask.len() != self.dimension() {
                Err(super::OTHER_DIMENSION)
            } else {
                Ok(())
            }
        })
    }

    /// B, rounded to the key's prime.
    fn bodies(&self, list: &[Placed]) -> Poly {
        let (mut bodies, q) = (vec![0; self.dimension()], self.basis()[0].value());
        for sample in list {
            let scaled = u128::from(sample.body) * u128::from(q);
            bodies[sample.coefficient] = ((scaled + (1 << 63)) >> 64) as u64;
        }
        Coefficients::from_fn(self.ring(), self.basis(), |_, i| bodies[i]).into_poly()
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&(self.dimension(), self.basis()[0].value()))?;
        self.bits.iter().try_for_each(|bit| bit.write(writer))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let (dimension, prime) = reader.metadata()?;
        let ring = ring_of(dimension)?;
        let basis = Basis::from_iter([&Prime::new(prime, LOG_LARGEST)?]);
        let bits = (0..dimension).map(|_| SeededSample::read(reader, &ring, &basis));
        Ok(Self {
            bits: bits.collect::<Result<_>>()?,
        })
    }
}

fn groups_of<'a>(list: &'a [Placed<'a>]) -> impl Iterator<Item = Group<'a>> {
    let size = if list.len() <= FEW { 1 } else { list.len() };
    list.chunks(size).map(Group::of)
}

/// The k at which the rounding and the key's errors are equal in a full ciphertext.
fn digit_bits(ring: &Ring, prime: &Prime) -> u32 {
    let imbalance = ring.degree() as f64 * noise::ERROR_VARIANCE / BINARY;
    ((2.0 * prime.bits() - imbalance.log2()) / 4.0).round() as u32
}

fn ring_of(dimension: usize) -> Result<Ring> {
    if !dimension.is_power_of_two() {
        return Err(Error::Mismatch("the LWE dimension is not a power of two"));
    }
    Ring::new(dimension.ilog2())
}
