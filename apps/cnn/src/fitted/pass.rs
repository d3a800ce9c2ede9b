//! One image's way through a network, open to inspection and to change at each step.

use crate::network::{Activation, Affine, LayerId, Network, Operation};

/// By default a pass is exact.
pub(super) trait Pass {
    /// Sees the result of a layer's affine map. A product has two sides.
    fn affine(&mut self, _layer: LayerId, _side: usize, _values: &mut [f32]) {}

    fn activate(&mut self, _layer: LayerId, activation: Activation, values: &mut [f32]) {
        values
            .iter_mut()
            .for_each(|x| *x = activation.at(f64::from(*x)) as f32);
    }

    /// Sees the result of a layer before the last.
    fn result(&mut self, _layer: LayerId, _values: &mut [f32]) {}

    /// Every layer's result.
    fn run(&mut self, network: &Network, image: &[f32]) -> Vec<Vec<f32>> {
        let mut results = Vec::with_capacity(network.layers.len());
        for (id, layer) in network.layers.iter().enumerate() {
            let mut apply = |side, affine: &Affine| {
                let mut values = affine.apply(layer.shape, &results);
                self.affine(id, side, &mut values);
                values
            };
            let mut values = match &layer.operation {
                Operation::Input => image.to_vec(),
                Operation::Activation(activation, affine) => {
                    let mut values = apply(0, affine);
                    self.activate(id, *activation, &mut values);
                    values
                }
                Operation::Product(left, right) => {
                    let pairs = apply(0, left).into_iter().zip(apply(1, right));
                    pairs.map(|(x, y)| x * y).collect()
                }
                Operation::Output(affine) => apply(0, affine),
            };
            if !matches!(layer.operation, Operation::Output(_)) {
                self.result(id, &mut values);
            }
            results.push(values);
        }
        results
    }
}

/// The network as it was trained.
pub(super) struct Exact;

impl Pass for Exact {}
