//! A design set on real parameters, which must have enough of everything.

use chimera_torus::ring::Basis;
use chimera_torus::rlwe::RaiseKey;

use super::BootstrapSpec;
use super::design::Design;
use crate::evaluator::require_levels;
use crate::{Error, Parameters, Result};

/// An inner scale may be this much short, as each source has a small share of the error.
const INNER_SLACK_BITS: f64 = 1.0;

pub(super) struct Fitted {
    pub design: Design,
    pub ladder: Parameters,
    pub output_level: usize,
    pub base: Basis,
}

impl Fitted {
    pub fn new(parameters: &Parameters, spec: &BootstrapSpec) -> Result<Self> {
        let chain = parameters.chain();
        RaiseKey::check(chain)?;
        let design = Design::new(spec, parameters.ring().log_degree())?;
        let (input, output) = (
            design.input_level(),
            spec.output_level.unwrap_or(parameters.levels()),
        );
        parameters.check_level(output.max(input))?;
        if design.shrink.is_some() {
            require_levels(input, output)?;
        }

        let scale = |level: usize| parameters.scale(level).log2();
        let scale_bits = design.scale_bits(scale(output));
        let added =
            scale_bits.iter().sum::<f64>() + scale_bits[scale_bits.len() - 1] - scale(output);
        let lowest = (0..=input).map(scale).fold(f64::INFINITY, f64::min);
        let word = chain.top()[0].bits();
        let base = parameters.modulus(0).bits().min(word + INNER_SLACK_BITS);
        let needs = [
            (
                "modulus, counting the reserve",
                parameters.modulus(output).bits() + added,
                chain.top().bits(),
            ),
            (
                "scale at its output level",
                design.output_scale_bits(),
                scale(output),
            ),
            (
                "scale at the lowest levels",
                design.input_scale_bits() - INNER_SLACK_BITS,
                lowest,
            ),
            (
                "modulus at level 0",
                design.base_bits() - INNER_SLACK_BITS,
                base,
            ),
            (
                "headroom",
                design.headroom_bits() - 0.5,
                parameters.capacity(0).log2(),
            ),
        ];
        if let Some((what, needed, available)) = needs.into_iter().find(|need| need.1 > need.2) {
            return Err(Error::UnsuitedToBootstrap {
                what,
                needed,
                available,
            });
        }
        Ok(Self {
            ladder: parameters.extended(output, &scale_bits)?,
            base: chain.modulus(design.base_bits().min(word))?,
            output_level: output,
            design,
        })
    }
}
