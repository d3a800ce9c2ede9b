//! What all three roles derive from a study's public facts: units and parameters.
//!
//! With f the declared case fraction and h = f(1 − f), the circuit carries the log-odds as
//! t = (η − logit f)/reach, and chooses every other unit so that no constant costs a level.

use chimera_ckks::{Bits, Bootstrap, BootstrapSpec, Chebyshev, Parameters, Security, Spec};
use chimera_tfhe_bridge::Sign;

use super::layout::Layout;
use super::recipe::{Method, Recipe};
use super::{polynomials, server};
use crate::{Error, Request, Result, Reveal};

/// The scan multiplies twice: genotypes by weights, and those sums by each other.
const SCAN_DEPTH: usize = 2;
const SPACIOUS_LEVELS: usize = 60;
/// The fit's noise passes through polynomials, so its scale is this much larger than the scan's.
const FIT_EXTRA_BITS: f64 = 2.0;
/// A fit with a long reach has weights of very different sizes, and needs this much more scale.
const REACH_EXTRA_BITS: f64 = 4.0;
/// What a sign of 20 bits needs, in the ring that a scan for hits runs in.
const CROSSING_SCALE_BITS: f64 = 37.0;
const CROSSING_LOG_DEGREE: u32 = 14;
/// ‖y − p‖ is at most this times its value with no covariates.
const RESIDUAL_SLACK: f64 = 1.25;
/// A variant's mean weight, as a share of h, below which the circuit's errors rival it.
const LEAST_WEIGHT: f64 = 0.002;
/// The error in a variance is at most this share of the least one.
pub const VARIANCE_ERROR: f64 = 0.01;

/// The two rings. Bulk data stays in the small one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ring {
    /// Deep, for the covariate model.
    Fit,
    /// Shallow, for the genotypes.
    Scan,
}

/// What one encrypted unit stands for.
#[derive(Debug, Clone, Copy)]
pub struct Units {
    /// Of y − p in a step, so that Xᵀ(y − p) is the fixed-Hessian change in t.
    pub step_residual: f64,
    /// Of y − p in the scan.
    pub residual: f64,
    /// Of p(1 − p), so that the Hessian's eigenvalues span an interval of width 2.
    pub weight: f64,
    /// Of a variant's dosages, once they have norm 1.
    pub dosage: f64,
}

impl Units {
    /// Of v, for dosages of norm 1.
    pub fn variance(self) -> f64 {
        self.weight * self.dosage * self.dosage
    }

    /// T² in the units of the scan, where a hit has u² > T²·v.
    pub fn squared(self, threshold: f64) -> f64 {
        self.weight * (threshold / self.residual).powi(2)
    }
}

/// One attempt at a study.
#[derive(Debug)]
pub struct Plan {
    pub layout: Layout,
    pub recipe: Recipe,
    /// f.
    pub case_fraction: f64,
    /// h.
    pub variance: f64,
    pub units: Units,
    pub inverse_root: Chebyshev,
    /// Refreshes the coefficients of an iterated fit.
    pub bootstrap: Option<Bootstrap>,
    /// The |Z| that makes a hit, if only hits are revealed.
    pub threshold: Option<f64>,
    parameters: [Parameters; 2],
}

impl Plan {
    /// `case_fraction` becomes public.
    pub fn new(
        layout: Layout,
        case_fraction: f64,
        method: Method,
        request: &Request,
    ) -> Result<Self> {
        let security = Security::from_bits(request.security_bits).map_err(unsupported)?;
        let threshold = match request.reveal {
            Reveal::Stats => None,
            Reveal::Hits { z_threshold } if security == Security::Bits128 => Some(z_threshold),
            Reveal::Hits { .. } => {
                let message = "--reveal hits needs --security 128, the level of its TFHE keys";
                return Err(Error::Unsupported(message.into()));
            }
        };
        let variance = case_fraction * (1.0 - case_fraction);
        let recipe = Recipe::new(method, variance);
        let root_people = ((layout.tile * layout.tiles()) as f64).sqrt().max(16.0);
        let gain = root_people.sqrt() / 2.0;
        let units = Units {
            step_residual: recipe.step_weight * recipe.reach,
            residual: variance.sqrt() * gain * RESIDUAL_SLACK,
            weight: (recipe.eigenvalues[1] - recipe.eigenvalues[0]) / 2.0,
            dosage: gain.recip(),
        };
        // A dry run on more levels than any fit takes counts those that this one does.
        let spacious = Spec::new(SPACIOUS_LEVELS, 24.0).build()?;
        let draft = Self {
            layout,
            recipe,
            case_fraction,
            variance,
            units,
            inverse_root: polynomials::inverse_root(&recipe)?,
            bootstrap: None,
            threshold,
            parameters: [spacious.clone(), spacious],
        };
        let depth = server::fit_depth(&draft)?;

        // Inputs shrink and sums grow as √n, and the scale makes up for it.
        let extra = REACH_EXTRA_BITS * f64::from(method != Method::FixedHessian);
        let scale_bits = 27.0 + root_people.log2() + extra;
        let mut spec = Spec::new(SCAN_DEPTH, scale_bits);
        if threshold.is_some() {
            // Squaring u takes one more level, and the way into TFHE the rest.
            let crossing = vec![CROSSING_SCALE_BITS; 1 + Sign::depth(CROSSING_LOG_DEGREE)];
            spec.scale_bits.splice(0..0, crossing);
        }
        let scan_levels = spec.scale_bits.len() - 1;
        (spec.scale_bits).extend(std::iter::repeat_n(scale_bits + FIT_EXTRA_BITS, depth));
        let bound = result_bound(root_people, units, threshold);
        (spec.headroom_bits, spec.security) = (1.0 + bound.log2(), security);

        let (fit, bootstrap) = if method == Method::Iterated {
            // As t is within ±1 and X is orthonormal, no coefficient exceeds √n.
            let precision =
                Bits((f64::from(BootstrapSpec::ONE_PASS_BITS) - root_people.log2()) as i32);
            let refresh = BootstrapSpec::refresh(root_people, precision);
            let refresh = refresh.real().with_slots(layout.width);
            // The scan's levels are idle during the steps, and take the coefficients down.
            spec.scale_bits.drain(..Bootstrap::INPUT_LEVEL);
            let fit = spec.for_bootstraps(&[&refresh])?.build()?;
            let bootstrap = Bootstrap::new(&fit, &refresh)?;
            (fit, Some(bootstrap))
        } else {
            (spec.fastest().map_err(unsupported)?, None)
        };
        let scan = fit.in_other_ring(scan_levels, None)?;
        Ok(Self {
            bootstrap,
            parameters: [fit, scan],
            ..draft
        })
    }

    pub fn parameters(&self, ring: Ring) -> &Parameters {
        &self.parameters[ring as usize]
    }

    /// The variants in a block.
    pub fn block(&self) -> usize {
        self.parameters(Ring::Scan).slots()
    }

    /// The level at which the fit hands over to the scan.
    pub fn scan_level(&self) -> usize {
        self.parameters(Ring::Scan).levels()
    }

    /// The scan's baby steps.
    pub fn babies(&self) -> usize {
        self.layout.babies(self.block())
    }

    /// The middle of the Hessian's eigenvalues, in units of weight.
    pub fn hessian_centre(&self) -> f64 {
        self.recipe.eigenvalues[1] / self.units.weight - 1.0
    }

    /// The least v that gives a result, in the units of the scan.
    pub fn least_variance(&self) -> f64 {
        LEAST_WEIGHT * self.variance / self.units.variance()
    }

    /// The size of u² − T²·v that the sign in TFHE takes.
    fn excess_bound(&self) -> f64 {
        self.parameters(Ring::Scan).capacity(0) / 2.0
    }

    /// What u² − T²·v must exceed, so that neither an error in v nor the sign's own step can make
    /// a false hit.
    pub fn excess_margin(&self, threshold: f64) -> f64 {
        let step = self.excess_bound() / f64::from(Sign::MAX_PRECISION.0).exp2();
        step + self.units.squared(threshold.max(1.0)) * VARIANCE_ERROR * self.least_variance()
    }

    /// The sign of that excess, if only hits are revealed.
    pub fn sign(&self) -> Result<Option<Sign>> {
        let sign = |_| {
            Sign::new(
                self.parameters(Ring::Scan),
                self.excess_bound(),
                Sign::MAX_PRECISION,
            )
        };
        Ok(self.threshold.map(sign).transpose()?)
    }
}

/// The largest size that a result can have.
fn result_bound(root_people: f64, units: Units, threshold: Option<f64>) -> f64 {
    let (u, v) = (root_people, 0.25 / units.variance());
    match threshold {
        None => u.max(v),
        Some(threshold) => (u * u).max(1.01 * units.squared(threshold) * v),
    }
}

fn unsupported(error: impl ToString) -> Error {
    Error::Unsupported(error.to_string())
}
