//! Fresh RLWE samples, from which every key is built.

use crate::backend::{KeyRow, Mask};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Poly, Prime, Ring};
use crate::{Result, Sampler, Seed};

/// (b, a) with phase message + error, where a is expanded from a seed.
#[derive(Clone, Debug)]
pub(crate) struct SeededSample {
    pub body: Poly,
    pub seed: Seed,
}

impl SeededSample {
    /// Encrypts modulo `secret`'s modulus. The message is zero modulo any prime that it lacks.
    pub fn new(secret: &Poly, message: Option<&Poly>, sampler: &mut Sampler) -> Self {
        let (ring, basis, seed) = (secret.ring(), secret.basis(), sampler.seed());
        let errors = sampler.errors(ring.degree());
        let body = Poly::build(ring, basis, |prime| {
            // b = message − (a·s + e), as errors are symmetric. One prime at a time stays in cache.
            let (mask, mut error) = (seed.row(ring, prime), ring.small_row(prime, &errors));
            let operands = [&mask, secret.row(prime), &error];
            let mut noisy = ring.row(|out| ring.path().mul_add(prime, out, operands));
            let mut terms = vec![(&*noisy, prime.neg(1))];
            terms.extend(message.and_then(|m| m.find_row(prime)).map(|row| (row, 1)));
            let body = ring.weighted_sum(prime, &terms);
            error.fill(0);
            noisy.fill(0);
            body
        });
        Self { body, seed }
    }

    /// a.
    pub fn mask(&self) -> Poly {
        self.seed.expand(self.body.ring(), self.body.basis())
    }

    /// Modulo one prime, with a from `held` if that is given.
    pub fn row<'a>(&'a self, prime: &Prime, held: Option<&'a Poly>) -> KeyRow<'a> {
        KeyRow {
            body: self.body.row(prime),
            mask: match held {
                Some(mask) => Mask::Held(mask.row(prime)),
                None => Mask::Seeded(Box::new(self.seed.stream(prime))),
            },
        }
    }

    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&self.seed)?;
        writer.poly(&self.body)
    }

    pub fn read(reader: &mut Reader, ring: &Ring, basis: &Basis) -> Result<Self> {
        let seed = reader.metadata()?;
        let body = reader.poly(ring, basis)?;
        Ok(Self { body, seed })
    }
}
