//! An approximation in parts, for a planner that stores them and may bootstrap between them.

use serde::{Deserialize, Serialize};

use super::Approximation;
use super::circuit::{Affine, Circuit};
use super::sensitivity::Profile;
use crate::evaluator::require_levels;
use crate::{Chebyshev, Engine, Evaluator, Result, Value};

/// One part of an [`Approximation`]. Every part but the last gives values within about ±1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    circuit: Circuit,
    depth: usize,
    multiplications: usize,
}

impl Stage {
    fn new(circuit: Circuit) -> Result<Self> {
        let profile = Profile::of(&circuit, &[])?;
        Ok(Self {
            circuit,
            depth: profile.depth(),
            multiplications: profile.multiplications,
        })
    }

    /// The levels that [`Self::evaluate`] takes.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The key switches that [`Self::evaluate`] takes.
    pub fn multiplications(&self) -> usize {
        self.multiplications
    }

    /// The stage of every slot. The caller answers for the range and the noise.
    pub fn evaluate<E: Engine>(&self, evaluator: &Evaluator<E>, x: &Value<E>) -> Result<Value<E>> {
        require_levels(self.depth, x.level())?;
        self.circuit.evaluate(evaluator, &evaluator.rescale(x)?)
    }
}

impl Approximation {
    /// One polynomial after another, each on [−1, 1], taken to be exact.
    pub fn chain(polynomials: Vec<Chebyshev>) -> Result<Self> {
        let request = super::Request::new(-1.0..=1.0, crate::Bits(0))?;
        let circuit = Circuit::Chain(Affine::onto_unit(-1.0, 1.0), polynomials);
        Self::choose(
            &request,
            [super::Candidate {
                circuit,
                error: 0.0,
            }],
        )
    }

    /// The parts to evaluate in turn. If [`Self::is_gated`], the input then multiplies the result.
    pub fn stages(&self) -> Result<Vec<Stage>> {
        let (Circuit::Chain(first, polynomials) | Circuit::Gated(first, polynomials)) =
            &self.circuit
        else {
            return Ok(vec![Stage::new(self.circuit.clone())?]);
        };
        let maps = std::iter::once(*first).chain(std::iter::repeat(Affine::onto_unit(-1.0, 1.0)));
        (maps.zip(polynomials))
            .map(|(map, polynomial)| Stage::new(Circuit::Chain(map, vec![polynomial.clone()])))
            .collect()
    }

    /// Whether the last level is a product with the input, which [`Self::stages`] leaves out.
    pub fn is_gated(&self) -> bool {
        matches!(self.circuit, Circuit::Gated(..))
    }

    /// For each depth from the input's on, how many times larger the noise of its roundings is in
    /// the result, at the worst input.
    pub fn noise_gains(&self) -> Vec<f64> {
        self.profile.gains.iter().map(|gain| gain.sqrt()).collect()
    }
}
