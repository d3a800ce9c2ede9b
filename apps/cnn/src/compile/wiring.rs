//! Writes the circuit, layer by layer.

use std::collections::BTreeMap;

use chimera_he::{Assumption, Bits, Circuit, Inputs, Real, Route, Stencil};

use super::interface::{CHECK, Feed, Interface, LABEL, LOGITS};
use super::layout::{Layout, TILE};
use super::patches::Patches;
use super::precision::{Precision, releasable, size};
use super::private::PrivateWeights;
use super::{CompileOptions, Reveal, placement, refusal};
use crate::Result;
use crate::fitted::{Fitted, Method};
use crate::network::{Activation, Affine, LayerId, Operation, Term};

/// An image may be this many times larger than the calibration's, to be flagged and not refused.
const IMAGE_ROOM: f64 = 16.0;
/// Logits are clamped to their range, so that is this many times the calibration's.
const LOGIT_ROOM: f64 = 2.0;
/// The check is clamped to this size. One that wraps around is unlikely to land between 0 and 1.
const CHECK_ROOM: f64 = 256.0;
/// The systematic error that goes with a deviation of noise. It is a bound on the worst case, of
/// which a bootstrap uses a small part.
const ERROR_OVER_NOISE: f64 = 64.0;

pub(super) struct Wired {
    pub circuit: Circuit,
    pub interface: Interface,
    pub weights: Option<Inputs>,
    /// The name of each part of the circuit, and its last step.
    pub ends: Vec<(String, usize)>,
}

struct Wiring<'a> {
    fitted: &'a Fitted,
    layouts: Vec<Layout>,
    precision: Precision,
    /// The largest size of a value of the image.
    limit: f64,
    circuit: Circuit,
    private: Option<PrivateWeights>,
    feeds: Vec<Feed>,
    /// Of the layers so far, but for the image.
    results: BTreeMap<LayerId, Real>,
}

pub(super) fn wire(fitted: &Fitted, options: &CompileOptions) -> Result<Wired> {
    let (layers, circuit) = (&fitted.network.layers, Circuit::new());
    let mut wiring = Wiring {
        fitted,
        layouts: placement::place(fitted),
        precision: Precision::new(fitted, options.reveal),
        limit: (IMAGE_ROOM * size(&fitted.fits[0])).log2().ceil().exp2(),
        private: (options.encrypt_weights).then(|| PrivateWeights::new(&circuit)),
        circuit,
        feeds: Vec::new(),
        results: BTreeMap::new(),
    };
    let mut ends = vec![(layers[0].name.clone(), 0)];
    for (id, layer) in layers.iter().enumerate().skip(1) {
        let result = wiring.layer(id).map_err(|cause| refusal(layer, cause))?;
        ends.push((layer.name.clone(), result.id()));
        wiring.results.insert(id, result);
    }

    let (circuit, precision, last) = (&wiring.circuit, &wiring.precision, layers.len() - 1);
    let (logits, classes) = (&wiring.results[&last], layers[last].shape.values());
    match options.reveal {
        Reveal::Logits => circuit.output(LOGITS, logits, precision.logits),
        Reveal::Label => {
            let resolution = Bits(precision.logits.0 + 1);
            let label = logits.slice(0..classes).argmax(resolution).via(Route::Tfhe);
            ends.push(("argmax".into(), label.to_real().id()));
            circuit.output_int(LABEL, label);
        }
    }
    circuit.output(CHECK, wiring.check(), precision.check);
    ends.push((CHECK.into(), usize::MAX));
    Ok(Wired {
        interface: Interface {
            shape: layers[0].shape,
            limit: wiring.limit,
            feeds: wiring.feeds,
            reveal: options.reveal,
            classes,
            softmax: fitted.network.softmax,
        },
        weights: wiring.private.map(|private| private.inputs),
        circuit: wiring.circuit,
        ends,
    })
}

/// A vector, or why its layer cannot be written.
type Written = std::result::Result<Real, String>;

impl Wiring<'_> {
    fn layer(&mut self, id: LayerId) -> Written {
        let (fit, [before, after]) = (&self.fitted.fits[id], self.precision.noise[id]);
        let operation = &self.fitted.network.layers[id].operation;
        let mut mapped = |map, size: f64| {
            let x = self.affine(id, map)?;
            Written::Ok(assumed(&x, [-size, size], before, None))
        };
        let (result, error) = match (operation, &fit.method) {
            (Operation::Output(map), _) => return mapped(map, LOGIT_ROOM * size(fit)),
            (Operation::Product(left, right), _) => {
                (mapped(left, 1.0)? * mapped(right, 1.0)?, None)
            }
            (Operation::Activation(_, map), Some(method)) => activated(&mapped(map, 1.0)?, method),
            _ => return Err("it is neither a product, the logits nor a fitted activation".into()),
        };
        let idle = idle_value(fit.method.as_ref());
        let range = [fit.range[0].min(idle), fit.range[1].max(idle)];
        Ok(assumed(&result, range, after, error))
    }

    fn affine(&mut self, id: LayerId, map: &Affine) -> Written {
        let (rows, bias) = (self.layouts[id].len, self.layouts[id].spread(&map.bias));
        let mut sum = match &mut self.private {
            Some(private) => private.vector(&bias),
            None => self.circuit.public_real(&bias),
        };
        for term in &map.terms {
            let (x, stencils) = self.operand(id, term)?;
            sum = match &mut self.private {
                Some(private) => private.product(&x, rows, &stencils)?,
                None => x.stencils(rows, stencils),
            } + sum;
        }
        Ok(sum)
    }

    /// The vector that a term reads, and its matrix.
    fn operand(
        &mut self,
        id: LayerId,
        term: &Term,
    ) -> std::result::Result<(Real, Vec<Stencil>), String> {
        let (from, to) = (&self.layouts[term.source], &self.layouts[id]);
        if let Some(x) = self.results.get(&term.source) {
            let stencils = term.taps.iter().map(|tap| to.stencil(from, tap));
            return Ok((x.clone(), stencils.collect()));
        }
        // Private weights rotate the whole vector, which must then fit in one ciphertext.
        let room = if self.private.is_some() { 1 } else { 2 } * TILE;
        let name = format!("image {}", self.feeds.len());
        let patches = Patches::new(name, term, from.channels.len(), to, room)?;
        let (feed, limit) = (patches.feed, self.limit * patches.overlap as f64);
        let x = self.circuit.real(&feed.name, feed.len, -limit..=limit);
        self.feeds.push(feed);
        Ok((x, vec![patches.stencil]))
    }

    /// Σ weight·xⁿ over the layers' values. Layers of one length share the sum of their slots.
    fn check(&self) -> Real {
        let (mut by_length, mut holes) = (BTreeMap::<usize, Real>::new(), 0.0);
        for (&id, x) in &self.results {
            let (fit, layout) = (&self.fitted.fits[id], &self.layouts[id]);
            if fit.check_weight > 0.0 {
                let squarings = 0..fit.check_power().ilog2();
                let term = squarings.fold(x.clone(), |x, _| x.square()) * fit.check_weight;
                let sum = by_length.remove(&layout.len).map(|sum| sum + &term);
                by_length.insert(layout.len, sum.unwrap_or(term));
                let idle = idle_value(fit.method.as_ref()).powi(fit.check_power() as i32);
                holes += fit.check_weight * idle * layout.holes() as f64;
            }
        }
        let sums = by_length.values().map(Real::sum);
        match sums.reduce(|total, sum| total + sum) {
            Some(total) => {
                let range = [-CHECK_ROOM, CHECK_ROOM];
                assumed(
                    &(total - holes),
                    range,
                    releasable(self.precision.check),
                    None,
                )
            }
            None => self.circuit.public_real(&[0.0]),
        }
    }
}

fn assumed(x: &Real, [low, high]: [f64; 2], deviation: f64, error: Option<f64>) -> Real {
    x.assume(Assumption {
        range: low..=high,
        error: error.unwrap_or(ERROR_OVER_NOISE * deviation),
        deviation,
    })
}

/// The activation of t, and the error to which the planner is to approximate it, if it does.
fn activated(t: &Real, method: &Method) -> (Real, Option<f64>) {
    match *method {
        Method::Fourier(ref series) => (t.fourier(series), None),
        Method::Polynomial(ref polynomial) => (t.polynomial(polynomial), None),
        Method::Composite { error } => (t.relu().via(Route::Polynomial), Some(error)),
        Method::Tfhe {
            activation,
            bound,
            unit,
            error,
        } => {
            let result = match activation {
                Activation::Relu => t.relu().via(Route::Tfhe) * (bound / unit),
                _ => (t.map(move |t| activation.at(bound * t) / unit)).via(Route::Tfhe),
            };
            (result, Some(error))
        }
    }
}

/// What a hole holds after the activation. Before it, a hole holds 0.
fn idle_value(method: Option<&Method>) -> f64 {
    match method {
        Some(Method::Fourier(series)) => series.at(0.0),
        Some(Method::Polynomial(polynomial)) => polynomial.at(0.0),
        Some(Method::Tfhe {
            activation, unit, ..
        }) => activation.at(0.0) / unit,
        Some(Method::Composite { .. }) | None => 0.0,
    }
}
