//! RGSW encryption (Gentry, Sahai and Waters), and its external product with an RLWE ciphertext.
//!
//! An encryption of m is two switching keys, from m and from m·s. Switching b with the first and
//! a with the second gives the torus phase m·(b + a·s), with nothing left to relinearise. So m acts
//! on the torus as a public polynomial would: the operand's noise grows by the size of m alone.

use zeroize::Zeroizing;

use super::digits::SummedProducts;
use super::{Ciphertext, KeyId, SecretKey, SwitchingKey};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Poly};
use crate::{Chain, Error, KeyShape, Result, Sampler};

/// An encrypted integer polynomial that multiplies ciphertexts, and needs no other key to do so.
#[derive(Clone, Debug)]
pub struct Rgsw {
    /// From m and from m·s, of one shape and under one secret.
    halves: [SwitchingKey; 2],
}

impl Rgsw {
    /// Encrypts the representative of `message` nearest to zero, for ciphertexts at its modulus
    /// and below. The uniform halves are seeds.
    pub fn encrypt(secret: &SecretKey, message: &Poly, sampler: &mut Sampler) -> Result<Self> {
        let (chain, basis) = (secret.chain(), message.basis());
        chain.check_message(message)?;
        // Modulo the special primes, a switching key holds no message.
        let words = chain.words_covering(basis);
        let plain = Zeroizing::new(message.lift(&words));
        let times_secret = Zeroizing::new(plain.mul(&secret.poly(&words)));
        let mut half = |source| {
            let secrets = |basis: &Basis| [source, secret.poly(basis)];
            SwitchingKey::between(chain, [secret.id(); 2], basis, secrets, sampler)
        };
        let halves = [half(plain)?, half(times_secret)?];
        Ok(Self { halves })
    }

    /// The name of the secret key that this is encrypted under.
    pub fn key(&self) -> KeyId {
        self.halves[0].ends()[1]
    }

    /// How each half splits its modulus.
    pub fn shape(&self) -> KeyShape {
        self.halves[0].shape()
    }

    /// The external product: m times the ciphertext's torus point, rounded once to the modulus
    /// `to`. [`crate::noise::external_product`] gives its noise.
    pub fn multiply(&self, ciphertext: &Ciphertext, to: &Basis) -> Result<Ciphertext> {
        let ([first, second], ring) = (&self.halves, ciphertext.ring());
        ciphertext.key().check(self.key())?;
        let [body, mask] = ciphertext.linear_parts()?;
        let words = first.words_for(body)?;
        ring.check_modulus(to)?;
        Ok(ring.among_workers(words.len(), || {
            let sum = SummedProducts::new(&[(first, body), (second, mask)], &words);
            (first.finish(&[Vec::new(), Vec::new()], Some(&sum), to, None)).remove(0)
        }))
    }

    /// Writes the encryption inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        self.halves.iter().try_for_each(|half| half.write(writer))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        let first = SwitchingKey::read(reader, chain)?;
        let (shape, ends) = (first.shape(), [reader.key(); 2]);
        let halves = [first, SwitchingKey::read(reader, chain)?];
        if (halves.iter()).any(|half| half.shape() != shape || half.ends() != ends) {
            return Err(Error::Corrupt("its halves do not belong together"));
        }
        Ok(Self { halves })
    }
}
