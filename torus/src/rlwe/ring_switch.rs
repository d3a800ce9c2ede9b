//! Ring switching, between degrees N and n = N/r (after Gentry, Halevi, Peikert and Smart).
//!
//! Write a polynomial as Σₖ X^k·pₖ(Y) with Y = X^r. Going down keeps p₀ of the phase, which is
//! b₀ + a₀·s₀ + Σₖ aₖ·Y·s₍ᵣ₋ₖ₎: r ordinary key switches in the small ring. Going up reads the
//! ciphertext in Y and switches from s(Y). Either way the key lives on its target's own chain, so
//! the target's security check covers it.

use zeroize::Zeroizing;

use super::digits::Digits;
use super::{Ciphertext, SecretKey, SwitchingKey};
use crate::envelope::{Reader, Writer};
use crate::ring::{Basis, Poly, Term, switch_modulus};
use crate::{Chain, Error, Result, Sampler};

/// Moves ciphertexts to another ring and secret.
#[derive(Clone, Debug)]
pub struct RingSwitchKey {
    /// One key for each component of the source secret: r going down, else one.
    keys: Vec<SwitchingKey>,
}

impl RingSwitchKey {
    /// A key whose results have the modulus `basis`, or a smaller one, on the chain of `to`.
    pub fn generate(
        from: &SecretKey,
        to: &SecretKey,
        basis: &Basis,
        sampler: &mut Sampler,
    ) -> Result<Self> {
        let (ring, source) = (to.chain().ring(), from.coefficients());
        let components = source.len().div_ceil(ring.degree());
        let keys = (0..components).map(|k| {
            let mut component = Zeroizing::new(vec![0; ring.degree()]);
            let spread = component
                .iter_mut()
                .step_by(ring.degree().div_ceil(source.len()));
            let picked = source
                .iter()
                .skip((components - k) % components)
                .step_by(components);
            spread.zip(picked).for_each(|(to, from)| *to = *from);
            if k > 0 {
                // Times Y, where Y^n = −1.
                component.rotate_right(1);
                component[0] = -component[0];
            }
            let secrets = |basis: &Basis| {
                [
                    Zeroizing::new(Poly::from_small(ring, basis, &component)),
                    to.poly(basis),
                ]
            };
            SwitchingKey::between(to.chain(), [from.id(), to.id()], basis, secrets, sampler)
        });
        Ok(Self {
            keys: keys.collect::<Result<_>>()?,
        })
    }

    /// The ciphertext in the other ring, modulo `to`. Going down, the phase keeps its coefficients
    /// at multiples of r; going up, its coefficients move to multiples of r.
    pub fn switch(&self, ciphertext: &Ciphertext, to: &Basis) -> Result<Ciphertext> {
        let first = &self.keys[0];
        let (ring, [body, mask]) = (
            first.chain().ring(),
            first.accept(ciphertext)?.linear_parts()?,
        );
        first.chain().check_modulus(to)?;
        let words = first.chain().words_covering(to);
        let round = |poly: &Poly| switch_modulus(&[Term::new(poly)], &words, None);
        let (body, masks) = if self.keys.len() == 1 {
            (round(body).embed(ring), vec![round(mask).embed(ring)])
        } else {
            let (body, mask) = (body.to_coefficients(), mask.to_coefficients());
            let masks = (0..self.keys.len()).map(|k| round(&mask.decimate(ring, k).into_poly()));
            (round(&body.decimate(ring, 0).into_poly()), masks.collect())
        };
        let mut raised = Vec::new();
        for (key, mask) in self.keys.iter().zip(&masks) {
            raised.extend(Digits::new(key, mask, &key.words_for(mask)?).raise(&[key]));
        }
        Ok(first.sum(&raised, &body, to, None))
    }

    /// Writes the key inside an envelope.
    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.metadata(&self.keys.len())?;
        self.keys.iter().try_for_each(|key| key.write(writer))
    }

    /// Reads what [`Self::write`] wrote.
    pub fn read(reader: &mut Reader, from: &Chain, to: &Chain) -> Result<Self> {
        let components: usize = reader.metadata()?;
        if components != from.ring().degree().div_ceil(to.ring().degree()) {
            return Err(Error::ForeignParameters);
        }
        let keys = (0..components).map(|_| SwitchingKey::read(reader, to));
        Ok(Self {
            keys: keys.collect::<Result<_>>()?,
        })
    }
}
