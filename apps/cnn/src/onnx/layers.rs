//! Nonlinear operators, which add layers to the network.

use std::f32::consts::SQRT_2;
use std::iter::repeat;

use super::Outcome;
use super::array::{array, bounded};
use super::map::Map;
use super::variable::{Variable, natural_shape};
use super::window::{Sweep, Window};
use crate::network::{Activation, Affine, Layer, Operation, Shape};

/// The network so far.
pub struct Layers(Vec<Layer>);

impl Layers {
    /// A network with only its input, and that input.
    pub fn new(name: &str, dims: &[usize]) -> Outcome<(Self, Variable)> {
        let mut layers = Self(Vec::new());
        let image = layers.push(name, natural_shape(dims)?, Operation::Input)?;
        Ok((layers, Variable::natural(image, dims)?))
    }

    fn push(&mut self, name: &str, shape: Shape, operation: Operation) -> Outcome<Map> {
        self.0.push(Layer {
            name: name.to_owned(),
            shape,
            operation,
        });
        Map::of_layer(self.0.len() - 1, shape)
    }

    pub fn activation(&mut self, name: &str, activation: Activation, x: Map) -> Outcome<Map> {
        if !x.is_variable() {
            let values = x
                .affine
                .bias
                .iter()
                .map(|&x| activation.at(x.into()) as f32);
            return Ok(Map::constant(x.shape, values.collect()));
        }
        self.push(name, x.shape, Operation::Activation(activation, x.affine))
    }

    /// The element-wise product. A square, a GELU or a SiLU is recognised by its values, however
    /// the exporter ordered the constant factors.
    pub fn product(&mut self, name: &str, a: &Map, b: &Map) -> Outcome<Map> {
        for (x, other) in [(a, b), (b, a)] {
            if !other.is_variable() {
                return x.scaled(&other.affine.bias);
            }
            if let Some((activation, operand, factor)) = self.gated(x, other) {
                return Ok(self.activation(name, activation, operand)?.times(factor));
            }
        }
        if let Some(ratio) = b.ratio(a) {
            return Ok(self
                .activation(name, Activation::Power(2), a.clone())?
                .times(ratio));
        }
        self.push(
            name,
            a.shape,
            Operation::Product(a.affine.clone(), b.affine.clone()),
        )
    }

    /// Writes x·gate as a factor times one activation, by u·sigmoid(u) = SiLU(u) or
    /// u·(1 + erf u) = √2·GELU(√2·u).
    fn gated(&self, x: &Map, gate: &Map) -> Option<(Activation, Map, f32)> {
        let source = gate.affine.terms.first()?.source;
        let Layer {
            shape,
            operation: Operation::Activation(inner, affine),
            ..
        } = &self.0[source]
        else {
            return None;
        };
        let (activation, offset, stretch) = match inner {
            Activation::Sigmoid => (Activation::Silu, 0.0, 1.0),
            Activation::Erf => (Activation::Gelu, 1.0, SQRT_2),
            _ => return None,
        };
        let u = Map {
            shape: *shape,
            affine: affine.clone(),
        };
        let plain_gate = Map::of_layer(source, *shape).ok()?.shifted(repeat(offset));
        let factor = gate.ratio(&plain_gate)? * x.ratio(&u)? * stretch;
        Some((activation, u.times(stretch), factor))
    }

    /// The ReLU of each of several maps of one shape, from one layer that stacks them on its channels.
    fn relus(&mut self, name: &str, parts: &[Map]) -> Outcome<Vec<Map>> {
        let shape = parts[0].shape;
        let channels = shape.channels;
        let stacked = natural_shape(&[1, parts.len() * channels, shape.height, shape.width])?;
        let mut stack = Map::constant(stacked, vec![0.0; stacked.values()]);
        for (i, part) in parts.iter().enumerate() {
            stack = stack.plus(part.gather(stacked, |place| {
                let (position, channel) = (place / stacked.channels, place % stacked.channels);
                (channel / channels == i).then_some(position * channels + channel % channels)
            })?);
            bounded(&[stack.size()])?;
        }
        let stack = self.activation(name, Activation::Relu, stack)?;
        let part = |i: usize| {
            stack.gather(shape, |place| {
                Some(place / channels * stacked.channels + i * channels + place % channels)
            })
        };
        (0..parts.len()).map(part).collect()
    }

    /// low + ReLU(x − low) − ReLU(x − high), or less if a bound is absent.
    pub fn clip(&mut self, name: &str, x: &Map, low: f32, high: f32) -> Outcome<Map> {
        let above = |bound: f32| x.clone().shifted(repeat(-bound));
        let mut relu = |x| self.activation(name, Activation::Relu, x);
        Ok(match (low > f32::MIN, high < f32::MAX) {
            (false, false) => x.clone(),
            (true, false) => relu(above(low))?.shifted(repeat(low)),
            (false, true) => relu(above(high).times(-1.0))?
                .times(-1.0)
                .shifted(repeat(high)),
            (true, true) => {
                let low = low.min(high);
                let relus = self.relus(name, &[above(low), above(high)])?;
                let difference = relus[0].clone().plus(relus[1].clone().times(-1.0));
                difference.shifted(repeat(low))
            }
        })
    }

    /// Maxima along the rows and then down the columns, of a map that is held by default.
    pub fn max_pool(&mut self, name: &str, x: &Map, window: &Window) -> Outcome<Map> {
        let Shape {
            channels, width, ..
        } = window.shape;
        let across = Shape {
            height: x.shape.height,
            ..window.shape
        };
        natural_shape(&[1, channels, across.height, width])?;
        let mut rounds = (1..).map(|round| format!("{name}/{round}"));
        let x = self.maximum(
            &mut rounds,
            x,
            across,
            window.columns,
            |row, column, read| row * x.shape.width + read(column),
        )?;
        self.maximum(
            &mut rounds,
            &x,
            window.shape,
            window.rows,
            |row, column, read| read(row) * width + column,
        )
    }

    /// A tournament by max(a, b) = b + ReLU(a − b), with one layer for each round. `source` gives
    /// the position that a row and column read, from what the sweep reads along its axis.
    fn maximum(
        &mut self,
        names: &mut impl Iterator<Item = String>,
        x: &Map,
        shape: Shape,
        sweep: Sweep,
        source: impl Fn(usize, usize, &dyn Fn(usize) -> usize) -> usize,
    ) -> Outcome<Map> {
        bounded(&[sweep.kernel, x.size()])?;
        let entrant = |k: usize| {
            // Padding must never win, so an element of the same window takes its place.
            let read = |i| {
                sweep
                    .source(i, k)
                    .or_else(|| sweep.sources(i).next())
                    .unwrap_or(0)
            };
            x.gather(shape, |place| {
                let (position, channel) = (place / shape.channels, place % shape.channels);
                let from = source(position / shape.width, position % shape.width, &read);
                Some(from * shape.channels + channel)
            })
        };
        let mut entrants: Vec<Map> = (0..sweep.kernel).map(entrant).collect::<Outcome<_>>()?;
        while entrants.len() > 1 {
            let (matches, bye) = entrants.as_chunks();
            let lead = |[a, b]: &[Map; 2]| a.clone().plus(b.clone().times(-1.0));
            let leads: Vec<Map> = matches.iter().map(lead).collect();
            let leads = self.relus(&names.next().unwrap_or_default(), &leads)?;
            let winners = matches
                .iter()
                .zip(leads)
                .map(|([_, b], lead)| b.clone().plus(lead));
            entrants = winners.chain(bye.iter().cloned()).collect();
        }
        Ok(entrants.remove(0))
    }

    /// Adds the logits, in the tensor's order, and drops the layers that they do not depend on.
    pub fn finish(mut self, name: &str, logits: &Variable) -> Outcome<Vec<Layer>> {
        let count = logits.places.len();
        let shape = natural_shape(&[count])?;
        let places = array(logits.dims(), (0..count).map(|i| i as f64).collect())?;
        let affine = logits.held_at(shape, &places)?.map.affine.clone();
        self.0.push(Layer {
            name: name.to_owned(),
            shape,
            operation: Operation::Output(affine),
        });

        let mut layers = self.0;
        let mut used = vec![false; layers.len()];
        used[layers.len() - 1] = true;
        for (id, layer) in layers.iter_mut().enumerate().rev() {
            if used[id] {
                sources(layer).for_each(|source| used[*source] = true);
            }
        }
        let kept: Vec<usize> = (0..used.len()).filter(|&id| used[id]).collect();
        let mut used = used.into_iter();
        layers.retain(|_| used.next() == Some(true));
        for source in layers.iter_mut().flat_map(sources) {
            *source = kept.partition_point(|id| id < source);
        }
        Ok(layers)
    }
}

fn sources(layer: &mut Layer) -> impl Iterator<Item = &mut usize> {
    let affines: Vec<&mut Affine> = match &mut layer.operation {
        Operation::Input => vec![],
        Operation::Activation(_, affine) | Operation::Output(affine) => vec![affine],
        Operation::Product(a, b) => vec![a, b],
    };
    let terms = affines.into_iter().flat_map(|affine| &mut affine.terms);
    terms.map(|term| &mut term.source)
}
