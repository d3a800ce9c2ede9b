//! Matrices before lookups, which run inside the bootstrap, and more of them than memory can keep.

use chimera_he::ckks::Series;
use chimera_he::{Assumption, Bits, Circuit, Inputs, Plan, Real, Route, Stencil};

use crate::support::{alone, assert_within, run, spread};

/// A square image with its channels innermost, in a circuit and in the clear.
#[derive(Clone)]
struct Image {
    side: u32,
    wire: Real,
    clear: Vec<f64>,
}

impl Image {
    fn input(circuit: &Circuit, side: u32, channels: u32) -> Self {
        let clear = spread((side * side * channels) as usize, -1.0..=1.0);
        let wire = circuit.real("x", clear.len(), -1.0..=1.0);
        Self { side, wire, clear }
    }

    fn mapped(&self, side: u32, rows: usize, stencils: Vec<Stencil>) -> Self {
        let mut clear = vec![0.0; rows];
        for Stencil { places, weights } in &stencils {
            for (row, column) in places {
                for (i, j, weight) in weights {
                    clear[(row + i) as usize] +=
                        f64::from(*weight) * self.clear[(column + j) as usize];
                }
            }
        }
        let wire = self.wire.stencils(rows, stencils);
        Self { side, wire, clear }
    }

    /// 3 × 3 with padding, for the top rows of the image.
    fn convolved(&self, rows: u32, seed: u32) -> Self {
        let (side, channels) = (self.side, self.clear.len() as u32 / self.side.pow(2));
        let stencil = |tap: u32| {
            let place = |pixel: u32| {
                let y = (pixel / side + tap / 3).checked_sub(1)?;
                let x = (pixel % side + tap % 3).checked_sub(1)?;
                (x < side && y < side).then_some((pixel * channels, (y * side + x) * channels))
            };
            let weight = |k: u32| {
                let angle = f64::from(k * 9 + tap + seed).powi(2);
                let weight = angle.sin() as f32 / (12.0 * (channels as f32).sqrt());
                (k / channels, k % channels, weight)
            };
            Stencil {
                places: (0..rows * side).filter_map(place).collect(),
                weights: (0..channels * channels).map(weight).collect(),
            }
        };
        let len = (rows * side * channels) as usize;
        self.mapped(side, len, (0..9).map(stencil).collect())
    }

    fn plus(&self, other: &Self, factor: f64) -> Self {
        let terms = self.clear.iter().zip(&other.clear);
        Self {
            wire: &self.wire + &other.wire * factor,
            clear: terms.map(|(x, y)| x + factor * y).collect(),
            ..*self
        }
    }

    /// With a bias first.
    fn activated(&self, circuit: &Circuit) -> Self {
        let series = Series::fit(|x| x.max(0.0), -1.0..=1.0, 31).unwrap();
        let within_one = || Assumption {
            range: -1.0..=1.0,
            error: 2e-3,
            deviation: 1e-4,
        };
        let bias = spread(self.clear.len(), -0.1..=0.1);
        let sums = Vec::from_iter(self.clear.iter().zip(&bias).map(|(x, bias)| x + bias));
        assert!(sums.iter().all(|sum| sum.abs() < 1.0));
        let sum = (&self.wire + circuit.public_real(&bias)).assume(within_one());
        Self {
            wire: sum.fourier(&series).assume(within_one()),
            clear: sums.iter().map(|&sum| series.at(sum)).collect(),
            ..*self
        }
    }
}

/// A residual block, and then a convolution whose result is shorter, and so is folded.
fn block() -> (Plan, Inputs, Vec<f64>) {
    let circuit = Circuit::new();
    let x = Image::input(&circuit, 16, 16);
    let first = x.convolved(16, 1);
    let second = first.activated(&circuit).convolved(16, 2);
    let third = second.plus(&x, 0.3).activated(&circuit).convolved(8, 3);
    let y = third.activated(&circuit);
    circuit.output("y", &y.wire, Bits(7));
    let plan = circuit.plan().unwrap();
    for convolution in [first, second, third] {
        assert_eq!(plan.seconds(convolution.wire.id()), 0.0, "it is not fused");
    }
    assert_eq!(plan.estimate().bootstraps, 3);
    (plan, Inputs::new().real("x", &x.clear), y.clear)
}

#[test]
fn fused_convolutions_are_right_when_simulated() {
    let (plan, inputs, exact) = block();
    assert_within(&plan.simulate(&inputs).unwrap(), "y", exact, Bits(7));
}

#[test]
fn fused_convolutions_are_right_when_encrypted() {
    let (_alone, (plan, inputs, exact)) = (alone(), block());
    assert_within(&run(&plan, &inputs).unwrap(), "y", exact, Bits(7));
}

#[test]
fn a_scattered_matrix_stays_apart_from_its_lookup_when_simulated() {
    let circuit = Circuit::new();
    let x = Image::input(&circuit, 8, 16);
    let diagonal = |k: u32| Stencil {
        places: (0..1024).map(|i| (i, (i + 64 * k) % 1024)).collect(),
        weights: vec![(0, 0, 0.03)],
    };
    let scattered = x.mapped(8, 1024, (0..16).map(diagonal).collect());
    let convolved = x.convolved(8, 1);
    let sum = convolved.plus(&scattered, 1.0);
    circuit.output("y", sum.wire.map(f64::sin).via(Route::Lookup), Bits(6));
    let plan = circuit.plan().unwrap();
    assert!(plan.seconds(scattered.wire.id()) > 0.0);
    let outputs = plan.simulate(&Inputs::new().real("x", &x.clear)).unwrap();
    assert_within(&outputs, "y", sum.clear.iter().map(|x| x.sin()), Bits(6));
}

fn deep(layers: u32, side: u32, channels: u32) -> (Plan, Inputs, Vec<f64>) {
    let circuit = Circuit::new();
    let x = Image::input(&circuit, side, channels);
    let layer = |y: Image, seed| y.convolved(side, seed).activated(&circuit);
    let y = (0..layers).fold(x.clone(), layer);
    circuit.output("y", &y.wire, Bits(7));
    let inputs = Inputs::new().real("x", &x.clear);
    (circuit.plan().unwrap(), inputs, y.clear)
}

#[test]
fn memory_stops_growing_with_the_layers() {
    let [some, more] = [16, 24].map(|layers| deep(layers, 32, 16).0.estimate());
    assert!(more.memory_bytes - more.key_bytes < 7 << 29, "{more:?}");
    assert!(more.memory_bytes - some.memory_bytes < 100 << 20);
    assert_eq!(more.key_bytes, some.key_bytes);
}
