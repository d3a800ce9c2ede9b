//! What all three roles derive from a study's public facts: units, polynomials and parameters.
//!
//! With f the declared case fraction and h = f(1 − f), the circuit carries the log-odds as
//! t = (η − logit f)/reach, and chooses every other unit so that no constant costs a level.

use chimera_ckks::{Bits, Chebyshev, Parameters, Security, Spec};
use chimera_tfhe_bridge::Sign;

use super::layout::Layout;
use super::recipe::{Recipe, Step};
use crate::{Error, Request, Result, Reveal};

/// The scan multiplies twice: genotypes by weights, and those sums by each other.
const SCAN_DEPTH: usize = 2;
/// The fit's noise passes through polynomials, so its scale is this much larger than the scan's.
const FIT_EXTRA_BITS: f64 = 2.0;
/// What a sign of 20 bits needs, in the ring that a scan for hits runs in.
const CROSSING_SCALE_BITS: f64 = 37.0;
const CROSSING_LOG_DEGREE: u32 = 14;
/// Past this many digits, a key switch is cheaper in the next larger ring.
const MAX_KEY_DIGITS: usize = 6;
/// ‖y − p‖ is at most this times its value with no covariates.
const RESIDUAL_SLACK: f64 = 1.25;
/// The share of the outcome's variance that the discriminant start allows for.
const MAX_EXPLAINED: f64 = 0.75;
const DISCRIMINANT_DEGREE: usize = 7;
const INVERSE_DEGREE: usize = 7;
/// A hit is decided rightly when |Z| is at least this far from the threshold.
const HIT_MARGIN: f64 = 0.025;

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

/// One attempt at a study.
#[derive(Debug)]
pub struct Plan {
    pub layout: Layout,
    pub recipe: Recipe,
    /// f.
    pub case_fraction: f64,
    pub units: Units,
    /// The middle of the Hessian's eigenvalues, in units of weight.
    pub hessian_centre: f64,
    /// The |Z| that makes a hit, if only hits are revealed.
    pub threshold: Option<f64>,
    parameters: [Parameters; 2],
}

impl Plan {
    /// `case_fraction` becomes public.
    pub fn new(
        layout: Layout,
        case_fraction: f64,
        recipe: Recipe,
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
        // No weight exceeds ¼, and the interval's end must be clear of the eigenvalues.
        let largest = (recipe.largest_eigenvalue * variance).min(0.3);
        let weight = largest * (1.0 - recipe.eigenvalue_ratio) / 2.0;
        let root_people = ((layout.tile * layout.tiles()) as f64).sqrt().max(16.0);
        let gain = root_people.sqrt() / 2.0;
        let units = Units {
            step_residual: variance * recipe.reach / recipe.overshoot,
            residual: variance.sqrt() * gain * RESIDUAL_SLACK,
            weight,
            dosage: gain.recip(),
        };

        // Inputs shrink and sums grow as √n, and the scale makes up for it.
        let scale_bits = 27.0 + root_people.log2();
        let bound = result_bound(root_people, units, threshold);
        let mut spec = Spec::new(SCAN_DEPTH, scale_bits);
        if threshold.is_some() {
            // Squaring u takes one more level, and the way into TFHE the rest.
            let crossing = vec![CROSSING_SCALE_BITS; 1 + Sign::depth(CROSSING_LOG_DEGREE)];
            spec.scale_bits.splice(0..0, crossing);
        }
        let scan_levels = spec.scale_bits.len() - 1;
        let fit_scales = std::iter::repeat_n(scale_bits + FIT_EXTRA_BITS, depth(&recipe));
        spec.scale_bits.extend(fit_scales);
        (spec.headroom_bits, spec.security) = (1.0 + bound.log2(), security);
        let fit = cheapest_ring(spec).map_err(unsupported)?;
        let scan = fit.in_other_ring(scan_levels, None)?;
        Ok(Self {
            layout,
            recipe,
            case_fraction,
            units,
            hessian_centre: largest / weight - 1.0,
            threshold,
            parameters: [fit, scan],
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

    /// h.
    pub fn variance(&self) -> f64 {
        self.case_fraction * (1.0 - self.case_fraction)
    }

    fn probability(&self, t: f64) -> f64 {
        let f = self.case_fraction;
        f / (f + (1.0 - f) * (-t * self.recipe.reach).exp())
    }

    /// t ↦ (f − p)/unit, which added to (y − f)/unit is the residual.
    pub fn sigmoid(&self, degree: usize, unit: f64) -> chimera_ckks::Result<Chebyshev> {
        let shortfall = |t| (self.case_fraction - self.probability(t)) / unit;
        Chebyshev::fit(shortfall, -1.0..=1.0, degree)
    }

    /// t ↦ p(1 − p), in units of weight.
    pub fn weight(&self, degree: usize) -> chimera_ckks::Result<Chebyshev> {
        let weight = |t| self.probability(t) * (1.0 - self.probability(t)) / self.units.weight;
        Chebyshev::fit(weight, -1.0..=1.0, degree)
    }

    /// From the centred Hessian to the matrix that turns a fixed-Hessian step into Newton's.
    pub fn inverse(&self) -> chimera_ckks::Result<Chebyshev> {
        let inverse = |x| self.variance() / self.units.weight / (x + self.hessian_centre);
        Chebyshev::fit(inverse, -1.0..=1.0, INVERSE_DEGREE)
    }

    /// From the centred Hessian to its inverse square root.
    pub fn inverse_root(&self) -> chimera_ckks::Result<Chebyshev> {
        let root = |x: f64| (x + self.hessian_centre).sqrt().recip();
        Chebyshev::fit(root, -1.0..=1.0, self.recipe.root_degree)
    }

    /// From the first step's squared length to 1/(1 − R²), which stretches it to the discriminant.
    pub fn stretch(&self) -> chimera_ckks::Result<Chebyshev> {
        let explained = self.variance() * self.recipe.reach.powi(2) / self.layout.people as f64;
        let stretch = |square| 1.0 / (1.0 - explained * square);
        let interval = 0.0..=MAX_EXPLAINED / explained;
        Chebyshev::fit(stretch, interval, DISCRIMINANT_DEGREE)
    }

    /// T² in the units of the scan, where a hit has u² > T²·v.
    pub fn squared_threshold(&self, threshold: f64) -> f64 {
        squared_threshold(self.units, threshold)
    }

    /// The sign of u² − T²·v, if only hits are revealed.
    pub fn sign(&self) -> Result<Option<Sign>> {
        let Some(threshold) = self.threshold else {
            return Ok(None);
        };
        let parameters = self.parameters(Ring::Scan);
        let bound = parameters.capacity(0) / 2.0;
        let least_v = (self.hessian_centre - 1.0) / self.units.dosage.powi(2);
        let squares_apart = HIT_MARGIN * (2.0 * threshold - HIT_MARGIN).max(HIT_MARGIN);
        let gap = squares_apart * self.squared_threshold(1.0) * least_v;
        let bits = (bound / gap)
            .log2()
            .ceil()
            .clamp(16.0, Sign::MAX_PRECISION.0.into());
        Ok(Some(Sign::new(parameters, bound, Bits(bits as i32))?))
    }
}

fn squared_threshold(units: Units, threshold: f64) -> f64 {
    units.weight * (threshold / units.residual).powi(2)
}

/// The largest size that a result can have.
fn result_bound(root_people: f64, units: Units, threshold: Option<f64>) -> f64 {
    let (u, v) = (root_people, 0.25 / units.weight / units.dosage.powi(2));
    match threshold {
        None => u.max(v),
        Some(threshold) => (u * u).max(squared_threshold(units, threshold) * v),
    }
}

/// The levels that the fit takes before the scan.
fn depth(recipe: &Recipe) -> usize {
    let polynomial = |degree: usize| degree.ilog2() as usize + 1;
    // A step multiplies by Xᵀ and by X. A Hessian multiplies by W and by Xᵀ.
    let step = |step: &Step| match *step {
        Step::FixedHessian(degree) => polynomial(degree) + 2,
        Step::Newton(degree) => polynomial(degree) + 2 + polynomial(INVERSE_DEGREE) + 2,
    };
    let stretch = usize::from(recipe.discriminant_start) * (polynomial(DISCRIMINANT_DEGREE) + 2);
    let last = polynomial(recipe.final_degree) + 2 + polynomial(recipe.root_degree) + 1;
    2 + stretch + recipe.steps.iter().map(step).sum::<usize>() + last
}

fn cheapest_ring(spec: Spec) -> chimera_ckks::Result<Parameters> {
    let smallest = spec.build()?;
    let chain = smallest.chain();
    if chain.key_shape(&chain.top())?.digits() <= MAX_KEY_DIGITS {
        return Ok(smallest);
    }
    let larger = spec.with_log_degree(smallest.ring().log_degree() + 1);
    Ok(larger.build().unwrap_or(smallest))
}

fn unsupported(error: impl ToString) -> Error {
    Error::Unsupported(error.to_string())
}
