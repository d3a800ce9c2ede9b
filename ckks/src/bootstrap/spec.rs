//! What a bootstrap is for, and parameters that suit it.

use super::design::Design;
use super::fitted::Fitted;
use super::{Bootstrap, Series};
use crate::parameters::WORD_SNAP_BITS;
use crate::spec::keep_apart;
use crate::{Bits, Error, Result, Spec};

/// No smaller ring can hold a sparse secret's key.
const LEAST_LOG_DEGREE: u32 = 15;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Function {
    Refresh { bound: f64 },
    Lookup(Vec<Series>),
    Parity,
}

/// What to build a [`Bootstrap`] for. It chooses its own polynomials, scales and modulus.
#[derive(Clone, Debug, PartialEq)]
pub struct BootstrapSpec {
    pub(super) function: Function,
    pub(super) precision: Bits,
    pub(super) real: bool,
    pub(super) side_by_side: bool,
    pub(super) slots: Option<usize>,
    pub(super) output_level: Option<usize>,
}

impl BootstrapSpec {
    /// The bits below its bound that one pass can keep. More would need a base above one word.
    pub const ONE_PASS_BITS: i32 = 21;

    /// Gives back the same complex values, to within 2^-`precision` in each part. Every part must
    /// be at most `bound` in size: the error grows with the cube of a larger one.
    ///
    /// Up to 21 bits below the bound take one pass. Up to 40 take two, the second of which
    /// refreshes the error of the first (Bae, Cheon, Cho, Kim and Kim).
    pub fn refresh(bound: f64, precision: Bits) -> Self {
        Self {
            function: Function::Refresh { bound },
            precision,
            real: false,
            side_by_side: false,
            slots: None,
            output_level: None,
        }
    }

    /// Applies each of some series of one period to every real slot, to within 2^-`precision`.
    /// A table's precision is at least 4 bits, so its result rounds to the right entry. That allows
    /// for the noise of one encryption or product in the input; [`Series::table`] bounds any more.
    pub fn lookup(functions: &[Series], precision: Bits) -> Self {
        let exact = functions.iter().any(|series| series.is_table);
        Self {
            function: Function::Lookup(functions.to_vec()),
            real: true,
            ..Self::refresh(
                1.0,
                if exact {
                    precision.max(Bits(4))
                } else {
                    precision
                },
            )
        }
    }

    /// Each real slot, an integer from −2 to 2, modulo 2. That is cheaper than a table and cleans
    /// better: an input that is δ from its integer moves the result by 19·δ⁴. The precision is
    /// at least 8 bits.
    pub fn parity(precision: Bits) -> Self {
        Self {
            function: Function::Parity,
            real: true,
            ..Self::refresh(1.0, precision.max(Bits(8)))
        }
    }

    /// Keeps real parts alone. That is faster, and in a batch two inputs share most of the work.
    pub fn real(self) -> Self {
        Self {
            real: true,
            side_by_side: false,
            ..self
        }
    }

    /// Treats the real and the imaginary part of each slot as two values.
    pub fn complex(self) -> Self {
        Self {
            real: false,
            ..self
        }
    }

    /// Keeps only the first `slots`, rounded up to a power of two, and repeats them through the
    /// result. That needs fewer keys and less time. The other slots must still be within the bound.
    pub fn with_slots(self, slots: usize) -> Self {
        Self {
            slots: Some(slots),
            ..self
        }
    }

    /// Keeps both parts of the first `values`/2 slots, and gives them as reals: the real parts,
    /// then the imaginary. This is the form of an [`crate::Ascent`]. `values` is rounded up to a
    /// power of two, and must fit in the slots.
    pub fn side_by_side(self, values: usize) -> Self {
        Self {
            side_by_side: true,
            ..self.complex().with_slots(values.div_ceil(2))
        }
    }

    /// Ends at `level` and not at the top. The whole bootstrap then runs that much lower, and faster.
    pub fn with_output_level(self, level: usize) -> Self {
        Self {
            output_level: Some(level),
            ..self
        }
    }
}

impl Spec {
    /// Makes room for some bootstraps, which can then share one set of keys.
    ///
    /// This puts [`Bootstrap::INPUT_LEVEL`] levels under the present ones, so that all of those
    /// can be used between two bootstraps. It raises the scale of each output level and the
    /// headroom where the precision or the range needs it. By default the ring is chosen as by
    /// [`Self::fastest`].
    pub fn for_bootstraps(&self, bootstraps: &[&BootstrapSpec]) -> Result<Self> {
        let with_margin = |log_degree, margin_bits| {
            let spec = self.in_ring_for(log_degree, bootstraps, margin_bits)?;
            let parameters = spec.build()?;
            for bootstrap in bootstraps {
                Fitted::new(&parameters, bootstrap)?;
            }
            Ok((spec, parameters))
        };
        // Where primes are sparse, a scale can fall up to a bit short of its target.
        let attempt = |log_degree| match with_margin(log_degree, 0.1) {
            Err(Error::UnsuitedToBootstrap { .. }) => with_margin(log_degree, 1.1),
            other => other,
        };
        Ok(self.in_fastest_ring(LEAST_LOG_DEGREE, attempt)?.0)
    }

    fn in_ring_for(
        &self,
        log_degree: u32,
        bootstraps: &[&BootstrapSpec],
        margin_bits: f64,
    ) -> Result<Self> {
        self.check()?;
        let lowest = self.scale_bits[0];
        let mut spec = self.clone().with_log_degree(log_degree);
        let scales = &mut spec.scale_bits;
        scales.splice(0..0, [lowest; Bootstrap::INPUT_LEVEL]);
        let top = scales.len() - 1;
        let designs = bootstraps.iter().map(|bootstrap| {
            let output = bootstrap.output_level.unwrap_or(top);
            crate::evaluator::require_levels(output, top)?;
            Ok((Design::new(bootstrap, log_degree)?, output))
        });
        let designs = designs.collect::<Result<Vec<_>>>()?;
        for (design, output) in &designs {
            for scale in &mut scales[..=Bootstrap::INPUT_LEVEL] {
                *scale = scale.max(design.lowest_scale_bits() + margin_bits);
            }
            scales[*output] = scales[*output].max(design.output_scale_bits() + margin_bits);
        }
        keep_apart(scales[0], &mut scales[1..]);
        for (design, _) in &designs {
            let least = (design.base_bits() - scales[0]).max(design.headroom_bits());
            spec.headroom_bits = spec.headroom_bits.max(least);
        }
        // The modulus of a level, less the headroom.
        let bits = |scales: &[f64]| scales[1..].iter().sum::<f64>() + scales[scales.len() - 1];
        for (design, output) in &designs {
            let extended = [&scales[..=*output], &design.scale_bits(scales[*output])].concat();
            let reserve = bits(&extended) - bits(scales) + margin_bits + WORD_SNAP_BITS / 2.0;
            spec.reserve_bits = spec.reserve_bits.max(reserve);
        }
        Ok(spec)
    }
}
