//! A network as affine maps between element-wise steps.

mod evaluate;

/// A layer's place in its network, which also names its result.
pub type LayerId = usize;

/// Values are held position by position, row by row, with the channels innermost. A flat vector is
/// one position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub struct Shape {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
}

impl Shape {
    /// Height times width.
    pub fn positions(self) -> usize {
        self.height * self.width
    }

    /// How many values there are.
    pub fn values(self) -> usize {
        self.positions() * self.channels
    }

    /// Where the `i`th value in channel, row, column order is held.
    pub fn place(self, i: usize) -> usize {
        i % self.positions() * self.channels + i / self.positions()
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} × {} × {}", self.channels, self.height, self.width)
    }
}

/// One matrix on the channels, applied between many pairs of positions. A 3 × 3 convolution has nine.
#[derive(Clone, Debug)]
pub struct Tap {
    /// A position of the result, and the one of the source that it reads. No pair comes twice, but
    /// in a pool a position of the result comes in several, which add up.
    pub pairs: Vec<(u32, u32)>,
    /// The result's channels by the source's, row by row.
    pub weights: Vec<f32>,
}

/// A sum of taps on one earlier layer.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Term {
    pub source: LayerId,
    pub taps: Vec<Tap>,
}

/// Every run of linear operators is composed into one, so no source is itself affine.
#[derive(Clone, Debug)]
pub struct Affine {
    /// No two have the same source.
    pub terms: Vec<Term>,
    /// One for each value.
    pub bias: Vec<f32>,
}

/// An element-wise function. Maxima and clips are written with ReLUs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Activation {
    Relu,
    Gelu,
    Silu,
    Sigmoid,
    Erf,
    /// A whole power from 2 up.
    Power(u32),
}

/// What a layer computes.
#[derive(Clone, Debug)]
pub enum Operation {
    /// The image. It is layer 0.
    Input,
    /// A function of an affine map.
    Activation(Activation, Affine),
    /// The element-wise product of two affine maps.
    Product(Affine, Affine),
    /// The logits, as one position. It is the last layer.
    Output(Affine),
}

/// An affine map and what follows it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Layer {
    /// That of the model's node.
    pub name: String,
    pub shape: Shape,
    pub operation: Operation,
}

/// A trained network.
#[derive(Clone, Debug)]
pub struct Network {
    /// Sources come before the layers that read them.
    pub layers: Vec<Layer>,
    /// Whether the model ends in a softmax, which the client applies.
    pub softmax: bool,
}
