//! The way up from LWE samples to a ring ciphertext under an RLWE secret.
//!
//! With r = N/n, coefficient c is entry c/r of block c mod r. Each block is packed in the small
//! ring. Interleaved, the blocks are one ciphertext under z(X^r), which takes one key switch.

use super::{PackingKey, Placed, SecretKey};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Coefficients};
use crate::rlwe::{self, Ciphertext, KeyId, SwitchingKey};
use crate::{Chain, Error, Result, Sampler, noise};

/// A key switch at this modulus adds far less noise than packing does.
const SWITCH_BITS: f64 = 32.0;

/// Switches from an LWE secret to an RLWE one.
#[derive(Clone, Debug)]
pub struct ImportKey {
    packing: PackingKey,
    switching: SwitchingKey,
}

impl ImportKey {
    /// The dimension of `from` must divide the ring degree. Whoever holds `to` and this key can
    /// recover `from`.
    pub fn generate(from: &SecretKey, to: &rlwe::SecretKey, sampler: &mut Sampler) -> Result<Self> {
        let (chain, ids) = (to.chain(), [KeyId::default(), to.id()]);
        super::check_dimension(chain.ring(), from.coefficients.len())?;
        let secrets = |basis: &Basis| [from.poly(chain.ring(), basis), to.poly(basis)];
        Ok(Self {
            packing: PackingKey::generate(from, sampler)?,
            switching: SwitchingKey::between(chain, ids, &words(chain), secrets, sampler)?,
        })
    }

    /// The part that stays in the small ring.
    pub fn packing(&self) -> &PackingKey {
        &self.packing
    }

    /// The variance that [`Self::import`] adds to a sample in a full block, as a fraction of the
    /// torus squared. Emptier blocks get less. [`noise::rounding`] at the result's modulus is extra.
    pub fn noise_variance(&self) -> f64 {
        let (chain, packing) = (self.switching.chain(), &self.packing);
        let words = words(chain);
        let switch = noise::key_switch(chain, self.switching.shape(), &words, &words);
        packing.rounding_variance()
            + packing.key_variance(packing.dimension())
            + switch / (2.0 * words.bits()).exp2()
    }

    /// The ciphertext modulo `to` with each sample's phase in its coefficient, and zero in the
    /// others. Only blocks that hold a sample cost anything.
    pub fn import(&self, samples: &[Placed], to: &Basis) -> Result<Ciphertext> {
        let (chain, basis) = (self.switching.chain(), self.packing.basis());
        chain.check_modulus(to)?;
        let stride = chain.ring().degree() / self.packing.dimension();
        let mut blocks = vec![Vec::new(); stride];
        for sample in samples {
            blocks[sample.coefficient % stride].push(Placed {
                coefficient: sample.coefficient / stride,
                ..*sample
            });
        }
        // In order, a block's columns are written from end to end.
        (blocks.iter_mut()).for_each(|block| block.sort_unstable_by_key(|s| s.coefficient));
        let blocks = self.packing.pack_residues(&blocks)?;
        let [body, mask] = [0, 1].map(|part| {
            let rows: Vec<_> = blocks.iter().map(|pair| pair[part].residues(0)).collect();
            let interleaved = |_: &_, c: usize| rows[c & (stride - 1)][c >> stride.ilog2()];
            Coefficients::from_fn(chain.ring(), basis, interleaved).into_poly()
        });
        let mut switched =
            (self.switching).switch_pairs(&[[&body, &mask]], &words(chain), to, None);
        Ok(switched.remove(0))
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        self.packing.write(writer)?;
        self.switching.write(writer)
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, chain: &Chain) -> Result<Self> {
        let packing = PackingKey::read(reader)?;
        super::check_dimension(chain.ring(), packing.dimension())?;
        let switching = SwitchingKey::read(reader, chain)?;
        if switching.shape() != chain.key_shape(&words(chain))? {
            return Err(Error::ForeignParameters);
        }
        Ok(Self { packing, switching })
    }
}

fn words(chain: &Chain) -> Basis {
    chain.top().prefix_of_bits(SWITCH_BITS)
}
