//! The largest modulus that each ring degree allows.
//!
//! The bounds are for uniform ternary secrets and errors of deviation 3.2, from Bossuat et al.,
//! "Security Guidelines for Implementing Homomorphic Encryption".

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Bits of classical security.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Security {
    /// 128 bits.
    #[default]
    Bits128,
    /// 192 bits.
    Bits192,
    /// 256 bits.
    Bits256,
}

impl Security {
    /// The level with this many bits.
    pub fn from_bits(bits: u32) -> Result<Self> {
        let levels = [Self::Bits128, Self::Bits192, Self::Bits256];
        (levels.into_iter().find(|level| level.bits() == bits))
            .ok_or(Error::UnsupportedSecurity { bits })
    }

    /// The level as a number.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bits128 => 128,
            Self::Bits192 => 192,
            Self::Bits256 => 256,
        }
    }

    /// The most bits of modulus, special primes included, under a key of degree 2^`log_degree`.
    pub fn max_modulus_bits(self, log_degree: u32) -> u32 {
        let from_degree_1024 = match self {
            Self::Bits128 => [26, 53, 106, 214, 430, 868, 1747, 3523],
            Self::Bits192 => [0, 36, 73, 147, 297, 597, 1199, 2411],
            Self::Bits256 => [0, 27, 56, 114, 230, 462, 929, 1866],
        };
        let column = log_degree.checked_sub(10).map(|column| column as usize);
        column
            .and_then(|i| from_degree_1024.get(i).copied())
            .unwrap_or(0)
    }

    /// Refuses a modulus that is too large for the degree.
    pub fn check(self, log_degree: u32, bits: f64) -> Result<()> {
        let (limit, security) = (self.max_modulus_bits(log_degree), self.bits());
        if bits <= f64::from(limit) {
            Ok(())
        } else {
            Err(Error::Insecure {
                bits,
                limit,
                log_degree,
                security,
            })
        }
    }

    /// The same for an ephemeral secret of weight 32, whose bounds are known for 128 bits alone.
    pub(crate) fn check_sparse(self, log_degree: u32, bits: f64) -> Result<()> {
        let limit = match (self, log_degree) {
            (Self::Bits128, 13) => 37,
            (Self::Bits128, 14) => 77,
            (Self::Bits128, 15) => 160,
            (Self::Bits128, 16..) => 340,
            _ => 0,
        };
        (bits <= f64::from(limit))
            .then_some(())
            .ok_or(Error::InsecureSparseSecret {
                bits,
                limit,
                log_degree,
                security: self.bits(),
            })
    }
}
