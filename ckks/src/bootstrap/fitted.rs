//! A design set on real parameters, which must have enough of everything.

use chimera_torus::ring::Basis;
use chimera_torus::rlwe::RaiseKey;

use super::BootstrapSpec;
use super::design::Design;
use super::transforms::path_down;
use crate::{Error, Parameters, Result};

/// An inner scale may be this much short, as each source has a small share of the error.
const INNER_SLACK_BITS: f64 = 1.0;

pub(super) struct Fitted {
    pub design: Design,
    pub ladder: Parameters,
    pub output_level: usize,
    pub base: Basis,
    pub boost: f64,
    pub path_down: Vec<f64>,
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
        if design.shrink.is_some() && output < input {
            return Err(Error::Invalid(format!(
                "more than 21 bits take two passes, which need an output level of at least {input}"
            )));
        }
        let least = 2.0 * design.signal_scale() * design.gain / parameters.scale(input);
        let boost = least.max(1.0).ceil();
        // A real part is taken by adding the conjugate, which doubles it.
        let doubled = boost * (1.0 + f64::from(design.real));
        let (path_down, diagonals) = path_down(parameters, &design, doubled);

        let scale = |level: usize| parameters.scale(level).log2();
        let scale_bits = design.scale_bits(scale(output));
        let added =
            scale_bits.iter().sum::<f64>() + scale_bits[scale_bits.len() - 1] - scale(output);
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
                design.down_bits() - INNER_SLACK_BITS,
                diagonals.log2(),
            ),
            (
                "scale at its input level",
                design.input_scale_bits(),
                scale(input),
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
            boost,
            path_down,
        })
    }
}
