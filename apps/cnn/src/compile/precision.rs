//! The precision of the outputs, and the noise that each layer may have for it.
//!
//! Decryption measures a result's noise in its imaginary parts, and refuses to release it to a
//! tolerance that could not flood that. So the last layers may have to be quieter than their fits
//! ask. A Fourier series has a real result, which hides the layers before it from that measure.

use chimera_he::Bits;

use super::{Reveal, affine_maps};
use crate::fitted::{Fit, Fitted, Method};
use crate::network::{Operation, Term};

/// The logits' tolerance is this many bits below their size. Release adds noise of a twelfth of it.
const LOGIT_BITS: i32 = 7;
/// The least tolerance that decryption grants, in deviations of the noise.
const TOLERANCE_OVER_NOISE: f64 = 171.0;
/// Gains compound over many layers, but a network that deep has refreshes, whose results are real.
const LEAST_NOISE: f64 = 1.0 / (1 << 22) as f64;
const SLOPE_SAMPLES: usize = 64;

pub(super) struct Precision {
    pub logits: Bits,
    pub check: Bits,
    /// For each layer, as in [`Fit::noise`].
    pub noise: Vec<[f64; 2]>,
}

impl Precision {
    pub fn new(fitted: &Fitted, reveal: Reveal) -> Self {
        let (layers, fits) = (&fitted.network.layers, &fitted.fits);
        let last = layers.len() - 1;
        let logits = Bits(LOGIT_BITS - size(&fits[last]).log2().round() as i32);
        let check = Bits(if reveal == Reveal::Label { 2 } else { 4 });

        // Where w·Σxⁿ and each x are at most 1, noise of σ gives it at most nσ·min(√w, ⁿ√w).
        let for_check = |fit: &Fit| {
            let (weight, power) = (fit.check_weight, f64::from(fit.check_power()));
            releasable(check) / (power * weight.sqrt().min(weight.powf(power.recip())))
        };
        let mut allowed: Vec<f64> = fits.iter().map(for_check).collect();
        allowed[last] = releasable(logits);
        let mut noise: Vec<_> = fits.iter().map(|fit| fit.noise).collect();
        for (id, layer) in layers.iter().enumerate().rev() {
            let slope = match (&layer.operation, &fits[id].method) {
                (Operation::Product(..), _) => 2f64.sqrt(),
                (_, Some(method)) => slope(method),
                _ => 1.0,
            };
            let limits = [allowed[id] / slope, allowed[id]];
            noise[id] = [0, 1].map(|i| noise[id][i].min(limits[i].max(LEAST_NOISE)));
            for term in affine_maps(layer).into_iter().flat_map(|map| &map.terms) {
                let limit = limits[0] / gain(term, layer.shape.values());
                allowed[term.source] = allowed[term.source].min(limit);
            }
        }
        Self {
            logits,
            check,
            noise,
        }
    }
}

/// The most noise that a result may have, to be decrypted to this precision.
pub(super) fn releasable(Bits(bits): Bits) -> f64 {
    f64::from(-bits).exp2() / TOLERANCE_OVER_NOISE
}

/// The largest size of a layer's stored results.
pub(super) fn size(fit: &Fit) -> f64 {
    fit.size().max(f32::MIN_POSITIVE.into())
}

/// The root of the mean square of what independent noise grows by. It is rounded up to a power of
/// two, since the plan shows it.
fn gain(term: &Term, values: usize) -> f64 {
    let squares = term.taps.iter().map(|tap| {
        let squares = tap.weights.iter().map(|&w| f64::from(w).powi(2));
        squares.sum::<f64>() * tap.pairs.len() as f64
    });
    let mean = squares.sum::<f64>() / values as f64;
    (mean.log2() / 2.0).ceil().exp2()
}

/// The same for imaginary noise in an activation's argument.
fn slope(method: &Method) -> f64 {
    match method {
        Method::Fourier(_) => 0.0,
        Method::Polynomial(polynomial) => {
            let step = 2.0 / SLOPE_SAMPLES as f64;
            let at = |i: usize| polynomial.at(i as f64 * step - 1.0);
            let squares = (0..SLOPE_SAMPLES).map(|i| ((at(i + 1) - at(i)) / step).powi(2));
            (squares.sum::<f64>() / SLOPE_SAMPLES as f64).sqrt()
        }
        Method::Composite { .. } => 1.0,
        Method::Tfhe { bound, unit, .. } => bound / unit,
    }
}
