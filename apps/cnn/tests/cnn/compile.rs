//! Small networks, really encrypted, against their simulation.

use chimera_cnn::compile::{CompileOptions, Compiled, Prediction, Reveal, compile};
use chimera_cnn::fitted::{Fitted, Pins};
use chimera_cnn::images::Images;
use chimera_cnn::network::{Activation, Affine, Layer, Network, Operation, Shape, Tap, Term};
use chimera_he::{Client, Route, Server};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const CALIBRATION: usize = 200;
const RELU: Activation = Activation::Relu;
const SQUARE: Activation = Activation::Power(2);

/// Builds a network of square layers with random weights.
struct Builder {
    layers: Vec<Layer>,
    random: SmallRng,
}

fn square(channels: usize, side: usize) -> Shape {
    let (height, width) = (side, side);
    Shape {
        channels,
        height,
        width,
    }
}

impl Builder {
    fn new(image: Shape, seed: u64) -> Self {
        let (layers, random) = (Vec::new(), SmallRng::seed_from_u64(seed));
        let mut builder = Self { layers, random };
        builder.push(image, Operation::Input);
        builder
    }

    fn push(&mut self, shape: Shape, operation: Operation) -> usize {
        let name = format!("layer {}", self.layers.len());
        self.layers.push(Layer {
            name,
            shape,
            operation,
        });
        self.layers.len() - 1
    }

    fn values(&mut self, count: usize, size: f32) -> Vec<f32> {
        (0..count)
            .map(|_| self.random.random_range(-size..size))
            .collect()
    }

    /// Padded with zeros, with the stride that gives the shape. Onto one position, it is dense.
    fn convolution(&mut self, source: usize, to: Shape, kernel: usize) -> Term {
        let from = self.layers[source].shape;
        let (stride, padding) = (
            from.width / to.width,
            if to.width > 1 { kernel / 2 } else { 0 },
        );
        let size = (3.0 / (kernel * kernel * from.channels) as f32).sqrt();
        let tap = |t: usize| {
            let read = |i: usize, k: usize| {
                (i * stride + k)
                    .checked_sub(padding)
                    .filter(|&j| j < from.width)
            };
            let pair = |p: usize| {
                let (y, x) = (
                    read(p / to.width, t / kernel)?,
                    read(p % to.width, t % kernel)?,
                );
                Some((p as u32, (y * from.width + x) as u32))
            };
            Tap {
                pairs: (0..to.positions()).filter_map(pair).collect(),
                weights: self.values(to.channels * from.channels, size),
            }
        };
        let taps = (0..kernel * kernel).map(tap).collect();
        Term { source, taps }
    }

    /// Each source comes with the side of its kernel.
    fn affine(&mut self, shape: Shape, sources: &[(usize, usize)]) -> Affine {
        let term = |&(source, kernel): &(usize, usize)| self.convolution(source, shape, kernel);
        let terms = sources.iter().map(term).collect();
        let bias = self.values(shape.channels, 0.3).repeat(shape.positions());
        Affine { terms, bias }
    }

    fn layer(&mut self, activation: Activation, shape: Shape, sources: &[(usize, usize)]) -> usize {
        let map = self.affine(shape, sources);
        self.push(shape, Operation::Activation(activation, map))
    }

    /// With a dense layer at the end, and an image of the calibration.
    fn fitted(mut self, classes: usize, pins: &[&str]) -> (Fitted, Vec<f32>) {
        let (last, shape) = (self.layers.len() - 1, self.layers[0].shape);
        let map = self.affine(square(classes, 1), &[(last, self.layers[last].shape.width)]);
        self.push(square(classes, 1), Operation::Output(map));
        let values = self.values(CALIBRATION * shape.values(), 1.0);
        let (layers, images) = (self.layers, Images { shape, values });
        let network = Network {
            layers,
            softmax: false,
        };
        let pins = Pins::parse(&Vec::from_iter(pins.iter().map(|&pin| pin.into()))).unwrap();
        (
            Fitted::new(&network, &images, &pins).unwrap(),
            images.get(0).to_vec(),
        )
    }
}

/// A convolution and a dense layer, each squared.
fn squares(seed: u64) -> (Fitted, Vec<f32>) {
    let mut builder = Builder::new(square(2, 6), seed);
    let first = builder.layer(SQUARE, square(3, 3), &[(0, 3)]);
    builder.layer(SQUARE, square(6, 1), &[(first, 3)]);
    builder.fitted(3, &[])
}

struct Session {
    compiled: Compiled,
    client: Client,
    server: Server,
}

impl Session {
    fn new(fitted: &Fitted, reveal: Reveal, encrypt_weights: bool) -> Self {
        let options = CompileOptions {
            reveal,
            encrypt_weights,
            ..CompileOptions::default()
        };
        let compiled = compile(fitted, &options).unwrap();
        let (client, server) = compiled.plan.keygen().unwrap();
        Self {
            compiled,
            client,
            server,
        }
    }

    fn predict(&self, image: &[f32]) -> Prediction {
        let Self {
            compiled,
            client,
            server,
        } = self;
        let mut upload = client
            .encrypt(&compiled.interface.inputs(image).unwrap())
            .unwrap();
        if let Some(weights) = &compiled.weights {
            upload = upload.merge(client.encrypt(weights).unwrap()).unwrap();
        }
        compiled
            .interface
            .decrypt(client, &server.run(upload).unwrap())
            .unwrap()
    }

    fn assert_matches(&self, fitted: &Fitted, image: &[f32]) {
        assert_close(&self.predict(image), &self.compiled, fitted, image);
    }
}

/// Within the plan's bound, and three times the most that modelled noise moves a logit in 16 runs.
fn assert_close(found: &Prediction, compiled: &Compiled, fitted: &Fitted, image: &[f32]) {
    let wanted = fitted.simulate(image, None).logits;
    let distance = |logits: &[f32]| {
        assert_eq!(logits.len(), wanted.len());
        let errors = logits
            .iter()
            .zip(&wanted)
            .map(|(x, y)| f64::from(x - y).abs());
        errors.fold(0.0, f64::max)
    };
    let noisy = (0..16).map(|seed| distance(&fitted.simulate(image, Some(seed)).logits));
    let bound = compiled.plan.error("logits").unwrap() + 3.0 * noisy.fold(0.0, f64::max);
    let error = distance(found.logits.as_ref().unwrap());
    assert!(!found.flagged);
    assert!(
        error <= bound,
        "{found:?} is more than {bound} from {wanted:?}"
    );
    assert!(
        bound < distance(&vec![0.0; wanted.len()]) / 4.0,
        "{bound} proves nothing of {wanted:?}"
    );
}

fn assert_simulation_matches(fitted: &Fitted, image: &[f32]) -> Compiled {
    let compiled = compile(fitted, &CompileOptions::default()).unwrap();
    let outputs = compiled
        .plan
        .simulate(&compiled.interface.inputs(image).unwrap())
        .unwrap();
    assert_close(
        &compiled.interface.read(&outputs).unwrap(),
        &compiled,
        fitted,
        image,
    );
    let (found, wanted) = (
        outputs.real("check").unwrap()[0],
        fitted.simulate(image, None).check,
    );
    let bound = compiled.plan.error("check").unwrap() + wanted / 16.0;
    assert!(
        (found - wanted).abs() <= bound,
        "the check is {found}, not {wanted}"
    );
    compiled
}

fn scaled(image: &[f32], factor: f32) -> Vec<f32> {
    image.iter().map(|x| x * factor).collect()
}

#[test]
fn fourier_series_with_a_stride_and_a_skip_connection() {
    let mut builder = Builder::new(square(3, 6), 1);
    let first = builder.layer(RELU, square(3, 6), &[(0, 3)]);
    let second = builder.layer(RELU, square(5, 3), &[(first, 3)]);
    builder.layer(RELU, square(5, 3), &[(second, 3), (first, 1)]);
    let (fitted, image) = builder.fitted(4, &["fourier:15"]);
    let compiled = assert_simulation_matches(&fitted, &image);
    assert_eq!(compiled.plan.estimate().bootstraps, 3);
    Session::new(&fitted, Reveal::Logits, false).assert_matches(&fitted, &image);
}

#[test]
fn every_relu_in_tfhe() {
    let mut builder = Builder::new(square(1, 4), 2);
    builder.layer(RELU, square(3, 1), &[(0, 4)]);
    let (fitted, image) = builder.fitted(2, &["tfhe"]);
    let session = Session::new(&fitted, Reveal::Logits, false);
    let mut relus = session
        .compiled
        .plan
        .steps()
        .iter()
        .filter(|step| step.name == "relu");
    assert!(
        relus
            .next()
            .is_some_and(|step| step.route == Some(Route::Tfhe) && step.len == 3)
    );
    session.assert_matches(&fitted, &image);
}

#[test]
fn encrypted_weights() {
    let (fitted, image) = squares(3);
    let session = Session::new(&fitted, Reveal::Logits, true);
    session.assert_matches(&fitted, &image);

    // Other weights of the same size have the same plan.
    let mut other = fitted.clone();
    for layer in &mut other.network.layers {
        if let Operation::Activation(_, map) | Operation::Output(map) = &mut layer.operation {
            map.bias.reverse();
            map.terms[0]
                .taps
                .iter_mut()
                .for_each(|tap| tap.weights.reverse());
        }
    }
    let options = CompileOptions {
        encrypt_weights: true,
        ..CompileOptions::default()
    };
    assert_eq!(
        compile(&other, &options).unwrap().plan,
        session.compiled.plan
    );
}

#[test]
fn only_the_label_is_revealed() {
    let (fitted, image) = squares(4);
    let session = Session::new(&fitted, Reveal::Label, false);
    let wanted = Prediction {
        logits: None,
        label: fitted.simulate(&image, None).label(),
        flagged: false,
    };
    assert_eq!(session.predict(&image), wanted);
    assert!(session.compiled.plan.error("logits").is_err());
}

#[test]
fn a_scaled_image_is_flagged_even_if_it_overflows() {
    let (fitted, image) = squares(5);
    let session = Session::new(&fitted, Reveal::Logits, false);
    session.assert_matches(&fitted, &image);
    for factor in [3.0, 6.0, 15.0] {
        assert!(fitted.simulate(&scaled(&image, factor), None).flagged());
        assert!(
            session.predict(&scaled(&image, factor)).flagged,
            "times {factor}"
        );
    }
}

#[test]
fn a_wrong_image_is_refused() {
    let (fitted, image) = squares(6);
    let interface = compile(&fitted, &CompileOptions::default())
        .unwrap()
        .interface;
    let refusal = |image: &[f32]| interface.inputs(image).unwrap_err().to_string();
    assert!(refusal(&image[1..]).contains("has 71 values, but the model takes 72"));
    assert!(refusal(&scaled(&image, 255.0)).contains("normalise"));
    assert!(refusal(&scaled(&image, f32::NAN)).contains("value 0 of the image is NaN"));
}

#[test]
fn products_and_layers_of_several_tiles() {
    let mut builder = Builder::new(square(3, 32), 7);
    let (wide, narrow) = (square(20, 32), square(4, 8));
    let first = builder.layer(SQUARE, wide, &[(0, 3)]);
    let factors = [(first, 1), (0, 3)].map(|source| builder.affine(narrow, &[source]));
    let [left, right] = factors;
    builder.push(narrow, Operation::Product(left, right));
    let (fitted, image) = builder.fitted(5, &[]);
    assert_simulation_matches(&fitted, &image);
}

#[test]
fn every_method_is_planned() {
    for (activation, pin) in [
        (RELU, "composite"),
        (Activation::Gelu, "polynomial:7"),
        (Activation::Sigmoid, "tfhe"),
    ] {
        let mut builder = Builder::new(square(1, 4), 8);
        let first = builder.layer(activation, square(3, 2), &[(0, 3)]);
        builder.layer(activation, square(5, 1), &[(first, 2)]);
        let (fitted, image) = builder.fitted(3, &[pin]);
        assert_simulation_matches(&fitted, &image);
    }
}
