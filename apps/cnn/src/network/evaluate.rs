//! Running a network in the clear.

use std::f64::consts::FRAC_1_SQRT_2;

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};

use super::{Activation, Affine, Network, Operation, Shape, Tap};

impl Tap {
    /// The weights, for a result with so many channels.
    pub(crate) fn matrix(&self, channels: usize) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((channels, self.weights.len() / channels), &self.weights)
            .expect("a tap has a row for each channel")
    }

    /// Adds this tap of `source` to `result`. `rows` is scratch space.
    fn add_to(&self, result: &mut [f32], shape: Shape, source: &[f32], rows: &mut Vec<f32>) {
        let width = self.weights.len() / shape.channels;
        let read = |position: u32| &source[position as usize * width..][..width];
        let positions = shape.positions();
        // A matrix product would spend its time on rows of zeros.
        if self.pairs.len() * 16 < positions {
            for &(to, from) in &self.pairs {
                let sums = &mut result[to as usize * shape.channels..];
                for (sum, row) in sums.iter_mut().zip(self.weights.chunks_exact(width)) {
                    *sum += row.iter().zip(read(from)).map(|(w, x)| w * x).sum::<f32>();
                }
            }
            return;
        }
        rows.clear();
        rows.resize(positions * width, 0.0);
        let consecutive = |a: &(u32, u32), b: &(u32, u32)| (a.0 + 1, a.1 + 1) == *b;
        for run in self.pairs.chunk_by(consecutive) {
            let (to, from) = (run[0].0 as usize * width, run[0].1 as usize * width);
            let values = &source[from..][..run.len() * width];
            for (sum, x) in rows[to..].iter_mut().zip(values) {
                *sum += x;
            }
        }
        let rows = ArrayView2::from_shape((positions, width), rows).expect("sized above");
        let mut result = ArrayViewMut2::from_shape((positions, shape.channels), result)
            .expect("the bias has a value for each of the shape's");
        let weights = self.matrix(shape.channels);
        general_mat_mul(1.0, &rows, &weights.t(), 1.0, &mut result);
    }
}

impl Affine {
    /// The result, which has the given shape. `sources` holds the earlier layers' results.
    pub fn apply(&self, shape: Shape, sources: &[Vec<f32>]) -> Vec<f32> {
        let mut result = self.bias.clone();
        let mut rows = Vec::new();
        for term in &self.terms {
            for tap in &term.taps {
                tap.add_to(&mut result, shape, &sources[term.source], &mut rows);
            }
        }
        result
    }
}

impl Activation {
    /// The function's exact value.
    #[inline]
    pub fn at(self, x: f64) -> f64 {
        match self {
            Self::Relu => x.max(0.0),
            Self::Gelu => 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
            Self::Silu => x * Self::Sigmoid.at(x),
            Self::Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Erf => libm::erf(x),
            Self::Power(exponent) => x.powi(exponent as i32),
        }
    }
}

impl Network {
    /// The logits of an image, which has the first layer's shape. No softmax is applied.
    pub fn evaluate(&self, image: &[f32]) -> Vec<f32> {
        let mut results = Vec::with_capacity(self.layers.len());
        for layer in &self.layers {
            let apply = |affine: &Affine| affine.apply(layer.shape, &results);
            let result = match &layer.operation {
                Operation::Input => image.to_vec(),
                Operation::Activation(activation, affine) => {
                    let at = |x: f32| activation.at(x.into()) as f32;
                    apply(affine).into_iter().map(at).collect()
                }
                Operation::Product(a, b) => {
                    let factors = apply(a).into_iter().zip(apply(b));
                    factors.map(|(a, b)| a * b).collect()
                }
                Operation::Output(affine) => apply(affine),
            };
            results.push(result);
        }
        results.pop().unwrap_or_default()
    }
}
