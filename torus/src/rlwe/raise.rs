//! The way up from the torus form: reading a ciphertext at a larger modulus.
//!
//! Over the integers, the phase of a ciphertext modulo q is its torus phase plus q·I. Under a
//! secret of weight h, each coefficient of that sum is at most (h + 1)·q/2 in size. So the
//! ciphertext visits a sparse secret while its modulus is small, and only there (Bossuat,
//! Troncoso-Pastoriza and Hubaux, "sparse-secret encapsulation").

use zeroize::Zeroizing;

use super::{Ciphertext, KeyId, SecretKey, SwitchingKey};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Coefficients, Poly};
use crate::{Chain, Error, Result, Sampler};

/// Switches to an ephemeral sparse secret, and back from it at a larger modulus.
#[derive(Clone, Debug)]
pub struct RaiseKey {
    down: SwitchingKey,
    up: SwitchingKey,
}

impl RaiseKey {
    /// How many coefficients of the ephemeral secret are not zero.
    pub const WEIGHT: usize = 32;
    /// No coefficient of a raised phase exceeds this many times the small modulus.
    pub const BOUND: f64 = (Self::WEIGHT + 1) as f64 / 2.0;

    /// A key whose results have the modulus `basis`, or a smaller one. The sparse secret is wiped.
    pub fn generate(secret: &SecretKey, basis: &Basis, sampler: &mut Sampler) -> Result<Self> {
        let chain = secret.chain();
        Self::check(chain)?;
        let coefficients = sampler.sparse(chain.ring().degree(), Self::WEIGHT);
        let sparse =
            |basis: &Basis| Zeroizing::new(Poly::from_small(chain.ring(), basis, &coefficients));
        let (long, short) = (secret.id(), KeyId::random(sampler));
        let down = |basis: &Basis| [secret.poly(basis), sparse(basis)];
        let up = |basis: &Basis| [sparse(basis), secret.poly(basis)];
        Ok(Self {
            down: SwitchingKey::between(
                chain,
                [long, short],
                &chain.top().prefix(1),
                down,
                sampler,
            )?,
            up: SwitchingKey::between(chain, [short, long], basis, up, sampler)?,
        })
    }

    /// Refuses a chain on which the key to the sparse secret would be insecure.
    pub fn check(chain: &Chain) -> Result<()> {
        let basis = chain.key_basis(chain.key_shape(&chain.top().prefix(1))?)?;
        (chain.security()).check_sparse(chain.ring().log_degree(), basis.bits())
    }

    /// Rounds the ciphertext to `base`, of at most one word, and gives one modulo `to` whose phase
    /// is the same modulo `base` and at most [`Self::BOUND`] times it. A batch shares the keys.
    pub fn raise(
        &self,
        inputs: &[&Ciphertext],
        base: &Basis,
        to: &Basis,
    ) -> Result<Vec<Ciphertext>> {
        self.through_sparse(inputs, base, to, |part| Ok(part.lift(to)))
    }

    /// Ciphertexts modulo `to` whose torus phases are exact multiples of 1/M, but for the noise of
    /// a key switch. A coefficient x becomes x + e/M, where e is a sum of 33 roundings: at most
    /// [`Self::BOUND`] in size. M must be below 2^53, and prime to `to`.
    pub fn snap(
        &self,
        inputs: &[&Ciphertext],
        denominator: u64,
        to: &Basis,
    ) -> Result<Vec<Ciphertext>> {
        let word = self.down.chain().top().prefix(1);
        self.through_sparse(inputs, &word, to, |part| {
            let mut points = part.to_coefficients().to_torus();
            for point in &mut points {
                *point = ((u128::from(*point) * u128::from(denominator) + (1 << 63)) >> 64) as u64;
            }
            Ok(Coefficients::from_fractions(part.ring(), to, &points, denominator)?.into_poly())
        })
    }

    /// Switches to the sparse secret modulo `base`, takes each part to `to`, and switches back.
    fn through_sparse(
        &self,
        inputs: &[&Ciphertext],
        base: &Basis,
        to: &Basis,
        enlarge: impl Fn(&Poly) -> Result<Poly>,
    ) -> Result<Vec<Ciphertext>> {
        let chain = self.down.chain();
        let word = chain.top().prefix(1);
        chain.check_modulus(to)?;
        chain.check_modulus(base)?;
        if chain.words_covering(base) != word {
            return Err(Error::Mismatch("a raise starts from at most one word"));
        }
        let pairs = inputs.iter().map(|&input| {
            chain.check_message(&input.parts()[0])?;
            self.down.accept(input)?.linear_parts()
        });
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let sparse = self.down.switch_pairs(&pairs, &word, base, None);
        let parts = sparse.iter().flat_map(Ciphertext::parts).map(enlarge);
        let enlarged = Poly::in_pairs(parts.collect::<Result<_>>()?);
        let words = self.up.words_for(&enlarged[0][1])?;
        let pairs: Vec<_> = enlarged.iter().map(<[Poly; 2]>::each_ref).collect();
        Ok(self.up.switch_pairs(&pairs, &words, to, None))
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        self.down.write(writer)?;
        self.up.write(writer)
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        Self::check(chain)?;
        Ok(Self {
            down: SwitchingKey::read(reader, chain)?,
            up: SwitchingKey::read(reader, chain)?,
        })
    }
}
